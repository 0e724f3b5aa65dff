"""One Chromium and one `panel serve app` for all tests. Every page is monitored for errors."""

import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from browser.lab_page import LabPage
from browser.servers import PANEL_SERVE, TIMEOUT_SECONDS, Server
from browser.sites import COURSE, StaticHost, build_shared_site

_CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_LAPTOP_VIEWPORT = {"width": 1366, "height": 768}


@pytest.fixture(scope="session")
def chromium():
    names = [os.environ["CHROMIUM"]] if os.environ.get("CHROMIUM") else _CHROMIUM_NAMES
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        fail_or_skip = pytest.fail if os.environ.get("CI") else pytest.skip
        fail_or_skip("No Chromium found: install it (`apt install chromium`), or set CHROMIUM to its path.")
    expect.set_options(timeout=TIMEOUT_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="session")
def lesson_directory():
    return str(Path(__file__).with_name("lessons"))


@pytest.fixture(scope="session")
def server(chromium, lesson_directory, tmp_path_factory):
    log = tmp_path_factory.mktemp("server") / "log"
    with Server(
        log, *PANEL_SERVE, ENSEMBLE_LAB_LESSONS=lesson_directory, ENSEMBLE_LAB_COURSE=str(COURSE)
    ) as shared_server:
        yield shared_server


@pytest.fixture(scope="session")
def site_directory(chromium, lesson_directory, tmp_path_factory):
    shared_directory = tmp_path_factory.getbasetemp()
    if os.environ.get("PYTEST_XDIST_WORKER"):
        shared_directory = shared_directory.parent
    return build_shared_site(shared_directory, Path(lesson_directory))


@pytest.fixture
def site(site_directory):
    with StaticHost(site_directory) as static_host:
        yield static_host


def pytest_configure(config):
    config.addinivalue_line("markers", "both_hosts: runs on the server and on the static site")


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.slow)


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_hosts"):
        metafunc.parametrize("host", ["server", "site"], indirect=True)


@pytest.fixture
def host(request):
    """Yield the shared server, which must log no traceback, or the site, which logs to the console."""
    if getattr(request, "param", "server") == "site":
        yield request.getfixturevalue("site")
        return
    server = request.getfixturevalue("server")
    initial_log_length = len(server.log.read_text())
    yield server
    new_log_text = server.log.read_text()[initial_log_length:]
    assert "Traceback" not in new_log_text, new_log_text


@pytest.fixture
def new_lab_page(chromium):
    """Yield a function that creates a `LabPage` in a new browser context.

    A console error that contains none of `expected_errors` fails the test. So does a request to any host
    but those of `origin` and `host_page`.
    """
    contexts, errors = [], []

    def create_lab_page(origin, *, host_page="", expected_errors=(), **options):
        context = chromium.new_context(**{"viewport": _LAPTOP_VIEWPORT} | options)
        context.set_default_timeout(TIMEOUT_SECONDS * 1000)
        contexts.append(context)
        page = context.new_page()
        allowed_hosts = {"", urlsplit(origin).netloc, urlsplit(host_page).netloc}

        def check_console_message(message):
            if message.type == "error" and not any(text in message.text for text in expected_errors):
                errors.append(f"console: {message.text}")

        def check_request(request):
            if urlsplit(request.url).netloc not in allowed_hosts:
                errors.append(f"request to another host: {request.url}")

        page.on("console", check_console_message)
        page.on("pageerror", lambda error: errors.append(f"uncaught: {error.stack or error}"))
        page.on("request", check_request)
        page.on("websocket", check_request)
        return LabPage(page, origin)

    yield create_lab_page
    errors_before_teardown = list(errors)
    for context in contexts:
        for page in context.pages:
            page.goto("about:blank")
        context.close()
    assert errors_before_teardown == []


@pytest.fixture
def lab(host, new_lab_page):
    return new_lab_page(host.origin)


class _QuietFileHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_args):
        pass


@pytest.fixture
def course_page(tmp_path):
    """Yield a function that publishes HTML on a second origin, from `tmp_path`, and returns its URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietFileHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()

        def publish_html(html):
            head = '<!DOCTYPE html><link rel="icon" href="data:,"><title>Course</title>'
            (tmp_path / "course.html").write_text(f'{head}<div style="width:800px">{html}</div>')
            return f"http://localhost:{site.server_port}/course.html"

        yield publish_html
        site.shutdown()
