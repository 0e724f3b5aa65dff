"""Measure, wrap and stack text with matplotlib's font metrics."""

import re
import textwrap
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.textpath import text_to_path

from ensemble_lab.plotting.theme import TEXT_COLOR

TEXT_SIZE = 18
SMALL_SIZE = 14
LINE_SPACING = 1.25

# matplotlib includes DejaVu Sans. The others, if installed, supply the scripts that it lacks.
_FONT_FAMILIES = (
    "DejaVu Sans", "Arial Unicode MS", "Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI",
    "WenQuanYi Zen Hei", "Droid Sans Fallback",
)  # fmt: skip
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def replace_control_characters(text: str) -> str:
    """Replace with spaces the characters that XML forbids or that have no glyph."""
    return _CONTROL_CHARACTERS.sub(" ", text)


@cache
def _get_font_families() -> list[str]:
    installed = set(fontManager.get_font_names())
    return [*(name for name in _FONT_FAMILIES if name in installed), "sans-serif"]


class TextStyle(NamedTuple):
    size: float = TEXT_SIZE
    color: str = TEXT_COLOR
    is_bold: bool = False

    def get_font(self) -> FontProperties:
        weight = "bold" if self.is_bold else "normal"
        return FontProperties(family=_get_font_families(), size=self.size, weight=weight)

    def to_kwargs(self) -> dict[str, Any]:
        """Return the properties of a matplotlib `Text`. Mathtext is off, so `$x$` is drawn literally."""
        return {"fontproperties": self.get_font(), "color": self.color, "parse_math": False, "usetex": False}


@lru_cache(maxsize=256)
def measure_width(text: str, style: TextStyle) -> float:
    text = replace_control_characters(text)
    width, _, _ = text_to_path.get_text_width_height_descent(text, style.get_font(), ismath=False)
    return float(width)


def truncate_text(text: str, max_width: float, style: TextStyle) -> str:
    """Return `text`, shortened with an ellipsis if it is wider than `max_width`."""
    text = shortened = replace_control_characters(text)
    length = len(text)
    while length > 0 and measure_width(shortened, style) > max_width:
        length = int(length * max_width / measure_width(shortened, style))
        shortened = text[:length] + "…"
    return shortened


def wrap_text(text: str, max_width: float, style: TextStyle, max_lines: int | None = None) -> list[str]:
    """Split `text` into lines no wider than `max_width`. Text beyond `max_lines` is truncated."""
    text = replace_control_characters(text)
    column_count = len(text) + 1
    while True:
        lines = textwrap.wrap(text, column_count, break_on_hyphens=False)
        widest = max((measure_width(line, style) for line in lines), default=0)
        if widest <= max_width or column_count == 1:
            break
        column_count = max(1, int(column_count * max_width / widest))
    if max_lines is not None and len(lines) > max_lines:
        remainder = " ".join(lines[max_lines - 1 :])
        lines[max_lines - 1 :] = [truncate_text(remainder, max_width, style)]
    return lines


class TextBlock:
    """Lines of text stacked from top to bottom. Its `height` is known before it is drawn."""

    def __init__(self, width: float) -> None:
        self.width = width
        self.height = 0.0
        self._items: list[tuple[float, float, str, TextStyle, str]] = []  # x, baseline, text, style, align
        self._baseline = 0.0

    def add_paragraph(
        self, text: str, style: TextStyle, max_lines: int | None = 4, align: str = "left"
    ) -> None:
        x = self.width if align == "right" else 0
        for line in wrap_text(text, self.width, style, max_lines):
            self._start_line(style)
            self.add_to_line(x, line, style, align)

    def add_to_line(self, x: float, text: str, style: TextStyle, align: str = "left") -> None:
        """Add `text` to the last line, at `x` from the block's left edge."""
        self._items.append((x, self._baseline, text, style, align))

    def add_legend(self, entries: Sequence[tuple[str, str, str]]) -> None:
        """Add (symbol, colour, label) entries, as many on each line as fit."""
        style = TextStyle(TEXT_SIZE if len(entries) <= 12 else SMALL_SIZE)
        symbol_width = 1.3 * style.size
        x = self.width
        for symbol, color, full_label in entries:
            label = truncate_text(full_label, self.width - symbol_width, style)
            entry_width = symbol_width + measure_width(label, style)
            if x + entry_width > self.width:
                self._start_line(style)
                x = 0
            self.add_to_line(x, symbol, TextStyle(style.size, color))
            self.add_to_line(x + symbol_width, label, style)
            x += entry_width + style.size

    def draw(self, figure: Figure, left: float, top: float) -> None:
        """Draw the block with its top left corner at `left`, `top` from the figure's bottom left."""
        figure_width, figure_height = 72 * figure.get_size_inches()
        for x, baseline, text, style, align in self._items:
            x_fraction = (left + x) / figure_width
            y_fraction = (top - baseline) / figure_height
            figure.text(x_fraction, y_fraction, text, ha=align, va="baseline", **style.to_kwargs())

    def _start_line(self, style: TextStyle) -> None:
        self._baseline = self.height + style.size
        self.height += LINE_SPACING * style.size
