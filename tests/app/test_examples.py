"""Each file in tests/examples needs only its line in a registry to work in every interface."""

import json
import sys
from dataclasses import replace
from urllib.parse import urlencode

import numpy as np
import pytest
from bokeh.document import Document

import ensemble_lab as lab
from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab.ensemble.base import draw_bootstrap_counts
from ensemble_lab.ensemble.methods import ENSEMBLE_SETTINGS, EnsembleMethod
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.estimators.registry import LEARNERS
from ensemble_lab.experiments.results import flatten_summary
from ensemble_lab.utils.setting import Integer, Section
from ensemble_lab_app import Lab
from ensemble_lab_app.cli import main
from ensemble_lab_app.standalone import show
from ensemble_lab_app.ui.snippets import write_snippets
from ensemble_lab_app.views import VIEWS
from examples import scores_view
from examples.ridge_learner import RidgeLearner
from examples.stripe_dataset import STRIPE
from helpers.builders import register_temporarily
from helpers.sessions import Client

SMALL = {"n": 40, "trees": 3, "replicates": 5}


@pytest.fixture
def run_command(monkeypatch, capsys):
    def run_and_capture(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["ensemble-lab", *map(str, arguments)])
        main()
        return capsys.readouterr().out

    return run_and_capture


def run_snippets(client):
    """Return the flattened summary of the lab's script, and the scores of the scikit-learn script."""
    lab_variables, sklearn_variables = {}, {}
    lab_script, sklearn_script = write_snippets(client.state.resolved, None, None)
    exec(lab_script, lab_variables)
    exec(sklearn_script, sklearn_variables)
    return flatten_summary(lab_variables["result"].summary()), sklearn_variables["scores"]


def check_controls_and_link(choice, parameter, expected_text):
    """Select a definition, set its parameter, reopen the link, and visit every view."""
    [(choice_key, name)], [(key, value)] = choice.items(), parameter.items()
    client = Client(urlencode(SMALL))
    assert name.split(",")[-1] in client.slots[f"control-{choice_key}"]
    assert f"control-{key}" not in client.slots["sidebar"]

    client.set_settings(**choice)
    assert expected_text in client.get_slot_text("view") + client.get_slot_text("control-dataset")
    assert f"control-{key}" in client.slots["sidebar"]
    default_view = client.slots["view"]
    client.set_settings(**parameter)
    assert client.slots["view"] != default_view
    assert str(value) in client.get_slot_text(f"control-{key}")

    assert client.link[key] == str(value)
    assert Client(client.last_message["link"]).slots["view"] == client.slots["view"]
    assert client.set_settings(hide=key).state.notices == []
    assert f"control-{key}" not in client.slots["sidebar"]
    for view in VIEWS:
        assert client.set_settings(view=view).cards, (view, client.get_slot_text("view"))


def check_commands(run_command, settings):
    pairs = [f"{key}={value}" for key, value in (SMALL | settings).items()]
    for call in ("compare", "decompose", "importance"):
        expected = getattr(lab, call)(**SMALL | settings).summary()
        assert json.loads(run_command("run", call, *pairs, "--json")) == expected


def check_snippets(settings):
    """Both scripts reproduce the single model's test score."""
    engine_settings = {key: value for key, value in settings.items() if key != "view"}
    expected = flatten_summary(lab.compare(**SMALL | engine_settings).summary())
    summary, scores = run_snippets(Client(urlencode(SMALL | settings)))
    assert summary == expected
    assert scores["tree"] == pytest.approx(expected["tree.test"], abs=0.01)


def check_sweep(settings, key, expected_values):
    """Return the single model's test error at each default value of `key`."""
    settings = SMALL | settings | {"models": "tree"}
    expected = lab.sweep(key, **settings).summary()
    assert expected["values"] == expected_values

    client = Client(urlencode(settings | {"view": "sweep"}))
    assert f'value="{key}"' in client.slots["control-sweep"]
    assert client.set_settings(sweep=key).state.settings.sweep == key
    summary, scores = run_snippets(client)
    assert summary == flatten_summary(expected)
    assert list(scores.values()) == pytest.approx(expected["tree"]["test_error"], abs=0.02)
    return expected["tree"]["test_error"]


def check_exports(run_command, output_directory, settings, expected_text):
    link = urlencode(SMALL | settings)
    page, figure = output_directory / "page.html", output_directory / "figure.svg"
    stdout = run_command("export", link, "-o", page)
    assert page.stat().st_size > 0
    run_command("run", link, "-o", figure)
    assert expected_text in figure.read_text(encoding="utf-8")
    return stdout


def test_new_learner(run_command, tmp_path):
    settings = {"learner": "ridge", "shrinkage": 100}
    with register_temporarily(LEARNERS, RidgeLearner):
        check_controls_and_link({"learner": "ridge"}, {"shrinkage": 100}, "One ridge model")

        # With so much shrinkage it predicts a constant, whose bias² is the mean of sin².
        summary = lab.decompose(dataset="sine", learner="ridge", shrinkage=1e9, **SMALL).summary()
        assert summary["tree"]["bias2"] == pytest.approx(0.5, abs=0.02)
        with pytest.raises(lab.InputError, match="shrinkage must be between 0 and"):
            lab.compare(learner="ridge", shrinkage=-1)
        component = Lab(**settings | SMALL)
        assert component.shrinkage == 100
        assert "shrinkage" not in component.get_root(Document()).data.properties()
        check_commands(run_command, settings)

        errors = check_sweep({"dataset": "sine", "learner": "ridge"}, "shrinkage", [0.1, 1, 10, 1000])
        assert errors[-1] > errors[0] + 0.1
        check_snippets(settings | {"dataset": "sine"})
        check_snippets(settings | {"dataset": "moons"})
        check_exports(run_command, tmp_path, settings, "shrinkage 100")
    with pytest.raises(lab.InputError, match="There is no setting “shrinkage”"):
        lab.compare(shrinkage=100)


def test_new_dataset(run_command, tmp_path):
    settings = {"dataset": "stripe", "stripe_width": 0.2}
    with register_temporarily(DATASETS, STRIPE):
        check_controls_and_link({"dataset": "stripe"}, {"stripe_width": 0.2}, "stripe")

        assert lab.compare(dataset="stripe", noise=0).summary()["forest"]["test"] > 0.97
        assert lab.load(**settings, noise=0).test.y.mean() == pytest.approx(0.2, abs=0.01)
        check_commands(run_command, settings)

        # A stump cannot isolate a stripe, so its error is highest where the classes are balanced.
        stump = {"dataset": "stripe", "noise": 0, "max_depth": 1}
        errors = check_sweep(stump, "stripe_width", [0.1, 0.5, 0.9])
        assert errors[1] > max(errors[0], errors[2])
        check_snippets(settings | stump)
        check_exports(run_command, tmp_path, settings, "stripe")


def test_incompatible_learner_is_replaced_by_a_tree():
    class ClassificationOnlyLearner(RidgeLearner):
        def find_incompatibility(self, info):
            return "" if info.task.is_classification else "Ridge needs classes."

    with register_temporarily(LEARNERS, ClassificationOnlyLearner):
        client = Client(urlencode(SMALL | {"learner": "ridge"}))
        assert client.state.settings.learner == "ridge"
        client.set_settings(dataset="sine")
        assert client.state.settings.learner == "tree"
        assert "Ridge needs classes." in client.get_slot_text("notices")
        assert client.slots["view"] == Client(client.last_message["link"]).slots["view"]
        assert client.cards


def test_new_view(run_command, tmp_path):
    with register_temporarily(VIEWS, scores_view.VIEW):
        client = Client(urlencode(SMALL))
        assert "Test scores" in client.get_slot_text("header")
        assert not client.state.resolved.is_applicable("benchmark")
        client.set_settings(view="scores").send_action("gesture", key="drag", value="scores", x=0.25, y=0.5)
        assert "3 of 3 models score at least 0.25." in client.get_slot_text("view")
        assert "0.25" in client.get_slot_text("control-benchmark")
        assert "0 of 3 models score at least 1.0." in client.set_settings(benchmark=1).get_slot_text("view")

        reopened = Client(f"{client.last_message['link']}&cards=benchmark")
        assert (reopened.cards, reopened.state.settings.benchmark) == (["benchmark"], 1)

        component = Lab(view="scores", benchmark=0.3, **SMALL)
        assert (component.view, component.benchmark) == ("scores", 0.3)
        assert show("scores", benchmark=0.1, **SMALL).html != show("scores", benchmark=0.2, **SMALL).html
        expected = lab.compare(**SMALL).summary()
        assert json.loads(run_command("run", urlencode(SMALL | {"view": "scores"}), "--json")) == expected

        # A view's setting changes no fit, so it cannot be swept.
        notices = Client(urlencode(SMALL | {"view": "sweep", "sweep": "benchmark"})).state.notices
        assert [notice.message for notice in notices] == ["sweep cannot vary “benchmark”."]
        check_snippets({"view": "scores", "dataset": "sine"})

        csv_lines = client.send_action("download", key="chart", value="scores").downloads[0]["text"].split()
        assert csv_lines[0] == "model,score"
        assert float(csv_lines[1].removeprefix("tree,")) == pytest.approx(expected["tree"]["test"])
        stdout = check_exports(
            run_command, tmp_path, {"view": "scores", "benchmark": 0.3}, "How do the models"
        )
        assert stdout.startswith("Wrote Test scores")


def draw_unique_rows(n_rows, key, member_indices, max_samples):
    return np.minimum(draw_bootstrap_counts(n_rows, key, member_indices, max_samples), 1)


class Pasting(EnsembleMethod):
    name, label, color = "pasting", "Pasting", "#336699"
    settings = ENSEMBLE_SETTINGS | {
        "seed_offset": Integer(
            default=0, bounds=(0, 9), label="Offset", help="Of the seed", section=Section.MODELS
        )
    }
    row_sampler = staticmethod(draw_unique_rows)

    def create_config(self, learner, params):
        return super().create_config(
            learner, replace(params, seed=params.seed + params.get_parameter("seed_offset"))
        )

    def describe(self, learner, tree_count, params):
        return "no row twice"


def test_new_ensemble_method(run_command):
    choice = {"models": "bagging,pasting"}
    with register_temporarily(MODELS, Pasting()):
        check_controls_and_link(choice, {"seed_offset": 7}, "Pasting")
        summary = lab.decompose(dataset="sine", min_leaf=5, **choice | SMALL).summary()
        assert summary["pasting"]["variance"] != summary["bagging"]["variance"]
        check_commands(run_command, choice | {"seed_offset": 7})


def test_two_declarations_of_one_key_are_rejected():
    duplicate = replace(STRIPE, settings={"trees": Integer(default=1, bounds=(1, 2), label="", help="")})
    with (
        register_temporarily(DATASETS, duplicate),
        pytest.raises(ValueError, match="'trees' is declared twice"),
    ):
        lab.compare()
