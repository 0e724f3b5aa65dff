"""Distinguish the header row from the titles above it and the data below it."""

from collections import Counter
from itertools import pairwise
from statistics import median

from ensemble_lab.reading.formats.records import (
    MAX_EXTRA_ROWS,
    Records,
    Row,
    count_filled_cells,
    get_trimmed_width,
)
from ensemble_lab.reading.inference.number_parsing import (
    CURRENCIES,
    MISSING_MARKERS,
    PLAIN_NUMBER,
    is_missing_number,
    normalize_text,
    parse_number,
    parse_plain_number,
)

MAX_SAMPLE_ROWS = 2 * MAX_EXTRA_ROWS
MAX_PROFILE_ROWS = 40  # the data rows that determine whether a column is numeric
MAX_PREAMBLE_ROWS = 40  # the export details that may precede the header

_TARGET_NAMES = {"target", "label", "outcome", "response", "survived", "diagnosis", "class", "species"}
_NUMERIC_UNITS = {"", "%", *CURRENCIES}


def get_modal_width(records: Records) -> int:
    """Return the most frequent length among the first rows that are not comments."""
    counts = Counter(len(row) for row in records.rows[:MAX_SAMPLE_ROWS] if not row[0].startswith("#"))
    return max(counts, key=lambda width: (counts[width], width), default=len(records.rows[0]))


def _is_word(cell: str) -> bool:
    """Return whether `cell` could be a column name. "2nd" and "400nm" could, but "$5" and "5%" could not."""
    if PLAIN_NUMBER.fullmatch(cell) or is_missing_number(cell):
        return False
    if cell.isalpha():  # includes "inf", which also abbreviates inflation
        return True
    number = parse_number(cell)
    return number is None or number.unit not in _NUMERIC_UNITS


class HeaderDetector:
    """Classifies the first and last rows of a file by comparing them with a sample of its data rows.

    Each `index` parameter is an index into `records.rows`, and a position is an index into a row.
    """

    def __init__(self, records: Records, width: int) -> None:
        self._rows = records.rows
        self._row_numbers = records.row_numbers
        self._width = width

        regular_rows = [row for row in self._rows[:MAX_SAMPLE_ROWS] if len(row) == width]
        data_rows = regular_rows[len(regular_rows) // 3 :][-MAX_PROFILE_ROWS:]
        self._profile_rows = [list(map(normalize_text, row)) for row in data_rows]
        self._median_filled_count = median(map(count_filled_cells, self._profile_rows))

        self._numeric_positions: list[int] = []
        self._text_positions: list[int] = []
        for position, cells in enumerate(zip(*self._profile_rows, strict=True)):
            present_cells = [cell for cell in cells if not is_missing_number(cell)]
            word_count = sum(map(_is_word, present_cells))
            if word_count < len(present_cells) / 2:
                self._numeric_positions.append(position)
            elif present_cells:
                self._text_positions.append(position)

    def find_first_row(self) -> tuple[int, bool]:
        """Return the index of the table's first row, and whether that row is a header."""
        candidates = range(min(MAX_EXTRA_ROWS, len(self._rows)))
        first = next((index for index in candidates if not self._is_title(index)), 0)
        # Export details and names of column groups can be as wide as the table, so look further down.
        for index in candidates[first + 1 : first + MAX_PREAMBLE_ROWS]:
            if self._is_better_header(index, first):
                first = index
        return first, self._is_header(first)

    def is_label_row(self, index: int) -> bool:
        """Return whether the row has words above the numeric columns, and no category of a text column."""
        return self._has_words_over_numbers(index) and not self._has_recurring_cell(index)

    def is_note(self, index: int) -> bool:
        """Return whether the row is a single cell of text, and not a data row with missing values."""
        row = self._rows[index]
        if count_filled_cells(row) != 1 or self._median_filled_count <= 1:
            return False
        if len(row) == 1:
            return True
        return _is_word(normalize_text("".join(row))) and not self._has_recurring_cell(index)

    def _is_title(self, index: int) -> bool:
        row = self._rows[index]
        is_comment = row[0].startswith("#") and len(row) != self._width
        if is_comment or self.is_note(index):
            return True
        filled_count = count_filled_cells(row)
        is_sparse = (
            len(row) < self._width
            and filled_count <= self._median_filled_count / 2
            and filled_count < len(self._numeric_positions)
        )
        return is_sparse and _is_word(row[0]) and not self._has_words_over_numbers(index)

    def _is_better_header(self, index: int, current_index: int) -> bool:
        """Return whether the row is the header, which makes the rows from `current_index` a preamble."""
        row = self._rows[index]
        has_table_width = get_trimmed_width(row) <= self._width <= len(row) + 1
        if not has_table_width or row == self._rows[current_index]:
            return False
        cells = self._get_cells(index)
        name_count = len(set(cells) - {""})
        preamble = [
            other for other in self._rows[current_index:index] if get_trimmed_width(other) <= self._width
        ]
        preamble_name_count = max((len(set(other) - {""}) for other in preamble), default=0)
        has_more_names = name_count > preamble_name_count
        follows_blank_line = self._row_numbers[index] > self._row_numbers[index - 1] + 1

        if self._numeric_positions:
            wins_tie = follows_blank_line and name_count == preamble_name_count
            return (has_more_names or wins_tie) and self.is_label_row(index)
        has_unique_names = name_count == count_filled_cells(cells)
        is_distinct = follows_blank_line or name_count >= 2 * preamble_name_count
        return has_more_names and has_unique_names and is_distinct and not self._has_recurring_cell(index)

    def _is_header(self, index: int) -> bool:
        if self._has_words_over_numbers(index):
            return True
        cells = self._get_cells(index)
        recurrences = self._get_recurrences(index)
        if not self._numeric_positions:
            is_mostly_unique = sum(recurrences) <= len(recurrences) / 2
            has_text = any(cell and parse_number(cell) is None for cell in cells)
            return (is_mostly_unique and has_text) or self._is_range_index(cells)
        if any(recurrences):
            return False
        if self._is_numeric_axis(index):
            return True

        # What remains is a header in which some or all names are numbers.
        names = [cells[position] for position in self._numeric_positions if cells[position]]
        numeric_names = [name for name in names if not _is_word(name)]
        has_only_integers = all(name.isdecimal() or is_missing_number(name) for name in numeric_names)
        if len(numeric_names) < len(names) and has_only_integers:
            return len(numeric_names) <= len(names) / 2 or self._is_arithmetic_series(numeric_names)
        has_target_name = any(cells[position].lower() in _TARGET_NAMES for position in self._text_positions)
        return has_target_name or self._is_range_index(cells) or self._is_arithmetic_series(names)

    def _has_words_over_numbers(self, index: int) -> bool:
        """Return whether at least half of the numeric columns have a word in the row, and none a number."""
        cells = self._get_cells(index)
        names = [cells[position] for position in self._numeric_positions]
        present_names = [name for name in names if not is_missing_number(name)]
        return bool(names) and len(present_names) >= len(names) / 2 and all(map(_is_word, present_names))

    def _is_numeric_axis(self, index: int) -> bool:
        """Return whether the row holds monotonic numbers, such as wavelengths, that cannot be data."""
        cells = self._get_cells(index)
        positions = [
            position for position in self._numeric_positions if PLAIN_NUMBER.fullmatch(cells[position])
        ]
        values = [parse_plain_number(cells[position]) for position in positions]
        is_monotonic = sorted(set(values)) in (values, values[::-1])
        if len(values) < 3 or not is_monotonic:
            return False

        rows_below = self._get_rows_below(index)
        if len(values) >= 6:
            # A unique word above a column of a few repeated labels is that column's name.
            for position in self._text_positions:
                label_count = len({row[position] for row in rows_below})
                if _is_word(cells[position]) and label_count <= len(rows_below) / 10:
                    return True
        # Otherwise every value must be an outlier of its column.
        for position, value in zip(positions, values, strict=True):
            texts = (row[position].strip() for row in rows_below)
            column = {parse_plain_number(text) for text in texts if PLAIN_NUMBER.fullmatch(text)}
            if len(column) < 3:
                return False
            low, high = min(column), max(column)
            if 2 * low - high <= value <= 2 * high - low:
                return False
        return True

    def _is_range_index(self, cells: Row) -> bool:
        """Return whether `cells` are the 0, 1, 2, ... that pandas writes for unnamed columns."""
        names = [cell for cell in cells if cell]
        has_integer_data = all(cell.isdecimal() for row in self._profile_rows for cell in row if cell)
        min_length = 4 if has_integer_data else 3  # a row of integers can be 0, 1, 2 by chance
        return len(names) >= min_length and names == [str(number) for number in range(len(names))]

    def _is_arithmetic_series(self, cells: Row) -> bool:
        """Return whether `cells` are evenly spaced integers of 3 or 4 digits, such as years."""
        if len(cells) < 2 or not all(cell.isdecimal() and len(cell) in (3, 4) for cell in cells):
            return False
        steps = {int(current) - int(previous) for previous, current in pairwise(cells)}
        if len(steps) > 1 or min(steps) <= 0:
            return False
        # A short series counts only if the data's integers have another number of digits.
        data_cells = (row[position] for row in self._profile_rows for position in self._numeric_positions)
        data_lengths = {len(cell) for cell in data_cells if cell.isdecimal()}
        return len(cells) >= 4 or len(cells[0]) not in data_lengths

    def _has_recurring_cell(self, index: int) -> bool:
        return any(self._get_recurrences(index))

    def _get_recurrences(self, index: int) -> list[bool]:
        """Return, for each of the row's cells in a text column, whether it recurs further down."""
        cells = self._get_cells(index)
        rows_below = self._get_rows_below(index)
        if rows_below.count(self._rows[index]) == 1:
            rows_below.remove(self._rows[index])  # concatenated files repeat their header
        return [
            any(row[position].strip() == cells[position] for row in rows_below)
            for position in self._text_positions
            if cells[position] not in MISSING_MARKERS
        ]

    def _get_rows_below(self, index: int) -> list[Row]:
        return [row for row in self._rows[index + 1 : index + MAX_SAMPLE_ROWS] if len(row) == self._width]

    def _get_cells(self, index: int) -> Row:
        """Return the row's normalized cells, padded or truncated to the table's width."""
        cells = list(map(normalize_text, self._rows[index][: self._width]))
        return cells + [""] * (self._width - len(cells))
