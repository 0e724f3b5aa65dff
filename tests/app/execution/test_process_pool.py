"""A pool of real worker processes, observed through its jobs' updates."""

import asyncio
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest

from ensemble_lab.datasets.definition import DataConfig
from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab.exceptions import InputError
from ensemble_lab_app.execution.executor import Job
from ensemble_lab_app.execution.pool import MAX_ATTEMPTS
from ensemble_lab_app.execution.process import create_process_pool
from ensemble_lab_app.settings.limits import get_memory_tree_limit
from helpers import probes

TIMEOUT_SECONDS = 90
PRIORITY_CLASSES = ({}, {"is_long": True}, {"is_long": True, "step_seconds": 1})
IRIS = DATASETS["iris"].create_source(DataConfig("iris"))


class PoolHarness:
    """A pool for one core, whose event loop runs only while a test waits."""

    def __init__(self):
        self.loop = asyncio.new_event_loop()
        self.loop_thread = ThreadPoolExecutor(1)  # Playwright may be running a loop in the main thread
        self.pool = create_process_pool(self.loop, core_count=1, memory_bytes=4e9)

    def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            assert time.monotonic() < deadline, f"The condition was still false after {TIMEOUT_SECONDS} s."
            self.loop_thread.submit(self.loop.run_until_complete, asyncio.sleep(0.002)).result()

    def get_first_update(self, job):
        updates = []
        self.pool.submit(job, updates.append)
        self.wait_until(lambda: updates)
        return updates[0]

    def run_job(self, job):
        update = self.get_first_update(job)
        assert update.error == ""
        return update.value


@pytest.fixture(scope="module")
def harness():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
            patch.setenv(name, "2")
        harness = PoolHarness()
        harness.run_job(Job(probes.get_pid))
    yield harness
    harness.loop.close()


@pytest.mark.slow
def test_a_new_job_runs_before_one_that_has_used_cpu_time(harness):
    values = []
    cancel_old = harness.pool.submit(
        Job(probes.run_forever, "old"), lambda update: values.append(update.value)
    )
    harness.wait_until(lambda: len(values) >= 10)
    cancel_new = harness.pool.submit(
        Job(probes.run_forever, "new"), lambda update: values.append(update.value)
    )
    harness.wait_until(lambda: ("new", 14) in values or len(values) > 100)
    cancel_old()
    cancel_new()

    labels = [label for label, _ in values]
    assert "new" in labels
    later_labels = labels[labels.index("new") :]
    assert later_labels[:6] == ["new"] * 6
    assert "old" in later_labels  # they alternate once their CPU times are equal


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no nice")
def test_each_priority_class_has_its_own_process_and_a_higher_niceness(harness):
    pids = {harness.run_job(Job(probes.get_pid, **fields)) for fields in PRIORITY_CLASSES}
    niceness = [harness.run_job(Job(probes.get_niceness, **fields)) for fields in PRIORITY_CLASSES]
    assert len(pids) == 3
    assert niceness[0] < niceness[1] < niceness[2]


def test_a_worker_has_one_blas_thread(harness):
    assert harness.run_job(Job(probes.get_thread_counts)) == {1}


def test_a_public_job_runs_once_and_updates_its_subscribers_in_order(harness):
    job = Job(probes.run_forever, is_public=True)
    received = []

    def subscribe(name):
        owned_job = replace(job, owner=name)
        return harness.pool.submit(owned_job, lambda update: received.append((name, update.value[1])))

    cancels = {name: subscribe(name) for name in "abc"}
    harness.wait_until(lambda: ("c", 2) in received)
    step_count = received[-1][1] + 1
    assert received == [(name, step) for step in range(step_count) for name in "abc"]

    cancels.pop("a")()
    cancels["late"] = subscribe("late")
    harness.wait_until(lambda: ("late", step_count + 3) in received)
    assert min(step for name, step in received if name == "late") >= step_count - 1
    assert ("a", step_count) not in received
    assert ("b", step_count + 3) in received
    for cancel in cancels.values():
        cancel()


@pytest.mark.slow
def test_a_stalled_worker_is_replaced_and_its_job_is_retried(harness):
    job = Job(probes.get_pid, is_long=True)
    stalled = psutil.Process(harness.run_job(job))
    stalled.suspend()
    assert harness.run_job(job) != stalled.pid


def test_a_job_that_keeps_ending_its_worker_fails(harness, tmp_path):
    log = tmp_path / "attempts"
    assert "worker stopped" in harness.get_first_update(Job(probes.exit_process, log)).error
    assert log.stat().st_size == MAX_ATTEMPTS
    assert harness.run_job(Job(probes.get_pid))


def test_the_worker_of_a_large_upload_exits_when_its_owner_is_released(harness):
    job = Job(probes.get_pid, is_long=True, step_seconds=1, table=IRIS, owner="ann")
    worker = psutil.Process(harness.run_job(job))
    harness.pool.release_owner("ann")
    worker.wait(TIMEOUT_SECONDS)
    assert harness.run_job(job) != worker.pid
    harness.pool.release_owner("ann")


def test_an_upload_over_the_quota_is_refused_until_another_owner_is_released(harness):
    pool = harness.pool
    pool.reserve_upload_memory("ann", 400e6)
    pool.reserve_upload_memory("ann", 500e6)
    with pytest.raises(InputError, match="Other visitors' tables"):
        pool.reserve_upload_memory("bo", 400e6)
    pool.release_owner("ann")
    pool.reserve_upload_memory("bo", 400e6)
    pool.release_owner("bo")


def test_a_cancelled_job_takes_no_more_steps(harness, tmp_path):
    log = tmp_path / "steps"
    updates = []
    cancel = harness.pool.submit(Job(probes.append_forever, log), updates.append)
    harness.wait_until(lambda: updates)
    cancel()
    update_count = len(updates)
    harness.run_job(Job(probes.get_pid))  # commands are handled in order, so the cancellation has arrived
    log_size = log.stat().st_size

    # A job that was still running would get time slices beside this one.
    other_updates = []
    cancel_other = harness.pool.submit(Job(probes.run_forever), other_updates.append)
    harness.wait_until(lambda: len(other_updates) >= 12)
    cancel_other()
    assert log.stat().st_size == log_size
    assert len(updates) == update_count


def test_the_cache_of_an_upload_is_private_and_is_released_with_its_owner(harness):
    def has_marker(owner):
        table = IRIS if owner else None
        return harness.run_job(Job(probes.find_and_set_marker, table=table, owner=owner))

    assert [has_marker(owner) for owner in ("ann", "ann", "bo", "")] == [False, True, False, False]
    harness.pool.release_owner("ann")
    assert [has_marker(owner) for owner in ("ann", "bo")] == [False, True]


UNGUARDED_SCRIPT = """
import asyncio, multiprocessing, sys
from ensemble_lab_app.execution import launcher, tasks
from ensemble_lab_app.execution.executor import Job
from ensemble_lab_app.execution.process import create_process_pool

print("script started", flush=True)
launcher._CONTEXT = multiprocessing.get_context(sys.argv[1])
loop = asyncio.new_event_loop()
pool = create_process_pool(loop, core_count=1)
for is_long in (False, True):
    result = loop.create_future()
    pool.submit(Job(tasks.check_health, is_long=is_long), result.set_result)
    assert loop.run_until_complete(result).error == ""
print("ready", flush=True)
sys.stdin.read()
"""


def start_server_script(directory, start_method):
    script = directory / "serve.py"
    script.write_text(UNGUARDED_SCRIPT)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    server = subprocess.Popen([sys.executable, script, start_method], text=True, **pipes)
    assert [server.stdout.readline(), server.stdout.readline()] == ["script started\n", "ready\n"]
    return server


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks its workers")
def test_workers_share_the_preloaded_libraries(tmp_path):
    # A process has one fork server, and another test may have started this one's without preloading.
    with start_server_script(tmp_path, "forkserver") as server:
        workers = [worker for child in psutil.Process(server.pid).children() for worker in child.children()]
        assert len(workers) == 2
        for worker in workers:
            memory = worker.memory_full_info()
            assert memory.uss < 0.25 * memory.rss


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux uses the fork server")
@pytest.mark.parametrize(
    ("start_method", "exit_code"), [("forkserver", 0), ("forkserver", -signal.SIGTERM), ("spawn", 0)]
)
def test_the_main_script_runs_once_and_its_workers_exit_silently_with_it(tmp_path, start_method, exit_code):
    server = start_server_script(tmp_path, start_method)
    assert len(psutil.Process(server.pid).children(recursive=True)) >= 2
    if exit_code != 0:
        server.terminate()
    # Every descendant inherits these pipes, so they close only when the last one has exited.
    assert server.communicate(timeout=TIMEOUT_SECONDS) == ("", "")
    assert server.returncode == exit_code


def test_only_large_tables_have_a_lower_limit_on_trees():
    assert [get_memory_tree_limit(rows) for rows in (20, 5300, 10_000, 75_000)] == [500, 500, 300, 40]
