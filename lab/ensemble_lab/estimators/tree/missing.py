"""Fill missing values, so that scikit-learn's trees never receive NaN.

Their handling of NaN differs between versions, and so between the static site and a server.
"""

from dataclasses import dataclass

import numpy as np

from ensemble_lab.utils.arrays import Array

# Missing values count as informative if their mean target is this many standard errors from the others'.
_INFORMATIVE_Z_SCORE = 2.5


@dataclass(frozen=True)
class MissingValueFill:
    """Replace NaN in each of `columns` by its entry in `values`."""

    columns: Array
    values: Array  # float32, one per column

    def __call__(self, inputs: Array) -> Array:
        selected = inputs[:, self.columns]
        filled = inputs.copy()
        filled[:, self.columns] = np.where(np.isnan(selected), self.values, selected)
        return filled


class MissingValueFiller:
    """Choose each column's fill value for one tree, from the rows that the tree drew.

    Informative missing values go below or above all known values, whichever gives the better best split, and
    there one split can also isolate them. The others go next to the median, where they distort least.
    """

    def __init__(self, inputs: Array, columns: Array, min_leaf: int) -> None:
        self._column_indices = columns
        self._columns = [_SortedColumn(inputs[:, column], min_leaf) for column in columns]

    def fit(
        self, targets: Array, counts: Array, min_z_score: float = _INFORMATIVE_Z_SCORE
    ) -> MissingValueFill:
        """Fit to `targets`, of shape (n_outputs, n_rows), with the tree's draw `counts` as weights."""
        row_statistics = np.vstack([counts, targets * counts])
        deviations = targets - np.average(targets, axis=1, weights=counts)[:, None]
        # Weighting by the squared counts allows for repeated draws, which are not independent rows.
        variance = ((deviations * counts) ** 2).sum() / counts.sum()
        min_sum_of_squares = min_z_score**2 * variance
        values = [column.choose_fill_value(row_statistics, min_sum_of_squares) for column in self._columns]
        return MissingValueFill(self._column_indices, np.array(values, dtype=np.float32))


class _SortedColumn:
    """One column's sort order and its three candidate fill values.

    In the arrays that its methods take, row 0 holds weights, and each further row one output's weighted sums.
    """

    def __init__(self, values: Array, min_leaf: int) -> None:
        self._min_leaf = min_leaf
        order = values.argsort(kind="stable")  # NaN sorts last
        n_known = np.count_nonzero(~np.isnan(values))
        self._known_rows = order[:n_known]
        self._missing_rows = order[n_known:]
        sorted_values = values[self._known_rows].astype(float) if n_known else np.zeros(1)
        self._split_positions = np.flatnonzero(np.diff(sorted_values))  # the last row on each split's left

        # More than the whole range away, so that the midpoint to any known value is outside the range too.
        distance = sorted_values[-1] - sorted_values[0] + 1
        self._low_fill = float(sorted_values[0] - distance)
        self._high_fill = float(sorted_values[-1] + distance)
        self._median_fill = self._high_fill
        if len(self._split_positions):
            left_sizes = self._split_positions + 1
            position = self._split_positions[np.abs(left_sizes - n_known / 2).argmin()]
            self._median_fill = float(sorted_values[position] + sorted_values[position + 1]) / 2

    def choose_fill_value(self, row_statistics: Array, min_sum_of_squares: float) -> float:
        """Return an extreme value if missing and known rows differ by at least `min_sum_of_squares`."""
        missing = row_statistics[:, self._missing_rows].sum(axis=1, keepdims=True)
        known = row_statistics.sum(axis=1, keepdims=True) - missing
        has_both_kinds = missing[0, 0] and known[0, 0]
        if not has_both_kinds or _compute_between_sum_of_squares(missing, known) < min_sum_of_squares:
            return self._median_fill
        left = row_statistics[:, self._known_rows].cumsum(axis=1)[:, self._split_positions]
        low_fill_score = self._score_best_split(left + missing, known - left)
        high_fill_score = self._score_best_split(left, known - left + missing)
        return self._low_fill if low_fill_score > high_fill_score else self._high_fill

    def _score_best_split(self, left: Array, right: Array) -> float:
        is_allowed = np.minimum(left[0], right[0]) >= self._min_leaf
        scores = _compute_between_sum_of_squares(left[:, is_allowed], right[:, is_allowed])
        return float(scores.max(initial=0))


def _compute_between_sum_of_squares(left: Array, right: Array) -> Array:
    """Return the squared error that each split into `left` and `right` removes."""
    mean_differences = left[1:] / left[0] - right[1:] / right[0]
    return np.asarray((mean_differences**2).sum(axis=0) * left[0] * right[0] / (left[0] + right[0]))
