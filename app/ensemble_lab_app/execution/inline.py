"""An executor that runs jobs in the calling thread, one short step at a time."""

import gc
import itertools
import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from ensemble_lab.exceptions import InputError
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app.execution.executor import VIEW_CACHE_BYTES, Cancel, Job, JobUpdate, Listener
from ensemble_lab_app.views.common.view_model import TaskContext

JOB_TIMEOUT_SECONDS = 300  # of CPU time
_TIME_SLICE_SECONDS = 0.1
_MAX_SHARED_SLICES = 20
_TRIM_INTERVAL_SECONDS = 0.5
_TIMEOUT_MESSAGE = "This takes longer than the page allows. Use fewer trees or rows, or use Python."

# Restarts a suspended job if it is given "". Any other text fails the job with that error message.
Resume = Callable[[str], None]
# Receives a task's unexpected exception. It returns True to suspend the job, and may call `Resume` later.
ErrorHandler = Callable[[Exception, Resume], bool]


@dataclass
class _ActiveJob:
    job: Job
    listener: Listener
    context: TaskContext
    steps: Iterator[tuple[float, Any]] | None = None
    is_suspended: bool = False
    cpu_seconds: float = 0.0
    cpu_seconds_at_last_update: float = 0.0

    @property
    def priority(self) -> tuple[bool, int]:
        """The lowest runs first: quick jobs before long ones, and then by the time slices used.

        The count is capped, so jobs that have used two seconds finish one at a time, which bounds memory.
        """
        slice_count = int(self.cpu_seconds / _TIME_SLICE_SECONDS)
        return self.job.is_long, min(slice_count, _MAX_SHARED_SLICES)


class InlineExecutor:
    """Interleaves jobs, and caches the models that they fit.

    The host calls `step` while `is_busy`, and reads its messages between steps. `on_runnable` tells it when
    to start. The caches are bounded by `public_bytes` for public datasets, `table_bytes` for each owner's
    uploaded table, and `all_tables_bytes` for all owners together.
    """

    def __init__(
        self,
        on_runnable: Callable[[], None] = lambda: None,
        *,
        handle_error: ErrorHandler = lambda _error, _resume: False,
        public_bytes: float = 240e6,
        table_bytes: float = 600e6,
        all_tables_bytes: float = 1000e6,
    ) -> None:
        self.view_cache = LRUCache(VIEW_CACHE_BYTES)
        self._on_runnable = on_runnable
        self._handle_error = handle_error
        self._table_bytes = table_bytes
        self._public_cache = LRUCache(public_bytes)
        self._caches_by_owner = LRUCache(all_tables_bytes)
        self._jobs: dict[int, _ActiveJob] = {}
        self._job_ids = itertools.count()
        self._seconds_since_trim = 0.0

    @property
    def job_count(self) -> int:
        return len(self._jobs)

    @property
    def is_busy(self) -> bool:
        """Whether any job can take a step."""
        return any(not active.is_suspended for active in self._jobs.values())

    def submit(self, job: Job, listener: Listener) -> Cancel:
        job_id = next(self._job_ids)
        context = TaskContext(self._get_cache(job), job.table)
        self._jobs[job_id] = _ActiveJob(job, listener, context)
        self._on_runnable()
        return partial(self._cancel, job_id)

    def reserve_upload_memory(self, owner: str, nbytes: float) -> None:
        """Do nothing: this executor runs on its user's own machine, so uploads have no quota."""

    def release_owner(self, owner: str) -> None:
        if self._caches_by_owner.get_item(owner) is not None:
            self._caches_by_owner.discard(owner)
            gc.collect()

    def run(self) -> None:
        """Take steps until no job is runnable."""
        while self.is_busy:
            self.step()

    def step(self) -> None:
        """Advance the runnable job that has the lowest `priority`, or the oldest of those."""
        runnable_ids = (job_id for job_id, active in self._jobs.items() if not active.is_suspended)
        job_id = min(runnable_ids, key=lambda job_id: self._jobs[job_id].priority)
        active = self._jobs[job_id]

        start_time = time.process_time()
        update = self._advance(job_id)
        active.cpu_seconds += time.process_time() - start_time
        if update is None:
            return

        seconds_since_update = active.cpu_seconds - active.cpu_seconds_at_last_update
        if update.is_final:
            del self._jobs[job_id]
            active.listener(update)
            self._trim_caches(active)
        elif update.value is not None or seconds_since_update > _TIME_SLICE_SECONDS:
            active.cpu_seconds_at_last_update = active.cpu_seconds
            active.listener(update)

    def _get_cache(self, job: Job) -> LRUCache:
        if job.table is None:
            return self._public_cache
        # Pin the models of the latest job on an upload. They are slow to refit, and display options use them.
        self._caches_by_owner.start_pinning()
        cache = self._caches_by_owner.get_or_create(job.owner, lambda: LRUCache(self._table_bytes))
        cache.start_pinning()
        return cache

    def _advance(self, job_id: int) -> JobUpdate | None:
        """Run one step of a job. Return None if that suspends it."""
        active = self._jobs[job_id]
        if active.cpu_seconds > JOB_TIMEOUT_SECONDS:
            return JobUpdate(1, error=_TIMEOUT_MESSAGE)
        try:
            if active.steps is None:
                active.steps = active.job.task(active.context, active.job.payload)
            progress, value = next(active.steps)
        except InputError as error:
            return JobUpdate(1, error=str(error))
        except Exception as error:
            if self._handle_error(error, partial(self._resume, job_id)):
                active.is_suspended = True
                return None
            logging.exception("A task failed")
            message = f"The lab could not compute this ({type(error).__name__}). Try other settings."
            return JobUpdate(1, error=message)
        return JobUpdate(progress, value)

    def _resume(self, job_id: int, error: str) -> None:
        if job_id not in self._jobs:  # it was cancelled while suspended
            return
        active = self._jobs[job_id]
        if error:
            del self._jobs[job_id]
            active.listener(JobUpdate(1, error=error))
        else:
            active.steps = None
            active.is_suspended = False
            self._on_runnable()

    def _cancel(self, job_id: int) -> None:
        if active := self._jobs.pop(job_id, None):
            self._trim_caches(active)

    def _trim_caches(self, ended: _ActiveJob) -> None:
        """Trim only at intervals of CPU time, because measuring a full cache costs a fifth of a refit."""
        self._seconds_since_trim += ended.cpu_seconds
        if self._seconds_since_trim >= _TRIM_INTERVAL_SECONDS:
            self._seconds_since_trim = 0.0
            for cache in (self._public_cache, ended.context.cache, self._caches_by_owner):
                cache.evict_excess()
