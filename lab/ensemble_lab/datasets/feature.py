"""The name and type of a column, and the formatting of its values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np

from ensemble_lab.datasets.schema import ColumnSchema
from ensemble_lab.utils.arrays import Array

SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # dates are stored as spreadsheet serial numbers
_MILLISECONDS_PER_DAY = 86_400_000


@dataclass(frozen=True)
class Feature:
    """A numeric, categorical or date column, whose values are stored as floats."""

    name: str
    levels: tuple[str, ...] = ()  # if categorical: the category names, which the values index
    is_ordered: bool = False  # if categorical: whether it is ordinal
    is_date: bool = False  # whether the values are days since SPREADSHEET_EPOCH
    # Not in the repr, which `Table.digest` hashes.
    schema: ColumnSchema | None = field(default=None, repr=False, compare=False)

    @property
    def is_nominal(self) -> bool:
        return bool(self.levels) and not self.is_ordered

    def format_value(self, value: float) -> str:
        """Format `value` as a level, an ISO date or a number at full precision. NaN gives ""."""
        if np.isnan(value):
            return ""
        if self.levels:
            return self.levels[round(value)]
        if self.is_date:
            milliseconds = round(float(value) * _MILLISECONDS_PER_DAY)
            timestamp = SPREADSHEET_EPOCH + timedelta(milliseconds=milliseconds)
            return timestamp.isoformat(" ").removesuffix(" 00:00:00")
        return str(value).removesuffix(".0")

    def format_cells(self, values: Array) -> Sequence[str] | Array:
        """Format levels and dates for a CSV export. Return numeric `values` unchanged."""
        return [self.format_value(value) for value in values] if self.levels or self.is_date else values


def generate_feature_names(n_features: int) -> tuple[str, ...]:
    """Return the names x1, x2, ... for unnamed columns."""
    return tuple(f"x{index + 1}" for index in range(n_features))


def create_numeric_features(*names: str) -> tuple[Feature, ...]:
    return tuple(map(Feature, names))
