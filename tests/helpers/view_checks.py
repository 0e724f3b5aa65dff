"""Compute a view from a link, without a session, and check the result."""

from collections import deque

import numpy as np

from ensemble_lab_app.execution import tasks
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings.query_strings import parse_link
from ensemble_lab_app.standalone import compute_rendered_view
from ensemble_lab_app.views import VIEWS
from ensemble_lab_app.views.common.view_model import TaskContext, ViewRequest
from helpers.figure_checks import check_figure

_MARKUP = "<img src=x onerror=alert(1)>"


def render_link(link, table=None, cache=None, *, strict=True):
    """Render the view of `link`. Invalid settings raise if `strict`, and are otherwise coerced."""
    create_state = SessionState.create_strict if strict else SessionState
    return compute_rendered_view(create_state(parse_link(link), table), cache)


def compute_view_steps(settings, cache):
    request = ViewRequest.from_settings(settings)
    return VIEWS[request.view].compute_steps(TaskContext(cache), request)


def compute_final_view_model(settings, cache):
    (last_step,) = deque(compute_view_steps(settings, cache), maxlen=1)
    return last_step.build_view_model()


def export_csv(settings, chart_name, cache, table=None):
    request = ViewRequest.from_settings(settings)
    return tasks.run_to_completion(tasks.export_chart_csv(TaskContext(cache, table), (request, chart_name)))


def assert_drawable(rendered_view):
    assert rendered_view.figures
    for figure in rendered_view.figures.values():
        check_figure(figure)
    assert " nan" not in rendered_view.html.lower()


def list_edge_case_tables():
    """Return dicts of columns with markup, missing values, a large offset, 12 classes and a rare class."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    incomplete = np.where(rng.random(60) < 0.2, np.nan, rng.normal(size=60))
    words = rng.choice([_MARKUP, "=1+1", "$$x$$"], 60)
    return [
        {_MARKUP: x, "incomplete": incomplete, "words": words, "y": np.where(x > 0, _MARKUP, "=cmd")},
        {"x": x, "y": np.where(x > 0, "a", "b")},
        {"x": incomplete, "y": 1e9 + x},
        {"words": words, "y": x},
        {"x": x, "incomplete": incomplete, "y": [f"c{row % 12}" for row in range(60)]},
        {"x": x[:8], "z": x[8:16], "y": list("aaaaaaab")},
    ]
