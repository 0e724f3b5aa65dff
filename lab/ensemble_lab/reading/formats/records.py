"""Rows of text cells: the intermediate form of every file format."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from ensemble_lab.reading.options import Limits

Row = list[str]
RowNoun = Literal["line", "row"]  # a text file has lines; a sheet or a DataFrame has rows

MAX_EXTRA_ROWS = 200  # titles, headers and footers, which do not count against Limits.rows
MAX_EXTRA_COLUMNS = 50  # margins and trailing separators, which do not count against Limits.columns


@dataclass
class Records:
    """The non-blank rows of a file, with their one-based line or row numbers."""

    row_noun: RowNoun
    rows: list[Row] = field(default_factory=list)
    row_numbers: list[int] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)

    def format_location(self, index: int) -> str:
        return f"{self.row_noun} {self.row_numbers[index]}"


def collect_records(numbered_rows: Iterable[tuple[int, Row]], row_noun: RowNoun, limits: Limits) -> Records:
    """Collect the non-blank rows, and raise InputError at the first row that exceeds `limits`."""
    records = Records(row_noun)
    max_width = limits.columns + MAX_EXTRA_COLUMNS
    for row_number, row in numbered_rows:
        if not "".join(row).strip():
            continue
        if len(row) > max_width:
            if any(row[max_width:]):
                limits.check_columns(get_trimmed_width(row))
            del row[max_width:]
        records.rows.append(row)
        records.row_numbers.append(row_number)
        limits.check_rows(len(records.rows) - MAX_EXTRA_ROWS)
    return records


def count_filled_cells(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def get_trimmed_width(row: Row) -> int:
    """Return the length of `row` without its trailing blank cells."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width
