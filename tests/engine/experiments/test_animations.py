"""The computations behind the animations: majority votes, bootstrap draws and the validation curve."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from ensemble_lab.ensemble.base import draw_bootstrap_counts, draw_bootstrap_indices
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.experiments.validation_curve import ValidationCurve
from ensemble_lab.metrics.jury import compute_majority_accuracy, simulate_correct_votes
from ensemble_lab.parameters import Settings
from ensemble_lab.utils.cache import LRUCache


def test_majority_accuracy_of_independent_voters_is_binomial():
    assert compute_majority_accuracy(0.6, 3, 0) == pytest.approx(0.6**3 + 3 * 0.6**2 * 0.4)
    assert compute_majority_accuracy(0.6, 2, 0) == pytest.approx(0.6)  # a tie counts half
    assert compute_majority_accuracy(0.4, 101, 0) == pytest.approx(1 - compute_majority_accuracy(0.6, 101, 0))


def test_majority_accuracy_decreases_with_correlation():
    correlations = (0, 1e-5, 0.1, 0.5, 0.99, 1)
    accuracies = [compute_majority_accuracy(0.6, 25, correlation) for correlation in correlations]
    assert accuracies == sorted(accuracies, reverse=True)
    assert accuracies[1] == pytest.approx(accuracies[0], abs=1e-3)
    assert accuracies[-1] == 0.6


@pytest.mark.parametrize(("accuracy", "correlation"), [(0.6, 0), (0.7, 0.3), (0.35, 0.8), (0.6, 1)])
def test_simulated_votes_match_accuracy_correlation_and_majority_accuracy(accuracy, correlation):
    n_voters = 9
    correct_counts = simulate_correct_votes(accuracy, n_voters, correlation, 20_000, seed=1)
    both_correct_rate = (correct_counts * (correct_counts - 1)).mean() / (n_voters * (n_voters - 1))
    measured_correlation = (both_correct_rate - accuracy**2) / (accuracy * (1 - accuracy))
    expected_majority_accuracy = compute_majority_accuracy(accuracy, n_voters, correlation)
    assert correct_counts.mean() / n_voters == pytest.approx(accuracy, abs=0.005)
    assert measured_correlation == pytest.approx(correlation, abs=0.02)
    assert (correct_counts > n_voters / 2).mean() == pytest.approx(expected_majority_accuracy, abs=0.01)


def test_bootstrap_indices_match_bootstrap_counts():
    for seed in range(5):
        counts = np.bincount(draw_bootstrap_indices(10, (seed, 0), range(1))[0], minlength=10)
        assert (counts == draw_bootstrap_counts(10, (seed, 0), range(1))[0]).all()


def fit_depth_curve(**settings):
    config = create_experiment_config(Settings(dataset="sine", noise=0.4, **settings))
    curve = ValidationCurve(LRUCache(), config, "max_depth", [1, 2, 3, 4, 6, 8, 12, None])
    list(curve.fit_incrementally())
    return curve


def test_validation_curve_errors_match_scikit_learn():
    curve = fit_depth_curve()
    train, test = curve.data.train, curve.data.test
    for depth, fit in zip(curve.values, curve.fits, strict=True):
        tree = DecisionTreeRegressor(max_depth=depth).fit(train.X, train.y)
        expected = [((tree.predict(sample.X) - sample.y) ** 2).mean() for sample in (train, test)]
        assert [fit.train, fit.test] == pytest.approx(expected)


def test_verdict_distinguishes_underfitting_from_overfitting():
    curve = fit_depth_curve()
    depths = (1, curve.values[curve.best_index], None)
    assert [fit_depth_curve(max_depth=depth).verdict for depth in depths] == ["underfits", "", "overfits"]
