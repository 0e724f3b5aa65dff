"""Run the lab, the static site and the baseline on free loopback ports. Memory measurements need Linux."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import psutil

LAB_COMMAND = str(Path(sys.executable).with_name("ensemble-lab"))
IDLE_WINDOW_SECONDS = 0.2
_MAX_IDLE_CPU_SECONDS = 0.03  # within one window
_START_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Server:
    url: str
    process: psutil.Process
    start_seconds: float

    def measure_megabytes(self, with_workers=True):
        """Return the proportional set size (PSS), which counts a page that processes share only once."""
        workers = self.process.children(recursive=True) if with_workers else []
        total_bytes = 0
        for process in (self.process, *workers):
            with suppress(psutil.NoSuchProcess):
                total_bytes += process.memory_full_info().pss
        return total_bytes / 1e6

    def wait_until_idle(self, timeout=10):
        """Wait until the server and its workers use almost no CPU, or for `timeout` seconds.

        Workers continue to import modules after the first of them has responded.
        """
        processes = [self.process, *self.process.children(recursive=True)]
        deadline = time.perf_counter() + timeout
        while time.perf_counter() < deadline:
            previous_cpu_seconds = _sum_cpu_seconds(processes)
            time.sleep(IDLE_WINDOW_SECONDS)
            if _sum_cpu_seconds(processes) - previous_cpu_seconds < _MAX_IDLE_CPU_SECONDS:
                return


def serve_lab(*flags):
    return _run_server([LAB_COMMAND, "serve", *flags], "/app", "/health")


def serve_baseline():
    """Serve baseline_page.py, with sessions that outlast the queue, so that none is built twice."""
    script = str(Path(__file__).with_name("baseline_page.py"))
    flags = "--warm", "--liveness", "--unused-session-lifetime", "300000"
    return _run_server(
        [sys.executable, "-m", "panel", "serve", script, *flags], "/baseline_page", "/liveness"
    )


@contextmanager
def build_and_serve_site(runtime=None):
    """Build the static site, serve it with Python's file server, and yield its URL."""
    with TemporaryDirectory() as directory:
        flags = ["--runtime", runtime] if runtime else []
        subprocess.run([LAB_COMMAND, "site", directory, *flags], check=True, stdout=subprocess.DEVNULL)
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFileHandler, directory=directory)) as server:
            Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}/"
            finally:
                server.shutdown()


class QuietFileHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_args):
        pass


@contextmanager
def _run_server(command, page_path, health_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    start_time = time.perf_counter()
    flags = "--address", "127.0.0.1", "--port", str(port), "--log-level", "warning"
    process = subprocess.Popen([*command, *flags], stdout=subprocess.DEVNULL)
    try:
        while not _is_healthy(port, health_path):
            if process.poll() is not None:
                raise RuntimeError(f"{command} exited with returncode={process.returncode}.")
            if time.perf_counter() - start_time > _START_TIMEOUT_SECONDS:
                raise TimeoutError(f"{command} did not answer {health_path} in {_START_TIMEOUT_SECONDS} s.")
            time.sleep(0.05)
        start_seconds = time.perf_counter() - start_time
        server = Server(f"http://127.0.0.1:{port}{page_path}", psutil.Process(process.pid), start_seconds)
        server.wait_until_idle()
        yield server
    finally:
        process.kill()  # the lab's workers exit when their pipes close
        process.wait()


def _is_healthy(port, path):
    connection = HTTPConnection("127.0.0.1", port, timeout=_START_TIMEOUT_SECONDS)
    try:
        connection.request("GET", path)
        return connection.getresponse().status == HTTPStatus.OK
    except OSError:
        return False
    finally:
        connection.close()


def _sum_cpu_seconds(processes):
    cpu_times = [process.cpu_times() for process in processes]
    return sum(times.user + times.system for times in cpu_times)
