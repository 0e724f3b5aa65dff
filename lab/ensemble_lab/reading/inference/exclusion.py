"""Decide which columns are left out of the features by default."""

from collections.abc import Sequence

import numpy as np

from ensemble_lab.datasets.table import MIN_ROWS
from ensemble_lab.reading.formats.layout import TableLayout
from ensemble_lab.reading.inference import column_names
from ensemble_lab.reading.inference.dates import is_in_serial_date_range
from ensemble_lab.reading.inference.encoded_columns import EncodedColumn
from ensemble_lab.reading.inference.groups import MIN_GROUPS, is_subject_id
from ensemble_lab.reading.options import Choices

MIN_UNIQUE_FRACTION = 0.9  # an id column may have a few repeated rows
MIN_ROW_NAME_UNIQUE_FRACTION = 0.3  # row names repeat in resampled and in concatenated files
MIN_COUNTER_LENGTH = 50  # few measurements increase by exactly one for this many rows
MIN_UNNAMED_ID = 10_000

# The reasons for excluding a column, as the user reads them.
EMPTY = "no values"
CONSTANT = "the same value in every row"
ROW_NUMBERS = "row numbers, which give the label away in a sorted file"
IDS = "ids, which give the label away in a sorted file"
SUBJECTS = "ids that repeat, which let a model recognise a subject"
UNIQUE_TEXT = "a different text in nearly every row, like an id or a name"
SPLIT = "a split into training and test rows, which the lab makes itself"
CHOSEN = "your choice"

_TRAINING_LEVELS = {"train", "training"}
_SPLIT_LEVELS = _TRAINING_LEVELS | {"test", "testing", "val", "valid", "validation", "dev", "holdout", "eval"}
_BOOLEAN_LEVELS = {"t", "f", "true", "false", "yes", "no", "y", "n"}


def find_exclusion_reasons(
    columns: Sequence[EncodedColumn], layout: TableLayout, choices: Choices
) -> dict[str, str]:
    """Map each column's name to the reason for leaving it out, or to an empty string."""
    reasons = {}
    for index, column in enumerate(columns):
        is_unnamed = index == 0 and layout.is_first_column_unnamed
        reasons[column.name] = _find_reason(column, columns, is_unnamed)

    # Values alone are weak evidence, which does not justify dropping the only feature.
    remaining = [column for column in columns if not reasons[column.name]]
    if len(remaining) > 2:
        reasons |= {column.name: ROW_NUMBERS for column in remaining if _is_row_counter(column)}
        if not layout.has_header and remaining[0] is columns[0] and _is_unnamed_id(columns[0], columns[1:]):
            reasons[columns[0].name] = IDS

    for name in choices.use:
        if name in reasons and reasons[name] != EMPTY:
            reasons[name] = ""
    return reasons | dict.fromkeys(choices.leave_out, CHOSEN)


def is_unique_text(column: EncodedColumn) -> bool:
    """Return whether nearly every filled cell has its own text, and the texts form no ordinal scale."""
    is_ordinal = column.feature.is_ordered and not column_names.suggests_id(column.name)
    return bool(column.levels) and not is_ordinal and _is_nearly_unique(column)


def _find_reason(column: EncodedColumn, columns: Sequence[EncodedColumn], is_unnamed: bool) -> str:
    if column.distinct_count == 0:
        return EMPTY
    if column.distinct_count == 1 and not column.missing_count:  # missingness is informative
        return CONSTANT
    if _is_split_indicator(column):
        return SPLIT
    if column.present_count < MIN_ROWS or not column.is_discrete:
        return ""

    distinct_count = column.value_codes.max() + 1  # also counts long ids that are equal as floats
    is_row_name = is_unnamed or column_names.suggests_row_name(column.name)
    if distinct_count < MIN_UNIQUE_FRACTION * column.present_count:
        min_row_name_count = max(MIN_ROWS, MIN_ROW_NAME_UNIQUE_FRACTION * column.present_count)
        if is_row_name and distinct_count >= min_row_name_count:
            return IDS
        return SUBJECTS if distinct_count >= MIN_GROUPS and is_subject_id(column, columns) else ""
    if column.levels:
        return UNIQUE_TEXT if is_unique_text(column) and not column.is_mostly_missing else ""
    if is_unnamed and _resembles_serial_dates(column):
        return ""
    if is_row_name or column_names.is_id_name(column.name):
        return ROW_NUMBERS if _increases_by_one(column) else IDS
    return ""


def _is_split_indicator(column: EncodedColumn) -> bool:
    if column.distinct_count not in (2, 3):
        return False
    levels = {level.lower() for level in column.levels}
    if levels and levels <= _SPLIT_LEVELS:
        return not levels.isdisjoint(_TRAINING_LEVELS)
    is_boolean = levels <= _BOOLEAN_LEVELS if levels else np.isin(column.present_values, (0, 1)).all()
    true_fraction = float(np.mean(column.present_values == 1))
    return bool(is_boolean) and column_names.suggests_split(column.name, true_fraction)


def _is_row_counter(column: EncodedColumn) -> bool:
    name = column.name
    if not column.is_integer or not _is_nearly_unique(column) or column_names.suggests_measurement(name):
        return False
    # R names a column of row names X.
    if column_names.suggests_id(name) or column_names.get_id_strength(name) or name == "X":
        return _is_shuffled_range(column) or _increases_by_one(column)
    is_long = column.present_count >= MIN_COUNTER_LENGTH
    return is_long and _increases_by_one(column) and not _resembles_serial_dates(column)


def _is_unnamed_id(column: EncodedColumn, other_columns: Sequence[EncodedColumn]) -> bool:
    """Return whether `column` numbers the rows, or increases through integers far above the other values."""
    values = column.present_values
    if not column.is_integer or column.missing_count or len(values) < MIN_ROWS:
        return False
    resembles_years = values.min() >= 1800 and values.max() <= 2100
    if values.min() < 0 or resembles_years or _resembles_serial_dates(column):
        return False
    if _is_shuffled_range(column):
        return True
    magnitudes = [np.median(np.abs(other.present_values)) for other in other_columns if other.present_count]
    min_median = max(MIN_UNNAMED_ID, 100 * max(magnitudes, default=0))
    is_increasing = np.mean(np.diff(values) > 0) >= MIN_UNIQUE_FRACTION
    return bool(is_increasing and np.median(values) >= min_median)


def _is_nearly_unique(column: EncodedColumn) -> bool:
    min_distinct_count = MIN_UNIQUE_FRACTION * column.present_count
    return column.present_count >= MIN_ROWS and column.distinct_count >= min_distinct_count


def _increases_by_one(column: EncodedColumn) -> bool:
    return bool(np.mean(np.diff(column.present_values) == 1) >= MIN_UNIQUE_FRACTION)


def _is_shuffled_range(column: EncodedColumn) -> bool:
    """Return whether the values are nearly consecutive and nearly distinct, in any order."""
    return _is_nearly_unique(column) and bool(np.ptp(column.present_values) < 1.1 * column.present_count)


def _resembles_serial_dates(column: EncodedColumn) -> bool:
    """Distinguish serial dates from ids in the same range, which usually start at a round number."""
    values = column.present_values
    starts_at_round_number = values.min() % 100 <= 1  # such as 40000 or 40001
    return is_in_serial_date_range(values) and not starts_at_round_number
