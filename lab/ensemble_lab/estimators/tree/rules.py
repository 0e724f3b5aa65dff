"""Format a tree's splits as text. A rounded threshold still sends every row to the same child."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.datasets.feature import Feature
from ensemble_lab.estimators.tree.fitted_tree import FittedTree
from ensemble_lab.utils.arrays import Array

_MAX_LISTED_LEVELS = 4
_MIN_SIGNIFICANT_DIGITS = 3
_N_DECIMAL_PRECISIONS = 15  # how many ever finer roundings of a number to try
_MIN_ROUNDED_INTEGER = 1e15  # a smaller number keeps all its digits before the decimal point
_DATE_UNITS_PER_DAY = (1, 24, 1440, 86_400)  # days, hours, minutes and seconds
_THRESHOLD_MARGIN = 1e-3  # as a fraction of the interval between the two sides of a split


@dataclass(frozen=True)
class PathStep:
    """One split on a point's decision path."""

    node: int
    rule: str  # the condition of the branch that the point takes
    value: str  # the point's value of the feature; empty if `rule` already states it


class RuleFormatter:
    """Format the rules of one tree, and the decision path of one point.

    `point` has shape (1, n_features), and is in the features' original units.
    """

    def __init__(self, data: Dataset, tree: FittedTree, point: Array) -> None:
        self._data = data
        self._tree = tree
        self._point = point
        point_inputs = data.encoder.transform(point)
        all_inputs = np.concatenate([data.train.inputs, data.test.inputs, point_inputs])
        self._encoded_inputs = tree.encode_inputs(all_inputs)
        self.path_nodes = tree.trace_decision_path(point_inputs)  # from the root to the point's leaf

    def format_rule(self, node: int, is_left: bool = True) -> str:
        """Return the condition for taking the left or the right branch of `node`."""
        feature, values, goes_left = self._apply_split(node)
        is_missing = np.isnan(values)
        is_in_branch = goes_left == is_left
        known_values = values[is_in_branch & ~is_missing]
        if not len(known_values):
            return f"{feature.name} is missing"
        if self._is_missingness_split(node):
            return f"{feature.name} is known"
        suffix = " or missing" if (is_missing & is_in_branch).any() else ""
        if feature.levels:
            return f"{feature.name} is {_format_levels(feature, known_values)}{suffix}"
        operator = "≤" if is_left else ">"
        _, threshold_text = self._round_threshold(node)
        return f"{feature.name} {operator} {threshold_text}{suffix}"

    def list_path_steps(self) -> list[PathStep]:
        steps = []
        for node, child in pairwise(self.path_nodes):
            is_left = child == self._tree.children_left[node]
            feature = self._data.features[self._tree.feature[node]]
            rule = self.format_rule(node, is_left)
            value_text = self._format_point_value(node, is_left)
            is_redundant = rule == f"{feature.name} is {value_text}"
            steps.append(PathStep(node, rule, "" if is_redundant else value_text))
        return steps

    def _format_point_value(self, node: int, is_left: bool) -> str:
        """Return the shortest text for the point's value that satisfies the rule of its branch."""
        feature_index = self._tree.feature[node]
        feature = self._data.features[feature_index]
        value = self._point[0, feature_index]
        if np.isnan(value) or feature.levels:
            return feature.format_value(value) or "missing"
        roundings = _generate_roundings(feature, float(value))
        if self._is_missingness_split(node):
            _, shortest_text = next(roundings)
            return shortest_text
        threshold, _ = self._round_threshold(node)
        return next(text for rounded, text in roundings if (rounded <= threshold) == is_left)

    def _is_missingness_split(self, node: int) -> bool:
        """Return whether `node` sends the known values one way and the missing values the other."""
        _, values, goes_left = self._apply_split(node)
        return len(np.unique(goes_left == np.isnan(values))) == 1

    def _apply_split(self, node: int) -> tuple[Feature, Array, Array]:
        """Return the node's feature, its values in all rows and the point, and a mask of those going left."""
        index = self._tree.feature[node]
        data = self._data
        values = np.concatenate([data.train.X[:, index], data.test.X[:, index], self._point[:, index]])
        return data.features[index], values, self._tree.goes_left(node, self._encoded_inputs)

    def _round_threshold(self, node: int) -> tuple[float, str]:
        """Return the shortest number near the threshold that splits the rows identically, and its text."""
        feature, values, goes_left = self._apply_split(node)
        left_max = float(np.nanmax(values[goes_left]))
        right_min = float(np.nanmin(values[~goes_left]))
        encoded_threshold = float(self._tree.threshold[node])
        threshold = self._data.encoder.decode_value(self._tree.feature[node], encoded_threshold)
        # A float32 can be slightly above the decimal that is displayed for it, so stay clear of `right_min`.
        upper_bound = right_min - _THRESHOLD_MARGIN * (right_min - left_max)

        threshold_roundings = _generate_roundings(feature, threshold)
        midpoint_roundings = _generate_roundings(feature, (left_max + right_min) / 2)
        for candidates in zip(threshold_roundings, midpoint_roundings, strict=False):
            for rounded, text in candidates:
                if left_max <= rounded < upper_bound:
                    return rounded, text
        return left_max, feature.format_value(np.float64(left_max))


def _generate_roundings(feature: Feature, value: float) -> Iterator[tuple[float, str]]:
    """Yield (number, text) at increasing precision, from three digits or a whole day to `value` itself."""
    if feature.is_date:
        for units_per_day in _DATE_UNITS_PER_DAY:
            rounded = math.floor(value * units_per_day) / units_per_day
            yield rounded, feature.format_value(rounded)
    else:
        min_decimals = 0
        if value:
            exponent = math.floor(math.log10(abs(value)))
            min_decimals = _MIN_SIGNIFICANT_DIGITS - 1 - exponent
        stop_decimals = min_decimals + _N_DECIMAL_PRECISIONS
        if abs(value) < _MIN_ROUNDED_INTEGER:
            min_decimals = max(min_decimals, 0)
        for decimals in range(min_decimals, stop_decimals):
            rounded = round(value, decimals) + 0.0  # the addition turns -0.0 into 0.0
            yield rounded, feature.format_value(rounded)
    yield value, feature.format_value(value)


def _format_levels(feature: Feature, values: Array) -> str:
    """List the distinct levels in `values`, or abbreviate the list if it is long."""
    names = [feature.format_value(value) for value in np.unique(values)]
    if len(names) <= _MAX_LISTED_LEVELS:
        return " or ".join(names)
    if feature.is_ordered:
        return f"{names[0]} to {names[-1]}"
    examples = ", ".join(names[: _MAX_LISTED_LEVELS - 1])
    return f"one of {len(names):,} ({examples}, …)"
