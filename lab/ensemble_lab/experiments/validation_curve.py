"""The validation curve: one estimator's training and test error over the values of a parameter."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.ensemble.base import Ensemble, EnsembleConfig
from ensemble_lab.experiments import cached
from ensemble_lab.experiments.config import ExperimentConfig
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.cache import LRUCache

_MIN_LOSS_RATIO = 1.05  # a smaller ratio of two mean losses is not reported, even if it is significant


def compute_mean_loss(losses: Array, data: Dataset) -> float:
    """Return the mean of `losses`, or 0 if it is only rounding error."""
    mean_loss = float(losses.mean())
    return mean_loss if mean_loss > data.zero_tolerance else 0.0


def is_much_worse(losses: Array, reference_losses: Array, data: Dataset) -> bool:
    """Return whether the test `losses` exceed `reference_losses` significantly, and by `_MIN_LOSS_RATIO`."""
    if not data.task.is_significant(losses - reference_losses, data.test.groups):
        return False
    return compute_mean_loss(losses, data) > _MIN_LOSS_RATIO * compute_mean_loss(reference_losses, data)


class SingleFit:
    """One estimator fitted on the whole training set. `train` and `test` are its mean losses."""

    def __init__(self, ensemble: Ensemble) -> None:
        ensemble.fit_members(1)
        data = ensemble.data
        self.estimator = ensemble.members[0]
        train_losses = data.task.compute_losses(self.estimator.predict(data.train.inputs), data.train.y)
        self.test_losses = data.task.compute_losses(self.estimator.predict(data.test.inputs), data.test.y)
        self.train = compute_mean_loss(train_losses, data)
        self.test = compute_mean_loss(self.test_losses, data)
        self.dependencies = (ensemble,)
        self.nbytes = self.test_losses.nbytes

    @classmethod
    def from_cache(cls, cache: LRUCache, config: ExperimentConfig, parameter: str, value: Any) -> SingleFit:
        """Return the fit of `config.learner` with `parameter` set to `value`."""
        ensemble_config = EnsembleConfig(replace(config.learner, **{parameter: value}))
        key = (cls, config.data, ensemble_config)
        return cache.get_or_create(key, lambda: cls(cached.get_ensemble(cache, config.data, ensemble_config)))


class ValidationCurve:
    """One `SingleFit` per value of `parameter`. `values` must include the learner's current value."""

    def __init__(self, cache: LRUCache, config: ExperimentConfig, parameter: str, values: list[Any]) -> None:
        self._cache = cache
        self.config = config
        self.parameter = parameter
        self.data = cached.get_dataset(cache, config.data)
        self.values = tuple(values)
        self.current_index = self.values.index(getattr(config.learner, parameter))
        self.fits: list[SingleFit] = []

    def fit_incrementally(self) -> Iterator[float]:
        """Fit one estimator per value, and yield the fraction done before each."""
        for value in self.values:
            yield len(self.fits) / len(self.values)
            self.fits.append(SingleFit.from_cache(self._cache, self.config, self.parameter, value))

    @property
    def best_index(self) -> int:
        """The index of the value with the lowest test error."""
        return int(np.argmin([fit.test for fit in self.fits]))

    @property
    def verdict(self) -> str:
        """The word "overfits" or "underfits" if the current value is much worse than the best, else ""."""
        current_fit = self.fits[self.current_index]
        best_fit = self.fits[self.best_index]
        if not is_much_worse(current_fit.test_losses, best_fit.test_losses, self.data):
            return ""
        return "overfits" if current_fit.train < best_fit.train else "underfits"
