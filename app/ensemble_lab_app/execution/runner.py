"""Coalesces rapid submissions, such as those from dragging a slider."""

from collections.abc import Callable
from functools import partial

from ensemble_lab_app.execution.executor import Cancel, Executor, Job, JobUpdate


class LatestJobRunner:
    """Keeps at most one job running and one pending. A new job replaces the pending one."""

    def __init__(self, executor: Executor, listener: Callable[[Job, JobUpdate], None]) -> None:
        self._executor = executor
        self._listener = listener
        self._cancel_running: Cancel | None = None
        self._pending_job: Job | None = None
        self._is_awaiting_quick_job = False

    @property
    def is_busy(self) -> bool:
        return self._cancel_running is not None

    def submit(self, job: Job) -> None:
        """Replace the running job with `job`.

        A quick job first runs until its next update, so that views keep arriving during a drag.
        """
        if self.is_busy and self._is_awaiting_quick_job:
            self._pending_job = job
            return
        self.cancel()
        self._is_awaiting_quick_job = not job.is_long
        self._cancel_running = self._executor.submit(job, partial(self._handle_update, job))

    def cancel(self) -> None:
        if self._cancel_running is not None:
            self._cancel_running()
        self._cancel_running = None
        self._pending_job = None

    def _handle_update(self, job: Job, update: JobUpdate) -> None:
        self._is_awaiting_quick_job = False
        if self._pending_job is not None:
            self.submit(self._pending_job)
        elif update.is_final:
            self._cancel_running = None
        self._listener(job, update)
