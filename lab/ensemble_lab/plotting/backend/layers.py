"""Draw the layers of a figure, which are described as Bokeh glyphs, as matplotlib artists."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.transforms import offset_copy

from ensemble_lab.plotting.backend.text import TEXT_SIZE, TextStyle, replace_control_characters
from ensemble_lab.plotting.figure import Layer
from ensemble_lab.utils.arrays import Array

Properties = Mapping[str, Any]

_TEXT_SCALE = TEXT_SIZE / 13  # points per pixel: the page's chart text is 13 pixels high
_GLYPH_LEVELS = {"Image": 0, "VArea": 1, "Text": 3}  # the page's drawing order; other glyphs are at level 2
_BASELINES = {"top": "top", "middle": "center_baseline", "bottom": "bottom"}
# For each Bokeh marker, the matplotlib markers that compose it, each with its relative size.
_MARKERS: dict[str, dict[Any, float]] = {
    "circle": {"o": 1},
    "triangle": {"^": 1},
    "square": {"s": 1},
    "diamond": {"d": 0.8},
    "inverted_triangle": {"v": 1},
    "hex": {"H": 1},
    "star": {"*": 1.2},
    "plus": {"P": 1},
    "square_pin": {(4, 1, 45): 1.4},
    "triangle_pin": {(3, 1, 0): 1.15},
    "x": {"x": 0.7},
    "circle_dot": {"o": 1, ".": 0.3},
    "square_dot": {"s": 1, ".": 0.3},
    "circle_cross": {"o": 1, "+": 1},
}


def draw_layers(axes: Axes, layers: Mapping[str, Layer], scale: float) -> None:
    """Draw `layers`, each labelled with its name. `scale` converts widths and sizes to points."""
    ordered = sorted(layers.items(), key=lambda item: _GLYPH_LEVELS.get(item[1].glyph, 2))
    for index, (name, layer) in enumerate(ordered):
        _DRAW_FUNCTIONS[layer.glyph](axes, layer.properties, scale, label=name, zorder=2 + index)


def _get_colors(properties: Properties, prefix: str) -> Array:
    """Return the "fill" or "line" colour as RGBA rows: one for each item, or one for all."""
    color = properties.get(f"{prefix}_color")
    if color is None:
        return np.zeros((1, 4))
    return to_rgba_array(color, properties.get(f"{prefix}_alpha"))


def _get_collection_style(properties: Properties, scale: float) -> dict[str, Any]:
    return {
        "facecolors": _get_colors(properties, "fill"),
        "edgecolors": _get_colors(properties, "line"),
        "linewidths": scale * np.asarray(properties.get("line_width", 1)),
    }


def _draw_line(axes: Axes, properties: Properties, scale: float, **kwargs: Any) -> None:
    axes.plot(
        properties["x"],
        properties["y"],
        color=properties["line_color"],
        alpha=properties["line_alpha"],
        linewidth=scale * properties["line_width"],
        linestyle=properties["line_dash"],
        solid_capstyle="butt",
        **kwargs,
    )


def _draw_area(axes: Axes, properties: Properties, scale: float, **kwargs: Any) -> None:
    colors = _get_colors(properties, "fill")
    axes.fill_between(properties["x"], properties["y1"], properties["y2"], fc=colors, linewidth=0, **kwargs)


def _draw_segments(axes: Axes, properties: Properties, scale: float, **kwargs: Any) -> None:
    coordinates = np.column_stack([properties[key] for key in ("x0", "y0", "x1", "y1")])
    segments = list(coordinates.reshape(-1, 2, 2))
    axes.add_collection(LineCollection(segments, **_get_collection_style(properties, scale), **kwargs))


def _draw_rectangles(axes: Axes, properties: Properties, scale: float, **kwargs: Any) -> None:
    keys = ("left", "bottom", "right", "bottom", "right", "top", "left", "top")
    corners = np.column_stack([properties[key] for key in keys]).reshape(-1, 4, 2)
    axes.add_collection(PolyCollection(list(corners), **_get_collection_style(properties, scale), **kwargs))


def _draw_markers(axes: Axes, properties: Properties, scale: float, **kwargs: Any) -> None:
    style = _get_collection_style(properties, scale)
    for marker, size_factor in _MARKERS[properties["marker"]].items():
        sizes = size_factor * scale * np.asarray(properties["size"])
        markers = axes.scatter(properties["x"], properties["y"], sizes**2, marker=marker, **kwargs)
        markers.set(**style)  # scatter() ignores `edgecolors` for an unfilled marker such as a cross


def _draw_image(axes: Axes, properties: Properties, scale: float, **kwargs: Any) -> None:
    palette = np.round(255 * to_rgba_array(properties["palette"])).astype(np.uint8)
    pixels = palette.take(properties["image"][0].astype(np.intp), axis=0, mode="clip")
    left, bottom = properties["x"], properties["y"]
    extent = (left, left + properties["dw"], bottom, bottom + properties["dh"])
    axes.imshow(pixels, extent=extent, origin="lower", aspect="auto", interpolation="nearest", **kwargs)


def _draw_texts(axes: Axes, properties: Properties, scale: float, **kwargs: Any) -> None:
    columns = {key: value for key, value in properties.items() if isinstance(value, np.ndarray | list)}
    for index in np.flatnonzero(np.isfinite(properties["x"] + properties["y"])):
        item = {**properties, **{key: column[index] for key, column in columns.items()}}
        size = _TEXT_SCALE * float(item["text_font_size"].removesuffix("px"))
        style = TextStyle(size, item["text_color"], is_bold=item.get("text_font_style") == "bold")
        x_offset = _TEXT_SCALE * item.get("x_offset", 0)
        y_offset = -_TEXT_SCALE * item.get("y_offset", 0)  # Bokeh's offset points down
        axes.text(
            item["x"],
            item["y"],
            replace_control_characters(item["text"]),
            transform=offset_copy(axes.transData, axes.get_figure(root=True), x_offset, y_offset, "points"),
            ha=item.get("text_align", "left"),
            va=_BASELINES[item["text_baseline"]],
            **style.to_kwargs(),
            **kwargs,
        )


_DRAW_FUNCTIONS = {
    "Line": _draw_line,
    "VArea": _draw_area,
    "Segment": _draw_segments,
    "Quad": _draw_rectangles,
    "Scatter": _draw_markers,
    "Image": _draw_image,
    "Text": _draw_texts,
}
