"""The files that a client has requested. Each is built by a job, and several can run at once."""

import base64
from collections.abc import Callable
from functools import partial

from ensemble_lab.parameter_parsing import Notice
from ensemble_lab_app.execution import tasks
from ensemble_lab_app.execution.executor import Cancel, Executor, Job, JobUpdate, Task
from ensemble_lab_app.session.actions import Download
from ensemble_lab_app.session.offline import ExportRequest, export_page
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.views.common.view_model import ViewRequest

_MAX_CONCURRENT_DOWNLOADS = 20
# The task and the file name suffix for each button key. Any other key requests the offline page.
_FILE_TASKS: dict[str, tuple[Task, str]] = {
    "data": (tasks.export_data_csv, ".csv"),
    "chart": (tasks.export_chart_csv, ".csv"),
    "svg": (partial(tasks.export_chart, file_format="svg"), ".svg"),
    "png": (partial(tasks.export_chart, file_format="png"), ".png"),
    "group-svg": (partial(tasks.export_group, file_format="svg"), "-all.svg"),
    "group-png": (partial(tasks.export_group, file_format="png"), "-all.png"),
}


class DownloadManager:
    """Submits export jobs, and holds their files until the next message to the client."""

    def __init__(
        self, state: SessionState, executor: Executor, owner: str, on_change: Callable[[], None]
    ) -> None:
        self._state = state
        self._executor = executor
        self._owner = owner
        self._on_change = on_change
        self._running_jobs: dict[object, tuple[Cancel, float]] = {}  # (cancel, progress) by job id
        self._ready_files: list[dict[str, str]] = []
        self.has_failed = False

    @property
    def progress(self) -> float | None:
        """The progress of the least advanced job, or None if no job is running."""
        return min((progress for _, progress in self._running_jobs.values()), default=None)

    def start_download(self, action: Download) -> None:
        """Submit the export job that `action.key` selects, for the current settings."""
        state = self._state
        if len(self._running_jobs) >= _MAX_CONCURRENT_DOWNLOADS:
            self._report_error(
                f"{_MAX_CONCURRENT_DOWNLOADS} downloads are already being made. Wait for one to finish."
            )
            return
        if action.key in _FILE_TASKS:
            task, suffix = _FILE_TASKS[action.key]
            view_request = ViewRequest.from_settings(state.settings)
            job = Job.from_resolved_settings(state.resolved, task, (view_request, action.value), self._owner)
        else:
            suffix = ".html"
            request = ExportRequest.from_state(state)
            job = Job.from_resolved_settings(state.resolved, export_page, request, self._owner, is_long=True)
        job_id = object()
        file_name = f"ensemble-lab-{action.value}{suffix}"
        cancel = self._executor.submit(job, partial(self._handle_update, job_id, file_name))
        self._running_jobs[job_id] = cancel, 0.0

    def queue_file(self, name: str, content: str | bytes) -> None:
        """Queue a finished file for the next message. Messages are JSON, so bytes are sent as base64."""
        if isinstance(content, bytes):
            self._ready_files.append({"name": name, "base64": base64.b64encode(content).decode()})
        else:
            self._ready_files.append({"name": name, "text": content})

    def cancel(self) -> None:
        for cancel, _ in self._running_jobs.values():
            cancel()
        self._running_jobs.clear()

    def pop_ready_files(self) -> list[dict[str, str]]:
        ready_files = self._ready_files
        self._ready_files = []
        return ready_files

    def _handle_update(self, job_id: object, file_name: str, update: JobUpdate) -> None:
        cancel, _ = self._running_jobs.pop(job_id)
        if not update.is_final:
            self._running_jobs[job_id] = cancel, update.progress
        elif update.error:
            self._report_error(update.error)
        else:
            self.queue_file(file_name, update.value)
        self._on_change()

    def _report_error(self, message: str) -> None:
        self._state.show_notice(Notice(message))
        self.has_failed = True
