"""Order the levels of nominal features so that a tree's best split of them is a single threshold."""

from dataclasses import dataclass

import numpy as np

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.utils.arrays import Array

# A level's mean target over fewer training rows would leak those rows' labels to the tree.
MIN_ROWS_PER_LEVEL = 3
_SCORE_DECIMALS = 9  # so that rounding errors do not decide ties between levels


@dataclass(frozen=True)
class LevelOrder:
    """Replace the codes of nominal features by their ranks. A missing value is ranked like a level."""

    columns: Array
    ranks: tuple[Array, ...]  # per column, float32: the rank of each code, then that of a missing value

    def __call__(self, inputs: Array) -> Array:
        ranked = inputs.copy()
        for column, ranks in zip(self.columns, self.ranks, strict=True):
            ranked[:, column] = ranks.take(_to_level_indices(inputs[:, column], len(ranks) - 1))
        return ranked


class LevelOrderer:
    """Order levels by their mean target in the rows that one tree drew.

    An order learned from all rows would leak into out-of-bag scores. Rare levels are pooled into one rank.
    """

    def __init__(self, data: Dataset, sample: Sample) -> None:
        self._columns = np.array(find_nominal_columns(data))
        self._pools = [_LevelPools(data, sample, column) for column in self._columns.tolist()]

    def fit(self, targets: Array, counts: Array) -> LevelOrder:
        """Fit to `targets`, of shape (n_outputs, n_rows), with the tree's draw `counts` as weights."""
        mean_target = np.average(targets, axis=1, weights=counts)
        weighted_deviations = (targets - mean_target[:, None]) * counts
        ranks = tuple(pools.rank_levels(weighted_deviations, counts) for pools in self._pools)
        return LevelOrder(self._columns, ranks)


class _LevelPools:
    """One column's levels: each common level is a separate pool, and the rare levels share the last."""

    def __init__(self, data: Dataset, sample: Sample, column: int) -> None:
        level_of_row = _to_level_indices(sample.inputs[:, column], len(data.features[column].levels))
        is_common = count_level_rows(data, sample, column) >= MIN_ROWS_PER_LEVEL
        n_common_levels = np.count_nonzero(is_common)
        self._pool_of_level = np.full(len(is_common), n_common_levels)
        self._pool_of_level[is_common] = np.arange(n_common_levels)
        self._pool_of_row = self._pool_of_level[level_of_row]

    def rank_levels(self, weighted_deviations: Array, counts: Array) -> Array:
        """Return the rank of each level's pool, and last that of the missing values' pool."""
        pool_sizes = np.bincount(self._pool_of_row, counts)
        totals = np.array([np.bincount(self._pool_of_row, output) for output in weighted_deviations])
        means = totals / np.maximum(pool_sizes, 1)  # a pool that was not drawn gets the overall mean
        scores = _project_on_principal_axis(means, pool_sizes).round(_SCORE_DECIMALS)
        pool_ranks = scores.argsort(kind="stable").argsort()
        # If no training row is in the last pool, its levels join the pool nearest to the overall mean.
        pool_ranks = np.append(pool_ranks, pool_ranks[np.abs(scores).argmin()])
        return np.asarray(pool_ranks[self._pool_of_level], dtype=np.float32)


def find_nominal_columns(data: Dataset) -> list[int]:
    """Return the indices of the nominal features, except binary ones, for which any order works."""
    return [
        index for index, feature in enumerate(data.features) if feature.is_nominal and len(feature.levels) > 2
    ]


def count_level_rows(data: Dataset, sample: Sample, column: int) -> Array:
    """Count the rows of each level, then those with a missing value. The rows of one group count once."""
    n_levels = len(data.features[column].levels)
    level_of_row = _to_level_indices(sample.inputs[:, column], n_levels)
    n_bins = n_levels + 1
    if sample.groups is not None:
        # Pack each (group, level) pair into one integer, and keep one row per distinct pair.
        pairs = np.unique(sample.group_numbers.astype(np.int64) * n_bins + level_of_row)
        level_of_row = (pairs % n_bins).astype(np.intp)
    return np.bincount(level_of_row, minlength=n_bins)


def _to_level_indices(codes: Array, missing_index: int) -> Array:
    return np.asarray(np.where(np.isnan(codes), missing_index, codes), dtype=np.intp)


def _project_on_principal_axis(means: Array, pool_sizes: Array) -> Array:
    """Reduce `means`, of shape (n_outputs, n_pools), to their first principal component."""
    if len(means) == 1:
        return np.asarray(means[0])
    eigenvalues, eigenvectors = np.linalg.eigh((means * pool_sizes) @ means.T)
    leading_vectors = eigenvectors[:, np.isclose(eigenvalues, eigenvalues[-1], rtol=1e-9, atol=1e-12)]
    # An eigenvector's sign, and its direction among tied eigenvalues, depend on the machine's LAPACK. The
    # projection of a fixed vector does not, and with π in its entries that projection is never zero.
    fixed_vector = 1 / (np.pi + np.arange(len(means)))
    axis = leading_vectors @ (leading_vectors.T @ fixed_vector)
    return np.asarray(axis @ means / np.linalg.norm(axis))
