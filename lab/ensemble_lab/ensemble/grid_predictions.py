"""Predict on the grid of a dataset's projection. A curve's grid has one row."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.ensemble.base import predict_each, sum_predictions
from ensemble_lab.ensemble.boosting import BoostingStage
from ensemble_lab.estimators.base import FittedEstimator
from ensemble_lab.estimators.tree.fitted_tree import FittedTree
from ensemble_lab.estimators.tree.regions import sum_leaf_rectangles
from ensemble_lab.utils.arrays import Array

MAP_SIZE = 200
# For costly predictions: hidden features that vary over the grid, and learners other than trees.
COARSE_MAP_SIZE = 100
_MAX_GRID_INPUT_VALUES = 4_000_000  # cells × features, if hidden features vary over the grid


def sum_grid_predictions(data: Dataset, members: Sequence[FittedEstimator], size: int = MAP_SIZE) -> Array:
    """Return the sum of the members' predictions, with shape (n_outputs, height, width)."""
    projection = data.projection
    trees = [member for member in members if isinstance(member, FittedTree) and member.encoding.order is None]
    is_flat_slice = projection.get_hidden_features is None and not projection.is_curve
    if trees and is_flat_slice and projection.axes is not None:
        # Each leaf is a rectangle of cells, which is faster to fill than to predict.
        diagonal = data.encoder.transform(projection.inverse_transform(*projection.create_grid(size)))
        if (np.diff(diagonal, axis=0) >= 0).all():  # two levels may be encoded in either order
            return sum_leaf_rectangles(trees, diagonal, projection.axes)
    is_fast = projection.is_curve or isinstance(members[0], FittedTree | BoostingStage)
    max_resolution = size if is_fast else COARSE_MAP_SIZE
    return predict_on_grid(data, size, partial(sum_predictions, members), max_resolution)


def predict_each_on_grid(data: Dataset, members: Sequence[FittedEstimator], size: int) -> Array:
    """Return each member's predictions, with shape (n_members, n_outputs, height, width)."""
    return predict_on_grid(data, size, lambda inputs: np.array(predict_each(members, inputs)))


def predict_on_grid(
    data: Dataset, size: int, predict: Callable[[Array], Array], max_resolution: int = MAP_SIZE
) -> Array:
    """Call `predict` on at most `max_resolution` cells per side, and upsample the result to `size`."""
    resolution = min(size, max_resolution)
    if data.projection.get_hidden_features is not None:
        memory_limit = math.isqrt(_MAX_GRID_INPUT_VALUES // len(data.features))
        resolution = min(resolution, COARSE_MAP_SIZE, memory_limit)
    predictions = predict(data.get_grid_inputs(resolution))
    predictions = predictions.reshape(*predictions.shape[:-1], -1, resolution)
    if resolution == size:
        return predictions
    nearest_indices = ((np.arange(size) + 0.5) * resolution / size).astype(int)
    return predictions.take(nearest_indices, axis=-2).take(nearest_indices, axis=-1)
