"""The static site, built once by the real command, on a host that sends no special headers."""

import os
import shutil
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from filelock import FileLock

from ensemble_lab_app.assets import STATIC_DIRECTORY
from helpers.pyodide_runner import get_runtime_source

COURSE = STATIC_DIRECTORY / "example-course"  # both hosts have it
PRERENDERED_LINK = "dataset=moons&trees=7&embed=1&cards=maps"
_SUB_PATH = "/stats/2027"


def build_shared_site(shared_directory: Path, lesson_directory: Path) -> Path:
    """Build the site unless another pytest worker has done so, and return its directory."""
    runtime = get_runtime_source()
    directory = shared_directory / "site"
    with FileLock(shared_directory / "site.lock"):
        if directory.exists():
            return directory
        valid_lessons = shared_directory / "lessons"
        ignore_invalid = shutil.ignore_patterns("faulty*")
        shutil.copytree(lesson_directory, valid_lessons, ignore=ignore_invalid, dirs_exist_ok=True)
        command = [sys.executable, "-c", "from ensemble_lab_app.cli import main; main()", "site", directory]
        command += ["--runtime", runtime, "--lessons", valid_lessons]
        command += ["--course", COURSE, "--link", PRERENDERED_LINK]
        variables = os.environ | {"XDG_CACHE_HOME": str(shared_directory / "cache")}
        process = subprocess.run(command, env=variables, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
        assert not shutil.which("node") or process.stderr == ""
    return directory


class StaticHost(ThreadingHTTPServer):
    """Serves `directory` at `address`, under a sub-path, and records the paths of the files in `sent`."""

    def __init__(self, directory: Path) -> None:
        super().__init__(("127.0.0.1", 0), _FileHandler)
        self.directory = directory
        self.sent = []
        self.origin = f"http://127.0.0.1:{self.server_port}{_SUB_PATH}"
        self.address = f"{self.origin}/app/"
        self.is_online = True
        self.python_released = threading.Event()  # clear it to block the interpreter's download
        self.python_released.set()

    def __enter__(self) -> StaticHost:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_args: object) -> None:
        self.python_released.set()
        self.shutdown()
        self.server_close()

    def verify_request(self, *_args: object) -> bool:
        return self.is_online

    def handle_error(self, *_args: object) -> None:
        """Ignore the connection errors of a page that closes during a download."""

    def has_sent(self, name: str) -> bool:
        return any(path.name.endswith(name) for path in self.sent)


class _FileHandler(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        self.directory = str(self.server.directory)
        prefix = f"{_SUB_PATH}/app"
        relative_path = path.removeprefix(prefix) if path.startswith(prefix) else "/outside-the-site"
        return super().translate_path(relative_path)

    def copyfile(self, source, target):
        if source.name.endswith("pyodide.bin"):
            self.server.python_released.wait()
        self.server.sent.append(Path(source.name))
        super().copyfile(source, target)

    def log_message(self, *_args):
        pass
