"""Find duplicate rows that are too distinctive to be equal by chance."""

from collections.abc import Sequence

import numpy as np

from ensemble_lab.utils.arrays import Array

MAX_EXPECTED_MATCHES = 0.01  # equal rows are duplicates if chance would give a row fewer matches than this
RELAXED_MAX_EXPECTED_MATCHES = 0.2  # applies if the table has MIN_EXCESS_RATIO times the expected matches
MIN_EXCESS_RATIO = 5
MAX_RARE_VALUE_FRACTION = 0.05
MAX_DUPLICATE_FRACTION = 0.25  # a row more frequent than this is a common case, such as no claims


def label_duplicates(X: Array) -> Array:
    """Return, for each row of `X`, a label that it shares with its duplicates, or -1."""
    row_count = len(X)
    X = np.ascontiguousarray(np.where(np.isnan(X), np.inf, X))
    row_dtype = np.dtype((np.void, X.itemsize * X.shape[1]))
    _, first_indices, labels, counts = np.unique(
        X.view(row_dtype).ravel(), return_index=True, return_inverse=True, return_counts=True
    )
    if len(counts) == row_count:
        return np.full(row_count, -1)

    # From here on, each array has one entry per distinct row.
    columns = X[first_indices].T
    column_codes = [np.unique_inverse(column).inverse_indices for column in columns]
    expected_matches = _estimate_matches(columns, column_codes, counts)
    is_repeated = (counts > 1) & (counts <= max(2, MAX_DUPLICATE_FRACTION * row_count))

    is_unlikely = expected_matches < RELAXED_MAX_EXPECTED_MATCHES
    observed_total = np.count_nonzero(is_repeated & is_unlikely)
    expected_total = expected_matches[is_unlikely].sum()
    has_excess = observed_total > MIN_EXCESS_RATIO * (expected_total + 1)
    is_distinctive = is_unlikely if has_excess else expected_matches < MAX_EXPECTED_MATCHES
    is_duplicate = is_repeated & is_distinctive

    # Correlated columns cause more exact matches than independence predicts, and also more near matches.
    has_near_match = _find_near_matches(column_codes)
    if np.count_nonzero(has_near_match & is_distinctive) >= np.count_nonzero(is_duplicate):
        is_duplicate &= ~has_near_match
    return np.asarray(np.where(is_duplicate[labels], labels, -1))


def _estimate_matches(columns: Array, column_codes: Sequence[Array], counts: Array) -> Array:
    """Return each distinct row's expected number of occurrences if the columns were independent."""
    row_count = counts.sum()
    expected_matches = np.full(len(counts), float(row_count))
    for column, codes in zip(columns, column_codes, strict=True):
        row_fraction = np.bincount(codes, weights=counts)[codes] / row_count
        # Many duplicates inflate the share of their own values, so a rare value counts once per distinct row.
        distinct_fraction = np.bincount(codes)[codes] / len(counts)
        is_rare = (distinct_fraction < MAX_RARE_VALUE_FRACTION) & (column != 0) & np.isfinite(column)
        expected_matches *= np.where(is_rare, np.minimum(distinct_fraction, row_fraction), row_fraction)
    return expected_matches


def _find_near_matches(column_codes: Sequence[Array]) -> Array:
    """Return the mask of the distinct rows that match another in all but one common value."""
    # A row's hash is the sum of its cells' hashes, so subtracting one cell's hash ignores that column.
    rng = np.random.default_rng(0)
    cell_hashes = [
        rng.integers(2**64, size=codes.max() + 1, dtype=np.uint64)[codes] for codes in column_codes
    ]
    row_hashes = np.sum(cell_hashes, axis=0, dtype=np.uint64)
    has_near_match = np.zeros(len(row_hashes), dtype=bool)
    for codes, hashes in zip(column_codes, cell_hashes, strict=True):
        _, inverse, match_counts = np.unique(row_hashes - hashes, return_inverse=True, return_counts=True)
        is_common = np.bincount(codes)[codes] >= MAX_RARE_VALUE_FRACTION * len(codes)
        has_near_match |= (match_counts[inverse] > 1) & is_common
    return has_near_match
