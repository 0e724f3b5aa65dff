"""The colours and markers of all charts. Each colour has one meaning, and some are also CSS variables."""

from functools import cache

import numpy as np

TEXT_COLOR = "#1b212b"
MUTED_COLOR = "#545d6d"
BORDER_COLOR = "#e4e7ec"
TIE_COLOR = "#f8f6f2"
BOOSTING_COLOR = "#8a5a00"
TERM_COLORS = {"bias2": "#c22f4c", "variance": "#e3ae12", "noise": "#b4bdca"}
# Darker variants, for thin lines and their labels.
TERM_LINE_COLORS = {**TERM_COLORS, "variance": "#a87b00", "noise": "#7d8899"}
# Blue and orange, then hues that also differ in lightness. Consecutive classes differ in marker as well.
CLASS_COLORS = (
    "#1467a8", "#d46a00", "#c9468f", "#3d7a2a", "#6b4a32", "#139fb0",
    "#8f8a00", "#5b4bc4", "#b3202c", "#2d3742", "#5c9be0", "#e08f76",
    "#0b4f4a", "#e3ae12", "#7a1f5c", "#7fb52e", "#a07a58", "#0a2f80",
    "#f05a5a", "#a58be8", "#4d5200", "#38c795", "#ee7fd0", "#7d8899",
    "#8a3300", "#00c0f0", "#3d0f70", "#c2b36a", "#008a66", "#e0007a",
)  # fmt: skip
CLASS_MARKERS = (
    "circle", "triangle", "square", "diamond", "inverted_triangle", "hex",
    "star", "plus", "square_pin", "triangle_pin", "circle_dot", "square_dot",
) * 3  # fmt: skip
CLASS_SYMBOLS = "●▲■◆▼⬢★✚✦▴◉▣" * 3
REGRESSION_COLORS = ("#fbf1b8", "#7cc7b4", "#1f7fa8", "#1d2a6b")  # from the lowest target to the highest


@cache
def interpolate_colors(colors: tuple[str, ...], n_colors: int, opacity: float = 1.0) -> tuple[str, ...]:
    """Return `n_colors` evenly spaced along the gradient through `colors`, blended on white at `opacity`."""
    anchors = np.array([list(bytes.fromhex(color[1:])) for color in colors])
    positions = np.linspace(0, len(colors) - 1, n_colors)
    gradient = np.array([np.interp(positions, range(len(colors)), channel) for channel in anchors.T]).T
    blended = np.round(255 - opacity * (255 - gradient)).astype(np.uint8)
    return tuple("#" + bytes(rgb).hex() for rgb in blended)


def lighten_color(color: str, opacity: float = 0.47) -> str:
    """Blend `color` on white. The default `opacity` gives the colour of a class's decision region."""
    return interpolate_colors((color, color), 1, opacity)[0]


def format_css_variables() -> str:
    colors = {"ink": TEXT_COLOR, "muted": MUTED_COLOR, "rule": BORDER_COLOR, **TERM_COLORS}
    declarations = "".join(f"--{name}:{color};" for name, color in colors.items())
    return f":host{{{declarations}}}"
