"""Check that a table's columns form a dataset. Each error suggests a fix."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from ensemble_lab.datasets.table import MIN_ROWS
from ensemble_lab.exceptions import InputError
from ensemble_lab.reading.formats.layout import TableLayout
from ensemble_lab.reading.inference.encoded_columns import EncodedColumn
from ensemble_lab.reading.inference.text_columns import MAX_STRAY_FRACTION, exceeds_stray_limit
from ensemble_lab.reading.messages import ChoiceError, Suggestion
from ensemble_lab.reading.options import NO_GROUP, Choices, Separator
from ensemble_lab.utils.formatting import format_count, format_list, quote_text

MAX_STRAY_TARGET_FRACTION = 0.01  # lower than for a feature, because each unreadable target drops a row


def check_shape(layout: TableLayout, choices: Choices) -> None:
    """Raise if the rows are ragged, or if there are too few rows or columns."""
    suggestions = []
    if layout.row_noun == "line":
        separators = tuple(name for name in get_args(Separator) if name not in ("auto", choices.separator))
        suggestions.append(Suggestion("If the separator is wrong", "separator", separators))
    if layout.ragged_row_error:
        raise ChoiceError(layout.ragged_row_error, *suggestions)
    if len(layout.names) < 2:
        raise ChoiceError(
            "Only one column was found, and a table needs a target and a feature.", *suggestions
        )
    if len(layout.row_numbers) < MIN_ROWS:
        raise InputError(
            f"The table has {format_count(len(layout.row_numbers), 'row')} of data, "
            f"and at least {MIN_ROWS} are needed. Add rows."
        )


def check_column_names(choices: Choices, names: Sequence[str]) -> None:
    """Raise if `choices` names an unknown column, or uses one column as both target and group."""
    known_names = set(names)
    group = None if choices.group == NO_GROUP else choices.group
    for name in (choices.target, group, *choices.use, *choices.leave_out):
        if name is not None and name not in known_names:
            raise InputError(
                f"There is no column {quote_text(name)}. Choose one of {format_list(names, 25)}."
            )
    if group is not None and group == choices.target:
        raise InputError(
            f"{quote_text(group)} cannot be both the target and the group. Choose another for one."
        )


def check_ambiguous_values(columns: Sequence[EncodedColumn], choices: Choices, layout: TableLayout) -> None:
    """Raise if a value depends on a decimal mark or a date order that is still undecided."""
    for column in columns:
        source = column.source
        if source is None:
            continue
        if choices.decimal == "auto" and source.has_ambiguous_numbers:
            is_ambiguous = source.numbers.is_ambiguous
            with_point = source.numbers.values["point"][is_ambiguous][0]
            with_comma = source.numbers.values["comma"][is_ambiguous][0]
            raise ChoiceError(
                f"In {quote_text(source.name)}, {source.format_example(is_ambiguous, layout)} is "
                f"{with_point:g} if the decimal mark is a point and {with_comma:g} if it is a comma.",
                Suggestion("To say which", "decimal", ("point", "comma")),
            )
        if choices.dates == "auto" and source.dates and source.dates.is_ambiguous.any():
            example = source.format_example(source.dates.is_ambiguous, layout)
            raise ChoiceError(
                f"In {quote_text(source.name)}, {example} can have the day or the month first.",
                Suggestion("To say which", "dates", ("day-first", "month-first")),
            )


def check_unreadable_cells(
    columns: Sequence[EncodedColumn], target: EncodedColumn, choices: Choices, layout: TableLayout
) -> None:
    """Raise if more than a few cells of a numeric or date column would become missing values."""
    if choices.unreadable == "missing":
        return
    for column in columns:
        source = column.source
        if source is None or column.levels:
            continue
        is_unreadable = source.is_unreadable.copy()
        if column is target:
            max_fraction, purpose = MAX_STRAY_TARGET_FRACTION, "To drop those rows instead"
        else:
            max_fraction, purpose = MAX_STRAY_FRACTION, "To read them as missing instead"
            # A feature loses no amount through a cell that has no digit.
            for index in np.flatnonzero(is_unreadable):
                is_unreadable[index] = any(map(str.isdigit, source.texts[index]))

        unreadable_count = source.count_cells(is_unreadable)
        if exceeds_stray_limit(unreadable_count, source.count_cells(~source.is_missing), max_fraction):
            numbers = f"numbers in {quote_text(source.unit)}" if source.unit else "numbers"
            expected = "dates" if source.dates else numbers
            raise ChoiceError(
                f"In {quote_text(source.name)}, {format_count(unreadable_count, 'cell')} cannot be read as "
                f"{expected}, such as {source.format_example(is_unreadable, layout)}. "
                "Write them like the others to keep them.",
                Suggestion(purpose, "unreadable", ("missing",)),
            )
