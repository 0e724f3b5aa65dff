"""Convert the lab's rows and classes back into the X and y that a user's estimator expects."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.datasets.feature import SPREADSHEET_EPOCH, Feature, generate_feature_names
from ensemble_lab.utils.arrays import Array

if TYPE_CHECKING:
    from pandas import DataFrame

_MILLISECONDS_PER_DAY = 86_400_000

# One of the `to_*` functions below. Its array holds rows in the features' original units.
type InputConverter = Callable[[tuple[Feature, ...], Array], Any]


def has_column_labels(data: Dataset) -> bool:
    """Return whether the features came as a DataFrame or a file, or from a bundled table."""
    if schema := data.features[0].schema:
        return schema.label is not None
    return data.generator is None and data.feature_names != generate_feature_names(len(data.features))


def to_original_frame(features: tuple[Feature, ...], X: Array) -> DataFrame:
    """Return X with the column labels, dtypes and values that the user's table has."""
    import pandas as pd  # slow to import, and not needed for arrays

    columns = (_restore_column(feature, values) for feature, values in zip(features, X.T, strict=True))
    frame = pd.DataFrame(dict(enumerate(columns)))
    return frame.set_axis(_get_column_labels(features), axis="columns")


def to_numeric_frame(features: tuple[Feature, ...], X: Array) -> DataFrame:
    """Return X as float64, with the column labels that the user's table has."""
    import pandas as pd

    return pd.DataFrame(X.astype(float), columns=_get_column_labels(features))


def to_numeric_array(features: tuple[Feature, ...], X: Array) -> Array:
    """Return X as float64, with an indicator column for each level of each of `get_one_hot_columns`."""
    indices = get_one_hot_columns(features)
    if not indices:
        return X.astype(float)
    indicators = (X[:, index, None] == np.arange(len(features[index].levels)) for index in indices)
    return np.hstack([np.delete(X.astype(float), indices, axis=1), *indicators])


def get_one_hot_columns(features: tuple[Feature, ...]) -> list[int]:
    """Return the indices of the nominal features, except those with two levels, which are 0 and 1."""
    return [index for index, feature in enumerate(features) if feature.is_nominal and len(feature.levels) > 2]


def get_class_labels(data: Dataset) -> Array:
    """Return the value of y for each class.

    scikit-learn rejects fractions, dates and mixed types as labels, so those are replaced by the class names.
    """
    labels = data.labels or range(data.n_classes)
    is_text = all(isinstance(label, str) for label in labels)
    is_integral = all(isinstance(label, int | float) and label % 1 == 0 for label in labels)
    return np.array(labels if is_text or is_integral else data.classes)


def _get_column_labels(features: tuple[Feature, ...]) -> list[Any]:
    return [
        feature.name if feature.schema is None or feature.schema.label is None else feature.schema.label
        for feature in features
    ]


def _find_nearest_indices(sorted_values: Array, queries: Array) -> Array:
    """Return the index of the value that is nearest to each query."""
    midpoints = (sorted_values[:-1] + sorted_values[1:]) / 2
    return np.searchsorted(midpoints, queries)


def _restore_column(feature: Feature, values: Array) -> Any:
    """Convert `values` to the feature's original dtype.

    The points of a prediction grid lie between the table's values, so each is rounded to the nearest value
    that the dtype can hold.
    """
    import pandas as pd

    schema = feature.schema
    values = values.astype(float)
    if schema and schema.encoded_values is not None:
        # Index -1 selects the missing value, which is stored last.
        indices = np.where(np.isnan(values), -1, _find_nearest_indices(schema.encoded_values, values))
        return schema.original_values.iloc[indices].reset_index(drop=True)
    if feature.is_date:
        milliseconds = (values * _MILLISECONDS_PER_DAY).round()
        return np.datetime64(SPREADSHEET_EPOCH) + milliseconds.astype("timedelta64[ms]")
    if feature.levels:
        levels = np.array([*feature.levels, np.nan], dtype=object)
        texts = levels[np.nan_to_num(values, nan=-1).round().astype(int)]
        if schema and schema.dtype == "bool":
            return texts == "True"
        return pd.Series(texts, dtype="str")
    return _cast_numbers(values, pd.api.types.pandas_dtype(schema.dtype if schema else float))


def _cast_numbers(values: Array, dtype: Any) -> Any:
    """Round float `values` to the nearest that the NumPy or pandas `dtype` can hold, and cast them."""
    import pandas as pd

    if isinstance(dtype, pd.CategoricalDtype):  # from a simulation's sampler, whose categories are numbers
        categories = dtype.categories.to_numpy(float)
        order = categories.argsort()
        codes = order[_find_nearest_indices(categories[order], values)]
        return pd.Categorical.from_codes(codes, dtype=dtype)
    if dtype.kind == "b":
        values = (values >= 0.5).astype(float)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype.type if np.issubdtype(dtype.type, np.integer) else np.int64)
        values = values.clip(limits.min, np.nextafter(limits.max, 0)).round()
    return values.astype(dtype) if isinstance(dtype, np.dtype) else pd.Series(values).astype(dtype)
