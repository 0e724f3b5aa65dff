"""Datasets and ensembles that experiments share through a cache, so that each is created once."""

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.datasets.definition import DataConfig
from ensemble_lab.datasets.registry import load_dataset
from ensemble_lab.ensemble.base import Ensemble, EnsembleConfig
from ensemble_lab.utils.cache import LRUCache


def get_dataset(cache: LRUCache, data_config: DataConfig) -> Dataset:
    return cache.get_or_create(data_config, lambda: load_dataset(data_config))


def get_ensemble(cache: LRUCache, data_config: DataConfig, ensemble_config: EnsembleConfig) -> Ensemble:
    """Return the shared ensemble. It holds whichever members have been fitted so far, possibly none."""
    key = (data_config, ensemble_config)
    return cache.get_or_create(key, lambda: Ensemble(get_dataset(cache, data_config), ensemble_config))
