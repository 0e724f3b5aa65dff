"""The original label and dtype of a column, which are restored for a user's estimator."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from ensemble_lab.utils.arrays import Array


@dataclass(frozen=True)
class ColumnSchema:
    """How one feature was stored before it was converted to float64.

    label: the column's label in a DataFrame or file, or None for a column of an array.
    dtype: a NumPy or pandas dtype, or its name.
    encoded_values, original_values: for a column that a cast cannot restore, its distinct values in the
        table in ascending order, and the user's value for each. `original_values` is a pandas Series with
        one further entry, for missing values.
    fingerprint: identifies `dtype` and `original_values` in cache keys.
    """

    label: Hashable
    dtype: Any = field(compare=False)
    fingerprint: str
    encoded_values: Array | None = field(default=None, compare=False, repr=False)
    original_values: Any = field(default=None, compare=False, repr=False)
