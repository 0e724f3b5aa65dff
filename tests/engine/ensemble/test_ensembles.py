"""Members match scikit-learn's estimators, and do not depend on ensemble size, batching or threads."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Ridge

import ensemble_lab as lab
from ensemble_lab.ensemble import base
from ensemble_lab.ensemble.base import (
    EnsembleConfig,
    draw_bootstrap_counts,
    fit_single_estimator,
    predict_each,
)
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.estimators.tree.compiled_builder import CompiledTreeBuilder
from ensemble_lab.estimators.tree.learner import TreeLearner
from ensemble_lab.experiments.compare import CompareRun
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.experiments.decomposition import DecompositionRun
from ensemble_lab.metrics.scoring import to_class_probabilities
from ensemble_lab.parameter_parsing import create_settings
from ensemble_lab.utils.cache import LRUCache
from helpers.builders import fit_bagged, make_table


def predict_test_rows(ensemble):
    return np.array(predict_each(ensemble.members, ensemble.data.test.X))


@pytest.fixture
def fit_calls(monkeypatch):
    """One entry for each tree that scikit-learn fits."""
    calls = []
    build = CompiledTreeBuilder.build

    def record_build(*arguments, **options):
        calls.append(None)
        return build(*arguments, **options)

    monkeypatch.setattr(CompiledTreeBuilder, "build", record_build)
    return calls


def fit_tree_pairs(data, **tree_params):
    """Return pairs of a `FittedTree` and a scikit-learn tree, fitted to the same bootstrap sample."""
    n_features = len(data.feature_names)
    forest_class = RandomForestClassifier if data.classes else RandomForestRegressor
    forest = forest_class(20, max_features=n_features, random_state=0, **tree_params)
    forest.fit(data.train.X, data.train.y)
    n_rows = len(data.train)
    counts = np.array([np.bincount(indices, minlength=n_rows) for indices in forest.estimators_samples_])
    learner = TreeLearner(n_features, tree_params.get("max_depth"), tree_params.get("min_samples_leaf", 1))
    trees, _ = EnsembleConfig(learner, lambda *_: counts, 0).fit_members(data, data.train, 0, range(20))
    return zip(trees, forest, strict=True)


def get_children(tree, node):
    return [tree.children_left[node], tree.children_right[node]]


def compute_remaining_impurity(tree, node):
    """Return the fraction of the node's weighted impurity that remains after its split."""
    weighted_impurities = tree.impurity * tree.weighted_n_node_samples
    return weighted_impurities[get_children(tree, node)].sum() / weighted_impurities[node]


@pytest.mark.parametrize("n", [250, 900])
@pytest.mark.parametrize("tree_params", [{}, {"max_depth": 3}, {"min_samples_leaf": 5}])
def test_regression_trees_match_sklearn_on_the_same_samples(n, tree_params):
    data = lab.load(dataset="sine", n=n)
    for tree, reference in fit_tree_pairs(data, **tree_params):
        np.testing.assert_allclose(tree.predict(data.test.X)[0], reference.predict(data.test.X), atol=1e-9)


@pytest.mark.parametrize("dataset", ["circles", "blobs"])
@pytest.mark.parametrize("n", [250, 900])
@pytest.mark.parametrize("tree_params", [{}, {"max_depth": 3}, {"min_samples_leaf": 5}])
def test_classification_trees_match_sklearn_except_for_tied_splits(dataset, n, tree_params):
    equal_count = 0
    tied_count = 0
    for tree, estimator in fit_tree_pairs(lab.load(dataset=dataset, n=n), **tree_params):
        reference = estimator.tree_
        pairs = [(0, 0)]
        while pairs:
            node, reference_node = pairs.pop()
            probabilities = to_class_probabilities(tree.values)[:, node]
            assert np.abs(probabilities - reference.value[reference_node, 0]).max() < 1e-12
            split = (tree.feature[node], tree.threshold[node])
            expected_split = (reference.feature[reference_node], reference.threshold[reference_node])
            if split != expected_split:
                assert (
                    min(tree.feature[node], reference.feature[reference_node]) >= 0
                )  # neither stopped early
                expected_impurity = compute_remaining_impurity(reference, reference_node)
                assert compute_remaining_impurity(tree, node) == pytest.approx(expected_impurity)
                tied_count += 1
            elif tree.feature[node] >= 0:
                pairs += zip(get_children(tree, node), get_children(reference, reference_node), strict=True)
                equal_count += 1
    assert equal_count > tied_count


@pytest.mark.parametrize("dataset", ["churn", "blobs"])
def test_squared_error_on_class_indicators_gives_the_gini_importance(dataset):
    pairs = list(fit_tree_pairs(lab.load(dataset=dataset, n=900), max_depth=2))
    matching_pairs = [
        (tree, reference)
        for tree, reference in pairs
        if np.array_equal(tree.threshold, reference.tree_.threshold)
    ]
    assert len(matching_pairs) > len(pairs) / 2
    for tree, reference in matching_pairs:
        np.testing.assert_allclose(
            tree.compute_feature_importances(reference.n_features_in_), reference.feature_importances_
        )


def test_forest_matches_sklearn_within_sampling_error():
    data = lab.load(features=8)
    predictions = predict_test_rows(fit_bagged(data, TreeLearner(2), 400))[:, 0]
    forest = RandomForestClassifier(400, max_features=2, random_state=0).fit(data.train.X, data.train.y)
    differences = predictions.mean(axis=0) - forest.predict_proba(data.test.X)[:, 1]
    sampling_variance = 2 * predictions.var(axis=0).mean() / 400
    assert 0.6 * sampling_variance < np.mean(differences**2) < 1.5 * sampling_variance


@pytest.mark.parametrize("settings", [{}, {"features": 5}, {"dataset": "diabetes"}])
def test_forest_with_all_features_equals_bagging(settings):
    n_features = len(lab.load(**settings).feature_names)
    all_features = lab.compare(trees=15, max_features=n_features, **settings)
    one_feature = lab.compare(trees=15, max_features=1, **settings)
    np.testing.assert_array_equal(all_features.maps["forest"], one_feature.maps["bagging"])
    np.testing.assert_array_equal(all_features.curves["forest"].test, one_feature.curves["bagging"].test)
    assert not np.array_equal(one_feature.maps["forest"], one_feature.maps["bagging"])


def test_members_do_not_depend_on_ensemble_size_or_batch_size():
    data = lab.load()
    learner = TreeLearner(1)
    expected = predict_test_rows(fit_bagged(data, learner, 60))
    np.testing.assert_array_equal(predict_test_rows(fit_bagged(data, learner, 10)), expected[:10])
    np.testing.assert_array_equal(predict_test_rows(fit_bagged(data, learner, 1, 7, 8, 60)), expected)


def test_prefix_of_an_ensemble_equals_the_smaller_ensemble():
    config = create_experiment_config(create_settings({"min_leaf": 3, "models": list(MODELS)}))
    run = CompareRun(LRUCache(), config)
    list(run.fit_incrementally(60))
    for n_trees in (60, 45, 10, 12):  # each map is updated by adding or subtracting trees
        resized = run.create_result(n_trees)
        direct = lab.compare(min_leaf=3, trees=n_trees, models=list(MODELS))
        for model in MODELS:
            np.testing.assert_allclose(resized.maps[model], direct.maps[model], atol=1e-10)
        assert resized.summary() == direct.summary()


def test_resizing_an_ensemble_fits_only_new_members(fit_calls):
    cache = LRUCache()
    config = create_experiment_config(create_settings({}))

    def count_new_fits(n_trees):
        fit_calls.clear()
        run = CompareRun.from_cache(cache, config)
        list(run.fit_incrementally(n_trees))
        run.create_result(n_trees)
        return len(fit_calls)

    assert [count_new_fits(n_trees) for n_trees in (60, 5, 60, 70)] == [1 + 2 * 60, 0, 0, 2 * 10]


def test_resizing_a_decomposition_fits_only_new_members_and_replicates(fit_calls):
    cache = LRUCache()
    config = create_experiment_config(create_settings({}))

    def count_new_fits(n_trees, n_replicates):
        fit_calls.clear()
        run = DecompositionRun(cache, config, n_trees, has_map=True)
        list(run.fit_incrementally(n_replicates))
        run.create_result(n_replicates)
        return len(fit_calls)

    fit_counts = [
        count_new_fits(60, 4),
        count_new_fits(5, 4),
        count_new_fits(25, 3),
        count_new_fits(60, 5),
        count_new_fits(70, 5),
    ]
    assert fit_counts == [4 * 121, 0, 0, 121, 5 * 2 * 40]


def test_trees_do_not_depend_on_thread_count(monkeypatch):
    data = lab.load(dataset="churn", n=2000)
    learner = TreeLearner(4)
    outputs = []
    for core_count in (1, 3):
        monkeypatch.setattr(base, "get_core_count", lambda core_count=core_count: core_count)
        outputs.append(predict_test_rows(fit_bagged(data, learner, 4, 11)))
    np.testing.assert_array_equal(*outputs)


def test_svm_scores_and_maps_do_not_depend_on_thread_count(monkeypatch):
    outputs = []
    for core_count in (1, 3):
        monkeypatch.setattr(base, "get_core_count", lambda core_count=core_count: core_count)
        result = lab.compare(learner="svm", n=40, trees=5)
        outputs.append((result.summary(), result.maps["bagging"].tolist()))
    assert outputs[0] == outputs[1]


def test_tree_seed_changes_only_the_ensembles():
    first, second = (
        lab.compare(trees=5, tree_seed=seed, models="tree,bagging,forest,extra") for seed in (0, 1)
    )
    np.testing.assert_array_equal(first.data.train.X, second.data.train.X)
    is_unchanged = {model: np.array_equal(first.maps[model], second.maps[model]) for model in first.maps}
    assert is_unchanged == {"tree": True, "bagging": False, "forest": False, "extra": False}


def test_bootstrap_sample_draws_n_rows_uniformly():
    counts = draw_bootstrap_counts(50, (0, 0), range(4000))
    assert (counts.sum(axis=1) == 50).all()
    np.testing.assert_allclose(counts.mean(axis=0), 1, atol=0.06)


def test_a_polynomial_is_ridge_regression_on_the_powers_of_x():
    data = lab.load(dataset="sine", n=40)
    train = data.train
    config = create_experiment_config(
        create_settings({"dataset": "sine", "learner": "polynomial", "degree": 7, "penalty": 0.3})
    )
    predictions = fit_single_estimator(data, config.learner).predict(train.X)
    powers = train.X.astype(float) ** np.arange(1, 8)
    expected = Ridge(0.3).fit(powers, train.y).predict(powers)
    np.testing.assert_allclose(predictions[0], expected, atol=1e-9)


def test_a_polynomial_on_a_table_does_not_depend_on_the_unit_of_x():
    x = np.arange(60, dtype=np.float32)[:, None]
    tables = (make_table(X, np.sin(x[:, 0] / 10.0), ()) for X in (x, 1e6 + 64 * x))
    original, shifted = (
        lab.compare(data=table, learner="polynomial", penalty=1).curves["tree"].test for table in tables
    )
    assert shifted == pytest.approx(original)
