"""Strips beside a tree's map that plot the impurity of every possible split of one leaf."""

from dataclasses import replace
from typing import Any

import numpy as np

from ensemble_lab.datasets.projection import NO_FEATURE, Span
from ensemble_lab.plotting import theme
from ensemble_lab.plotting.builders.grow.candidate import CandidateSplit
from ensemble_lab.plotting.builders.grow.tree_map import TreeMap
from ensemble_lab.plotting.figure import (
    Figure,
    Layer,
    create_line_layer,
    create_rectangle_layer,
    create_scatter_layer,
    create_text_layer,
)
from ensemble_lab.utils.arrays import Array

_BEST_COLOR = "#007a62"
_MAX_MARKED_SPLITS = 60
# Offsets past the edge of the map, as fractions of its side.
_HANDLE_OFFSET = 0.04
_ZERO_IMPURITY_OFFSET = 0.1
_LEAF_IMPURITY_OFFSET = 0.32
_END_OFFSET = 0.35


def add_impurity_strips(figure: Figure, tree_map: TreeMap, candidate: CandidateSplit) -> Figure:
    """Return `figure`, a figure of `tree_map`, with a strip along each axis that is a feature."""
    leaf_box = tree_map.compute_boxes()[candidate.leaf]
    strips = [
        _Strip(tree_map, candidate, axis_index)
        for axis_index, feature in enumerate(tree_map.features)
        if feature != NO_FEATURE
    ]
    layers = figure.layers | {"leaf": create_rectangle_layer(*leaf_box, None, theme.TEXT_COLOR)}
    for strip in strips:
        layers |= strip.create_curve()
    for strip in strips:
        layers |= strip.create_markers(leaf_box.bottom if strip.axis_index == 0 else leaf_box.left)
    x_axis, y_axis = (
        replace(axis, span=(axis.span[0], _extend_span(axis.span, _END_OFFSET)))
        for axis in (figure.x, figure.y)
    )
    candidate_impurity, best_impurity = candidate.format_impurities()
    legend = {
        "Impurity": theme.MUTED_COLOR,
        f"● here {candidate_impurity}": theme.TEXT_COLOR,
        f"★ best {best_impurity}": _BEST_COLOR,
    }
    for index, (text, color) in enumerate(legend.items()):
        style = {"text_align": "right", "text_font_style": "bold", "y_offset": 8 + 17 * index}
        layers[f"key{index}"] = create_text_layer(x_axis.span[1], y_axis.span[1], [text], color, **style)
    return replace(figure, x=x_axis, y=y_axis, layers=layers)


def _extend_span(span: Span, offset: Any) -> Any:
    """Return the coordinate that lies `offset` times the length of `span` past its end."""
    return span[1] + offset * (span[1] - span[0])


class _Strip:
    """The strip of axis 0 is above the map and that of axis 1 to its right. Impurity increases outwards."""

    def __init__(self, tree_map: TreeMap, candidate: CandidateSplit, axis_index: int) -> None:
        self.axis_index = axis_index
        self._tree_map, self._candidate = tree_map, candidate
        self._feature = tree_map.features[axis_index]
        spans = (tree_map.x_axis.span, tree_map.y_axis.span)
        self._feature_span, self._normal_span = spans[axis_index], spans[1 - axis_index]

    def create_curve(self) -> dict[str, Layer]:
        leaf, index = self._candidate.leaf, self.axis_index
        splits = self._tree_map.tree.list_splits(leaf, self._feature)
        positions = self._tree_map.locate_thresholds(self._feature, splits.thresholds)
        x, y = self._to_xy(positions, self._scale_impurity(splits.impurities))
        is_offered = self._feature in leaf.candidate_features
        color = theme.MUTED_COLOR if is_offered else theme.TERM_COLORS["noise"]
        edge_offsets = np.array([_ZERO_IMPURITY_OFFSET - 0.025, _END_OFFSET])
        (left, right), (bottom, top) = self._to_xy(self._feature_span, edge_offsets)
        layers = {
            f"strip{index}": create_rectangle_layer(left, right, bottom, top, "#f3f4f6"),
            f"curve{index}": create_line_layer(x, y, color, 2, "solid" if is_offered else "dotted"),
        }
        if len(splits) <= _MAX_MARKED_SPLITS:
            layers[f"cuts{index}"] = create_scatter_layer(x, y, color, 5, line_color=None)
        if not is_offered:
            center = self._to_xy(np.mean(self._feature_span), _ZERO_IMPURITY_OFFSET + 0.04)
            layers[f"hidden{index}"] = create_text_layer(
                *center, ["hidden"], theme.MUTED_COLOR, text_align="center", x_offset=14 * index
            )
        return layers

    def create_markers(self, line_start: float) -> dict[str, Layer]:
        """Mark the best and the candidate split, if they are on this strip's feature."""
        split, best = self._candidate.split, self._candidate.best_split
        layers = {}
        if best.feature == self._feature:
            point = self._to_xy(self._tree_map.locate_split(best), self._scale_impurity(best.impurity))
            layers["best"] = create_scatter_layer(*point, _BEST_COLOR, 20, "star")
        if split.feature == self._feature:
            position = self._tree_map.locate_split(split)
            ends = [line_start, _extend_span(self._normal_span, _END_OFFSET)]
            x, y = (ends, [position] * 2) if self.axis_index else ([position] * 2, ends)
            handle = self._to_xy(position, _HANDLE_OFFSET)
            layers |= {
                "cut": create_line_layer(x, y, theme.TEXT_COLOR, 2, "dashed"),
                "yours": create_scatter_layer(
                    *self._to_xy(position, self._scale_impurity(split.impurity)), theme.TEXT_COLOR, 10
                ),
                "handle": create_scatter_layer(*handle, theme.TEXT_COLOR, 22),
                "arrows": create_text_layer(
                    *handle, ["↕" if self.axis_index else "↔"], "white", text_align="center"
                ),
            }
        return layers

    def _scale_impurity(self, impurity: Array | float) -> Any:
        """Convert an impurity to an offset."""
        offset_range = _LEAF_IMPURITY_OFFSET - _ZERO_IMPURITY_OFFSET
        return _ZERO_IMPURITY_OFFSET + offset_range * impurity / self._candidate.leaf.impurity

    def _to_xy(self, position: Any, offset: Any) -> tuple[Any, Any]:
        """Convert a position on the feature's axis and an offset past the map's edge to coordinates."""
        normal = _extend_span(self._normal_span, offset)
        return (normal, position) if self.axis_index else (position, normal)
