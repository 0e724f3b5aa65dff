"""Write CSV text that is safe to open in a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.datasets.feature import Feature

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r", "\n")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]\d+)?")


def format_csv(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    """Return CSV text. None and NaN become empty cells, and text that resembles a formula is escaped."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(map(_format_cell, header))
    writer.writerows(map(_format_cell, row) for row in rows)
    return buffer.getvalue()


def format_sample_csv(data: Dataset, sample: Sample) -> str:
    """Return `sample` as CSV text, with the names of its levels and classes, and groups numbered from 1."""
    features = [*data.features, Feature(data.target, data.classes)]
    header = [feature.name for feature in features]
    columns = list(map(Feature.format_cells, features, [*sample.X.T, sample.y], strict=True))
    if sample.groups is not None:
        header.insert(0, "group_id")
        columns.insert(0, sample.groups + 1)
    return format_csv(header, zip(*columns, strict=True))


def _format_cell(value: Any) -> str:
    if value is None or (isinstance(value, float | np.floating) and math.isnan(value)):
        return ""
    if isinstance(value, str) and _is_formula_like(value):
        return f"'{value}"  # the apostrophe prevents a spreadsheet from evaluating text such as "=A1"
    return str(value)


def _is_formula_like(text: str) -> bool:
    return text.lstrip(" ").startswith(_FORMULA_PREFIXES) and not _PLAIN_NUMBER.fullmatch(text)
