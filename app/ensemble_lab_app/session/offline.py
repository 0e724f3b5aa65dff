"""The offline export: one HTML file that holds a view cache and needs no Python."""

import base64
import itertools
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from markupsafe import Markup

from ensemble_lab.datasets.definition import DataConfig
from ensemble_lab.datasets.registry import DATASETS, load_dataset
from ensemble_lab.estimators.sklearn_adapter import SklearnEstimatorAdapter
from ensemble_lab.exceptions import InputError
from ensemble_lab.experiments.config import get_default_max_features
from ensemble_lab.parameter_parsing import format_setting
from ensemble_lab.plotting.serialization import serialize_figure
from ensemble_lab_app.assets import bundle_script, render_template
from ensemble_lab_app.execution.tasks import compute_final_view_model
from ensemble_lab_app.lessons.catalog import LessonCatalog
from ensemble_lab_app.session.messages import ClientStateCache, Message
from ensemble_lab_app.session.packs import pack_files
from ensemble_lab_app.session.slots import render_lesson_slot
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.session.view_cache import ButtonAction, ViewCacheBuilder, pack_index
from ensemble_lab_app.settings.limits import get_max_members
from ensemble_lab_app.settings.query_strings import parse_link
from ensemble_lab_app.ui import controls
from ensemble_lab_app.ui.page_layout import get_mount_options, render_sidebar
from ensemble_lab_app.views import VIEWS
from ensemble_lab_app.views.common.view_model import RenderedView, TaskContext, ViewRequest

MAX_BYTES = 5_000_000
_BOKEH_SCRIPT_PATH = "server/static/js/bokeh.min.js"
_NOISE_STOPS = (0.0, 0.1, 0.2, 0.3, 0.4)
_TREE_COUNT_STOPS = (1, 2, 3, 5, 10, 20, 40, 60, 100, 200)
_DEFAULT_MAX_TREES = 60
_FITTING_PROGRESS = 0.95  # the fraction of the progress bar that computing the views takes

ParameterGrid = dict[str, list[Any]]  # the values that each setting can take in the export


@dataclass(frozen=True)
class ExportRequest:
    """The picklable part of a `SessionState` that a worker needs to export it."""

    link: str
    catalog: LessonCatalog
    has_sliders: bool = True
    estimator: SklearnEstimatorAdapter | None = None

    @classmethod
    def from_state(cls, state: SessionState, has_sliders: bool = True) -> ExportRequest:
        lessons = (state.lesson,) if state.lesson else ()
        link = state.create_history_state()["link"]
        return cls(link, LessonCatalog(lessons), has_sliders, state.estimator)

    def create_state(self, context: TaskContext) -> SessionState:
        return SessionState(parse_link(self.link), context.table, self.catalog, self.estimator)


def export_page(context: TaskContext, request: ExportRequest) -> Iterator[tuple[float, str | None]]:
    """Export a lesson with all its steps, or a view with its sliders. Yield progress, and last the HTML."""
    initial_state = request.create_state(context)
    if initial_state.open_homework:
        raise InputError("A homework needs the live lab, and cannot be saved as one page.")
    grid = _create_grid(initial_state, request.has_sliders)
    rendered_views = yield from _compute_views(context, request, grid)
    document = _render_document(initial_state, grid, rendered_views)
    while request.has_sliders and len(document.encode()) > MAX_BYTES:
        grid = _reduce_grid(grid, initial_state)
        yield _FITTING_PROGRESS, None
        document = _render_document(initial_state, grid, rendered_views)
    yield 1, document


def _create_grid(state: SessionState, has_sliders: bool) -> ParameterGrid:
    """Return the values to precompute: a lesson's step numbers, or the stops of the view's sliders."""
    resolved = state.resolved
    if state.lesson:
        return {"step": list(range(1, len(state.lesson.steps) + 1))}
    # With replicates, each grid point would refit every training set.
    if not has_sliders or resolved.is_applicable("replicates"):
        return {}
    max_trees = min(_DEFAULT_MAX_TREES, get_max_members(resolved.settings, resolved.info))
    max_trees = max(max_trees, resolved.settings.trees)
    default_stops: ParameterGrid = {
        "noise": list(_NOISE_STOPS),
        "max_features": [1, get_default_max_features(resolved.info), resolved.info.n_features],
        "trees": [tree_count for tree_count in _TREE_COUNT_STOPS if tree_count <= max_trees],
    }
    names = filter(resolved.has_control, VIEWS[resolved.settings.view].offline_sliders)
    return {name: sorted({*default_stops[name], _get_setting_value(state, name)}) for name in names}


def _reduce_grid(grid: ParameterGrid, initial_state: SessionState) -> ParameterGrid:
    """Drop every second value of the longest axis, keeping its initial value."""
    name = max(grid, key=lambda name: len(grid[name]), default="")
    if initial_state.lesson or len(grid.get(name, ())) <= 2:
        raise InputError("These settings do not fit in a 5 MB page. Use fewer points or classes.")
    initial_value = _get_setting_value(initial_state, name)
    other_values = [value for value in grid[name] if value != initial_value]
    return grid | {name: sorted([initial_value, *other_values[::2]])}


def _list_grid_points(grid: ParameterGrid) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def _get_cache_key(grid_point: Mapping[str, Any]) -> str:
    return urlencode({name: format_setting(name, value) for name, value in grid_point.items()})


def _get_setting_value(state: SessionState, name: str) -> Any:
    """Return a setting's value, with an automatic `max_features` resolved to its number."""
    value = getattr(state.settings, name)
    return get_default_max_features(state.resolved.info) if value is None else value


def _compute_views(
    context: TaskContext, request: ExportRequest, grid: ParameterGrid
) -> Generator[tuple[float, None], None, dict[str, tuple[SessionState, RenderedView]]]:
    """Yield progress, and return the state and view of each grid point by its cache key."""
    grid_points = _list_grid_points(grid)
    progress_per_point = _FITTING_PROGRESS / len(grid_points)
    rendered_views = {}
    for index, grid_point in enumerate(grid_points):
        state = request.create_state(context)
        changes = {
            name: value for name, value in grid_point.items() if value != _get_setting_value(state, name)
        }
        state.apply_query({name: format_setting(name, value) for name, value in changes.items()})
        point_context = TaskContext(context.cache, state.resolved.data_config.table)
        view_request = ViewRequest.from_settings(state.settings)
        start_progress = index * progress_per_point
        view_model = yield from compute_final_view_model(
            point_context, view_request, start_progress, progress_per_point
        )
        rendered_views[_get_cache_key(grid_point)] = state, view_model.render_view(state.settings.cards)
        context.cache.evict_excess()
    return rendered_views


@dataclass(frozen=True)
class _OfflinePage:
    """A view with either its lesson step or the grid's sliders. It has no header and no dialog."""

    state: SessionState
    rendered_view: RenderedView
    grid: ParameterGrid
    render_caption: Callable[[DataConfig], Markup]

    def render(self) -> Message:
        slots = {
            "notices": self.render_caption(self.state.resolved.data_config),
            "view": self.rendered_view.html,
        }
        slots |= self._render_lesson(choice=None) if self.state.lesson else self._render_sliders()
        # RenderedView.parts would cache a second copy of every view's arrays.
        parts = {name: serialize_figure(figure) for name, figure in self.rendered_view.figures.items()}
        message = ClientStateCache().compute_changes(slots, parts)
        message["classes"] = self._list_css_classes(is_answered=False)
        return message

    def render_reply(self, action: ButtonAction) -> Message | None:
        if action.do != "answer":
            return None
        return {
            "slots": self._render_lesson(choice=int(action.value)),
            "classes": self._list_css_classes(is_answered=True),
        }

    def get_target_key(self, action: ButtonAction) -> str:
        return urlencode({action.key: action.value})

    def _list_css_classes(self, is_answered: bool) -> list[str]:
        step = self.state.step
        if step is not None and step.kind == "predict" and not is_answered:
            return ["embed", "offline", "veiled"]
        return ["embed", "offline"]

    def _render_lesson(self, choice: int | None) -> dict[str, Markup]:
        return {"lesson": render_lesson_slot(self.state, choice, self.rendered_view, is_live=False)}

    def _render_sliders(self) -> dict[str, Markup]:
        """Render the live lab's sliders, with the grid's values as their only stops."""
        sections = (("Settings", tuple(self.grid)),) if self.grid else ()
        slots = {"sidebar": render_sidebar(sections, has_reset=False)}
        for name, values in self.grid.items():
            control = replace(
                controls.create_control(self.state.resolved, self.state.initial_settings, name),
                value=values.index(_get_setting_value(self.state, name)),
                scale=(0, len(values) - 1, 1),
                stops=tuple(format_setting(name, value) for value in values),
            )
            slots[f"control-{name}"] = controls.render_control(control)
        return slots


def _render_document(
    initial_state: SessionState,
    grid: ParameterGrid,
    rendered_views: Mapping[str, tuple[SessionState, RenderedView]],
) -> str:
    """Return the exported HTML, which embeds the view cache and BokehJS as base64 packs."""
    view_cache = ViewCacheBuilder(grid_settings=grid.keys())
    render_caption = cache(_render_data_caption)
    keys = [_get_cache_key(grid_point) for grid_point in _list_grid_points(grid)]
    for key in keys:
        state, rendered_view = rendered_views[key]
        view_cache.add_page(key, _OfflinePage(state, rendered_view, grid, render_caption))

    packs = {"bokeh": pack_bokeh_script()}  # by element id

    def store_chart_pack(pack: bytes) -> str:
        packs["charts"] = pack
        return "charts"

    index = view_cache.serialize(store_chart_pack, views_per_pack=len(keys))
    packs["content"] = pack_index(index, get_mount_options(include_thumbnails=False))
    return render_template(
        "offline.html",
        initial_key=_get_cache_key({name: _get_setting_value(initial_state, name) for name in grid}),
        packs={element_id: base64.b64encode(pack).decode() for element_id, pack in packs.items()},
        script=Markup(bundle_script("offline.js")),
    )


def _render_data_caption(config: DataConfig) -> Markup:
    """Name the data and its target, since the export has no dataset picker."""
    if config.table:
        name = config.table.name
        target = config.table.target
    else:
        name = DATASETS[config.name].label
        target = load_dataset(config).target
    return render_template("offline-data.html", name=name, target=target)


@cache
def pack_bokeh_script() -> bytes:
    """Pack BokehJS under its path in the installed package, without importing the package."""
    module_spec = find_spec("bokeh")
    assert module_spec is not None and module_spec.submodule_search_locations
    package_directory = next(iter(module_spec.submodule_search_locations))
    source = Path(package_directory, _BOKEH_SCRIPT_PATH).read_bytes()
    return pack_files({f"bokeh/{_BOKEH_SCRIPT_PATH}": source})
