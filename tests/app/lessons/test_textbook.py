"""Verify that each textbook step's charts reproduce the finding of the figure that it cites."""

from collections import deque
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ensemble_lab.datasets import registry
from ensemble_lab.reading import read_table
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app.lessons.catalog import read_catalog
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings import split_names
from ensemble_lab_app.views import VIEWS
from ensemble_lab_app.views.common.view_model import TaskContext, ViewRequest
from helpers.sessions import Client

CACHE = LRUCache(1e9)
STEP_NUMBERS = {
    step.label: number for number, step in enumerate(read_catalog().find_lesson("textbook").steps, 1)
}
FINDING_CHECKS = {}


def register_finding(label):
    """Return a decorator that registers the check of figure `label`. Its parameters are card names."""
    return lambda check: FINDING_CHECKS.setdefault(label, check)


def compute_charts(label, table=None, **changes):
    """Return a DataFrame for each visible chart of the step `label`, by card name."""
    state = SessionState.create_strict(
        {"lesson": "textbook", "step": str(STEP_NUMBERS[label]), **changes}, table
    )
    settings = state.settings
    (last_step,) = deque(
        VIEWS[settings.view].compute_steps(TaskContext(CACHE, table), ViewRequest.from_settings(settings)),
        maxlen=1,
    )
    visible_cards = [
        card
        for card in last_step.build_view_model().cards
        if (card.group or card.name) in split_names(settings.cards)
    ]
    return {card.name: pd.DataFrame(dict(card.numbers())) for card in visible_cards if card.figure}


@register_finding("ISL 8.8")
def check_ensembles_beat_one_tree_and_converge(curves):
    final_errors = curves.iloc[-1]
    assert (
        final_errors["tree"] - 0.10
        > final_errors["bagging"]
        > final_errors["forest"]
        > final_errors["bagging"] - 0.02
    )
    for model in ("bagging", "forest"):
        assert np.ptp(curves[model][100:]) < 0.01
        assert final_errors[f"{model} out-of-bag"] == pytest.approx(final_errors[model], abs=0.03)


@register_finding("ISL 8.9")
def check_strongest_feature_dominates_importance(impurity, permutation):
    importances = impurity.set_index("feature")["impurity"].sort_values()
    assert (
        importances.index[-1] == permutation.set_index("feature")["permutation"].idxmax() == "days_inactive"
    )
    assert importances.iloc[-1] > 3 * importances.iloc[-2]
    assert importances["signup_hour"] > 0.02  # an irrelevant feature
    assert importances.sum() == pytest.approx(1)


@register_finding("ISL 8.10")
def check_smaller_max_features_lowers_error(curves):
    all_features, half_features, sqrt_features = curves.iloc[-1][["forest pin 1", "forest pin 2", "forest"]]
    assert all_features - 0.01 > half_features > sqrt_features + 0.01


@register_finding("ISL 8.11")
def check_boosted_stumps_match_forest(curves):
    final_errors = curves.iloc[-1][["boosting", "boosting pin 1", "forest"]]
    assert final_errors["boosting"] <= final_errors["forest"]
    assert np.ptp(final_errors) < 0.012
    assert final_errors.max() < curves["tree"][0] - 0.05
    assert curves["boosting"][0] > curves["forest"][0] + 0.1


@register_finding("ESL 15.4")
def check_oob_error_converges_to_test_error(curves):
    error_difference = curves["forest out-of-bag"] - curves["forest"]
    assert error_difference[4:10].min() > 0.02
    assert error_difference[200:].abs().max() < 0.012


@register_finding("ESL 15.7")
def check_irrelevant_features_degrade_only_the_forest(error):
    forest, boosting = (error[f"{model} test_error"].to_numpy() for model in ("forest", "boosting"))
    assert error["features"].astype(int).tolist() == [
        2 + n_irrelevant for n_irrelevant in (5, 25, 50, 100, 150)
    ]
    assert forest[0] == pytest.approx(boosting[0], abs=0.01)
    assert (np.diff(forest) > 0).all()
    assert forest[-1] - boosting[-1] == pytest.approx(0.06, abs=0.01)
    assert np.ptp(boosting) < 0.01


@register_finding("ESL 15.8")
def check_fully_grown_trees_are_near_optimal(error):
    by_leaf = error.set_index("min_leaf")["forest test_error"]
    assert by_leaf[["1", "3", "5", "10"]].max() < 1.02 * by_leaf.min()
    assert by_leaf["50"] > 1.15 * by_leaf.min()


@register_finding("ESL 15.9")
def check_correlation_increases_with_max_features(rho):
    correlations = rho["forest rho"].to_numpy()
    assert rho["max_features"].iloc[[0, -1]].tolist() == ["1", "50"]
    assert (np.diff(correlations) > 0).all()
    assert 4 * correlations[0] < correlations[-1] < min(6 * correlations[0], 0.1)


@register_finding("ESL 15.10")
def check_small_max_features_trades_variance_for_bias(bias, variance, member):
    assert (np.diff(variance["forest variance"]) > 0).all()
    assert (np.diff(bias["forest bias2"]) < 0).all()
    assert np.ptp(member["forest sigma2"]) < 0.05 * member["forest sigma2"].mean()


def test_the_nine_figures_each_have_a_finding():
    isl = ("8.8", "8.9", "8.10", "8.11")
    esl = ("15.4", "15.7", "15.8", "15.9", "15.10")
    assert (
        list(STEP_NUMBERS)
        == list(FINDING_CHECKS)
        == [f"ISL {number}" for number in isl] + [f"ESL {number}" for number in esl]
    )


@pytest.mark.slow
@pytest.mark.parametrize("label", STEP_NUMBERS)
def test_the_link_shows_its_finding(label):
    charts = {name.removeprefix("sweep-"): table for name, table in compute_charts(label).items()}
    FINDING_CHECKS[label](**charts)


@pytest.fixture(scope="module")
def plants():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(40, 3)).round(2), columns=["height", "width", "age"])
    return frame.assign(kind=np.where(frame["height"] > 0, "tall", "short"))


@pytest.mark.parametrize("label", [label for label in STEP_NUMBERS if label != "ESL 15.7"])
def test_a_user_table_can_replace_the_dataset(label, plants):
    charts = compute_charts(label, read_table(plants).table, trees="5", replicates="6")
    assert charts
    assert all(len(table) > 1 and table.select_dtypes(float).notna().any().all() for table in charts.values())


def test_an_uploaded_table_persists_across_steps_that_accept_it(plants):
    client = Client("lesson=textbook&trees=3")
    assert "made-up points" in client.get_slot_text("lesson")
    assert "Use your table" in client.get_slot_text("lesson")
    client.upload(plants.to_csv(index=False).encode())
    assert client.link == {"lesson": "textbook", "step": "1", "trees": "3", "dataset": "table"}
    assert "made-up points" not in client.get_slot_text("lesson")
    state = client.state
    dataset_names = []
    for label in ("ISL 8.9", "ESL 15.7", "ESL 15.8"):
        state.apply_control("step", str(STEP_NUMBERS[label]))
        dataset_names.append(state.settings.dataset)
    assert dataset_names == ["table", "moons", "table"]
    state.apply_control("dataset", "friedman")
    state.turn_slide(1)
    assert state.settings.dataset == "linear50"


def test_a_course_table_persists_only_within_the_textbook_lesson(plants, request):
    registry.register_table("plants", read_table(plants).table)
    request.addfinalizer(lambda: registry.DATASETS.remove("plants"))
    state = SessionState({"lesson": "textbook", "dataset": "plants"})
    state.turn_slide(1)
    assert (state.settings.dataset, state.settings.view) == ("plants", "importance")
    state.apply_control("lesson", "bagging")
    assert state.settings.dataset != "plants"


def test_the_command_line_runs_a_figure_on_a_file(plants, teacher):
    plants.to_csv("plants.csv", index=False)
    arguments = "run", "lesson=textbook&step=2&trees=5", "--data", "plants.csv"
    status, output = teacher(*arguments)
    assert (status, "height" in output) == (0, True)
    assert teacher(*arguments, "-o", "bars.svg")[0] == 0
    assert "Data: plants.csv" in Path("bars.svg").read_text(encoding="utf-8")


def test_the_menu_has_a_button_for_each_figure():
    client = Client("n=20&trees=1").send_action("dialog", value="lessons")
    assert " ".join(STEP_NUMBERS) in client.get_slot_text("dialog")
    assert 'value="textbook/3" title="ISL 8.10' in client.slots["dialog"]
    client.wait = False
    client.set_settings(lesson="textbook/3")
    assert (client.link, client.get_slot_text("dialog")) == ({"lesson": "textbook", "step": "3"}, "")
