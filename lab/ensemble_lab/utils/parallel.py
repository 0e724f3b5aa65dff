"""Parallel fitting: threads within an ensemble, and joblib across training sets or seeds."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

import joblib
from joblib.parallel import LokyBackend, get_active_backend

_WORKER_STARTUP_SECONDS = 2.0
_MIN_TIMING_SECONDS = 0.15
_TASKS_PER_WORKER = 24  # enough to balance unequal tasks, and to move a progress bar
_PROGRESS_BAR_DELAY_SECONDS = 1.5
_PROGRESS_BAR_FORMAT = "{percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left"


@cache
def get_core_count() -> int:
    return int(joblib.cpu_count())


def map_in_threads[Item, Value](
    process_chunk: Callable[[Sequence[Item]], list[Value]], items: Sequence[Item], thread_count: int
) -> list[Value]:
    """Split `items` into one chunk per thread, including this one, and concatenate the results in order."""
    thread_count = max(1, min(thread_count, len(items)))
    bounds = [len(items) * index // thread_count for index in range(thread_count + 1)]
    first_chunk, *other_chunks = [items[start:stop] for start, stop in pairwise(bounds)]
    futures = [_get_thread_pool(os.getpid()).submit(process_chunk, chunk) for chunk in other_chunks]
    results = list(process_chunk(first_chunk))
    for future in futures:
        results.extend(future.result())
    return results


@cache
def _get_thread_pool(_process_id: int) -> ThreadPoolExecutor:
    """Cached by process ID, because a forked process has none of its parent's threads."""
    return ThreadPoolExecutor(get_core_count())


def get_configured_n_jobs() -> int | None:
    """Return the `n_jobs` that `joblib.parallel_config` implies, or None if it sets none and no backend."""
    backend, n_jobs = get_active_backend()
    if n_jobs is None and not isinstance(backend, LokyBackend):
        return -1
    return None if n_jobs is None else int(n_jobs)


def get_batch_size(item_count: int, n_jobs: int | None) -> int:
    """Return how many of `item_count` items to put in each task for `run_tasks`."""
    worker_count = int(joblib.effective_n_jobs(n_jobs or get_configured_n_jobs() or -1))
    return max(1, item_count // (_TASKS_PER_WORKER * worker_count))


def run_tasks[Value](
    tasks: Sequence[Callable[[], Value]], costs: Sequence[float], n_jobs: int | None = None
) -> Iterator[Value]:
    """Yield the results of `tasks` in order, from `n_jobs` workers or as `joblib.parallel_config` says.

    If neither is set, tasks run in this process until their timing shows that all cores would save more time
    than the workers take to start. `costs` are the tasks' estimated durations, in any unit.
    """
    n_jobs = n_jobs or get_configured_n_jobs()
    if n_jobs is not None:
        yield from run_with_joblib(tasks, n_jobs)
        return

    timed_seconds = 0.0
    timed_cost = 0.0
    for index, task in enumerate(tasks):
        if timed_seconds > _MIN_TIMING_SECONDS:
            remaining_seconds = sum(costs[index:]) * timed_seconds / timed_cost
            saved_seconds = remaining_seconds * (1 - 1 / get_core_count())
            if saved_seconds > _WORKER_STARTUP_SECONDS:
                yield from run_with_joblib(tasks[index:], n_jobs=-1)
                return
        start_time = time.perf_counter()
        result = task()
        seconds = time.perf_counter() - start_time
        if index > 0 or seconds > _WORKER_STARTUP_SECONDS:  # a short first task mostly measures imports
            timed_seconds += seconds
            timed_cost += costs[index]
        yield result


def run_with_joblib[Value](tasks: Sequence[Callable[[], Value]], n_jobs: int) -> Iterator[Value]:
    """Yield the results of `tasks` in order. They are wrapped for backends that use plain pickle."""
    if n_jobs == 1:
        yield from map(_call_task, tasks)
        return
    backend, _ = get_active_backend()
    return_as = "generator" if backend.supports_return_generator else "list"
    wrapped_tasks = map(joblib.wrap_non_picklable_objects, tasks)
    calls = (joblib.delayed(_call_task)(task) for task in wrapped_tasks)
    yield from joblib.Parallel(n_jobs, return_as=return_as)(calls)


def _call_task(task: Callable[[], Any]) -> Any:
    return task()


def run_with_progress(fractions: Iterator[float], show_bar: bool) -> None:
    """Exhaust an iterator that yields the fraction of its work done. The bar appears only for slow work."""
    if not show_bar:
        # Even a disabled tqdm creates a semaphore, which is reported as leaked when a pool's worker exits.
        for _ in fractions:
            pass
        return

    from tqdm import tqdm  # not installed on the static site

    with tqdm(
        total=1.0, bar_format=_PROGRESS_BAR_FORMAT, delay=_PROGRESS_BAR_DELAY_SECONDS, smoothing=0.05
    ) as bar:
        for fraction in fractions:
            bar.update(min(fraction, 1.0) - bar.n)
