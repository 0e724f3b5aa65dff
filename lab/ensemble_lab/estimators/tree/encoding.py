"""Encode the inputs for one tree: rank the levels of nominal features, and fill missing values."""

from dataclasses import dataclass

import numpy as np

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.estimators.tree.levels import LevelOrder, LevelOrderer, find_nominal_columns
from ensemble_lab.estimators.tree.missing import MissingValueFill, MissingValueFiller
from ensemble_lab.utils.arrays import Array


@dataclass(frozen=True)
class InputEncoding:
    """One tree's fitted encoding. A step is None if no column needs it."""

    order: LevelOrder | None = None
    fill: MissingValueFill | None = None

    def __call__(self, inputs: Array) -> Array:
        encoded = inputs if self.order is None else self.order(inputs)
        return encoded if self.fill is None else self.fill(encoded)


IDENTITY = InputEncoding()


def find_missing_features(*samples: Sample) -> Array:
    """Return a mask of the features that have a missing value in any of the samples."""
    masks = [np.isnan(sample.inputs).any(axis=0) for sample in samples]
    return np.asarray(np.any(masks, axis=0))


class InputEncoder:
    """Fit an `InputEncoding` for each tree, and precompute what all trees on one training set share."""

    def __init__(self, data: Dataset, sample: Sample, min_leaf: int = 1) -> None:
        nominal_columns = find_nominal_columns(data)
        has_missing = find_missing_features(sample, data.train, data.test)
        has_missing[nominal_columns] = False  # in these, a missing value is ranked like a level
        self._orderer = LevelOrderer(data, sample) if nominal_columns else None
        self._filler = None
        if has_missing.any():
            self._filler = MissingValueFiller(sample.inputs, np.flatnonzero(has_missing), min_leaf)

    def fit(self, targets: Array, counts: Array) -> InputEncoding:
        """Fit to `targets`, of shape (n_outputs, n_rows), with the tree's draw `counts` as weights."""
        return InputEncoding(
            self._orderer.fit(targets, counts) if self._orderer else None,
            self._filler.fit(targets, counts) if self._filler else None,
        )
