"""Verify the claims in the boosting lesson against the numbers computed at each step's settings."""

import numpy as np
import pytest

from ensemble_lab.ensemble.boosting import BOOSTING, compute_stage_residuals
from ensemble_lab.experiments.compare import CompareRun
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app.lessons.evaluation import evaluate_challenge
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.views import VIEWS
from ensemble_lab_app.views.common.view_model import TaskContext, ViewRequest

CACHE = LRUCache()


class ComputedStep:
    """A step of the boosting lesson with its computed view. `changes` override its settings."""

    def __init__(self, step_number, **changes):
        query = {"lesson": "boosting", "step": step_number, **changes}
        self.state = SessionState({key: str(value) for key, value in query.items()})
        assert not self.state.notices
        *_, last_step = VIEWS[self.state.settings.view].compute_steps(
            TaskContext(CACHE), ViewRequest.from_settings(self.state.settings)
        )
        self.step = self.state.step
        self.view_model = last_step.build_view_model()
        self.numbers = self.view_model.numbers
        self.text = f"{self.step.text} {self.step.explanation}"

    def get_chart(self, name):
        card = next(card for card in self.view_model.cards if card.name == name)
        return {key: np.asarray(column) for key, column in card.numbers().items()}

    def get_ensemble(self, model_name):
        run = CompareRun.from_cache(CACHE, create_experiment_config(self.state.settings))
        return next(ensemble for method, ensemble in run.ensembles.items() if method.name == model_name)

    @property
    def is_passed(self):
        return evaluate_challenge(self.step, self.state.resolved, self.numbers).is_passed

    @property
    def correct_choice(self):
        return self.step.choices[self.step.answer - 1]


def test_each_stump_is_scaled_by_the_learning_rate_and_residuals_decrease():
    ensemble = ComputedStep(1, trees=12).get_ensemble(BOOSTING.name)
    train = ensemble.data.train
    residuals = compute_stage_residuals(ensemble, train, 12)[:, 0]
    assert (np.diff((residuals**2).mean(axis=1)) < 0).all()
    correction = ensemble.members[2].predict_correction(train.inputs)[0]
    assert len(np.unique(correction)) == 2
    assert correction.max() == pytest.approx(0.5 * residuals[2][correction == correction.max()].mean())


def test_boosted_stumps_beat_bagged_stumps_with_similar_thresholds():
    computed = ComputedStep(2)
    tree, bagging, boosting = (computed.numbers[f"{name}.test"] for name in ("tree", "bagging", "boosting"))
    assert f"an error of {tree:.2f} on" in computed.text
    assert f"an error of {boosting:.2f}, and bagging {bagging:.2f}" in computed.text
    assert boosting < 0.7 * bagging
    assert computed.correct_choice == "Boosting"
    assert np.abs([tree.threshold[0] for tree in computed.get_ensemble("bagging").members]).max() < 0.25


def test_bagging_reduces_variance_and_boosting_trades_bias_for_variance():
    computed = ComputedStep(3)
    paths = computed.get_chart("paths")
    layers = next(card.figure.layers for card in computed.view_model.cards if card.name == "paths")
    drawn_biases = {name: layers[f"{name}-bounds"].properties["x"] for name in ("bagging", "boosting")}
    assert drawn_biases["bagging"].max() < 0.05 * paths["bagging variance"][0]
    assert paths["bagging variance"][-1] / paths["bagging variance"][0] == pytest.approx(0.5, abs=0.06)
    assert drawn_biases["boosting"][-1] < 0.01 * paths["boosting bias2"][0]
    assert paths["boosting variance"][0] < 0.02 * paths["boosting bias2"][0]
    assert paths["boosting variance"][0] < paths["boosting variance"][-1] < paths["bagging variance"][-1]
    assert computed.correct_choice == "To the left, then a little up"


def test_only_boosting_overfits_and_later_at_a_smaller_rate():
    computed = ComputedStep(4)
    bagging, boosting = (computed.get_chart("curves")[name] for name in ("bagging", "boosting"))
    assert (
        f"after {boosting.argmin() + 1} stages, at {boosting.min():.2f}, and ends at {boosting[-1]:.2f}"
        in computed.text
    )
    assert bagging[-1] < 1.03 * bagging.min()
    assert ComputedStep(4, learning_rate=0.1).get_chart("curves")["boosting"].argmin() > 3 * boosting.argmin()
    assert computed.correct_choice == "Boosting's"


def test_xor_needs_depth_two_at_any_stump_count():
    assert ComputedStep(5, trees=500).numbers["boosting.test"] < 0.7
    assert not ComputedStep(5).is_passed
    assert ComputedStep(5, boost_depth=2).is_passed


def test_bagging_leaves_a_stumps_bias_and_boosting_removes_it():
    computed = ComputedStep(6)
    single_stump_bias2 = ComputedStep(6, models="tree").numbers["tree.bias2"]
    assert computed.numbers["bagging.bias2"] > 0.75 * single_stump_bias2
    assert computed.numbers["boosting.bias2"] < 0.1 * single_stump_bias2
    assert computed.correct_choice.startswith("Boosting")
    assert computed.step.kind == "question"
    assert len(computed.state.lesson.steps) == 6
