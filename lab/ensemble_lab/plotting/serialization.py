"""Serialize a figure for the browser. static/js/chart.js reads the keys that this module writes."""

import json
from typing import Any, NamedTuple

import numpy as np

from ensemble_lab.plotting.figure import Axis, Figure


class FigurePart(NamedTuple):
    """JSON `text` in which each numeric array is {dtype, shape, at}. `at` is its byte range in `data`."""

    text: str
    data: bytes


def serialize_figure(figure: Figure) -> dict[str, FigurePart]:
    """Split `figure` into named parts, so that an unchanged one, such as a palette, need not be resent."""
    outline = {
        "x": _serialize_axis(figure.x),
        "y": _serialize_axis(figure.y),
        "label_room": figure.label_margin,
        "layers": [[name, layer.glyph] for name, layer in figure.layers.items()],
    }
    parts = {"outline": _encode_part(outline), "readout": _encode_part(figure.tooltip_labels)}
    for name, layer in figure.layers.items():
        properties = layer.properties.items()
        columns = {key: value for key, value in properties if isinstance(value, np.ndarray | list)}
        style = {key: value for key, value in properties if key not in columns}
        parts[f"columns {name}"] = _encode_part(columns)
        parts[f"style {name}"] = _encode_part(style)
    return parts


def _serialize_axis(axis: Axis) -> dict[str, Any]:
    ticks = None if axis.ticks is None else sorted(axis.ticks.items())
    return vars(axis) | {"ticks": ticks}


def _encode_part(value: Any) -> FigurePart:
    buffer = bytearray()

    def encode_array(array: Any) -> Any:
        is_numeric = array.dtype.kind in "buif"
        if array.ndim == 0 or not is_numeric:
            return array.tolist()
        if array.dtype.itemsize == 8 or array.dtype.kind == "b":
            array = array.astype(np.float64, copy=False)  # BokehJS has no 64-bit integers
        start = len(buffer)
        buffer.extend(array.tobytes())
        return {"dtype": array.dtype.name, "shape": array.shape, "at": [start, len(buffer)]}

    text = json.dumps(value, default=encode_array, separators=(",", ":"))
    return FigurePart(text, bytes(buffer))
