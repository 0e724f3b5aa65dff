"""The site's files, and writing them to a directory that may also hold the user's own files."""

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from ensemble_lab.exceptions import InputError
from ensemble_lab_app.file_output import open_atomic_writer

MANIFEST_NAME = "ensemble-lab-files.json"
_HASHED_DIRECTORY = "lab-files"


class SiteFiles:
    """Files whose names contain their content hash, so that the files of two builds never mix."""

    def __init__(self) -> None:
        self.contents: dict[str, bytes] = {}

    def add(self, name: str, content: bytes) -> str:
        """Add a file, and return its path relative to the page."""
        digest = hashlib.sha256(content).hexdigest()[:16]
        path = f"{_HASHED_DIRECTORY}/{digest}-{name}"
        self.contents[path] = content
        return path

    def get_total_bytes(self, paths: Iterable[str]) -> int:
        return sum(len(self.contents[path]) for path in paths)

    def compute_integrity_hashes(self) -> dict[str, str]:
        """Return each file's Subresource Integrity hash by its path."""
        digests = {path: hashlib.sha256(content).digest() for path, content in self.contents.items()}
        return {path: f"sha256-{base64.b64encode(digest).decode()}" for path, digest in digests.items()}


def check_output_directory(directory: Path, names: Iterable[str]) -> None:
    """Raise InputError if writing `names` to `directory` would replace a file that no build wrote."""
    if directory.exists() and not directory.is_dir():
        raise InputError(f"“{directory}” is a file. Name a folder for the site.")
    written_names = list_written_files(directory)
    for name in names:
        path = directory / name
        if name not in written_names and path.exists(follow_symlinks=False):
            raise InputError(
                f"“{path}” was not written by this command, and would be replaced. "
                f"Choose another folder, such as “{directory / 'lab'}”."
            )


def write_files(directory: Path, files: Mapping[str, bytes]) -> None:
    """Write `files` in order, and then delete the previous build's other files.

    If the page comes after the files that it references, an interrupted write leaves a working site.
    """
    previous_names = list_written_files(directory)
    _write_manifest(directory, {*previous_names, *files})
    for name, content in files.items():
        _write_file(directory / name, content)
    for name in previous_names - set(files):
        (directory / name).unlink(missing_ok=True)
    _write_manifest(directory, files)


def list_written_files(directory: Path) -> set[str]:
    """Return the names in the directory's manifest, except any that resolve to a path outside it."""
    manifest_path = directory / MANIFEST_NAME
    if not manifest_path.exists():
        return set()
    try:
        names = json.loads(manifest_path.read_bytes())
        return {name for name in names if directory.resolve() in (directory / name).resolve().parents}
    except ValueError, TypeError:
        raise InputError(f"“{manifest_path}” is damaged. Build the site into a new folder.") from None


def _write_manifest(directory: Path, names: Iterable[str]) -> None:
    _write_file(directory / MANIFEST_NAME, json.dumps(sorted(names), indent=0).encode())


def _write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open_atomic_writer(path) as write:
        write(content)
