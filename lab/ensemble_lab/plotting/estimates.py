"""Line charts of estimates. One that is negative or below its standard error is drawn as an upper bound."""

from collections.abc import Iterable, Sequence

import numpy as np

from ensemble_lab.metrics.scoring import Estimate
from ensemble_lab.plotting.curves import Series
from ensemble_lab.plotting.figure import Axis, Layer, create_scatter_layer
from ensemble_lab.utils.arrays import Array

UNRESOLVED_NOTE = "Estimates below their own standard error are left out; ▽ marks an upper bound."


def get_resolved_values(estimates: Iterable[Estimate]) -> Array:
    """Return the values, with NaN for each estimate that is not resolved."""
    return np.array([estimate.value if estimate.is_resolved else np.nan for estimate in estimates])


def get_values_or_bounds(estimates: Iterable[Estimate]) -> Array:
    """Return the values, with the upper bound of each estimate that is not resolved."""
    return np.array(
        [estimate.value if estimate.is_resolved else estimate.upper_bound for estimate in estimates]
    )


def describe_unresolved(estimates: Iterable[Estimate]) -> str:
    """Return a sentence to append to a chart's note, with its leading space, or ""."""
    return "" if all(estimate.is_resolved for estimate in estimates) else f" {UNRESOLVED_NOTE}"


def create_band(name: str, estimates: Sequence[Estimate], color: str) -> Series:
    """Return a band of ± one standard error at x = 0, 1, 2, …, with no height across unresolved estimates."""
    values = get_resolved_values(estimates)
    errors = np.array([estimate.standard_error for estimate in estimates])
    is_resolved = np.pad(np.isfinite(values), 1)
    # Each x has three vertices, so that the band can close on the side where its neighbour is missing.
    is_open = np.column_stack([is_resolved[:-2], is_resolved[1:-1], is_resolved[2:]])
    half_widths = np.where(is_open, errors[:, None], 0).ravel()
    centers = values.repeat(3)
    x = np.arange(len(values)).repeat(3)
    return Series(
        name, x, np.full(len(x), np.nan), color, band=(centers - half_widths, centers + half_widths)
    )


def create_bound_markers(
    x: Iterable[float], estimates: Iterable[Estimate], color: str, y_axis: Axis
) -> Layer:
    """Return a hollow triangle at the upper bound of each unresolved estimate, if that is within `y_axis`."""
    points = [
        (position, estimate.upper_bound)
        for position, estimate in zip(x, estimates, strict=True)
        if not estimate.is_resolved and estimate.upper_bound <= y_axis.span[1]
    ]
    positions, bounds = np.reshape(points, (-1, 2)).T
    return create_scatter_layer(
        positions, bounds, "white", 9, "inverted_triangle", line_color=color, line_width=1.5
    )
