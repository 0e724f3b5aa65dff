"""The numerical changes between releases, so that grading can name the answers that they affect."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.datasets.registry import load_dataset
from ensemble_lab.ensemble.base import EnsembleConfig, draw_bootstrap_counts
from ensemble_lab.ensemble.boosting import BoostingConfig
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.estimators.neighbors import NeighborsLearner
from ensemble_lab.estimators.tree.encoding import find_missing_features
from ensemble_lab.estimators.tree.levels import MIN_ROWS_PER_LEVEL, count_level_rows, find_nominal_columns
from ensemble_lab.experiments.config import ExperimentConfig

RESULTS_VERSION = 2

# Version 1 repeated a bootstrap sample's rows, up to this many, where version 2 weights them.
_MAX_REPEATED_ROWS = 400
# In squared median absolute deviations. Below it, a tree's sums of squares are exact in both versions.
_MAX_EXACT_SUM_OF_SQUARES = 2**11


@dataclass(frozen=True)
class _Fit:
    """One model on one training set. Each predicate tells whether a change applies to it."""

    ensemble_config: EnsembleConfig
    data: Dataset
    sample: Sample

    def has_missing_values(self) -> bool:
        if not self.ensemble_config.learner.is_tree:
            return False
        return bool(find_missing_features(self.data.train, self.data.test).any())

    def has_rare_levels(self) -> bool:
        row_counts = (
            count_level_rows(self.data, self.sample, column)[:-1] for column in self._nominal_columns
        )
        return any(counts.min() < MIN_ROWS_PER_LEVEL for counts in row_counts)

    def orders_levels_for_many_classes(self) -> bool:
        return self.data.task.is_multiclass and bool(self._nominal_columns)

    def has_skewed_target(self) -> bool:
        is_bootstrapped = self.ensemble_config.row_sampler is draw_bootstrap_counts
        is_bagged_tree = self.ensemble_config.learner.is_tree and is_bootstrapped
        if not is_bagged_tree or self.data.task.is_classification or len(self.sample) > _MAX_REPEATED_ROWS:
            return False
        deviations = np.abs(self.sample.y - np.median(self.sample.y))
        if not deviations.any():
            return False
        median_deviation = np.median(deviations[deviations > 0])
        sum_of_squares = float(((deviations / median_deviation) ** 2).sum())
        return sum_of_squares > _MAX_EXACT_SUM_OF_SQUARES

    def uses_neighbors(self) -> bool:
        return isinstance(self.ensemble_config.learner, NeighborsLearner)

    def is_boosting(self) -> bool:
        return isinstance(self.ensemble_config, BoostingConfig)

    @property
    def _nominal_columns(self) -> list[int]:
        return find_nominal_columns(self.data) if self.ensemble_config.learner.is_tree else []


class _ResultChange(NamedTuple):
    version: int  # the first version that includes the change
    description: str
    affects: Callable[[_Fit], bool]
    affects_synthetic_data: bool = False


_CHANGES = (
    _ResultChange(
        2, "boosting breaks ties between splits differently", _Fit.is_boosting, affects_synthetic_data=True
    ),
    _ResultChange(2, "trees handle missing values differently", _Fit.has_missing_values),
    _ResultChange(2, "trees pool the rare levels of a category", _Fit.has_rare_levels),
    _ResultChange(2, "trees order a category's levels differently", _Fit.orders_levels_for_many_classes),
    _ResultChange(2, "trees break ties differently on a skewed target", _Fit.has_skewed_target),
    _ResultChange(2, "k-NN breaks ties between neighbours differently", _Fit.uses_neighbors),
)


def list_result_changes(
    config: ExperimentConfig, model_names: Collection[str], since_version: int, n_replicates: int = 0
) -> list[str]:
    """Describe each change after `since_version` that affects `model_names` on `config.data`.

    `n_replicates` is the number of training sets that the models are refitted on, or 0 for a single fit.
    """
    data = load_dataset(config.data)
    samples = [data.fresh(index + 1) for index in range(n_replicates)] or [data.train]
    fits = [
        _Fit(config.create_ensemble_config(MODELS[name]), data, sample)
        for name in model_names
        for sample in samples
    ]
    changes = [change for change in _CHANGES if change.version > since_version]
    if data.generator is not None:
        changes = [change for change in changes if change.affects_synthetic_data]
    return [change.description for change in changes if any(map(change.affects, fits))]
