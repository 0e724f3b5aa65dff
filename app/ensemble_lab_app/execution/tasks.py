"""The tasks that a session submits to its executor."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

from ensemble_lab import compare
from ensemble_lab.datasets.csv_export import format_csv, format_sample_csv
from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab.exceptions import InputError
from ensemble_lab.experiments import cached
from ensemble_lab.experiments.config import create_data_config
from ensemble_lab.plotting.chart import ChartSet
from ensemble_lab.plotting.export import export_slide
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app.execution.preview import render_steps
from ensemble_lab_app.settings import PageSettings, split_names
from ensemble_lab_app.views import VIEWS
from ensemble_lab_app.views.common.view_model import RenderedView, TaskContext, ViewModel, ViewRequest


def render_view(context: TaskContext, request: ViewRequest) -> Iterator[tuple[float, RenderedView | None]]:
    """Yield progress, with previews at intervals and the final rendered view at the end."""
    steps = VIEWS[request.view].compute_steps(context, request)
    yield from render_steps(steps, request.cards)


def compute_final_view_model(
    context: TaskContext, request: ViewRequest, start: float = 0, fraction: float = 0.99
) -> Generator[tuple[float, None], None, ViewModel]:
    """Yield progress from `start` to `start + fraction` of a larger task, and return the last view model."""
    for step in VIEWS[request.view].compute_steps(context, request):
        yield start + fraction * step.progress, None
    assert step.build_view_model is not None
    return step.build_view_model()


def export_chart_csv(
    context: TaskContext, payload: tuple[ViewRequest, str]
) -> Iterator[tuple[float, str | None]]:
    request, name = payload
    view_model = yield from compute_final_view_model(context, request)
    numbers = next((card.numbers for card in view_model.cards if card.name == name), None)
    if numbers is None:
        raise InputError("That chart is no longer on screen.")
    columns = numbers()
    yield 1, format_csv(list(columns), zip(*columns.values(), strict=True))


def build_chart_set(
    context: TaskContext, request: ViewRequest
) -> Generator[tuple[float, None], None, ChartSet]:
    """Yield progress, and return the view's charts with the name of the dataset or the uploaded file."""
    view_model = yield from compute_final_view_model(context, request)
    config = create_data_config(request.to_settings(), context.table)
    return view_model.to_chart_set(config.table.name if config.table else DATASETS[config.name].label)


def export_chart(
    context: TaskContext, payload: tuple[ViewRequest, str], file_format: str
) -> Iterator[tuple[float, bytes | None]]:
    """Draw the chart that `payload` names as a slide."""
    request, name = payload
    chart_set = yield from build_chart_set(context, request)
    yield 1, export_slide(chart_set, chart_set.select_chart(name), file_format)


def export_group(
    context: TaskContext, payload: tuple[ViewRequest, str], file_format: str
) -> Iterator[tuple[float, bytes | None]]:
    """Draw on one slide the groups that `payload` lists, as in `cards=`, or else the view's first group."""
    request, groups = payload
    chart_set = yield from build_chart_set(context, request)
    yield 1, export_slide(chart_set, chart_set.select_groups(split_names(groups)), file_format)


def export_data_csv(context: TaskContext, payload: tuple[ViewRequest, str]) -> Iterator[tuple[float, str]]:
    request, part = payload
    config = create_data_config(request.to_settings(), context.table)
    data = cached.get_dataset(context.cache, replace(config, hold_out=not DATASETS[config.name].is_drawn))
    yield 1, format_sample_csv(data, data.test if part == "test" else data.train)


def read_upload(_context: TaskContext, payload: tuple[bytes, str, Any]) -> Iterator[tuple[float, Any]]:
    from ensemble_lab.reading import read_bytes  # it imports pandas, which most workers never need

    yield 1, read_bytes(*payload)


def check_health(_context: TaskContext, _payload: None) -> Iterator[tuple[float, float]]:
    yield 1, compare(n=20, trees=1, progress=False).summary()["forest"]["test"]


def warm_up() -> None:
    """Render a tiny view, so that no session waits for lazy imports or template compilation."""
    request = ViewRequest.from_settings(PageSettings(n=20, trees=1))
    run_to_completion(render_view(TaskContext(LRUCache()), request))


def run_to_completion[Value](steps: Iterator[tuple[float, Value | None]]) -> Value:
    """Run a task in the calling thread, and return its final value."""
    return next(value for progress, value in steps if progress >= 1 and value is not None)
