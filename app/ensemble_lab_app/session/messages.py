"""Compute the messages to a client: plain data with only the HTML and chart parts that have changed."""

from collections.abc import Mapping
from typing import Any

from ensemble_lab.plotting.serialization import FigurePart

Message = dict[str, Any]


class ClientStateCache:
    """The server-side copy of the slots and chart parts that one client has received."""

    def __init__(self) -> None:
        self._slots: dict[str, str] = {}
        self._parts: dict[str, dict[str, FigurePart]] = {}

    def compute_changes(
        self, slots: Mapping[str, str], parts: Mapping[str, Mapping[str, FigurePart]]
    ) -> Message:
        """Return the `slots` and `parts` that differ from the client's, and record them as sent.

        `parts` is keyed by chart name and then by part name. In the result, "data" concatenates the bytes of
        the changed parts, and "charts" holds [text, offset in "data"] for each of them.
        """
        changed_slots = {name: str(html) for name, html in slots.items() if self._slots.get(name) != html}
        self._slots |= changed_slots

        changed_charts: dict[str, dict[str, Any]] = {}
        data = bytearray()
        for chart_name, chart_parts in parts.items():
            sent_parts = self._parts.setdefault(chart_name, {})
            for part_name, part in chart_parts.items():
                if sent_parts.get(part_name) != part:
                    sent_parts[part_name] = part
                    changed_charts.setdefault(chart_name, {})[part_name] = [part.text, len(data)]
                    data += part.data

        message: Message = {"slots": changed_slots, "charts": changed_charts}
        if data:
            message["data"] = bytes(data)
        return message
