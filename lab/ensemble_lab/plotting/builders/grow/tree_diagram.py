"""The diagram of a growing tree, limited to what fits a card, and the map region of each of its nodes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.estimators.tree import stepwise
from ensemble_lab.experiments.grow import GrowResult
from ensemble_lab.plotting.builders.grow.candidate import CandidateSplit
from ensemble_lab.plotting.builders.grow.tree_map import Box, TreeMap
from ensemble_lab.plotting.builders.labels import format_prediction
from ensemble_lab.plotting.diagram import DiagramNode
from ensemble_lab.plotting.maps import truncate_label
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_count

_MAX_MARKERS = 40  # with more training rows, a node gives its class counts as text
_MAX_SPLITS = 12
_MAX_LEVELS = 6
_MAX_WIDTH_EM = 38
_MAX_HEIGHT_EM = 30  # the top of a taller path to the selected leaf is omitted


class Region(NamedTuple):
    name: str  # the `region` of a diagram node
    box: Box
    is_visible_leaf: bool


class TreeDiagram:
    """Expands as many of the first splits as fit, and the nearest ancestors of the candidate's leaf.

    That leaf shows the children that `candidate` would create. `region_prefix` distinguishes the regions
    of two trees on one page.
    """

    def __init__(
        self, result: GrowResult, candidate: CandidateSplit | None = None, region_prefix: str = ""
    ) -> None:
        self.tree, self.candidate = result.tree, candidate
        self._region_prefix = region_prefix
        self._rules = dict(zip(result.tree.split_nodes, result.rules, strict=True))
        has_text_counts = len(result.data.train) > _MAX_MARKERS
        self._max_levels = _MAX_LEVELS - 1 if has_text_counts else _MAX_LEVELS
        path = candidate.leaf.path if candidate else ()
        for top_depth in range(max(0, len(path) - _MAX_SPLITS), len(path) + 1):
            self._build_subtree(path, top_depth)
            if self.root.compute_layout().height <= _MAX_HEIGHT_EM:
                break

    @property
    def note(self) -> str:
        shown_count, split_count = len(self._expanded), len(self._rules)
        return f"Showing {shown_count} of {split_count:,} splits." if shown_count < split_count else ""

    def list_regions(self, tree_map: TreeMap) -> list[Region]:
        """Return the box on `tree_map` of each node in the diagram, parents before their children."""
        node_boxes, candidate = tree_map.compute_boxes(), self.candidate
        visible_leaves = tree_map.find_visible_leaves(candidate.leaf if candidate else None)
        regions = []
        for node in (self._top, *(child for parent in self._expanded for child in parent.children)):
            is_visible = any(leaf.path[: len(node.path)] == node.path for leaf in visible_leaves)
            is_visible_leaf = is_visible and node not in self._expanded
            regions.append(Region(self._get_region_name(node), node_boxes[node], is_visible_leaf))
        if candidate:
            yes_box, no_box = tree_map.split_box(node_boxes[candidate.leaf], candidate.split)
            regions += [Region("yes", yes_box, True), Region("no", no_box, True)]
        return regions

    def _build_subtree(self, path: tuple[int, ...], top_depth: int) -> None:
        """Set `root` to the subtree that starts at depth `top_depth` on `path`, the selected leaf's path."""
        self._top = next(node for node in self.tree.nodes if node.path == path[:top_depth])
        splits = [node for node in self._rules if node.path[:top_depth] == self._top.path]
        ancestors = [node for node in splits if path and path[: len(node.path)] == node.path]
        first = [node for node in splits if len(node.path) - top_depth < self._max_levels - 1][:_MAX_SPLITS]
        for count in range(len(first), -1, -1):
            self._expanded = [node for node in splits if node in ancestors or node in first[:count]]
            self.root = self._convert_node(self._top)
            layout = self.root.compute_layout()
            if count <= 1 or (layout.width <= _MAX_WIDTH_EM and layout.height <= _MAX_HEIGHT_EM):
                break
        if top_depth:
            omitted = f"({format_count(top_depth, 'split')} above)"
            self.root = replace(self.root, details=(*self.root.details, omitted))

    def _get_region_name(self, node: stepwise.StepwiseNode) -> str:
        return f"{self._region_prefix}{node.number}"

    def _convert_node(self, node: stepwise.StepwiseNode) -> DiagramNode:
        data, candidate = self.tree.data, self.candidate
        converted = replace(_create_leaf(data, node.rows), region=self._get_region_name(node))
        if node in self._expanded:
            children = tuple(map(self._convert_node, node.children))
            return replace(converted, heading=f"{self._rules[node]}?", children=children)
        if node.children:
            return replace(converted, heading="more…")
        if candidate and node.best_split:
            converted = replace(converted, key=str(node.number))
        if candidate is None or node is not candidate.leaf:
            return converted
        goes_left = candidate.split.goes_left(self.tree.inputs[node.rows])
        children = (
            replace(_create_leaf(data, node.rows[goes_left]), is_dashed=True, region="yes"),
            replace(_create_leaf(data, node.rows[~goes_left]), is_dashed=True, region="no"),
        )
        return replace(converted, heading=f"{candidate.rule}?", children=children, is_framed=True)


def _create_leaf(data: Dataset, row_indices: Array) -> DiagramNode:
    """Return a node with the prediction and the class counts of the training rows at `row_indices`."""
    y = data.train.y[row_indices]
    prediction = format_prediction(data, data.task.encode_targets(y).mean(axis=1, keepdims=True))
    if not data.task.is_classification:
        return DiagramNode(prediction, (format_count(len(row_indices), "point"),))
    counts = np.bincount(y.astype(int), minlength=data.task.n_classes).tolist()
    ranking = np.argsort(counts)[::-1]
    details = [f"{counts[index]} {truncate_label(data.classes[index])}" for index in ranking if counts[index]]
    if len(data.train) <= _MAX_MARKERS:
        return DiagramNode(prediction, counts=tuple(counts), description=", ".join(details))
    if len(details) > 2:
        details = [details[0], f"{len(row_indices) - max(counts)} other"]
    return DiagramNode(f"says {prediction}", tuple(details))
