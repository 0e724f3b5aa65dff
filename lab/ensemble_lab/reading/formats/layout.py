"""Locate the table among a file's records, and extract its columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from ensemble_lab.exceptions import InputError
from ensemble_lab.reading.formats.header import HeaderDetector, get_modal_width
from ensemble_lab.reading.formats.records import (
    MAX_EXTRA_ROWS,
    Records,
    Row,
    RowNoun,
    count_filled_cells,
    get_trimmed_width,
)
from ensemble_lab.reading.inference.number_parsing import normalize_text
from ensemble_lab.reading.inference.units import parse_censored_value
from ensemble_lab.reading.messages import Message, Suggestion
from ensemble_lab.reading.options import Header, Limits
from ensemble_lab.utils.formatting import format_count, quote_text

PREVIEW_ROW_COUNT = 5
MAX_PADDING_RATIO = 10  # cells in the rectangle per cell in the file, for tables above MAX_UNCHECKED_CELLS
MAX_UNCHECKED_CELLS = 1_000_000

_SUMMARY_LABEL = re.compile(r"(?:(?:grand )?totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)
_NO_HEADER_MESSAGE = Message(
    "The first row is read as data, so the columns are numbered.",
    (Suggestion("If it holds the column names", "header", ("yes",)),),
)


@dataclass(frozen=True)
class TableLayout:
    """A table's column names, and the location of its data rows in the source."""

    names: tuple[str, ...]
    preview: tuple[tuple[str, ...], ...]
    row_numbers: Sequence[int]  # one-based, as an editor or a spreadsheet shows them
    row_noun: RowNoun
    has_header: bool = True
    is_first_column_unnamed: bool = False  # like the row names that R and pandas write
    messages: tuple[Message | str, ...] = ()
    ragged_row_error: str = ""

    def format_location(self, row_index: int) -> str:
        return f"{self.row_noun} {self.row_numbers[row_index]}"


def make_preview(rows: Iterable[Iterable[str]]) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(map(normalize_text, row)) for row in islice(rows, PREVIEW_ROW_COUNT))


def make_unique_names(header: Sequence[str]) -> tuple[str, ...]:
    """Return distinct column names: "Column 3" for a blank one, and "mass (2)" for a repeated one."""
    original_names = [normalize_text(cell) for cell in header]
    reserved_names = set(original_names)
    names: dict[str, None] = {}  # an ordered set
    collision_counts: Counter[str] = Counter()
    for column_number, original_name in enumerate(original_names, start=1):
        stem = original_name or f"Column {column_number}"
        name = stem
        while name in names or (name != original_name and name in reserved_names):
            collision_counts[stem] += 1
            name = f"{stem} ({collision_counts[stem] + 1})"
        names[name] = None
    return tuple(names)


def extract_table(
    records: Records, header_choice: Header, limits: Limits
) -> tuple[TableLayout, list[Sequence[str]]]:
    """Return the table's layout and the cells of each column, without titles, comments and footers."""
    rows = records.rows
    width = get_modal_width(records)
    filled_counts = [count_filled_cells(row) for row in rows[:MAX_EXTRA_ROWS] if len(row) == width]
    limits.check_columns(max(filled_counts, default=0))

    detector = HeaderDetector(records, width)
    first, is_header_detected = detector.find_first_row()
    has_header = is_header_detected if header_choice == "auto" else header_choice == "yes"
    skipped = {"above the table": list(range(first))}
    start = first + 1 if has_header else first
    if has_header and is_header_detected and _is_header_continuation(rows, start, detector):
        skipped["that continues the header"] = [start]
        start += 1
    end = _find_data_end(rows, start, detector)
    skipped["below the table"] = list(range(end, len(rows)))

    data_indices = []
    for index in range(start, end):
        if has_header and rows[index] == rows[first]:
            skipped.setdefault("repeating the header", []).append(index)
        elif len(rows[index]) != width and rows[index][0].startswith("#"):
            skipped.setdefault("of comment", []).append(index)
        else:
            data_indices.append(index)
    limits.check_rows(len(data_indices))

    header = _align_header(rows[first], rows[start:end], width) if has_header else []
    data_rows = [rows[index] for index in data_indices]
    header_cells, columns = _transpose_rows(header, data_rows, width)
    limits.check_columns(len(columns))

    messages: list[Message | str] = list(records.messages)
    for reason, indices in skipped.items():
        if indices:
            messages.append(_describe_skipped_rows(records, indices, reason))
    if not has_header:
        messages.append(_NO_HEADER_MESSAGE)
    layout = TableLayout(
        names=make_unique_names(header_cells),
        preview=make_preview(zip(*columns, strict=True)),
        row_numbers=[records.row_numbers[index] for index in data_indices],
        row_noun=records.row_noun,
        has_header=has_header,
        is_first_column_unnamed=has_header and bool(header_cells) and not header_cells[0].strip(),
        messages=tuple(messages),
        ragged_row_error=_describe_ragged_row(records, data_indices, header, width),
    )
    return layout, columns


def _is_header_continuation(rows: list[Row], index: int, detector: HeaderDetector) -> bool:
    """Return whether the row holds units, or is the rule below a Markdown header."""
    if index >= len(rows) - 1:
        return False
    cells = [cell.strip() for cell in rows[index] if cell.strip()]
    if all("---" in cell for cell in cells):
        return True
    return detector.is_label_row(index) and not any(map(parse_censored_value, cells))


def _find_data_end(rows: list[Row], start: int, detector: HeaderDetector) -> int:
    """Return the index after the last data row. Totals, sources and footnotes may follow it."""
    end = len(rows)
    min_end = max(start + 1, len(rows) - MAX_EXTRA_ROWS)
    while end > min_end:
        row = rows[end - 1]
        position = next(position for position, cell in enumerate(row) if cell.strip())
        label = row[position]
        is_note = position == 0 and detector.is_note(end - 1)
        if not is_note and not _SUMMARY_LABEL.fullmatch(label.strip()):
            break
        is_category = any(
            len(other) > position and other[position] == label for other in rows[start : end - 1]
        )
        if is_category:
            break
        end -= 1
    return end


def _align_header(header: Row, data_rows: list[Row], width: int) -> Row:
    """Insert the blank header cell that R's `write.table` omits above its row names."""
    sample = data_rows[:MAX_EXTRA_ROWS]
    if len(header) == width - 1 and any(get_trimmed_width(row) == width for row in sample):
        row_names = {row[0] for row in sample}
        if len(row_names) == len(sample) and not any("." in name for name in row_names):
            return ["", *header]
    return header


def _transpose_rows(header: Row, rows: list[Row], modal_width: int) -> tuple[Row, list[Sequence[str]]]:
    """Return the header cell and the data cells of each column that is not entirely blank."""
    width = max(modal_width, get_trimmed_width(header))
    _check_padding(rows, width)
    header_cells = []
    columns: list[Sequence[str]] = []
    for cells in islice(zip_longest(header, *rows, fillvalue=""), width):
        if any(map(str.strip, cells)):
            header_cells.append(cells[0])
            columns.append(cells[1:])
    return header_cells, columns


def _check_padding(rows: list[Row], width: int) -> None:
    """Reject a table that would be nearly all padding, before its columns are allocated."""
    if len(rows) * width <= MAX_UNCHECKED_CELLS:
        return
    cell_count = sum(map(get_trimmed_width, rows))
    if len(rows) * width > MAX_PADDING_RATIO * cell_count:
        raise InputError(
            f"The table is {width:,} columns wide, but its {len(rows):,} rows have only "
            f"{cell_count / len(rows):,.0f} cells on average. Delete the unused columns."
        )


def _describe_ragged_row(records: Records, indices: list[int], header: Row, modal_width: int) -> str:
    """Return an error for the first row with too few or too many cells, or an empty string."""
    min_width = get_trimmed_width(header) if header else modal_width
    max_width = len(header) if header else modal_width
    for index in indices:
        row = records.rows[index]
        if len(row) < min_width:
            fix = "Give it a cell for each column, empty where a value is missing"
        elif len(row) > max_width and get_trimmed_width(row) > max_width:
            fix = "Put quotation marks round values that contain the separator, and name every column"
        else:
            continue
        return (
            f"{records.format_location(index).capitalize()} ({_quote_row(row)}) has "
            f"{format_count(len(row), 'cell')}, but the table has {format_count(max_width, 'column')}. {fix}."
        )
    return ""


def _describe_skipped_rows(records: Records, indices: list[int], reason: str) -> str:
    location = records.format_location(indices[0])
    if len(indices) > 1:
        location = f"the first is {location}"
    excerpt = _quote_row(records.rows[indices[0]])
    return f"Skipped {format_count(len(indices), records.row_noun)} {reason} ({location}: {excerpt})."


def _quote_row(row: Row) -> str:
    return quote_text(normalize_text(" ".join(row[:50])))
