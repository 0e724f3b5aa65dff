"""Learners, models, sweeps, pins and the user's own estimator, on the page and the command line."""

import html
import json
import re
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import ElasticNet, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ensemble_lab as lab
from ensemble_lab.datasets.definition import DatasetInfo
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.estimators.registry import LEARNERS
from ensemble_lab.estimators.sklearn_adapter import SklearnEstimatorAdapter
from ensemble_lab.experiments.results import flatten_summary
from ensemble_lab.parameters import Settings
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app import Lab
from ensemble_lab_app.cli import main
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings.limits import get_max_members
from ensemble_lab_app.settings.query_strings import parse_link
from ensemble_lab_app.standalone import compute_rendered_view, show
from ensemble_lab_app.ui.snippets import write_snippets
from ensemble_lab_app.views import VIEWS
from ensemble_lab_app.views.common import budget
from helpers.builders import make_table
from helpers.figure_checks import check_figure
from helpers.sessions import Client
from helpers.view_checks import (
    compute_view_steps,
    render_link,
)

SMALL_QUERY = "n=40&trees=3&replicates=5"


def click_button(client, slot, label):
    key, value = re.search(rf'data-key="(\w+)" value="([^"]*)"[^>]*>{label}<', client.slots[slot]).groups()
    return client.send_action("set", key=key, value=html.unescape(value))


def download_curves(client):
    """Return the columns of the score chart's CSV file, by header."""
    text = client.send_action("download", key="chart", value="curves").downloads[-1]["text"]
    header, *rows = (line.split(",") for line in text.lstrip("\ufeff").splitlines())
    return {
        name: np.array([float(cell or "nan") for cell in column])
        for name, *column in zip(header, *rows, strict=True)
    }


def get_curve_labels(link):
    return render_link(link).figures["curves"].layers["labels"].properties["text"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "link",
    [
        "learner=line&dataset=blobs&sweep_values=0,10&sweep=penalty&penalty_kind=lasso&models=tree,bagging",
        "learner=polynomial&dataset=friedman&sweep=degree&sweep_values=1,2&models=tree",
        "learner=knn&dataset=iris&sweep=k&sweep_values=1,200&models=tree,bagging,extra",
        "learner=svm&dataset=sine&sweep=C&sweep_values=1&models=tree,bagging,boosting",
        "dataset=blobs&models=boosting&sweep=trees&sweep_values=1,4&band=1",
        "dataset=friedman&models=extra,boosting&ensemble=boosting&sweep=n&sweep_values=20,30",
    ],
)
def test_every_view_renders_each_learner_and_model(link):
    cache = LRUCache()
    for view in VIEWS:
        rendered_view = render_link(f"{SMALL_QUERY}&{link}&view={view}", cache=cache, strict=False)
        for figure in rendered_view.figures.values():
            check_figure(figure)
        assert " nan" not in rendered_view.html.lower()


@pytest.mark.parametrize("learner", LEARNERS)
def test_learner_has_a_control_for_its_parameter_and_the_tradeoff_sweeps_it(learner):
    client = Client(
        f"{SMALL_QUERY}&view=decomposition&dataset=sine&models=tree&cards=tradeoff&learner={learner}"
    )
    parameter = LEARNERS[learner].sweeps[0]
    assert client.state.settings.sweep == parameter
    assert client.slots[f"control-{parameter}"]
    assert "the error is lowest" in client.get_slot_text("view")


def test_advanced_controls_are_initially_collapsed():
    visible_html, _, collapsed_html = Client(SMALL_QUERY).slots["sidebar"].partition('id="more"')
    for key in ("learner", "models", "ccp_alpha", "error", "pins"):
        assert f'"control-{key}"' in collapsed_html
        assert f'"control-{key}"' not in visible_html


def test_model_buttons_and_boosting_switch_stay_consistent():
    client = click_button(Client(f"{SMALL_QUERY}&boosting=1"), "control-models", "Extra trees")
    assert client.cards[:5] == list(MODELS)
    assert "checked" in client.slots["control-boosting"]
    client.set_settings(boosting=0)
    for label in ("One tree", "Bagging", "Forest", "Extra trees"):
        click_button(client, "control-models", label)
    assert client.link["models"] == "extra"  # the last model cannot be deselected
    assert "control-oob" not in client.slots["view"]


def test_highlighted_boosting_stage_is_enlarged():
    client = Client(f"{SMALL_QUERY}&models=boosting").send_action("peek", value=2)
    assert "Boosting: stage 2" in client.get_slot_text("view")
    assert "The first stages" in client.get_slot_text("view")


def test_error_setting_converts_accuracies_to_errors():
    accuracy_client = Client(f"{SMALL_QUERY}&oob=1")
    error_client = Client(f"{SMALL_QUERY}&oob=1&error=1")
    for name, scores in download_curves(accuracy_client).items():
        np.testing.assert_allclose(download_curves(error_client)[name], scores if name == "B" else 1 - scores)
    assert f"{1 - download_curves(accuracy_client)['tree'][0]:.1%}" in error_client.get_slot_text("view")


def test_pinned_curve_survives_setting_changes_and_is_restored_from_the_link():
    client = Client(f"{SMALL_QUERY}&features=4&models=forest")
    pinned_scores = download_curves(client)["forest"]
    click_button(client, "control-pins", "Pin this curve").set_settings(max_features=4, noise=0.4)
    for page in (client, Client(client.last_message["link"])):
        np.testing.assert_array_equal(download_curves(page)["forest pin 1"], pinned_scores)
        assert (download_curves(page)["forest"] != pinned_scores).any()
    assert {"Forest, m = 2, noise 0.2", "Forest, m = 4, noise 0.4"} <= set(
        get_curve_labels(client.last_message["link"])
    )
    assert "pins" not in click_button(client, "control-pins", "Unpin").link


def test_pinned_max_features_adapts_to_the_dataset():
    pins = "pins=forest,max_features:half~forest,max_features:99,n:30~boosting,boost_depth:1"
    assert {"Forest, m = 6", "Forest, m = 13", "Boosting, depth 1"} <= set(
        get_curve_labels(f"trees=3&dataset=wine&models=forest&{pins}")
    )


@pytest.mark.parametrize(
    ("link", "notice"),
    [
        ("pins=tree", "starts with an ensemble"),
        ("pins=forest,dataset:xor", "cannot hold “dataset”"),
        ("pins=forest,n:999999", "n cannot be"),
        ("pins=" + "forest~" * 9, "at most 8"),
        ("sweep=seed", "cannot vary “seed”"),
        ("sweep=n&sweep_values=20,many", "whole number"),
        ("learner=sklearn.svm.SVC", "learner must be one of"),
        ("estimator=os.system", "no setting “estimator”"),
        ("noise=3", "It is 0.5"),
    ],
)
def test_invalid_link_gives_a_notice(link, notice):
    assert notice in " ".join(map(str, SessionState(parse_link(link)).notices))


def test_link_keeps_a_noise_that_differs_from_the_dataset_default():
    state = SessionState({"dataset": "linear50"})
    assert (state.settings.noise, state.settings.n, state.format_link()) == (1, 100, "dataset=linear50")
    state.apply_query({"noise": "0.2"})
    assert SessionState(parse_link(state.format_link())).settings.noise == 0.2


def test_slow_learner_gets_fewer_members_and_a_too_slow_one_is_rejected():
    rng = np.random.default_rng(0)

    def create_state(n_rows):
        table = make_table(rng.normal(size=(n_rows, 5)), rng.integers(2, size=n_rows))
        return SessionState({"dataset": "table", "learner": "svm"}, table)

    slow_state = create_state(10_000)
    too_slow_state = create_state(100_000)
    assert 1 < slow_state.settings.trees < 60
    assert "slow on so many rows" in str(slow_state.notices[0])
    assert too_slow_state.settings.learner == "tree"
    assert "one SVM takes longer" in str(too_slow_state.notices[0])


def test_linear_coefficients_are_shown_with_the_row_card():
    client = Client("view=bootstrap&dataset=churn&noise=0&trees=3&cards=row")
    assert client.cards == ["row", "line"]
    assert re.search(r"days_inactive = [\d.]+ \+\d", client.get_slot_text("view"))


@pytest.mark.slow
def test_sweep_view_and_command_line_match_the_python_call(monkeypatch, capsys):
    expected = lab.sweep("noise", [0, 0.3], n=40, trees=3, replicates=5)
    link = f"{SMALL_QUERY}&view=sweep&sweep=noise&sweep_values=0,0.3"
    assert render_link(link).numbers == expected.flatten_numbers()
    for arguments in (["sweep", "noise=0,0.3", *SMALL_QUERY.split("&")], [link]):
        monkeypatch.setattr(sys, "argv", ["ensemble-lab", "run", *arguments, "--json"])
        main()
        assert json.loads(capsys.readouterr().out) == expected.summary()
    assert Client(link).set_settings(sweep="n").state.settings.sweep_values == ""


@pytest.mark.parametrize(
    "link",
    [
        "learner=svm&dataset=moons&C=3&models=tree,bagging,extra,boosting&trees=20",
        "learner=line&dataset=friedman&penalty=10&penalty_kind=lasso&trees=10",
        "dataset=friedman&ccp_alpha=0.01&models=tree",
        "view=sweep&learner=knn&dataset=wine&sweep=k&sweep_values=1,30&models=tree&replicates=6",
        "view=importance&dataset=friedman&models=boosting&trees=20&noise=0&n=500",
    ],
)
def test_generated_scripts_reproduce_the_view_numbers(link):
    state = SessionState.create_strict(parse_link(link))
    numbers = compute_rendered_view(state).numbers
    lab_script, sklearn_script = write_snippets(state.resolved, None, numbers.get("replicates"))
    lab_variables, sklearn_variables = {}, {}
    exec(lab_script, lab_variables)
    exec(sklearn_script, sklearn_variables)
    lab_numbers = lab_variables["result"].flatten_numbers()
    assert lab_numbers == {key: numbers[key] for key in lab_numbers}
    for key, value in flatten_summary(sklearn_variables["scores"]).items():
        expected = numbers.get(key, numbers.get(f"{key}.test"))
        assert value == pytest.approx(expected, rel=0.15, abs=0.01), key


def test_show_and_lab_take_an_estimator_and_arrays():
    X = np.random.default_rng(0).normal(size=(60, 2))
    data = (pd.DataFrame(X, columns=["a", "b"]), X @ [1, 2])
    estimator = make_pipeline(StandardScaler(), Ridge(20))
    assert show(data=data, learner=estimator, trees=2).html != show(data=data, trees=2).html
    page = Lab(data=data, learner=estimator, trees=2)

    def compute_test_score():
        return compute_rendered_view(page._state).numbers["tree.test"]

    assert page.learner is estimator
    assert "learner" not in page._state.format_link()
    assert (
        compute_test_score() == lab.compare(data=data, learner=estimator, trees=2).summary()["tree"]["test"]
    )
    page.learner = Ridge(0)
    assert compute_test_score() < 1e-9
    page.learner = "tree"
    assert compute_test_score() == lab.compare(data=data, trees=2).summary()["tree"]["test"]


def test_sweep_of_an_estimator_parameter_uses_only_valid_values():
    query = parse_link(f"{SMALL_QUERY}&view=sweep&dataset=friedman&models=tree&sweep=l1_ratio")
    state = SessionState.create_strict(query, estimator=SklearnEstimatorAdapter.from_estimator(ElasticNet()))
    assert state.resolved.get_options("sweep")[:2] == ["alpha", "l1_ratio"]
    ticks = compute_rendered_view(state).figures["sweep-error"].x.ticks
    assert list(ticks.values()) == ["0.0005", "0.005", "0.05", "0.5"]


def test_slow_run_is_previewed_with_few_trees_and_progress_is_monotonic(monkeypatch):
    for link in ("view=decomposition", "view=correlation", "view=sweep&sweep_values=1,2"):
        state = SessionState(parse_link(f"n=30&replicates=5&models=bagging,boosting&{link}"))
        expected = compute_rendered_view(state).numbers
        with monkeypatch.context() as patch:
            patch.setattr(budget, "FIRST_RENDER_SECONDS", 0)
            steps = list(compute_view_steps(state.settings, LRUCache()))
        first_view_model = next(step.build_view_model() for step in steps if step.build_view_model)
        assert first_view_model.headline.startswith("So far, with B = 2")
        assert steps[0].progress > 0
        assert (np.diff([step.progress for step in steps]) >= 0).all()
        assert steps[-1].build_view_model().numbers == expected


def test_member_limit_depends_on_class_and_feature_counts():
    def get_limit(n_features, n_classes):
        names = tuple(map(str, range(max(n_features, n_classes))))
        info = DatasetInfo(names[:n_features], n_features, names[:n_classes], 75_000, False)
        return get_max_members(Settings(), info)

    assert [get_limit(20, 2), get_limit(20, 12), get_limit(100, 2)] == [40, 10, 16]


def test_sweep_over_budget_uses_fewer_trees_and_reports_it(monkeypatch):
    monkeypatch.setattr(budget, "REPLICATE_SECONDS", 0.05)
    rendered_view = render_link("view=sweep&n=40&models=bagging&sweep_values=1,2", strict=False)
    tree_count = int(re.search(r"3 fresh training sets, (\d+) trees \(the most", rendered_view.html)[1])
    expected = lab.sweep(
        "max_depth", [1, 2], n=40, models="bagging", trees=tree_count, replicates=3
    ).flatten_numbers()
    assert tree_count < 60
    assert rendered_view.numbers["bagging.test_error.2"] == expected["bagging.test_error.2"]
