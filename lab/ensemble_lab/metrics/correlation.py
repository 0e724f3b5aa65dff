"""The correlation ρ and variance σ² of an ensemble's members, and the variance of their mean."""

import numpy as np

from ensemble_lab.utils.arrays import Array


def compute_rho_and_sigma2(
    ensemble_variance: Array, within_variance: Array, n_members: int, zero_tolerance: float
) -> tuple[Array, Array]:
    """Return ρ and σ². ρ is 0 where σ² is at most `zero_tolerance`.

    `ensemble_variance` is the variance of the mean of `n_members` across training sets.
    `within_variance` is the variance among the members of one training set.
    """
    covariance = ensemble_variance - within_variance / n_members
    sigma2 = covariance + within_variance
    rho = np.divide(covariance, sigma2, out=np.zeros_like(covariance), where=sigma2 > zero_tolerance)
    return rho, sigma2


def compute_ensemble_variance(rho: Array | float, sigma2: Array | float, n_members: Array | float) -> Array:
    """Return the variance of the mean of `n_members` with variance `sigma2` and correlation `rho`."""
    return np.asarray(rho * sigma2 + (1 - rho) * sigma2 / n_members)
