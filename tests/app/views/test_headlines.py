"""A view's text agrees with its figures and with the measured values."""

import csv
import html
import io
import itertools
import re

import numpy as np
import pandas as pd
import pytest

import ensemble_lab as lab
from ensemble_lab.api import to_table
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.plotting.builders.labels import format_percentage_points
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app.lessons.catalog import read_catalog
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings.query_strings import parse_link
from ensemble_lab_app.views import VIEWS
from helpers.builders import make_table
from helpers.view_checks import (
    compute_view_steps,
    export_csv,
    render_link,
)

CACHE = LRUCache()
SMALL_QUERY = "n=40&trees=3&replicates=5"


def render_cached(link, table=None):
    """Use the module's cache, except for a table, which gets a private one as on the page."""
    return render_link(link, table, LRUCache() if table else CACHE)


def extract_text(rendered_view):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", rendered_view.html)).split())


def read_chart_csv(link, chart, table=None):
    state = SessionState.create_strict(parse_link(link), table)
    text = export_csv(state.settings, chart, LRUCache() if table else CACHE, table)
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("depth", [2, 4, "none"])
def test_vote_tally_prediction_and_map_agree(depth):
    for x, y in itertools.product((0.35, 0.5, 0.55, 0.65), (0.3, 0.6, 0.75)):
        link = f"max_depth={depth}&spot_x={x}&spot_y={y}"
        text = extract_text(render_cached(f"{link}&view=bootstrap&cards=spot"))
        tally = {name: float(count) for count, name in re.findall(r"([\d.]+)%? for (blue|orange)", text)}
        orange_fraction = tally.get("orange", 0) / sum(tally.values())
        winner = "a tie" if orange_fraction == 0.5 else max(tally, key=tally.get)
        assert f"trees say {winner}" in text
        figure = render_cached(f"{link}&cards=maps").figures["forest"]
        [codes] = figure.layers["regions"].properties["image"]
        row, column = int(y * 200), int(x * 200)
        neighbor_codes = codes[row - 1 : row + 1, column - 1 : column + 1]
        assert orange_fraction == 0.5 or any(
            winner in figure.tooltip_labels[code] for code in neighbor_codes.ravel()
        )


def test_each_end_label_is_joined_to_its_line():
    layers = render_cached("dataset=churn&noise=0&n=1000&boosting=1&cards=curves").figures["curves"].layers
    labels, leaders = layers["labels"].properties, layers["leaders"].properties
    assert list(leaders["y1"]) == list(labels["y"]) == sorted(labels["y"])
    end_y_by_label = dict(zip(labels["text"], leaders["y0"], strict=True))
    for name in ("forest", "bagging", "boosting"):
        assert end_y_by_label[name.capitalize()] == layers[name].properties["y"][-1]


def test_tradeoff_includes_the_current_depth():
    link = "view=decomposition&dataset=sine&n=100&replicates=10&trees=3&max_depth=5&cards=tradeoff"
    errors = {row["max_depth"]: float(row["Error"]) for row in read_chart_csv(link, "tradeoff")}
    assert "5" in errors
    assert f"lowest at depth {min(errors, key=errors.get)}." in extract_text(render_cached(link))


def test_extrapolation_bias_is_reported_separately():
    text = extract_text(render_cached("view=decomposition&dataset=trend&replicates=10&trees=5&cards=bars"))
    assert text.startswith("Where the points are")
    assert float(re.search(r"Bias² past the points ([\d.]+)", text)[1]) > 0.1


def test_confusion_matrix_has_integer_counts_despite_ties():
    rendered_view = render_cached("view=bootstrap&trees=2&cards=card")
    table = re.search(r'id="card-facts".*?<tbody>(.*?)</tbody>', rendered_view.html, re.DOTALL)[1]
    cells = re.findall(r"<td>([^<%]*)</td>", table)
    assert cells and all(cell.replace(",", "").isdigit() for cell in cells)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(
    "link", ["trees=1&n=20", "dataset=sine&noise=0&trees=1&n=20", "dataset=trend&noise=0&trees=2&n=20"]
)
def test_text_has_no_rounding_residue_and_no_plural_after_one(view, link):
    text = extract_text(render_cached(f"{link}&replicates=5&view={view}"))
    assert not re.search(r"\de-[1-9]\d", text)
    assert not re.search(r"(?<![\d.,=] )(?<![\d.,])\b1 (draws|trees|rows|leaves|levels|tree say )", text)


def test_no_lesson_refers_to_the_position_of_a_card():
    """Cards are side by side on a laptop and stacked on a phone."""
    for step in (step for lesson in read_catalog().lessons for step in lesson.steps):
        text = f"{step.text} {step.prompt} {step.explanation}"
        assert not re.search(r"\b(on the (left|right)|(left|right)(-hand)? (map|chart|card))\b", text), text


@pytest.mark.parametrize("view", ["compare", "decomposition", "correlation", "bootstrap", "importance"])
@pytest.mark.parametrize("models", ["bagging", "forest", "tree,forest"])
def test_view_mentions_only_the_selected_models(view, models):
    text = extract_text(render_cached(f"{SMALL_QUERY}&features=4&view={view}&models={models}")).replace(
        "is bagging", ""
    )
    for name in {"bagging", "forest"} - set(models.split(",")):
        assert MODELS[name].label.lower() not in text.lower()


def test_map_csv_names_levels_and_keeps_full_precision():
    rng = np.random.default_rng(0)
    timestamps = 1_700_000_000 + rng.integers(1000, size=80)
    soil = rng.choice(["clay", "peat", "sand"], 80)
    frame = pd.DataFrame(
        {"reading": timestamps, "soil": soil, "y": np.where(timestamps % 1000 > 500, "a", "b")}
    )
    rows = read_chart_csv("trees=3&map_x=reading&map_y=soil", "forest", to_table(frame, "y"))
    assert {row["soil"] for row in rows} == {"clay", "peat", "sand"}
    assert len({row["reading"] for row in rows}) == 200


@pytest.mark.parametrize("view", VIEWS)
def test_view_renders_thousands_of_features_and_thirty_classes(view):
    y = np.arange(120) % 30
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 2499)) + y[:, None]).add_prefix("gene")
    table = to_table(frame.assign(label=[f"c{label}" for label in y]), "label")
    first_group = next(iter(VIEWS[view].groups))
    small_query = "trees=2&max_depth=2&replicates=5&models=forest&sweep_values=2"
    assert render_cached(f"{small_query}&view={view}&cards={first_group}", table).figures


def test_duplicate_points_are_jittered_without_crossing_a_split():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(3, size=(80, 2)), columns=["a", "b"]).assign(y=["no", "yes"] * 40)
    layers = render_cached("trees=3&cards=maps", to_table(frame, "y")).figures["tree"].layers
    positions = np.hstack([[layers[f"points{k}"].properties[axis] for axis in "xy"] for k in (0, 1)])
    assert np.unique(positions, axis=1).shape == (2, 60)
    assert np.abs(positions - positions.round()).max() < 0.5


def test_ensemble_caption_states_the_pruning_of_its_trees():
    assert (
        extract_text(render_cached(f"{SMALL_QUERY}&ccp_alpha=0.02&cards=maps")).count("pruned at 0.02") == 3
    )


def test_nonzero_difference_is_never_formatted_as_zero():
    assert format_percentage_points(0.0003) == "under 0.1 percentage points"
    assert format_percentage_points(0.0003, 0.0005001, 0.025) == "under 0.1, 0.1 and 2.5 percentage points"


@pytest.mark.parametrize("dataset", ["circles", "iris", "friedman"])
def test_gain_over_the_first_model_is_its_gain_when_only_those_two_are_compared(dataset):
    settings = {"dataset": dataset, "n": 60, "trees": 8}
    result = lab.compare(models="tree,bagging,forest,extra,boosting", **settings)
    for model in ("bagging", "forest", "extra", "boosting"):
        assert result.gains_over_first[model] == lab.compare(models=f"tree,{model}", **settings).gains[model]


def test_comparison_headline_separates_models_with_different_outcomes():
    rendered_view = render_cached("dataset=xor&noise=0&models=tree,bagging,boosting&boost_depth=1")
    margin = 100 * (rendered_view.numbers["tree.test"] - rendered_view.numbers["boosting.test"])
    text = extract_text(rendered_view)
    assert "On 2,000 test examples, bagging " in text
    assert f". Boosting trailed one tree by {margin:.1f} percentage points" in text


@pytest.mark.parametrize("view", ["compare", "importance"])
def test_partial_result_states_its_tree_count(view):
    settings = SessionState(parse_link(f"view={view}&n=2000&features=12&trees=500")).settings
    steps = compute_view_steps(settings, LRUCache())
    first_view_model = next(step.build_view_model() for step in steps if step.build_view_model)
    assert first_view_model.headline.startswith("So far, with B = ")
    assert "So far" not in render_link(f"view={view}&trees=7", strict=False).html


@pytest.mark.parametrize("classes", [("a tie", "a win"), ("x" * 60 + "1", "x" * 60 + "2")])
def test_oob_correctness_compares_class_indices_and_not_label_text(classes):
    def list_verdicts(class_names):
        rng = np.random.default_rng(0)
        table = make_table(rng.normal(size=(40, 2)), np.arange(40) % 2, class_names)
        views = (render_cached(f"view=bootstrap&cards=row&trees=15&row={row}", table) for row in range(1, 7))
        return [re.findall(r"which is (right|wrong)", view.html) for view in views]

    expected = list_verdicts(("no", "yes"))
    assert ["right"] in expected and ["wrong"] in expected
    assert list_verdicts(classes) == expected


def test_sample_matrix_states_the_formula_for_max_samples():
    text = extract_text(render_cached("view=bootstrap&n=100&max_samples=0.5"))
    assert "1 − (1 − 1/n)⁵⁰ = 39.5% at n = 100; the limit is 39.3%" in text
    measured_percentage = float(re.search(r"per tree: ([\d.]+)% measured", text)[1])
    assert measured_percentage == pytest.approx(39.5, abs=1)
