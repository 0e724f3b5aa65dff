"""Real lab servers on free loopback ports."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import psutil

PROJECT_ROOT = Path(__file__).parents[2]
PANEL_SERVE = ("-m", "panel", "serve", "app")
LAB_SERVE = ("-c", "from ensemble_lab_app.cli import main; main()", "serve", "--address", "127.0.0.1")
# This only turns a hang into a failure: no test measures speed with it.
TIMEOUT_SECONDS = int(os.environ.get("BROWSER_TEST_TIMEOUT", "60"))


def wait_until(condition: Callable[[], object], description: str) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, (
            f"Timed out after {TIMEOUT_SECONDS} s, waiting until {description}."
        )
        time.sleep(0.05)


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Server:
    """A Python process that runs `command` with extra environment `variables`, and writes to `log`."""

    def __init__(
        self, log: Path, *command: str, python: Path | str = sys.executable, **variables: str
    ) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.origin = f"http://127.0.0.1:{self.port}"
        self.log = log
        self._command = (python, *command)
        self._variables = variables

    def __enter__(self) -> Server:
        self.start()
        return self

    def __exit__(self, *_args: object) -> None:
        self.kill()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*self._command, "--port", str(self.port)],
                cwd=PROJECT_ROOT,
                env=os.environ | self._variables,
                stdout=log,
                stderr=log,
            )
        wait_until(self._is_listening, "the server listens")

    def list_workers(self) -> list[psutil.Process]:
        return list(filter(is_alive, psutil.Process(self.process.pid).children(recursive=True)))

    def kill(self) -> None:
        workers = self.list_workers() if self.process.poll() is None else []
        self.process.kill()
        self.process.wait()
        for worker in workers:
            with contextlib.suppress(psutil.NoSuchProcess):
                worker.kill()

    def _is_listening(self) -> bool:
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
