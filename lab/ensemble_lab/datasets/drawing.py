"""The dataset of points that the user draws, and its text encoding for links."""

import string
from collections.abc import Iterable
from itertools import batched
from typing import NamedTuple

import numpy as np

from ensemble_lab.datasets.definition import DatasetDefinition
from ensemble_lab.datasets.feature import create_numeric_features
from ensemble_lab.datasets.projection import create_aligned_projection
from ensemble_lab.datasets.settings import SEED_SETTINGS
from ensemble_lab.datasets.table import Table
from ensemble_lab.exceptions import InputError
from ensemble_lab.utils.setting import Text

DRAWN_CLASSES = ("blue", "orange", "pink")
MAX_POINTS = 600  # keeps the link inside the 8 kB header limit of common proxies
UNIT_PROJECTION = create_aligned_projection(
    ((0.0, 1.0), (0.0, 1.0)), ("x1", "x2"), np.zeros(2), (0, 1), is_abstract=True
)

_DIGITS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "-_"  # URL-safe base 64
_BASE = len(_DIGITS)
_MAX_COORDINATE_CODE = _BASE**2 - 1
_DIGITS_PER_POINT = 5


class Point(NamedTuple):
    """A labeled point in the unit square."""

    x: float
    y: float
    label: int  # an index into DRAWN_CLASSES


def encode_points(points: Iterable[Point]) -> str:
    """Encode each point as five base-64 digits: two for x, two for y and one for the label."""
    return "".join(_encode_coordinate(x) + _encode_coordinate(y) + _DIGITS[label] for x, y, label in points)


def decode_points(text: str) -> list[Point]:
    """Invert `encode_points`. Raise InputError if `text` is malformed or has more than MAX_POINTS points."""
    if len(text) > _DIGITS_PER_POINT * MAX_POINTS:
        raise InputError(f"A drawing holds at most {MAX_POINTS} points.")
    digits = [_DIGITS.find(character) for character in text]
    labels = digits[_DIGITS_PER_POINT - 1 :: _DIGITS_PER_POINT]
    is_truncated = len(text) % _DIGITS_PER_POINT != 0
    has_invalid_character = -1 in digits
    has_invalid_label = max(labels, default=0) >= len(DRAWN_CLASSES)
    if is_truncated or has_invalid_character or has_invalid_label:
        raise InputError("The drawing in this link is damaged; the link may have been cut short.")
    return [
        Point(_decode_coordinate(x_high, x_low), _decode_coordinate(y_high, y_low), label)
        for x_high, x_low, y_high, y_low, label in batched(digits, _DIGITS_PER_POINT, strict=True)
    ]


def _encode_coordinate(coordinate: float) -> str:
    clipped = min(max(coordinate, 0), 1)
    high_digit, low_digit = divmod(round(clipped * _MAX_COORDINATE_CODE), _BASE)
    return _DIGITS[high_digit] + _DIGITS[low_digit]


def _decode_coordinate(high_digit: int, low_digit: int) -> float:
    return (_BASE * high_digit + low_digit) / _MAX_COORDINATE_CODE


def create_drawing_table(text: str) -> Table:
    """Decode a drawing into a table, which has at least two classes even if no point uses them."""
    rows = np.array(decode_points(text), dtype=float).reshape(-1, len(Point._fields))
    X = rows[:, :2].astype(np.float32)
    y = rows[:, 2].copy()
    n_classes = max(2, int(y.max(initial=0)) + 1)
    return Table(X, y, create_numeric_features("x1", "x2"), "class", DRAWN_CLASSES[:n_classes])


DRAWING = DatasetDefinition(
    "drawing",
    lambda config: create_drawing_table(config.points),
    {
        **SEED_SETTINGS,
        "points": Text(
            label="Drawn points", help="A drawing, encoded as five characters per point", has_control=False
        ),
    },
    projection=UNIT_PROJECTION,
    is_well_scaled=True,
    is_drawn=True,
)
