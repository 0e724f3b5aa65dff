"""Downloads Pyodide and its wheels, verifies their checksums, and caches them for later builds."""

import hashlib
import json
import subprocess
import sys
import tempfile
from functools import cached_property
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from packaging.utils import canonicalize_name
from platformdirs import user_cache_path

from ensemble_lab.exceptions import InputError

PYODIDE_VERSION = "314.0.3"
_DEFAULT_SOURCE = f"https://cdn.jsdelivr.net/pyodide/v{PYODIDE_VERSION}/full/"
# The lock file has the wheels' checksums, but not its own or the interpreter's.
CORE_SHA256 = {
    "pyodide-lock.json": "c963d22858f6bcb8f41586a2142f03905ab370c88ea22a86a2736e95fac2a8f3",
    "pyodide.mjs": "5cfc46f5dcbaf2a16f26e2363f441873eb424762609cc03db00d6a2ace4d00e5",
    "pyodide.asm.mjs": "1a9775427ef6e8abaa7db88ece0515422d1886915ae5c9093776410c865dfd8d",
    "pyodide.asm.wasm": "e7f8fac36f8bf11085309cbc5c829b3ec3057c18bf1d73b05a6741612d63cdbf",
    "python_stdlib.zip": "444c770dfd75a32097fc0a7d5c1413fd3140601f49c3a1f2e9af0376fcd124b4",
}
_DOWNLOAD_TIMEOUT_SECONDS = 60


class Runtime:
    """Pyodide's files. `source` is a directory or a URL with the layout of its `full/` distribution."""

    def __init__(self, source: str | None = None, cache_directory: Path | None = None) -> None:
        default_directory = user_cache_path("ensemble-lab", appauthor=False) / f"pyodide-{PYODIDE_VERSION}"
        self._source = source or _DEFAULT_SOURCE
        self._cache_directory = cache_directory or default_directory

    @cached_property
    def lock(self) -> dict[str, Any]:
        return dict(json.loads(self.get_core_file("pyodide-lock.json")))

    def get_core_file(self, name: str) -> bytes:
        return self._get_file(name, CORE_SHA256[name])

    def get_requirements(self, package: str) -> list[str]:
        return list(self._get_lock_entry(package)["depends"])

    def get_wheel(self, package: str) -> bytes:
        entry = self._get_lock_entry(package)
        return self._get_file(entry["file_name"], entry["sha256"])

    def get_index_wheel(self, requirement: str, sha256: str) -> bytes:
        """Return a WebAssembly wheel from the package index. pip applies the user's index and proxy."""
        content = self._read_cache(sha256)
        if content is None:
            content = self._download_with_pip(requirement)
            self._verify_and_cache(content, sha256, description=requirement)
        return content

    def _get_lock_entry(self, package: str) -> Any:
        return self.lock["packages"][canonicalize_name(package)]

    def _get_file(self, name: str, sha256: str) -> bytes:
        content = self._read_cache(sha256)
        if content is None:
            content = self._read_source(name)
            self._verify_and_cache(content, sha256, description=f"{name} from {self._source}")
        return content

    def _read_cache(self, sha256: str) -> bytes | None:
        """Return the cached file with this checksum, or None if it is missing, truncated or corrupt."""
        path = self._cache_directory / sha256
        if not path.is_file():
            return None
        content = path.read_bytes()
        return content if hashlib.sha256(content).hexdigest() == sha256 else None

    def _verify_and_cache(self, content: bytes, sha256: str, description: str) -> None:
        if hashlib.sha256(content).hexdigest() != sha256:
            raise InputError(
                f"{description} has the wrong checksum: it is damaged, or not for Pyodide {PYODIDE_VERSION}."
            )
        self._cache_directory.mkdir(parents=True, exist_ok=True)
        (self._cache_directory / sha256).write_bytes(content)

    def _read_source(self, name: str) -> bytes:
        try:
            if not self._source.startswith(("http://", "https://")):
                return (Path(self._source).expanduser() / name).read_bytes()
            url = f"{self._source.rstrip('/')}/{name}"
            with urlopen(url, timeout=_DOWNLOAD_TIMEOUT_SECONDS) as response:
                return bytes(response.read())
        except (OSError, HTTPException) as error:
            raise InputError(
                f"Cannot get {name} from {self._source} ({error}). "
                f"--runtime names another folder or address that holds Pyodide {PYODIDE_VERSION}."
            ) from None

    def _download_with_pip(self, requirement: str) -> bytes:
        info = self.lock["info"]
        options = [
            "--no-deps",
            "--only-binary=:all:",
            f"--platform=pyemscripten_{info['abi_version']}_{info['arch']}",
            f"--python-version={info['python']}",
        ]
        with tempfile.TemporaryDirectory() as directory:
            command = [sys.executable, "-m", "pip", "download", *options, "--dest", directory, requirement]
            process = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if process.returncode != 0:
                last_error_line = process.stderr.strip().rpartition("\n")[2]
                raise InputError(f"pip cannot get {requirement} for the browser. {last_error_line}")
            return next(Path(directory).glob("*.whl")).read_bytes()
