"""scikit-learn's compiled tree builder. This is the only module that uses its private interface.

It skips the validation and set-up that `fit` runs in Python, which threads cannot share.
"""

from typing import Any

import numpy as np
import sklearn
from sklearn.tree import _criterion, _splitter, _tree

from ensemble_lab.estimators.tree.builder import BuiltTree, TreeParams
from ensemble_lab.metrics.task import Task
from ensemble_lab.utils.arrays import Array

_SPLITTERS = {"best": _splitter.BestSplitter, "random": _splitter.RandomSplitter}
_UNLIMITED_DEPTH = np.iinfo(np.int32).max
_TREE_TAKES_CATEGORY_COUNTS = sklearn.__version__ != "1.8.0"
_NUMERIC_FEATURE = -1  # the category count of a feature that is not categorical


class CompiledTreeBuilder:
    """Grow trees with one splitter and one builder, which all the trees reuse."""

    def __init__(
        self,
        params: TreeParams,
        y_shape: tuple[int, ...],
        task: Task,
        random_state: np.random.RandomState,
    ) -> None:
        n_rows, n_outputs = y_shape
        self._class_counts = np.full(n_outputs, task.n_classes or 1, dtype=np.intp)
        self._ccp_alpha = params.ccp_alpha
        self._tree_arguments: tuple[Any, ...] = ()  # set by the first `build`, which knows n_features
        if task.is_classification:
            criterion = _criterion.Gini(n_outputs, self._class_counts)
        else:
            criterion = _criterion.MSE(n_outputs, n_rows)
        splitter = _SPLITTERS[params.splitter](
            criterion=criterion,
            max_features=params.max_features,
            min_samples_leaf=params.min_samples_leaf,
            min_weight_leaf=0.0,
            random_state=random_state,
            monotonic_cst=None,
        )
        self._builder = _tree.DepthFirstTreeBuilder(
            splitter=splitter,
            min_samples_split=2 * params.min_samples_leaf,
            min_samples_leaf=params.min_samples_leaf,
            min_weight_leaf=0.0,
            max_depth=params.max_depth or _UNLIMITED_DEPTH,
            min_impurity_decrease=0.0,
        )

    def build(self, X: Array, y: Array, sample_weight: Array | None) -> BuiltTree:
        if not self._tree_arguments:
            self._tree_arguments = self._create_tree_arguments(X.shape[1])
        nodes = _tree.Tree(*self._tree_arguments)
        self._builder.build(nodes, X, y, sample_weight)
        if self._ccp_alpha:
            pruned_nodes = _tree.Tree(*self._tree_arguments)
            _tree._build_pruned_tree_ccp(pruned_nodes, nodes, self._ccp_alpha)
            nodes = pruned_nodes
        return BuiltTree(nodes, nodes.apply)

    def _create_tree_arguments(self, n_features: int) -> tuple[Any, ...]:
        """Return the arguments of `_tree.Tree` in the installed version of scikit-learn."""
        n_outputs = len(self._class_counts)
        if not _TREE_TAKES_CATEGORY_COUNTS:
            return n_features, self._class_counts, n_outputs
        category_counts = np.full(n_features, _NUMERIC_FEATURE, dtype=np.intp)
        return n_features, self._class_counts, n_outputs, category_counts
