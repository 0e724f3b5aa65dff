"""Encode a column as the float64 values that a model receives, with a message for each lossy step."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from ensemble_lab.datasets.feature import Feature
from ensemble_lab.reading.formats.layout import TableLayout
from ensemble_lab.reading.inference.ambiguity import Candidates
from ensemble_lab.reading.inference.column_names import suggests_date, suggests_id
from ensemble_lab.reading.inference.dates import is_in_serial_date_range, parse_integer_dates
from ensemble_lab.reading.inference.labels import find_common_spellings
from ensemble_lab.reading.inference.ordinal_scales import find_level_order
from ensemble_lab.reading.inference.sentinels import find_sentinels
from ensemble_lab.reading.inference.text_columns import TextColumn
from ensemble_lab.reading.options import Choices, DateOrder, DecimalMark
from ensemble_lab.reading.result import ColumnKind
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_count, format_list, quote_text

MAX_MAGNITUDE = 1e50  # the variance of a squared error involves fourth powers
MAX_EXACT_INTEGER = 2**53  # larger integers collide in float64
MAX_MERGE_EXAMPLES = 3


@dataclass(frozen=True, eq=False)
class EncodedColumn:
    """A column as numbers, which can become a feature, the target or the group."""

    feature: Feature
    values: Array  # for each row, in float64: a number, an index into `levels`, or NaN
    messages: tuple[str, ...] = ()
    source: TextColumn | None = None  # None for a typed column of a DataFrame
    exact_codes: Array | None = None  # for each row, a code that distinguishes integers beyond float64

    @property
    def name(self) -> str:
        return self.feature.name

    @property
    def levels(self) -> tuple[str, ...]:
        return self.feature.levels

    @property
    def kind(self) -> ColumnKind:
        if self.feature.is_date:
            return "date"
        return "text" if self.levels else "number"

    @cached_property
    def is_present(self) -> Array:
        return np.asarray(~np.isnan(self.values))

    @cached_property
    def present_values(self) -> Array:
        return np.asarray(self.values[self.is_present])

    @property
    def present_count(self) -> int:
        return len(self.present_values)

    @property
    def missing_count(self) -> int:
        return len(self.values) - self.present_count

    @cached_property
    def distinct_count(self) -> int:
        return len(np.unique(self.present_values))

    @property
    def is_mostly_missing(self) -> bool:
        return self.missing_count > self.present_count

    @cached_property
    def is_integer(self) -> bool:
        return self.kind == "number" and not (self.present_values % 1).any()

    @property
    def is_discrete(self) -> bool:
        return bool(self.levels) or self.is_integer

    @cached_property
    def value_codes(self) -> Array:
        """For each row, the index of its value among the distinct ones, or -1. Long ids stay distinct."""
        keys = self.present_values
        if self.exact_codes is not None and (np.abs(keys) >= MAX_EXACT_INTEGER).any():
            keys = self.exact_codes[self.is_present]
        codes = np.full(len(self.values), -1)
        _, codes[self.is_present] = np.unique(keys, return_inverse=True)
        return codes


def encode_column(source: TextColumn, choices: Choices, layout: TableLayout) -> EncodedColumn:
    """Encode `source` as dates, numbers or categories, according to its inferred type."""
    if source.dates is not None:
        return _encode_dates(source, source.dates, choices.dates, layout)
    if source.is_numeric:
        return _encode_numeric_text(source, choices.decimal, layout)
    return _encode_categories(source, layout)


def encode_numbers(name: str, values: Array, exact_codes: Array | None, layout: TableLayout) -> EncodedColumn:
    """Replace sentinels and huge values by NaN, and recognize dates that are stored as numbers."""
    messages = []
    is_too_large = np.abs(values) > MAX_MAGNITUDE
    if is_too_large.any():
        row_index = int(np.argmax(is_too_large))
        location = layout.format_location(row_index)
        messages.append(
            f"In {quote_text(name)}, “{values[row_index]:g}” in {location} is infinite "
            f"or beyond ±1e50. Read {format_count(int(is_too_large.sum()), 'such cell')} as missing."
        )
    values = np.where(is_too_large, np.nan, values + 0.0)  # adding zero turns -0.0 into 0.0

    sentinels = find_sentinels(values)
    if sentinels:
        is_sentinel = np.isin(values, sentinels)
        values[is_sentinel] = np.nan
        sentinel_texts = [Feature(name).format_value(sentinel) for sentinel in sentinels]
        messages.append(
            f"In {quote_text(name)}, read {format_list(sentinel_texts)} as missing "
            f"({format_count(int(is_sentinel.sum()), 'cell')}), being far outside the other values."
        )

    days = parse_integer_dates(values)
    if days is not None and (suggests_date(name) or not suggests_id(name)):
        messages.append(f"Read {quote_text(name)} as dates written yyyymmdd.")
        values, is_date = days, True
    else:
        is_date = suggests_date(name) and is_in_serial_date_range(values[~np.isnan(values)])
    return EncodedColumn(Feature(name, is_date=is_date), values, tuple(messages), exact_codes=exact_codes)


def _describe_unreadable_cells(source: TextColumn, expected: str, layout: TableLayout) -> list[str]:
    is_unreadable = source.is_unreadable
    if not is_unreadable.any():
        return []
    return [
        f"In {quote_text(source.name)}, {source.format_example(is_unreadable, layout)} is not {expected}. "
        f"Read {format_count(source.count_cells(is_unreadable), 'such cell')} as missing."
    ]


def _encode_dates(
    source: TextColumn, dates: Candidates[DateOrder], order: DateOrder, layout: TableLayout
) -> EncodedColumn:
    messages = _describe_unreadable_cells(source, "a date", layout)
    if len(dates.required_conventions) == 2:
        messages.append(
            f"{quote_text(source.name)} mixes dates with the day first and the month first. Read both."
        )
    days = dates.resolve(order)[source.codes]
    return EncodedColumn(Feature(source.name, is_date=True), days, tuple(messages), source)


def _encode_numeric_text(source: TextColumn, mark: DecimalMark, layout: TableLayout) -> EncodedColumn:
    name = quote_text(source.name)
    value_by_text = source.numbers.resolve(mark)
    expected = f"a number in {quote_text(source.unit)}" if source.unit else "a number"
    messages = _describe_unreadable_cells(source, expected, layout)
    if source.is_converted:
        index = int(np.argmax(np.abs(value_by_text) > 0))
        converted = f"{value_by_text[index]:,.10g} {source.unit}".rstrip()
        messages.append(f"Converted {name} to numbers: {quote_text(source.texts[index])} is {converted}.")
    elif source.unit:
        messages.append(f"Read {name} as numbers, without the {quote_text(source.unit)}.")
    if source.censored_indices:
        censored_count = int(source.counts[list(source.censored_indices)].sum())
        example = quote_text(source.texts[source.censored_indices[0]])
        messages.append(
            f"In {name}, read {format_count(censored_count, 'censored value')}, such as {example}, "
            "as the limit itself."
        )
    if len(source.numbers.required_conventions) == 2:
        requires_comma = source.numbers.is_parsed & np.isnan(source.numbers.values["point"])
        example = source.format_example(requires_comma, layout)
        messages.append(f"{name} mixes decimal points with decimal commas, such as {example}. Read both.")
    column = encode_numbers(source.name, value_by_text[source.codes], source.codes, layout)
    return replace(column, messages=(*messages, *column.messages), source=source)


def _encode_categories(source: TextColumn, layout: TableLayout) -> EncodedColumn:
    is_present = ~source.is_missing
    text_counts = dict(
        zip(compress(source.texts, is_present), source.counts[is_present].tolist(), strict=True)
    )
    spellings = find_common_spellings(text_counts)
    sorted_levels = tuple(sorted(set(spellings.values())))
    ordered_levels = find_level_order(sorted_levels)
    feature = Feature(source.name, ordered_levels or sorted_levels, is_ordered=ordered_levels is not None)

    level_indices = {level: index for index, level in enumerate(feature.levels)}
    value_by_text = np.full(len(source.texts), np.nan)
    value_by_text[is_present] = [level_indices[spellings[text]] for text in text_counts]

    name = quote_text(source.name)
    messages = []
    number_count = source.count_cells(source.numbers.is_parsed)
    word_count = source.count_cells(source.is_unreadable)
    if 0 < word_count < 2 * number_count and not source.unit and not feature.is_ordered:
        example = source.format_example(source.is_unreadable, layout)
        messages.append(f"Read {name} as text: beside numbers it holds {example}.")
    if "NA" in level_indices:
        messages.append(f"In {name}, “NA” is read as an abbreviation like the others, not as missing.")
    messages += _describe_merged_spellings(name, spellings, text_counts)
    messages += _describe_case_variants(name, sorted_levels)
    return EncodedColumn(feature, value_by_text[source.codes], tuple(messages), source)


def _describe_merged_spellings(
    name: str, spellings: dict[str, str], text_counts: dict[str, int]
) -> list[str]:
    if len(set(spellings.values())) == len(spellings):
        return []
    variants_by_level = defaultdict(list)
    cell_count = 0
    for text, level in spellings.items():
        if text != level:
            variants_by_level[level].append(text)
            cell_count += text_counts[text]
    examples = [
        f"{format_list(variants, 4)} as {quote_text(level)}" for level, variants in variants_by_level.items()
    ]
    if len(examples) > MAX_MERGE_EXAMPLES:
        examples[MAX_MERGE_EXAMPLES:] = ["and so on"]
    return [f"In {name}, read {'; '.join(examples)} ({format_count(cell_count, 'cell')})."]


def _describe_case_variants(name: str, levels: tuple[str, ...]) -> list[str]:
    """Return a message on the first two levels that differ only in case."""
    level_by_key = {level.casefold(): level for level in levels}
    for level in levels:
        variant = level_by_key[level.casefold()]
        if variant != level:
            return [
                f"In {name}, {quote_text(level)} is kept apart from {quote_text(variant)}. "
                "If they mean the same, spell them alike."
            ]
    return []
