"""Every ensemble method, by name."""

from ensemble_lab.ensemble.bagging import BAGGING
from ensemble_lab.ensemble.boosting import BOOSTING
from ensemble_lab.ensemble.forest import EXTRA_TREES, FOREST
from ensemble_lab.ensemble.methods import SINGLE, EnsembleMethod
from ensemble_lab.utils.registry import Registry

MODELS = Registry[EnsembleMethod](SINGLE, BAGGING, FOREST, EXTRA_TREES, BOOSTING)
