"""Detect the separator and the quote character of a text file.

`csv.Sniffer` is not used, because titles, comments and decimal commas mislead it.
"""

import io
import re
from collections import Counter

from ensemble_lab.reading.formats.records import Row
from ensemble_lab.reading.inference.dates import is_date
from ensemble_lab.reading.inference.number_parsing import parse_number
from ensemble_lab.reading.options import Separator

# In order of preference for equal scores: an earlier delimiter is less likely to occur inside a cell.
DELIMITERS: dict[Separator, str] = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
MAX_SAMPLE_LINES = 100
MAX_SAMPLE_CHARACTERS = 300_000
MAX_INSPECTED_ROWS = 5
SPACE_SCORE_FACTOR = 0.85  # spaces also separate the words inside a cell

_DOUBLE_QUOTED_CELL = re.compile(r'(?<![^,;|\s])"(?:[^"]|"")*+"(?![^,;|\s])')
_SINGLE_QUOTED_CELL = re.compile(r"(?<![^,;|\s])'(?:[^'\n]|'')*+'(?![^,;|\s])")
# A comma before a space and a letter is punctuation, and a space counts only between numbers.
_ANY_SEPARATOR = re.compile(r"[;|\t]|,(?! [^\W\d])|(?<=\d) +(?=[-\d])")


def detect_dialect(text: str, separator: Separator) -> tuple[Separator, str]:
    """Return the separator and the quote character. A `separator` other than "auto" is kept."""
    sample, quote = _mask_quoted_cells(_get_sample(text))
    if separator != "auto":
        return separator, quote
    lines = sample.strip("\n").split("\n")
    scores = {candidate: _score_separator(lines, candidate) for candidate in DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    return (best if scores[best] else "comma"), quote


def _get_sample(text: str) -> str:
    """Return the first lines that are neither blank nor comments."""
    lines = io.StringIO(text[:MAX_SAMPLE_CHARACTERS], newline=None).readlines()
    if len(text) > MAX_SAMPLE_CHARACTERS and len(lines) > 1:
        lines.pop()  # truncated
    lines = [line for line in lines if line.strip()]
    data_lines = [line for line in lines if not line.startswith("#")] or lines
    return "".join(data_lines[:MAX_SAMPLE_LINES])


def _mask_quoted_cells(sample: str) -> tuple[str, str]:
    """Return `sample` with each quoted cell replaced by a letter, and the quote character."""
    double_masked, double_count = _DOUBLE_QUOTED_CELL.subn("q", sample)
    single_masked, single_count = _SINGLE_QUOTED_CELL.subn("q", sample)
    is_mostly_apostrophes = 4 * single_count <= sample.count("'")
    if single_count > double_count and not is_mostly_apostrophes:
        return single_masked, "'"
    return double_masked, '"'


def _score_separator(lines: list[str], separator: Separator) -> float:
    """Return the fraction of rows with the modal width, reduced if other separators remain in their cells."""
    delimiter = None if separator == "space" else DELIMITERS[separator]
    rows = [line.split(delimiter) for line in lines]
    width_counts = Counter(len(row) for row in rows if len(row) > 1)
    if not width_counts:
        return 0
    modal_width = max(width_counts, key=lambda width: (width_counts[width], width))
    regular_rows = [row for row in rows if len(row) == modal_width]
    step = len(regular_rows) // MAX_INSPECTED_ROWS + 1
    remaining_count = min(map(_count_remaining_separators, regular_rows[::step]))
    used_count = modal_width - 1
    score = len(regular_rows) / len(rows) * used_count / (used_count + remaining_count)
    return score * SPACE_SCORE_FACTOR if separator == "space" else score


def _count_remaining_separators(row: Row) -> int:
    """Count the separators inside cells, except those that belong to a number or a date."""
    count = 0
    for cell in map(str.strip, row):
        separators = _ANY_SEPARATOR.findall(cell)
        if separators and not _is_number_or_date(cell):
            count += len(separators)
    return count


def _is_number_or_date(cell: str) -> bool:
    number = parse_number(cell)
    if number is None:
        return is_date(cell)
    return not _ANY_SEPARATOR.search(number.unit)
