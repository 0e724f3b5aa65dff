"""Renders views without a server: as a `RenderedView`, as an offline page, or as a notebook's output."""

from dataclasses import dataclass
from html import escape
from typing import Any, Unpack

from ensemble_lab.api import Data, document_settings, to_table
from ensemble_lab.parameter_parsing import extract_estimator, format_setting
from ensemble_lab.reading.options import Task
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app.environment import load_student_catalog
from ensemble_lab_app.execution import tasks
from ensemble_lab_app.session.offline import ExportRequest, export_page
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.settings.keywords import PageSettingKeywords
from ensemble_lab_app.views.common.view_model import RenderedView, TaskContext, ViewRequest

_EXPORT_CACHE_BYTES = 1e9
# Popups are allowed so that a lesson's links can open a tab.
_IFRAME_SANDBOX = "allow-scripts allow-popups allow-popups-to-escape-sandbox"


def compute_rendered_view(state: SessionState, cache: LRUCache | None = None) -> RenderedView:
    """Compute the final rendering of the state's view in this process."""
    context = TaskContext(cache or LRUCache(), state.resolved.data_config.table)
    return tasks.run_to_completion(tasks.render_view(context, ViewRequest.from_settings(state.settings)))


def render_offline_page(state: SessionState, has_sliders: bool = True) -> str:
    """Return the HTML of the state's offline export, computed in this process."""
    context = TaskContext(LRUCache(_EXPORT_CACHE_BYTES), state.table)
    request = ExportRequest.from_state(state, has_sliders)
    return tasks.run_to_completion(export_page(context, request))


@dataclass(frozen=True, repr=False)
class NotebookOutput:
    """An offline page, which a notebook displays in a sandboxed iframe."""

    html: str
    height: int

    def _repr_html_(self) -> str:
        size = f'width="100%" height="{self.height}" style="border:0"'
        source = f'srcdoc="{escape(self.html)}"'
        return f'<iframe title="Ensemble Lab" sandbox="{_IFRAME_SANDBOX}" {size} {source}></iframe>'


@document_settings(PageSettings)
def show(
    view: str | None = None,
    *,
    data: Data = None,
    target: str | None = None,
    task: Task = "auto",
    group: str | None = None,
    height: int = 760,
    **settings: Unpack[PageSettingKeywords],
) -> NotebookOutput:
    """Render a view for a notebook. The output is saved with the notebook and needs no server.

    Parameters
    ----------
    view : str, optional
        The name of the view, as in a link, such as "compare" or "decomposition".
    data, target, task, group : optional
        Your own table, in place of a built-in dataset. See `ensemble_lab.compare`. A `Simulation` is not
        accepted.
    height : int, default=760
        The height of the iframe, in pixels.
    **settings
        Any setting of the page, by the name that it has in a link, such as `dataset` or `cards`.

    Returns
    -------
    NotebookOutput
        An object that a notebook displays as an iframe. Its `html` attribute holds the whole page.

    Examples
    --------
    >>> from ensemble_lab_app.standalone import show
    >>> page = show("compare", dataset="moons", trees=10, cards="curves", height=400)
    >>> page.height
    400
    """
    values, estimator = extract_estimator({**settings, "view": view})
    query = {key: _format_query_value(key, value) for key, value in values.items() if value is not None}
    table = to_table(data, target, estimator, task, group)
    state = SessionState.create_strict(query, table, load_student_catalog(), estimator)
    return NotebookOutput(render_offline_page(state, has_sliders=False), height)


def _format_query_value(key: str, value: Any) -> str:
    """Return `value` as it is written in a link, where a list has commas between its items."""
    items = value if isinstance(value, list | tuple) else [value]
    return ",".join(format_setting(key, item) for item in items)
