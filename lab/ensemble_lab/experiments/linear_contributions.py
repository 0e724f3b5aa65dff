"""The contribution of each feature to a linear model's prediction at one query point."""

from dataclasses import dataclass

import numpy as np

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.ensemble.base import Ensemble, EnsembleConfig
from ensemble_lab.estimators.linear import FittedLinearModel, LinearLearner
from ensemble_lab.experiments import cached
from ensemble_lab.experiments.config import ExperimentConfig
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.cache import LRUCache

_LOGISTIC_PENALTY = 1.0  # scikit-learn's default, which keeps the coefficients finite on separable classes
_MAX_BACKGROUND_ROWS = 5000


@dataclass(frozen=True)
class FeatureContributions:
    """One entry per feature. For a classifier, the unit is the log-odds of the top class against the next."""

    class_index: int  # the most probable class
    coefficients: Array  # per standard deviation, or of the indicator of the point's level or missing value
    contributions: Array  # the point's term minus the mean term of the training rows


def fit_linear_baseline(cache: LRUCache, config: ExperimentConfig) -> Ensemble:
    """Return an ensemble whose only member is a linear or logistic regression on the training set."""
    data = cached.get_dataset(cache, config.data)
    penalty = _LOGISTIC_PENALTY if data.task.is_classification else 0
    ensemble = cached.get_ensemble(cache, config.data, EnsembleConfig(LinearLearner(penalty=penalty)))
    ensemble.fit_members(1)
    return ensemble


def compute_contributions(data: Dataset, model: FittedLinearModel, point: Array) -> FeatureContributions:
    """Attribute the prediction at the encoded `point`, of shape (1, n_features), to the features."""
    point_terms = model.expansion(point)[0]
    background_terms = model.expansion(data.train.inputs[:_MAX_BACKGROUND_ROWS])
    intercepts, slopes = model.weights[:, 0], model.weights[:, 1:]
    if data.task.is_classification:
        second_class, top_class = np.argsort(intercepts + slopes @ point_terms)[-2:]
        weights = slopes[top_class] - slopes[second_class]
    else:
        top_class = 0
        weights = slopes[0]

    # The terms are the numeric features, followed by indicators. A feature can have several terms.
    preprocessor = model.expansion.preprocessor
    n_numeric = len(preprocessor.numeric_features)
    term_features = np.append(preprocessor.numeric_features, preprocessor.indicator_features)
    is_missing = np.isnan(point[0, preprocessor.numeric_features])
    numeric_scales = np.where(is_missing, 0, background_terms[:, :n_numeric].std(axis=0))
    term_coefficients = weights * np.append(numeric_scales, point_terms[n_numeric:])
    term_contributions = weights * (point_terms - background_terms.mean(axis=0))
    return FeatureContributions(
        class_index=int(top_class),
        coefficients=np.bincount(term_features, term_coefficients, len(data.features)),
        contributions=np.bincount(term_features, term_contributions, len(data.features)),
    )
