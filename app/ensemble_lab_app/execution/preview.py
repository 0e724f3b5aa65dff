"""Previews: rendered views that are shown while the final one is computed.

A view attaches its partial results to its steps, and `render_steps` alone decides which of them to render.
On large data even the first step is slow, so the view also runs on a subsample, as an ordinary quick job.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, repeat

import numpy as np

from ensemble_lab.datasets.registry import TABLE
from ensemble_lab.datasets.table import Table
from ensemble_lab.experiments.config import create_data_config
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app.execution.executor import Job
from ensemble_lab_app.settings.validation import ResolvedSettings
from ensemble_lab_app.views import VIEWS
from ensemble_lab_app.views.common.view_model import (
    RenderedView,
    TaskContext,
    ViewModel,
    ViewRequest,
    ViewStep,
)

_FIRST_PREVIEW_SECONDS = 0.07
_PREVIEW_INTERVAL_SECONDS = (0.3, 0.6, 1.2)  # they grow, because each preview differs less from the last
_MIN_WORK_TO_RENDER_RATIO = 8
_MIN_REMAINING_SECONDS = 0.3  # a preview that is replaced sooner would only flicker

_SUBSAMPLE_CELLS = 20_000  # rows times features
_MIN_SUBSAMPLE_ROWS = 30
_MAX_SUBSAMPLE_ROWS = 1000
_MAX_SUBSAMPLE_FRACTION = 0.25


def render_steps(steps: Iterable[ViewStep], cards: str) -> Iterator[tuple[float, RenderedView | None]]:
    """Yield each step's progress, with a rendered view for the last step and for previews at intervals."""
    start_time = time.process_time()
    next_preview_time = start_time + _FIRST_PREVIEW_SECONDS
    intervals = chain(_PREVIEW_INTERVAL_SECONDS, repeat(_PREVIEW_INTERVAL_SECONDS[-1]))
    for step in steps:
        now = time.process_time()
        is_nearly_done = _estimate_remaining_seconds(step.progress, now - start_time) < _MIN_REMAINING_SECONDS
        is_preview_due = now >= next_preview_time and not is_nearly_done
        if step.build_view_model is None or (step.progress < 1 and not is_preview_due):
            yield step.progress, None
            continue
        rendered_view = step.build_view_model().render_view(cards)
        render_seconds = time.process_time() - now
        interval = max(next(intervals), _MIN_WORK_TO_RENDER_RATIO * render_seconds)
        next_preview_time = now + render_seconds + interval
        yield step.progress, rendered_view


def _estimate_remaining_seconds(progress: float, elapsed_seconds: float) -> float:
    return elapsed_seconds * (1 - progress) / progress if progress > 0 else float("inf")


@dataclass(frozen=True)
class _Subsample:
    request: ViewRequest
    table: Table | None  # None for generated data, whose request has a smaller `n`
    caption: str


def can_subsample(resolved: ResolvedSettings) -> bool:
    """Return whether the data is large enough for a subsample to be much faster."""
    max_row_count = _MAX_SUBSAMPLE_FRACTION * resolved.info.n_train_rows
    return _get_subsample_size(resolved) <= max_row_count and not resolved.view.grows_own_tree


def create_subsample_job(resolved: ResolvedSettings) -> Job:
    """Return a quick job that renders one preview of a subsample. It fails if that is too small to split."""
    row_count = _get_subsample_size(resolved)
    total_row_count = resolved.info.n_train_rows
    caption = f"A rough first look, from about {row_count:,} of the {total_row_count:,} training rows."
    source = resolved.dataset.create_source(resolved.data_config)
    if isinstance(source, Table):
        settings = resolved.settings.replace(dataset=TABLE.name)
        table = _sample_rows(source, row_count / total_row_count)
    else:
        settings = resolved.settings.replace(n=row_count)
        table = None
    subsample = _Subsample(ViewRequest.from_settings(settings), table, caption)
    return Job(_render_subsample, subsample, is_public=resolved.data_config.table is None)


def _get_subsample_size(resolved: ResolvedSettings) -> int:
    row_count = _SUBSAMPLE_CELLS // resolved.info.n_features
    return min(max(row_count, _MIN_SUBSAMPLE_ROWS), _MAX_SUBSAMPLE_ROWS)


def _sample_rows(table: Table, fraction: float) -> Table:
    """Sample at random, since even spacing fails on periodic data. Keep the order, for a split by time."""
    row_count = round(len(table.y) * fraction)
    rows = np.random.default_rng(0).choice(len(table.y), row_count, replace=False)
    rows.sort()
    groups = None if table.groups is None else table.groups[rows]
    return replace(table, X=table.X[rows], y=table.y[rows], groups=groups)


def _render_subsample(
    _context: TaskContext, subsample: _Subsample
) -> Iterator[tuple[float, RenderedView | None]]:
    request = subsample.request
    context = TaskContext(
        LRUCache(), subsample.table
    )  # rows of an upload must not enter the worker's public cache
    steps = VIEWS[request.view].compute_steps(context, request)
    captioned_steps = (_add_caption(step, subsample.caption) for step in steps)
    for _progress, rendered_view in render_steps(captioned_steps, request.cards):
        if rendered_view is not None:
            break
        yield 0, None
    # Cards that load no data are as quick on the full dataset, and the caption would be false for them.
    has_loaded_data = (
        context.cache.get_item(create_data_config(request.to_settings(), subsample.table)) is not None
    )
    yield 1, rendered_view if has_loaded_data else None


def _add_caption(step: ViewStep, caption: str) -> ViewStep:
    if step.build_view_model is None:
        return step
    return ViewStep(step.progress, partial(_create_captioned_view_model, step.build_view_model, caption))


def _create_captioned_view_model(build_view_model: Callable[[], ViewModel], caption: str) -> ViewModel:
    """Keep only the cards, so that no lesson grades the subsample's numbers and no click selects its rows."""
    return ViewModel(caption, build_view_model().cards)
