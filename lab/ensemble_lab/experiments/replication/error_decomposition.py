"""Estimate bias², variance, noise and the members' correlation from the predictions of `Replicates`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import cast

import numpy as np

from ensemble_lab.experiments.replication.replicates import Replicates
from ensemble_lab.metrics.bias_variance import (
    compute_bias2_and_variance,
    compute_jackknife_estimate,
    compute_leave_block_out_means,
    compute_leave_one_out_means,
    compute_point_variance,
    get_loss_weight,
)
from ensemble_lab.metrics.correlation import compute_ensemble_variance, compute_rho_and_sigma2
from ensemble_lab.metrics.scoring import (
    Estimate,
    compute_decision_probabilities,
    compute_standard_error,
    to_class_probabilities,
)
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.random_state import RandomStream

BAND_QUANTILES = (0.1, 0.9)  # the limits of a band over the training sets
_RHO_ZERO_TOLERANCE = 1e-9


@dataclass(frozen=True)
class ErrorDecomposition:
    """The terms of the squared error, which for a classifier is that of its probabilities.

    If the true function is unknown, `noise` is None and `bias2` holds bias² + noise.
    """

    bias2: Estimate
    variance: Estimate
    noise: float | None
    error: Estimate  # measured against labels; it is not computed as the sum of the other terms
    misclassification_rate: float | None  # None for regression
    bayes_rate: float | None  # None for regression, or if the true probabilities are unknown


@dataclass(frozen=True)
class Correlation:
    """The correlation ρ between two members' predictions, and the variance σ² of one member's."""

    rho: Estimate
    sigma2: Estimate
    variance_floor: Estimate  # ρσ²


def _cache_on_run[Value](
    compute: Callable[[Replicates, int, int], Value],
) -> Callable[[Replicates, int, int], Value]:
    """Memoize `compute` in `run.cached_estimates`, so that its results are evicted with the run."""

    @wraps(compute)
    def get_or_compute(run: Replicates, n_replicates: int, n_trees: int) -> Value:
        key = (compute.__name__, n_replicates, run.ensemble_config.count_members(n_trees))
        if key not in run.cached_estimates:
            run.cached_estimates[key] = compute(run, n_replicates, n_trees)
        return cast(Value, run.cached_estimates[key])

    return get_or_compute


def _get_target(run: Replicates) -> Array:
    """Return the true function at the test points or, if it is unknown, the encoded test labels."""
    truth = run.data.truth
    return run.data.task.encode_targets(run.test.y) if truth is None else truth


@_cache_on_run
def _resample_terms(run: Replicates, n_replicates: int, n_trees: int) -> tuple[Array, Array]:
    """Return bias² and variance, each followed by its jackknife resamples over the training sets."""
    predictions = run.get_test_predictions(n_replicates, n_trees)
    return compute_bias2_and_variance(predictions, _get_target(run), run.data.uses_halves)


@_cache_on_run
def _estimate_terms(run: Replicates, n_replicates: int, n_trees: int) -> tuple[Estimate, Estimate]:
    """Return bias² and variance."""
    bias2_resamples, variance_resamples = _resample_terms(run, n_replicates, n_trees)
    bias2 = compute_jackknife_estimate(bias2_resamples, run.data.zero_tolerance)
    variance = compute_jackknife_estimate(variance_resamples, run.data.zero_tolerance)
    if not run.data.has_random_test_points:
        return bias2, variance
    point_variances = _compute_point_variances(run, n_replicates, n_trees)
    point_biases = _compute_point_losses(run, n_replicates, n_trees) - point_variances
    return _add_test_error(run, bias2, point_biases), _add_test_error(run, variance, point_variances)


def _compute_point_losses(run: Replicates, n_replicates: int, n_trees: int) -> Array:
    """Return the mean squared distance from `_get_target` at each test point."""
    squared_errors = (run.get_test_predictions(n_replicates, n_trees) - _get_target(run)) ** 2
    return np.asarray(get_loss_weight(run.data.task.n_outputs) * squared_errors.sum(axis=1).mean(axis=0))


def _compute_point_variances(run: Replicates, n_replicates: int, n_trees: int) -> Array:
    variances = compute_point_variance(run.get_test_predictions(n_replicates, n_trees), run.data.uses_halves)
    return np.asarray(get_loss_weight(run.data.task.n_outputs) * variances.sum(axis=0))


def _add_test_error(run: Replicates, estimate: Estimate, point_values: Array) -> Estimate:
    """Add the sampling error of the test points to an `estimate` of the mean of `point_values`."""
    return _add_error(estimate, float(compute_standard_error(point_values, run.test.effective_size)))


def _add_error(estimate: Estimate, independent_error: float) -> Estimate:
    """Add `independent_error` to the standard error in quadrature."""
    if not estimate.value:  # it was within the zero tolerance
        return estimate
    return Estimate(estimate.value, float(np.hypot(estimate.standard_error, independent_error)))


def estimate_bias2(run: Replicates, n_replicates: int, n_trees: int) -> Estimate:
    return _estimate_terms(run, n_replicates, n_trees)[0]


def estimate_variance(run: Replicates, n_replicates: int, n_trees: int) -> Estimate:
    return _estimate_terms(run, n_replicates, n_trees)[1]


@_cache_on_run
def decompose_error(run: Replicates, n_replicates: int, n_trees: int) -> ErrorDecomposition:
    """Decompose the test error of `n_trees` members, using the first `n_replicates` training sets."""
    data = run.data
    predictions = run.get_test_predictions(n_replicates, n_trees)
    labels = _get_target(run) if data.generator is None else _draw_test_labels(run, n_replicates)
    loss_weight = get_loss_weight(data.task.n_outputs)
    replicate_losses = loss_weight * ((predictions - labels) ** 2).sum(axis=1).mean(axis=1)
    error_resamples = compute_leave_one_out_means(replicate_losses, data.uses_halves)
    error = compute_jackknife_estimate(error_resamples, data.zero_tolerance)

    noise, point_noise = _compute_noise(run)
    if data.generator is not None:
        error = _add_error(error, data.generator.noise_variance_error)
    if data.has_random_test_points:
        # The jackknife already covers the labels, which are redrawn for each training set.
        point_errors = _compute_point_losses(run, n_replicates, n_trees) + point_noise
        error = _add_test_error(run, error, point_errors)

    bias2, variance = _estimate_terms(run, n_replicates, n_trees)
    misclassification_rate, bayes_rate = _compute_error_rates(run, predictions)
    return ErrorDecomposition(bias2, variance, noise, error, misclassification_rate, bayes_rate)


def _compute_noise(run: Replicates) -> tuple[float | None, Array]:
    """Return the irreducible error, and its value at each test point (zeros if unknown or constant)."""
    data = run.data
    if data.generator is None:
        return None, np.zeros(len(run.test))
    if not data.task.is_classification:
        return data.generator.noise**2, np.zeros(len(run.test))
    probabilities = _get_target(run)
    point_noise = get_loss_weight(data.task.n_outputs) * (probabilities * (1 - probabilities)).sum(axis=0)
    mean_noise = float(point_noise.mean())
    return (mean_noise if mean_noise > data.zero_tolerance else 0.0), point_noise


def _compute_error_rates(run: Replicates, predictions: Array) -> tuple[float | None, float | None]:
    """Return the expected misclassification rate of `predictions`, and the Bayes rate."""
    if not run.data.task.is_classification:
        return None, None
    class_probabilities = to_class_probabilities(_get_target(run))
    decision_probabilities = compute_decision_probabilities(predictions).mean(axis=0)
    accuracy = float((decision_probabilities * class_probabilities).sum(axis=0).mean())
    if run.data.generator is None:
        return 1 - accuracy, None
    bayes_accuracy = float(class_probabilities.max(axis=0).mean())
    return 1 - accuracy, 1 - bayes_accuracy


@_cache_on_run
def compute_replicate_losses(run: Replicates, n_replicates: int, n_trees: int) -> Array:
    """Return each replicate's mean squared error or misclassification rate on the test set."""
    predictions = run.get_test_predictions(n_replicates, n_trees)
    return np.asarray(run.data.task.compute_losses(predictions, run.test.y).mean(axis=1))


def compute_score_band(run: Replicates, n_replicates: int, n_trees: int) -> tuple[float, float, float]:
    """Return the 10th percentile, the mean and the 90th percentile of the replicates' test scores."""
    scores = run.data.task.error_to_score(compute_replicate_losses(run, n_replicates, n_trees))
    low, high = np.quantile(scores, BAND_QUANTILES)
    return float(low), float(scores.mean()), float(high)


def _draw_test_labels(run: Replicates, n_replicates: int) -> Array:
    """Draw independent encoded labels for each replicate, of shape (n_replicates, n_outputs, n_points)."""
    data = run.data
    truth = _get_target(run)
    rng = RandomStream.LABELS.create_generator()
    if not data.task.is_classification:
        assert data.generator is not None
        return np.asarray(truth + data.generator.noise * rng.standard_normal((n_replicates, *truth.shape)))
    # Inverse transform sampling: the class is the number of cumulative probabilities below a uniform draw.
    cumulative_probabilities = to_class_probabilities(truth).cumsum(axis=0)[:-1]
    uniforms = rng.random((n_replicates, 1, len(run.test)))
    class_indices = np.count_nonzero(uniforms > cumulative_probabilities, axis=1)
    return np.array([data.task.encode_targets(labels.astype(float)) for labels in class_indices])


@_cache_on_run
def _resample_correlation(run: Replicates, n_replicates: int, n_trees: int) -> list[tuple[Array, Array]]:
    """Return ρ and σ² for a jackknife over the training sets and, if they are random, the test points."""
    data = run.data
    member_variances = get_loss_weight(data.task.n_outputs) * run.get_member_variances(n_replicates, n_trees)

    # Both follow from the variance of the ensemble and the variance among the members of one replicate.
    _, ensemble_variance = _resample_terms(run, n_replicates, n_trees)
    within_variance = compute_leave_one_out_means(member_variances.sum(axis=1), data.uses_halves)
    resamples = [compute_rho_and_sigma2(ensemble_variance, within_variance, n_trees, data.zero_tolerance)]

    if run.test_blocks is not None and run.test_blocks.any():
        block_sizes = np.bincount(run.test_blocks)
        ensemble_sums = np.bincount(run.test_blocks, _compute_point_variances(run, n_replicates, n_trees))
        within_sums = member_variances.mean(axis=0) * len(run.test)
        ensemble_variance = compute_leave_block_out_means(ensemble_sums, block_sizes)
        within_variance = compute_leave_block_out_means(within_sums, block_sizes)
        resamples.append(
            compute_rho_and_sigma2(ensemble_variance, within_variance, n_trees, data.zero_tolerance)
        )
    return resamples


def _estimate_statistic(
    resamples: list[tuple[Array, Array]], statistic: Callable[[Array, Array], Array], zero_tolerance: float
) -> Estimate:
    """Estimate `statistic(rho, sigma2)`, with the errors of both jackknives of `_resample_correlation`."""
    estimate, *test_point_estimates = (
        compute_jackknife_estimate(statistic(rho, sigma2), zero_tolerance) for rho, sigma2 in resamples
    )
    if test_point_estimates:
        return _add_error(estimate, test_point_estimates[0].standard_error)
    return estimate


@_cache_on_run
def estimate_correlation(run: Replicates, n_replicates: int, n_trees: int) -> Correlation:
    """Estimate the correlation of two members at a fixed x over training sets, from `n_trees` per set."""
    resamples = _resample_correlation(run, n_replicates, n_trees)
    zero_tolerance = run.data.zero_tolerance
    return Correlation(
        rho=_estimate_statistic(resamples, lambda rho, _: rho, _RHO_ZERO_TOLERANCE),
        sigma2=_estimate_statistic(resamples, lambda _, sigma2: sigma2, zero_tolerance),
        variance_floor=_estimate_statistic(resamples, np.multiply, zero_tolerance),
    )


def predict_variance(run: Replicates, n_replicates: int, n_fitted_trees: int, n_trees: float) -> Estimate:
    """Return ρσ² + (1 - ρ)σ² / n_trees, with ρ and σ² estimated from `n_fitted_trees` members per set."""
    resamples = _resample_correlation(run, n_replicates, n_fitted_trees)
    return _estimate_statistic(
        resamples,
        lambda rho, sigma2: compute_ensemble_variance(rho, sigma2, n_trees),
        run.data.zero_tolerance,
    )
