"""Inspect a user's scikit-learn estimator: its type, its parameters and the inputs that it accepts."""

import weakref
from typing import Any

import numpy as np
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.estimators.sklearn_inputs import InputConverter
from ensemble_lab.utils.arrays import Array

_PER_CLASS_PARAMETERS = ("class_weight", "priors", "class_prior")


class EstimatorProfile:
    """An unfitted estimator, with the facts about it that are too slow to compute for every fit."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.parameters = dict(estimator.get_params())
        self.unseeded_parameters = [
            name
            for name, value in self.parameters.items()
            if _strip_step_names(name) == "random_state" and value is None
        ]
        self.per_class_parameters = {
            name: value
            for name, value in self.parameters.items()
            if _strip_step_names(name) in _PER_CLASS_PARAMETERS and not isinstance(value, str | None)
        }
        sub_estimators = [value for value in self.parameters.values() if _is_estimator(value)]
        self.has_sub_estimators = bool(sub_estimators)
        self.is_column_aware = any(map(_is_column_aware, [estimator, *sub_estimators]))
        self.is_numeric_only = all(map(_is_numeric_only, [estimator, *sub_estimators]))
        self.has_sample_weight = has_fit_parameter(estimator, "sample_weight")

        # Caches, which the fits fill.
        self.is_validated = False  # whether scikit-learn has accepted the parameters
        self.decoded_inputs: tuple[Array | None, Array] = None, np.zeros(0)  # encoded rows, original units
        self.selected_converter: tuple[weakref.ref[Dataset], InputConverter] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return EstimatorProfile, (self.estimator,)  # the caches hold a weak reference, which does not pickle


def get_estimator_type(estimator: Any) -> str | None:
    """Return scikit-learn's `estimator_type` tag, such as "classifier" or "regressor"."""
    estimator_type: str | None = get_tags(estimator).estimator_type
    return estimator_type


def get_final_estimator(estimator: Any) -> Any:
    """Return the last step of a possibly nested pipeline, or `estimator` if it is not a pipeline."""
    while hasattr(estimator, "steps"):
        _, estimator = estimator.steps[-1]
    return estimator


def get_estimator_name(estimator: Any) -> str:
    return type(get_final_estimator(estimator)).__name__


def _strip_step_names(parameter_name: str) -> str:
    """Return "alpha" for "ridge__alpha"."""
    return parameter_name.rpartition("__")[2]


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "__sklearn_tags__") and not isinstance(value, type)


def _is_column_aware(estimator: Any) -> bool:
    """Return whether `estimator` is a ColumnTransformer or an encoder, or a parameter names columns."""
    is_encoder = hasattr(estimator, "transform") and get_tags(estimator).input_tags.categorical
    lists_categories = not isinstance(getattr(estimator, "categorical_features", None), str | None)
    names_constraints = isinstance(getattr(estimator, "monotonic_cst", None), dict)
    return hasattr(estimator, "transformers") or is_encoder or lists_categories or names_constraints


def _is_numeric_only(estimator: Any) -> bool:
    """Return whether `estimator` is one of the classes in scikit-learn that cast all of X to floats."""
    is_builtin = type(estimator).__module__.startswith("sklearn.")
    calls_user_function = bool(getattr(estimator, "func", None))
    accepts_categories = getattr(estimator, "categorical_features", None) is not None
    return is_builtin and not calls_user_function and not accepts_categories
