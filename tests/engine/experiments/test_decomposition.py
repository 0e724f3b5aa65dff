"""Bias², variance, noise and rho, against simulation, fresh labels and held-out training sets."""

import json

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import ensemble_lab as lab
from ensemble_lab.datasets.dataset import Sample
from ensemble_lab.datasets.definition import DataConfig
from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab.datasets.synthetic.regression_1d import CurveGenerator
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.estimators.tree.learner import TreeLearner
from ensemble_lab.experiments.decomposition import decompose_pointwise
from ensemble_lab.experiments.replication.error_decomposition import (
    decompose_error,
    estimate_correlation,
    estimate_variance,
)
from ensemble_lab.metrics.correlation import compute_ensemble_variance
from helpers import published
from helpers.builders import fit_replicated, load_from_generator

# From a direct simulation on 2,000 random points, whose sampling error is about 2% of each value.
REFERENCE_TERMS = {
    2: {
        "tree": {"bias2": 0.002, "variance": 0.086},
        "bagging": {"rho": 0.25, "sigma2": 0.093, "bias2": 0.003, "variance": 0.024},
        "forest": {"rho": 0.17, "sigma2": 0.104, "bias2": 0.003, "variance": 0.019},
    },
    8: {
        "tree": {"bias2": 0.015, "variance": 0.142},
        "bagging": {"rho": 0.12, "sigma2": 0.154, "bias2": 0.019, "variance": 0.021},
        "forest": {"rho": 0.07, "sigma2": 0.161, "bias2": 0.021, "variance": 0.013},
    },
}


@pytest.fixture(scope="module")
def forest_run():
    return fit_replicated(lab.load(), TreeLearner(1), 300, 1, 2, 5, 10, 20)


@pytest.mark.slow
@pytest.mark.parametrize("n_features", REFERENCE_TERMS)
def test_terms_on_circles_match_the_reference_values(n_features):
    summary = lab.decompose(features=n_features, replicates=100).summary()
    for model, expected in REFERENCE_TERMS[n_features].items():
        assert summary[model]["noise"] == pytest.approx(0.0785, rel=0.03)
        for name, value in expected.items():
            assert summary[model][name] == pytest.approx(value, rel=0.08, abs=0.0015), (model, name)


@pytest.mark.slow
def test_tree_variance_matches_an_independent_simulation():
    rng = np.random.default_rng(0)

    def draw_circles(n_rows):
        y = rng.integers(2, size=n_rows)
        angle = rng.uniform(0, 2 * np.pi, n_rows)
        radius = 1 - y / 2
        X = radius[:, None] * np.c_[np.cos(angle), np.sin(angle)] + rng.normal(0, 0.2, (n_rows, 2))
        return X, y

    test_X, _ = draw_circles(20_000)
    trees = (DecisionTreeClassifier(random_state=seed).fit(*draw_circles(250)) for seed in range(400))
    expected = np.var([tree.predict(test_X) for tree in trees], axis=0, ddof=1).mean()
    variance = estimate_variance(fit_replicated(lab.load(), TreeLearner(2), 400), 400, 1)
    assert variance.value == pytest.approx(expected, rel=0.035)


@pytest.mark.slow
@pytest.mark.parametrize("dataset", ["moons", "blobs", "xor", "sine", "churn"])
def test_terms_sum_to_the_error_on_independent_labels(dataset):
    summary = lab.decompose(dataset=dataset, n=80, trees=10, replicates=20, models=list(MODELS)).summary()
    for terms in (summary[model] for model in MODELS):
        assert terms["bias2"] + terms["variance"] + terms["noise"] == pytest.approx(terms["error"], rel=0.03)


@pytest.mark.slow
def test_variance_formula_predicts_held_out_training_sets(forest_run):
    correlation = estimate_correlation(forest_run, 150, 20)
    for n_trees in (1, 2, 5, 10, 20):
        held_out_variance = forest_run.get_test_predictions(300, n_trees)[150:].var(axis=0, ddof=1).mean()
        predicted_variance = compute_ensemble_variance(
            correlation.rho.value, correlation.sigma2.value, n_trees
        )
        assert predicted_variance == pytest.approx(held_out_variance, rel=0.05)


def test_rho_is_independent_of_the_number_of_trees(forest_run):
    rhos = [estimate_correlation(forest_run, 300, n_trees).rho.value for n_trees in (2, 5, 10, 20)]
    assert np.ptp(rhos) < 0.015


def test_bias2_is_unbiased_with_few_replicates():
    def compute_bias2(seed, n_replicates):
        run = fit_replicated(lab.load(seed=seed), TreeLearner(2), n_replicates)
        return decompose_error(run, n_replicates, 1).bias2.value

    # Without the correction for the variance of the mean prediction, five replicates would add 0.018.
    mean_bias2 = np.mean([compute_bias2(seed, 5) for seed in range(1, 31)])
    assert mean_bias2 == pytest.approx(compute_bias2(0, 200), abs=0.001)


def test_standard_error_is_the_delete_one_jackknife(forest_run):
    predictions = forest_run.get_test_predictions(12, 5)
    resamples = [np.delete(predictions, index, axis=0).var(axis=0, ddof=1).mean() for index in range(12)]
    expected = np.sqrt(11 * np.var(resamples))
    assert estimate_variance(forest_run, 12, 5).standard_error == pytest.approx(expected)


@pytest.mark.parametrize("factor", [0.01, 1e-9])
def test_scaling_y_scales_each_term_by_the_square(factor):
    sine_generator = DATASETS["sine"].create_source(DataConfig("sine"))

    class ScaledGenerator(CurveGenerator):
        def draw(self, uniforms):
            sample = sine_generator.draw(uniforms)
            return Sample(sample.X, factor * sample.y)

        def compute_truth(self, X):
            return factor * sine_generator.compute_truth(X)

    def compute_terms_and_rho(generator):
        run = fit_replicated(load_from_generator(generator), TreeLearner(), 8, 10)
        terms = decompose_error(run, 8, 10)
        correlation = estimate_correlation(run, 8, 10)
        estimates = [terms.bias2, terms.variance, terms.error, correlation.sigma2]
        return np.array([terms.noise, *(estimate.value for estimate in estimates)]), correlation.rho.value

    scaled_generator = ScaledGenerator(None, ((-1, 1), (-2, 2)), 0.2 * factor)
    original_terms, original_rho = compute_terms_and_rho(sine_generator)
    scaled_terms, scaled_rho = compute_terms_and_rho(scaled_generator)
    np.testing.assert_allclose(scaled_terms, factor**2 * original_terms, rtol=1e-3)
    assert scaled_rho == pytest.approx(original_rho, rel=1e-3)


@pytest.mark.slow
def test_bagging_halves_tree_variance_and_leaves_linear_variance_unchanged():
    tree, linear = (lab.decompose(dataset="sine", learner=learner).summary() for learner in ("tree", "line"))
    assert tree["bagging"]["variance"] / tree["tree"]["variance"] == pytest.approx(0.5, abs=0.07)
    assert linear["bagging"]["variance"] / linear["tree"]["variance"] == pytest.approx(1, abs=0.1)
    # The mean squared residual of the least-squares line through sin(pi x).
    assert linear["tree"]["bias2"] == pytest.approx(0.5 - 3 / np.pi**2, rel=0.02)


@pytest.mark.filterwarnings("error")
def test_high_degree_polynomial_variance_is_finite_and_reduced_by_a_penalty():
    settings = {"dataset": "sine", "learner": "polynomial", "degree": 12, "n": 30, "replicates": 10}
    unpenalized, penalized = (lab.decompose(penalty=penalty, **settings).summary() for penalty in (0, 0.1))
    assert 100 < unpenalized["bagging"]["variance"] < np.inf
    assert penalized["bagging"]["variance"] < 0.1


def test_pointwise_terms_average_to_the_totals():
    run = fit_replicated(lab.load(dataset="sine"), TreeLearner(1, 2), 30, has_map=True)
    pointwise = decompose_pointwise(run, 30, 1)
    terms = decompose_error(run, 30, 1)
    assert pointwise.bias2.mean() == pytest.approx(terms.bias2.value, rel=0.03)
    assert pointwise.variance.mean() == pytest.approx(terms.variance.value, rel=0.03)


@pytest.mark.parametrize("dataset", ["iris", "diabetes"])
def test_real_data_reports_only_the_sum_of_bias2_and_noise(dataset):
    result = lab.decompose(dataset=dataset, replicates=3)
    forest = json.loads(json.dumps(result.summary(), allow_nan=False))["forest"]
    assert forest["bias2"] is forest["noise"] is None
    assert forest["bias2_plus_noise"] > forest["variance"] > 0
    assert "half the training rows" in repr(result)


@pytest.mark.parametrize(
    ("rho", "n_trees", "variance"), [(0.5, 20, 0.525), (0.5, 100, 0.505), (0.1, 100, 0.109)]
)
def test_variance_formula_matches_worked_examples(rho, n_trees, variance):
    assert compute_ensemble_variance(rho, 1, n_trees) == pytest.approx(variance)


def test_scikit_learn_bias_variance_example_is_reproduced():
    for model, terms in published.reproduce_bumps().items():
        assert terms == pytest.approx(published.PUBLISHED_BUMPS[model], abs=0.003)


@pytest.mark.slow
def test_breiman_waveform_errors_are_reproduced():
    assert published.reproduce_waveform(12) == pytest.approx(published.PUBLISHED_WAVEFORM, abs=0.015)


@pytest.mark.slow
def test_rho_and_variance_floor_increase_with_max_features_while_bias_decreases():
    low, medium, high = published.reproduce_linear_sum(40).values()
    assert low["rho"] < medium["rho"] < high["rho"]
    assert low["floor"] < medium["floor"] < high["floor"]
    assert low["bias2"] > medium["bias2"] > high["bias2"]
    assert [low["rho"], high["rho"]] == pytest.approx([0.016, 0.061], abs=0.01)
