"""A figure as plain data that a worker process can build, with factories for its axes and layers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from ensemble_lab.datasets.projection import Span
from ensemble_lab.plotting.legend import LegendEntry
from ensemble_lab.plotting.theme import TEXT_COLOR
from ensemble_lab.utils.arrays import Array

TickFormatter = Callable[[float], str]

_OBJECT_BYTES = 70  # the estimated size of a Python string or number
_STEP_TOLERANCE = 1e-9  # the rounding error allowed in a multiple of a tick step
_MIN_RELATIVE_WIDTH = 1e-12  # values with a smaller relative range count as constant
_AXIS_PADDING = 0.025  # as a fraction of the span
_MIN_GROUPED_TICK = 10_000  # integers from here on get thousands separators
_MAX_GROUPED_TICK = 1e13
_DATE_TICK_COUNT = 3
_SECONDS_PER_DAY = 86_400
_DATE_UNITS_PER_DAY = (1, 24, 1440)  # days, hours, minutes
_LABEL_PADDING = 0.03  # above and below the end labels, as a fraction of the y span
_MAX_LABEL_EXTENT = 0.94  # the fraction of the y span that this padding leaves


class Layer(NamedTuple):
    glyph: str  # the name of a Bokeh glyph
    properties: dict[str, Any]  # arrays and lists are data columns; all other values are style


class LineLabel(NamedTuple):
    """A label, and the end point of the line that it names."""

    text: str
    x: float
    y: float
    color: str


@dataclass(frozen=True)
class Axis:
    span: Span
    label: str = ""
    ticks: dict[float, str] | None = None  # labels by position; None hides the axis
    grid: bool = False


@dataclass(frozen=True)
class Figure:
    """Two axes and named layers, which are drawn in order."""

    x: Axis
    y: Axis
    layers: dict[str, Layer]
    label_margin: int = 0  # pixels to the right of the plot area, for the lines' labels
    tooltip_labels: tuple[str, ...] = ()  # the tooltip of each image value, or of each point of a curve
    # Only exported slides use the remaining fields.
    legend: Sequence[LegendEntry] = ()  # used if the chart has no legend
    aspect: float | None = None  # the plot area's width / height, if that is fixed
    shows_data: bool = True  # False for the graph of a formula

    @property
    def nbytes(self) -> int:
        total = _OBJECT_BYTES * len(self.tooltip_labels)
        for layer in self.layers.values():
            for value in layer.properties.values():
                items = value if isinstance(value, list | tuple) else [value]
                total += sum(getattr(item, "nbytes", _OBJECT_BYTES) for item in items)
        return total


def format_tick_label(value: float) -> str:
    # 13 digits remove the rounding error of a multiple of a step. Adding 0 turns -0.0 into 0.0.
    value = float(f"{value:.13g}") + 0
    if _MIN_GROUPED_TICK <= abs(value) < _MAX_GROUPED_TICK and value == round(value):
        return f"{value:,.0f}"
    return f"{value:.13g}"


def format_percent(value: float) -> str:
    return f"{100 * value + 0:.4g}%"  # adding 0 turns -0.0 into 0.0


def choose_tick_step(width: float, tick_count: int) -> float:
    """Return the smallest step of 1, 2 or 5 times a power of ten that covers `width` in `tick_count`."""
    exact_step = (width or 1.0) / tick_count
    power = 10.0 ** math.floor(math.log10(exact_step))
    min_step = exact_step * 0.999  # allows for rounding error
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= min_step)


def create_ticked_axis(
    span: Span,
    label: str,
    tick_count: int = 6,
    format_tick: TickFormatter = format_tick_label,
    grid: bool = False,
) -> Axis:
    """Return an axis over `span` with about `tick_count` ticks at round values."""
    low, high = span
    step = choose_tick_step(high - low, tick_count)
    first_multiple = math.ceil(low / step - _STEP_TOLERANCE)
    last_multiple = math.floor(high / step + _STEP_TOLERANCE)
    positions = [multiple * step for multiple in range(first_multiple, last_multiple + 1)]
    return Axis(span, label, {position: format_tick(position) for position in positions}, grid)


def create_date_axis(span: Span, label: str, format_tick: TickFormatter) -> Axis:
    """Return an axis in days, with ticks on whole days or, if `span` is short, hours, minutes or seconds."""
    low, high = span
    width = high - low
    fitting_units = (count for count in _DATE_UNITS_PER_DAY if width * count >= _DATE_TICK_COUNT)
    units_per_day = next(fitting_units, _SECONDS_PER_DAY)
    step = max(1, choose_tick_step(width * units_per_day, _DATE_TICK_COUNT)) / units_per_day
    positions = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
    return Axis(span, label, {position: format_tick(position) for position in positions.tolist()})


def create_value_axis(
    arrays: Sequence[Any],
    label: str,
    tick_count: int = 6,
    format_tick: TickFormatter = format_tick_label,
    min_step: float = 0.0,
    ceiling: float = math.inf,
) -> Axis:
    """Return an axis that covers the finite values of `arrays`, up to `ceiling`.

    Its limits are multiples of a round step, so that small changes in the values do not move it.
    """
    values = np.concatenate([np.ravel(array) for array in arrays]).astype(float)
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    is_constant = high - low <= _MIN_RELATIVE_WIDTH * abs(high)
    width = abs(high) if is_constant else high - low
    step = max(min_step, choose_tick_step(width, tick_count))

    low = math.floor(low / step + _STEP_TOLERANCE) * step
    high = math.ceil(high / step - _STEP_TOLERANCE) * step
    high = min(max(high, low + step), ceiling)
    low = min(low, high - step)
    padding = _AXIS_PADDING * (high - low)
    # Rounding outwards can add one step at each end.
    return create_ticked_axis((low - padding, high + padding), label, tick_count + 2, format_tick, grid=True)


def _to_column(values: Any) -> Array:
    return np.array(values, dtype=float, ndmin=1)


def create_line_layer(
    x: Any, y: Any, color: str, width: float = 2.5, dash: str = "solid", alpha: float = 1.0
) -> Layer:
    style = {
        "line_color": color,
        "line_width": width,
        "line_dash": dash,
        "line_alpha": alpha,
        "line_join": "round",
    }
    return Layer("Line", {"x": _to_column(x), "y": _to_column(y), **style})


def create_multiline_layer(
    paths: Sequence[Array], color: str, width: float = 1.5, dash: str = "solid", alpha: float = 1.0
) -> Layer:
    """Join `paths`, each with shape (n_points, 2), into one line that NaN points interrupt."""
    separator = np.full((1, 2), np.nan)
    pieces = [separator]
    for path in paths:
        pieces += [path, separator]
    x, y = np.concatenate(pieces).T
    return create_line_layer(x, y, color, width, dash, alpha)


def create_area_layer(x: Any, lower: Any, upper: Any, color: str, alpha: float = 0.18) -> Layer:
    columns = {"x": _to_column(x), "y1": _to_column(lower), "y2": _to_column(upper)}
    return Layer("VArea", {**columns, "fill_color": color, "fill_alpha": alpha})


def create_scatter_layer(
    x: Any, y: Any, color: Any, size: Any = 7, marker: str = "circle", **style: Any
) -> Layer:
    style = {"fill_color": color, "line_color": "white", "line_width": 0.7, "fill_alpha": 1.0, **style}
    return Layer("Scatter", {"x": _to_column(x), "y": _to_column(y), "size": size, "marker": marker, **style})


def create_rectangle_layer(
    left: Any, right: Any, bottom: Any, top: Any, color: Any, outline: str | None = None
) -> Layer:
    """Return one rectangle per element of the sides, which are broadcast against each other."""
    left, right, bottom, top = map(_to_column, np.broadcast_arrays(left, right, bottom, top))
    columns = {"left": left, "right": right, "bottom": bottom, "top": top}
    return Layer("Quad", {**columns, "fill_color": color, "line_color": outline, "line_width": 2})


def create_image_layer(color_indices: Array, x_span: Span, y_span: Span, palette: tuple[str, ...]) -> Layer:
    """Return an image of indices into `palette`. Row 0 of `color_indices` is at the bottom."""
    left, right = x_span
    bottom, top = y_span
    extent = {"x": left, "y": bottom, "dw": right - left, "dh": top - bottom}
    return Layer("Image", {"image": [np.ascontiguousarray(color_indices)], "palette": palette, **extent})


def create_text_layer(x: Any, y: Any, texts: Sequence[str], color: Any = TEXT_COLOR, **style: Any) -> Layer:
    style = {"text_color": color, "text_font_size": "13px", "text_baseline": "middle", **style}
    return Layer("Text", {"x": _to_column(x), "y": _to_column(y), "text": list(texts), **style})


def create_end_labels(
    x_axis: Axis, y_axis: Axis, labels: Sequence[LineLabel], spacing: float = 0.08
) -> dict[str, Layer]:
    """Return `labels` to the right of the plot area, and a leader from each to the end of its line.

    `spacing` is the minimum distance between labels, as a fraction of the y span.
    """
    labels = sorted((label for label in labels if math.isfinite(label.y)), key=lambda label: label.y)
    texts = [label.text for label in labels]
    colors = [label.color for label in labels]
    line_x = _to_column([label.x for label in labels])
    line_y = np.clip([label.y for label in labels], *y_axis.span)
    label_x = np.full(len(labels), x_axis.span[1])
    label_y = _separate_positions(line_y, y_axis.span, spacing)
    leaders = {"x0": line_x, "y0": line_y, "x1": label_x, "y1": label_y}
    return {
        "leaders": Layer("Segment", {**leaders, "line_color": colors, "line_width": 1, "line_alpha": 0.7}),
        "labels": create_text_layer(label_x, label_y, texts, colors, x_offset=3, text_font_style="bold"),
    }


def _separate_positions(positions: Array, span: Span, spacing: float) -> Array:
    """Move sorted `positions` as little as possible, so that they are `spacing` apart and within `span`."""
    if not len(positions):
        return positions
    low, high = span
    spacing = min(spacing, _MAX_LABEL_EXTENT / len(positions))
    offsets = spacing * (high - low) * np.arange(len(positions))
    # With the offsets subtracted, the only constraint is that the positions do not decrease.
    fitted = isotonic_regression(positions - offsets).x
    padding = _LABEL_PADDING * (high - low)
    return np.asarray(np.clip(fitted, low + padding, high - padding - offsets[-1]) + offsets)
