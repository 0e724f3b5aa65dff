"""Boosting and extra trees: agreement with scikit-learn, and support in every experiment."""

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingClassifier, GradientBoostingRegressor

import ensemble_lab as lab
from ensemble_lab.ensemble.boosting import BOOSTING, compute_stage_residuals
from ensemble_lab.experiments.replication.incremental_fitting import fit_replicates
from ensemble_lab.experiments.replication.replicates import Replicates
from ensemble_lab.metrics.scoring import to_class_probabilities


@pytest.mark.parametrize("dataset", ["moons", "blobs", "friedman"])
def test_boosting_predictions_residuals_and_importances_match_sklearn(dataset):
    settings = {"dataset": dataset, "models": "boosting", "boost_depth": 2, "learning_rate": 0.3, "trees": 15}
    result = lab.compare(**settings)
    data, train = result.data, result.data.train
    estimator_class = GradientBoostingClassifier if data.classes else GradientBoostingRegressor
    reference = estimator_class(n_estimators=15, max_depth=2, learning_rate=0.3, random_state=0)
    reference.fit(train.X, train.y)

    predictions = result.maps["boosting"].reshape(data.task.n_outputs, -1)
    grid = data.get_grid_inputs(200)
    if data.classes:
        expected = reference.predict_proba(grid).T
        np.testing.assert_allclose(to_class_probabilities(predictions), expected, atol=1e-9)
        after_four_stages = list(reference.staged_predict_proba(train.X))[3].T[-data.task.n_outputs :]
    else:
        np.testing.assert_allclose(predictions[0], reference.predict(grid), atol=1e-6)
        after_four_stages = list(reference.staged_predict(train.X))[3][None]

    residuals = compute_stage_residuals(result.run.ensembles[BOOSTING], train, 5)[4]
    np.testing.assert_allclose(residuals, data.task.encode_targets(train.y) - after_four_stages, atol=1e-6)
    np.testing.assert_allclose(lab.importance(**settings).impurity, reference.feature_importances_, atol=1e-3)


def test_boosting_uses_boost_depth_and_ignores_max_depth():
    def compute_accuracy(**settings):
        result = lab.compare(dataset="xor", noise=0, models="boosting", **settings)
        return result.summary()["boosting"]["test"]

    assert compute_accuracy(boost_depth=1) < 0.65 < 0.95 < compute_accuracy(boost_depth=4)
    assert compute_accuracy(max_depth=1) == compute_accuracy()


def test_summary_omits_oob_and_rho_where_they_are_undefined():
    settings = {"models": "forest,extra,boosting", "trees": 5, "n": 60}
    scores = lab.compare(**settings).summary()
    terms = lab.decompose(**settings, replicates=3).summary()
    assert ["oob" in scores[name] for name in ("forest", "extra", "boosting")] == [True, False, False]
    assert ["rho" in terms[name] for name in ("forest", "extra", "boosting")] == [True, True, False]
    for name in ("extra", "boosting"):
        assert scores[name]["gain"] == pytest.approx(scores[name]["test"] - scores["forest"]["test"])


def test_bagging_reduces_variance_and_boosting_reduces_bias():
    summary = lab.sweep("trees", [1, 40], dataset="sine", models="bagging,boosting", replicates=15).summary()
    bagging, boosting = summary["bagging"], summary["boosting"]
    assert bagging["variance"][1] < 0.6 * bagging["variance"][0]
    assert max(bagging["bias2"]) < 0.002
    assert boosting["bias2"][1] < 0.02 * boosting["bias2"][0]
    assert boosting["variance"][1] > boosting["variance"][0]
    sum_of_terms = np.sum([boosting[key] for key in ("bias2", "variance", "noise")], axis=0)
    np.testing.assert_allclose(sum_of_terms, boosting["error"], rtol=0.03)


def test_resumed_boosting_replicates_equal_those_fitted_in_one_call():
    result = lab.compare(dataset="friedman", n=60, models="boosting", trees=1)
    config = result.config.create_ensemble_config(BOOSTING)
    resumed = Replicates(result.data, config, frozenset([5, 12]))
    direct = Replicates(result.data, config, frozenset([5, 12]))
    for replicates, n_stages in ((resumed, 5), (resumed, 12), (direct, 12)):
        list(fit_replicates([replicates], 2, n_stages))
    np.testing.assert_array_equal(resumed.get_test_predictions(2, 12), direct.get_test_predictions(2, 12))

    sample = result.data.fresh(1)
    reference = GradientBoostingRegressor(n_estimators=12, random_state=0).fit(sample.X, sample.y)
    expected_loss = np.mean((reference.predict(sample.X) - sample.y) ** 2)
    assert resumed.get_training_losses(1, 12)[0] == pytest.approx(expected_loss)


def test_extra_trees_fit_every_row_and_match_sklearn_test_error():
    result = lab.compare(dataset="friedman", models="extra", trees=150)
    train, test = result.data.train, result.data.test
    reference = ExtraTreesRegressor(150, max_features=3, random_state=0).fit(train.X, train.y)
    expected_error = np.mean((reference.predict(test.X) - test.y) ** 2)
    assert result.summary()["extra"]["test"] == pytest.approx(expected_error, rel=0.06)
    assert result.summary()["extra"]["train"] == 0


@pytest.mark.parametrize("model", ["tree", "extra", "boosting"])
def test_test_set_permutation_importance_separates_relevant_from_irrelevant_features(model):
    result = lab.importance(dataset="friedman", n=500, models=f"forest,{model}", importance_of=model)
    relevant, irrelevant = result.permutation[:5], result.permutation[5:]
    assert "test rows" in result.format_caption()
    assert relevant.min() > max(result.noise_baseline["permutation"], irrelevant.max())
    assert irrelevant.max() < 0.05 * result.permutation.max()
    assert result.impurity.sum() == pytest.approx(1)
