"""Read a dense ARFF file, as Weka and OpenML write it. SciPy's reader rejects string attributes."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace

from ensemble_lab.exceptions import InputError
from ensemble_lab.reading.formats.layout import TableLayout, make_preview, make_unique_names
from ensemble_lab.reading.formats.records import Row, collect_records
from ensemble_lab.reading.inference.text_columns import TextColumn, parse_text_column
from ensemble_lab.reading.options import Limits
from ensemble_lab.utils.formatting import format_count

_DELIMITERS = (",", "\t", " ")  # in order of preference
_RELATION = re.compile(r"(?:\s++|%[^\r\n]*+)*+@relation\b", re.IGNORECASE)
_ATTRIBUTE = re.compile(
    r"""@attribute\s+(?P<name>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[^\s{]++)\s*(?P<type>\S.*)""",
    re.IGNORECASE,
)
_QUOTED_CELL = re.compile(r"""^(['"])(.*)\1$""")
_OPENING_QUOTE = re.compile(r"""(?<![^,\s])['"]""")


def is_arff(text: str) -> bool:
    return _RELATION.match(text) is not None


def read_arff(text: str, limits: Limits) -> tuple[TableLayout, list[TextColumn]]:
    """Return the layout and the columns. A nominal attribute is text even if its values are numbers."""
    lines = _iterate_lines(text)
    names, nominal_indices = _read_attributes(lines)
    limits.check_columns(len(names))
    numbered_rows = ((line_number, _parse_row(line_number, line, len(names))) for line_number, line in lines)
    records = collect_records(numbered_rows, "line", limits)
    limits.check_rows(len(records.rows))

    layout = TableLayout(make_unique_names(names), make_preview(records.rows), records.row_numbers, "line")
    columns = []
    for index, name in enumerate(layout.names):
        column = parse_text_column(name, [row[index] for row in records.rows])
        if index in nominal_indices:
            column = replace(column, is_numeric=False, dates=None)
        columns.append(column)
    return layout, columns


def _iterate_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the number and the text of each line that is neither blank nor a comment."""
    for line_number, line in enumerate(io.StringIO(text, newline=None), start=1):
        line = line.strip()
        if line and not line.startswith("%"):
            yield line_number, line


def _read_attributes(lines: Iterator[tuple[int, str]]) -> tuple[list[str], set[int]]:
    """Consume `lines` through @data. Return the attributes' names and the indices of the nominal ones."""
    names: list[str] = []
    nominal_indices: set[int] = set()
    for line_number, line in lines:
        if names and line.lower().startswith("@data"):
            return names, nominal_indices
        attribute = _ATTRIBUTE.fullmatch(line)
        if attribute is None:
            continue
        if attribute["type"].lower().startswith("relational"):
            raise InputError(f"Line {line_number} of this ARFF file nests a table. Save a flat one as CSV.")
        if attribute["type"].startswith("{"):
            nominal_indices.add(len(names))
        names.append(_split_line(line_number, attribute["name"], " ")[0])
    raise InputError("This ARFF file has no @attribute lines followed by @data. Save the table as CSV.")


def _parse_row(line_number: int, line: str, width: int) -> Row:
    if line.startswith("{"):
        raise InputError(f"Line {line_number} is in sparse ARFF. Save the table as dense ARFF or as CSV.")
    for delimiter in _DELIMITERS:
        cells = _split_line(line_number, line.removesuffix(","), delimiter)
        if len(cells) > 1:
            break
    if len(cells) != width:
        raise InputError(
            f"Line {line_number} has {format_count(len(cells), 'cell')}, but the ARFF header names "
            f"{format_count(width, 'attribute')}. Give it one for each, with ? where a value is missing."
        )
    return cells


def _split_line(line_number: int, line: str, delimiter: str) -> Row:
    """Split `line` with `csv`. ARFF allows either quote character, so the first one in `line` applies."""
    opening_quote = _OPENING_QUOTE.search(line)
    quote = opening_quote[0] if opening_quote else "'"
    reader = csv.reader([line], delimiter=delimiter, quotechar=quote, escapechar="\\", skipinitialspace=True)
    try:
        cells = next(reader, [])
    except csv.Error as error:
        raise InputError(f"Line {line_number} of this ARFF file cannot be read: {error}.") from None
    if "'" in line and '"' in line:  # csv has left the other kind of quotes in place
        cells = [_QUOTED_CELL.sub(r"\2", cell) for cell in cells]
    return cells
