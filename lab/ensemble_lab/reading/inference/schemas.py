"""Record the dtypes and class labels that a table had in its DataFrame, or would have in `pd.read_csv`."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd

from ensemble_lab.datasets.schema import ColumnSchema
from ensemble_lab.datasets.table import Table
from ensemble_lab.reading.inference.encoded_columns import MAX_EXACT_INTEGER, EncodedColumn
from ensemble_lab.utils.arrays import Array

_INTEGER = re.compile(r"[-+]?\d{1,15}")  # float64 holds these exactly
_BOOLEANS = {"False": False, "True": True}


def attach_schemas(table: Table, columns: Sequence[EncodedColumn], frame: pd.DataFrame | None) -> Table:
    """Return `table` with a schema on each feature, and with the original class labels.

    frame: the DataFrame from which `columns` were read, or None for a file.
    """
    columns_by_name = {column.name: column for column in columns}
    if frame is None:
        schemas = {name: _infer_schema(columns_by_name[name]) for name in table.feature_names}
        labels = _parse_labels(table.classes)
    else:
        frame_items = dict(zip(columns_by_name, frame.items(), strict=True))
        schemas = {
            name: _describe_series(*frame_items[name], columns_by_name[name]) for name in table.feature_names
        }
        _, target_series = frame_items[table.target]
        labels = _get_original_labels(table, target_series, columns_by_name[table.target])
    features = tuple(replace(feature, schema=schemas[feature.name]) for feature in table.features)
    return replace(table, features=features, labels=labels)


def _describe_series(label: Hashable, series: pd.Series, column: EncodedColumn) -> ColumnSchema:
    """Describe a DataFrame's `series`, which was read as `column`."""
    if series.dtype.kind in "iuf" and not column.feature.is_date and not column.levels:
        needs_nan = column.missing_count and isinstance(series.dtype, np.dtype) and series.dtype.kind != "f"
        dtype = np.dtype(float) if needs_nan else series.dtype
        return ColumnSchema(label, dtype, str(dtype))
    if column.source is not None and not column.levels and not _has_plain_numbers(series):
        return replace(_infer_schema(column), label=label)  # text such as "$5" stays parsed
    encoded_values, original_values = _map_to_originals(series, column.values)
    categories = series.cat.categories.tolist() if isinstance(series.dtype, pd.CategoricalDtype) else None
    fingerprint = joblib.hash(repr((series.dtype, categories, original_values.tolist())))
    return ColumnSchema(label, series.dtype, fingerprint, encoded_values, original_values)


def _has_plain_numbers(series: pd.Series) -> bool:
    """Return whether pandas could parse `series`. If so it is text on purpose, like postal codes."""
    return bool(pd.to_numeric(series.dropna(), errors="coerce").notna().all())


def _map_to_originals(series: pd.Series, values: Array) -> tuple[Array, pd.Series]:
    """Return the distinct `values`, and the most frequent cell of `series` for each of them and for NaN."""
    cells = series.astype(str) if series.dtype == object else series  # an object may be unhashable
    codes = pd.factorize(cells)[0]
    _, first_rows, frequencies = np.unique(codes, return_index=True, return_counts=True)
    by_frequency = first_rows[np.argsort(-frequencies, kind="stable")]
    distinct, first_indices = np.unique(values[by_frequency], return_index=True)  # NaN comes last
    rows = by_frequency[first_indices]
    if np.isnan(distinct[-1]):
        return distinct[:-1], series.iloc[rows].reset_index(drop=True)
    return distinct, series.iloc[np.append(rows, rows[-1])].reset_index(drop=True)


def _infer_schema(column: EncodedColumn) -> ColumnSchema:
    dtype = "float64"
    if column.levels:
        is_boolean = set(column.levels) <= _BOOLEANS.keys() and not column.missing_count
        dtype = "bool" if is_boolean else "str"
    elif column.feature.is_date:
        dtype = "datetime64[ms]"
    elif column.is_integer and not column.missing_count:
        is_exact = np.abs(column.values).max() < MAX_EXACT_INTEGER
        is_written_as_float = column.source and any(text.endswith(".0") for text in column.source.texts)
        dtype = "int64" if is_exact and not is_written_as_float else "float64"
    return ColumnSchema(column.name, dtype, dtype)


def _parse_labels(classes: tuple[str, ...]) -> tuple[Hashable, ...]:
    if all(map(_INTEGER.fullmatch, classes)) and len(set(map(int, classes))) == len(classes):
        return tuple(map(int, classes))
    return tuple(_BOOLEANS[name] for name in classes) if set(classes) <= _BOOLEANS.keys() else classes


def _get_original_labels(table: Table, series: pd.Series, target: EncodedColumn) -> tuple[Hashable, ...]:
    if not table.task.is_classification:
        return ()
    values, originals = _map_to_originals(series, target.values)
    by_value = dict(zip(values.tolist(), originals.iloc[:-1].tolist(), strict=True))
    # A text target's levels are its classes, including any level that has no row.
    keys = range(len(table.classes)) if target.levels else values.tolist()
    return tuple(by_value.get(key, name) for key, name in zip(keys, table.classes, strict=True))
