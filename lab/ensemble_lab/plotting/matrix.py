"""The matrix of bootstrap sample counts: how often each tree drew each training row."""

import numpy as np

from ensemble_lab.datasets.projection import Span
from ensemble_lab.plotting import theme
from ensemble_lab.plotting.figure import (
    Axis,
    Figure,
    create_image_layer,
    create_rectangle_layer,
    create_ticked_axis,
)
from ensemble_lab.utils.arrays import Array

MAX_COLORED_COUNT = 4
_PALEST_OPACITY = 0.35


def create_count_palette(color: str) -> tuple[str, ...]:
    """Return white for a count of 0, then darker shades of `color` up to `MAX_COLORED_COUNT`."""
    palest_color = theme.lighten_color(color, _PALEST_OPACITY)
    shades = theme.interpolate_colors((palest_color, color, theme.TEXT_COLOR), MAX_COLORED_COUNT)
    return ("#ffffff", *shades)


def create_count_figure(
    counts: Array, first_row_number: int, tree_number: int, row_number: int, color: str
) -> Figure:
    """Draw `counts`, (n_trees, n_rows), and outline the selected tree and row. Numbers start at 1."""
    n_trees, n_rows = counts.shape
    x_span = (first_row_number - 0.5, first_row_number + n_rows - 0.5)
    y_span = (0.5, n_trees + 0.5)
    color_indices = np.minimum(counts, MAX_COLORED_COUNT)
    image = create_image_layer(color_indices, x_span, y_span, create_count_palette(color))
    outlines = create_rectangle_layer(
        left=[x_span[0], row_number - 0.5],
        right=[x_span[1], row_number + 0.5],
        bottom=[tree_number - 0.5, y_span[0]],
        top=[tree_number + 0.5, y_span[1]],
        color=None,
        outline=theme.TEXT_COLOR,
    )
    x_axis = _create_integer_axis(x_span, "Training row")
    y_axis = _create_integer_axis(y_span, "Tree")
    return Figure(x_axis, y_axis, {"counts": image, "chosen": outlines})


def _create_integer_axis(span: Span, label: str) -> Axis:
    ticks = create_ticked_axis(span, label).ticks or {}
    return Axis(span, label, {value: text for value, text in ticks.items() if value == round(value)})
