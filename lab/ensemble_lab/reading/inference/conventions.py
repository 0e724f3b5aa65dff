"""Infer a file's decimal mark and date order from all its columns."""

from collections.abc import Sequence
from itertools import compress

from ensemble_lab.reading.inference.text_columns import TextColumn
from ensemble_lab.reading.options import Choices, DateOrder, DecimalMark


def infer_date_order(columns: Sequence[TextColumn], choices: Choices) -> DateOrder:
    """Return the chosen order, else the only one that the dates allow, else "auto"."""
    if choices.dates != "auto":
        return choices.dates
    required = {order for column in columns if column.dates for order in column.dates.required_conventions}
    return required.pop() if len(required) == 1 else "auto"


def infer_decimal_mark(columns: Sequence[TextColumn], choices: Choices) -> DecimalMark:
    """Return the chosen mark, else the one that the numbers suggest, else "auto"."""
    if choices.decimal != "auto":
        return choices.decimal
    numeric_columns = [column for column in columns if column.is_numeric]
    required = {mark for column in numeric_columns for mark in column.numbers.required_conventions}
    if len(required) == 1:
        return required.pop()
    ambiguous_columns = [column for column in numeric_columns if column.has_ambiguous_numbers]
    if not ambiguous_columns:
        return "point"
    # Semicolons suggest a locale in which the point separates thousands.
    if required or choices.separator == "semicolon" or any(map(_may_group_thousands, ambiguous_columns)):
        return "auto"
    return "point"


def _may_group_thousands(column: TextColumn) -> bool:
    """1,200 always may. So may 1.200 beside 850, because a fixed-point format would write 850.000."""
    values = column.numbers.values
    has_unmarked_numbers = (values["point"] == values["comma"]).any()
    ambiguous_texts = compress(column.texts, column.numbers.is_ambiguous)
    return any("," in text or (has_unmarked_numbers and text.endswith("0")) for text in ambiguous_texts)
