"""Draw a tree diagram with the page's layout. Data coordinates are in em, with y pointing down."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from ensemble_lab.plotting import diagram, theme
from ensemble_lab.plotting.backend.axes import get_size
from ensemble_lab.plotting.backend.layers import draw_layers
from ensemble_lab.plotting.backend.text import TextStyle, measure_width, replace_control_characters
from ensemble_lab.plotting.diagram import DiagramNode, TreeLayout
from ensemble_lab.plotting.figure import create_scatter_layer

_MAX_FONT_SIZE = 22
_MAX_STRETCH = 1.35  # of the nodes' widths, as in trees.css
_MIN_BRANCH_HEIGHT, _MAX_BRANCH_HEIGHT = 1.9, 4
_CONTENT_WIDTHS = (12.5, 9, 7, 5.5)  # the limits on node width that are tried
_TEXT_PADDING = 0.7
_BORDER_COLOR = "#98a1b0"


def draw_tree(axes: Axes, root: DiagramNode) -> None:
    width, height = get_size(axes)
    layouts = [root.limit_width(content_width).compute_layout() for content_width in _CONTENT_WIDTHS]
    layout = max(layouts, key=lambda candidate: _compute_scale(candidate, width, height))
    y_scale = _compute_scale(layout, width, height)
    x_scale = min(width / layout.width, _MAX_STRETCH * y_scale)
    x_margin = (width / x_scale - layout.width) / 2
    axes.set(xlim=(-x_margin, layout.width + x_margin), ylim=(height / y_scale, 0), xticks=[], yticks=[])
    axes.set_axis_off()

    # The layout estimates text widths. Reduce the font if the measured text would overflow a node.
    font_size = y_scale
    for position in layout.positions:
        for line, is_bold in _get_lines(position.node):
            line_width = measure_width(line, TextStyle(1, is_bold=is_bold))
            font_size = min(font_size, x_scale * (position.node.width - _TEXT_PADDING) / max(line_width, 1))

    level_heights = layout.level_heights
    spare_height = height / y_scale - sum(level_heights)
    branch_height = min(_MAX_BRANCH_HEIGHT, spare_height / max(layout.level_count - 1, 1))
    framed_parents = {
        (position.level + 1, position.x) for position in layout.positions if position.node.is_framed
    }
    for node, level, x_fraction, parent_fraction, side in layout.positions:
        x, parent_x = layout.width * x_fraction, layout.width * parent_fraction
        top = sum(level_heights[:level]) + level * branch_height
        _draw_node(axes, node, x, top, level_heights[level], font_size)
        if side:
            is_on_path = node.is_framed and (level, parent_fraction) in framed_parents
            axes.plot([parent_x, x], [top - branch_height, top], zorder=1, **_get_line_style(is_on_path))
            label_x = (x + parent_x) / 2 + (-0.9 if side == "yes" else 0.9)
            align = "right" if side == "yes" else "left"
            label_style = TextStyle(0.9 * font_size, theme.MUTED_COLOR).to_kwargs()
            axes.text(label_x, top - 0.6 * branch_height, side, ha=align, va="center", **label_style)


def _compute_scale(layout: TreeLayout, width: float, height: float) -> float:
    """Return the most points per em at which `layout` fits in `width` × `height` points."""
    min_height = sum(layout.level_heights) + _MIN_BRANCH_HEIGHT * (layout.level_count - 1)
    return min(_MAX_FONT_SIZE, width / layout.width, height / min_height)


def _get_lines(node: DiagramNode) -> list[tuple[str, bool]]:
    """Return each line of the node's text, and whether it is bold."""
    heading = [(line, True) for line in node.wrap_text(node.heading)]
    details = [(line, False) for detail in node.details for line in node.wrap_text(detail)]
    return heading + details


def _get_line_style(is_highlighted: bool) -> dict[str, Any]:
    if is_highlighted:
        return {"color": theme.TEXT_COLOR, "linewidth": 3}
    return {"color": _BORDER_COLOR, "linewidth": 1.5}


def _draw_node(axes: Axes, node: DiagramNode, x: float, top: float, height: float, font_size: float) -> None:
    """Draw `node` as a box of `height`, with its content centred on `x`."""
    box = Rectangle((x - node.width / 2, top), node.width, height, label="node", clip_on=False, zorder=1.5)
    box.set(**_get_line_style(node.is_framed), linestyle="dashed" if node.is_dashed else "solid")
    box.set_facecolor(node.color)
    axes.add_patch(box)

    y = top + (height - node.height + diagram.NODE_INSET) / 2
    for line, is_bold in _get_lines(node):
        style = TextStyle(font_size, is_bold=is_bold).to_kwargs()
        axes.text(x, y + 0.9, replace_control_characters(line), ha="center", va="baseline", **style)
        y += diagram.LINE_HEIGHT

    classes = np.repeat(np.arange(len(node.counts)), np.array(node.counts, dtype=int))
    row_indices, column_indices = np.divmod(np.arange(len(classes)), node.markers_per_row)
    row_lengths = np.bincount(row_indices)[row_indices]
    marker_x = x + diagram.MARKER_WIDTH * (column_indices - (row_lengths - 1) / 2)
    marker_y = y + diagram.ROW_GAP + diagram.MARKER_HEIGHT * (row_indices + 0.5)
    for index in np.unique(classes):
        mask = classes == index
        layer = create_scatter_layer(
            marker_x[mask],
            marker_y[mask],
            theme.CLASS_COLORS[index],
            0.7 * font_size,
            theme.CLASS_MARKERS[index],
        )
        draw_layers(axes, {"points": layer}, scale=1)
