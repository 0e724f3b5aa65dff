"""List the candidate splits of one node, and find the one that scikit-learn chooses.

Here `targets` has shape (n_rows, n_classes or 1), and holds class indicators or the regression target.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.estimators.tree.builder import BuiltTree, TreeParams, create_tree_builder
from ensemble_lab.estimators.tree.encoding import InputEncoding
from ensemble_lab.estimators.tree.fitted_tree import FittedTree
from ensemble_lab.estimators.tree.learner import quantize_targets
from ensemble_lab.estimators.tree.levels import LevelOrder
from ensemble_lab.estimators.tree.missing import MissingValueFiller
from ensemble_lab.estimators.tree.rules import RuleFormatter
from ensemble_lab.metrics.task import Classification, Regression, Task
from ensemble_lab.utils.arrays import Array

_MIN_VALUE_DIFFERENCE = 1e-7  # scikit-learn does not split between values that are closer


@dataclass(frozen=True)
class Split:
    feature: int
    position: int  # its index in the feature's `CandidateSplits`
    threshold: float  # infinite if it separates the known values from the missing ones
    missing_goes_left: bool
    impurity: float  # the mean of the two children's impurities, weighted by their row counts

    def goes_left(self, inputs: Array) -> Array:
        values = inputs[:, self.feature].astype(float)
        return np.asarray((values <= self.threshold) | (np.isnan(values) & self.missing_goes_left))


@dataclass(frozen=True, eq=False)
class CandidateSplits:
    """All valid splits on one feature, in order of increasing threshold."""

    feature: int
    thresholds: Array
    missing_goes_left: Array
    impurities: Array

    def __len__(self) -> int:
        return len(self.thresholds)

    def __iter__(self) -> Iterator[Split]:
        return (self[position] for position in range(len(self)))

    def __getitem__(self, position: int) -> Split:
        return Split(
            feature=self.feature,
            position=position,
            threshold=float(self.thresholds[position]),
            missing_goes_left=bool(self.missing_goes_left[position]),
            impurity=float(self.impurities[position]),
        )


def compute_impurity(targets: Array) -> float:
    """Return the summed variance of the columns of `targets`. For class indicators, that is the Gini."""
    return float(targets.var(axis=0).sum())


def list_candidate_splits(inputs: Array, targets: Array, feature: int, min_leaf: int) -> CandidateSplits:
    """Return every split on `feature` that leaves at least `min_leaf` rows in each child.

    Missing values go to the child that gives the lower impurity or, if these rows have none, the larger one.
    """
    order = np.argsort(inputs[:, feature], kind="stable")  # NaN sorts last
    values = inputs[order, feature]
    deviations = targets[order] - targets.mean(axis=0)
    n_rows = len(values)
    n_known = np.count_nonzero(~np.isnan(values))
    n_missing = n_rows - n_known

    # Infinity after the last known value adds the split between known and missing values. NaN adds none.
    sentinel = np.float32(np.inf if n_known and n_missing else np.nan)
    next_values = np.append(values[1:n_known], sentinel)[:n_known]
    last_left_rows = np.flatnonzero(next_values > values[:n_known] + np.float32(_MIN_VALUE_DIFFERENCE))
    thresholds = values[last_left_rows].astype(float) / 2 + next_values[last_left_rows].astype(float) / 2
    total_sum_of_squares = float((deviations**2).sum())

    def compute_split_impurities(left_sums: Array, left_sizes: Array) -> Array:
        """Return each split's impurity, or infinity if a child is smaller than `min_leaf`."""
        right_sizes = n_rows - left_sizes
        # The deviations sum to 0, so the right child's sum is the negative of the left child's.
        decreases = (left_sums**2).sum(axis=1) * (1 / left_sizes + 1 / np.maximum(right_sizes, 1))
        impurities = np.maximum(total_sum_of_squares - decreases, 0) / n_rows
        is_allowed = np.minimum(left_sizes, right_sizes) >= min_leaf
        return np.asarray(np.where(is_allowed, impurities, np.inf))

    known_sums = deviations.cumsum(axis=0)[last_left_rows]
    known_sizes = last_left_rows + 1
    missing_sum = deviations[n_known:].sum(axis=0)
    impurities_missing_right = compute_split_impurities(known_sums, known_sizes)
    impurities_missing_left = compute_split_impurities(known_sums + missing_sum, known_sizes + n_missing)
    if n_missing:
        missing_goes_left = impurities_missing_left < impurities_missing_right
    else:
        missing_goes_left = 2 * known_sizes > n_rows
    impurities = np.minimum(impurities_missing_right, impurities_missing_left)
    is_valid = np.isfinite(impurities)
    return CandidateSplits(feature, thresholds[is_valid], missing_goes_left[is_valid], impurities[is_valid])


def find_best_split(inputs: Array, targets: Array, features: Sequence[int], min_leaf: int) -> Split | None:
    """Return the split of a scikit-learn stump on `features`, or None if it finds none."""
    if not features or len(inputs) < 2 * min_leaf:
        return None
    X = inputs[:, features]
    stump, X_filled = _fit_stump(X, targets, min_leaf)
    if stump.children_left[0] < 0:
        return None

    column = stump.feature[0]
    goes_left = stump.goes_left(0, X_filled)
    is_missingness_split = len(np.unique(goes_left == np.isnan(X[:, column]))) == 1
    threshold = np.inf if is_missingness_split else stump.threshold[0]
    candidates = list_candidate_splits(inputs, targets, features[column], min_leaf)
    matches = np.flatnonzero(np.isclose(candidates.thresholds, threshold, rtol=1e-12, atol=0))
    return candidates[int(matches[0])] if len(matches) else None


def _fit_stump(X: Array, targets: Array, min_leaf: int) -> tuple[FittedTree, Array]:
    """Return a tree of depth 1, which has no node values, and `X` with its missing values filled."""
    task: Task
    if targets.shape[1] > 1:
        task = Classification(targets.shape[1])
        y = targets.argmax(axis=1).astype(float)[:, None]
    else:
        task = Regression()
        # Trees stop at a fixed minimum variance, so standardize the target.
        standardized = (targets[:, 0] - targets.mean()) / (targets.std() or 1)
        y = quantize_targets(standardized).astype(float)[:, None]
        targets = y

    # With every column's missing values at its better end, the stump finds the best candidate split.
    filler = MissingValueFiller(X, np.flatnonzero(np.isnan(X).any(axis=0)), min_leaf)
    fill_missing = filler.fit(targets.T, np.ones(len(y)), min_z_score=0)
    X_filled = fill_missing(X)
    params = TreeParams(max_features=X.shape[1], max_depth=1, min_samples_leaf=min_leaf)
    builder = create_tree_builder(params, y.shape, task, np.random.RandomState(np.random.PCG64(0)))
    return FittedTree(builder.build(X_filled, y, None), np.empty(0)), X_filled


def format_splits(data: Dataset, order: LevelOrder | None, splits: Sequence[Split]) -> list[str]:
    """Return each split's condition for going left."""
    # `RuleFormatter` reads a tree, so store split i as node i. The root is a leaf, so no path is traced.
    nodes = SimpleNamespace(
        feature=np.array([split.feature for split in splits]),
        threshold=np.array([split.threshold for split in splits]),
        missing_go_to_left=np.array([split.missing_goes_left for split in splits]),
        children_left=np.array([-1]),
    )
    tree = FittedTree(BuiltTree(nodes, np.zeros_like), np.empty(0), InputEncoding(order))
    formatter = RuleFormatter(data, tree, data.train.X[:1])
    return [formatter.format_rule(index) for index in range(len(splits))]
