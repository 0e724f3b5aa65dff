"""A fitted decision tree. Only this module reads scikit-learn's `tree_`."""

import numpy as np

from ensemble_lab.estimators.tree.builder import BuiltTree
from ensemble_lab.estimators.tree.encoding import IDENTITY, InputEncoding
from ensemble_lab.utils.arrays import Array

_NODE_BYTES = 96  # in scikit-learn 1.10


class FittedTree:
    """A tree as arrays indexed by node. The root is node 0. A leaf's children and feature are negative."""

    __slots__ = ("_apply", "_class_codes", "_nodes", "_values", "encoding")

    def __init__(
        self,
        built_tree: BuiltTree,
        values: Array,
        encoding: InputEncoding = IDENTITY,
        class_codes: Array | None = None,
    ) -> None:
        """`values` has one column per node.

        If `class_codes` is set, the value of class k is `values[class_codes[k]]`. `values` can then be a view
        of scikit-learn's array, which saves a copy.
        """
        self._nodes, self._apply = built_tree
        self.encoding = encoding
        self._values = values
        self._class_codes = class_codes

    @property
    def values(self) -> Array:
        """Each node's prediction, with shape (n_outputs, n_nodes)."""
        return self._values if self._class_codes is None else self._values[self._class_codes]

    @property
    def feature(self) -> Array:
        return np.asarray(self._nodes.feature)

    @property
    def threshold(self) -> Array:
        """Each node's threshold, on the scale of `encode_inputs`. Values less than or equal to it go left."""
        return np.asarray(self._nodes.threshold)

    @property
    def children_left(self) -> Array:
        return np.asarray(self._nodes.children_left)

    @property
    def children_right(self) -> Array:
        return np.asarray(self._nodes.children_right)

    @property
    def missing_goes_left(self) -> Array:
        return np.asarray(self._nodes.missing_go_to_left)

    @property
    def weighted_n_node_samples(self) -> Array:
        return np.asarray(self._nodes.weighted_n_node_samples)

    @property
    def impurity(self) -> Array:
        return np.asarray(self._nodes.impurity)

    @property
    def n_nodes(self) -> int:
        return int(self._values.shape[1])

    @property
    def n_leaves(self) -> int:
        return (self.n_nodes + 1) // 2

    @property
    def depth(self) -> int:
        return int(self._nodes.max_depth)

    @property
    def nbytes(self) -> int:
        copied_value_bytes = self._values.nbytes if self._values.flags.owndata else 0
        return int(self.n_nodes * _NODE_BYTES + self._nodes.value.nbytes + copied_value_bytes)

    def encode_inputs(self, inputs: Array) -> Array:
        """Return the inputs on the scale of this tree's thresholds."""
        return self.encoding(inputs)

    def apply(self, encoded_inputs: Array) -> Array:
        """Return the index of each row's leaf."""
        return self._apply(encoded_inputs)

    def predict(self, inputs: Array) -> Array:
        return self.predict_encoded(self.encode_inputs(inputs))

    def predict_encoded(self, encoded_inputs: Array) -> Array:
        leaves = self.apply(encoded_inputs)
        if self._class_codes is None:
            return np.asarray(self._values.take(leaves, axis=1))
        # `_values` is a transposed view, so take from its contiguous base.
        values_by_code = self._values.T.take(leaves, axis=0).T
        return np.asarray(values_by_code[self._class_codes])

    def goes_left(self, node: int, encoded_inputs: Array) -> Array:
        """Return a mask of the rows that the split at `node` sends to its left child."""
        values = encoded_inputs[:, self.feature[node]].astype(float)
        is_missing_on_left = np.isnan(values) & (self.missing_goes_left[node] > 0)
        return np.asarray((values <= self.threshold[node]) | is_missing_on_left)

    def trace_decision_path(self, point: Array) -> list[int]:
        """Return the nodes from the root to the leaf of `point`, which has shape (1, n_features)."""
        encoded_point = self.encode_inputs(point)
        node = 0
        path = [node]
        while self.children_left[node] >= 0:
            children = self.children_left if self.goes_left(node, encoded_point)[0] else self.children_right
            node = int(children[node])
            path.append(node)
        return path

    def compute_impurity_decrease(self, n_features: int) -> Array:
        """Return the total decrease in weighted impurity from the splits on each feature."""
        weighted_impurity = self.impurity * self.weighted_n_node_samples
        is_split = self.children_left >= 0
        left_impurity = weighted_impurity[self.children_left[is_split]]
        right_impurity = weighted_impurity[self.children_right[is_split]]
        decreases = weighted_impurity[is_split] - left_impurity - right_impurity
        return np.bincount(self.feature[is_split], decreases, minlength=n_features).astype(float)

    def compute_feature_importances(self, n_features: int) -> Array:
        """Return the impurity decreases normalized to sum to 1, or zeros if the tree has no split."""
        decreases = self.compute_impurity_decrease(n_features)
        return np.asarray(decreases / (decreases.sum() or 1))
