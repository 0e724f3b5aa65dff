"""Small tables, ensembles and datasets for tests."""

from contextlib import contextmanager

import numpy as np

from ensemble_lab.datasets.definition import DataConfig, DatasetDefinition
from ensemble_lab.datasets.feature import create_numeric_features
from ensemble_lab.datasets.registry import DATASETS, load_dataset
from ensemble_lab.datasets.table import Table
from ensemble_lab.ensemble.base import Ensemble, EnsembleConfig, draw_bootstrap_counts
from ensemble_lab.experiments.replication.incremental_fitting import fit_replicates
from ensemble_lab.experiments.replication.replicates import Replicates

BUILT_IN_DATASETS = [
    name for name, dataset in DATASETS.items() if not (dataset.is_drawn or dataset.is_uploaded)
]


def make_table(X, y, classes=("no", "yes"), features=None, groups=None):
    X = np.asarray(X, dtype=float).reshape(len(y), -1)
    features = features or create_numeric_features(*(f"x{index}" for index in range(X.shape[1])))
    return Table(X, np.asarray(y, dtype=float), tuple(features), "y", tuple(classes), groups)


@contextmanager
def register_temporarily(registry, definition):
    registry.add(definition)
    try:
        yield definition
    finally:
        registry.remove(definition.name)


def load_from_generator(generator, **config):
    definition = DatasetDefinition("own", lambda _: generator, is_well_scaled=True)
    with register_temporarily(DATASETS, definition):
        return load_dataset(DataConfig("own", **config))


def fit_bagged(data, learner, *sizes, tree_seed=0):
    """Return a bagged ensemble that has been extended to each of `sizes` in turn."""
    ensemble = Ensemble(data, EnsembleConfig(learner, draw_bootstrap_counts, tree_seed))
    for size in sizes:
        ensemble.fit_members(size)
    return ensemble


def fit_replicated(data, learner, n_replicates, *sizes, has_map=False):
    """Fit `n_replicates` bagged ensembles, recorded at each of `sizes`, or single estimators if none."""
    ensemble_config = EnsembleConfig(learner, draw_bootstrap_counts, 0) if sizes else EnsembleConfig(learner)
    replicates = Replicates(data, ensemble_config, frozenset(sizes or [1]), has_map)
    list(fit_replicates([replicates], n_replicates, max(replicates.ensemble_sizes)))
    return replicates
