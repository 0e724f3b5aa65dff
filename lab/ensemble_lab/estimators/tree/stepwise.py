"""A tree that grows one split at a time, at splits that a student or scikit-learn chooses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.estimators.tree.learner import TreeLearner
from ensemble_lab.estimators.tree.levels import LevelOrderer, find_nominal_columns
from ensemble_lab.estimators.tree.moves import Move
from ensemble_lab.estimators.tree.splits import (
    CandidateSplits,
    Split,
    compute_impurity,
    find_best_split,
    list_candidate_splits,
)
from ensemble_lab.metrics.scoring import to_class_probabilities
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.random_state import RandomStream

_NODE_BYTES = 1000
_FEATURE_INDEX_BYTES = 8


@dataclass(eq=False)
class StepwiseNode:
    number: int  # from 1, in order of creation
    path: tuple[int, ...]  # from the root: 0 for left, 1 for right
    rows: Array  # the indices of its training rows
    value: Array  # its prediction, with shape (n_outputs, 1)
    impurity: float
    candidate_features: tuple[int, ...] = ()  # the features that its split may use
    best_split: Split | None = None  # on `candidate_features`; None if the node must remain a leaf
    split: Split | None = None  # the split that was applied
    children: tuple[StepwiseNode, ...] = ()

    @property
    def gain(self) -> float:
        """The impurity decrease of `best_split`, multiplied by the node's row count."""
        if self.best_split is None:
            return 0.0
        return len(self.rows) * (self.impurity - self.best_split.impurity)


class StepwiseTree:
    """A tree that starts as one leaf and grows by `apply_moves`. `seed` draws the candidate features."""

    def __init__(self, data: Dataset, learner: TreeLearner, seed: int) -> None:
        self.data = data
        self.learner = learner
        self._seed = seed
        self._outputs = data.task.encode_targets(data.train.y)  # shape (n_outputs, n_rows)
        self._targets = self._outputs.T  # shape (n_rows, n_classes or 1)
        if data.task.is_classification:
            self._targets = to_class_probabilities(self._outputs).T
        self.order = None
        if find_nominal_columns(data):
            self.order = LevelOrderer(data, data.train).fit(self._outputs, np.ones(len(data.train)))
        self.inputs = self.ranked(data.train.inputs)
        self.nodes: list[StepwiseNode] = []
        self.split_nodes: list[StepwiseNode] = []  # in the order in which they were split
        self.move_count = 0  # the moves that split at least one leaf
        self._add_node((), np.arange(len(data.train)))

    def ranked(self, inputs: Array) -> Array:
        """Return `inputs` with each nominal level replaced by its rank in this tree's order."""
        return inputs if self.order is None else self.order(inputs)

    @property
    def splittable_leaves(self) -> list[StepwiseNode]:
        return [node for node in self.nodes if node.best_split and not node.children]

    def select_leaf(self, number: int = 0) -> StepwiseNode | None:
        """Return leaf `number` if it can be split, or else the leaf with the largest gain.

        The latter is the order in which scikit-learn splits leaves under `max_leaf_nodes`.
        """
        leaves = self.splittable_leaves
        for leaf in leaves:
            if leaf.number == number:
                return leaf
        # Round the gain, so that a tie goes to the oldest leaf on every machine.
        return max(leaves, key=lambda leaf: float(f"{leaf.gain:.9g}"), default=None)

    def list_splits(self, node: StepwiseNode, feature: int) -> CandidateSplits:
        rows = node.rows
        return list_candidate_splits(self.inputs[rows], self._targets[rows], feature, self.learner.min_leaf)

    def list_excluded_features(self, node: StepwiseNode) -> list[int]:
        return sorted(set(range(len(self.data.features))) - set(node.candidate_features))

    def find_best_split(self, node: StepwiseNode, features: Iterable[int]) -> Split | None:
        rows = node.rows
        return find_best_split(self.inputs[rows], self._targets[rows], list(features), self.learner.min_leaf)

    def resolve_move(self, node: StepwiseNode, move: Move) -> Split:
        """Return the split that `move` requests in a splittable leaf, or the nearest valid one.

        If the requested feature has no valid split, try the plotted features and then the other candidates.
        """
        assert node.best_split is not None
        if move.kind != "manual":
            return node.best_split
        plotted_features = self.data.projection.axes or ()
        preferred_features = (move.feature - 1, *plotted_features, *node.candidate_features)
        splits_by_feature = (
            self.list_splits(node, feature)
            for feature in preferred_features
            if feature in node.candidate_features
        )
        splits = next(splits for splits in splits_by_feature if len(splits))
        if not move.position:
            return splits[len(splits) // 2]
        return splits[min(move.position, len(splits)) - 1]

    def apply_moves(self, moves: Iterable[Move]) -> Iterator[None]:
        """Apply `moves` in order, and yield after each split."""
        for move in moves:
            if self.splittable_leaves:
                self.move_count += 1
            while leaf := self.select_leaf(move.leaf):
                self._split_leaf(leaf, self.resolve_move(leaf, move))
                yield
                if move.kind != "all":
                    break

    def staged_predict(self, inputs: Array) -> Iterator[Array]:
        """Yield the predictions, of shape (n_outputs, n_points), before the first split and after each one.

        Every item is the same array, updated in place.
        """
        ranked_inputs = self.ranked(inputs)
        root = self.nodes[0]
        predictions = root.value.repeat(len(inputs), axis=1)
        points_by_leaf = {root: np.arange(len(inputs))}
        yield predictions
        for node in self.split_nodes:
            assert node.split is not None
            points = points_by_leaf.pop(node)
            goes_left = node.split.goes_left(ranked_inputs[points])
            left_child, right_child = node.children
            for child, child_points in (left_child, points[goes_left]), (right_child, points[~goes_left]):
                points_by_leaf[child] = child_points
                predictions[:, child_points] = child.value
            yield predictions

    def predict(self, inputs: Array) -> Array:
        *_, predictions = self.staged_predict(inputs)
        return predictions

    @property
    def nbytes(self) -> int:
        node_bytes = sum(
            _NODE_BYTES + node.rows.nbytes + _FEATURE_INDEX_BYTES * len(node.candidate_features)
            for node in self.nodes
        )
        return self.inputs.nbytes + self._targets.nbytes + node_bytes

    def _split_leaf(self, leaf: StepwiseNode, split: Split) -> None:
        goes_left = split.goes_left(self.inputs[leaf.rows])
        left_child = self._add_node((*leaf.path, 0), leaf.rows[goes_left])
        right_child = self._add_node((*leaf.path, 1), leaf.rows[~goes_left])
        leaf.split = split
        leaf.children = left_child, right_child
        self.split_nodes.append(leaf)

    def _add_node(self, path: tuple[int, ...], rows: Array) -> StepwiseNode:
        targets = self._targets[rows]
        is_pure = (targets == targets[0]).all()
        node = StepwiseNode(
            number=len(self.nodes) + 1,
            path=path,
            rows=rows,
            value=self._outputs[:, rows].mean(axis=1, keepdims=True),
            impurity=0.0 if is_pure else compute_impurity(targets),
        )
        if not is_pure and len(path) != self.learner.max_depth:
            node.candidate_features = self._draw_candidate_features(node)
            node.best_split = self.find_best_split(node, node.candidate_features)
        self.nodes.append(node)
        return node

    def _draw_candidate_features(self, node: StepwiseNode) -> tuple[int, ...]:
        """Draw `max_features` features and, as scikit-learn does, continue until one is not constant."""
        n_features = len(self.data.features)
        generator = RandomStream.FEATURES.create_generator(self._seed, len(node.path), *node.path)
        draw_order = generator.permutation(n_features)

        inputs = self.inputs[node.rows]
        equals_first_row = (inputs == inputs[0]) | (np.isnan(inputs) & np.isnan(inputs[0]))
        is_varying = ~equals_first_row.all(axis=0)
        first_varying_position = int(is_varying[draw_order].argmax())
        n_drawn = max(self.learner.max_features or n_features, first_varying_position + 1)
        return tuple(sorted(draw_order[:n_drawn].tolist()))
