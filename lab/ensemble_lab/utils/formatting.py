"""Format text, lists and numbers for messages and labels."""

import math
from collections.abc import Sequence

MAX_QUOTE_LENGTH = 40

_ZERO_TOLERANCE = 1e-6  # relative to the scale
_MAX_SIGNIFICANT_DIGITS = 15  # the precision of float64
_MIN_EXPONENT_FOR_SCIENTIFIC = 7


def quote_text(text: str) -> str:
    """Put `text` in quotation marks, truncated to MAX_QUOTE_LENGTH characters."""
    if len(text) > MAX_QUOTE_LENGTH:
        text = text[: MAX_QUOTE_LENGTH - 1] + "…"
    return f"“{text}”"


def format_list(texts: Sequence[str], max_items: int = 5) -> str:
    """Quote and join the first `max_items` texts, and append the number of omitted ones."""
    joined = ", ".join(map(quote_text, texts[:max_items]))
    omitted_count = len(texts) - max_items
    return f"{joined} and {omitted_count:,} more" if omitted_count > 0 else joined


def join_with_and(texts: Sequence[str]) -> str:
    """Return text such as "a, b and c"."""
    *leading_texts, last_text = texts
    return f"{', '.join(leading_texts)} and {last_text}" if leading_texts else last_text


def format_count(count: int, noun: str) -> str:
    """Return text such as "1 row" or "1,000 rows"."""
    suffix = "" if count == 1 else "s"
    return f"{count:,} {noun}{suffix}"


def format_proportion(value: float | None) -> str:
    """Format a fraction as a percentage with one decimal. None and NaN give a dash."""
    return "–" if value is None or math.isnan(value) else f"{value:.1%}"


def format_number(value: float | None, digits: int = 3, scale: float = 0) -> str:
    """Format `value` with `digits` significant digits, in scientific notation only if it is extreme.

    With a positive `scale`, digits are added so that values which differ by `scale` remain distinct, and a
    value that is negligible relative to `scale` gives "0". None and NaN give a dash.
    """
    if value is None or math.isnan(value):
        return "–"
    magnitude = abs(value)
    if magnitude <= _ZERO_TOLERANCE * scale:
        return "0"
    if scale and math.isfinite(value):
        extra_digits = max(0, math.floor(math.log10(magnitude / scale)) - 1)
        digits = min(_MAX_SIGNIFICANT_DIGITS, digits + extra_digits)
    scientific_exponent = max(_MIN_EXPONENT_FOR_SCIENTIFIC, digits + 4)
    if 10 ** (digits - 1) <= magnitude < 10**scientific_exponent:
        return f"{value:,.0f}"
    return f"{value:#,.{digits}g}".removesuffix(".")
