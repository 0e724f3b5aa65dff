"""Permutation and impurity importance, measured per tree out of bag or per model on the test set."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from ensemble_lab.ensemble.base import Ensemble
from ensemble_lab.ensemble.boosting import BoostingStage
from ensemble_lab.estimators.tree.fitted_tree import FittedTree
from ensemble_lab.metrics.importance import iter_permutation_increases
from ensemble_lab.metrics.scoring import compute_standard_error
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.random_state import RandomStream

IMPORTANCE_KINDS = ("permutation", "impurity")
_MAX_PERMUTED_POINTS = 2000
_MAX_REPEATS = 20
_MIN_POINTS = 250
_STEP_SECONDS = 0.5
_FITTING_PROGRESS = 0.5  # the fraction of `TestSetImportance`'s progress that fitting accounts for


def limit_point_count(ensemble: Ensemble, n_trees: int, max_points: int) -> int:
    """Return how many points, up to `max_points`, the ensemble can predict in about `_STEP_SECONDS`."""
    data = ensemble.data
    ensemble_config = ensemble.ensemble_config
    member_seconds = ensemble_config.learner.estimate_predict_seconds(len(data.train), len(data.features))
    point_seconds = ensemble_config.count_members(n_trees) * member_seconds
    return min(max_points, max(_MIN_POINTS, int(_STEP_SECONDS / point_seconds)))


class OutOfBagImportance:
    """The importances of each tree of a bagged ensemble. Features before `first_feature` are not permuted."""

    def __init__(self, ensemble: Ensemble, seed: int, first_feature: int = 0) -> None:
        self.ensemble = ensemble
        self._seed = seed
        self._first_feature = first_feature
        self._tree_importances: dict[str, list[Array]] = {kind: [] for kind in IMPORTANCE_KINDS}

    @property
    def size(self) -> int:
        """The number of trees evaluated so far."""
        return len(self._tree_importances["impurity"])

    def fit_incrementally(self, n_trees: int) -> Iterator[float]:
        """Fit and evaluate up to `n_trees` trees, and yield the fraction done after each batch."""
        data = self.ensemble.data
        while self.size < n_trees:
            stop = min(n_trees, self.size + self.ensemble.ensemble_config.get_batch_size(data))
            self.ensemble.fit_members(stop)
            for tree_index in range(self.size, stop):
                tree = cast(FittedTree, self.ensemble.members[tree_index])
                permutation = self._compute_permutation_importance(tree, tree_index)
                impurity = tree.compute_feature_importances(len(data.features))
                self._tree_importances["permutation"].append(permutation)
                self._tree_importances["impurity"].append(impurity)
            yield self.size / n_trees

    def _compute_permutation_importance(self, tree: FittedTree, tree_index: int) -> Array:
        """Return each feature's increase in the tree's out-of-bag loss, or NaN if no row is out of bag."""
        data = self.ensemble.data
        oob_mask = self.ensemble.get_sample_counts(tree_index, tree_index + 1)[0] == 0
        X = tree.encode_inputs(data.train.inputs[oob_mask])
        y = data.train.y[oob_mask]
        if not len(y):
            return np.full(X.shape[1], np.nan)

        def compute_loss(encoded_X: Array) -> Array:
            return np.asarray(data.task.compute_losses(tree.predict_encoded(encoded_X), y).sum() / len(y))

        row_order = RandomStream.SHUFFLE.create_generator(self._seed, tree_index).permutation(len(y))
        used_features = np.unique(tree.feature[tree.feature >= self._first_feature])
        increases = np.zeros(X.shape[1])
        for feature, increase in iter_permutation_increases(compute_loss, X, row_order, used_features):
            increases[feature] = increase
        return increases

    def compute_mean_and_spread(self, kind: str, n_trees: int) -> tuple[Array, Array]:
        """Return each feature's mean importance and its standard deviation over the first `n_trees` trees."""
        importances = np.array(self._tree_importances[kind][:n_trees])
        n_features = importances.shape[1]
        if kind == "impurity":  # as in scikit-learn, a tree without a split is excluded
            importances = importances[importances.sum(axis=1) > 0]
        else:
            importances = importances[~np.isnan(importances[:, 0])]
        if not len(importances):
            return np.zeros(n_features), np.zeros(n_features)
        return importances.mean(axis=0), importances.std(axis=0, ddof=min(1, len(importances) - 1))


class TestSetImportance:
    """The importances of a whole model that has no out-of-bag rows or no trees.

    Features before `first_feature` are not permuted.
    """

    def __init__(self, ensemble: Ensemble, seed: int, first_feature: int = 0) -> None:
        self.ensemble = ensemble
        self._seed = seed
        self._first_feature = first_feature
        # By number of members: each feature's increase in loss, and its standard error.
        self._permutation_importances: dict[int, tuple[Array, Array]] = {}

    def fit_incrementally(self, n_trees: int) -> Iterator[float]:
        """Fit up to `n_trees` members, then permute each feature. Yield the fraction done."""
        ensemble = self.ensemble
        n_members = ensemble.ensemble_config.count_members(n_trees)
        while len(ensemble.members) < n_members:
            batch_size = ensemble.ensemble_config.get_batch_size(ensemble.data)
            ensemble.fit_members(min(n_members, len(ensemble.members) + batch_size))
            yield _FITTING_PROGRESS * min(1, len(ensemble.members) / n_members)
        if n_members not in self._permutation_importances:
            yield from self._permute_features(n_members)

    def _permute_features(self, n_members: int) -> Iterator[float]:
        data = self.ensemble.data
        n_features = len(data.features)
        n_points = limit_point_count(self.ensemble, n_members, _MAX_PERMUTED_POINTS)
        rng = RandomStream.SHUFFLE.create_generator(self._seed)
        test = data.test.take(np.sort(rng.permutation(len(data.test))[:n_points]))

        # Permute a small test set repeatedly, to average out the sampling error of a single permutation.
        n_repeats = min(_MAX_REPEATS, n_points // len(test))
        row_order = np.concatenate([rng.permutation(len(test)) for _ in range(n_repeats)])
        X = np.tile(test.inputs, (n_repeats, 1))
        y = np.tile(test.y, n_repeats)

        def compute_losses(inputs: Array) -> Array:
            losses = data.task.compute_losses(self.ensemble.predict(n_members, inputs), y)
            return np.asarray(losses.reshape(n_repeats, -1).mean(axis=0))

        features = self._select_permuted_features(n_members)
        means = np.zeros(n_features)
        standard_errors = np.zeros(n_features)
        for feature, increases in iter_permutation_increases(compute_losses, X, row_order, features):
            means[feature] = increases.mean()
            standard_errors[feature] = compute_standard_error(increases, test.effective_size)
            yield _FITTING_PROGRESS + (1 - _FITTING_PROGRESS) * (int(feature) + 1) / n_features
        self._permutation_importances[n_members] = means, standard_errors

    def _select_permuted_features(self, n_members: int) -> Array:
        """Return the indices from `first_feature` on, without the features that no tree splits on."""
        is_selected = np.arange(len(self.ensemble.data.features)) >= self._first_feature
        if self.ensemble.ensemble_config.learner.is_tree:
            is_selected &= self._compute_impurity_decreases(n_members).any(axis=0)
        return np.flatnonzero(is_selected)

    def _compute_impurity_decreases(self, n_members: int) -> Array:
        """Return an array of shape (n_members, n_features)."""
        members = cast(list[FittedTree | BoostingStage], self.ensemble.members[:n_members])
        n_features = len(self.ensemble.data.features)
        return np.array([member.compute_impurity_decrease(n_features) for member in members])

    def compute_mean_and_spread(self, kind: str, n_trees: int) -> tuple[Array, Array]:
        """Return each feature's importance, and its spread as `Importance` defines it."""
        n_members = self.ensemble.ensemble_config.count_members(n_trees)
        if kind == "permutation":
            return self._permutation_importances[n_members]
        if not self.ensemble.ensemble_config.learner.is_tree:
            return np.zeros(0), np.zeros(0)
        decreases = self._compute_impurity_decreases(n_members)
        member_totals = decreases.sum(axis=1, keepdims=True)
        proportions = np.divide(
            decreases, member_totals, out=np.zeros_like(decreases), where=member_totals > 0
        )
        # Weight members by their total decrease, so that late boosting stages, which fit noise, count little.
        importances = decreases.sum(axis=0) / (member_totals.sum() or 1)
        return importances, proportions.std(axis=0, ddof=min(1, n_members - 1))
