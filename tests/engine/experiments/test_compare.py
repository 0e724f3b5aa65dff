"""The scores, curves and prediction maps of `compare`."""

import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.tree import DecisionTreeRegressor

import ensemble_lab as lab
from ensemble_lab.ensemble.base import Ensemble, fit_single_estimator, sum_predictions
from ensemble_lab.ensemble.grid_predictions import sum_grid_predictions
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.estimators.tree.learner import TreeLearner
from ensemble_lab.metrics.task import Classification
from helpers.builders import BUILT_IN_DATASETS, fit_bagged, make_table

DEFAULT_MODELS = ("tree", "bagging", "forest")


def compute_accuracies(n_seeds, **settings):
    """Return the default models' test accuracies, of shape (n_seeds, n_models)."""
    summaries = (lab.compare(seed=seed, **settings).summary() for seed in range(n_seeds))
    return np.array([[summary[model]["test"] for model in DEFAULT_MODELS] for summary in summaries])


def make_missing_value_table(n_rows=400):
    """Return a table whose class is whether the first feature is missing."""
    rng = np.random.default_rng(0)
    is_missing = rng.random((n_rows, 3)) < 0.3
    X = np.where(is_missing, np.nan, rng.standard_normal((n_rows, 3)))
    return make_table(X, is_missing[:, 0])


@pytest.fixture(scope="module")
def circles_accuracies():
    return compute_accuracies(60)


@pytest.mark.slow
def test_accuracies_on_circles_match_direct_simulation(circles_accuracies):
    np.testing.assert_allclose(circles_accuracies.mean(axis=0), [0.829, 0.856, 0.863], atol=0.008)
    assert lab.compare(trees=1).bayes_score == pytest.approx(0.89, abs=0.005)


@pytest.mark.slow
def test_accuracies_on_eight_features_match_direct_simulation():
    np.testing.assert_allclose(
        compute_accuracies(30, features=8).mean(axis=0), [0.765, 0.835, 0.849], atol=0.012
    )


def test_default_seed_scores_are_within_the_interquartile_range(circles_accuracies):
    summary = lab.compare().summary()
    low, high = np.quantile(circles_accuracies, [0.25, 0.75], axis=0)
    default_accuracies = np.array([summary[model]["test"] for model in DEFAULT_MODELS])
    assert ((low <= default_accuracies) & (default_accuracies <= high)).all()
    assert summary["forest"]["oob"] == pytest.approx(summary["forest"]["test"], abs=0.015)


@pytest.mark.parametrize(
    ("settings", "min_difference"),
    [({"dataset": "checkerboard"}, 0.02), ({"dataset": "xor", "features": 8, "extra": "noise"}, 0.06)],
)
def test_bagging_can_outperform_a_forest(settings, min_difference):
    _, bagging, forest = compute_accuracies(12, noise=0, max_features=1, **settings).mean(axis=0)
    assert bagging - forest > min_difference


@pytest.mark.parametrize(
    "settings",
    [
        *({"dataset": name} for name in BUILT_IN_DATASETS),
        {"features": 6},
        {"features": 6, "extra": "noise"},
        {"dataset": "wine", "map_x": "proline", "map_y": "alcohol"},
        {"dataset": "iris", "only_mapped": True},
        {"data": make_missing_value_table()},
        {"data": make_missing_value_table(), "only_mapped": True},
        {"data": make_table(np.arange(40)[:, None], np.arange(40) % 3 == 0)},
    ],
)
def test_grid_predictions_equal_pointwise_predictions(settings):
    data = lab.load(**settings)
    members = fit_bagged(data, TreeLearner(1, min_leaf=2), 6).members
    grid_size = 100
    grid_sum = sum_grid_predictions(data, members, grid_size)
    expected_height = 1 if data.projection.is_curve else grid_size
    assert grid_sum.shape[1:] == (expected_height, grid_size)

    grid_X = data.encoder.transform(data.projection.inverse_transform_grid(grid_size))
    expected = sum_predictions(members, grid_X)
    np.testing.assert_allclose(grid_sum.reshape(len(grid_sum), -1), expected, atol=1e-8)


EXTREME_SETTINGS = [
    {"n": 20, "noise": 0, "trees": 1, "max_features": 1, "max_depth": 1},
    {"n": 20, "noise": 0.5, "trees": 500, "min_leaf": 50, "features": 12, "extra": "noise"},
    {"n": 5000, "noise": 0.5, "trees": 2, "max_depth": 20, "features": 12, "boosting": True},
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dataset", BUILT_IN_DATASETS)
@pytest.mark.parametrize("settings", EXTREME_SETTINGS)
def test_extreme_settings_give_finite_results_on_every_dataset(dataset, settings):
    result = lab.compare(dataset=dataset, **settings)
    summary = json.loads(json.dumps(result.summary(), allow_nan=False))
    for model in result.curves:
        low, high = summary[model]["test_interval"]
        assert low - 1e-12 <= summary[model]["test"] <= high + 1e-12
        assert np.isfinite(result.maps[model]).all()
    assert len(result.curves["forest"].test) == settings["trees"]
    assert "Random forest" in repr(result)


@pytest.mark.parametrize("dataset", ["circles", "blobs", "sine"])
def test_curve_scores_each_prefix_of_the_ensemble(dataset):
    result = lab.compare(dataset=dataset, trees=8)
    data = result.data
    ensemble = Ensemble(data, result.config.create_ensemble_config(MODELS["forest"]))
    for n_trees in range(1, 9):
        ensemble.fit_members(n_trees)
        predictions = sum_predictions(ensemble.members, data.test.X) / n_trees
        loss = data.task.compute_losses(predictions, data.test.y).mean()
        expected = 1 - loss if data.classes else loss
        assert result.curves["forest"].test[n_trees - 1] == pytest.approx(expected)


def test_tied_vote_has_the_expected_loss_of_a_random_choice():
    losses = Classification(2).compute_losses(np.array([[0.5, 0.5, 0.9, 0.1]]), np.array([0, 1, 1, 1]))
    assert losses.tolist() == [0.5, 0.5, 0, 1]
    probabilities = np.array([[0.4, 0.4, 0.2]] * 3).T
    assert Classification(3).compute_losses(probabilities, np.arange(3)).tolist() == [0.5, 0.5, 1]


@pytest.mark.parametrize("n_correct", [0, 31, 37])
def test_accuracy_interval_is_the_wilson_interval(n_correct):
    expected = binomtest(n_correct, 37).proportion_ci(method="wilson")
    interval = Classification(2).compute_interval(np.array(n_correct / 37), np.zeros(()), 37)
    np.testing.assert_allclose(interval, expected, atol=1e-4)


def test_forest_extrapolates_a_constant_and_linear_regression_a_trend():
    forest = lab.compare(dataset="trend").maps["forest"][0, 0]
    linear = lab.compare(dataset="trend", learner="line").maps["tree"][0, 0]
    assert np.ptp(forest[140:]) == 0
    assert linear[-1] == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize("n_rows", [200, 1000])
def test_informative_missing_values_are_learned_without_dropping_rows(n_rows):
    summary = lab.compare(data=make_missing_value_table(n_rows), trees=10, boosting=True).summary()
    assert summary["rows"] == n_rows
    assert summary["tree"]["test"] == summary["bagging"]["test"] == 1
    assert summary["boosting"]["test"] > summary["guess"]


def test_uninformative_missing_values_match_median_imputation():
    rng = np.random.default_rng(1)
    x = rng.standard_normal((300, 1))
    y = x[:, 0] + rng.standard_normal(300)
    is_missing = rng.random((300, 1)) < 0.2
    data = lab.load(data=make_table(np.where(is_missing, np.nan, x), y, ()))
    median = np.nanmedian(data.train.X)
    train_X, test_X = (np.nan_to_num(sample.X, nan=median) for sample in (data.train, data.test))
    expected = DecisionTreeRegressor(max_depth=4).fit(train_X, data.train.y).predict(test_X)
    tree = fit_single_estimator(data, TreeLearner(1, 4))
    np.testing.assert_allclose(tree.predict(data.test.inputs)[0], expected, atol=1e-6)


def test_staged_boosting_scores_match_scikit_learn():
    """Use stumps: a deeper tree's small nodes have tied splits, which scikit-learn breaks at random."""
    result = lab.compare(dataset="diagonal", trees=200, models="boosting", learning_rate=0.5, boost_depth=1)
    train, test = result.data.train, result.data.test
    model = GradientBoostingClassifier(n_estimators=200, learning_rate=0.5, max_depth=1).fit(train.X, train.y)
    expected = [np.mean(y == test.y) for y in model.staged_predict(test.X)]
    np.testing.assert_allclose(result.curves["boosting"].test, expected)


def test_boosting_overfits_where_a_forest_does_not():
    result = lab.compare(dataset="diagonal", trees=200, boosting=True, learning_rate=0.5)
    boosting = result.curves["boosting"].test
    forest = result.curves["forest"].test
    assert boosting[:10].max() - boosting[-1] > 0.03
    assert forest[:10].max() - forest[-1] < 0.01


def test_results_are_read_only():
    result = lab.compare(trees=3, boosting=True)
    importance = lab.importance(trees=3)
    data = result.data
    arrays = [*result.maps.values(), importance.permutation, importance.impurity]
    arrays += [data.train.X, data.test.y, data.truth, data.projection.origin]
    arrays += [series for scores in result.curves.values() for series in vars(scores).values()]
    assert not any(array.flags.writeable for array in arrays)
    with pytest.raises(AttributeError):
        result.trees = 4


@pytest.mark.slow
def test_engine_imports_neither_panel_nor_bokeh():
    script = """
import importlib, pkgutil, sys, ensemble_lab
for module in pkgutil.walk_packages(ensemble_lab.__path__, "ensemble_lab."):
    importlib.import_module(module.name)
print(*sys.modules)
"""
    loaded_modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "ensemble_lab.reading.reader" in loaded_modules
    assert not loaded_modules & {"panel", "bokeh"}
