"""Parse a column of text cells and infer its type. Each distinct text is parsed once."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from ensemble_lab.reading.formats.layout import TableLayout
from ensemble_lab.reading.inference.ambiguity import Candidates
from ensemble_lab.reading.inference.dates import parse_dates
from ensemble_lab.reading.inference.durations import parse_durations
from ensemble_lab.reading.inference.number_parsing import (
    MISSING_MARKERS,
    PLAIN_NUMBER,
    is_missing_number,
    normalize_text,
    parse_number,
    parse_plain_number,
)
from ensemble_lab.reading.inference.ordinal_scales import find_level_order
from ensemble_lab.reading.inference.units import get_unit_factors, parse_censored_value
from ensemble_lab.reading.options import DateOrder, DecimalMark
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import quote_text

MAX_DISCRETE_VALUES = 12  # up to this many distinct numbers can be codes; more are measurements
MIN_NUMERIC_FRACTION = 0.8
MIN_CATEGORY_COUNT = 3  # a word this frequent among a few distinct numbers is a category, such as "3+"
MIN_CODE_LETTERS = 3  # fewer distinct letters are flags among measurements, such as M for missing
MAX_STRAY_FRACTION = 0.05

_AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_ABBREVIATION = re.compile("(?!(?:YES|TRUE|FALSE|MALE)$)[A-Z]{2,5}")
_ALPHANUMERIC_CODE = re.compile(r"[A-Za-z]\D*\d.*|\d+[A-Za-z]")


@dataclass(frozen=True, eq=False)
class TextColumn:
    """A factorized column of text. Every array except `codes` has one entry for each of `texts`."""

    name: str
    codes: Array  # for each row, an index into `texts`
    texts: list[str]  # distinct and normalized, in order of first appearance
    counts: Array
    is_missing: Array
    numbers: Candidates[DecimalMark]
    is_numeric: bool = False
    dates: Candidates[DateOrder] | None = None  # set only for a column of dates
    unit: str = ""
    is_converted: bool = False  # whether durations or mixed units were converted to `unit`
    censored_indices: tuple[int, ...] = ()  # the texts such as "<0.5"

    @property
    def is_unreadable(self) -> Array:
        """The mask of the texts that are present, but are not numbers or, in a date column, not dates."""
        candidates = self.dates or self.numbers
        return np.asarray(~candidates.is_parsed & ~self.is_missing)

    @property
    def has_ambiguous_numbers(self) -> bool:
        return self.is_numeric and bool(self.numbers.is_ambiguous.any())

    def count_cells(self, text_mask: Array) -> int:
        return int(self.counts[text_mask].sum())

    def format_example(self, text_mask: Array, layout: TableLayout) -> str:
        """Return the text and the location of the first cell that `text_mask` selects."""
        row_index = int(np.argmax(text_mask[self.codes]))
        return f"{quote_text(self.texts[self.codes[row_index]])} in {layout.format_location(row_index)}"


def parse_text_column(name: str, cells: Sequence[str] | Array) -> TextColumn:
    """Factorize `cells`, and infer whether they are numbers, dates or categories."""
    codes, texts = _factorize_cells(cells)
    counts = np.bincount(codes, minlength=len(texts))
    is_missing = np.fromiter(map(MISSING_MARKERS.__contains__, texts), bool, len(texts))
    column = TextColumn(name, codes, texts, counts, is_missing, _parse_plain_numbers(texts))

    # A column of numbers or dates recognizes more markers of a missing value.
    is_blank = is_missing.copy()
    for index in np.flatnonzero(column.is_unreadable).tolist():
        is_blank[index] = is_missing_number(texts[index])

    column = _parse_formatted_numbers(column, is_blank)
    if _is_numeric(column, is_blank):
        return replace(column, is_numeric=True, is_missing=is_blank)
    dates = parse_dates(texts, np.where(is_blank, 0, counts))
    return replace(column, dates=dates, is_missing=is_blank) if dates else column


def exceeds_stray_limit(cell_count: int, row_count: int, max_fraction: float = MAX_STRAY_FRACTION) -> bool:
    """Return whether `cell_count` cells among `row_count` are too many to be typing errors."""
    return cell_count >= MIN_CATEGORY_COUNT and cell_count > max_fraction * row_count


def find_na_categories(columns: Sequence[TextColumn]) -> dict[str, TextColumn]:
    """Return, by name, the columns in which NA is a category (North America), with NA marked as present."""
    columns_with_na = [column for column in columns if "NA" in column.texts]
    abbreviated_columns = list(filter(_has_mostly_abbreviations, columns_with_na))
    is_na_missing_elsewhere = len(abbreviated_columns) < len(columns_with_na)
    updated_columns = {}
    for column in abbreviated_columns:
        has_two_letter_codes = all(len(text) == 2 for text in compress(column.texts, ~column.is_missing))
        if has_two_letter_codes or not is_na_missing_elsewhere:
            is_missing = column.is_missing.copy()
            is_missing[column.texts.index("NA")] = False
            updated_columns[column.name] = replace(column, is_missing=is_missing)
    return updated_columns


def _factorize_cells(cells: Sequence[str] | Array) -> tuple[Array, list[str]]:
    """Return each cell's code and the distinct normalized texts."""
    codes, uniques = pd.factorize(np.asarray(cells, dtype=object))
    texts: list[str] = uniques.tolist()
    joined = "".join(texts)
    if joined.isascii() and joined.isprintable() and " " not in joined:
        return codes, texts  # already normalized
    normalized_texts = np.array(list(map(normalize_text, texts)), dtype=object)
    merged_codes, uniques = pd.factorize(normalized_texts)
    return merged_codes[codes], uniques.tolist()


def _parse_plain_numbers(texts: list[str]) -> Candidates[DecimalMark]:
    """Parse the bare numbers if they share one mark. This is several times faster than parse_number."""
    with_point, with_comma = np.full((2, len(texts)), np.nan)
    is_plain = np.fromiter(map(bool, map(PLAIN_NUMBER.fullmatch, texts)), bool, len(texts))
    plain_texts = list(compress(texts, is_plain.tolist()))
    joined = "".join(plain_texts)
    if not ("." in joined and "," in joined):
        mark = "," if "," in joined else "."
        as_decimal, as_grouped = (with_comma, with_point) if mark == "," else (with_point, with_comma)
        as_decimal[is_plain] = list(map(parse_plain_number if mark == "," else float, plain_texts))
        # The mark can separate thousands only if it can in every text that has it.
        if all(_AMBIGUOUS_NUMBER.fullmatch(text) for text in plain_texts if mark in text):
            as_grouped[is_plain] = [float(text.replace(mark, "")) for text in plain_texts]
        else:
            has_mark = [mark in text for text in plain_texts]
            as_grouped[is_plain] = np.where(has_mark, np.nan, as_decimal[is_plain])
    return Candidates({"point": with_point, "comma": with_comma})


def _parse_formatted_numbers(column: TextColumn, is_blank: Array) -> TextColumn:
    """Add the numbers with separators or units, the censored values and the durations to `column`."""
    is_plain = column.numbers.is_parsed
    texts = {index: column.texts[index] for index in np.flatnonzero(column.is_unreadable).tolist()}
    if not texts:
        return column
    numbers = {index: number for index, text in texts.items() if (number := parse_number(text))}
    # Among a few distinct values, "<5", "3+" and "2nd" are categories.
    is_measurement = int(is_plain.sum()) + len(numbers) > MAX_DISCRETE_VALUES
    censored = {}
    if is_measurement:
        censored = {index: limit for index, text in texts.items() if (limit := parse_censored_value(text))}
    durations = parse_durations(texts)
    is_duration = bool(column.counts[list(durations)].sum() > column.count_cells(~is_blank) / 2)
    numbers = durations if is_duration else numbers | censored

    unit_counts = Counter({"": column.count_cells(is_plain)})
    for index, number in numbers.items():
        unit_counts[number.unit] += int(column.counts[index])
    unit, factors = get_unit_factors(unit_counts, can_convert=is_measurement and not is_duration)

    # A bare number is unreadable in a column that has a unit.
    is_kept = is_plain if "" in factors else np.zeros_like(is_plain)
    with_point = np.where(is_kept, column.numbers.values["point"], np.nan)
    with_comma = np.where(is_kept, column.numbers.values["comma"], np.nan)
    for index, number in numbers.items():
        if number.unit in factors:
            with_point[index] = number.with_point * factors[number.unit]
            with_comma[index] = number.with_comma * factors[number.unit]
    candidates = Candidates[DecimalMark]({"point": with_point, "comma": with_comma})
    return replace(
        column,
        numbers=candidates,
        unit=unit,
        is_converted=is_duration or len(set(factors.values())) > 1,
        censored_indices=tuple(index for index in censored if candidates.is_parsed[index]),
    )


def _is_numeric(column: TextColumn, is_blank: Array) -> bool:
    is_number = column.numbers.is_parsed
    is_word = ~is_number & ~is_blank
    number_count = column.count_cells(is_number)
    word_count = column.count_cells(is_word)
    if number_count <= word_count:
        return False
    if exceeds_stray_limit(_count_codes(column, is_word), number_count + word_count):
        return False
    if is_number.sum() > MAX_DISCRETE_VALUES:
        return True
    has_category = (column.counts[is_word] >= MIN_CATEGORY_COUNT).any()
    return not has_category and number_count >= MIN_NUMERIC_FRACTION * (number_count + word_count)


def _count_codes(column: TextColumn, is_word: Array) -> int:
    """Count the cells that hold a code: a ticket such as "PC 17599", or one of the gates A, B and C."""
    word_counts = {column.texts[index]: int(column.counts[index]) for index in np.flatnonzero(is_word)}
    codes = list(filter(_ALPHANUMERIC_CODE.fullmatch, word_counts))
    letters = [word for word in word_counts if len(word) == 1 and word.isupper()]
    if len(letters) >= MIN_CODE_LETTERS:
        codes += letters
    return sum(word_counts[code] for code in codes)


def _has_mostly_abbreviations(column: TextColumn) -> bool:
    is_abbreviation = np.fromiter(map(bool, map(_ABBREVIATION.fullmatch, column.texts)), bool)
    is_abbreviation &= ~column.is_missing
    if column.count_cells(is_abbreviation) <= column.count_cells(~column.is_missing) / 2:
        return False
    return find_level_order(list(compress(column.texts, is_abbreviation))) is None  # LOW and HIGH are words
