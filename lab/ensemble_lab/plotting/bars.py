"""Horizontal bar charts. The first bar is at the top."""

from collections.abc import Mapping, Sequence

import numpy as np

from ensemble_lab.plotting.figure import (
    Axis,
    Figure,
    Layer,
    TickFormatter,
    create_line_layer,
    create_multiline_layer,
    create_rectangle_layer,
    create_scatter_layer,
    create_value_axis,
    format_tick_label,
)
from ensemble_lab.plotting.theme import TEXT_COLOR
from ensemble_lab.utils.arrays import Array

_TICK_COUNT = 5

# Vertical lengths, in units of the distance between two categories.
_BAR_HEIGHT = 0.72
_GROUP_HEIGHT = 0.76
_STACK_HEIGHT = 0.6
_ERROR_BAR_OFFSET = 0.16
_MARKER_OFFSET = -0.08


def create_bar_figure(
    names: Sequence[str],
    values: Array,
    colors: Sequence[str],
    baseline: float,
    label: str,
    format_tick: TickFormatter = format_tick_label,
) -> Figure:
    """Return one bar per name, and a dashed vertical line at `baseline`."""
    centers = _get_bar_centers(names)
    x_axis = create_value_axis([0, values, np.nan_to_num(baseline)], label, _TICK_COUNT, format_tick)
    y_axis = _create_category_axis(names)
    bottoms, tops = centers - _BAR_HEIGHT / 2, centers + _BAR_HEIGHT / 2
    layers = {
        "bars": create_rectangle_layer(0, values, bottoms, tops, list(colors)),
        "level": create_line_layer([baseline, baseline], y_axis.span, TEXT_COLOR, 1.6, "dashed"),
    }
    return Figure(x_axis, y_axis, layers)


def create_grouped_bar_figure(
    names: Sequence[str], proportions_by_color: Mapping[str, Array], label: str, format_tick: TickFormatter
) -> Figure:
    """Return a group of bars per name, with one bar per colour, on an axis from 0 to 1."""
    group_tops = _get_bar_centers(names) + _GROUP_HEIGHT / 2
    bar_height = _GROUP_HEIGHT / len(proportions_by_color)
    layers = {}
    for index, (color, proportions) in enumerate(proportions_by_color.items()):
        tops = group_tops - bar_height * index
        bottoms = group_tops - bar_height * (index + 1)
        layers[f"bars{index}"] = create_rectangle_layer(0, proportions, bottoms, tops, color)
    x_axis = create_value_axis([0, 1], label, _TICK_COUNT, format_tick)
    return Figure(x_axis, _create_category_axis(names), layers)


def create_stacked_bar_figure(
    names: Sequence[str],
    segments_by_color: Mapping[str, tuple[Array, Array]],
    marker_values: Array | None,
    label: str,
) -> Figure:
    """Return one stacked bar per name. A segment is a pair of arrays: lengths and standard errors.

    A diamond is drawn at each of `marker_values`. If that is None, the error bars are omitted too.
    """
    centers = _get_bar_centers(names)
    bottoms, tops = centers - _STACK_HEIGHT / 2, centers + _STACK_HEIGHT / 2
    ends = np.zeros(len(names))
    segments = {}
    error_bars = {}
    for index, (color, (lengths, errors)) in enumerate(segments_by_color.items()):
        starts = ends
        ends = starts + np.maximum(lengths, 0)
        segments[f"part{index}"] = create_rectangle_layer(starts, ends, bottoms, tops, color)
        error_bars[f"error{index}"] = _create_error_bars(ends, errors, centers + _ERROR_BAR_OFFSET)
    y_axis = _create_category_axis(names)
    if marker_values is None:
        return Figure(create_value_axis([0, ends], label, _TICK_COUNT), y_axis, segments)
    markers = create_scatter_layer(marker_values, centers + _MARKER_OFFSET, TEXT_COLOR, 14, "diamond")
    x_axis = create_value_axis([0, ends, marker_values], label, _TICK_COUNT)
    return Figure(x_axis, y_axis, {**segments, **error_bars, "marks": markers})


def _get_bar_centers(names: Sequence[str]) -> Array:
    return -np.arange(len(names), dtype=float)


def _create_category_axis(names: Sequence[str]) -> Axis:
    ticks = {-float(index): name for index, name in enumerate(names)}
    return Axis((0.4 - len(names), 0.6), "", ticks)


def _create_error_bars(x_values: Array, errors: Array, y_values: Array) -> Layer:
    """Return a horizontal line from x − error to x + error, clipped at 0."""
    paths = [
        np.array([[max(x - error, 0), y], [x + error, y]])
        for x, error, y in zip(x_values, errors, y_values, strict=True)
    ]
    return create_multiline_layer(paths, TEXT_COLOR, 1.4)
