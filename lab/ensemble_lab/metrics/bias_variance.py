"""Estimate bias² and variance from predictions with shape (n_replicates, n_outputs, n_points).

A replicate is one training set. With `uses_halves`, replicates 2k and 2k + 1 are disjoint halves of a table.

Estimates are returned as jackknife arrays. Entry 0 uses every replicate, and each further entry leaves out
one replicate or, with `uses_halves`, one pair.
"""

import numpy as np

from ensemble_lab.metrics.scoring import Estimate
from ensemble_lab.utils.arrays import Array


def get_loss_weight(n_outputs: int) -> float:
    """Return the weight of a sum over outputs. Half the sum over two classes equals their one-output loss."""
    return 0.5 if n_outputs > 1 else 1.0


def compute_bias2_and_variance(predictions: Array, truth: Array, uses_halves: bool) -> tuple[Array, Array]:
    """Return jackknife arrays of bias² and variance, averaged over the points."""
    n_replicates, n_outputs, n_points = predictions.shape
    scale = get_loss_weight(n_outputs) / n_points
    residuals = (predictions - truth).reshape(n_replicates, -1)
    squared_errors = np.einsum("ri,ri->r", residuals, residuals)
    if uses_halves:
        pair_variances = np.square(residuals[::2] - residuals[1::2]).sum(axis=1) / 2
        variance = compute_leave_one_out_means(pair_variances, uses_halves=False)
        bias2 = compute_leave_one_out_means(squared_errors, uses_halves=True) - variance
        return bias2 * scale, variance * scale

    residual_sum = residuals.sum(axis=0)
    sums_of_squares = squared_errors.sum() - np.append(0, squared_errors)
    squared_sums = residual_sum @ residual_sum - np.append(0, 2 * residuals @ residual_sum - squared_errors)
    counts = _count_jackknife_replicates(n_replicates)
    variance = np.maximum(sums_of_squares - squared_sums / counts, 0) / (counts - 1)
    # Subtract the variance of the mean prediction, which would otherwise count as bias.
    bias2 = squared_sums / counts**2 - variance / counts
    return bias2 * scale, variance * scale


def compute_point_variance(predictions: Array, uses_halves: bool) -> Array:
    """Return the variance along axis 0. Halves are compared only within a pair, because pairs overlap."""
    if uses_halves:
        return np.asarray(np.square(predictions[::2] - predictions[1::2]).mean(axis=0) / 2)
    return np.asarray(predictions.var(axis=0, ddof=1))


def compute_leave_one_out_means(replicate_values: Array, uses_halves: bool) -> Array:
    """Return the jackknife array of the mean of `replicate_values`, which has shape (n_replicates,)."""
    values = replicate_values.reshape(-1, 2).mean(axis=1) if uses_halves else replicate_values
    return np.append(values.mean(), (values.sum() - values) / (len(values) - 1))


def compute_leave_block_out_means(totals: Array, sizes: Array) -> Array:
    """Return the jackknife array of a mean over points, from the total and size of each block of points."""
    return np.append(totals.sum() / sizes.sum(), (totals.sum() - totals) / (sizes.sum() - sizes))


def compute_point_bias2(predictions: Array, truth: Array) -> Array:
    """Return the jackknife array of bias² at each point, with shape (1 + n_replicates, *point_shape)."""
    residuals = predictions - truth
    omitted = np.concatenate([np.zeros_like(residuals[:1]), residuals])
    sums = residuals.sum(axis=0) - omitted
    sums_of_squares = (residuals**2).sum(axis=0) - omitted**2
    counts = _count_jackknife_replicates(len(predictions))
    # The mean product of the residuals of two different replicates is an unbiased estimate of bias².
    cross_products = get_loss_weight(len(truth)) * (sums**2 - sums_of_squares).sum(axis=1)
    return np.asarray((cross_products.T / (counts * (counts - 1))).T)


def compute_jackknife_error(values: Array) -> Array:
    """Return the standard error from a jackknife array, along axis 0."""
    leave_one_out_values = values[1:]
    return np.asarray(np.sqrt((len(leave_one_out_values) - 1) * leave_one_out_values.var(axis=0)))


def compute_jackknife_estimate(values: Array, zero_tolerance: float = 0.0) -> Estimate:
    """Return the value and standard error of a jackknife array. Either is 0 if within `zero_tolerance`."""
    value = float(values[0])
    standard_error = float(compute_jackknife_error(values))
    return Estimate(
        value if abs(value) > zero_tolerance else 0.0,
        standard_error if standard_error > zero_tolerance else 0.0,
    )


def _count_jackknife_replicates(n_replicates: int) -> Array:
    """Return the number of replicates that each entry of a jackknife array uses."""
    return np.append(n_replicates, np.full(n_replicates, n_replicates - 1))
