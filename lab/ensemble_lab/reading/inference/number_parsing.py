"""Parse numbers and missing-value markers as people write them. This module does not import pandas."""

import math
import re
import unicodedata
from typing import NamedTuple

MISSING_MARKERS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "NaT", "<NA>", "NULL", "null", "\\N"}
    | {"#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
# In a text column these can be categories: no garage, sodium, a negative test.
NUMERIC_MISSING_MARKERS = frozenset(
    {"none", "na", "n/a", "null", "nil", "missing", "-", "--", "–", "—", ".", ".."}
)
CURRENCIES = frozenset("$€£¥₹₩")
MAX_NUMBER_LENGTH = 400  # 1e308 has 309 digits

PLAIN_NUMBER = re.compile(r"[-+]?[0-9]++(?:[.,][0-9]++)?(?:[eE][-+]?[0-9]++)?")
_FORMATTED_NUMBER = re.compile(
    r"(?P<sign>[-+]?) ?(?P<prefix>[$€£¥₹₩]?) ?(?P<inner_sign>[-+]?)"
    r"(?P<digits>(?>[.,]?\d(?:[\d.,' ]*\d)?\.?))(?P<exponent>[eE][-+]?\d+)?"
    r" ?(?P<suffix>-|[^\d\s.,-][^\d\s]{0,11})?"
)
_INFINITY = re.compile(r"[-+]?(?:inf|infinity|∞)", re.IGNORECASE)
_DIGITS_WITH_POINT = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?")
_DIGITS_WITH_COMMA = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?")

_POINT_TO_PLAIN = str.maketrans("", "", ",' ")
_COMMA_TO_PLAIN = str.maketrans(",", ".", ".' ")
_TYPOGRAPHIC_TO_ASCII = str.maketrans("−–’", "--'")
_REMOVE_INVISIBLE = str.maketrans("", "", "\0\u00ad\u200b\u200e\u200f\u2060\ufeff")


class ParsedNumber(NamedTuple):
    """A text's value under each decimal mark, or NaN where it is invalid under that mark."""

    with_point: float
    with_comma: float
    unit: str


def normalize_text(text: str) -> str:
    """Collapse whitespace, remove invisible characters and compose accents."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_REMOVE_INVISIBLE))
    return " ".join(text.split())


def is_missing_number(text: str) -> bool:
    """Return whether `text` marks a missing value in a column of numbers or dates."""
    return text in MISSING_MARKERS or text.lower() in NUMERIC_MISSING_MARKERS


def parse_plain_number(text: str) -> float:
    """Parse a match of PLAIN_NUMBER, taking a comma as the decimal mark."""
    return float(text.replace(",", "."))


def parse_number(text: str) -> ParsedNumber | None:
    """Parse a number that may have thousands separators, a currency or a unit. Return None on failure."""
    if len(text) > MAX_NUMBER_LENGTH:
        return None
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHIC_TO_ASCII)
    if text.startswith("(") and text.endswith(")"):  # accounting notation for a negative number
        text = "-" + text[1:-1]
    match = _FORMATTED_NUMBER.fullmatch(text.removeprefix("'"))  # a spreadsheet's marker for a text cell
    if match is None:
        return ParsedNumber(math.inf, math.inf, "") if _INFINITY.fullmatch(text) else None

    sign, prefix, inner_sign, digits, exponent, suffix = match.groups("")
    if suffix == "-" and not sign:  # a trailing minus, as accounting systems export it
        sign, suffix = suffix, ""
    if sign and inner_sign:
        return None
    with_point = with_comma = math.nan
    if _DIGITS_WITH_POINT.fullmatch(digits):
        with_point = float(sign + inner_sign + digits.translate(_POINT_TO_PLAIN) + exponent)
    if _DIGITS_WITH_COMMA.fullmatch(digits):
        with_comma = float(sign + inner_sign + digits.translate(_COMMA_TO_PLAIN) + exponent)
    if math.isnan(with_point) and math.isnan(with_comma):
        return None
    return ParsedNumber(with_point, with_comma, prefix + suffix)
