"""Read a pandas DataFrame by its dtypes."""

import numpy as np
import pandas as pd
from pandas.api import types

from ensemble_lab.datasets.feature import Feature
from ensemble_lab.exceptions import InputError
from ensemble_lab.reading.formats.layout import (
    PREVIEW_ROW_COUNT,
    TableLayout,
    make_preview,
    make_unique_names,
)
from ensemble_lab.reading.inference.dates import convert_to_days
from ensemble_lab.reading.inference.encoded_columns import EncodedColumn, encode_numbers
from ensemble_lab.reading.inference.ordinal_scales import find_level_order
from ensemble_lab.reading.inference.text_columns import TextColumn, parse_text_column
from ensemble_lab.reading.options import Limits
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import quote_text


def read_dataframe(
    frame: pd.DataFrame, limits: Limits
) -> tuple[TableLayout, list[TextColumn | EncodedColumn]]:
    """Return the layout and the columns. Typed columns are encoded, and text is parsed as in a file."""
    limits.check_rows(len(frame))
    limits.check_columns(frame.shape[1])
    if frame.empty:
        raise InputError("The DataFrame is empty. It needs a row for each example and at least two columns.")
    labels = [
        " ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in frame.columns
    ]
    names = make_unique_names(labels)
    first_rows = frame.head(PREVIEW_ROW_COUNT).to_numpy(dtype=object)
    layout = TableLayout(
        names,
        preview=make_preview(map(_convert_to_strings, first_rows)),
        row_numbers=range(1, len(frame) + 1),
        row_noun="row",
        is_first_column_unnamed=names[0] == "Unnamed: 0",
    )
    columns = [
        _read_series(name, series, layout) for name, (_, series) in zip(names, frame.items(), strict=True)
    ]
    return layout, columns


def _convert_to_strings(objects: Array) -> Array:
    """Return each object as a string, which is empty for a missing value."""
    is_missing = pd.isna(objects)
    if types.infer_dtype(objects) != "string":
        objects = np.array(list(map(str, objects)), dtype=object)
    return np.where(is_missing, "", objects)


def _read_series(name: str, series: pd.Series, layout: TableLayout) -> TextColumn | EncodedColumn:
    if isinstance(series.dtype, pd.CategoricalDtype) or types.is_bool_dtype(series.dtype):
        return _encode_categorical(name, series.astype("category"))
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    if series.dtype.kind == "M":
        if series.dt.tz is not None:
            series = series.dt.tz_convert(None)
        days = convert_to_days(series.to_numpy("datetime64[us]"))
        return EncodedColumn(Feature(name, is_date=True), days)
    if series.dtype.kind == "m":
        seconds = series.dt.total_seconds().to_numpy(float, na_value=np.nan)
        return EncodedColumn(Feature(name), seconds, (f"Read {quote_text(name)} in seconds.",))
    if series.dtype.kind in "iuf":
        exact_codes = None if series.dtype.kind == "f" else pd.factorize(series)[0]
        return encode_numbers(name, series.to_numpy(float, na_value=np.nan), exact_codes, layout)
    return parse_text_column(name, _convert_to_strings(series.to_numpy(dtype=object)))


def _encode_categorical(name: str, series: pd.Series) -> EncodedColumn:
    series = series.cat.remove_unused_categories()
    categories = series.cat.categories
    texts = [
        str(value).removesuffix(".0") if isinstance(value, float) else str(value) for value in categories
    ]
    levels = tuple(dict.fromkeys(texts))
    is_ordered = bool(series.cat.ordered)
    if not is_ordered and types.is_numeric_dtype(categories.dtype):
        levels = tuple(texts[index] for index in categories.argsort())
    elif not is_ordered:
        ordered_levels = find_level_order(levels)
        is_ordered = ordered_levels is not None
        levels = ordered_levels or tuple(sorted(levels))
    level_indices = {level: index for index, level in enumerate(levels)}
    value_by_code = np.array([*(level_indices[text] for text in texts), np.nan])  # code -1 is missing
    values = value_by_code[series.cat.codes.to_numpy()]
    return EncodedColumn(Feature(name, levels, is_ordered), values)
