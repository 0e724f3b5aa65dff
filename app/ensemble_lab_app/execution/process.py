"""A server's worker processes, and the pool that is made of them.

There are three priority classes, each with one worker per core and a higher niceness than the previous one:
quick jobs, long jobs, and jobs with long steps. The operating system therefore preempts large jobs for small.
"""

import asyncio
import logging
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection

import psutil

from ensemble_lab.utils.cache import LRUCache
from ensemble_lab.utils.memory import get_usable_bytes
from ensemble_lab.utils.parallel import get_core_count
from ensemble_lab_app.execution.executor import Cancel, Job, JobUpdate, Listener
from ensemble_lab_app.execution.inline import JOB_TIMEOUT_SECONDS
from ensemble_lab_app.execution.launcher import ProcessConfig, find_fork_server, launch_process
from ensemble_lab_app.execution.memory import MemoryBudget
from ensemble_lab_app.execution.pool import Pool
from ensemble_lab_app.execution.remote import Command, RemoteWorker

_MAX_CORES = 8  # one server process cannot keep more workers busy
_MAX_MEMORY_BYTES = 6e9
_QUICK, _LONG, _LONG_STEPS = range(3)
_NICENESS = {_QUICK: 0, _LONG: 7, _LONG_STEPS: 19}
_LONG_STEP_SECONDS = 0.035
_CHECK_INTERVAL_SECONDS = 1
_MAX_STALLED_CHECKS = 6

_CommandQueue = queue.SimpleQueue[Command | None]  # None closes the connection


def create_process_pool(
    loop: asyncio.AbstractEventLoop, core_count: int | None = None, memory_bytes: float | None = None
) -> Pool:
    """Create a pool for use on `loop`. The workers for long steps start on demand, and the others at once."""
    core_count = core_count or min(get_core_count(), _MAX_CORES)
    memory_bytes = memory_bytes or min(get_usable_bytes(), _MAX_MEMORY_BYTES)
    budget = MemoryBudget(memory_bytes, core_count)

    priority_classes = []
    for index, niceness in _NICENESS.items():
        config = ProcessConfig(niceness, budget.public_cache_bytes[index], budget.table_cache_bytes[index])
        workers = [ProcessWorker(loop, config, is_on_demand=index == _LONG_STEPS) for _ in range(core_count)]
        priority_classes.append(workers)
    view_cache = LRUCache(budget.view_cache_bytes)
    return Pool(priority_classes, _get_priority_class, loop.call_soon, view_cache, budget.upload_bytes)


def _get_priority_class(job: Job) -> int:
    if job.step_seconds > _LONG_STEP_SECONDS:
        return _LONG_STEPS
    return _LONG if job.is_long else _QUICK


class ProcessWorker(RemoteWorker):
    """A worker process. Two threads carry its messages, so that a full pipe never blocks the event loop.

    A worker that `is_on_demand` starts with its first job, and stops once its last upload is released.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop, config: ProcessConfig, is_on_demand: bool) -> None:
        super().__init__()
        self._loop = loop
        self._config = config
        self._is_on_demand = is_on_demand
        self._has_run_private_job = False
        self._commands = _CommandQueue()  # a new queue for each process
        self._process: psutil.Process | None = None  # None until it has started
        self._watchdog = _Watchdog()
        loop.call_soon_threadsafe(self._check_health)
        if not is_on_demand:
            self.start()

    def submit(self, job: Job, listener: Listener) -> Cancel:
        if not job.is_public:
            self._has_run_private_job = True
        return super().submit(job, listener)

    def release_owner(self, owner: str) -> None:
        """Drop the uploaded table and the cache of the session whose ID is `owner`."""
        super().release_owner(owner)
        is_in_use = self.job_count > 0 or bool(self._sent_tables)
        if self._is_on_demand and self._has_run_private_job and not is_in_use:
            self.stop()  # only an exit reliably returns a fragmented heap to the operating system

    def _launch(self) -> None:
        threading.Thread(target=self._run_process, args=(self._commands,), daemon=True).start()

    def _send(self, command: Command) -> None:
        self._commands.put(command)

    def _disconnect(self) -> None:
        self._commands.put(None)
        self._commands = _CommandQueue()
        self._process = None
        self._watchdog = _Watchdog()
        self._has_run_private_job = False

    def _run_process(self, commands: _CommandQueue) -> None:
        """Start a process and forward its updates until it exits. This runs in a thread."""
        call_on_loop = partial(self._call_on_loop, commands)
        try:
            process, command_writer, update_reader = launch_process(self._config)
        except (EOFError, OSError, psutil.Error) as error:
            call_on_loop(logging.warning, "A worker process failed to start: %r", error)
            call_on_loop(self._handle_failed_start)
            return
        call_on_loop(self._handle_start, process)
        threading.Thread(target=_write_commands, args=(commands, command_writer), daemon=True).start()
        try:
            with update_reader, suppress(EOFError, OSError):
                while True:
                    call_on_loop(self._handle_update, *update_reader.recv())
        finally:
            call_on_loop(self._fail_jobs)

    def _call_on_loop(self, commands: _CommandQueue, function: Callable[..., None], *args: object) -> None:
        """Schedule a call, which is dropped if the process that reads `commands` is replaced before it."""

        def call_if_current() -> None:
            if commands is self._commands:
                function(*args)

        with suppress(RuntimeError):  # the loop is closed
            self._loop.call_soon_threadsafe(call_if_current)

    def _handle_start(self, process: psutil.Process) -> None:
        self._process = process
        self._watchdog = _Watchdog()

    def _handle_update(self, job_id: int, update: JobUpdate) -> None:
        self._watchdog = _Watchdog()
        self._deliver_update(job_id, update)

    def _check_health(self) -> None:
        self._loop.call_later(_CHECK_INTERVAL_SECONDS, self._check_health)
        if self.job_count == 0:
            self._watchdog = _Watchdog()
        elif process := self._process or find_fork_server():  # a stuck fork server blocks the start
            with suppress(psutil.NoSuchProcess):
                self._watchdog.kill_if_stuck(process)


class _Watchdog:
    """Watches a process from one update to the next.

    It measures CPU time, because on a busy server a healthy worker of low priority can be slow to answer.
    """

    def __init__(self) -> None:
        self._initial_cpu_seconds: float | None = None
        self._last_cpu_seconds: float | None = None
        self._stalled_check_count = 0

    def kill_if_stuck(self, process: psutil.Process) -> None:
        """Kill `process` if it has stopped using the CPU, or if one step has exceeded the job timeout."""
        cpu_times = process.cpu_times()
        cpu_seconds = cpu_times.user + cpu_times.system
        if self._initial_cpu_seconds is None:
            self._initial_cpu_seconds = cpu_seconds
        if cpu_seconds == self._last_cpu_seconds:
            self._stalled_check_count += 1
        else:
            self._stalled_check_count = 0
        self._last_cpu_seconds = cpu_seconds

        is_stalled = self._stalled_check_count >= _MAX_STALLED_CHECKS
        has_timed_out = cpu_seconds - self._initial_cpu_seconds > JOB_TIMEOUT_SECONDS
        if is_stalled or has_timed_out:
            process.kill()


def _write_commands(commands: _CommandQueue, connection: Connection) -> None:
    with suppress(OSError), connection:
        while (command := commands.get()) is not None:
            connection.send(command)
            del command  # do not keep an uploaded table alive while waiting
