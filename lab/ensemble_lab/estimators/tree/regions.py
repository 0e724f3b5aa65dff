"""Sum trees' predictions on an axis-aligned grid, on which each leaf is a rectangle of cells.

This takes time per leaf, not per cell and tree.
"""

from collections.abc import Sequence

import numpy as np

from ensemble_lab.estimators.tree.fitted_tree import FittedTree
from ensemble_lab.utils.arrays import Array

_NODES_PER_BATCH = 200_000

# The rows of an array of rectangles. Each pair bounds a half-open range of cell indices.
_LEFT, _RIGHT, _BOTTOM, _TOP = range(4)


def sum_leaf_rectangles(trees: Sequence[FittedTree], diagonal: Array, axes: tuple[int, int]) -> Array:
    """Return the summed predictions on a square grid, with shape (n_outputs, n_cells_y, n_cells_x).

    `diagonal` holds the inputs of the cells from bottom left to top right. `axes` holds the indices of the
    features along x and y. All other features are constant.
    """
    batch_size = max(1, _NODES_PER_BATCH // trees[0].n_nodes)
    batches = (trees[start : start + batch_size] for start in range(0, len(trees), batch_size))
    differences = sum(_compute_difference_array(batch, diagonal, axes) for batch in batches)
    return np.asarray(differences).cumsum(axis=1).cumsum(axis=2)[:, :-1, :-1]


def _compute_difference_array(trees: Sequence[FittedTree], diagonal: Array, axes: tuple[int, int]) -> Array:
    """Return an array whose cumulative sums along x and y are the summed predictions.

    Each leaf's value is added at two opposite corners of its rectangle, and subtracted at the other two.
    """
    leaves, (left, right, bottom, top) = _find_leaf_rectangles(trees, diagonal, axes)
    width = len(diagonal) + 1
    corner_indices = np.concatenate(
        [bottom * width + left, top * width + right, bottom * width + right, top * width + left]
    )
    leaf_values = np.concatenate([tree.values for tree in trees], axis=1)[:, leaves]
    corner_values = np.concatenate([leaf_values, leaf_values, -leaf_values, -leaf_values], axis=1)
    differences = [np.bincount(corner_indices, output, minlength=width * width) for output in corner_values]
    return np.array(differences).reshape(-1, width, width)


def _find_leaf_rectangles(
    trees: Sequence[FittedTree], diagonal: Array, axes: tuple[int, int]
) -> tuple[Array, Array]:
    """Return the leaves that cover any cell, and their rectangles, with shape (4, n_leaves).

    The nodes of all trees are numbered consecutively, and traversed together one level at a time.
    """
    node_counts = np.array([tree.n_nodes for tree in trees])
    roots = np.cumsum(node_counts) - node_counts
    feature = np.concatenate([tree.feature for tree in trees])
    threshold = np.concatenate([tree.threshold for tree in trees])
    children_left = np.concatenate([tree.children_left for tree in trees])
    children_right = np.concatenate([tree.children_right for tree in trees])
    is_leaf = children_left < 0
    offsets = roots.repeat(node_counts)
    children = np.array([children_left + offsets, children_right + offsets])
    split_cells = _find_split_cells(feature, threshold, diagonal, axes)
    lower_edges = np.where(feature == axes[1], _BOTTOM, _LEFT)

    n_cells = len(diagonal)
    nodes = roots
    rectangles = np.tile([[0], [n_cells], [0], [n_cells]], len(trees))
    leaves = []
    leaf_rectangles = []
    while len(nodes):
        is_finished = is_leaf[nodes]
        leaves.append(nodes[is_finished])
        leaf_rectangles.append(rectangles[:, is_finished])

        nodes = nodes[~is_finished]
        rectangles = _split_rectangles(rectangles[:, ~is_finished], lower_edges[nodes], split_cells[nodes])
        has_cells = (rectangles[_LEFT] < rectangles[_RIGHT]) & (rectangles[_BOTTOM] < rectangles[_TOP])
        nodes = children[:, nodes].ravel()[has_cells]
        rectangles = rectangles[:, has_cells]
    return np.concatenate(leaves), np.concatenate(leaf_rectangles, axis=1)


def _find_split_cells(feature: Array, threshold: Array, diagonal: Array, axes: tuple[int, int]) -> Array:
    """Return, for each node, the index of the first cell that goes to its right child."""
    # A split on a constant feature sends every cell to one child. "clip" allows a leaf's negative feature.
    constant_values = diagonal[0].take(feature, mode="clip")
    split_cells = np.where(constant_values <= threshold, len(diagonal), 0)
    for axis in axes:
        nodes = np.flatnonzero(feature == axis)
        split_cells[nodes] = np.searchsorted(diagonal[:, axis].astype(float), threshold[nodes], side="right")
    return np.asarray(split_cells)


def _split_rectangles(rectangles: Array, lower_edges: Array, split_cells: Array) -> Array:
    """Return the rectangles of all left children, then of all right children. Overwrite `rectangles`.

    `lower_edges` is `_LEFT` for a split along x, and `_BOTTOM` for a split along y.
    """
    upper_edges = lower_edges + 1
    columns = np.arange(len(split_cells))
    left_children = rectangles
    right_children = rectangles.copy()
    left_children[upper_edges, columns] = np.minimum(left_children[upper_edges, columns], split_cells)
    right_children[lower_edges, columns] = np.maximum(right_children[lower_edges, columns], split_cells)
    return np.concatenate([left_children, right_children], axis=1)
