"""Parse censored values, and convert a column's mixed units to one."""

import re
from collections import Counter
from collections.abc import Iterable

from ensemble_lab.reading.inference.number_parsing import CURRENCIES, ParsedNumber, parse_number

_CENSORED_VALUE = re.compile(r"(?:[<>]=?|[≤≥]) ?(?P<prefixed>.+)|(?P<suffixed>.*\d)\+")

# Each maps the units of one dimension to their size. Of two that fit a column equally, the first is used.
_DIMENSIONS: tuple[dict[str, float], ...] = (
    {"": 1, "k": 1e3, "K": 1e3, "m": 1e6, "M": 1e6, "B": 1e9, "bn": 1e9},
    {"mg": 1e-3, "g": 1, "kg": 1e3, "oz": 28.349523125, "lb": 453.59237, "lbs": 453.59237},
    {"mm": 1, "cm": 10, "m": 1e3, "km": 1e6, "in": 25.4, "ft": 304.8, "mi": 1_609_344},
    {"ms": 1e-3, "s": 1, "sec": 1, "m": 60, "min": 60, "mins": 60, "h": 3600, "hr": 3600, "hrs": 3600}
    | {"minute": 60, "minutes": 60, "hour": 3600, "hours": 3600},
    {"day": 1, "days": 1, "week": 7, "weeks": 7, "month": 30.4375, "months": 30.4375}
    | {"year": 365.25, "years": 365.25},
    {"KB": 1, "kB": 1, "MB": 1e3, "GB": 1e6, "TB": 1e9},
    {"st": 1, "nd": 1, "rd": 1, "th": 1},
)


def parse_censored_value(text: str) -> ParsedNumber | None:
    """Return the limit of a censored value, such as `<0.5` or `90+`."""
    match = _CENSORED_VALUE.fullmatch(text)
    return parse_number(match["prefixed"] or match["suffixed"]) if match else None


def get_unit_factors(unit_counts: Counter[str], can_convert: bool) -> tuple[str, dict[str, float]]:
    """Return a column's unit, and the conversion factor for each convertible unit in `unit_counts`."""

    def count_cells(units: Iterable[str]) -> int:
        return sum(unit_counts[unit] for unit in units)

    column_unit = max(unit_counts, key=unit_counts.__getitem__)
    currencies = set("".join(unit_counts)) & CURRENCIES
    currency = currencies.pop() if len(currencies) == 1 else ""  # a cell may omit the only currency
    stems = {unit: unit.replace(currency, "") for unit, count in unit_counts.items() if count}
    factors = {unit: 1.0 for unit, stem in stems.items() if stem == stems.get(column_unit)}
    if not can_convert:
        return column_unit, factors

    for sizes in _DIMENSIONS:
        units = [unit for unit, stem in stems.items() if stem in sizes]
        # Beside bare numbers alone, "m" can be metres as well as millions.
        is_ambiguous = not currency and set(units) == {"", "m"}
        if count_cells(units) > count_cells(factors) and not is_ambiguous:
            is_multiplier = "" in sizes
            column_unit = currency if is_multiplier else max(units, key=unit_counts.__getitem__)
            column_size = sizes[column_unit.replace(currency, "")]
            factors = {unit: sizes[stems[unit]] / column_size for unit in units}
    return column_unit, factors
