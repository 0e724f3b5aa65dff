"""k-nearest neighbors on standardized features."""

import math
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.datasets.definition import DatasetInfo
from ensemble_lab.estimators.base import FittedEstimator, Fitter, Learner
from ensemble_lab.estimators.fitted import FittedSklearnEstimator, TargetEncoder
from ensemble_lab.estimators.preprocessing import Preprocessor
from ensemble_lab.metrics.task import Task
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.code import Code, write_call
from ensemble_lab.utils.setting import Declarations, Integer, Section

_MAX_KD_TREE_FEATURES = 8  # with more, a brute-force search is faster
# Per column, in squared distance: far above the rounding error, and far below any real difference.
_TIE_BREAK_STEP = 1e-13
_OVERHEAD_BYTES_PER_ROW = 24


@dataclass(frozen=True)
class NeighborsLearner(Learner):
    name = "knn"
    label = "Nearest neighbours"
    noun = "k-NN model"
    settings: ClassVar[Declarations] = {
        "k": Integer(
            default=5,
            bounds=(1, 1_000_000),
            page_bounds=(1, 200),
            stops=(*range(1, 11), 15, 20, 30, 50, 75, 100, 200),
            sweep_values=(1, 2, 3, 5, 10, 20, 50, 100),
            label="Neighbours",
            help="k: how many nearby points vote",
            section=Section.MODELS,
            is_primary=True,
        ),
    }

    k: int = settings["k"].default

    def describe(self) -> str:
        return f"k = {self.k:,}"

    def write_estimator(self, info: DatasetInfo) -> Code:
        return write_call(f"sklearn.neighbors.KNeighbors{info.task.estimator_suffix}", self.k)

    def estimate_fit_seconds(self, n_rows: int, n_features: int, task: Task) -> float:
        n_passes = math.log2(n_rows + 1) if n_features <= _MAX_KD_TREE_FEATURES else 1
        return 6e-4 + 2e-8 * n_rows * n_features * n_passes

    def estimate_predict_seconds(self, n_rows: int, n_features: int) -> float:
        kd_tree_seconds = 3e-7 * 1.8**n_features if n_features <= _MAX_KD_TREE_FEATURES else math.inf
        brute_force_seconds = 1e-6 + n_rows * (2e-9 + 6e-11 * n_features)
        return 2e-7 * min(self.k, n_rows) + min(kd_tree_seconds, brute_force_seconds)

    def create_fitter(self, data: Dataset, sample: Sample, bit_generator: np.random.PCG64) -> Fitter:
        from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor  # slow to import

        preprocessor = Preprocessor.fit_standardized(data, sample)
        target_encoder = TargetEncoder.from_sample(data, sample)
        X = preprocessor.transform(sample.inputs)
        estimator_class = KNeighborsClassifier if data.task.is_classification else KNeighborsRegressor
        algorithm = "kd_tree" if X.shape[1] <= _MAX_KD_TREE_FEATURES else "brute"
        # scikit-learn's choice among equidistant rows depends on the machine. One more column, which is 0 at
        # every query point, breaks each tie in favor of the lower row index.
        tie_breaker = np.sqrt(_TIE_BREAK_STEP * X.shape[1] * np.arange(len(X)))
        X = np.column_stack([X, tie_breaker])
        transform_queries = partial(_transform_queries, preprocessor)

        def fit_member(counts: Array) -> FittedEstimator:
            X_drawn = X.repeat(counts, axis=0)
            estimator = estimator_class(n_neighbors=min(self.k, len(X_drawn)), algorithm=algorithm)
            estimator.fit(X_drawn, target_encoder.y.repeat(counts))
            nbytes = X_drawn.nbytes + _OVERHEAD_BYTES_PER_ROW * len(X_drawn)
            return FittedSklearnEstimator(estimator, transform_queries, target_encoder, nbytes)

        return fit_member


def _transform_queries(preprocessor: Preprocessor, inputs: Array) -> Array:
    """Preprocess `inputs`, and append zeros as their tie-breaking column."""
    return np.column_stack([preprocessor.transform(inputs), np.zeros(len(inputs))])
