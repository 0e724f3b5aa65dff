"""Read separate features and labels, as scikit-learn takes them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from ensemble_lab.datasets.feature import Feature, generate_feature_names
from ensemble_lab.datasets.table import Table
from ensemble_lab.exceptions import InputError
from ensemble_lab.reading.formats.dataframe import read_dataframe
from ensemble_lab.reading.formats.layout import make_unique_names
from ensemble_lab.reading.inference.encoded_columns import EncodedColumn
from ensemble_lab.reading.messages import format_python_option
from ensemble_lab.reading.options import Choices, Limits, Task
from ensemble_lab.reading.table_builder import build_result

_LIMITS = Limits(rows=1_000_000, columns=10_000)


def read_arrays(X: Any, y: Any, task: Task, group: str | None = None) -> Table:
    """Return a Table in which every column of `X` is a feature. Rows are paired with `y` by position."""
    features = _convert_to_frame(X)
    labels = _convert_to_frame(y)
    if labels.shape != (len(features), 1):
        raise InputError(
            f"X has {len(features):,} rows, so y must have as many values, not the shape {np.shape(y)}."
        )
    has_names = not isinstance(features.columns, pd.RangeIndex)
    feature_names = map(str, features.columns) if has_names else generate_feature_names(features.shape[1])
    target_name = labels.columns[0] if isinstance(labels.columns[0], str) else "y"
    names = make_unique_names([*feature_names, target_name])
    frame = pd.concat([features, labels], axis=1).set_axis(list(names), axis=1)

    layout, columns = read_dataframe(frame, _LIMITS)
    # Finite numbers are used as they are, with no detection of sentinels or dates.
    for index, (name, series) in enumerate(frame.items()):
        if series.dtype.kind in "iuf":
            values = series.to_numpy(float, na_value=np.nan)
            if not np.isinf(values).any():
                columns[index] = EncodedColumn(Feature(str(name)), values)

    # The schemas record the caller's own dtypes and column labels. An array's columns have no labels.
    is_frame = isinstance(X, pd.DataFrame)
    original_features = X.reset_index(drop=True) if is_frame else features
    column_labels = features.columns if is_frame or has_names else [None] * features.shape[1]
    original_frame = pd.concat([original_features, labels], axis=1, ignore_index=True)
    original_frame.columns = pd.Index([*column_labels, None], dtype=object, tupleize_cols=False)

    choices = Choices(target=names[-1], task=task, separator="comma", use=names[:-1], group=group)
    result = build_result(layout, columns, "X and y", choices, frame=original_frame)
    return result.get_table(_format_option)


def _convert_to_frame(array: Any) -> pd.DataFrame:
    try:
        frame = pd.DataFrame(array.toarray() if issparse(array) else array)
    except TypeError, ValueError:
        raise InputError(
            "In data=(X, y), X must be rows by features, and y one value for each row."
        ) from None
    return frame.infer_objects().reset_index(drop=True)


def _format_option(key: str, values: Sequence[str]) -> str:
    if key == "leave_out":
        return "drop it from X"
    clause = format_python_option(key, values)
    return clause if key in ("task", "group") else f"put X and y in one DataFrame and {clause}"
