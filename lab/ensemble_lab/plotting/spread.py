"""Figures of the variation between training sets: fan charts, stacked areas, heat maps and dartboards."""

from collections.abc import Mapping

import numpy as np

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.plotting import theme
from ensemble_lab.plotting.figure import (
    Axis,
    Figure,
    Layer,
    create_area_layer,
    create_image_layer,
    create_line_layer,
    create_multiline_layer,
    create_scatter_layer,
    create_ticked_axis,
)
from ensemble_lab.plotting.maps import (
    SHADE_COUNT,
    clip_for_canvas,
    create_extrapolation_layers,
    create_map_axes,
    create_truth_layers,
    create_truth_legend,
    to_shade_indices,
)
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_number

MAX_FAN_CURVES = 40

_HEAT_MAP_ZERO_COLOR = "#fcfcfd"
_MAX_DART_SIZE = 40  # in pixels
_RING_VERTEX_COUNT = 61
# In units of the dartboard's radius:
_RING_RADII = (1 / 3, 2 / 3, 1)
_DART_LIMIT = 1.04
_AXIS_LIMIT = 1.12


def create_fan_figure(data: Dataset, curves: Array, color: str, overlay: dict[str, Layer]) -> Figure:
    """Draw the first `MAX_FAN_CURVES` of `curves`, (n_replicates, n_points), and the mean of all."""
    x = data.projection.create_grid(curves.shape[1])[0]
    y_span = data.projection.y_range
    paths = [np.column_stack([x, clip_for_canvas(curve, y_span)]) for curve in curves[:MAX_FAN_CURVES]]
    mean_curve = clip_for_canvas(curves.mean(axis=0), y_span)
    layers = {
        **create_extrapolation_layers(data, y_span),
        "fan": create_multiline_layer(paths, color, width=1, alpha=0.25),
        "mean": create_line_layer(x, mean_curve, color, width=3),
        **create_truth_layers(data),
        **overlay,
    }
    return Figure(*create_map_axes(data), layers)


def create_stacked_area_figure(data: Dataset, y_axis: Axis, x: Array, terms: Mapping[str, Array]) -> Figure:
    """Stack the values of the error `terms` at `x`, with the first term at the bottom."""
    layers = create_extrapolation_layers(data, y_axis.span)
    lower = np.zeros(len(x))
    for name, values in terms.items():
        upper = clip_for_canvas(lower + np.maximum(values, 0), y_axis.span)
        layers[name] = create_area_layer(x, lower, upper, theme.TERM_COLORS[name], alpha=0.9)
        lower = upper
    x_axis, _ = create_map_axes(data)
    return Figure(x_axis, y_axis, layers)


def create_heat_map_figure(
    data: Dataset, values: Array, max_value: float, term: str, overlay: dict[str, Layer]
) -> Figure:
    """Draw `values`, (height, width), in the colour of the error `term`, on a scale from 0 to `max_value`."""
    palette = theme.interpolate_colors((_HEAT_MAP_ZERO_COLOR, theme.TERM_COLORS[term]), SHADE_COUNT)
    shades = to_shade_indices(values, (0, max_value))
    image = create_image_layer(shades, data.projection.x_range, data.projection.y_range, palette)
    layers = {"heat": image, **create_truth_layers(data), **overlay}
    tooltips = tuple(format_number(value, 2) for value in np.linspace(0, max_value, SHADE_COUNT))
    legend = [
        ("□", theme.MUTED_COLOR, "0"),
        ("■", palette[SHADE_COUNT // 2], f"{max_value / 2:g}"),
        ("■", palette[-1], f"{max_value:g} or more"),
        *create_truth_legend(data),
    ]
    return Figure(*create_map_axes(data), layers, tooltip_labels=tooltips, legend=legend, aspect=1)


def create_dartboard_figure(errors: Array, radius: float, color: str) -> Figure:
    """Plot the prediction `errors` at two query points, (n_replicates, 2), against each other.

    Coincident darts merge into one larger marker. Outliers are clipped to just outside `radius`.
    """
    angles = np.linspace(0, 2 * np.pi, _RING_VERTEX_COUNT)
    unit_circle = np.column_stack([np.cos(angles), np.sin(angles)])
    rings = [radius * fraction * unit_circle for fraction in _RING_RADII]
    relative_errors = np.clip(errors / radius, -_DART_LIMIT, _DART_LIMIT).round(3)
    darts, counts = np.unique(relative_errors * radius, axis=0, return_counts=True)
    sizes = np.minimum(8 * np.sqrt(counts), _MAX_DART_SIZE)
    mean_x, mean_y = np.clip(errors.mean(axis=0), -_DART_LIMIT * radius, _DART_LIMIT * radius)
    bias_color = theme.TERM_COLORS["bias2"]
    layers = {
        "rings": create_multiline_layer(rings, theme.TERM_COLORS["noise"], width=1.2),
        "darts": create_scatter_layer(darts[:, 0], darts[:, 1], color, sizes, fill_alpha=0.6),
        "bullseye": create_scatter_layer(
            0, 0, "white", 13, "circle_dot", line_color=theme.TEXT_COLOR, line_width=2
        ),
        "mean": create_scatter_layer(mean_x, mean_y, None, 15, "x", line_color=bias_color, line_width=3.5),
    }
    span = (-_AXIS_LIMIT * radius, _AXIS_LIMIT * radius)
    x_axis = create_ticked_axis(span, "Error at point A", tick_count=5)
    y_axis = create_ticked_axis(span, "Error at point B", tick_count=5)
    return Figure(x_axis, y_axis, layers, aspect=1)
