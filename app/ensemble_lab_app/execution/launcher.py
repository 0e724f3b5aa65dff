"""Starts worker processes with `multiprocessing`.

On Linux they come from the fork server, so they start at once and share the libraries' memory. Elsewhere they
are spawned: Windows cannot fork, and macOS's system libraries are not fork-safe.

A spawned worker imports this module before `process_main` limits BLAS threads, so it must not import NumPy.
"""

import multiprocessing
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec
from multiprocessing.connection import Connection
from typing import NamedTuple

import psutil

_CONTEXT = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_LAUNCH_LOCK = threading.Lock()


class ProcessConfig(NamedTuple):
    niceness: int
    public_cache_bytes: float
    table_cache_bytes: float


def launch_process(config: ProcessConfig) -> tuple[psutil.Process, Connection, Connection]:
    """Start a worker, and return it with the connections for its commands and its updates.

    This blocks for seconds while a new fork server imports the libraries, so call it from a thread.
    """
    command_reader, command_writer = _CONTEXT.Pipe(duplex=False)
    update_reader, update_writer = _CONTEXT.Pipe(duplex=False)
    arguments = (config, command_reader, update_writer)
    process = _CONTEXT.Process(target=_run_worker, args=arguments, daemon=True)  # type: ignore[attr-defined]
    with command_reader, update_writer, _LAUNCH_LOCK, _skip_main_module():
        _CONTEXT.set_forkserver_preload(["ensemble_lab_app.execution.process_main"])
        process.start()
    return psutil.Process(process.pid), command_writer, update_reader


def find_fork_server() -> psutil.Process | None:
    """Return this process's fork server. `multiprocessing` has no public way to get its ID."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if "multiprocessing.forkserver" in " ".join(child.cmdline()):
                return child
    return None


@contextmanager
def _skip_main_module() -> Iterator[None]:
    """Keep a new process from running this one's main script, which may start a server.

    `multiprocessing` imports the main module in every child, unless the name in its spec is `__main__`.
    """
    main_module = sys.modules["__main__"]
    original_spec = main_module.__spec__
    main_module.__spec__ = ModuleSpec("__main__", loader=None)
    try:
        yield
    finally:
        main_module.__spec__ = original_spec


def _run_worker(config: ProcessConfig, commands: Connection, updates: Connection) -> None:
    from ensemble_lab_app.execution import process_main  # importing it configures the process

    process_main.serve_commands(config, commands, updates)
