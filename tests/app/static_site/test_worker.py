"""The site's web workers, run in this interpreter with a fake of their script."""

import json
import sys
import types

import pytest

from ensemble_lab_app.execution import tasks
from ensemble_lab_app.lessons.catalog import LessonCatalog
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings.query_strings import parse_link
from ensemble_lab_app.standalone import compute_rendered_view
from ensemble_lab_app.static_site import worker
from ensemble_lab_app.static_site.background_worker import BackgroundWorker
from ensemble_lab_app.static_site.course import serialize_course
from ensemble_lab_app.static_site.prerendered_views import serialize_views
from ensemble_lab_app.views.common.view_model import ViewRequest

LONG_JOB_LINK = "view=decomposition&n=40&trees=3&replicates=5"


def create_uint8_array(data):
    return types.SimpleNamespace(to_bytes=lambda: data)


class FakeBridge:
    """Records the session worker's calls, and connects it to a background worker on request."""

    def __init__(self, root, link, is_stopped=False, allow_background_worker=True):
        self.messages = []
        self.requested_modules = []
        self.is_out_of_memory = False
        self.start_count = 0
        self.background_worker = None
        for name, content in serialize_course(LessonCatalog()).items():
            (root / name).write_bytes(content)
        self.worker = worker.SessionWorker(self, str(root), ["optional"], is_stopped, allow_background_worker)
        self.worker.receive_message(json.dumps({"do": "open", "link": link, "origin": link}))
        self.send_action("hello")

    def post_message(self, message, _data):
        self.messages.append(json.loads(message))

    def install_module(self, module_name):
        self.requested_modules.append(module_name)

    def report_out_of_memory(self):
        self.is_out_of_memory = True

    def start_background_worker(self):
        self.start_count += 1

    def send_command(self, command):
        self.background_worker.receive_message(create_uint8_array(command))

    def send_update(self, update):
        self.worker.background.handle_update(create_uint8_array(update))

    def connect_background_worker(self):
        self.background_worker = BackgroundWorker(self, [])
        self.worker.background.handle_ready()
        return self

    def send_action(self, action, **fields):
        self.worker.receive_message(json.dumps({"do": action, **fields}))
        return self.run_session_worker()

    def run_session_worker(self):
        while self.worker.run_time_slice():
            pass
        return self

    def run_both_workers(self):
        while self.background_worker.run_time_slice():
            self.worker.run_time_slice()
        return self.run_session_worker()

    def get_slot(self, name):
        slots = (message["slots"] for message in reversed(self.messages))
        return next(html_by_name[name] for html_by_name in slots if name in html_by_name)


def test_a_prerendered_view_is_in_the_first_message(tmp_path):
    state = SessionState(parse_link(LONG_JOB_LINK))
    rendered_view = compute_rendered_view(state)
    for name, content in serialize_views({ViewRequest.from_settings(state.settings): rendered_view}).items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(content)
    [message] = FakeBridge(tmp_path, LONG_JOB_LINK).messages
    assert message["slots"]["view"] == rendered_view.html
    assert "busy" not in message["classes"]


def test_a_job_that_ended_the_previous_worker_waits_for_resume(tmp_path):
    bridge = FakeBridge(tmp_path, LONG_JOB_LINK, is_stopped=True)
    assert "Resume" in bridge.get_slot("status")
    assert "card-bars" not in bridge.get_slot("view")
    assert "card-bars" in bridge.send_action("resume").get_slot("view")


@pytest.fixture
def bridge_awaiting_module(tmp_path, monkeypatch):
    def read_upload(_context, _payload):
        import optional

        yield 1, optional.read()

    monkeypatch.setattr(tasks, "read_upload", read_upload)
    bridge = FakeBridge(tmp_path, "n=40&trees=3")
    return bridge.send_action("upload", name="a.csv", size=1, content="QQ==")


def test_sliders_work_while_a_job_awaits_a_module_and_a_memory_error_is_reported(
    bridge_awaiting_module, monkeypatch
):
    def read():
        raise MemoryError

    bridge = bridge_awaiting_module
    assert bridge.requested_modules == ["optional"]
    assert "7 trees" in bridge.send_action("set", key="trees", value="7").get_slot("view")
    assert not bridge.is_out_of_memory
    monkeypatch.setitem(sys.modules, "optional", types.SimpleNamespace(read=read))
    bridge.worker.installer.handle_result("optional", "")
    assert bridge.run_session_worker().is_out_of_memory


def test_a_failed_download_fails_the_job_that_awaits_it(bridge_awaiting_module):
    bridge = bridge_awaiting_module
    bridge.worker.installer.handle_result("optional", "No network.")
    assert "No network." in json.dumps(bridge.run_session_worker().messages[-1]["slots"])
    assert bridge.worker.pool.jobs == []


@pytest.fixture
def every_step_is_long(monkeypatch):
    monkeypatch.setattr(worker, "_LONG_STEP_SECONDS", 0)


def test_the_session_worker_previews_and_responds_while_the_background_worker_has_the_job(tmp_path):
    bridge = FakeBridge(tmp_path, "n=5000&features=200")
    assert bridge.start_count == 1
    assert "first look" in bridge.get_slot("view")
    assert "busy" in bridge.messages[-1]["classes"]
    bridge.connect_background_worker()
    assert "mistake or tie" in bridge.send_action("set", key="test_points", value="1").get_slot("view")
    assert "Resume" in bridge.send_action("stop").get_slot("status")
    assert not bridge.background_worker.run_time_slice()


@pytest.mark.usefixtures("every_step_is_long")
@pytest.mark.parametrize(("failure", "start_count"), [(None, 1), ("crash", 2), ("failed start", 1)])
def test_a_background_job_finishes_despite_a_failure_of_its_worker(tmp_path, failure, start_count):
    bridge = FakeBridge(tmp_path, LONG_JOB_LINK)
    assert "card-bars" not in bridge.get_slot("view")
    if failure == "crash":
        bridge.connect_background_worker()
    if failure is not None:
        bridge.worker.background.handle_exit(is_out_of_memory=False)
    if failure == "failed start":
        bridge.run_session_worker()
    else:
        bridge.connect_background_worker().run_both_workers()
    assert bridge.get_slot("view") == compute_rendered_view(SessionState(parse_link(LONG_JOB_LINK))).html
    assert bridge.start_count == start_count


@pytest.mark.usefixtures("every_step_is_long")
def test_a_device_with_little_memory_uses_one_worker(tmp_path):
    bridge = FakeBridge(tmp_path, LONG_JOB_LINK, allow_background_worker=False)
    bridge.worker.background.start_if_available()
    assert "card-bars" in bridge.get_slot("view")
    assert bridge.start_count == 0


@pytest.mark.usefixtures("every_step_is_long")
def test_a_job_that_exhausts_the_background_workers_memory_is_not_retried(tmp_path):
    bridge = FakeBridge(tmp_path, LONG_JOB_LINK).connect_background_worker()
    bridge.worker.background.handle_exit(is_out_of_memory=True)
    assert "more memory" in bridge.run_session_worker().get_slot("view")
    assert bridge.start_count == 1


@pytest.mark.parametrize(
    "link", ["view=decomposition&dataset=wine", "view=sweep&boosting=1&n=40", "band=1&n=40"]
)
@pytest.mark.usefixtures("every_step_is_long")
def test_the_background_worker_gives_the_same_numbers(tmp_path, link):
    link = f"{link}&trees=3&replicates=8"
    bridge = FakeBridge(tmp_path, "n=20&trees=1")
    bridge.worker.background.start_if_available()
    bridge.connect_background_worker().send_action("open", link=link, origin=link).run_both_workers()

    state = SessionState(parse_link(link))
    actual = bridge.worker.pool.view_cache.get_item(ViewRequest.from_settings(state.settings))
    expected = compute_rendered_view(state)
    assert (actual.html, actual.parts) == (expected.html, expected.parts)
