"""Scale, impute and one-hot encode the features, for learners that are linear or measure distances."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.utils.arrays import Array

MAX_ONE_HOT_LEVELS = 100  # per nominal feature; only its most frequent levels get an indicator


@dataclass(frozen=True)
class Preprocessor:
    """Map inputs to scaled numeric columns, followed by indicator columns. It never uses the target.

    A missing numeric value is imputed with `center`. There is one indicator for each numeric feature that has
    missing values, and one for each level of a nominal feature.
    """

    numeric_features: Array  # indices of the features that are not nominal
    center: Array  # per numeric feature
    scale: Array  # per numeric feature
    indicator_features: Array  # per indicator: the index of its feature
    indicator_values: Array  # per indicator: the level's code, or NaN for a missing value

    @classmethod
    def fit_standardized(cls, data: Dataset, sample: Sample) -> Self:
        """Return a preprocessor that gives each numeric feature of `sample` mean 0 and variance 1."""
        is_nominal = np.array([feature.is_nominal for feature in data.features], dtype=bool)
        numeric_features = np.flatnonzero(~is_nominal)
        values = sample.inputs[:, numeric_features].astype(float)
        is_known = ~np.isnan(values)
        known_counts = np.maximum(is_known.sum(axis=0), 1)
        center = np.nansum(values, axis=0) / known_counts
        standard_deviation = np.sqrt(np.nansum((values - center) ** 2, axis=0) / known_counts)
        scale = np.where(standard_deviation > 0, standard_deviation, 1)

        has_missing = ~is_known.all(axis=0)
        indicators = [(feature_index, np.nan) for feature_index in numeric_features[has_missing]]
        for feature_index in np.flatnonzero(is_nominal):
            level_codes = _find_frequent_levels(sample.inputs[:, feature_index])
            indicators += [(feature_index, code) for code in level_codes]
        indicator_features, indicator_values = np.array(indicators).reshape(-1, 2).T
        return cls(numeric_features, center, scale, indicator_features.astype(int), indicator_values)

    def scale_numeric(self, inputs: Array) -> Array:
        """Return the scaled and imputed numeric columns, with shape (n_points, n_numeric_features)."""
        values = (inputs[:, self.numeric_features] - self.center) / self.scale
        return np.asarray(np.where(np.isnan(values), 0.0, values))

    def compute_indicators(self, inputs: Array) -> Array:
        """Return a boolean array of shape (n_points, n_indicators)."""
        values = inputs[:, self.indicator_features]
        matches_level = values == self.indicator_values
        matches_missing = np.isnan(values) & np.isnan(self.indicator_values)
        return np.asarray(matches_level | matches_missing)

    def transform(self, inputs: Array) -> Array:
        return np.hstack([self.scale_numeric(inputs), self.compute_indicators(inputs)])


def _find_frequent_levels(column: Array) -> Array:
    """Return the codes of up to `MAX_ONE_HOT_LEVELS` levels, the most frequent first."""
    codes, row_counts = np.unique(column, return_counts=True)
    order = np.argsort(-row_counts, kind="stable")
    return np.asarray(codes[order[:MAX_ONE_HOT_LEVELS]])
