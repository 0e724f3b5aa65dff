"""Linear and logistic regression on polynomial features, with an optional ridge or lasso penalty."""

import math
from dataclasses import dataclass, replace
from itertools import combinations
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.datasets.definition import DatasetInfo
from ensemble_lab.estimators.base import FittedEstimator, Fitter, Learner
from ensemble_lab.estimators.fitted import TargetEncoder, fit_if_single_class, select_class_outputs
from ensemble_lab.estimators.linear_solvers import (
    MAX_NEWTON_COEFFICIENTS,
    MIN_LOGISTIC_PENALTY,
    solve_lasso,
    solve_logistic,
    solve_ridge,
)
from ensemble_lab.estimators.pipeline_code import write_target_scaling
from ensemble_lab.estimators.preprocessing import Preprocessor
from ensemble_lab.metrics.task import Task
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.code import Code, write_call
from ensemble_lab.utils.setting import Choice, Declarations, Integer, Number, Section

_MAX_INTERACTION_FEATURES = 20  # with more numeric features, a polynomial has no interaction terms
_MODEL_OVERHEAD_BYTES = 256

_PENALTIES = (0.0, 0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)
_PENALTY_SETTINGS: Declarations = {
    "penalty": Number(
        default=0.0,
        bounds=(0, 1e9),
        page_bounds=(0, 10_000),
        stops=_PENALTIES,
        sweep_values=_PENALTIES,
        label="Penalty",
        help="Shrinks the coefficients toward 0",
        section=Section.MODELS,
    ),
    "penalty_kind": Choice(
        default="ridge",
        options={"ridge": "Ridge", "lasso": "Lasso"},
        label="Kind of penalty",
        help="Ridge penalises squared coefficients, and lasso their absolute values",
        section=Section.MODELS,
    ),
}


@dataclass(frozen=True)
class PolynomialLearner(Learner):
    """Linear or logistic regression on the terms of a `PolynomialExpansion`."""

    name = "polynomial"
    label = "Polynomial"
    noun = "polynomial"
    settings: ClassVar[Declarations] = {
        "degree": Integer(
            default=3,
            bounds=(1, 15),
            sweep_values=(1, 2, 3, 5, 7, 9, 12, 15),
            label="Degree",
            help="Highest power of a feature",
            section=Section.MODELS,
            position=40,
            is_primary=True,
        ),
        **_PENALTY_SETTINGS,
    }

    degree: int = 1
    penalty: float = 0.0
    penalty_kind: str = "ridge"

    def describe(self) -> str:
        if self.penalty:
            return f"degree {self.degree}, {self.penalty_kind} {self.penalty:g}"
        return f"degree {self.degree}"

    @property
    def is_lasso(self) -> bool:
        return self.penalty_kind == "lasso" and self.penalty > 0

    def write_estimator(self, info: DatasetInfo) -> Code:
        if info.task.is_classification:
            alpha = Code(f"{max(self.penalty, MIN_LOGISTIC_PENALTY):g}")
            solver = {"l1_ratio": 1, "solver": "saga"} if self.is_lasso else {}
            return write_call("sklearn.linear_model.LogisticRegression", alpha=alpha, **solver, max_iter=1000)
        if self.is_lasso:
            alpha = Code(f"{self.penalty} / rows", variables=frozenset({"rows"}))
            return write_target_scaling(write_call("sklearn.linear_model.Lasso", alpha))
        return write_call("sklearn.linear_model.Ridge", self.penalty, solver="svd")

    def write_scaling(self, info: DatasetInfo) -> list[Code]:
        return [
            write_call("sklearn.preprocessing.MinMaxScaler", (-1, 1)),
            write_call("sklearn.preprocessing.PolynomialFeatures", self.degree, include_bias=False),
        ]

    def estimate_fit_seconds(self, n_rows: int, n_features: int, task: Task) -> float:
        n_terms = self._count_terms(n_features)
        if self.is_lasso:
            return 1e-3 + (4e-7 * task.n_classes + 1e-7) * n_rows * n_terms
        if n_terms * task.n_classes > MAX_NEWTON_COEFFICIENTS:
            return 2e-3 + 4e-8 * n_rows * n_terms * task.n_classes
        solve_seconds = 1e-4 + 2e-8 * n_rows * n_terms + 3e-10 * n_rows * n_terms * min(n_rows, n_terms)
        if task.is_classification:
            return 2e-3 + 4 * task.n_classes * solve_seconds
        return solve_seconds

    def estimate_predict_seconds(self, n_rows: int, n_features: int) -> float:
        return 2e-8 + 6e-9 * self._count_terms(n_features)

    def _count_terms(self, n_features: int) -> int:
        """Count the columns of a `PolynomialExpansion` of `n_features` numeric features."""
        if n_features <= 2:
            return math.comb(n_features + self.degree, n_features) - 1
        n_terms = n_features * self.degree
        if self.degree > 1 and n_features <= _MAX_INTERACTION_FEATURES:
            n_terms += math.comb(n_features, 2)
        return n_terms

    def create_preprocessor(self, data: Dataset, sample: Sample) -> Preprocessor:
        """Return a preprocessor that maps each numeric feature to [-1, 1], where its powers stay small.

        The range comes from `data`, not `sample`, so that `penalty` means the same in every training set.
        """
        preprocessor = Preprocessor.fit_standardized(data, sample)
        low, high = _compute_feature_ranges(data, preprocessor.numeric_features)
        half_range = np.where(high > low, (high - low) / 2, 1)
        return replace(preprocessor, center=(low + high) / 2, scale=half_range)

    def create_fitter(self, data: Dataset, sample: Sample, bit_generator: np.random.PCG64) -> Fitter:
        expansion = PolynomialExpansion(self.create_preprocessor(data, sample), self.degree)
        X = expansion(sample.inputs)
        target_encoder = TargetEncoder.from_sample(data, sample)
        # A table's target can have a large offset, which would cost precision.
        y_offset = 0.0 if data.generator else float(sample.y.mean())

        def fit_classifier(counts: Array) -> FittedEstimator:
            if constant := fit_if_single_class(data, sample.y[counts > 0]):
                return constant
            weights = solve_logistic(X, target_encoder, counts, self.penalty, self.is_lasso)
            return FittedLinearModel(expansion, weights, is_logistic=True)

        def fit_regressor(counts: Array) -> FittedEstimator:
            if self.is_lasso:
                weights = target_encoder.scale * solve_lasso(X, target_encoder.y, counts, self.penalty)
                weights[0] += target_encoder.center
            else:
                weights = solve_ridge(X, sample.y - y_offset, counts, self.penalty)
                weights[0] += y_offset
            return FittedLinearModel(expansion, weights[None])

        return fit_classifier if data.task.is_classification else fit_regressor


@dataclass(frozen=True)
class LinearLearner(PolynomialLearner):
    """Linear or logistic regression on standardized features.

    On a one-dimensional curve it scales its feature like `PolynomialLearner`, so that it equals degree 1.
    """

    name = "line"
    label = "Line"
    noun = "line"
    settings = _PENALTY_SETTINGS

    def describe(self) -> str:
        return f"{self.penalty_kind} {self.penalty:g}" if self.penalty else "no penalty"

    def write_scaling(self, info: DatasetInfo) -> list[Code]:
        if info.is_curve:
            return super().write_scaling(info)
        return Learner.write_scaling(self, info)

    def create_preprocessor(self, data: Dataset, sample: Sample) -> Preprocessor:
        if data.projection.is_curve:
            return super().create_preprocessor(data, sample)
        return Preprocessor.fit_standardized(data, sample)


@dataclass(frozen=True)
class PolynomialExpansion:
    """Map inputs to the powers of each numeric feature, then their interactions, then the indicators.

    Two numeric features get every interaction up to `degree`. For more features that would be too many
    terms, so they get only the products of pairs.
    """

    preprocessor: Preprocessor
    degree: int

    def __call__(self, inputs: Array) -> Array:
        """Return the design matrix, with shape (n_points, n_terms)."""
        scaled = np.ascontiguousarray(self.preprocessor.scale_numeric(inputs).T)
        powers = [scaled]  # powers[i][j] is feature j to the power i + 1
        while len(powers) < self.degree:
            powers.append(powers[-1] * scaled)

        n_features = len(scaled)
        interactions = []
        if n_features == 2:
            for i in range(self.degree):
                interactions += [powers[i][0] * powers[j][1] for j in range(self.degree - i - 1)]
        elif n_features <= _MAX_INTERACTION_FEATURES and self.degree > 1:
            interactions = [first * second for first, second in combinations(scaled, 2)]
        indicators = self.preprocessor.compute_indicators(inputs).T
        return np.vstack([*powers, *interactions, indicators]).T


@dataclass(frozen=True)
class FittedLinearModel:
    expansion: PolynomialExpansion
    weights: Array  # shape (n_classes or 1, 1 + n_terms); column 0 holds the intercepts
    is_logistic: bool = False

    def predict(self, inputs: Array) -> Array:
        intercepts = self.weights[:, :1]
        coefficients = self.weights[:, 1:]
        scores: Array = intercepts + coefficients @ self.expansion(inputs).T
        if self.is_logistic:
            return select_class_outputs(softmax(scores, axis=0))
        return scores

    @property
    def nbytes(self) -> int:
        return _MODEL_OVERHEAD_BYTES + self.weights.nbytes


def _compute_feature_ranges(data: Dataset, feature_indices: Array) -> tuple[Array, Array]:
    """Return each feature's minimum and maximum: a synthetic curve's domain, or else over all rows."""
    if data.generator and data.projection.is_curve:
        x_min, x_max = data.projection.x_range
        return np.array([x_min]), np.array([data.projection.data_x_max or x_max])
    all_inputs = np.concatenate([data.train.inputs, data.test.inputs])
    values = all_inputs[:, feature_indices].astype(float)
    return np.nan_to_num(np.fmin.reduce(values)), np.nan_to_num(np.fmax.reduce(values))
