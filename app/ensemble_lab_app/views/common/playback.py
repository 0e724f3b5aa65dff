"""The sequence of values through which a card's Play and Step buttons move a setting."""

import math
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Playback:
    key: str  # the animated setting
    stops: tuple[Any, ...]  # its values in ascending order; None (no limit) sorts last
    interval_ms: int = 800  # time between frames
    stop_label: str = "❚❚ Pause"

    def list_remaining_stops(self, value: Any) -> list[Any]:
        return [stop for stop in self.stops if _get_sort_key(stop) > _get_sort_key(value)]


def _get_sort_key(value: Any) -> float:
    return math.inf if value is None else float(value)
