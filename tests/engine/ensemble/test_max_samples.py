"""`max_samples` shrinks the bootstrap samples of bagging and the forest."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

import ensemble_lab as lab
from ensemble_lab.ensemble.base import draw_bootstrap_counts
from ensemble_lab.estimators.registry import LEARNERS
from ensemble_lab.experiments.bootstrap import compute_expected_unique_fraction, compute_unique_fraction_limit


@pytest.mark.parametrize(("max_samples", "draw_count"), [(0.01, 1), (0.25, 12), (0.5, 25), (1, 50)])
def test_smaller_sample_is_part_of_the_full_one(max_samples, draw_count):
    counts = draw_bootstrap_counts(50, (0, 0), range(40_000), max_samples)
    assert (counts.sum(axis=1) == draw_count).all()
    assert (counts <= draw_bootstrap_counts(50, (0, 0), range(40_000))).all()
    assert (counts > 0).mean() == pytest.approx(compute_expected_unique_fraction(50, max_samples), abs=0.001)
    limit = compute_unique_fraction_limit(max_samples)
    assert compute_expected_unique_fraction(10**6, max_samples) == pytest.approx(limit, abs=1e-6)


def test_it_changes_only_the_bootstrapped_models():
    settings = {"dataset": "friedman", "n": 60, "trees": 5, "models": "tree,bagging,forest,extra,boosting"}
    full, halved = (lab.compare(max_samples=value, **settings).summary() for value in (1, 0.5))
    models = settings["models"].split(",")
    assert [model for model in models if full[model]["test"] != halved[model]["test"]] == [
        "bagging",
        "forest",
    ]


def test_errors_match_sklearn():
    settings = {"dataset": "friedman", "n": 200, "trees": 300, "max_features": 3, "models": "forest"}
    result = lab.compare(max_samples=0.2, **settings)
    train, test = result.data.train, result.data.test
    forest = RandomForestRegressor(300, max_features=3, max_samples=0.2, oob_score=True, random_state=0)
    forest.fit(train.X, train.y)
    expected_test_error = np.mean((forest.predict(test.X) - test.y) ** 2)
    expected_oob_error = np.mean((forest.oob_prediction_ - train.y) ** 2)
    scores = result.summary()["forest"]
    assert scores["test"] == pytest.approx(expected_test_error, rel=0.05)
    assert scores["oob"] == pytest.approx(expected_oob_error, rel=0.05)
    assert lab.compare(**settings).summary()["forest"]["test"] < 0.85 * expected_test_error


def test_smaller_samples_lower_the_tree_correlation():
    result = lab.sweep("max_samples", [0.1, 0.4, 1], dataset="friedman", n=100, trees=20, models="bagging")
    correlations = result.summary()["bagging"]["rho"]
    assert (np.diff(correlations) > 0.02).all()


@pytest.mark.parametrize("dataset", ["sine", "blobs"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_fits_a_sample_of_one_row(learner, dataset):
    result = lab.compare(dataset=dataset, learner=learner, n=30, trees=3, max_samples=0.01, models="bagging")
    assert np.isfinite(result.summary()["bagging"]["test"])


@pytest.mark.parametrize("value", [0, 1.5, 100])
def test_value_that_is_not_a_fraction_is_rejected(value):
    with pytest.raises(lab.InputError, match="max_samples must be"):
        lab.compare(max_samples=value)
