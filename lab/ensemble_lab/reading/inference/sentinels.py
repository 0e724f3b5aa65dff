"""Find sentinel values, such as -999, which encode a missing value."""

import numpy as np

from ensemble_lab.reading.inference.text_columns import MAX_DISCRETE_VALUES
from ensemble_lab.utils.arrays import Array

_NINES = [float("9" * length + tail) for length in range(2, 11) for tail in ("", ".9", ".99", ".999")]
_SURVEY_CODES = [777, 888, 997, 998, 7777, 8888, 9997, 9998, 99998]
_NEGATIVE_CODES = [-9, -999.25, -32768]
CANDIDATES = [sign * code for code in (*_NINES, *_SURVEY_CODES) for sign in (1, -1)] + _NEGATIVE_CODES
MIN_RELATIVE_DISTANCE = 4  # times the range of the other values
MIN_REPEATS = 3


def find_sentinels(values: Array) -> list[float]:
    """Return the values of a column that are sentinels and cannot be measurements."""
    present = values[~np.isnan(values)]
    if not len(present) or {present.min(), present.max()}.isdisjoint(CANDIDATES):
        return []
    distinct, counts = np.unique(present, return_counts=True)
    is_candidate = np.isin(distinct, CANDIDATES)
    other_values = distinct[~is_candidate]
    if len(other_values) < 2:
        return []
    low, high = other_values[0], other_values[-1]
    is_rating_scale = not (other_values % 1).any() and len(other_values) >= 0.8 * (high - low + 1)

    def is_sentinel(value: float, row_count: int) -> bool:
        if value < 0 <= low and (value <= -99 or row_count >= MIN_REPEATS):
            return True
        # A few scattered values, such as the prices 5, 10 and 20, do not establish a range.
        has_range = is_rating_scale or (len(other_values) > MAX_DISCRETE_VALUES and value > 100) or value < 0
        distance = max(value - high, low - value)
        return bool(has_range and distance > MIN_RELATIVE_DISTANCE * (high - low))

    candidates = zip(distinct[is_candidate].tolist(), counts[is_candidate].tolist(), strict=True)
    return [value for value, row_count in candidates if is_sentinel(value, row_count)]
