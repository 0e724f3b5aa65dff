"""Parse clock times and durations. `pd.to_timedelta` accepts neither 08:30 nor 8:30 PM."""

import re
from collections.abc import Mapping

from ensemble_lab.reading.inference.number_parsing import ParsedNumber, parse_plain_number

_CLOCK = re.compile(
    r"(?P<sign>-?)(?:(?P<days>\d{1,6}) days?,? )?(?P<hours>\d{1,4}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d))?(?P<fraction>[.,]\d{1,9})? ?(?:(?P<meridiem>[ap])\.?m\.?)?",
    re.IGNORECASE | re.ASCII,
)
_HOURS_AND_MINUTES = re.compile(
    r"(?=\d)(?:(?P<hours>\d{1,4}) ?h(?:rs?|ours?)?)? ?(?:(?P<minutes>\d{1,4}) ?m(?:ins?|inutes?)?)?", re.ASCII
)


def parse_durations(texts: Mapping[int, str]) -> dict[int, ParsedNumber]:
    """Return the durations among `texts`, in hours if all are whole minutes and otherwise in seconds."""
    clocks = _match_texts(_CLOCK, texts)
    # 21:45 is minutes and seconds beside 21:45.3 or 1:02:10, and hours and minutes beside 22:02:10.
    has_short_fraction = any(clock["fraction"] and not clock["seconds"] for clock in clocks.values())
    explicit_hours = [int(clock["hours"]) for clock in clocks.values() if clock["seconds"]]
    starts_with_minutes = has_short_fraction or (bool(explicit_hours) and max(explicit_hours) < 10)
    seconds = {index: _convert_to_seconds(clock, starts_with_minutes) for index, clock in clocks.items()}

    # Without a compound such as "1h 30m", the texts "2h" and "45m" are numbers with units.
    matches = _match_texts(_HOURS_AND_MINUTES, texts)
    if any(match["hours"] and match["minutes"] for match in matches.values()):
        for index, match in matches.items():
            seconds[index] = 3600 * int(match["hours"] or 0) + 60 * int(match["minutes"] or 0)

    has_seconds = any(value % 60 for value in seconds.values())
    unit, divisor = ("seconds", 1) if has_seconds else ("hours", 3600)
    return {index: ParsedNumber(value / divisor, value / divisor, unit) for index, value in seconds.items()}


def _match_texts(pattern: re.Pattern[str], texts: Mapping[int, str]) -> dict[int, re.Match[str]]:
    return {index: match for index, text in texts.items() if (match := pattern.fullmatch(text))}


def _convert_to_seconds(clock: re.Match[str], starts_with_minutes: bool) -> float:
    hours, minutes, seconds = int(clock["hours"]), int(clock["minutes"]), int(clock["seconds"] or 0)
    if clock["meridiem"]:
        hours = hours % 12 + (12 if clock["meridiem"].lower() == "p" else 0)
    elif starts_with_minutes and not clock["seconds"]:
        hours, minutes, seconds = 0, hours, minutes
    total = 3600 * hours + 60 * minutes + seconds + parse_plain_number(clock["fraction"] or "0")
    sign = -1 if clock["sign"] else 1
    if clock["days"]:  # as in str(timedelta), the sign of "-1 day, 23:00:00" applies to the days alone
        return sign * 86_400 * int(clock["days"]) + total
    return sign * total
