"""A Simulation's training error, standard errors and sweeps."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.svm import SVR

import ensemble_lab as lab
from ensemble_lab.datasets import registry
from ensemble_lab.datasets.dataset import DataGenerator
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.experiments.decomposition import DecompositionRun
from ensemble_lab.experiments.replication import error_decomposition
from ensemble_lab.experiments.replication.error_decomposition import decompose_error, estimate_correlation
from ensemble_lab.parameter_parsing import create_settings
from ensemble_lab.utils.cache import LRUCache


def sample_line(n, rng):
    x = rng.normal(size=n)
    return x, x + rng.normal(size=n)


def test_training_error_does_not_depend_on_the_order_of_a_samplers_rows():
    def sample_sorted(n, rng):
        y = rng.integers(2, size=n)
        x = np.sort(rng.normal(2 * y - 1))
        return x, (rng.random(n) < 1 / (1 + np.exp(-2 * x))).astype(int)

    simulation = lab.Simulation(sampler=sample_sorted, classes=2)
    result = lab.sweep("n", [4000], data=simulation, learner="line", models="tree", replicates=10)
    assert result.summary()["tree"]["train_error"] == pytest.approx([0.1587], abs=0.015)  # the Bayes error


def test_the_standard_error_includes_the_sampling_error_of_the_test_set():
    result = lab.decompose(data=lab.Simulation(sampler=sample_line), learner="line", models="tree")
    terms = result.summary()["tree"]
    squared_noise = (result.data.test.y - result.data.test.X[:, 0]) ** 2
    for key in ("bias2_plus_noise_se", "error_se"):
        assert terms[key] == pytest.approx(squared_noise.std() / np.sqrt(2000), rel=0.02)
    assert abs(terms["bias2_plus_noise"] - 1) < 3 * terms["bias2_plus_noise_se"]


def test_the_standard_error_includes_the_estimate_of_a_samplers_noise():
    def sample_wide(n, rng):
        return rng.normal(size=(n, 100)), rng.normal(size=n)

    simulation = lab.Simulation(lambda X: 0 * X[:, 0], sample_wide)
    result = lab.decompose(data=simulation, learner=Ridge(1e9), models="tree", n=200)
    assert result.summary()["tree"]["error_se"] > np.sqrt(2 / 10_000)


@pytest.mark.slow
@pytest.mark.parametrize("has_truth", [True, False])
def test_standard_errors_match_the_standard_deviation_across_seeds(has_truth, monkeypatch):
    def sample_curve(n, rng):
        x = rng.normal(size=n)
        return x, np.abs(x) + 0.5 * rng.normal(size=n)

    def sample_features(n, rng):
        return rng.normal(size=n)

    if has_truth:
        simulation = lab.Simulation(np.abs, sample_features)
    else:
        simulation = lab.Simulation(sampler=sample_curve)
    n_replicates = 20
    n_trees = 4
    n_test_points = 150
    settings = {"dataset": "table", "models": "bagging", "max_depth": 2, "n": 60, "noise": 0.5}

    estimates_by_seed = []
    for seed in range(60):
        # The test points and their labels are normally fixed, so make both depend on the seed.
        uniforms = np.random.default_rng(seed).random((n_test_points, DataGenerator.n_uniforms))
        monkeypatch.setattr(registry, "_generate_test_uniforms", lambda *_, uniforms=uniforms: uniforms)
        label_stream = SimpleNamespace(create_generator=partial(np.random.default_rng, [1, seed]))
        monkeypatch.setattr(error_decomposition, "RandomStream", SimpleNamespace(LABELS=label_stream))

        seeded_settings = create_settings(settings | {"seed": seed, "tree_seed": seed})
        config = create_experiment_config(seeded_settings, simulation)
        experiment = DecompositionRun(LRUCache(), config, n_trees, has_map=False).limit_members(n_trees)
        list(experiment.fit_incrementally(n_replicates))
        [run] = experiment.runs.values()
        terms = decompose_error(run, n_replicates, n_trees)
        correlation = estimate_correlation(run, n_replicates, n_trees)
        estimates = terms.bias2, terms.variance, terms.error, correlation.rho, correlation.sigma2
        estimates_by_seed.append([(estimate.value, estimate.standard_error) for estimate in estimates])

    values, standard_errors = np.transpose(estimates_by_seed, (2, 0, 1))  # each (n_seeds, n_estimates)
    rms_standard_errors = np.sqrt((standard_errors**2).mean(axis=0))
    np.testing.assert_allclose(rms_standard_errors / values.std(axis=0, ddof=1), 1, atol=0.3)
    is_covered = np.abs(values - values.mean(axis=0)) < 2 * standard_errors
    assert is_covered.mean(axis=0).min() >= 0.8


@pytest.mark.parametrize(
    ("setting", "arguments", "cause"),
    [
        ("noise", {"data": lab.Simulation(sampler=sample_line)}, "the sampler draws y itself"),
        ("noise", {"data": lab.Simulation(np.sin, sample_line)}, "the sampler draws y itself"),
        ("noise", {"data": lab.Simulation(np.abs, classes=2)}, "the truth's probabilities draw the classes"),
        ("features", {"data": lab.Simulation(np.sin)}, "a Simulation has no such setting"),
        ("noise", {"data": (np.arange(20.0), np.arange(20.0))}, "a table has no such setting"),
        ("n", {"dataset": "iris"}, "dataset=iris has no such setting"),
        ("trees", {"models": "tree"}, "does not affect models=tree"),
        ("seed", {}, "only which random samples are drawn"),
        ("degree", {"learner": "polynomial", "models": "extra"}, "the same fits of “extra”"),
        ("alpha", {"dataset": "sine", "learner": Ridge(), "models": "boosting"}, "the same fits"),
    ],
)
def test_sweeping_a_setting_that_does_not_apply_names_the_cause(setting, arguments, cause):
    with pytest.raises(lab.InputError, match=f"“{setting}” cannot be swept.*{cause}"):
        lab.sweep(setting, [5, 10], **arguments)


def test_noise_can_be_swept_if_no_sampler_returns_y():
    result = lab.sweep("noise", [1, 2], data=lab.Simulation(np.sin), models="tree", n=20, replicates=3)
    assert result.summary()["tree"]["noise"] == [1, 4]
    assert result.list_notes() == []


def test_a_parameter_that_the_estimator_ignores_is_reported():
    result = lab.sweep("degree", [2, 3], dataset="sine", learner=SVR(), models="tree", n=20, replicates=3)
    assert result.list_notes() == ["Every one of these values of degree gives the same errors."]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs a function"),
        ({"truth": 3}, "truth must be callable, got int"),
        ({"truth": np.sin, "features": 0}, "features must be at least 1, got 0"),
        ({"truth": np.sin, "classes": 1}, "at least two classes.*got 1"),
        ({"sampler": lambda n, rng: (np.ones(n), np.full(n, 2)), "classes": 2}, "from 0 to 1, got 2"),
        ({"truth": lambda X: np.full(len(X), np.nan)}, "truth must be finite"),
    ],
)
def test_invalid_simulation_raises_an_error_that_names_the_argument(arguments, message):
    with pytest.raises(lab.InputError, match=message):
        lab.load(data=lab.Simulation(**arguments))
