"""A chart's legend as plain data. The page renders it as HTML, and the backend draws it."""

from collections.abc import Sequence
from typing import NamedTuple

LegendEntry = tuple[str, str, str]  # symbol, colour, text


class Legend(NamedTuple):
    entries: Sequence[LegendEntry] = ()
    note: str = ""
