"""Request the rendered view for the current settings, and track which one is displayed."""

import time
from collections.abc import Callable

from markupsafe import Markup

from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab_app.assets import render_macro
from ensemble_lab_app.execution import tasks
from ensemble_lab_app.execution.executor import Cancel, Executor, Job, JobUpdate
from ensemble_lab_app.execution.preview import can_subsample, create_subsample_job
from ensemble_lab_app.execution.runner import LatestJobRunner
from ensemble_lab_app.settings.validation import ResolvedSettings
from ensemble_lab_app.views.common.view_model import RenderedView, ViewRequest

# A subsample is previewed if the main job's first result is not expected within this time.
_FIRST_RESULT_TIMEOUT_SECONDS = 0.5
_STEPS_TO_FIRST_RESULT = 5


class ViewLoader:
    """Loads one view at a time, and calls `on_change` after each update from a job."""

    def __init__(self, executor: Executor, owner: str, on_change: Callable[[], None]) -> None:
        self.rendered_view: RenderedView | None = None
        self.progress = 0.0
        self.error = ""
        self.is_stopped = False
        self._executor = executor
        self._owner = owner
        self._on_change = on_change
        self._runner = LatestJobRunner(executor, self._handle_update)
        self._subsample_preview = _SubsamplePreview(executor, self._handle_preview)
        self._requested_job: Job | None = None
        self._displayed_job: Job | None = None  # the job that `rendered_view` belongs to

    @property
    def is_busy(self) -> bool:
        return self._runner.is_busy

    @property
    def is_nearly_done(self) -> bool:
        """Whether a job is running that is expected to finish quickly."""
        return self.is_busy and self._requested_job is not None and not self._requested_job.is_long

    @property
    def is_stale(self) -> bool:
        """Whether `rendered_view` belongs to earlier settings."""
        return (
            self.rendered_view is not None and self._displayed_job != self._requested_job and not self.error
        )

    @property
    def final_view(self) -> RenderedView | None:
        """`rendered_view`, if it is complete and belongs to the current settings."""
        if self.is_busy or self.is_stale or self.is_stopped or self.error:
            return None
        return self.rendered_view

    def load(
        self, resolved: ResolvedSettings, highlighted_member: int = 0, final_tree_count: int = 0
    ) -> None:
        """Get the view for `resolved` from the cache, or submit its job, unless it is already requested."""
        request = ViewRequest.from_settings(resolved.settings, highlighted_member, final_tree_count)
        job = Job.from_resolved_settings(resolved, tasks.render_view, request, self._owner)
        if job == self._requested_job:
            return
        if self._requested_job is not None and not _has_same_view_and_table(job, self._requested_job):
            self._cancel_jobs()
            self.rendered_view = None
        self._requested_job = job
        self.progress = 0.0
        self.error = ""
        self.is_stopped = False

        cached_view = self._executor.view_cache.get_item(request) if job.is_public else None
        if cached_view is None:
            self._subsample_preview.schedule(resolved, job)
            self._runner.submit(job)
        else:
            self._cancel_jobs()
            self.rendered_view = cached_view
            self._displayed_job = job

    def stop(self) -> None:
        """Cancel at the user's request. A stale view is removed, since it does not match the controls."""
        if self.is_busy:
            self.is_stopped = True
            if self.is_stale:
                self.rendered_view = None
        self._cancel_jobs()

    def reset(self) -> None:
        """Cancel the current request, so that the next `load` starts it again."""
        self._cancel_jobs()
        self._requested_job = None

    def render_html(self, is_drawing: bool) -> Markup:
        """Return the view's HTML, or an error or placeholder if there is none."""
        if self.error and is_drawing:  # an unfinished drawing is not a failure
            return render_macro("hint", f"{self.error} Add points in Compare.")
        if self.error:
            return render_macro("failure", self.error)
        if self.rendered_view:
            return self.rendered_view.html
        if self.is_stopped:
            return render_macro("hint", "Stopped before the first picture.")
        return render_macro("hint", "Growing trees…")

    def _cancel_jobs(self) -> None:
        self._runner.cancel()
        self._subsample_preview.cancel()

    def _handle_update(self, job: Job, update: JobUpdate) -> None:
        if update.value is not None:
            self.rendered_view = update.value
            self._displayed_job = job
            if update.is_final and job.is_public:  # other sessions must never see the view of an upload
                self._executor.view_cache.put_item(job.payload, update.value)
                self._executor.view_cache.evict_excess()
        if job == self._requested_job:
            self.progress = update.progress
            self.error = update.error
            self._subsample_preview.handle_main_update(update)
        self._on_change()

    def _handle_preview(self, rendered_view: RenderedView) -> None:
        self.rendered_view = rendered_view
        self._displayed_job = self._requested_job
        self._on_change()


class _SubsamplePreview:
    """Runs the subsample job beside the main job, if that is slow to deliver its first result."""

    def __init__(self, executor: Executor, on_preview: Callable[[RenderedView], None]) -> None:
        self._executor = executor
        self._on_preview = on_preview
        self._resolved: ResolvedSettings | None = None  # set while the main job has no result yet
        self._start_time = 0.0
        self._cancel_job: Cancel | None = None
        self._fitted_model_hashes: set[int] = set()

    def schedule(self, resolved: ResolvedSettings, main_job: Job) -> None:
        self.cancel()
        if can_subsample(resolved) and _hash_models(resolved) not in self._fitted_model_hashes:
            delay = _FIRST_RESULT_TIMEOUT_SECONDS - _STEPS_TO_FIRST_RESULT * main_job.step_seconds
            self._resolved = resolved
            self._start_time = time.monotonic() + delay
            self._start_if_due(resolved)

    def handle_main_update(self, update: JobUpdate) -> None:
        if self._resolved is None:
            return
        if update.value is not None:
            self._fitted_model_hashes.add(_hash_models(self._resolved))
            self.cancel()
        elif update.is_final:
            self.cancel()
        else:
            self._start_if_due(self._resolved)

    def cancel(self) -> None:
        if self._cancel_job is not None:
            self._cancel_job()
        self._cancel_job = None
        self._resolved = None

    def _start_if_due(self, resolved: ResolvedSettings) -> None:
        if self._cancel_job is None and time.monotonic() >= self._start_time:
            self._cancel_job = self._executor.submit(create_subsample_job(resolved), self._handle_update)

    def _handle_update(self, update: JobUpdate) -> None:
        if update.value is not None:
            self._on_preview(update.value)


def _hash_models(resolved: ResolvedSettings) -> int:
    """Hash what determines the fitted models. Once they are cached, a display option needs no preview.

    Only the hash is stored, so that no reference to an uploaded table is retained.
    """
    settings = resolved.settings
    config = create_experiment_config(settings, resolved.data_config.table)
    return hash((config, settings.view, settings.cards, settings.sweep))


def _has_same_view_and_table(job: Job, other_job: Job) -> bool:
    """Return whether the view of one job may stay on screen, dimmed, until the other's arrives."""
    return bool(job.payload.view == other_job.payload.view and job.table == other_job.table)
