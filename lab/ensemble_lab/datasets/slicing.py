"""Project a table onto a map: choose the two features, their ranges and the other features' values."""

from dataclasses import dataclass, replace

import numpy as np

from ensemble_lab.datasets.dataset import Sample
from ensemble_lab.datasets.feature import Feature
from ensemble_lab.datasets.projection import NO_FEATURE, Projection, Span, create_aligned_projection
from ensemble_lab.datasets.table import Table
from ensemble_lab.exceptions import InputError
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_list, quote_text

_MAX_RANKING_ROWS = 1000
_MAX_DISCRETE_VALUES = 6  # on an axis with so few distinct values, the points overlap
_MAX_LISTED_FEATURES = 30
_REFERENCE_ROW_COUNT = 400  # local means use every k-th training row, which leaves about this many
_KERNEL_BANDWIDTH = 0.08  # in quantiles of each plotted feature
_AXIS_MARGIN = 0.06  # relative to the range of the values


def choose_axes(
    table: Table, train: Sample, requested: tuple[str, str], defaults: tuple[str, ...]
) -> tuple[int, int]:
    """Return the indices of the features on the horizontal and the vertical axis.

    An empty or repeated name in `requested` is replaced from `defaults` or, if the table has none of those,
    by the highest-ranked feature. With one feature, the second index is NO_FEATURE.
    """
    names = table.feature_names
    for name in requested:
        if name and name not in names:
            options = format_list(names, _MAX_LISTED_FEATURES)
            raise InputError(f"There is no feature {quote_text(name)} to map. Choose among {options}.")
    if len(names) == 1:
        return 0, NO_FEATURE

    default_indices = [names.index(name) for name in defaults if name in names]
    ranked_indices = default_indices or _rank_features(table, train)
    fallback_indices = (index for index in ranked_indices if names[index] not in requested)
    x_name, y_name = requested
    x_index = names.index(x_name) if x_name else next(fallback_indices)
    y_index = names.index(y_name) if y_name and y_name != x_name else next(fallback_indices)
    return x_index, y_index


def _rank_features(table: Table, train: Sample) -> list[int]:
    """Sort the feature indices: continuous, then discrete, then categorical, and each kind by importance.

    Only training rows are used, so that `only_mapped` cannot bias the test score.
    """
    n_features = len(table.features)
    if n_features == 2:
        return [0, 1]
    from sklearn.ensemble import ExtraTreesRegressor  # slow to import, and most data never needs it

    subset = train.take(slice(_MAX_RANKING_ROWS))
    imputed_inputs = np.nan_to_num(subset.inputs - compute_medians(subset.inputs))
    targets = table.task.encode_targets(subset.y).T.squeeze()
    standardized_targets = (targets - targets.mean()) / (targets.std() or 1)
    forest = ExtraTreesRegressor(n_estimators=12, max_depth=5, max_features=0.5, random_state=0)
    importances = forest.fit(imputed_inputs, standardized_targets).feature_importances_

    is_categorical = [bool(feature.levels) for feature in table.features]
    is_discrete = [len(np.unique(column)) <= _MAX_DISCRETE_VALUES for column in subset.X.T]
    return sorted(
        range(n_features), key=lambda index: (is_categorical[index], is_discrete[index], -importances[index])
    )


def compute_medians(X: Array) -> Array:
    """Return each column's upper median, which is one of its values. Ignore NaN, and return 0 for all NaN."""
    middle_indices = np.count_nonzero(~np.isnan(X), axis=0) // 2
    sorted_X = np.sort(X, axis=0)  # NaN sorts last
    medians = sorted_X[middle_indices, np.arange(X.shape[1])]
    return np.asarray(np.nan_to_num(medians), dtype=float)


def create_median_slice(table: Table, axes: tuple[int, int]) -> Projection:
    """Create a projection that fixes the other features at their medians. It suits independent features."""
    x_index, y_index = axes
    x_feature = table.features[x_index]
    x_range = _compute_axis_range(table.X[:, x_index], x_feature)
    if y_index != NO_FEATURE:
        y_range = _compute_axis_range(table.X[:, y_index], table.features[y_index])
        y_label = table.features[y_index].name
    elif table.task.is_classification:
        y_range = (0.0, 1.0)
        y_label = ""
    else:
        y_range = _compute_axis_range(table.y)
        y_label = table.target

    note = ""
    if len(table.features) > 2:
        hidden_features = _describe_hidden_features(table)
        note = f"The maps are a slice, with {hidden_features} held at the median; scores use all features."
    return create_aligned_projection(
        (x_range, y_range),
        (x_feature.name, y_label),
        compute_medians(table.X),
        axes,
        is_curve=y_index == NO_FEATURE and not table.task.is_classification,
        note=note,
    )


def create_local_mean_slice(table: Table, train: Sample, axes: tuple[int, int]) -> Projection:
    """Create a projection that sets the other features to their local means.

    Real features are correlated, so a flat slice would pass through regions that contain no rows.
    """
    projection = create_median_slice(table, axes)
    if len(table.features) <= 2:
        return projection
    note = (
        f"At each place the maps give {_describe_hidden_features(table)} the values usual there, "
        "so edges can curve; scores use the real ones."
    )
    stride = max(1, len(train) // _REFERENCE_ROW_COUNT)
    imputer = _LocalMeanImputer(train.X[::stride].astype(float), table.features, axes)
    return replace(projection, get_hidden_features=imputer, note=note)


def _describe_hidden_features(table: Table) -> str:
    hidden_count = len(table.features) - 2
    return f"the other {hidden_count:,} features" if hidden_count > 1 else "the other feature"


@dataclass(frozen=True, eq=False)
class _LocalMeanImputer:
    """Kernel regression of every feature on the two plotted features.

    A numeric feature gets its weighted mean, and a categorical one its weighted mode. Distances are measured
    in quantiles, so they do not depend on a feature's unit or skewness.
    """

    reference_X: Array  # (n_reference_rows, n_features)
    features: tuple[Feature, ...]
    axes: tuple[int, int]

    def __call__(self, map_x: Array, map_y: Array) -> Array:
        """Return the estimated features at the map coordinates, of shape (n_points, n_features)."""
        medians = compute_medians(self.reference_X)
        X = np.where(np.isnan(self.reference_X), medians, self.reference_X)
        weights = self._compute_weights(X, map_x, map_y)

        # Normalize the columns, so that the float32 product is accurate for any offset and unit.
        ranges = np.ptp(X, axis=0)
        scales = np.where(ranges > 0, ranges, 1)
        normalized_X = ((X - medians) / scales).astype(np.float32)
        estimates: Array = medians + scales * (weights @ normalized_X)
        for index, feature in enumerate(self.features):
            if feature.levels:
                levels = np.unique(X[:, index])
                level_weights = weights @ (X[:, index, None] == levels)
                estimates[:, index] = levels[level_weights.argmax(axis=1)]
        return estimates

    def _compute_weights(self, X: Array, map_x: Array, map_y: Array) -> Array:
        """Return kernel weights of shape (n_points, len(X)), which sum to 1 for each point.

        The kernel is (1 + distance² / bandwidth²) ** -4. Unlike a Gaussian, it does not underflow to 0 far
        from every row.
        """
        denominators = np.full((len(map_x), len(X)), _KERNEL_BANDWIDTH**2, dtype=np.float32)
        for axis, coordinates in zip(self.axes, (map_x, map_y), strict=True):
            if self.features[axis].levels:
                coordinates = np.rint(coordinates)
            column = X[:, axis]
            point_quantiles = _compute_quantiles(coordinates, column)
            row_quantiles = _compute_quantiles(column, column)
            denominators += np.square(point_quantiles[:, None] - row_quantiles)
        weights: Array = np.square(np.square(_KERNEL_BANDWIDTH**2 / denominators))
        weights /= weights.sum(axis=1, keepdims=True)
        return weights


def _compute_quantiles(values: Array, reference: Array) -> Array:
    """Return the interpolated mid-rank of each of `values` in `reference`, as a float32 fraction."""
    distinct_values, counts = np.unique(reference, return_counts=True)
    mid_ranks = counts.cumsum() - counts / 2
    return np.asarray(np.interp(values, distinct_values, mid_ranks / len(reference)), np.float32)


def _compute_axis_range(values: Array, feature: Feature | None = None) -> Span:
    """Return the range of `values` with a margin, or the range of all levels for a categorical `feature`."""
    if feature and feature.levels:
        # Stop just short of half a level, so that every coordinate rounds to a valid level index.
        return -0.49, len(feature.levels) - 0.51
    observed = values[~np.isnan(values)]
    low = high = 0.0
    if len(observed):
        low = float(observed.min())
        high = float(observed.max())
    margin = _AXIS_MARGIN * (high - low)
    if margin == 0:  # a constant column
        margin = max(0.5, abs(low) * 0.01)
    return low - margin, high + margin
