"""The interface to static/js/site-worker.js, and the inline executor that every web worker runs."""

import time
from collections.abc import Collection
from functools import partial
from typing import Protocol

from ensemble_lab_app.execution.inline import InlineExecutor, Resume

TIME_SLICE_SECONDS = 0.01  # of work, after which the web worker reads its messages
# A phone gives a tab about 1 GB, and one web worker takes nearly half of that before any job.
_PUBLIC_CACHE_BYTES = 80e6
_TABLE_CACHE_BYTES = 200e6


class Uint8Array(Protocol):
    """Pyodide's proxy of the JavaScript type."""

    def to_bytes(self) -> bytes: ...


class Bridge(Protocol):
    """The object that site-worker.js passes to Python."""

    def post_message(self, message: str, data: bytes) -> None:
        """Send a session's message to the page, as JSON and its binary data."""

    def install_module(self, module_name: str) -> None:
        """Download the packages that provide a module, and then call `PackageInstaller.handle_result`."""

    def report_out_of_memory(self) -> None:
        """Have this web worker terminated, since WebAssembly memory never shrinks."""

    def start_background_worker(self) -> None:
        """Start a web worker whose events go to the `handle_*` methods of `BackgroundWorkerProxy`."""

    def send_command(self, command: bytes) -> None:
        """Send a pickled command to the background worker."""

    def send_update(self, update: bytes) -> None:
        """Send a pickled job ID and update from the background worker."""


class PackageInstaller:
    """Installs the modules in `module_names` when a job first imports them."""

    def __init__(self, bridge: Bridge, module_names: Collection[str]) -> None:
        self._bridge = bridge
        self._missing_modules = set(module_names)
        self._suspended_jobs: dict[str, list[Resume]] = {}  # by module name

    def install(self, module_name: str, resume: Resume) -> bool:
        """Start the download, and call `resume` when it ends. Return False if there is none to start."""
        if module_name not in self._missing_modules:
            return False
        self._suspended_jobs.setdefault(module_name, []).append(resume)
        self._bridge.install_module(module_name)
        return True

    def handle_result(self, module_name: str, error: str) -> None:
        if not error:
            self._missing_modules.discard(module_name)
        for resume in self._suspended_jobs.pop(module_name, []):
            resume(error)


def create_executor(bridge: Bridge, installer: PackageInstaller) -> InlineExecutor:
    return InlineExecutor(
        handle_error=partial(_handle_error, bridge, installer),
        public_bytes=_PUBLIC_CACHE_BYTES,
        table_bytes=_TABLE_CACHE_BYTES,
        all_tables_bytes=_TABLE_CACHE_BYTES,
    )


def run_until(executor: InlineExecutor, deadline: float) -> None:
    """Take steps until `time.monotonic()` reaches `deadline` or no job is runnable."""
    while executor.is_busy and time.monotonic() < deadline:
        executor.step()


def _handle_error(bridge: Bridge, installer: PackageInstaller, error: Exception, resume: Resume) -> bool:
    if isinstance(error, MemoryError):
        bridge.report_out_of_memory()
        return True  # the job stays suspended until the web worker is terminated
    return isinstance(error, ModuleNotFoundError) and installer.install(str(error.name), resume)
