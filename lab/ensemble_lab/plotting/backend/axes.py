"""Draw a figure on an `Axes`, and shrink the `Axes` until its ticks and labels fit its initial position."""

import math
from collections.abc import Mapping
from itertools import pairwise, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as MatplotlibAxis
from matplotlib.transforms import Bbox

from ensemble_lab.plotting.backend.layers import draw_layers
from ensemble_lab.plotting.backend.text import (
    SMALL_SIZE,
    TEXT_SIZE,
    TextStyle,
    measure_width,
    replace_control_characters,
    truncate_text,
)
from ensemble_lab.plotting.figure import Figure
from ensemble_lab.plotting.theme import BORDER_COLOR, MUTED_COLOR

_PAGE_CHART_SIZE = 270  # pixels: the chart that line widths and marker sizes are chosen for
_X_AXIS_HEIGHT = 60  # of the tick labels and the axis label together
_MIN_LABEL_SIZE = 12


def get_size(axes: Axes) -> tuple[float, float]:
    """Return the width and height of `axes` in points."""
    points_per_pixel = 72 / axes.figure.dpi
    return points_per_pixel * axes.bbox.width, points_per_pixel * axes.bbox.height


def draw_figure(axes: Axes, figure: Figure) -> None:
    bounds = axes.bbox.frozen()
    max_width, max_height = get_size(axes)
    scale = float(np.clip(min(max_width, max_height) / _PAGE_CHART_SIZE, 0.8, 1.6))
    draw_layers(axes, figure.layers, scale)

    axes.set(xlim=figure.x.span, ylim=figure.y.span, axisbelow=True, facecolor="white", anchor="N")
    axes.set_box_aspect(1 / figure.aspect if figure.aspect else None)
    axes.spines[:].set(visible=False, color=BORDER_COLOR)
    for axis, side, chart_axis in ((axes.xaxis, "bottom", figure.x), (axes.yaxis, "left", figure.y)):
        axes.spines[side].set_visible(chart_axis.ticks is not None)
        axis.set_tick_params(
            color=BORDER_COLOR, length=5, pad=4, gridOn=chart_axis.grid, grid_color=BORDER_COLOR
        )
        _set_label(axis, chart_axis.label, math.inf)

    # Every bar keeps its name, so the font shrinks if there are many.
    x_ticks, y_ticks = figure.x.ticks or {}, figure.y.ticks or {}
    row_height = (max_height - _X_AXIS_HEIGHT) / max(len(y_ticks), 1)
    y_style = TextStyle(float(np.clip(0.95 * row_height, 1, TEXT_SIZE)), MUTED_COLOR)
    y_ticks = {value: truncate_text(label, 0.45 * max_width, y_style) for value, label in y_ticks.items()}
    _set_ticks(axes.yaxis, y_ticks, y_style)

    # The ticks depend on the size of the axes and the size depends on the ticks, so there are two passes.
    for _ in range(2):
        width, _height = get_size(axes)
        spaced_ticks, x_style = _space_ticks(x_ticks, width / np.ptp(figure.x.span))
        _set_ticks(axes.xaxis, spaced_ticks, x_style)
        _fit_within(axes, bounds)

    # An axis label is centred on the axes, and may extend to the nearer edge of the bounds.
    center = axes.bbox.get_points().mean(axis=0)
    clearances = np.minimum(center - bounds.min, bounds.max - center) * 72 / axes.figure.dpi
    _set_label(axes.xaxis, figure.x.label, 2 * clearances[0])
    _set_label(axes.yaxis, figure.y.label, 2 * clearances[1])


def _fit_within(axes: Axes, bounds: Bbox) -> None:
    """Position `axes` so that, with its ticks and labels, it fills `bounds`, which is in pixels."""
    outer = axes.get_tightbbox(bbox_extra_artists=list(axes.texts), for_layout_only=True)
    assert outer is not None
    margins = outer.get_points() - axes.bbox.get_points()
    lower_left, upper_right = bounds.get_points() - margins
    upper_right = np.maximum(upper_right, lower_left + 0.1 * np.array(bounds.size))
    axes.set_position(Bbox([lower_left, upper_right]).transformed(axes.figure.transFigure.inverted()))
    axes.apply_aspect()


def _set_ticks(axis: MatplotlibAxis, ticks: Mapping[float, str], style: TextStyle) -> None:
    labels = [replace_control_characters(label) for label in ticks.values()]
    axis.set_tick_params(labelsize=style.size, labelcolor=style.color)
    axis.set_ticks(list(ticks), labels, **style.to_kwargs())


def _set_label(axis: MatplotlibAxis, label: str, max_length: float) -> None:
    """Set the axis label. If it is longer than `max_length`, reduce its font and then truncate it."""
    style = TextStyle()
    while style.size > _MIN_LABEL_SIZE and measure_width(label, style) > max_length:
        style = TextStyle(style.size - 1)
    axis.set_label_text(truncate_text(label, max_length, style), **style.to_kwargs())


def _space_ticks(ticks: Mapping[float, str], points_per_unit: float) -> tuple[dict[float, str], TextStyle]:
    """Return horizontal ticks whose labels do not overlap, by using a smaller font or omitting labels."""
    values = sorted(ticks)
    for step, size in product(range(1, len(values) + 2), (TEXT_SIZE, SMALL_SIZE)):
        style = TextStyle(size, MUTED_COLOR)
        labelled = values[::step]
        if all(
            points_per_unit * (right - left) >= measure_width(f"{ticks[left]}  {ticks[right]}", style) / 2
            for left, right in pairwise(labelled)
        ):
            break
    return {value: ticks[value] if value in labelled else "" for value in values}, style
