"""Every view renders drawable figures for every kind of data."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

import ensemble_lab as lab
from ensemble_lab.api import to_table
from ensemble_lab.datasets.drawing import Point, encode_points
from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab.ensemble.base import EnsembleConfig
from ensemble_lab.plotting.maps import encode_regions
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings.query_strings import parse_link
from ensemble_lab_app.standalone import compute_rendered_view
from ensemble_lab_app.views import VIEWS
from helpers.view_checks import (
    assert_drawable,
    export_csv,
    list_edge_case_tables,
    render_link,
)

SMALL_QUERY = "n=40&trees=3&replicates=5"
BUILT_IN_DATASETS = [
    name for name, dataset in DATASETS.items() if not (dataset.is_drawn or dataset.is_uploaded)
]


@pytest.mark.parametrize("dataset", BUILT_IN_DATASETS)
def test_every_view_renders_every_dataset(dataset):
    cache = LRUCache()
    for view in VIEWS:
        link = f"{SMALL_QUERY}&dataset={dataset}&view={view}"
        if view == "correlation" and dataset in ("breast_cancer", "diabetes"):
            link += "&cards=variance,whatif"  # skip the slow sweep over max_features
        assert_drawable(render_link(link, cache=cache))


@pytest.mark.parametrize(
    "link",
    [
        "noise=0&n=20&trees=1&min_leaf=50&oob=1&band=1&boosting=1&test_points=1&hard=1",
        "noise=0.5&n=20&features=12&max_features=12&max_depth=1&spot_x=1&spot_y=0&tree=500&row=9999",
        "dataset=sine&noise=0&n=20&trees=1&min_leaf=50&oob=1&band=1&boosting=1&test_points=1",
        "dataset=trend&learner=polynomial&degree=15&n=20&oob=1&band=1&sweep_model=bagging",
        "dataset=sine&learner=line&noise=0&n=20&whatif_sigma2=0",
        "dataset=iris&only_mapped=1&map_x=sepal width (cm)&trees=7",
    ],
)
def test_every_view_renders_extreme_settings(link):
    cache = LRUCache()
    for view in VIEWS:
        assert_drawable(render_link(f"replicates=5&{link}&view={view}", cache=cache, strict=False))


@pytest.mark.slow
@pytest.mark.parametrize("columns", list_edge_case_tables())
def test_every_view_renders_an_edge_case_table_and_escapes_its_text(columns):
    cache = LRUCache()
    for view in VIEWS:
        table = to_table(pd.DataFrame(columns), "y")
        rendered_view = render_link(f"{SMALL_QUERY}&view={view}&boosting=1&oob=1", table, cache)
        assert_drawable(rendered_view)
        assert "<img" not in rendered_view.html


@pytest.mark.slow
@pytest.mark.parametrize("link", ["dataset=blobs&band=1&oob=1&boosting=1", "dataset=sine"])
def test_every_chart_exports_a_rectangular_csv(link):
    cache = LRUCache()
    for view in VIEWS:
        state = SessionState(parse_link(f"{SMALL_QUERY}&{link}&view={view}"))
        for name in compute_rendered_view(state, cache).figures:
            text = export_csv(state.settings, name, cache)
            rows = list(csv.reader(io.StringIO(text)))
            assert len(rows) > 1
            assert len({len(row) for row in rows}) == 1


def test_curve_csv_equals_the_engine_scores():
    settings = SessionState({"dataset": "moons"}).settings
    table = pd.read_csv(io.StringIO(export_csv(settings, "curves", LRUCache())))
    np.testing.assert_allclose(table["forest"], lab.compare(dataset="moons").curves["forest"].test)


@pytest.mark.parametrize("dataset", ["circles", "blobs"])
def test_region_codes_encode_the_predicted_class_and_its_probability(dataset):
    result = lab.compare(dataset=dataset, trees=4)
    probabilities = result.maps["forest"]
    probabilities = (
        np.concatenate([1 - probabilities, probabilities]) if len(probabilities) == 1 else probabilities
    )
    predicted_class, percent = np.divmod(encode_regions(result.data, result.maps["forest"]), 101)
    is_tied = np.isclose(*np.sort(probabilities, axis=0)[-2:])
    assert is_tied.any()
    assert (percent[is_tied] == 0).all()
    assert (predicted_class == probabilities.argmax(axis=0))[~is_tied].all()
    assert (percent == np.round(100 * probabilities.max(axis=0)))[~is_tied].all()


@pytest.mark.parametrize("view", VIEWS)
def test_fewer_trees_or_a_new_selection_refits_nothing(view, monkeypatch):
    cache = LRUCache()
    link = f"n=40&replicates=5&view={view}"
    initial_view = render_link(link, cache=cache, strict=False)
    monkeypatch.setattr(EnsembleConfig, "fit_members", lambda *_: pytest.fail("refitted"))
    updated_view = render_link(f"{link}&trees=7&tree=3&row=9&spot_x=0.2&cut=0-2-3", cache=cache, strict=False)
    assert updated_view.html != initial_view.html


def test_decomposition_correlation_and_score_band_share_one_run(monkeypatch):
    cache = LRUCache()
    link = "n=40&replicates=5"
    render_link(f"{link}&view=decomposition", cache=cache, strict=False)
    render_link(link, cache=cache, strict=False)
    monkeypatch.setattr(EnsembleConfig, "fit_members", lambda *_: pytest.fail("refitted"))
    assert render_link(f"{link}&view=correlation", cache=cache, strict=False).numbers["forest.rho"] > 0
    assert "middle 80%" in render_link(f"{link}&band=1", cache=cache, strict=False).html


@pytest.mark.parametrize(
    ("point_count", "hint"), [(0, "add points"), (1, "second class"), (2, "at least 8 points")]
)
def test_drawing_with_too_few_points_shows_a_hint(point_count, hint):
    points = encode_points([Point(0.2, 0.2, 0), Point(0.8, 0.8, 1)][:point_count])
    assert hint in compute_rendered_view(SessionState({"dataset": "drawing", "points": points})).html


def test_headline_claims_only_significant_differences():
    default_view = compute_rendered_view(SessionState({}))
    assert "bagging and the forest beat one tree by <b>2.5 and 3.1 percentage points</b>" in default_view.html
    assert "The forest had <b>no clear lead</b> over bagging" in default_view.html
    worse_forest_view = render_link("dataset=xor&noise=0&features=8&extra=noise&max_features=1", strict=False)
    assert "The forest trailed bagging by <b>" in worse_forest_view.html


def test_accuracy_axis_ends_at_100_percent():
    points = encode_points(Point(index % 2, index / 20, index % 2) for index in range(20))
    rendered_view = compute_rendered_view(
        SessionState({"dataset": "drawing", "points": points, "max_features": "2"})
    )
    assert rendered_view.numbers["bagging.test"] == 1
    assert max(rendered_view.figures["curves"].y.ticks) == pytest.approx(1)
