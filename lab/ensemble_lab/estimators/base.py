"""The interfaces of a base learner and of a fitted estimator.

Predictions have shape (n_outputs, n_points). Regression has one output, binary classification has one (the
probability of the second class), and multiclass classification has one per class.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.datasets.definition import DatasetInfo
from ensemble_lab.metrics.task import Task
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.code import RANDOM_STATE, Code, write_call
from ensemble_lab.utils.setting import Declarations


class FittedEstimator(Protocol):
    """One fitted model."""

    def predict(self, inputs: Array) -> Array:
        """Return a new array of shape (n_outputs, n_points), which the caller may modify."""

    @property
    def nbytes(self) -> int: ...


# Fits one estimator. Its argument, of shape (n_rows,), holds how often each training row was drawn.
Fitter = Callable[[Array], FittedEstimator]


@dataclass(frozen=True)
class Learner(ABC):
    """A subclass declares a learner. An instance holds the values of its settings, and is a cache key."""

    name: ClassVar[str]  # in links and calls
    label: ClassVar[str]  # in the menu
    noun: ClassVar[str]  # in sentences
    settings: ClassVar[Declarations] = {}  # each key is also a field of the dataclass
    sweeps: ClassVar[tuple[str, ...]] = ()  # derived: the keys that have `sweep_values`, the default first
    is_tree: ClassVar[bool] = False
    releases_gil: ClassVar[bool] = False  # whether threads can fit members, which must share no state

    def __init_subclass__(cls) -> None:
        cls.sweeps = tuple(key for key, setting in cls.settings.items() if setting.sweep_values)

    @classmethod
    def from_settings(cls, settings: Any) -> Self:
        return cls(**{key: getattr(settings, key) for key in cls.settings})

    def find_incompatibility(self, info: DatasetInfo) -> str:
        """Return the reason why the learner cannot fit this dataset, or "" if it can."""
        return ""

    @abstractmethod
    def create_fitter(self, data: Dataset, sample: Sample, bit_generator: np.random.PCG64) -> Fitter:
        """Preprocess `sample` once, and return a function that fits one member of an ensemble to it.

        The caller sets the state of `bit_generator` before each fit.
        """

    @abstractmethod
    def describe(self) -> str:
        """Return a short description of the settings, such as "k = 5"."""

    @abstractmethod
    def write_estimator(self, info: DatasetInfo) -> Code:
        """Write the equivalent scikit-learn estimator, for "Show the code"."""

    def write_scaling(self, info: DatasetInfo) -> list[Code]:
        """Write the transformers of the numeric columns. Without any, the inputs are used unchanged."""
        return [write_call("sklearn.preprocessing.StandardScaler")]

    def write_bagging(self, info: DatasetInfo, n_estimators: int, **keywords: float) -> Code:
        """Write a scikit-learn ensemble that bags `n_estimators` copies of the estimator, with `keywords`."""
        class_name = f"sklearn.ensemble.Bagging{info.task.estimator_suffix}"
        estimator = self.write_estimator(info)
        return write_call(class_name, estimator, n_estimators, **keywords, random_state=RANDOM_STATE)

    def estimate_fit_seconds(self, n_rows: int, n_features: int, task: Task) -> float:
        """Estimate the time of one fit, so that batch sizes and budgets need no clock."""
        return 1e-4 + 3e-8 * n_rows * math.log2(n_rows + 1) * n_features

    def estimate_predict_seconds(self, n_rows: int, n_features: int) -> float:
        """Estimate the time to predict one point, after a fit to `n_rows` rows."""
        return 3e-8
