"""Render pages into the browser's view cache, which static/js/view-cache.js answers actions from.

The static site and the offline export each implement `Page`. The serialized cache is an index, which
holds the HTML, and one or more chart packs, which the browser loads when it first shows one of their views.
"""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from html.parser import HTMLParser
from typing import Any, NamedTuple, Protocol

from ensemble_lab.plotting.serialization import FigurePart
from ensemble_lab_app.session.messages import Message
from ensemble_lab_app.session.packs import pack_files

# Message fields that the browser fills in, or that the cache stores in deduplicated form.
_DERIVED_FIELDS = ("serial", "whole", "ack", "push", "slots", "charts", "data")
_NAVIGATION_SETTINGS = ("view", "lesson", "step")
_UNCACHED_DIALOGS = ("share",)  # Its HTML contains the page's URL, which is unknown until it is published.

# The (chart name, part name, part) triples of one view.
ChartParts = tuple[tuple[str, str, FigurePart], ...]


class ButtonAction(NamedTuple):
    """The action that a button sends. The fields have the names of the wire protocol."""

    do: str
    key: str = ""
    value: str = ""

    def serialize(self) -> str:
        return " ".join(self)


class Page(Protocol):
    """The lab at one combination of settings."""

    def render(self) -> Message:
        """Return the complete message that shows this page."""

    def render_reply(self, action: ButtonAction) -> Message | None:
        """Return the reply to a dialog or answer button on the initial page, or None if it has none."""

    def get_target_key(self, action: ButtonAction) -> str:
        """Return the cache key of the page that a navigation button opens."""


@dataclass(frozen=True)
class _CachedView:
    message: Message
    replies: dict[str, Message]
    target_keys: dict[str, str]
    chart_parts: ChartParts


class ViewCacheBuilder:
    """Collects rendered pages by key. A key is a query string of settings.

    Parameters
    ----------
    grid_settings : collection of str
        Settings that change no other setting. When one is set, the browser substitutes its new value in the
        current key and looks up the result.
    aliases : mapping of str to str
        Keys by the other query strings that resolve to the same settings.
    """

    def __init__(self, grid_settings: Collection[str] = (), aliases: Mapping[str, str] | None = None) -> None:
        self._grid_settings = list(grid_settings)
        self._aliases = dict(aliases or {})
        self._views: dict[str, _CachedView] = {}
        self._html_indices: dict[str, int] = {}
        self._unique_parts: dict[FigurePart, FigurePart] = {}

    def add_page(self, key: str, page: Page) -> None:
        """Render `page`, and record the result of each of its buttons that needs no computation."""
        message = page.render()
        replies: dict[str, Message] = {}
        target_keys: dict[str, str] = {}
        pending_actions = _find_button_actions(message["slots"])
        while pending_actions:
            action = pending_actions.pop(0)
            if action.do == "set" and action.key in _NAVIGATION_SETTINGS:
                target_keys[action.serialize()] = page.get_target_key(action)
            elif _has_cacheable_reply(action) and action.serialize() not in replies:
                reply = page.render_reply(action)
                if reply is None:
                    continue
                replies[action.serialize()] = {
                    "slots": self._intern_slots(reply["slots"]),
                    "classes": reply["classes"],
                }
                if action.do == "dialog":
                    pending_actions += _find_button_actions(reply["slots"])

        stored_message = {name: value for name, value in message.items() if name not in _DERIVED_FIELDS}
        stored_message["slots"] = self._intern_slots(message["slots"])
        self._views[key] = _CachedView(stored_message, replies, target_keys, self._intern_parts(message))

    def serialize(self, store_pack: Callable[[bytes], str], views_per_pack: int) -> dict[str, Any]:
        """Return the index as JSON data. `store_pack` saves a chart pack and returns its name.

        Views with identical charts count once towards `views_per_pack`.
        """
        unique_charts = list(dict.fromkeys(view.chart_parts for view in self._views.values()))
        chart_locations: dict[ChartParts, tuple[str, int]] = {}
        for start in range(0, len(unique_charts), views_per_pack):
            batch = unique_charts[start : start + views_per_pack]
            pack_name = store_pack(_pack_charts(batch))
            for position, chart_parts in enumerate(batch):
                chart_locations[chart_parts] = pack_name, position

        views = {}
        for key, view in self._views.items():
            targets = {action: target for action, target in view.target_keys.items() if target in self._views}
            views[key] = {
                "message": view.message,
                "replies": view.replies,
                "targets": targets,
                "charts": chart_locations[view.chart_parts],
            }
        return {
            "views": views,
            "html": list(self._html_indices),
            "aliases": {alias: key for alias, key in self._aliases.items() if alias != key},
            "gridSettings": self._grid_settings,
        }

    def _intern_slots(self, slots: Mapping[str, str]) -> dict[str, int]:
        """Return the index of each slot's HTML, so that each distinct string is stored once."""
        return {name: _intern_value(self._html_indices, html) for name, html in slots.items()}

    def _intern_parts(self, message: Message) -> ChartParts:
        """Split a message's `data` into its chart parts. Equal parts of different views share memory."""
        data = message.get("data", b"")
        entries = [
            (chart_name, part_name, text, start)
            for chart_name, parts in message["charts"].items()
            for part_name, (text, start) in parts.items()
        ]
        boundaries = [*(start for *_, start in entries), len(data)]
        chart_parts = []
        for (chart_name, part_name, text, start), end in zip(entries, boundaries[1:], strict=True):
            part = FigurePart(text, data[start:end])
            chart_parts.append((chart_name, part_name, self._unique_parts.setdefault(part, part)))
        return tuple(chart_parts)


def pack_index(index: Mapping[str, Any], options: Mapping[str, Any]) -> bytes:
    """Pack a serialized index with the `options` that `mount` of static/js/lab.js takes."""
    return pack_files({"index": _encode_json(index), "options": _encode_json(options)})


def _pack_charts(views: Sequence[ChartParts]) -> bytes:
    """Pack each distinct part once, with the part indices of each view by chart name and part name."""
    part_indices: dict[FigurePart, int] = {}
    layouts = []
    for chart_parts in views:
        layout: dict[str, dict[str, int]] = {}
        for chart_name, part_name, part in chart_parts:
            layout.setdefault(chart_name, {})[part_name] = _intern_value(part_indices, part)
        layouts.append(layout)

    parts = []
    data = bytearray()
    for part in part_indices:
        parts.append((part.text, len(data)))
        data += part.data
    return pack_files({"charts": _encode_json({"layouts": layouts, "parts": parts}), "data": bytes(data)})


def _intern_value[Value](indices: dict[Value, int], value: Value) -> int:
    """Return the index of `value`, assigning the next one if it is new."""
    return indices.setdefault(value, len(indices))


def _encode_json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _has_cacheable_reply(action: ButtonAction) -> bool:
    if action.do == "dialog":
        # An empty value closes the dialog, for which the browser needs no reply.
        return action.value not in ("", *_UNCACHED_DIALOGS)
    return action.do == "answer"


class _ButtonParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.actions: list[ButtonAction] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        if tag == "button" and "data-do" in attributes and "disabled" not in attributes:
            key = attributes.get("data-key", "")
            self.actions.append(ButtonAction(attributes["data-do"], key, attributes.get("value", "")))


def _find_button_actions(slots: Mapping[str, str]) -> list[ButtonAction]:
    """Return the distinct actions of the enabled buttons in `slots`, in document order."""
    parser = _ButtonParser()
    parser.feed("".join(html for html in slots.values() if "<button" in html))
    return list(dict.fromkeys(parser.actions))
