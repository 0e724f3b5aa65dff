"""Parse dates and timestamps as days since DAY_ZERO.

The formats are explicit, because pandas' own inference guesses silently between day-first and month-first,
and accepts codes and version numbers.
"""

import calendar
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from ensemble_lab.datasets.feature import SPREADSHEET_EPOCH
from ensemble_lab.reading.inference.ambiguity import Candidates
from ensemble_lab.reading.options import DateOrder
from ensemble_lab.utils.arrays import Array

MIN_DATE_FRACTION = 0.8
MAX_DATE_LENGTH = 60
MIN_SERIAL_DATE, MAX_SERIAL_DATE = 10_959, 73_051  # 1930 and 2100
MILLISECONDS_PER_DAY = 86_400_000

# These apply after _normalize_date.
_FORMATS = (
    *("%Y/%m/%d", "%d/%m/%Y", "%d/%m/%y", "%Y/%m", "%m/%Y"),
    *("%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%Y%m%d", "%Y年%m月%d日"),
    *("%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y", "%Y %b %d", "%b %Y"),
)
_TIME_SUFFIX = re.compile(
    r"(?:,? |t| at )(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<meridiem>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?P<offset>[-+]\d\d(?::?\d\d)?)?$"
)
_WEEKDAY_OR_ORDINAL = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |(?<=\d)(?:st|nd|rd|th)")
# Texts that are not dates, although a format would accept them.
_VERSION_OR_CODE = re.compile(
    r"\d\.\d+\.\d\d|\d+\.\d\.\d\d"  # 1.2.10
    r"|(?!1[89]|20)\d{4}[-/]\d+|\d+[-/](?!1[89]|20)\d{4}|\d{4}[-/]\d"  # 5512-03, 03-5512, 2024-1
    r"|\d{1,7}|[a-z]+\d.*"  # 120311, DEC1024
)
_LETTER = re.compile("[a-z]")
_TOKEN = re.compile(r"\d+|[a-z]+|[^-/. ]")
_MONTHS = {month.name[:length].lower() for month in calendar.Month for length in (3, 4, None)}
_DIGITS_TO_ONES = str.maketrans("023456789", "111111111")


class _Timestamp(NamedTuple):
    date: str  # normalized
    date_format: str
    microseconds: int  # since midnight, in UTC if the text has an offset


def is_date(text: str) -> bool:
    """Return whether `text` has the format of a date. The day need not exist."""
    return _split_timestamp(text) is not None


def parse_dates(texts: Sequence[str], counts: Array) -> Candidates[DateOrder] | None:
    """Return the days under both date orders, or None if under MIN_DATE_FRACTION of the cells are dates.

    `counts` holds the number of cells for each of `texts`, and 0 for a missing value.
    """
    min_date_count = MIN_DATE_FRACTION * counts.sum()
    possible_count = int(counts.sum())
    timestamps = {}
    for index in np.flatnonzero(counts).tolist():
        timestamp = _split_timestamp(texts[index])
        if timestamp:
            timestamps[index] = timestamp
        else:
            possible_count -= int(counts[index])
            if possible_count < min_date_count:
                return None

    indices_by_format = defaultdict(list)
    for index, timestamp in timestamps.items():
        indices_by_format[timestamp.date_format].append(index)
    full_years = _expand_years(
        date[-2:] for date, date_format, _ in timestamps.values() if "%y" in date_format
    )

    day_first, month_first = np.full((2, len(texts)), np.nan)
    for date_format, indices in indices_by_format.items():
        dates = [timestamps[index].date for index in indices]
        times = np.array([timestamps[index].microseconds for index in indices], dtype="timedelta64[us]")
        if "%y" in date_format:
            dates = [date[:-2] + full_years[date[-2:]] for date in dates]
            date_format = date_format.replace("%y", "%Y")
        day_first[indices] = convert_to_days(_parse_with_format(dates, date_format) + times)
        month_first[indices] = day_first[indices]
        if date_format == "%d/%m/%Y":
            month_first[indices] = convert_to_days(_parse_with_format(dates, "%m/%d/%Y") + times)

    candidates = Candidates[DateOrder]({"day-first": day_first, "month-first": month_first})
    return candidates if timestamps and counts[candidates.is_parsed].sum() >= min_date_count else None


def parse_integer_dates(values: Array) -> Array | None:
    """Return the days for a column of numbers such as 20240131, or None if any number is not such a date."""
    is_present = ~np.isnan(values)
    present = values[is_present]
    if not len(present) or present.min() < 1900_01_01 or present.max() > 2100_01_01 or (present % 1).any():
        return None
    digits = present.astype(np.int64).astype(str).tolist()
    days = values.copy()
    days[is_present] = convert_to_days(_parse_with_format(digits, "%Y%m%d"))
    return None if np.isnan(days[is_present]).any() else days


def is_in_serial_date_range(values: Array) -> bool:
    """Return whether `values`, which hold no NaN, could be a spreadsheet's serial dates."""
    return len(values) > 0 and bool(values.min() >= MIN_SERIAL_DATE and values.max() <= MAX_SERIAL_DATE)


def convert_to_days(moments: Array) -> Array:
    """Convert datetime64 values to days since DAY_ZERO, and NaT to NaN."""
    milliseconds = (moments - np.datetime64(SPREADSHEET_EPOCH)) / np.timedelta64(1, "ms")
    return np.asarray(milliseconds / MILLISECONDS_PER_DAY)


def _parse_with_format(dates: list[str], date_format: str) -> Array:
    return pd.to_datetime(dates, format=date_format, errors="coerce", cache=False).to_numpy("datetime64[us]")


def _split_timestamp(text: str) -> _Timestamp | None:
    if len(text) > MAX_DATE_LENGTH:
        return None
    date = text.lower()
    microseconds = 0
    time = _TIME_SUFFIX.search(date) if ":" in date else None
    if time:
        date = date[: time.start()]
        try:
            microseconds = _parse_time(time)
        except ValueError:
            return None
    date = _normalize_date(date)
    # Replacing each digit by 1 gives a valid date in the same format, and few distinct cache keys.
    date_format = _find_format(date.translate(_DIGITS_TO_ONES)) if date else None
    return _Timestamp(date, date_format, microseconds) if date_format else None


def _parse_time(time: re.Match[str]) -> int:
    """Return the microseconds since midnight UTC for a match of _TIME_SUFFIX."""
    hour = int(time["hour"])
    if time["meridiem"]:
        hour = hour % 12 + (12 if time["meridiem"] == "pm" else 0)
    moment = datetime.fromisoformat(f"1970-01-01T{hour:02}{time['rest']}{time['offset'] or 'Z'}")
    return round(moment.timestamp() * 1e6)


def _normalize_date(date: str) -> str:
    """Return a lowercase `date` spelled as _FORMATS expects, or an empty string if it cannot be a date."""
    if _VERSION_OR_CODE.fullmatch(date):
        return ""
    if _LETTER.search(date):
        date = _WEEKDAY_OR_ORDINAL.sub("", date)
    if not _LETTER.search(date):
        return date.replace("-", "/").replace(". ", ".")
    tokens = _TOKEN.findall(date.replace(", ", " "))
    if not all(token.isdecimal() or token in _MONTHS for token in tokens):
        return ""
    return " ".join(token[:3] if token in _MONTHS else token for token in tokens)


@lru_cache(maxsize=1024)
def _find_format(date: str) -> str | None:
    for date_format in _FORMATS:
        with suppress(ValueError):
            datetime.strptime(date, date_format)
            return date_format
    return None


def _expand_years(short_years: Iterable[str]) -> dict[str, str]:
    """Map two-digit years to the full years that span the shortest period and end before 2050."""
    years = {text: int(text) for text in set(short_years)}
    if not years:
        return {}
    sorted_years = sorted(years.values())
    gaps = np.diff(sorted_years, append=sorted_years[0] + 100)
    last_year = sorted_years[np.argmax(gaps)]
    last_year += 2000 if last_year < 50 else 1900
    return {text: str(last_year - (last_year - year) % 100) for text, year in years.items()}
