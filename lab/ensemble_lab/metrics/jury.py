"""Condorcet's jury theorem: the accuracy of a majority vote among correlated voters."""

import numpy as np
from scipy import stats

from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.random_state import RandomStream

# A parameter this close to 0 or 1 is treated as the limit, where the beta distribution is degenerate.
_BOUNDARY_TOLERANCE = 1e-6


def compute_majority_accuracy(voter_accuracy: float, n_voters: int, correlation: float) -> float:
    """Return the probability that the majority is correct. A tie counts as one half.

    The probability of a correct vote varies between cases by a beta distribution, which gives any two
    voters the pairwise `correlation`. The number of correct votes is therefore beta-binomial.
    """
    if _is_unanimous(voter_accuracy, correlation):
        return voter_accuracy
    correct_counts = np.arange(n_voters + 1)
    if correlation < _BOUNDARY_TOLERANCE:
        probabilities = stats.binom.pmf(correct_counts, n_voters, voter_accuracy)
    else:
        alpha, beta = _compute_beta_parameters(voter_accuracy, correlation)
        probabilities = stats.betabinom.pmf(correct_counts, n_voters, alpha, beta)
    vote_margins = 2 * correct_counts - n_voters
    return float(probabilities @ np.heaviside(vote_margins, 0.5))


def simulate_correct_votes(
    voter_accuracy: float, n_voters: int, correlation: float, n_cases: int, seed: int
) -> Array:
    """Return the number of correct votes in each case. A voter's votes do not depend on `n_voters`."""
    rng = RandomStream.LABELS.create_generator(seed)
    # Evenly spaced quantiles keep a small number of cases representative.
    quantiles = (rng.permutation(n_cases) + 0.5) / n_cases
    if _is_unanimous(voter_accuracy, correlation):
        probabilities = (quantiles > 1 - voter_accuracy).astype(float)
    elif correlation < _BOUNDARY_TOLERANCE:
        probabilities = np.full(n_cases, voter_accuracy)
    else:
        probabilities = stats.beta.ppf(quantiles, *_compute_beta_parameters(voter_accuracy, correlation))
    is_correct = rng.random((n_voters, n_cases)) < probabilities
    return np.asarray(is_correct.sum(axis=0))


def _is_unanimous(voter_accuracy: float, correlation: float) -> bool:
    is_uncertain = _BOUNDARY_TOLERANCE < voter_accuracy < 1 - _BOUNDARY_TOLERANCE
    return correlation > 1 - _BOUNDARY_TOLERANCE or not is_uncertain


def _compute_beta_parameters(voter_accuracy: float, correlation: float) -> tuple[float, float]:
    concentration = (1 - correlation) / correlation
    return voter_accuracy * concentration, (1 - voter_accuracy) * concentration
