"""Split and resample a table's rows. A random split keeps the rows of each group together."""

from collections.abc import Callable

import numpy as np

from ensemble_lab.datasets.dataset import Sample
from ensemble_lab.datasets.table import MIN_ROWS
from ensemble_lab.exceptions import InputError
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.random_state import RandomStream

_MIN_TRAIN_ROWS = 2
_ROUNDING_TOLERANCE = 1e-9  # 100 * 0.29 is slightly below 29 in floating point


def count_test_rows(n_rows: int, test_size: float) -> int:
    """Return `n_rows * test_size` rounded down, leaving at least one test row and two training rows."""
    n_test_rows = max(1, int(n_rows * test_size + _ROUNDING_TOLERANCE))
    max_test_rows = max(n_rows - _MIN_TRAIN_ROWS, 0)
    return min(n_test_rows, max_test_rows)


def split_last_rows(n_rows: int, seed: int, test_size: float) -> tuple[Array, Array]:
    """Return shuffled training and test indices. The test set is the last rows, regardless of groups."""
    if n_rows < MIN_ROWS:
        raise InputError(f"Scoring needs at least {MIN_ROWS} points, so that some can be held out.")
    indices = RandomStream.SPLIT.create_generator(seed).permutation(n_rows)
    n_train_rows = n_rows - count_test_rows(n_rows, test_size)
    is_train = indices < n_train_rows
    return indices[is_train], indices[~is_train]


def split_stratified(strata: Array, groups: Array | None, seed: int, test_size: float) -> tuple[Array, Array]:
    """Return shuffled training and test indices, holding out `test_size` of the groups of each stratum.

    `strata` and `groups` have shape (n_rows,). If `groups` is None, each row is a separate group.
    """
    if groups is None:
        group_indices = np.arange(len(strata))
    else:
        _, group_indices = np.unique(groups, return_inverse=True)
    n_groups = int(group_indices.max(initial=-1)) + 1
    if n_groups < MIN_ROWS:
        units = "points" if groups is None else "groups of rows"
        raise InputError(f"Scoring needs at least {MIN_ROWS} {units}, so that some can be held out.")

    group_order = RandomStream.SPLIT.create_generator(seed).permutation(n_groups)
    group_strata = _assign_group_strata(strata, group_indices)
    is_test_group = _select_test_groups(group_strata[group_order], test_size)

    group_ranks = group_order.argsort()[group_indices]  # for each row, its group's index in `group_order`
    row_order = np.argsort(group_ranks, kind="stable")
    is_test_row = is_test_group[group_ranks[row_order]]
    return row_order[~is_test_row], row_order[is_test_row]


def _assign_group_strata(strata: Array, group_indices: Array) -> Array:
    """Return the stratum of each group, which is the least frequent stratum that any of its rows has."""
    strata = strata.astype(int)
    stratum_sizes = np.bincount(strata)
    row_order = np.lexsort((strata, stratum_sizes[strata], group_indices))  # the last key is the primary one
    is_first_in_group = np.diff(group_indices[row_order], prepend=-1) != 0
    return np.asarray(strata[row_order[is_first_in_group]])


def _select_test_groups(group_strata: Array, test_size: float) -> Array:
    """Return a mask of the test groups: a systematic sample of the groups, sorted by stratum.

    Every stratum keeps a training group. A stratum with one group is not eligible, and a sample of at most
    half of the eligible groups never selects two adjacent ones.
    """
    n_groups = len(group_strata)
    n_test_groups = count_test_rows(n_groups, test_size)
    _, stratum_indices, stratum_sizes = np.unique(group_strata, return_inverse=True, return_counts=True)
    sorted_groups = np.argsort(stratum_indices, kind="stable")
    eligible_groups = sorted_groups[stratum_sizes[stratum_indices[sorted_groups]] > 1]
    if len(eligible_groups) < 2 * min(n_test_groups, n_groups // 4):
        raise InputError(
            "Most classes have a single row or group, so too few can be held out. Add rows to each class."
        )
    if len(eligible_groups) < 2 * n_test_groups:
        # Adjacent groups will be selected, so reserve the first group of each stratum for training.
        is_first_in_stratum = np.diff(stratum_indices[eligible_groups], prepend=-1) != 0
        eligible_groups = eligible_groups[~is_first_in_stratum]
    if len(eligible_groups) < n_test_groups:
        raise InputError(
            f"Holding out {test_size:.0%} leaves too few rows to train on. Use a smaller test_size."
        )

    # Take the midpoints of `n_test_groups` equal intervals. Pyodide's default 32-bit integers would overflow.
    odd_numbers = 2 * np.arange(n_test_groups, dtype=np.int64) + 1
    midpoints = odd_numbers * len(eligible_groups) // (2 * n_test_groups)
    is_test_group = np.zeros(n_groups, dtype=bool)
    is_test_group[eligible_groups[midpoints]] = True
    return is_test_group


def create_half_sampler(train: Sample, seed: int) -> Callable[[int], Sample]:
    """Return a function from a replicate number to a random half of the groups of `train`.

    Replicates 1 and 2 are disjoint, and therefore independent training sets. So are 3 and 4, and so on.
    """

    def draw_half(replicate: int) -> Sample:
        pair_number, half_index = divmod(replicate + 1, 2)
        rng = RandomStream.TRAINING.create_generator(seed, pair_number)
        is_selected_group = rng.permutation(train.n_groups) % 2 == half_index
        return train.take(np.flatnonzero(is_selected_group[train.group_numbers]))

    return draw_half


def create_bootstrap_sampler(train: Sample, seed: int) -> Callable[[int], Sample]:
    """Return a function from a replicate number to a bootstrap sample of `train`.

    Drawings use it, because they have too few points to fit a model to half of them.
    """

    def draw_bootstrap_sample(replicate: int) -> Sample:
        rng = RandomStream.TRAINING.create_generator(seed, replicate)
        return train.take(rng.integers(len(train), size=len(train)))

    return draw_bootstrap_sample
