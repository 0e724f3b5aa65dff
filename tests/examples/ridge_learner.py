"""An example of a new learner with one parameter.

To add it to the lab, put this file in `lab/ensemble_lab/estimators/` and list `RidgeLearner` in `LEARNERS`,
in `registry.py` there. Then run `PYTHONPATH=tests python -m helpers.settings_page`, which updates the
reference tables and the typed keywords. `tests/app/test_examples.py` exercises this example.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.linear_model import Ridge, RidgeClassifier

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.datasets.definition import DatasetInfo
from ensemble_lab.estimators.base import FittedEstimator, Fitter, Learner
from ensemble_lab.estimators.fitted import FittedSklearnEstimator, TargetEncoder, fit_if_single_class
from ensemble_lab.estimators.preprocessing import Preprocessor
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.code import Code, write_call
from ensemble_lab.utils.setting import Declarations, Number, Section


@dataclass(frozen=True)
class RidgeLearner(Learner):
    name = "ridge"  # in links and calls: learner=ridge
    label = "Ridge"  # in the menu
    noun = "ridge model"  # in sentences
    settings: ClassVar[Declarations] = {
        "shrinkage": Number(
            default=1.0,
            bounds=(0, 1e9),
            stops=(0.1, 1.0, 10.0, 100.0, 1000.0),
            sweep_values=(0.1, 10.0, 1000.0),
            label="Shrinkage",
            help="Pulls the coefficients toward 0",
            section=Section.MODELS,
        ),
    }

    shrinkage: float  # one field for each setting

    def describe(self) -> str:
        return f"shrinkage {self.shrinkage:g}"

    def create_fitter(self, data: Dataset, sample: Sample, bit_generator: np.random.PCG64) -> Fitter:
        """Prepare one training set, and return a function that fits one member of an ensemble to it."""
        preprocessor = Preprocessor.fit_standardized(data, sample)
        target_encoder = TargetEncoder.from_sample(data, sample)
        X = preprocessor.transform(sample.inputs)
        estimator_class = RidgeClassifier if data.task.is_classification else Ridge

        def fit_member(counts: Array) -> FittedEstimator:
            """Fit one member. `counts`, of shape (n_rows,), holds how often each row was drawn."""
            if constant := fit_if_single_class(data, sample.y[counts > 0]):
                return constant
            estimator = estimator_class(alpha=self.shrinkage)
            estimator.fit(X.repeat(counts, axis=0), target_encoder.y.repeat(counts))
            nbytes = estimator.coef_.nbytes  # what the member counts toward the cache's memory limit
            return FittedSklearnEstimator(estimator, preprocessor.transform, target_encoder, nbytes)

        return fit_member

    def write_estimator(self, info: DatasetInfo) -> Code:
        """Write the estimator for "Show the code". The script adds its import, scaling and bagging."""
        class_name = "RidgeClassifier" if info.task.is_classification else "Ridge"
        return write_call(f"sklearn.linear_model.{class_name}", alpha=self.shrinkage)
