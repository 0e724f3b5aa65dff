"""Permutation importance, partial dependence grids, and the detection of correlated features."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy.stats import rankdata

from ensemble_lab.utils.arrays import Array

_GRID_SIZE = 25
_GRID_QUANTILE_RANGE = (0.02, 0.98)
_MIN_POINT_MASS_PROPORTION = 0.1
_MIN_RANK_CORRELATION = 0.9
_MAX_CORRELATION_ROWS = 2000
_MIN_NORM = 1e-12  # avoids a division by zero for a constant column
_MAX_CHANCE_R2 = 1 - 1e-9  # below 1, so that exact copies are always reported


def iter_permutation_increases(
    compute_loss: Callable[[Array], Array], X: Array, permutation: Array, features: Iterable[int]
) -> Iterator[tuple[int, Array]]:
    """Yield each feature with the increase in the loss when its column is permuted. `X` is restored."""
    baseline_loss = compute_loss(X)
    for feature in features:
        column = X[:, feature].copy()
        X[:, feature] = column[permutation]
        increase = compute_loss(X) - baseline_loss
        X[:, feature] = column
        yield feature, increase


def create_dependence_grid(column: Array) -> Array:
    """Return the values of `column` at which to evaluate partial dependence.

    They are its quantiles, plus each point mass and its two neighbours, because effects often jump there.
    """
    observed = column[~np.isnan(column)]
    values, counts = np.unique(observed, return_counts=True)
    if len(values) <= _GRID_SIZE:
        return values if len(values) else np.zeros(1, dtype=column.dtype)
    quantiles = np.quantile(observed, np.linspace(*_GRID_QUANTILE_RANGE, _GRID_SIZE), method="nearest")
    mass_indices = np.flatnonzero(counts >= _MIN_POINT_MASS_PROPORTION * len(observed))
    extra_indices = np.concatenate([mass_indices - 1, mass_indices, mass_indices + 1])
    return np.union1d(quantiles, values.take(extra_indices, mode="clip"))


def find_correlated_pairs(X: Array, features: Array) -> list[tuple[int, int]]:
    """Pair each of `features` with the column most correlated with it, if Spearman's |ρ| is at least 0.9."""
    X = X[:_MAX_CORRELATION_ROWS]
    n_rows, n_features = X.shape
    mean_ranks = ((~np.isnan(X)).sum(axis=0) + 1) / 2
    ranks = np.nan_to_num(rankdata(X, axis=0, nan_policy="omit") - mean_ranks)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), _MIN_NORM)
    correlations = np.abs(ranks[:, features].T @ ranks)
    correlations[np.arange(len(features)), features] = 0

    # With many columns and few rows, some pairs correlate by chance, so the threshold rises.
    chance_r2 = min(_MAX_CHANCE_R2, 4 * np.log(n_features + 1) / n_rows)
    threshold = max(_MIN_RANK_CORRELATION, np.sqrt(chance_r2))
    pairs: list[tuple[int, int]] = []
    for feature, feature_correlations in zip(features.tolist(), correlations, strict=True):
        closest = int(feature_correlations.argmax())
        if feature_correlations[closest] >= threshold and (closest, feature) not in pairs:
            pairs.append((feature, closest))
    return pairs
