"""Find the order of ordinal levels, such as Low, Medium, High; months; or the bins 18-24, 25-34."""

import re
from collections.abc import Sequence
from itertools import pairwise
from math import inf

MAX_LEVELS = 100

# Each scale runs from lowest to highest. A comma separates ranks, and a bar separates synonyms.
_SCALES = (
    "none|no|zero|absent, minimal, very low|vlow|lowest, low|lo|lower|l, medium low|lower middle|below "
    "average|below normal, medium|med|mid|middle|moderate|average|avg|normal|intermediate|m, medium high|"
    "upper middle|above average|above normal|elevated, high|hi|higher|upper|h, very high|vhigh|highest|well "
    "above normal, extreme|critical|urgent",
    "none|no|absent|normal, minimal|trace, slight, mild|minor|light|weak, moderate|medium, "
    "moderately severe, severe|major|heavy|strong|serious, very severe|very strong, extreme|critical, fatal",
    "xxs, xs|extra small|very small|tiny, s|small|little, m|medium|med|mid|midsize, l|large|big, "
    "xl|extra large|very large|huge, xxl|2xl, xxxl|3xl",
    "terrible|very bad|very poor|worst, bad|poor|po|unacceptable|unacc, below average, fair|fa, "
    "average|medium|ok|okay|neutral|acceptable|acc|satisfactory|ta, above average, good|gd, "
    "very good|vgood|better, great|premium, excellent|ex|ideal, outstanding|best",
    *(
        f"strongly {low}|very {low}|extremely {low}|completely {low}, {low}, somewhat {low}|slightly {low}, "
        f"neutral|undecided|neither|neither {high} nor {low}, somewhat {high}|slightly {high}, {high}, "
        f"strongly {high}|very {high}|extremely {high}|completely {high}"
        for low, high in (
            ("disagree", "agree"),
            ("dissatisfied", "satisfied"),
            ("unsatisfied", "satisfied"),
            ("unlikely", "likely"),
            ("unhappy", "happy"),
            ("unimportant", "important"),
            ("negative", "positive"),
        )
    ),
    "not at all, a little|slightly, somewhat, moderately, quite a bit|very, a lot|very much, extremely",
    "never|no, rarely|seldom, occasionally, sometimes, often|frequently, usually|very often, always",
    "never, yearly|annually, quarterly, monthly, weekly, daily",
    "freezing, cold, cool, mild, warm, hot",
    "very short, short, medium|average, long|tall, very long|very tall",
    "very slow, slow, medium|moderate|normal, fast, very fast",
    "very easy, easy, medium|moderate|normal, hard|difficult, very hard|very difficult",
    "novice, beginner, intermediate, advanced, expert",
    "infant|baby, child, teen|teenager|adolescent, young|youth|young adult, adult, middle aged|middle age, "
    "old|senior|elderly",
    "freshman, sophomore, junior, senior",
    "underweight, normal|normal weight|healthy, overweight, obese",
    "none|illiterate, primary|elementary, secondary|high school, some college, associate, "
    "bachelor|bachelors|bachelor's|college|tertiary, master|masters|master's, phd|doctorate",
    "bronze, silver, gold, platinum, diamond",
    "morning, noon|midday, afternoon, evening, night",
    "first, second, third, fourth, fifth, sixth, seventh, eighth, ninth, tenth",
    "zero|none, one, two, three, four, five, six, seven, eight, nine, ten, eleven, twelve",
    "0, i, ii, iii, iv, v, vi, vii, viii, ix, x",
    "q1, q2, q3, q4",
    "january|jan, february|feb, march|mar, april|apr, may, june|jun, july|jul, august|aug, "
    "september|sep|sept, october|oct, november|nov, december|dec",
    "monday|mon, tuesday|tue|tues, wednesday|wed, thursday|thu|thur|thurs, friday|fri, saturday|sat, "
    "sunday|sun",
)
_RANKS_BY_SCALE = [
    {synonym: rank for rank, synonyms in enumerate(scale.split(", ")) for synonym in synonyms.split("|")}
    for scale in _SCALES
]

_LEVEL_PREFIX = re.compile(r"^(?:stage|grade|level|week|day|year|age|aged) ")
_BIN_EDGE = r"[$€£]?(-?\d{1,3}(?:,\d{3})+|-?\d+(?:\.\d+)?|-?inf)(k\b)?(?:st|nd|rd|th|%)?"
_BIN = re.compile(
    r"(?:(?P<below><=?|≤|under|below|less than|fewer than|up to)|(?P<above>>=?|≥|over|above|more than))? ?"
    rf"[(\[]?{_BIN_EDGE}(?: ?(?:-|–|to|, ) ?{_BIN_EDGE})?[)\]]?(?P<suffix>[^\d]*)"
)
_UNBOUNDED_ABOVE = re.compile(r"\+|\bplus\b|\b(?:or|and) (?:more|over|above|older|up|higher)")
_UNBOUNDED_BELOW = re.compile(r"\b(?:or|and) (?:less|fewer|under|below|younger|lower)")
_EXTREME_BINS = {"none": (-inf, -inf), "more": (inf, inf)}


def find_level_order(levels: Sequence[str]) -> tuple[str, ...] | None:
    """Return `levels` from lowest to highest, or None if they do not all belong to one scale."""
    if not 2 <= len(levels) <= MAX_LEVELS:
        return None
    if len(levels) == 2 and min(map(len, levels)) < 3:  # M and S are also married and single
        return None
    if all(map(str.isdecimal, levels)):  # numbers that were not parsed as such are nominal codes
        return None
    texts = {level: _LEVEL_PREFIX.sub("", level.casefold().replace("_", " ")) for level in sorted(levels)}
    keys = {level: text.replace("-", " ").rstrip(".") for level, text in texts.items()}
    for ranks in _RANKS_BY_SCALE:
        if all(key in ranks for key in keys.values()):
            return tuple(sorted(keys, key=lambda level: ranks[keys[level]]))
    return _find_bin_order(texts)


def _find_bin_order(texts: dict[str, str]) -> tuple[str, ...] | None:
    """Order the levels if their normalized `texts` are non-overlapping intervals with one unit."""
    intervals = {}
    units = set()
    for level, text in texts.items():
        if text in _EXTREME_BINS:
            intervals[level] = _EXTREME_BINS[text]
            continue
        match = _BIN.fullmatch(text)
        if match is None:
            return None
        below, above, low_digits, low_multiplier, high_digits, high_multiplier, suffix = match.groups()
        low = _parse_bin_edge(low_digits, low_multiplier or high_multiplier)  # 10-20k starts at 10,000
        high = _parse_bin_edge(high_digits, high_multiplier) if high_digits else low
        if above or _UNBOUNDED_ABOVE.search(suffix):
            high = inf
        elif below or _UNBOUNDED_BELOW.search(suffix):
            low = -inf
        if low > high:
            return None
        intervals[level] = low, high
        unit = _UNBOUNDED_BELOW.sub("", _UNBOUNDED_ABOVE.sub("", suffix))
        units.add(unit.strip().removesuffix("s"))

    has_overlap = any(high > low for (_, high), (low, _) in pairwise(sorted(intervals.values())))
    # Some bins may omit the unit, unless it is a single letter: 1 and 2a are codes.
    has_one_unit = len(units) == 1 or (len(units - {""}) == 1 and len(max(units)) > 1)
    if has_overlap or not has_one_unit:
        return None
    return tuple(sorted(intervals, key=intervals.__getitem__))


def _parse_bin_edge(digits: str, multiplier: str | None) -> float:
    value = float(digits.replace(",", ""))
    return 1000 * value if multiplier else value
