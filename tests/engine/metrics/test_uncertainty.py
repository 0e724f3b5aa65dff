"""Interval coverage and false positive rates on small test sets, and the diagnostics of importance."""

import numpy as np
import pytest
from scipy.stats import binomtest

import ensemble_lab as lab
from ensemble_lab.datasets.feature import Feature
from ensemble_lab.ensemble.forest import FOREST
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.experiments.importance import ImportanceRun
from ensemble_lab.metrics.scoring import compute_standard_error
from ensemble_lab.metrics.task import Classification, Regression
from ensemble_lab.parameter_parsing import create_settings
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab.utils.formatting import format_number
from helpers.builders import make_table

N_TRIALS = 4000
ROW_COUNTS = (10, 20, 50, 300)


@pytest.mark.parametrize("n_rows", ROW_COUNTS)
@pytest.mark.parametrize(("distribution", "true_mse"), [("standard_normal", 1), ("laplace", 2)])
def test_mse_interval_covers_the_true_mse(n_rows, distribution, true_mse):
    losses = getattr(np.random.default_rng(0), distribution)(size=(N_TRIALS, n_rows)) ** 2
    low, high = Regression().compute_interval(losses.mean(axis=1), compute_standard_error(losses), n_rows)
    assert np.mean((low <= true_mse) & (true_mse <= high)) >= 0.9


@pytest.mark.parametrize("n_rows", ROW_COUNTS)
@pytest.mark.parametrize("group_size", [1, 5])
def test_false_positive_rate_stays_within_the_significance_level(n_rows, group_size):
    rng = np.random.default_rng(0)
    groups = np.arange(n_rows).repeat(group_size)
    for task, losses in (
        (Classification(2), rng.random((2, N_TRIALS, n_rows)) < 0.2),
        (Regression(), rng.normal(size=(2, N_TRIALS, n_rows)) ** 2),
    ):
        loss_differences = np.subtract(losses[0], losses[1], dtype=float)[:, groups]
        is_significant = task.is_significant(loss_differences, groups if group_size > 1 else None)
        assert is_significant.mean() <= 0.055


@pytest.mark.parametrize(("n_wins", "n_losses"), [(0, 0), (4, 0), (5, 0), (6, 0), (2, 9), (2, 10), (60, 40)])
def test_classifiers_are_compared_by_the_exact_sign_test(n_wins, n_losses):
    loss_differences = np.repeat([1.0, -1, 0], [n_wins, n_losses, 40])
    expected = n_wins > 0 and binomtest(n_wins, n_wins + n_losses).pvalue < 0.05
    assert Classification(2).is_significant(loss_differences, None) == expected


def test_gain_on_few_discordant_rows_is_not_significant():
    gain = lab.compare(dataset="wine", seed=6, trees=30).gains["bagging"]
    assert gain.value > 2 * gain.standard_error
    assert not gain.is_significant


def test_noise_baseline_separates_relevant_from_irrelevant_features():
    results = [lab.importance(dataset="churn", n=1500, noise=0, seed=seed, trees=40) for seed in range(5)]
    is_irrelevant = ~np.array(results[0].data.generator.is_relevant)
    exceeds_baseline = {
        kind: np.array([getattr(result, kind) > result.noise_baseline[kind] for result in results])
        for kind in ("permutation", "impurity")
    }
    assert exceeds_baseline["permutation"][:, ~is_irrelevant].mean() > 0.6
    assert max(mask[:, is_irrelevant].mean() for mask in exceeds_baseline.values()) <= 0.15
    assert results[0].noise_baseline["impurity"] < 1.5 * results[0].impurity[is_irrelevant].max()


def test_correlated_features_are_reported():
    x, other, jitter = np.random.default_rng(0).normal(size=(3, 200))
    result = lab.importance(data=make_table(np.c_[x, other, np.exp(0.1 * jitter - x)], x > 0), trees=10)
    assert list(map(sorted, result.summary()["near_copies"])) == [["x0", "x2"]]
    assert "hide each other" in repr(result)


def compute_partial_dependence(table):
    run = ImportanceRun(LRUCache(), create_experiment_config(create_settings({}), table), FOREST)
    list(run.fit_incrementally(10))
    values, means = run.compute_partial_dependence(0, 10)
    return values, means[0]


def test_partial_dependence_resolves_the_jump_at_a_point_mass():
    rng = np.random.default_rng(0)
    claims = np.where(rng.random(400) < 0.7, 0, rng.exponential(size=400))
    values, means = compute_partial_dependence(make_table(claims, claims > 0))
    assert (values[0], means[0]) == (0, 0)
    assert values[1] < 0.02 and means[1] > 0.5


def test_partial_dependence_has_every_level():
    levels = np.arange(800) % 40
    feature = Feature("town", tuple(map(str, range(40))))
    values, means = compute_partial_dependence(make_table(levels, levels % 2, features=[feature]))
    assert values.tolist() == list(range(40))
    np.testing.assert_allclose(means, values % 2)


@pytest.mark.parametrize(
    ("value", "scale", "expected"),
    [(0.12345, 0, "0.123"), (3e-17, 1, "0"), (2.5e-9, 1e-9, "2.50e-09"), (1e9 + 1.26, 1, "1,000,000,001.3")],
)
def test_format_number_chooses_precision_from_scale(value, scale, expected):
    assert format_number(value, scale=scale) == expected
