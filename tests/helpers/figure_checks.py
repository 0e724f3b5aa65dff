"""Assert that a figure is valid input for the browser's chart script."""

import json

import numpy as np
from bokeh.models import glyphs

from ensemble_lab.plotting.serialization import serialize_figure


def _reject_constant(name):
    raise AssertionError(f"The serialized figure contains {name}, which JSON.parse rejects.")


def check_figure(figure):
    for axis in (figure.x, figure.y):
        assert np.isfinite(axis.span).all() and axis.span[0] < axis.span[1]
    parts = {
        key: json.loads(part.text, parse_constant=_reject_constant)
        for key, part in serialize_figure(figure).items()
    }
    assert parts["outline"]["layers"]
    for name, glyph_name in parts["outline"]["layers"]:
        columns, style = parts[f"columns {name}"], parts[f"style {name}"]
        # chart.js turns `palette` into a color mapper.
        allowed_keys = {*getattr(glyphs, glyph_name).properties(), "palette"}
        assert {*columns, *style} <= allowed_keys, name
        lengths = {
            column["shape"][0] if isinstance(column, dict) else len(column) for column in columns.values()
        }
        assert len(lengths) <= 1, name
