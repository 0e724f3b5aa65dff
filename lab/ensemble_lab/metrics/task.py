"""The prediction task: everything that differs between classification and regression.

Predictions have shape (..., n_outputs, n_rows). A loss is per row, and lower is better. A score is what
results report: accuracy or mean squared error. An error is a mean loss: the misclassification rate or the
mean squared error.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import bdtr, stdtr, stdtrit

from ensemble_lab.metrics.scoring import TIE_TOLERANCE, compute_standard_error
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_number, format_proportion

_SIGNIFICANCE_LEVEL = 0.05
_Z_95 = 1.96
_MIN_ROWS_FOR_NORMAL_INTERVAL = 2000


@dataclass(frozen=True)
class ScoreDisplay:
    """The quantity in which scores are shown: accuracy, misclassification rate or squared error."""

    name: str  # within a sentence
    label: str  # on an axis
    degradation_name: str  # a change for the worse
    is_proportion: bool
    is_complement: bool = False  # the quantity is 1 - score

    def convert_score[T: (float, Array)](self, score: T) -> T:
        """Return `score` as this quantity."""
        return 1 - score if self.is_complement else score

    def format_value(self, value: float | None) -> str:
        """Format a value that is already converted. None and NaN give a dash."""
        return format_proportion(value) if self.is_proportion else format_number(value)

    def format_score(self, score: float | None) -> str:
        """Convert `score` to this quantity and format it."""
        return self.format_value(None if score is None else self.convert_score(score))


ACCURACY = ScoreDisplay("accuracy", "Accuracy", "accuracy lost", is_proportion=True)
MISCLASSIFICATION_RATE = ScoreDisplay(
    "error", "Misclassification rate", "error added", is_proportion=True, is_complement=True
)
SQUARED_ERROR = ScoreDisplay("squared error", "Squared error", "squared error added", is_proportion=False)


class Task(ABC):
    """The loss, score, statistics, output encoding and names of one kind of prediction problem."""

    is_classification: ClassVar[bool]
    name: ClassVar[str]
    metric: ClassVar[str]  # the value of "metric" in a result's summary
    score_title: ClassVar[str]
    error_title: ClassVar[str]
    squared_loss_name: ClassVar[str]  # the loss that decomposes into bias and variance
    baseline_name: ClassVar[str]  # the best constant prediction, within a sentence
    baseline_label: ClassVar[str]  # the same, in a table
    bayes_label: ClassVar[str]  # the score of the true function
    estimator_suffix: ClassVar[str]  # of scikit-learn's class names
    score_display: ClassVar[ScoreDisplay]
    error_display: ClassVar[ScoreDisplay]
    n_classes: int  # 0 for regression

    @property
    def n_outputs(self) -> int:
        """The number of values predicted per row. Two classes need one: the probability of class 1."""
        return self.n_classes if self.is_multiclass else 1

    @property
    def is_multiclass(self) -> bool:
        return self.n_classes > 2

    def encode_targets(self, y: Array) -> Array:
        """Return `y` in the form of predictions, with shape (n_outputs, n_rows)."""
        if not self.is_multiclass:
            return y[None]
        is_in_class: Array = y == np.arange(self.n_classes)[:, None]
        return is_in_class.astype(float)

    def get_display(self, as_error: bool) -> ScoreDisplay:
        """Return the quantity to show for a value of the `error` setting."""
        return self.error_display if as_error else self.score_display

    def score_to_error[T: (float, Array)](self, score: T) -> T:
        return self.error_display.convert_score(score)

    def error_to_score[T: (float, Array)](self, error: T) -> T:
        return self.score_to_error(error)  # the conversion is its own inverse

    def format_score(self, value: float | None) -> str:
        """Format a score or an error, which have the same unit."""
        return self.score_display.format_value(value)

    def is_significant(self, loss_differences: Array, groups: Array | None) -> Array:
        """Test at the 5% level whether two models differ, from their paired losses, (..., n_rows).

        The rows of a group count as one observation.
        """
        if groups is not None:
            order = np.argsort(groups, kind="stable")
            _, group_starts = np.unique(groups[order], return_index=True)
            loss_differences = np.add.reduceat(loss_differences[..., order], group_starts, axis=-1)
        return self._test_differences(loss_differences)

    @abstractmethod
    def compute_losses(self, predictions: Array, y: Array) -> Array:
        """Return the loss of each row, with shape (..., n_rows)."""

    @abstractmethod
    def compute_interval(
        self, score: Array, score_standard_error: Array, row_count: Array | float
    ) -> tuple[Array, Array]:
        """Return the bounds of the 95% confidence interval of a score on `row_count` independent rows."""

    @abstractmethod
    def _test_differences(self, differences: Array) -> Array:
        """Return whether the mean of independent `differences` along the last axis is significant."""


@dataclass(frozen=True)
class Classification(Task):
    n_classes: int

    is_classification = True
    name = "classification"
    metric = "accuracy"
    score_title = "Accuracy"
    error_title = "Misclassification rate"
    squared_loss_name = "squared error of the class probability (Brier)"
    baseline_name = "the commonest class"
    baseline_label = "Commonest class"
    bayes_label = "Bayes rate"
    estimator_suffix = "Classifier"
    score_display = ACCURACY
    error_display = MISCLASSIFICATION_RATE

    def compute_losses(self, predictions: Array, y: Array) -> Array:
        """Return the 0-1 loss, in expectation over a random choice among tied classes."""
        if self.n_classes == 2:
            # The vote for class 1 in halves: 0, 1 for a tie, or 2. int8 keeps large batches fast.
            probability = predictions[..., 0, :]
            wins = (probability > 0.5 + TIE_TOLERANCE).view(np.int8)
            wins_or_ties = (probability >= 0.5 - TIE_TOLERANCE).view(np.int8)
            expected_halves = (2 * y).astype(np.int8)
            return np.asarray(0.5 * np.abs(wins + wins_or_ties - expected_halves))
        threshold = predictions.max(axis=-2) - TIE_TOLERANCE
        tied_count = (predictions >= threshold[..., None, :]).sum(axis=-2, dtype=np.int8)
        is_true_class_tied = predictions[..., y.astype(int), np.arange(len(y))] >= threshold
        return np.asarray(1 - is_true_class_tied / tied_count)

    def compute_interval(
        self, score: Array, score_standard_error: Array, row_count: Array | float
    ) -> tuple[Array, Array]:
        """Return Wilson's interval, which keeps its coverage when there are few errors."""
        shrinkage = _Z_95**2 / np.maximum(row_count, 1)
        center = score + shrinkage / 2
        half_width = np.sqrt(shrinkage * np.maximum(score * (1 - score), 0) + shrinkage**2 / 4)
        return (center - half_width) / (1 + shrinkage), (center + half_width) / (1 + shrinkage)

    def _test_differences(self, differences: Array) -> Array:
        """Apply McNemar's exact test."""
        positive_count = (differences > TIE_TOLERANCE).sum(axis=-1)
        negative_count = (differences < -TIE_TOLERANCE).sum(axis=-1)
        p_value = 2 * bdtr(np.minimum(positive_count, negative_count), positive_count + negative_count, 0.5)
        agrees_with_mean = differences.mean(axis=-1) * (positive_count - negative_count) > 0
        return np.asarray((p_value < _SIGNIFICANCE_LEVEL) & agrees_with_mean)


@dataclass(frozen=True)
class Regression(Task):
    n_classes = 0

    is_classification = False
    name = "regression"
    metric = "mse"
    score_title = "Mean squared error"
    error_title = "Squared error"
    squared_loss_name = "squared error"
    baseline_name = "the mean"
    baseline_label = "The mean"
    bayes_label = "Irreducible error"
    estimator_suffix = "Regressor"
    score_display = SQUARED_ERROR
    error_display = SQUARED_ERROR

    def compute_losses(self, predictions: Array, y: Array) -> Array:
        """Return the squared error."""
        return np.asarray((predictions[..., 0, :] - y) ** 2)

    def compute_interval(
        self, score: Array, score_standard_error: Array, row_count: Array | float
    ) -> tuple[Array, Array]:
        """Return Student's interval on the logarithm, or the normal interval if there are many rows.

        Squared errors are skewed, so a small sample underestimates their spread. The relative standard
        error is therefore at least that of normal residuals, plus a margin that shrinks with `row_count`.
        """
        row_count = np.maximum(row_count, 1)
        min_relative_error = np.sqrt((2 + 8 / np.sqrt(row_count)) / row_count)
        relative_error = np.maximum(score_standard_error / np.where(score > 0, score, 1), min_relative_error)
        t_quantile = stdtrit(np.maximum(row_count - 1, 1), 1 - _SIGNIFICANCE_LEVEL / 2)
        factor = np.exp(t_quantile * relative_error)
        margin = _Z_95 * score_standard_error
        is_small_sample = row_count < _MIN_ROWS_FOR_NORMAL_INTERVAL
        lower = np.where(is_small_sample, score / factor, np.maximum(score - margin, 0))
        upper = np.where(is_small_sample, score * factor, score + margin)
        return lower, upper

    def _test_differences(self, differences: Array) -> Array:
        """Apply the paired t-test."""
        with np.errstate(divide="ignore", invalid="ignore"):
            t_statistic = np.abs(differences.mean(axis=-1)) / compute_standard_error(differences)
            p_value = 2 * stdtr(differences.shape[-1] - 1, -t_statistic)
            return np.asarray(p_value < _SIGNIFICANCE_LEVEL)


def create_task(classes: Sequence[str]) -> Task:
    """Return the task of a target with these class names. No classes means regression."""
    return Classification(len(classes)) if classes else Regression()
