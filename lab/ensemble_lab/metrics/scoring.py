"""Class decisions and standard errors. Predictions have shape (..., n_outputs, n_points)."""

import math
from dataclasses import dataclass

import numpy as np

from ensemble_lab.utils.arrays import Array

TIE_TOLERANCE = 1e-9  # sums of leaf probabilities carry rounding error


def to_class_probabilities(predictions: Array) -> Array:
    """Return one row per class. A single output is the probability of the second of two classes."""
    if predictions.shape[-2] == 1:
        return np.concatenate([1 - predictions, predictions], axis=-2)
    return predictions


def compute_decision_probabilities(predictions: Array) -> Array:
    """Return the probability that each class is predicted: 1 for the argmax, or 1/k in a k-way tie."""
    probabilities = to_class_probabilities(predictions)
    is_maximal = probabilities >= probabilities.max(axis=-2, keepdims=True) - TIE_TOLERANCE
    return np.asarray(is_maximal / is_maximal.sum(axis=-2, keepdims=True))


def compute_standard_error(values: Array, effective_size: float | None = None) -> Array:
    """Return the standard error of the mean along the last axis. Dependent values need `effective_size`."""
    n_values = values.shape[-1]
    sum_of_squares = np.einsum("...i,...i->...", values, values) - values.sum(axis=-1) ** 2 / n_values
    degrees_of_freedom = max((effective_size or n_values) - 1, 1)
    return np.asarray(np.sqrt(np.maximum(sum_of_squares, 0) / degrees_of_freedom / n_values))


@dataclass(frozen=True)
class Estimate:
    """A measured value with its standard error."""

    value: float
    standard_error: float

    @property
    def is_resolved(self) -> bool:
        """Whether a non-negative quantity is at least one standard error above zero."""
        return self.value >= self.standard_error

    @property
    def upper_bound(self) -> float:
        """The bound that is shown instead of an estimate that is not resolved."""
        return max(self.value, 0) + 2 * self.standard_error


def nan_to_none(value: float) -> float | None:
    """Return None for NaN and infinity, which JSON cannot represent."""
    return float(value) if math.isfinite(value) else None
