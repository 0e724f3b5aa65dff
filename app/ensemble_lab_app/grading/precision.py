"""Estimate how precisely a measure can be read from a view's text or from a chart's axis."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from ensemble_lab.plotting.figure import Axis, Figure
from ensemble_lab_app.lessons.quantities import Measure, Quantity
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.views.common.view_model import RenderedView, ViewModel

_NUMBER = re.compile(r"(?<![\w.])(\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]\d+)?)(%| (?:percentage )?points?)?")
_TICK_FRACTION = 0.1  # a chart is assumed to be readable to this fraction of the distance between ticks
_EPSILON = 1e-9  # the precision to which a measure is stored


class ReadingError(NamedTuple):
    """The error of reading one displayed number.

    `bound` is the largest error that its format allows. `is_exact` is whether this value needed no rounding.
    """

    bound: float
    is_exact: bool = False


def get_reading_error(measure: Measure, view_model: ViewModel, settings: PageSettings) -> ReadingError | None:
    """Return the error of the best way to read `measure`, or None if the visible cards do not show it."""
    rendered_view = view_model.render_view(settings.cards)
    operand_errors = []
    for name in measure.quantity.resolve_names(view_model.numbers):
        value = replace(measure, quantity=Quantity(name)).compute_expected(view_model.numbers)
        assert value is not None
        if settings.to_dict().get(name) == value:  # its control shows it
            operand_errors.append(ReadingError(0, is_exact=True))
        elif errors := [*_find_in_text(value, rendered_view), *_find_in_charts(value, rendered_view)]:
            best = min(errors)
            is_count = isinstance(view_model.numbers[name], int) and best.is_exact
            operand_errors.append(ReadingError(0, is_exact=True) if is_count else best)
        else:
            return None
    total_bound = sum(error.bound for error in operand_errors)
    return ReadingError(total_bound, is_exact=all(error.is_exact for error in operand_errors))


def _find_in_text(value: float, rendered_view: RenderedView) -> Iterator[ReadingError]:
    """Yield an error for each printed number that is `value` rounded. A sign can be given in words."""
    text = Markup(rendered_view.html.replace(Markup("<"), Markup(" <"))).striptags()
    for digits, unit in _NUMBER.findall(text):
        printed = Decimal(digits.replace(",", ""))
        for scale in _get_unit_scales(unit):
            bound = 0.5 * scale * 10.0 ** int(printed.as_tuple().exponent)
            difference = abs(float(printed) * scale - abs(value))
            # A view prints three significant digits, so a small integer is a count and not a rounding.
            is_count = digits.isdecimal() and printed < 100 and unit != "%"
            if difference <= (0 if is_count else bound) + _EPSILON:
                yield ReadingError(bound, difference <= _EPSILON)


def _get_unit_scales(unit: str) -> tuple[float, ...]:
    """Return the factors that `unit` may stand for. "points" are either data points or percentage points."""
    if unit == "%":
        return (0.01,)
    return (1, 0.01) if unit else (1,)


def _find_in_charts(value: float, rendered_view: RenderedView) -> Iterator[ReadingError]:
    """Yield an error for each axis against which `value` is plotted."""
    for figure in rendered_view.figures.values():
        for axis, positions in _list_plotted_values(figure):
            ticks = sorted(axis.ticks or ())
            if len(ticks) > 1 and np.isclose(positions, value, rtol=1e-6, atol=_EPSILON).any():
                yield ReadingError(_TICK_FRACTION * float(np.diff(ticks).min()))


def _list_plotted_values(figure: Figure) -> Iterator[tuple[Axis, np.ndarray]]:
    """Yield each layer's coordinates and bar lengths, with the axis that they are read against."""
    for layer in figure.layers.values():
        columns = {key: value for key, value in layer.properties.items() if isinstance(value, np.ndarray)}
        for axis, position_key, start_key, end_key in (
            (figure.x, "x", "left", "right"),
            (figure.y, "y", "bottom", "top"),
        ):
            if position_key in columns:
                yield axis, columns[position_key]
            if end_key in columns:
                yield axis, np.concatenate([columns[end_key], columns[end_key] - columns[start_key]])
