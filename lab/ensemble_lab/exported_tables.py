"""A Table as a CSV file with a JSON schema beside it, which are read back exactly and without inference.

The CSV file has the features, the target and, if the table has groups, their numbers. It has nothing else
from the file that the table came from.
"""

import csv
import io
import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from ensemble_lab.datasets.csv_export import format_csv
from ensemble_lab.datasets.feature import Feature
from ensemble_lab.datasets.schema import ColumnSchema
from ensemble_lab.datasets.table import Table
from ensemble_lab.exceptions import InputError
from ensemble_lab.reading.options import MEGABYTE, Limits
from ensemble_lab.utils.arrays import Array

SCHEMA_SUFFIX = ".schema.json"
_FORMAT = "ensemble-lab table"
_VERSION = 1
_GROUP_COLUMN = "group_id"
_LIMITS = Limits(megabytes=Limits().unpacked_megabytes)  # a workbook's cells are uncompressed here


def get_csv_name(table_name: str) -> str:
    return f"{Path(table_name).stem}.csv"


def get_schema_path(csv_path: Path) -> Path:
    return csv_path.with_name(csv_path.name + SCHEMA_SUFFIX)


def export_table(table: Table) -> tuple[str, str]:
    """Return the text of the CSV file and of its schema. Dates are written as spreadsheet serial numbers."""
    header = [*table.feature_names, table.target]
    columns = list(map(_format_column, table.levels, table.X.T, strict=True))
    columns.append(_format_column(table.classes, table.y))
    if table.groups is not None:
        header.append(_GROUP_COLUMN)
        columns.append(table.groups.tolist())
    schema = {
        "format": _FORMAT,
        "version": _VERSION,
        "name": table.name,
        "digest": table.digest,
        "features": [_describe_feature(feature) for feature in table.features],
        "target": table.target,
        "classes": table.classes,
        "labels": table.labels,
        "has_groups": table.groups is not None,
    }
    schema_text = json.dumps(schema, indent=2, ensure_ascii=False) + "\n"
    return format_csv(header, zip(*columns, strict=True)), schema_text


def read_exported_table(path: str | os.PathLike[str]) -> Table:
    """Read a table of a course's student edition. `path` is its CSV file, with the schema beside it."""
    csv_path = Path(path).expanduser()
    return parse_exported_table(_read_text(csv_path), _read_text(get_schema_path(csv_path)))


def parse_exported_table(rows_text: str, schema_text: str) -> Table:
    """Invert `export_table`. Raise InputError unless the result has the digest that the schema records."""
    try:
        schema = json.loads(schema_text)
        if (schema["format"], schema["version"]) != (_FORMAT, _VERSION):
            raise InputError(f"Unsupported schema: expected format={_FORMAT!r} and version={_VERSION}.")
        table = _build_table(rows_text, schema)
        is_intact = table.digest == schema["digest"]
    except InputError:
        raise
    except ValueError, LookupError, TypeError, RecursionError, OverflowError, csv.Error:
        is_intact = False
    if not is_intact:
        raise InputError("The table does not match its schema. Write the student edition again.")
    return table


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(int(_LIMITS.megabytes * MEGABYTE) + 1)
    except OSError as error:
        raise InputError(f"Cannot open “{path.name}”: {error.strerror}.") from None
    _LIMITS.check_size(len(content))
    return content.decode("utf-8-sig", errors="replace")


def _describe_feature(feature: Feature) -> dict[str, Any]:
    return {
        "name": feature.name,
        "levels": feature.levels,
        "is_ordered": feature.is_ordered,
        "is_date": feature.is_date,
        "dtype": None if feature.schema is None else str(feature.schema.dtype),
    }


def _build_feature(description: dict[str, Any]) -> Feature:
    name = description["name"]
    dtype = description["dtype"]
    return Feature(
        name,
        tuple(description["levels"]),
        description["is_ordered"],
        description["is_date"],
        schema=ColumnSchema(name, dtype, dtype) if dtype else None,
    )


def _format_column(levels: tuple[str, ...], values: Array) -> list[str]:
    return [Feature("", levels).format_value(value) for value in values.tolist()]


def _parse_column(levels: tuple[str, ...], cells: tuple[str, ...]) -> Array:
    """Convert `cells` to floats or, if there are `levels`, to level indices. An empty cell gives NaN."""
    if not levels:
        return np.array([float(cell) if cell else math.nan for cell in cells])
    escaped_levels = next(csv.reader(io.StringIO(format_csv(levels, []))))
    codes = {"": math.nan} | {level: float(index) for index, level in enumerate(escaped_levels)}
    return np.array([codes[cell] for cell in cells])


def _build_table(rows_text: str, schema: dict[str, Any]) -> Table:
    features = tuple(map(_build_feature, schema["features"]))
    classes = tuple(schema["classes"])
    _LIMITS.check_columns(len(features))
    reader = csv.reader(io.StringIO(rows_text, newline=None))
    next(reader, None)  # the header
    rows = []
    for row in reader:
        rows.append(row)
        _LIMITS.check_rows(len(rows))
    columns = list(zip(*rows, strict=True))
    groups = None
    if schema["has_groups"]:
        groups = np.array([int(cell) for cell in columns.pop()], dtype=np.int64)
    y = _parse_column(classes, columns.pop())
    levels = [feature.levels for feature in features]
    X = np.column_stack(list(map(_parse_column, levels, columns, strict=True)))
    labels = tuple(schema["labels"])
    return Table(X, y, features, schema["target"], classes, groups, schema["name"], labels=labels)
