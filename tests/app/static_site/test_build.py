"""Fetching the site's runtime, and writing its output directory. tests/browser tests the site itself."""

import hashlib
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ensemble_lab.exceptions import InputError
from ensemble_lab_app.static_site import runtime as runtime_module
from ensemble_lab_app.static_site.build import build_site
from ensemble_lab_app.static_site.files import write_files
from ensemble_lab_app.static_site.runtime import Runtime

WHEEL = b"a wheel's bytes"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A distribution of one wheel, whose lock file is the pinned one."""
    entry = {"file_name": "tiny.whl", "sha256": hashlib.sha256(WHEEL).hexdigest()}
    lock = json.dumps({"packages": {"tiny-wheel": entry}}).encode()
    directory = tmp_path / "mirror"
    directory.mkdir()
    (directory / "pyodide-lock.json").write_bytes(lock)
    (directory / "tiny.whl").write_bytes(WHEEL)
    monkeypatch.setitem(runtime_module.CORE_SHA256, "pyodide-lock.json", hashlib.sha256(lock).hexdigest())
    return directory


@pytest.fixture(params=["url", "directory"])
def create_runtime(request, mirror, tmp_path):
    """A factory of runtimes that share one cache directory."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as host:
        threading.Thread(target=host.serve_forever, args=(0.01,), daemon=True).start()
        source = f"http://127.0.0.1:{host.server_port}/mirror" if request.param == "url" else str(mirror)
        yield partial(Runtime, source, tmp_path / "cache")
        host.shutdown()


def test_a_file_is_fetched_once_and_again_if_its_copy_is_damaged(create_runtime, mirror, tmp_path):
    assert create_runtime().get_wheel("Tiny_Wheel") == WHEEL
    for path in (tmp_path / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:5])
    assert create_runtime().get_wheel("tiny-wheel") == WHEEL
    for path in mirror.iterdir():
        path.unlink()
    assert create_runtime().get_wheel("tiny-wheel") == WHEEL


@pytest.mark.parametrize("name", ["tiny.whl", "pyodide-lock.json"])
def test_a_wrong_checksum_is_rejected_and_not_cached(create_runtime, mirror, name):
    original = (mirror / name).read_bytes()
    (mirror / name).write_bytes(original + b" ")
    with pytest.raises(InputError, match=f"{name} from .* has the wrong checksum"):
        create_runtime().get_wheel("tiny-wheel")
    (mirror / name).write_bytes(original)
    assert create_runtime().get_wheel("tiny-wheel") == WHEEL


def test_a_missing_runtime_is_named_and_nothing_is_written(create_runtime, mirror, tmp_path):
    (mirror / "pyodide-lock.json").unlink()
    with pytest.raises(InputError, match=r"Cannot get pyodide-lock\.json from .*mirror.*--runtime"):
        build_site(tmp_path / "site", create_runtime())
    assert not (tmp_path / "site").exists()


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file() and path.suffix != ".json")
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def test_building_again_deletes_only_what_the_last_build_wrote(tmp_path):
    write_files(tmp_path, {"lab-files/old": b"1", "lab-files/same": b"2", "index.html": b"old"})
    user_files = {"CNAME": b"mine", "lab-files/notes.txt": b"mine too"}
    for name, content in user_files.items():
        (tmp_path / name).write_bytes(content)
    second_build = {"lab-files/new": b"3", "lab-files/same": b"2", "index.html": b"new"}
    write_files(tmp_path, second_build)
    assert read_files(tmp_path) == user_files | second_build


def test_an_edited_manifest_deletes_nothing_outside_the_directory(tmp_path):
    write_files(tmp_path / "site", {"index.html": b""})
    (tmp_path / "marks.csv").write_text("mine")
    next(tmp_path.glob("site/*.json")).write_text(json.dumps(["../marks.csv", str(tmp_path / "marks.csv")]))
    write_files(tmp_path / "site", {"index.html": b""})
    assert (tmp_path / "marks.csv").read_text() == "mine"


def test_a_teachers_own_page_is_not_replaced(mirror, tmp_path):
    (tmp_path / "index.html").write_text("My course")
    with pytest.raises(InputError, match=r"index\.html” was not written by this command"):
        build_site(tmp_path, Runtime(str(mirror), tmp_path / "cache"))
    assert (tmp_path / "index.html").read_text() == "My course"
