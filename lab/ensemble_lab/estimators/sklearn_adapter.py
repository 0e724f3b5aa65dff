"""Adapt a user's scikit-learn estimator to `Learner`. It is in no registry, so no link can name it."""

import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.datasets.definition import DatasetInfo
from ensemble_lab.estimators.base import Fitter, Learner
from ensemble_lab.estimators.sklearn_fitting import create_clone_fitter, wrap_estimator_errors
from ensemble_lab.estimators.sklearn_inspection import (
    EstimatorProfile,
    get_estimator_name,
    get_estimator_type,
    get_final_estimator,
)
from ensemble_lab.estimators.sklearn_trials import can_fit, select_converter, take_trial_rows
from ensemble_lab.exceptions import InputError
from ensemble_lab.metrics.task import Task
from ensemble_lab.utils.code import Code, combine_code, write_call
from ensemble_lab.utils.formatting import quote_text

_REQUIRED_METHODS = ("fit", "predict", "get_params", "__sklearn_tags__")
_TASK_BY_ESTIMATOR_TYPE = {"classifier": "classes", "regressor": "regression", None: "auto"}
_MAX_DESCRIPTION_LENGTH = 60


@dataclass(frozen=True)
class SklearnEstimatorAdapter(Learner):
    """Hold a clone of the user's estimator, and fit a further clone for each member."""

    name = "own"
    label = "Your estimator"
    noun = "model"

    create_clone: Callable[[], Any] = field(compare=False, repr=False)
    estimator_id: str  # identifies the estimator in cache keys, since estimators do not compare by value
    parameter_overrides: tuple[tuple[str, str], ...] = ()  # (name, repr of the value), set by a sweep

    @classmethod
    def from_estimator(cls, estimator: Any) -> SklearnEstimatorAdapter:
        if isinstance(estimator, type):
            raise InputError(f"learner must be an estimator, not its class: write {estimator.__name__}().")
        is_estimator = all(hasattr(estimator, method_name) for method_name in _REQUIRED_METHODS)
        if not is_estimator or get_estimator_type(estimator) not in _TASK_BY_ESTIMATOR_TYPE:
            raise InputError(
                "learner must be a learner's name, or a scikit-learn classifier or regressor, "
                f"not {quote_text(type(estimator).__name__)}."
            )
        with wrap_estimator_errors(estimator, "be cloned"):
            return cls(_create_clone_factory(estimator), uuid.uuid4().hex)

    @cached_property
    def _profile(self) -> EstimatorProfile:
        return EstimatorProfile(self.create_clone())

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_profile"}

    @property
    def parameters(self) -> dict[str, Any]:
        return self._profile.parameters

    @property
    def task(self) -> Any:
        """The value of the `task` setting that the estimator requires."""
        return _TASK_BY_ESTIMATOR_TYPE[get_estimator_type(self.create_clone())]

    def resolve_parameter_name(self, key: str) -> str | None:
        """Return the parameter that is named `key`, or else the only one that is named `<step>__<key>`."""
        if key in self.parameters:
            return key
        matches = [name for name in self.parameters if name.endswith(f"__{key}")]
        return matches[0] if len(matches) == 1 else None

    def with_parameter(self, name: str, value: Any) -> SklearnEstimatorAdapter:
        estimator = self.create_clone().set_params(**{name: value})
        overrides = (*self.parameter_overrides, (name, repr(value)))
        return replace(self, create_clone=_create_clone_factory(estimator), parameter_overrides=overrides)

    def filter_valid_values(self, name: str, values: Iterable[Any], data: Dataset) -> list[Any]:
        """Return the `values` of the parameter `name` with which a trial fit succeeds."""
        sample = take_trial_rows(data)
        converter = select_converter(self._profile, data)
        return [
            value
            for value in values
            if can_fit(self.with_parameter(name, value)._profile, data, sample, converter)
        ]

    def find_incompatibility(self, info: DatasetInfo) -> str:
        data_task = "classes" if info.task.is_classification else "regression"
        if self.task in ("auto", data_task):
            return ""
        estimator = self.create_clone()
        required_type = info.task.estimator_suffix.lower()
        return (
            f"{get_estimator_name(estimator)} is a {get_estimator_type(estimator)}, "
            f"but this data is for {data_task}: it needs a {required_type}."
        )

    def write_estimator(self, info: DatasetInfo) -> Code:
        code = write_call("sklearn.base.clone", Code("estimator"))
        overrides = "".join(f".set_params({name}={text})" for name, text in self.parameter_overrides)
        return combine_code(code.text + overrides, [code])

    def write_scaling(self, info: DatasetInfo) -> list[Code]:
        return []

    def describe(self) -> str:
        estimator = get_final_estimator(self.create_clone())
        description = " ".join(repr(estimator).split())
        return description if len(description) <= _MAX_DESCRIPTION_LENGTH else get_estimator_name(estimator)

    def estimate_fit_seconds(self, n_rows: int, n_features: int, task: Task) -> float:
        return 0.02 + super().estimate_fit_seconds(n_rows, n_features, task)

    def estimate_predict_seconds(self, n_rows: int, n_features: int) -> float:
        return 1e-6

    def create_fitter(self, data: Dataset, sample: Sample, bit_generator: np.random.PCG64) -> Fitter:
        converter = select_converter(self._profile, data)
        return create_clone_fitter(self._profile, data, sample, bit_generator, converter)


def _create_clone_factory(estimator: Any) -> Any:
    """Return a function that clones a snapshot of `estimator`. It pickles even if that holds a lambda."""
    snapshot = clone(estimator)
    return joblib.wrap_non_picklable_objects(partial(clone, snapshot))
