"""Every exported chart is self-contained: it has a title, names its model and data, and omits hints."""

import re

import pytest

from ensemble_lab.datasets.drawing import Point, encode_points
from ensemble_lab.plotting.export import export_slide
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.views import VIEWS
from helpers.slide_checks import get_svg_text
from helpers.view_checks import (
    compute_final_view_model,
)

INSTRUCTION = re.compile(r"\b(Drag|Click|Press|Tap|Point at|Raise|Choose|Add|Draw at least|Now choose)\b")
MODEL_NAME = re.compile(r"Models?: .*(tree|forest|bagging|boosting)")
FORMULA_GROUPS = {"whatif", "jury", "draw"}
SMALL_SETTINGS = {"n": "40", "trees": "4", "replicates": "5"}
CACHE = LRUCache()


def compute_chart_set(settings):
    state = SessionState(SMALL_SETTINGS | settings)
    return compute_final_view_model(state.settings, CACHE).to_chart_set("our data")


def list_slides(chart_set):
    """Return each selection of charts that can be downloaded: every chart alone, and every group."""
    charts = [chart for chart in chart_set.charts if chart.is_drawable]
    groups = dict.fromkeys(chart.group_name for chart in charts)
    return [[chart] for chart in charts] + [chart_set.select_groups([group]) for group in groups]


def assert_self_contained(chart_set, selected):
    names = [chart.name for chart in selected]
    title, attribution = chart_set.get_title(selected), chart_set.get_attribution(selected)
    assert title and " · " not in title, names  # a group has its own title, not a list of its charts' titles
    if selected[0].group_name in FORMULA_GROUPS:
        assert attribution.startswith("Model: ") and "Data:" not in attribution, names
    else:
        assert MODEL_NAME.match(attribution) and "Data: our data" in attribution, names
    texts = [title, chart_set.get_legend(selected).note]
    for chart in selected:
        texts += [chart.title, chart.note or chart.summary]
    assert [text for text in texts if INSTRUCTION.search(text)] == []


@pytest.mark.parametrize("dataset", ["circles", "sine", "iris"])
@pytest.mark.parametrize("view", VIEWS)
def test_every_chart_of_every_view_is_self_contained(view, dataset):
    slide_count = 0
    for group in VIEWS[view].groups:
        chart_set = compute_chart_set({"view": view, "dataset": dataset, "cards": group})
        for selected in list_slides(chart_set):
            assert_self_contained(chart_set, selected)
            slide_count += 1
    assert slide_count


@pytest.mark.parametrize("labels", [[], [0], [0, 1]])
def test_instructions_of_an_unfinished_drawing_are_not_exported(labels):
    points = encode_points(Point(0.2 + 0.5 * label, 0.5, label) for label in labels)
    chart_set = compute_chart_set({"view": "compare", "dataset": "drawing", "points": points})
    slides = list_slides(chart_set)
    assert slides
    for selected in slides:
        assert_self_contained(chart_set, selected)


@pytest.mark.parametrize(
    ("settings", "chart_name", "expected"),
    [
        ({"view": "importance", "importance_of": "bagging"}, "permutation", "Model: bagging (4 trees)."),
        ({"view": "bootstrap", "ensemble": "bagging"}, "matrix", "Model: bagging (4 trees)."),
        ({"view": "bootstrap", "cards": "votes", "voted": "3"}, "ballot", "Model: random forest (3 trees)."),
    ],
)
def test_exported_file_names_the_selected_model(settings, chart_name, expected):
    chart_set = compute_chart_set(settings)
    text = get_svg_text(export_slide(chart_set, chart_set.select_chart(chart_name), "svg"))
    assert expected in text
    assert not INSTRUCTION.search(text)
