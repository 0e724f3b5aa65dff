"""Fit clones of a user's estimator, and report its failures as `InputError`."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.estimators.base import FittedEstimator, Fitter
from ensemble_lab.estimators.fitted import fit_if_single_class, select_class_outputs
from ensemble_lab.estimators.sklearn_inputs import InputConverter, get_class_labels
from ensemble_lab.estimators.sklearn_inspection import EstimatorProfile, get_estimator_name
from ensemble_lab.exceptions import InputError
from ensemble_lab.utils.arrays import Array

_SEED_SHIFT = 33  # keeps 31 of 64 random bits, so that a seed fits in an int32
_ESTIMATOR_OVERHEAD_BYTES = 1000
_HINTS_BY_ERROR_TEXT = {
    "NaN": " Put a SimpleImputer before it, in a pipeline.",
    "unknown categories": " A resample can lack a level: give the encoder its categories, or handle_unknown.",
}


def create_clone_fitter(
    profile: EstimatorProfile,
    data: Dataset,
    sample: Sample,
    bit_generator: np.random.PCG64,
    converter: InputConverter,
) -> Fitter:
    """Return a function that fits a new clone of `profile.estimator` to the drawn rows of `sample`."""
    labels = get_class_labels(data)
    decoder = _InputDecoder(data, profile, converter)
    y = labels[sample.y.astype(int)] if data.task.is_classification else sample.y

    def fit_member(counts: Array) -> FittedEstimator:
        if constant := fit_if_single_class(data, sample.y[counts > 0]):
            return constant
        if profile.has_sample_weight and counts.max() > 1:
            row_indices = np.flatnonzero(counts)
            fit_params = {"sample_weight": counts[row_indices].astype(float)}
        else:
            row_indices = np.arange(len(counts)).repeat(counts)
            fit_params = {}

        estimator = deepcopy(profile.estimator)  # equivalent to `clone` for an unfitted clone, and faster
        seeds = {name: bit_generator.random_raw() >> _SEED_SHIFT for name in profile.unseeded_parameters}
        estimator.set_params(**seeds)
        if data.task.is_classification and profile.per_class_parameters:
            estimator.set_params(**_drop_absent_classes(profile.per_class_parameters, labels, y[row_indices]))

        with (
            wrap_estimator_errors(estimator, "be fitted"),
            sklearn.config_context(skip_parameter_validation=profile.is_validated),
        ):
            X = converter(data.features, sample.X[row_indices])
            estimator.fit(X, y[row_indices], **fit_params)
        profile.is_validated = True
        return _FittedClone(estimator, decoder, labels, _ESTIMATOR_OVERHEAD_BYTES + sample.inputs.nbytes)

    return fit_member


@contextmanager
def wrap_estimator_errors(estimator: Any, action: str) -> Iterator[None]:
    """Re-raise any exception as an `InputError` that says "<estimator> could not <action>"."""
    try:
        yield
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0]
        hint = next((hint for text, hint in _HINTS_BY_ERROR_TEXT.items() if text in first_line), "")
        name = get_estimator_name(estimator)
        raise InputError(f"{name} could not {action}. {type(error).__name__}: {first_line}{hint}") from error


class _InputDecoder:
    """Convert encoded rows to the estimator's X, and cache the decoding of the read-only test points."""

    def __init__(self, data: Dataset, profile: EstimatorProfile, converter: InputConverter) -> None:
        self._encoder = data.encoder
        self._features = data.features
        self._profile = profile
        self._converter = converter

    def decode_inputs(self, inputs: Array) -> Any:
        cached_inputs, values = self._profile.decoded_inputs
        if inputs is not cached_inputs:
            values = self._encoder.inverse_transform(inputs)
        if not inputs.flags.writeable:
            self._profile.decoded_inputs = inputs, values
        return self._converter(self._features, values)


@dataclass(frozen=True)
class _FittedClone:
    """A user's estimator that was fitted to the original feature values and class labels."""

    estimator: Any
    decoder: _InputDecoder
    labels: Array  # the value of y for each class; empty for regression
    nbytes: int

    def predict(self, inputs: Array) -> Array:
        with wrap_estimator_errors(self.estimator, "predict"):
            predictions = self._predict_outputs(self.decoder.decode_inputs(inputs))
        is_finite = np.isfinite(predictions)
        if not is_finite.all():
            name = get_estimator_name(self.estimator)
            raise InputError(f"{name} must predict finite numbers, got {predictions[~is_finite][0]}.")
        return predictions

    def _predict_outputs(self, X: Any) -> Array:
        """Return shape (n_outputs, n_points). A classifier without `predict_proba` votes 0 or 1."""
        if not len(self.labels):
            return np.array(self.estimator.predict(X), dtype=float).reshape(1, len(X))
        if hasattr(self.estimator, "predict_proba"):
            # This matrix reorders `classes_` like `labels`, and gives an undrawn class probability 0.
            selection = (self.labels[:, None] == np.asarray(self.estimator.classes_)).astype(float)
            probabilities = selection @ np.asarray(self.estimator.predict_proba(X), dtype=float).T
        else:
            probabilities = (self.labels[:, None] == np.ravel(self.estimator.predict(X))).astype(float)
        return select_class_outputs(probabilities)


def _drop_absent_classes(parameters: dict[str, Any], labels: Array, y: Array) -> dict[str, Any]:
    """Return the class weights and priors without the `labels` that `y` lacks, which scikit-learn rejects."""
    absent_labels = np.setdiff1d(labels, y).tolist()
    if not absent_labels:
        return {}
    is_present = np.isin(np.sort(labels), y)  # priors are in the order of `classes_`
    restricted: dict[str, Any] = {}
    for name, value in parameters.items():
        if isinstance(value, dict):
            restricted[name] = {label: value[label] for label in value if label not in absent_labels}
        elif np.shape(value) == labels.shape:
            priors = np.asarray(value, dtype=float)[is_present]
            restricted[name] = priors / priors.sum()
    return restricted
