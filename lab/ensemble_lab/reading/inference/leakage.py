"""Find features that alone predict the target almost perfectly."""

import numpy as np

from ensemble_lab.datasets.table import Table
from ensemble_lab.utils.arrays import Array

MAX_ROWS = 2_000
MIN_ROWS = 50
MIN_BASELINE_ERRORS = 20  # with fewer, a feature can separate a rare class by chance
MAX_RELATIVE_CLASS_ERROR = 0.02
MAX_RELATIVE_SQUARED_ERROR = 0.005


def find_leaks(table: Table) -> tuple[str, ...]:
    """Return the features whose nearest-neighbour error is a tiny fraction of a random neighbour's.

    The rows are sorted by the feature, with ties in random order, and each is predicted by its predecessor.
    Only one row per group counts, so a feature gains nothing from identifying a row or a subject.
    """
    rows = _sample_rows(table)
    _, codes, counts = np.unique(table.y[rows], return_inverse=True, return_counts=True)
    baseline_errors = len(rows) - (counts.astype(float) ** 2).sum() / len(rows)
    if len(table.features) < 2 or len(rows) < MIN_ROWS or baseline_errors < MIN_BASELINE_ERRORS:
        return ()
    ranks = (np.cumsum(counts) - counts / 2)[codes]  # unlike values, ranks are not dominated by outliers
    leaks = []
    for feature, column in zip(table.features, table.X.T, strict=True):
        order = np.argsort(column[rows], kind="stable")
        if table.task.is_classification:
            # Even a perfect feature has one error at each boundary between classes.
            error_count = np.count_nonzero(np.diff(codes[order])) - (len(counts) - 1)
            is_leak = error_count <= MAX_RELATIVE_CLASS_ERROR * (baseline_errors - len(counts))
        else:
            squared_error = np.mean(np.diff(ranks[order]) ** 2)
            is_leak = squared_error <= MAX_RELATIVE_SQUARED_ERROR * 2 * ranks.var()
        if is_leak and not feature.is_date:  # a smooth time series is not a leak
            leaks.append(feature.name)
    return tuple(leaks)


def _sample_rows(table: Table) -> Array:
    """Return the indices of up to MAX_ROWS shuffled rows, with at most one from each group."""
    rows = np.random.default_rng(0).permutation(len(table.y))
    if table.groups is not None:
        _, first_indices = np.unique(table.groups[rows], return_index=True)
        rows = rows[np.sort(first_indices)]
    return rows[:MAX_ROWS]
