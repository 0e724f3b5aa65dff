"""Line charts with a label at the end of each line, and their axes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ensemble_lab.plotting.figure import (
    Axis,
    Figure,
    Layer,
    LineLabel,
    create_area_layer,
    create_end_labels,
    create_line_layer,
    create_scatter_layer,
    create_ticked_axis,
    create_value_axis,
    format_percent,
)
from ensemble_lab.plotting.maps import clip_for_canvas
from ensemble_lab.plotting.theme import MUTED_COLOR
from ensemble_lab.utils.arrays import Array

_TICK_COUNT = 5
_LEADER_WIDTH_FRACTION = 0.035  # of the x span, for the segments that join the lines to their labels
_LABEL_PADDING_PIXELS = 10
_CHARACTER_WIDTH_PIXELS = 7.3
_SIZE_AXIS_PADDING = 0.012  # as a fraction of the largest size
_MIN_SIZE_TICK_FRACTION = 0.08  # a lower tick would overlap the tick at 1
_LOG_AXIS_PADDING = 0.04
_LOG_SIZE_TICKS = (1, 2, 5, 10, 20, 50, 100, 200, 500)


@dataclass(frozen=True)
class Series:
    """One line of a chart. `name` identifies its layer, and `label` is drawn at its end."""

    name: str
    x: Any
    y: Any
    color: str
    label: str = ""
    dash: str = "solid"
    width: float = 2.5
    band: tuple[Array, Array] | None = None  # the lower and upper bound at each x
    as_dots: bool = False
    is_reference_line: bool = False


def create_reference_line(
    name: str, x_axis: Axis, value: float, color: str, label: str, dash: str = "solid"
) -> Series:
    """Return a horizontal line at y = `value` that spans `x_axis`."""
    return Series(name, x_axis.span, [value, value], color, label, dash, width=1.6, is_reference_line=True)


def create_line_figure(
    x_axis: Axis, y_axis: Axis, all_series: Sequence[Series], overlay: dict[str, Layer] | None = None
) -> Figure:
    """Return a figure of `all_series`, with the layers of `overlay` above them."""
    layers: dict[str, Layer] = {}
    for series in all_series:
        layers |= _create_series_layers(series, y_axis)
    layers |= overlay or {}

    labels = [_create_line_label(series) for series in all_series if series.label]
    if labels:
        low, high = x_axis.span
        x_axis = replace(x_axis, span=(low, high + _LEADER_WIDTH_FRACTION * (high - low)))
    layers |= create_end_labels(x_axis, y_axis, labels)
    max_label_length = max((len(label.text) for label in labels), default=0)
    label_margin = _LABEL_PADDING_PIXELS + round(_CHARACTER_WIDTH_PIXELS * max_label_length)
    return Figure(x_axis, y_axis, layers, label_margin=label_margin)


def _create_series_layers(series: Series, y_axis: Axis) -> dict[str, Layer]:
    layers = {}
    if series.band is not None:
        is_finite = np.isfinite(series.band[0])
        lower, upper = (clip_for_canvas(bound[is_finite], y_axis.span) for bound in series.band)
        x = np.asarray(series.x)[is_finite]
        layers[f"{series.name}-band"] = create_area_layer(x, lower, upper, series.color, alpha=0.14)
    y = clip_for_canvas(np.asarray(series.y, dtype=float), y_axis.span)
    if series.as_dots:
        layers[series.name] = create_scatter_layer(series.x, y, series.color)
    else:
        layers[series.name] = create_line_layer(series.x, y, series.color, series.width, series.dash)
    return layers


def _create_line_label(series: Series) -> LineLabel:
    """Anchor the label at the last finite y. If the last y is missing, x is NaN and no leader is drawn."""
    y = np.asarray(series.y, dtype=float)
    finite_y = y[np.isfinite(y)]
    if not len(finite_y):
        return LineLabel(series.label, np.nan, np.nan, series.color)
    last_x = float(series.x[-1]) if np.isfinite(y[-1]) else np.nan
    return LineLabel(series.label, last_x, float(finite_y[-1]), series.color)


def create_current_markers(
    x: float, y_axis: Axis, y_values: Sequence[float] = (), colors: Sequence[str] = ()
) -> dict[str, Layer]:
    """Mark the current setting with a vertical line at `x`, and a dot at each of `y_values`."""
    clipped_y = clip_for_canvas(np.array(y_values), y_axis.span)
    return {
        "here": create_line_layer([x, x], y_axis.span, MUTED_COLOR, 1.2, "dotted"),
        "here-dots": create_scatter_layer([x] * len(y_values), clipped_y, list(colors), size=11),
    }


def create_size_axis(max_size: int, noun: str = "tree") -> Axis:
    """Return an axis of ensemble sizes from 1 to `max_size`, with integer ticks."""
    span = (1 - _SIZE_AXIS_PADDING * max_size, max_size * (1 + _SIZE_AXIS_PADDING))
    axis = create_ticked_axis(span, f"Number of {noun}s, B")
    assert axis.ticks is not None
    min_tick = _MIN_SIZE_TICK_FRACTION * max_size
    ticks = {size: text for size, text in axis.ticks.items() if size >= min_tick and size == round(size)}
    return Axis(axis.span, axis.label, {1: "1"} | ticks)


def create_log_size_axis(max_size: int, noun: str = "tree") -> Axis:
    """Return an axis whose coordinate is log10 of the ensemble size."""
    span = (-_LOG_AXIS_PADDING, float(np.log10(max_size)) + _LOG_AXIS_PADDING)
    ticks = {float(np.log10(size)): str(size) for size in _LOG_SIZE_TICKS if size <= max_size}
    return Axis(span, f"Number of {noun}s, B (log scale)", ticks)


def create_score_axis(all_series: Sequence[Series], label: str, is_proportion: bool) -> Axis:
    """Return a y axis that covers every line and band. Proportions are shown as percentages."""
    values = [series.y for series in all_series]
    values += [bound for series in all_series for bound in series.band or ()]
    if is_proportion:
        return create_value_axis(values, label, _TICK_COUNT, format_percent, min_step=0.01, ceiling=1)
    return create_value_axis(values, label, _TICK_COUNT)


def create_ordinal_axis(tick_labels: Sequence[str], label: str) -> Axis:
    """Return an axis with `tick_labels` at positions 0, 1, 2, …"""
    return Axis((-0.2, len(tick_labels) - 0.8), label, dict(enumerate(tick_labels)))
