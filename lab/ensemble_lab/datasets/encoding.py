"""Encode features and targets, so that no fit depends on a unit, an offset or the name of a level."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ensemble_lab.datasets.table import Table
from ensemble_lab.utils.arrays import Array

# The resolution of a column's range. With one further step for each of a million rows, integer codes are
# still exact in float32.
_MAX_STEPS = 2**22
_INTEGER_STEP_TOLERANCE = 1e-3  # relative


class FeatureEncoder:
    """The identity encoder, for data that scikit-learn's trees can use unchanged."""

    nbytes = 0

    def transform(self, X: Array) -> Array:
        """Encode `X`, of shape (n_rows, n_features), as float32 inputs for the estimators."""
        return np.asarray(X, dtype=np.float32)

    def decode_value(self, feature: int, code: float) -> float:
        """Convert an encoded value of the feature at index `feature`, such as a threshold, to its unit."""
        return code

    def inverse_transform(self, inputs: Array) -> Array:
        """Convert encoded rows to the features' original units."""
        return inputs

    def encode_labels(self, y: Array) -> Array:
        """Convert class indices to the class codes that the estimators are fitted to."""
        return y

    def standardize_target(self, y: Array) -> tuple[Array, float, float]:
        """Return `(y - center) / scale`, `center` and `scale`.

        scikit-learn's trees stop splitting at a fixed, tiny variance, so the scale of `y` affects their fit.
        """
        center = float(y.mean())
        scale = float(y.std()) or 1.0
        return (y - center) / scale, center, scale


class _CodeTable(NamedTuple):
    """The knots of a piecewise linear map from a column's values to their codes."""

    values: Array
    codes: Array


class TableFeatureEncoder(FeatureEncoder):
    """The encoder for a user's table.

    scikit-learn's trees use float32 and ignore differences below 1e-7, so a numeric column is encoded as the
    number of steps from its minimum. Differences keep their ratios, except that none is less than one step.
    Nominal levels and classes are numbered in order of first appearance. A feature's codes do not depend on
    the target, so encoding the test rows leaks no labels.
    """

    def __init__(self, table: Table) -> None:
        self._is_categorical = [bool(feature.levels) for feature in table.features]
        self._feature_tables = [
            _encode_by_appearance(column) if feature.is_nominal else _encode_in_steps(column)
            for feature, column in zip(table.features, table.X.T, strict=True)
        ]
        self._class_table = None
        if table.task.is_classification:
            # Append every class, because one that has no row also needs a code.
            class_indices = np.append(table.y, np.arange(len(table.classes)))
            self._class_table = _encode_by_appearance(class_indices)
        self.nbytes = sum(values.nbytes + codes.nbytes for values, codes in self._feature_tables)

    def transform(self, X: Array) -> Array:
        encoded_columns = np.empty(X.shape[::-1], dtype=np.float32)
        for index, column in enumerate(np.ascontiguousarray(X.T)):
            if self._is_categorical[index]:
                column = np.rint(column)
            values, codes = self._feature_tables[index]
            encoded_columns[index] = np.interp(column, values, codes)
        return np.ascontiguousarray(encoded_columns.T)

    def decode_value(self, feature: int, code: float) -> float:
        values, codes = self._feature_tables[feature]
        return float(np.interp(code, codes, values))

    def inverse_transform(self, inputs: Array) -> Array:
        columns = [
            np.interp(column, codes, values)
            for column, (values, codes) in zip(inputs.T, self._inverse_tables, strict=True)
        ]
        return np.array(columns).T

    @cached_property
    def _inverse_tables(self) -> list[_CodeTable]:
        """The tables sorted by code. Codes are rounded as in `transform`, so that values decode exactly."""
        return [
            _CodeTable(values[codes.argsort()], np.sort(codes).astype(np.float32).astype(float))
            for values, codes in self._feature_tables
        ]

    def encode_labels(self, y: Array) -> Array:
        if self._class_table is None:
            return y
        return np.asarray(np.interp(y, self._class_table.values, self._class_table.codes))

    def standardize_target(self, y: Array) -> tuple[Array, float, float]:
        center = float(np.median(y))
        scale = float(y.std()) or 1.0
        standardized = (y - center) / scale
        # Round to float32. The lowest bits depend on the unit of `y`, and would break ties between splits.
        return standardized.astype(np.float32).astype(float), center, scale


def _encode_by_appearance(column: Array) -> _CodeTable:
    """Number the distinct values of `column` in order of first appearance."""
    values, first_indices = np.unique(column[~np.isnan(column)], return_index=True)
    if len(values) < 2:
        return _encode_in_steps(column)
    ranks = first_indices.argsort().argsort()
    return _CodeTable(values, ranks.astype(float))


def _encode_in_steps(column: Array) -> _CodeTable:
    """Encode each distinct value of `column` as the number of steps from its minimum."""
    values = np.unique(column[~np.isnan(column)]).astype(float)
    if len(values) < 2:
        return _CodeTable(np.resize(values, 2), np.zeros(2))
    differences = np.diff(values)
    value_range = values[-1] - values[0]
    step_size = max(differences.min(), value_range / _MAX_STEPS)
    step_counts = np.maximum(differences / step_size, 1)

    # Round near-integer counts, so that the midpoint of two values equals their threshold in any unit.
    rounded_counts = np.rint(step_counts)
    is_near_integer = np.abs(step_counts - rounded_counts) < _INTEGER_STEP_TOLERANCE * step_counts
    step_counts = np.where(is_near_integer, rounded_counts, step_counts)
    codes = np.append(0, step_counts.cumsum())

    # `np.interp` is constant beyond its knots, so add one at each end for linear models to extrapolate to.
    extended_values = np.r_[values[0] - value_range, values, values[-1] + value_range]
    extended_codes = np.r_[-codes[-1], codes, 2 * codes[-1]]
    return _CodeTable(extended_values, extended_codes)
