"""An executor that routes jobs to workers: processes on a server, web workers on the static site."""

import itertools
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app.execution.executor import Cancel, Job, JobUpdate, Listener
from ensemble_lab_app.execution.memory import UploadQuota

MAX_ATTEMPTS = 3  # of a job whose worker exits
_MAX_ROUTES = 2000


class Worker(Protocol):
    """An `InlineExecutor`, or a `RemoteWorker` that stands for one in another interpreter."""

    @property
    def job_count(self) -> int: ...

    def submit(self, job: Job, listener: Listener) -> Cancel: ...

    def release_owner(self, owner: str) -> None: ...


@dataclass
class _SharedJob:
    """A running job and its subscribers, in order of submission."""

    job: Job
    cancel: Cancel = field(init=False)
    listeners: dict[int, Listener] = field(default_factory=dict)
    latest_result: JobUpdate | None = None  # replayed to a late subscriber
    attempts: float = 0.0


class Pool:
    """Routes each job to a worker, runs equal public jobs once, and retries a job whose worker exits.

    Parameters
    ----------
    priority_classes
        The workers of each priority class.
    get_priority_class
        Returns the index in `priority_classes` for a job.
    call_soon
        Schedules a callback on the event loop, which is the only thread that may use the pool.
    view_cache
        The cache of final rendered views.
    upload_bytes
        The memory quota for all owners' uploads.
    """

    def __init__(
        self,
        priority_classes: Sequence[Sequence[Worker]],
        get_priority_class: Callable[[Job], int],
        call_soon: Callable[[Callable[[], None]], object],
        view_cache: LRUCache,
        upload_bytes: float = math.inf,
    ) -> None:
        self.view_cache = view_cache
        self._priority_classes = [list(workers) for workers in priority_classes]
        self._get_priority_class = get_priority_class
        self._call_soon = call_soon
        self._upload_quota = UploadQuota(upload_bytes)
        self._routes: dict[Hashable, Worker] = {}  # by priority class and affinity, least recently used first
        self._shared_jobs: dict[Hashable, _SharedJob] = {}
        self._subscriber_ids = itertools.count()

    @property
    def jobs(self) -> list[Job]:
        """The jobs that have neither finished nor been cancelled."""
        return [shared.job for shared in self._shared_jobs.values()]

    def submit(self, job: Job, listener: Listener) -> Cancel:
        subscriber_id = next(self._subscriber_ids)
        key = (job.task, job.payload) if job.is_public else subscriber_id
        shared = self._shared_jobs.get(key)
        if shared is None:
            shared = _SharedJob(job)
            self._shared_jobs[key] = shared
            self._dispatch(key)
        elif shared.latest_result is not None:
            self._call_soon(partial(self._replay_latest_result, shared, subscriber_id))
        shared.listeners[subscriber_id] = listener
        return partial(self._unsubscribe, key, shared, subscriber_id)

    def reserve_upload_memory(self, owner: str, nbytes: float) -> None:
        self._upload_quota.reserve(owner, nbytes)

    def release_owner(self, owner: str) -> None:
        self._upload_quota.release(owner)
        for workers in self._priority_classes:
            for worker in workers:
                worker.release_owner(owner)

    def _dispatch(self, key: Hashable) -> None:
        shared = self._shared_jobs[key]
        worker = self._select_worker(shared.job)
        shared.cancel = worker.submit(shared.job, partial(self._handle_update, key))

    def _select_worker(self, job: Job) -> Worker:
        """Return the worker that last had this job's affinity, or else the least busy one of its class."""
        class_index = self._get_priority_class(job)
        workers = self._priority_classes[class_index]
        workers.append(workers.pop(0))  # break ties round-robin, so that every worker's cache is used
        least_busy = min(workers, key=lambda worker: worker.job_count)
        if job.affinity is None:
            return least_busy

        route = (class_index, job.affinity)
        worker = self._routes.pop(route, least_busy)
        self._routes[route] = worker
        if len(self._routes) > _MAX_ROUTES:
            oldest_route = next(iter(self._routes))
            del self._routes[oldest_route]
        return worker

    def _handle_update(self, key: Hashable, update: JobUpdate) -> None:
        shared = self._shared_jobs[key]
        shared.attempts += update.retry_cost
        if update.retry_cost > 0 and shared.attempts < MAX_ATTEMPTS:
            self._dispatch(key)
            return

        if update.is_final:
            del self._shared_jobs[key]
        if update.value is not None:
            shared.latest_result = update
        for subscriber_id in list(shared.listeners):
            if listener := shared.listeners.get(subscriber_id):  # an earlier listener may have removed it
                listener(update)
        if update.is_final:
            shared.listeners.clear()

    def _replay_latest_result(self, shared: _SharedJob, subscriber_id: int) -> None:
        listener = shared.listeners.get(subscriber_id)
        if listener is not None and shared.latest_result is not None:
            listener(shared.latest_result)

    def _unsubscribe(self, key: Hashable, shared: _SharedJob, subscriber_id: int) -> None:
        shared.listeners.pop(subscriber_id, None)
        if not shared.listeners and self._shared_jobs.get(key) is shared:
            del self._shared_jobs[key]
            shared.cancel()
