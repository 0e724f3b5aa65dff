"""The decision regions of a growing tree. Both axes are features, so every split is axis-aligned."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ensemble_lab.datasets.dataset import Sample
from ensemble_lab.datasets.feature import Feature
from ensemble_lab.datasets.projection import NO_FEATURE, Span
from ensemble_lab.datasets.slicing import compute_medians
from ensemble_lab.estimators.tree.splits import Split
from ensemble_lab.estimators.tree.stepwise import StepwiseNode, StepwiseTree
from ensemble_lab.metrics.scoring import compute_decision_probabilities
from ensemble_lab.plotting import maps, theme
from ensemble_lab.plotting.builders.labels import format_prediction
from ensemble_lab.plotting.figure import (
    Axis,
    Figure,
    Layer,
    create_multiline_layer,
    create_rectangle_layer,
    create_ticked_axis,
)
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_count

_MARGIN = 0.07
_REGION_STRENGTH = 0.27  # paler than on other maps, so that translucent points stay visible
_MAX_LEVEL_TICKS = 12


class Box(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float

    def contains(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.bottom <= y <= self.top

    def to_fractions(self, figure: Figure) -> Box:
        """Convert from data coordinates to fractions of the frame of `figure`."""
        left, right = np.interp([self.left, self.right], figure.x.span, (0, 1)).tolist()
        bottom, top = np.interp([self.bottom, self.top], figure.y.span, (0, 1)).tolist()
        return Box(left, right, bottom, top)


class TreeMap:
    """Projects a tree and its points on two features.

    `required_feature` replaces the default x feature unless it is mapped already. The axes cover the
    training rows and `extra_sample`.
    """

    def __init__(
        self, tree: StepwiseTree, required_feature: int | None = None, extra_sample: Sample | None = None
    ) -> None:
        self.tree, self.data = tree, tree.data
        # Among rotated views of a plane, the first and the middle one are closest to orthogonal.
        x_feature, y_feature = self.data.projection.axes or (0, len(self.data.features) // 2)
        if required_feature is not None and required_feature != y_feature:
            x_feature = int(required_feature)
        self.features = (x_feature, y_feature)
        samples = [self.data.train, extra_sample] if extra_sample else [self.data.train]
        x, y = np.concatenate([self.project(sample) for sample in samples], axis=1)
        self.x_axis = self._create_axis(x_feature, x)
        self.y_axis = self._create_axis(y_feature, y)

    @property
    def bounds(self) -> Box:
        return Box(*self.x_axis.span, *self.y_axis.span)

    def describe_omissions(self) -> str:
        notes = []
        unmapped_count = len(self.data.features) - 2
        if unmapped_count > 0:
            notes.append(
                f"The map is a slice: splits on {format_count(unmapped_count, 'other feature')} do not show."
            )
        missing_count = int(np.isnan(self.project(self.data.train)).any(axis=0).sum())
        if missing_count:
            notes.append(f"Not drawn: {format_count(missing_count, 'point')} with a missing value.")
        return " ".join(notes)

    def tabulate_rows(self) -> dict[str, list[Any]]:
        """Return each training row with its leaf and that leaf's prediction."""
        data, train = self.data, self.data.train
        leaf_by_row = {
            row: node for node in self.tree.nodes if not node.children for row in node.rows.tolist()
        }
        leaves = [leaf_by_row[row] for row in range(len(train))]
        variables = [
            *zip(data.features, train.X.T, strict=True),
            (Feature(data.target, data.classes), train.y),
        ]
        columns = {variable.name: list(variable.format_cells(values)) for variable, values in variables}
        columns["leaf number"] = [leaf.number for leaf in leaves]
        if data.task.is_classification:
            columns["leaf says"] = [format_prediction(data, leaf.value) for leaf in leaves]
        else:
            columns["leaf says"] = [leaf.value[0, 0] for leaf in leaves]
        return columns

    def project(self, sample: Sample) -> Array:
        """Return coordinates with shape (2, n_rows). Nominal levels are in the tree's order."""
        ranks = self.tree.ranked(sample.inputs)
        coordinates = []
        for feature in self.features:
            if feature == NO_FEATURE:
                coordinates.append(self.data.projection.transform(sample.X, sample.y)[1])
            elif self.data.features[feature].is_nominal:
                coordinates.append(ranks[:, feature])
            else:
                coordinates.append(sample.X[:, feature])
        return np.array(coordinates, dtype=float)

    def locate_thresholds(self, feature: int, thresholds: Array) -> Array:
        """Return the axis coordinates of splits on a mapped feature."""
        if not self.data.features[feature].is_nominal:
            thresholds = np.array(
                [self.data.encoder.decode_value(feature, value) for value in thresholds.tolist()]
            )
        axis = self.x_axis if feature == self.features[0] else self.y_axis
        return np.asarray(np.clip(thresholds, *axis.span))

    def locate_split(self, split: Split) -> float:
        return float(self.locate_thresholds(split.feature, np.array([split.threshold]))[0])

    def split_box(self, box: Box, split: Split) -> tuple[Box, Box]:
        """Return the boxes of the two children. A split on an unmapped feature leaves `box` whole."""
        if split.feature not in self.features:
            return box, box
        position = self.locate_split(split)
        if split.feature == self.features[0]:
            return box._replace(right=min(position, box.right)), box._replace(left=max(position, box.left))
        return box._replace(top=min(position, box.top)), box._replace(bottom=max(position, box.bottom))

    def compute_boxes(self) -> dict[StepwiseNode, Box]:
        node_boxes = {self.tree.nodes[0]: self.bounds}
        for node in self.tree.split_nodes:
            assert node.split is not None
            node_boxes |= zip(node.children, self.split_box(node_boxes[node], node.split), strict=True)
        return node_boxes

    def find_visible_leaves(self, selected: StepwiseNode | None = None) -> list[StepwiseNode]:
        """Return the leaves on the slice that fixes the unmapped features at their medians in `selected`."""
        root = self.tree.nodes[0]
        median_row = compute_medians(self.tree.inputs[(selected or root).rows])[None]
        leaves, stack = [], [root]
        while stack:
            node = stack.pop()
            if node.split is None:
                leaves.append(node)
            elif node.split.feature in self.features:
                stack += node.children
            else:
                stack.append(node.children[0 if node.split.goes_left(median_row)[0] else 1])
        return leaves

    def create_figure(self, selected: StepwiseNode | None = None, held_out: Sample | None = None) -> Figure:
        """Points outside the `selected` leaf are translucent, and those of `held_out` are hollow."""
        train, leaves, node_boxes = self.data.train, self.find_visible_leaves(selected), self.compute_boxes()
        left, right, bottom, top = np.array([node_boxes[leaf] for leaf in leaves]).T
        regions = create_rectangle_layer(
            left, right, bottom, top, [self._get_color(leaf) for leaf in leaves], theme.MUTED_COLOR
        )
        layers = {"regions": Layer(regions.glyph, regions.properties | {"line_width": 1})}
        if held_out:
            layers |= self._create_points("held out", held_out, slice(None), alpha=0)
        is_inside = np.isin(np.arange(len(train)), (selected or self.tree.nodes[0]).rows)
        layers |= self._create_points("outside", train, ~is_inside, alpha=0.5)
        layers |= self._create_points("points", train, is_inside, alpha=1)
        if self.data.projection.is_curve:
            segments = [np.column_stack([node_boxes[leaf][:2], leaf.value[0].repeat(2)]) for leaf in leaves]
            layers["fitted"] = create_multiline_layer(segments, theme.TEXT_COLOR, 3)
        return Figure(self.x_axis, self.y_axis, layers, legend=maps.create_map_legend(self.data, truth=False))

    def _create_points(
        self, name: str, sample: Sample, row_indices: Array | slice, alpha: float
    ) -> dict[str, Layer]:
        if maps.has_color_scale(self.data):
            edge = theme.TEXT_COLOR if alpha == 1 else theme.MUTED_COLOR
        else:
            edge = "white" if alpha else maps.CLASS_COLOR
        size = float(np.clip(100 / np.sqrt(len(self.data.train)), 5, 12))
        positions = self.project(sample)[:, row_indices]
        scatters = maps.create_class_scatters(
            self.data, positions, sample.y[row_indices], size, edge=edge, line_width=1, fill_alpha=alpha
        )
        return {f"{name}{index}": layer for index, layer in enumerate(scatters) if len(layer.properties["x"])}

    def _get_color(self, leaf: StepwiseNode) -> str:
        if self.data.projection.is_curve:
            return theme.TIE_COLOR
        if not self.data.task.is_classification:
            shade = int(maps.to_shade_indices(leaf.value[0], maps.get_target_range(self.data))[0])
            return maps.get_region_palette(self.data.task, hard=False)[shade]
        class_weights = compute_decision_probabilities(leaf.value)[:, 0]
        if class_weights.max() < 1:
            return theme.TIE_COLOR
        color = theme.CLASS_COLORS[int(class_weights.argmax())]
        return theme.interpolate_colors((color, color), 1, _REGION_STRENGTH)[0]

    def _create_axis(self, feature_index: int, values: Array) -> Axis:
        if feature_index == NO_FEATURE:
            if self.data.task.is_classification:
                return Axis((0, 1))
            return create_ticked_axis(_compute_span(values), maps.truncate_label(self.data.target), 5)
        feature = self.data.features[feature_index]
        if not feature.levels:
            return maps.create_feature_axis(_compute_span(values), feature)
        ticks = self._list_level_ticks(feature_index)
        axis = maps.create_feature_axis((-0.5, len(ticks) - 0.5), feature)
        return replace(axis, ticks=dict(ticks[:: 1 + len(ticks) // _MAX_LEVEL_TICKS]))

    def _list_level_ticks(self, feature_index: int) -> list[tuple[float, str]]:
        """Return each position on a categorical axis with its label. Pooled levels share a position."""
        feature, train = self.data.features[feature_index], self.data.train
        positions = values = np.arange(len(feature.levels), dtype=float)
        if feature.is_nominal:
            if np.isnan(train.X[:, feature_index]).any():
                values = np.append(values, np.nan)
            rows = train.X[:1].repeat(len(values), axis=0)
            rows[:, feature_index] = values
            positions = self.tree.ranked(self.data.encoder.transform(rows))[:, feature_index]
        ticks = []
        for position in np.unique(positions[~np.isnan(positions)]):
            first, *others = (
                feature.format_value(value) or "missing" for value in values[positions == position]
            )
            ticks.append(
                (float(position), f"{len(others) + 1} levels" if others else maps.truncate_label(first, 14))
            )
        return ticks


def _compute_span(values: Array) -> Span:
    present = values[~np.isnan(values)]
    low, high = (float(present.min()), float(present.max())) if len(present) else (0.0, 0.0)
    margin = _MARGIN * (high - low) or max(0.5, abs(low) * 0.01)
    return low - margin, high + margin
