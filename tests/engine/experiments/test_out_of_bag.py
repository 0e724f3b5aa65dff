"""Bootstrap samples, out-of-bag scores and importance."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import confusion_matrix, mean_squared_error

import ensemble_lab as lab
from ensemble_lab.datasets.feature import Feature, create_numeric_features
from ensemble_lab.datasets.table import Table
from ensemble_lab.ensemble.base import EnsembleConfig
from ensemble_lab.ensemble.forest import FOREST
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.estimators.tree.builder import BuiltTree
from ensemble_lab.estimators.tree.fitted_tree import FittedTree
from ensemble_lab.estimators.tree.learner import TreeLearner
from ensemble_lab.experiments.bootstrap import (
    OutOfBagPredictions,
    collect_member_predictions,
    compute_expected_unique_fraction,
    compute_unique_fraction_limit,
    find_oob_members,
    measure_unique_fraction,
)
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.experiments.importance import ImportanceRun, compute_root_frequencies, get_stump_ensemble
from ensemble_lab.experiments.staged_scores import StagedScores
from ensemble_lab.parameter_parsing import create_settings
from ensemble_lab.utils.cache import LRUCache
from helpers.builders import fit_bagged


def fit_forest(data, n_trees):
    return fit_bagged(data, TreeLearner(1), n_trees)


@pytest.fixture
def inject_sklearn_forest(monkeypatch):
    """Return a function that fits scikit-learn's forest and makes the engine use its trees and samples."""

    def inject_forest(data, n_trees):
        forest_class = RandomForestClassifier if data.classes else RandomForestRegressor
        # Impure leaves practically rule out tied votes, which the two libraries resolve differently.
        forest = forest_class(n_trees, min_samples_leaf=7, oob_score=True, random_state=0)
        forest.fit(data.train.X, data.train.y)
        sample_counts = np.array(
            [np.bincount(indices, minlength=len(data.train)) for indices in forest.estimators_samples_]
        )
        first_output = 1 if data.n_classes == 2 else 0  # of two classes, the engine stores only the second
        members = []
        for tree in forest:
            node_values = tree.tree_.value[:, 0].T[first_output:]
            members.append(FittedTree(BuiltTree(tree.tree_, tree.tree_.apply), node_values))

        def get_members(*arguments):
            member_indices = arguments[-1]
            return [members[index] for index in member_indices], sample_counts[member_indices]

        monkeypatch.setattr(EnsembleConfig, "fit_members", get_members)
        return forest

    return inject_forest


@pytest.mark.parametrize("n", [5, 250])
def test_unique_row_fraction_matches_its_formula(n):
    n_trees = 200 + 25_000 // n  # a standard error of 0.002 or less
    measured = measure_unique_fraction(fit_forest(lab.load(n=n), n_trees), n_trees)
    assert measured == pytest.approx(compute_expected_unique_fraction(n), abs=0.006)
    assert compute_expected_unique_fraction(10**6) == pytest.approx(compute_unique_fraction_limit(), abs=1e-6)


@pytest.mark.parametrize("dataset", ["circles", "blobs", "diabetes"])
def test_oob_score_matches_scikit_learn_at_full_coverage(dataset, inject_sklearn_forest):
    data = lab.load(dataset=dataset)
    forest = inject_sklearn_forest(data, 40)
    scores = lab.compare(dataset=dataset, trees=40).summary()["forest"]
    expected = forest.oob_score_ if data.classes else mean_squared_error(data.train.y, forest.oob_prediction_)
    assert scores["oob_coverage"] == 1
    assert scores["oob"] == pytest.approx(expected)


@pytest.mark.parametrize("dataset", ["circles", "blobs"])
def test_confusion_matrix_counts_oob_votes(dataset, inject_sklearn_forest):
    data = lab.load(dataset=dataset)
    forest = inject_sklearn_forest(data, 40)
    expected = confusion_matrix(data.train.y, forest.oob_decision_function_.argmax(axis=1))
    matrix = OutOfBagPredictions(fit_forest(data, 40)).compute_confusion_matrix(40)
    np.testing.assert_allclose(matrix[:, :-1], expected)


@pytest.mark.parametrize("n_trees", [1, 2, 3])
def test_oob_score_excludes_rows_without_a_vote(n_trees):
    ensemble = fit_forest(lab.load(), n_trees)
    train = ensemble.data.train
    row_scores = []
    for row_index, label in enumerate(train.y):
        member_indices = find_oob_members(ensemble, n_trees, row_index)
        if len(member_indices):
            votes = collect_member_predictions(ensemble, member_indices, train.X[[row_index]]).class_votes
            is_tie = votes[0] == votes[1]
            row_scores.append(0.5 if is_tie else float(votes.argmax() == label))
    scores = lab.compare(trees=n_trees).summary()["forest"]
    assert scores["oob"] == pytest.approx(np.mean(row_scores))
    assert scores["oob_coverage"] == pytest.approx(len(row_scores) / len(train))
    assert scores["oob_coverage"] == pytest.approx(1 - compute_unique_fraction_limit() ** n_trees, abs=0.06)


def test_oob_score_of_one_tree_is_an_unbiased_estimate_of_its_test_score():
    summaries = [lab.compare(trees=1, seed=seed, tree_seed=seed).summary()["forest"] for seed in range(100)]
    differences = [summary["oob"] - summary["test"] for summary in summaries]
    assert np.mean(differences) == pytest.approx(0, abs=0.015)


def test_oob_accuracy_is_chance_level_on_memorized_random_labels():
    staged = StagedScores(fit_bagged(lab.load(dataset="xor", noise=0.5, n=10_000), TreeLearner()))
    staged.extend(40)
    curves = staged.curves.get_prefix(40)
    np.testing.assert_allclose(curves["oob"], 0.5, atol=0.03)
    assert curves["train"][-1] > 0.99


@pytest.mark.parametrize("dataset", ["churn", "wine", "diabetes"])
def test_impurity_importance_matches_scikit_learn_for_the_same_trees(dataset, inject_sklearn_forest):
    forest = inject_sklearn_forest(lab.load(dataset=dataset), 40)
    np.testing.assert_allclose(
        lab.importance(dataset=dataset, trees=40).impurity, forest.feature_importances_
    )


def test_uninformative_features_inflate_impurity_but_not_permutation_importance():
    result = lab.importance(dataset="churn", n=3000, noise=0)
    is_relevant = np.array(result.data.generator.is_relevant)
    impurity = result.summary()["impurity"]
    assert np.abs(result.permutation[~is_relevant]).max() < 0.002
    assert result.permutation[is_relevant].min() > result.permutation[~is_relevant].max()
    assert impurity["battery_level"] > impurity["paid_late"]


def test_uninformative_feature_has_zero_permutation_importance_in_regression():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1000, 2)).astype(np.float32)
    y = X[:, 0] + rng.normal(0, 0.3, 1000)
    table = Table(X, y, create_numeric_features("signal", "noise"), "y", ())
    # Permuting a unit-variance feature of slope 1 adds twice its variance.
    signal, noise = lab.importance(data=table, max_features=2).permutation
    assert signal == pytest.approx(2, rel=0.15)
    assert noise == pytest.approx(0, abs=0.01)


def test_strongest_feature_is_the_root_of_all_bagged_trees_and_a_quarter_of_forest_trees():
    cache = LRUCache()
    config = create_experiment_config(create_settings({"dataset": "churn", "n": 1000, "max_depth": 2}))
    frequencies = []
    for model_name in ("bagging", "forest"):
        ensemble = get_stump_ensemble(cache, config, MODELS[model_name])
        ensemble.fit_members(300)
        frequencies.append(compute_root_frequencies(ensemble, 300)[0])
    assert frequencies == pytest.approx([1, 4 / 17], abs=0.06)  # the forest considers 4 of 17 features


def test_partial_dependence_matches_the_true_function():
    config = create_experiment_config(create_settings({"dataset": "sine", "n": 4000, "min_leaf": 60}))
    run = ImportanceRun(LRUCache(), config, FOREST)
    list(run.fit_incrementally(20))
    values, means = run.compute_partial_dependence(0, 20)
    np.testing.assert_allclose(means[0], np.sin(np.pi * values), atol=0.12)


def make_mixed_table(n_rows):
    rng = np.random.default_rng(0)
    X = np.c_[rng.standard_normal(n_rows), rng.integers(3, size=n_rows)].astype(np.float32)
    X[rng.random(X.shape) < 0.15] = np.nan
    y = rng.integers(2, size=n_rows).astype(float)
    return Table(X, y, (Feature("size"), Feature("plan", ("basic", "plus", "top"))), "y", ("no", "yes"))


def test_every_experiment_accepts_a_large_table_with_missing_values():
    table = make_mixed_table(800)
    assert lab.compare(data=table, trees=5).summary()["rows"] == 800
    assert lab.decompose(data=table, replicates=3).summary()["forest"]["variance"] > 0
    assert lab.importance(data=table, trees=5).impurity.sum() == pytest.approx(1)
