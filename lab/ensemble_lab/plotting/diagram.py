"""A tree diagram as plain data, and its layout. The page's HTML and the matplotlib backend share both."""

import math
import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from ensemble_lab.plotting import theme

# All lengths are in em, and match trees.css.
LINE_HEIGHT = 1.15
ROW_GAP = 0.1
MARKER_WIDTH, MARKER_HEIGHT = 0.8, 0.9
NODE_INSET = 0.6  # the padding plus the border, on both sides
_NODE_PADDING = 0.9  # added to the estimated width of a node's content
_MAX_CONTENT_WIDTH = 12.5
_NODE_GAP = 0.4
_MIN_BRANCH_HEIGHT = 1.15

_MAX_SINGLE_ROW_MARKERS = 8


@dataclass(frozen=True)
class DiagramNode:
    heading: str  # the split rule or, in a leaf, the prediction
    details: tuple[str, ...] = ()  # short lines under the heading
    counts: tuple[int, ...] = ()  # the number of samples of each class, drawn as markers
    color: str = "#ffffff"
    is_framed: bool = False  # selected, or on the decision path of the query point
    is_dashed: bool = False  # a child of a candidate split
    children: tuple[DiagramNode, ...] = ()  # the "yes" child, then the "no" child
    key: str = ""  # the value that a click reports; empty if the node cannot be selected
    region: str = ""  # the name of the decision region that is highlighted with the node
    description: str = ""  # a text alternative to the markers
    max_content_width: float = _MAX_CONTENT_WIDTH  # wider text is wrapped

    @property
    def markers(self) -> list[tuple[str, str, int]]:
        """The symbol, colour and sample count of each class that is present."""
        classes = zip(theme.CLASS_SYMBOLS, theme.CLASS_COLORS, self.counts, strict=False)
        return [(symbol, color, count) for symbol, color, count in classes if count]

    @property
    def markers_per_row(self) -> int:
        return max(1, math.floor((self.width - NODE_INSET) / MARKER_WIDTH))

    @property
    def width(self) -> float:
        text_width = max(map(_estimate_text_width, (self.heading, *self.details)))
        sample_count = sum(self.counts)
        fits_one_row = sample_count <= _MAX_SINGLE_ROW_MARKERS
        column_count = sample_count if fits_one_row else math.ceil(sample_count / 2)
        content_width = max(text_width, MARKER_WIDTH * column_count)
        return round(_NODE_PADDING + min(self.max_content_width, content_width), 1)

    @property
    def height(self) -> float:
        """The height, which does not depend on the font because `wrap_text` fixes the line breaks."""
        line_count = sum(len(self.wrap_text(text)) for text in (self.heading, *self.details))
        marker_row_count = math.ceil(sum(self.counts) / self.markers_per_row)
        gap_count = len(self.details) + (1 if self.counts else 0)
        return NODE_INSET + LINE_HEIGHT * line_count + MARKER_HEIGHT * marker_row_count + ROW_GAP * gap_count

    def wrap_text(self, text: str) -> list[str]:
        """Split `text` into lines that fit `max_content_width`. A word is split only if it cannot fit."""
        text_width = _estimate_text_width(text)
        if text_width <= self.max_content_width:
            return [text]
        column_count = math.floor(len(text) * self.max_content_width / text_width)
        has_long_word = _estimate_word_width(text) > self.max_content_width
        return textwrap.wrap(text, column_count, break_long_words=has_long_word)

    def limit_width(self, max_content_width: float) -> DiagramNode:
        """Return a narrower and taller copy of the tree. Each node stays as wide as its longest word."""
        word_width = max(map(_estimate_word_width, (self.heading, *self.details)))
        limit = min(max(max_content_width, word_width), self.max_content_width)
        children = tuple(child.limit_width(max_content_width) for child in self.children)
        return replace(self, max_content_width=limit, children=children)

    def compute_layout(self) -> TreeLayout:
        """Centre each parent above its children, with subtrees as close as their nodes allow."""
        positions = list(_position_subtree(self))
        left = min(position.x - position.node.width / 2 for position in positions)
        right = max(position.x + position.node.width / 2 for position in positions)
        width = right - left
        normalized = [
            position._replace(x=(position.x - left) / width, parent_x=(position.parent_x - left) / width)
            for position in positions
        ]
        return TreeLayout(normalized, width, 1 + max(position.level for position in positions))


class NodePosition(NamedTuple):
    node: DiagramNode
    level: int
    x: float  # of the node's centre
    parent_x: float
    side: str  # "yes" or "no"; empty for the root


class TreeLayout(NamedTuple):
    positions: list[NodePosition]  # in preorder, with x as a fraction of `width`
    width: float
    level_count: int

    @property
    def level_heights(self) -> list[float]:
        """The height of the tallest node at each level."""
        return [
            max(position.node.height for position in self.positions if position.level == level)
            for level in range(self.level_count)
        ]

    @property
    def height(self) -> float:
        """The minimum height: that of the levels, plus the branches between them."""
        return sum(self.level_heights) + _MIN_BRANCH_HEIGHT * (self.level_count - 1)


def _estimate_text_width(text: str) -> float:
    """Estimate the width of `text`. It cannot be measured, because the browser chooses the page's font."""
    return sum(map(_estimate_character_width, text))


def _estimate_word_width(text: str) -> float:
    """Estimate the width of the widest word in `text`."""
    return max(map(_estimate_text_width, text.split(" ")))


def _estimate_character_width(character: str) -> float:
    if character in "fijlrtI .,:()-":
        return 0.33
    if character in "mwMW…%" or unicodedata.east_asian_width(character) in ("W", "F"):
        return 0.95
    return 0.72 if character.isupper() else 0.59


def _position_subtree(root: DiagramNode, side: str = "") -> Iterator[NodePosition]:
    """Yield the positions of the subtree's nodes in preorder, with `root` at level 0 and x = 0."""
    yield NodePosition(root, 0, 0, 0, side)
    if not root.children:
        return
    yes_child, no_child = root.children
    left_subtree = list(_position_subtree(yes_child, "yes"))
    right_subtree = list(_position_subtree(no_child, "no"))
    separation = _NODE_GAP + max(
        left.x - right.x + (left.node.width + right.node.width) / 2
        for left in left_subtree
        for right in right_subtree
        if left.level == right.level
    )
    for subtree, offset in ((left_subtree, -separation / 2), (right_subtree, separation / 2)):
        for position in subtree:
            parent_x = position.parent_x + offset if position.level else 0
            yield position._replace(level=position.level + 1, x=position.x + offset, parent_x=parent_x)
