"""The web worker that hosts the session. static/js/site-worker.js carries its messages and schedules it."""

import json
import math
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from ensemble_lab_app.execution import tasks
from ensemble_lab_app.execution.executor import Job
from ensemble_lab_app.execution.pool import Pool
from ensemble_lab_app.session.messages import Message
from ensemble_lab_app.session.session import Session
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.static_site.background_worker import BackgroundWorkerProxy
from ensemble_lab_app.static_site.bridge import (
    TIME_SLICE_SECONDS,
    Bridge,
    PackageInstaller,
    create_executor,
    run_until,
)
from ensemble_lab_app.static_site.course import load_course
from ensemble_lab_app.static_site.prerendered_views import PrerenderedViewCache
from ensemble_lab_app.views.common.view_model import ViewRequest

_VIEW_CACHE_BYTES = 16e6
_LONG_STEP_SECONDS = 0.1
_INLINE, _BACKGROUND = range(2)  # the pool's priority classes


class _Timer(NamedTuple):
    deadline: float
    callback: Callable[[], None]


class SessionWorker:
    """A session's transport, with a pool of this web worker's inline executor and the background worker.

    Parameters
    ----------
    bridge
        The interface to JavaScript.
    root
        The directory into which the site's files were unpacked.
    on_demand_modules
        The modules that are downloaded when a job first imports them.
    is_stopped
        Whether to cancel the first view's job, because it ended the previous web worker.
    allow_background_worker
        Whether the device has enough memory for a second web worker.
    """

    def __init__(
        self,
        bridge: Bridge,
        root: str,
        on_demand_modules: Collection[str],
        is_stopped: bool,
        allow_background_worker: bool,
    ) -> None:
        self.installer = PackageInstaller(bridge, on_demand_modules)
        self.background = BackgroundWorkerProxy(bridge, allow_background_worker)
        self._bridge = bridge
        self._is_stopped = is_stopped
        self._has_fitted_models = False
        self._timers: list[_Timer] = []
        self._executor = create_executor(bridge, self.installer)
        self.pool = Pool(
            priority_classes=[[self._executor], [self.background]],
            get_priority_class=self._get_priority_class,
            call_soon=self.schedule_callback,
            view_cache=PrerenderedViewCache(Path(root), _VIEW_CACHE_BYTES),
        )
        state = SessionState({}, catalog=load_course(Path(root)))
        self._session = Session(state, self, self.pool)

    def send(self, message: Message) -> None:
        data = message.pop("data", b"")
        self._bridge.post_message(json.dumps(message), data)

    def schedule_callback(self, callback: Callable[[], None], delay: float = 0) -> None:
        self._timers.append(_Timer(time.monotonic() + delay, callback))

    def receive_message(self, action: str) -> None:
        self._session.handle_message(json.loads(action))

    def run_time_slice(self) -> bool:
        """Run jobs for one time slice and then the timers, and return whether there is more to do."""
        if any(job.task is tasks.render_view for job in self.pool.jobs):
            self._has_fitted_models = True
            if self._is_stopped:
                self._is_stopped = False
                self._session.handle_message({"do": "stop"})

        deadlines = [timer.deadline for timer in self._timers]
        deadlines.append(time.monotonic() + TIME_SLICE_SECONDS)
        run_until(self._executor, min(deadlines))
        self._run_timers()

        if not self.pool.jobs and not self._timers:
            self._is_stopped = False
            self._warm_up_model_cache()
        return self._executor.is_busy or bool(self._timers)

    def _get_priority_class(self, job: Job) -> int:
        has_long_steps = job.step_seconds > _LONG_STEP_SECONDS
        return _BACKGROUND if has_long_steps and self.background.is_available else _INLINE

    def _run_timers(self) -> None:
        """Call the timers that have expired. With no runnable job to wait for, call them all."""
        now = time.monotonic() if self._executor.is_busy else math.inf
        expired_timers = [timer for timer in self._timers if timer.deadline <= now]
        self._timers = [timer for timer in self._timers if timer.deadline > now]
        for timer in expired_timers:
            timer.callback()

    def _warm_up_model_cache(self) -> None:
        """Fit the models behind a prerendered view before a slider needs them, if that is a quick job."""
        if self._has_fitted_models:
            return
        resolved = self._session.state.resolved
        job = Job.from_resolved_settings(
            resolved, tasks.render_view, ViewRequest.from_settings(resolved.settings), owner=""
        )
        if not job.is_long:
            self._has_fitted_models = True
            self.pool.submit(job, lambda _update: None)
