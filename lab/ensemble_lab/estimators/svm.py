"""A support vector machine with a Gaussian (RBF) kernel, on standardized features."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.datasets.definition import DatasetInfo
from ensemble_lab.estimators.base import FittedEstimator, Fitter, Learner
from ensemble_lab.estimators.fitted import FittedSklearnEstimator, TargetEncoder, fit_if_single_class
from ensemble_lab.estimators.pipeline_code import write_target_scaling
from ensemble_lab.estimators.preprocessing import Preprocessor
from ensemble_lab.metrics.task import Task
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.code import Code, write_call
from ensemble_lab.utils.setting import Declarations, Number, Section

_KERNEL_WIDTHS = (0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0)


@dataclass(frozen=True)
class SvmLearner(Learner):
    name = "svm"
    label = "Support vector machine"
    noun = "SVM"
    settings: ClassVar[Declarations] = {
        "C": Number(
            default=1.0,
            bounds=(1e-6, 1e9),
            page_bounds=(0.01, 1000),
            stops=(0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0),
            sweep_values=(0.01, 0.1, 1.0, 10.0, 100.0, 1000.0),
            label="Cost C",
            help="The SVM's penalty for training errors",
            section=Section.MODELS,
            is_primary=True,
        ),
        "kernel_width": Number(
            default=1.0,
            bounds=(0.001, 1000),
            page_bounds=(0.05, 10),
            stops=_KERNEL_WIDTHS,
            sweep_values=_KERNEL_WIDTHS,
            label="Kernel width",
            help="How far a point's influence extends",
            section=Section.MODELS,
        ),
    }
    releases_gil = True

    C: float = settings["C"].default
    kernel_width: float = settings["kernel_width"].default  # 1 is scikit-learn's gamma="scale"

    def describe(self) -> str:
        return f"C = {self.C:g}, width {self.kernel_width:g}"

    def _compute_gamma(self, n_features: int) -> float:
        return 1 / (n_features * self.kernel_width**2)

    def write_estimator(self, info: DatasetInfo) -> Code:
        gamma = Code(f"{self._compute_gamma(info.n_features):.6g}")
        if info.task.is_classification:
            return write_call("sklearn.svm.SVC", C=self.C, gamma=gamma)
        return write_target_scaling(write_call("sklearn.svm.SVR", C=self.C, gamma=gamma))

    def estimate_fit_seconds(self, n_rows: int, n_features: int, task: Task) -> float:
        iteration_factor = math.pow(max(1.0, self.C / 3), 0.55)  # a larger C converges more slowly
        return 8e-4 + n_rows**2 * (1.2e-8 + 4e-10 * n_features) * iteration_factor

    def estimate_predict_seconds(self, n_rows: int, n_features: int) -> float:
        return n_rows * (1.2e-8 + 3e-10 * n_features)

    def create_fitter(self, data: Dataset, sample: Sample, bit_generator: np.random.PCG64) -> Fitter:
        from sklearn.svm import SVC, SVR  # slow to import

        preprocessor = Preprocessor.fit_standardized(data, sample)
        target_encoder = TargetEncoder.from_sample(data, sample)
        X = preprocessor.transform(sample.inputs)
        gamma = self._compute_gamma(len(data.features))
        estimator_class = SVC if data.task.is_classification else SVR

        def fit_member(counts: Array) -> FittedEstimator:
            is_drawn = counts > 0
            if constant := fit_if_single_class(data, sample.y[is_drawn]):
                return constant
            estimator = estimator_class(C=self.C, gamma=gamma)
            estimator.fit(X[is_drawn], target_encoder.y[is_drawn], sample_weight=counts[is_drawn])
            nbytes = estimator.support_vectors_.nbytes + 2 * estimator.dual_coef_.nbytes
            return FittedSklearnEstimator(estimator, preprocessor.transform, target_encoder, nbytes)

        return fit_member
