"""The tree that `grow` builds split by split, compared with scikit-learn and with brute force."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import ensemble_lab as lab
from ensemble_lab.estimators.tree.splits import find_best_split, list_candidate_splits
from ensemble_lab.experiments.grow import GrowResult, compute_disagreement
from ensemble_lab.utils.cache import LRUCache

N_ROWS = 30


def make_random_rows(seed, n_classes):
    """Return X, y and the encoded y. X has ties and, for an odd `seed`, missing values."""
    rng = np.random.default_rng(seed)
    X = rng.integers(8, size=(N_ROWS, 3)).astype(np.float32)
    missing_rate = 0.2 if seed % 2 else 0
    X[rng.random(X.shape) < missing_rate] = np.nan
    if n_classes:
        y = rng.integers(n_classes, size=N_ROWS)
        return X, y, np.eye(n_classes)[y]
    y = rng.normal(size=N_ROWS)
    return X, y, y[:, None]


def compute_impurity(y, n_classes):
    """Return the Gini impurity, or the variance if `n_classes` is 0."""
    return 1 - ((np.bincount(y) / len(y)) ** 2).sum() if n_classes else y.var()


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize("min_leaf", [1, 4])
def test_split_impurities_match_brute_force_and_scikit_learn(n_classes, min_leaf):
    for seed in range(12):
        X, y, encoded_y = make_random_rows(seed, n_classes)
        features = [0, 1, 2]
        splits = [
            split for feature in features for split in list_candidate_splits(X, encoded_y, feature, min_leaf)
        ]
        for split in splits:
            children = y[split.goes_left(X)], y[~split.goes_left(X)]
            impurity_sum = sum(len(child) * compute_impurity(child, n_classes) for child in children)
            assert min(map(len, children)) >= min_leaf
            assert split.impurity == pytest.approx(impurity_sum / N_ROWS)

        tree_class = DecisionTreeClassifier if n_classes else DecisionTreeRegressor
        nodes = tree_class(max_depth=1, min_samples_leaf=min_leaf).fit(X, y).tree_
        expected = nodes.impurity[1:] @ nodes.n_node_samples[1:] / N_ROWS
        assert min(split.impurity for split in splits) == pytest.approx(expected)
        assert find_best_split(X, encoded_y, features, min_leaf).impurity == pytest.approx(expected)


@pytest.mark.parametrize("settings", [{"dataset": "sine"}, {"dataset": "diabetes", "min_leaf": 8}])
@pytest.mark.parametrize("n_splits", [1, 4, 7])
def test_best_splits_reproduce_the_scikit_learn_tree(settings, n_splits):
    result = lab.grow(cuts="best," * n_splits, sample=120, **settings)
    train, test = result.data.train, result.data.test
    reference = DecisionTreeRegressor(
        max_leaf_nodes=n_splits + 1, min_samples_leaf=settings.get("min_leaf", 1)
    )
    expected = reference.fit(train.inputs, train.y).predict(test.inputs.copy())
    np.testing.assert_allclose(result.tree.predict(test.inputs)[0], expected)
    assert result.summary()["test"][-1] == pytest.approx(((expected - test.y) ** 2).mean())


def test_tie_breaking_is_invariant_to_the_target_scale():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 6))).add_prefix("x")
    y = frame["x0"] + frame.pop("x5")
    rules = [
        lab.grow(data=frame.assign(y=y * scale), target="y", cuts="all").rules for scale in (1, 1e-7, 3e6)
    ]
    assert len(rules[0]) == 23
    assert rules[0] == rules[1] == rules[2]


def test_default_sample_is_the_first_24_rows_unless_n_is_set():
    assert (lab.load().train.X[:24] == lab.grow().data.train.X).all()
    assert lab.grow(n=60).summary()["sample"] == 60
    assert lab.grow(n=60, sample=9).summary()["sample"] == 9


def test_table_sample_is_stratified():
    assert np.bincount(lab.grow(dataset="iris").data.train.y.astype(int)).tolist() == [8, 8, 8]


def test_fully_grown_tree_overfits():
    result = lab.grow(dataset="diagonal", sample=100, cuts="all")
    summary = result.summary()
    assert summary["tree"]["train"] == 1
    assert summary["open_leaves"] == 0
    assert result.overfits
    assert not lab.grow(dataset="diagonal", sample=100, cuts="best").overfits


def test_max_depth_limits_growth():
    assert lab.grow(cuts="all", sample=100, max_depth=2).summary()["depth"] == 2


def test_manual_move_selects_leaf_feature_and_position():
    result = lab.grow(cuts="1-2-5,3-1-999")
    root, second = result.tree.split_nodes
    assert sorted(root.children[0].rows) == sorted(result.data.train.X[:, 1].argsort()[:5])
    assert (second.number, second.split.feature, len(second.children[1].rows)) == (3, 0, 1)
    assert result.summary()["missed"] > 0


def test_malformed_move_is_quoted_in_the_error():
    with pytest.raises(lab.InputError, match="not “1-2”"):
        lab.grow(cuts="best,1-2")


def test_max_features_samples_candidate_features_per_node():
    result = lab.grow(features=6, max_features=2, sample=100, cuts="1-1-0,all")
    tree = result.tree
    assert len({node.candidate_features for node in tree.split_nodes}) > 4
    for node in tree.split_nodes:
        assert len(node.candidate_features) == 2
        assert node.split.feature in node.candidate_features
        min_excluded_impurity = min(
            split.impurity
            for feature in tree.list_excluded_features(node)
            for split in tree.list_splits(node, feature)
        )
        assert result.find_best_excluded_split(node).impurity == pytest.approx(min_excluded_impurity)


def test_one_split_separates_any_two_sets_of_levels():
    frame = pd.DataFrame({"color": list("abcdef") * 20})
    result = lab.grow(data=frame.assign(y=frame["color"].isin(["a", "d", "e"])), target="y", cuts="all")
    assert result.rules in (["color is a or d or e"], ["color is b or c or f"])


@pytest.mark.parametrize("dataset", ["moons", "wine"])
def test_perturbation_replaces_three_rows_and_changes_predictions(dataset):
    disagreements = []
    for perturbation_seed in range(1, 6):
        configs = lab.grow(dataset=dataset).create_perturbed_pair(perturbation_seed)
        original, perturbed = (GrowResult(LRUCache(), config) for config in configs)
        list(original.fit_incrementally())
        list(perturbed.fit_incrementally())
        differing_rows = np.flatnonzero((original.data.train.X != perturbed.data.train.X).any(axis=1))
        assert len(differing_rows) == 3
        assert sorted(perturbed.changed_rows) == differing_rows.tolist()
        assert compute_disagreement(original, original) == 0
        disagreements.append(compute_disagreement(original, perturbed))
    assert max(disagreements) > 0.03
