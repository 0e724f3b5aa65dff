"""The two-dimensional surface in feature space on which a map plots predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_lab.utils.arrays import Array, ReadOnly

Span = tuple[float, float]
NO_FEATURE = -1  # the second entry of `Projection.axes` if the data has one feature

_GOLDEN_RATIO_CONJUGATE = 0.618034  # its multiples modulo 1 are a low-discrepancy sequence


@dataclass(frozen=True, eq=False)
class Projection(ReadOnly):
    """The mapping between map coordinates and feature space.

    The map position u corresponds to the feature vector `origin + u @ basis`. If `get_hidden_features` is
    set, it replaces `origin`, so the surface can be curved.
    """

    x_range: Span
    y_range: Span
    labels: tuple[str, str]  # of the horizontal and the vertical axis
    origin: Array  # (n_features,)
    basis: Array  # (2, n_features), with orthogonal rows
    axes: tuple[int, int] | None  # the indices of the plotted features, or None if the plane is oblique
    is_curve: bool = False  # whether the vertical axis is the target, in regression on one feature
    note: str = ""  # a caption that explains how the map treats the other features
    is_abstract: bool = False  # whether the coordinates have no meaningful unit
    # Maps x and y coordinates to (n_points, n_features). Only the features that are not plotted are used.
    get_hidden_features: Callable[[Array, Array], Array] | None = None
    data_x_max: float | None = None  # the largest x that the data can have, if `x_range` extends beyond it

    def create_grid(self, size: int) -> tuple[Array, Array]:
        """Return the x and y coordinates of the centers of `size` cells per side. A curve has one y."""
        x_fractions = (np.arange(size) + 0.5) / size
        y_fractions = x_fractions[:1] if self.is_curve else x_fractions
        return self.scale_position(x_fractions, y_fractions)

    def scale_position(self, x_fraction: Array | float, y_fraction: Array | float) -> tuple[Array, Array]:
        """Convert fractions of the map's width and height to map coordinates."""
        map_x = np.interp(x_fraction, (0, 1), self.x_range)
        map_y = np.interp(y_fraction, (0, 1), self.y_range)
        return np.asarray(map_x), np.asarray(map_y)

    def inverse_transform(self, map_x: Array, map_y: Array) -> Array:
        """Convert map coordinates to feature vectors, of shape (n_points, n_features)."""
        origin = self.origin
        if self.get_hidden_features is not None:
            is_plotted = self.basis.any(axis=0)
            origin = np.where(is_plotted, 0.0, self.get_hidden_features(map_x, map_y))
        return np.asarray(origin + np.column_stack([map_x, map_y]) @ self.basis)

    def inverse_transform_grid(self, size: int) -> Array:
        """Return the feature vector at each cell center of `create_grid(size)`, bottom row first."""
        map_x, map_y = np.meshgrid(*self.create_grid(size))
        return self.inverse_transform(map_x.ravel(), map_y.ravel())

    def transform(self, X: Array, y: Array) -> tuple[Array, Array]:
        """Return the map coordinates of the rows `X`. A curve uses the targets `y` as the vertical ones."""
        if self.axes is None:
            map_x, map_y = np.linalg.pinv(self.basis).T @ X.T
            return map_x, map_y
        x_feature, y_feature = self.axes
        if y_feature != NO_FEATURE:
            return X[:, x_feature], X[:, y_feature]
        if self.is_curve:
            return X[:, x_feature], y
        # Classification on one feature: jitter the points vertically, within [0.1, 0.9], to reduce overlap.
        jitter = np.arange(len(y)) * _GOLDEN_RATIO_CONJUGATE % 1
        return X[:, x_feature], 0.1 + 0.8 * jitter


def create_aligned_projection(
    ranges: tuple[Span, Span],
    labels: tuple[str, str],
    fixed_values: Array,
    axes: tuple[int, int],
    **fields: Any,
) -> Projection:
    """Create the plane along the features `axes`, with every other feature at its entry in `fixed_values`."""
    feature_indices = np.arange(len(fixed_values))
    basis = (np.array(axes)[:, None] == feature_indices).astype(float)
    origin = np.where(basis.any(axis=0), 0.0, fixed_values)
    return Projection(*ranges, labels, origin, basis, axes, **fields)
