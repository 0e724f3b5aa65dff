"""Wrap fitted scikit-learn estimators so that they implement `FittedEstimator`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.utils.arrays import Array


@dataclass(frozen=True)
class TargetEncoder:
    """Encode a training set's target for an estimator, and decode the estimator's predictions.

    The encoded `y` depends on neither the target's unit nor the names of its classes.
    """

    y: Array
    class_codes: Array  # the value of `y` for each class; empty for regression
    center: float = 0.0
    scale: float = 1.0

    @classmethod
    def from_sample(cls, data: Dataset, sample: Sample) -> TargetEncoder:
        if not data.task.is_classification:
            y, center, scale = data.encoder.standardize_target(sample.y)
            return cls(y, np.zeros(0, dtype=int), center, scale)
        y = data.encoder.encode_labels(sample.y)
        class_codes = data.encoder.encode_labels(np.arange(float(data.n_classes)))
        return cls(y.astype(int), class_codes.astype(int))

    def reorder_by_class(self, scores: Array, fitted_codes: Array, fill_value: float = 0.0) -> Array:
        """Convert `scores` from one row per code in `fitted_codes` to one row per class.

        A class whose code is not in `fitted_codes` gets `fill_value`.
        """
        n_codes = max(len(self.class_codes), self.class_codes.max() + 1)
        scores_by_code = np.full((n_codes, *scores.shape[1:]), fill_value)
        scores_by_code[fitted_codes] = scores
        return np.asarray(scores_by_code[self.class_codes])

    def to_predictions(self, probabilities: Array, fitted_codes: Array) -> Array:
        """Convert probabilities with one row per code in `fitted_codes` to shape (n_outputs, n_points)."""
        return select_class_outputs(self.reorder_by_class(probabilities, fitted_codes))

    def predict_with(self, estimator: Any, X: Any) -> Array:
        """Return the decoded predictions. A classifier without `predict_proba` votes 0 or 1."""
        if not len(self.class_codes):
            standardized = np.asarray(estimator.predict(X), dtype=float).reshape(1, len(X))
            return np.asarray(self.center + self.scale * standardized)
        if hasattr(estimator, "predict_proba"):
            probabilities = np.asarray(estimator.predict_proba(X)).T
            return self.to_predictions(probabilities, estimator.classes_)
        codes = np.unique(self.class_codes)
        votes = np.ravel(estimator.predict(X)) == codes[:, None]
        return self.to_predictions(votes, codes)


@dataclass(frozen=True)
class FittedSklearnEstimator:
    """An estimator that was fitted to `transform_inputs(inputs)` and `target_encoder.y`."""

    estimator: Any
    transform_inputs: Callable[[Array], Any]
    target_encoder: TargetEncoder
    nbytes: int

    def predict(self, inputs: Array) -> Array:
        return self.target_encoder.predict_with(self.estimator, self.transform_inputs(inputs))


@dataclass(frozen=True)
class ConstantEstimator:
    """Predict `value` at every point."""

    value: Array  # shape (n_outputs, 1)
    nbytes: int = 64

    def predict(self, inputs: Array) -> Array:
        return self.value.repeat(len(inputs), axis=1)


def fit_if_single_class(data: Dataset, y: Array) -> ConstantEstimator | None:
    """Return a constant estimator if `y` holds a single class, which most classifiers reject."""
    if data.task.is_classification and y.min() == y.max():
        return ConstantEstimator(data.task.encode_targets(y[:1]))
    return None


def select_class_outputs(probabilities: Array) -> Array:
    """Reduce (n_classes, n_points) to (n_outputs, n_points): of two classes, keep only the second."""
    return probabilities[1:] if len(probabilities) == 2 else probabilities
