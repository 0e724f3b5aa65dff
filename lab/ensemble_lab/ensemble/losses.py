"""The losses that gradient boosting minimises. Scores and residuals have shape (n_outputs, n_rows)."""

import numpy as np
from scipy.special import expit, softmax

from ensemble_lab.utils.arrays import Array


class SquaredErrorLoss:
    def __init__(self, y: Array) -> None:
        self._targets = y[None]

    def compute_initial_scores(self) -> Array:
        return np.full(self._targets.shape, self._targets.mean())

    def compute_residuals(self, scores: Array) -> Array:
        return np.asarray(self._targets - scores)

    def compute_curvatures(self, residuals: Array) -> Array:
        return np.ones_like(residuals)


class LogLoss:
    """The scores are log-odds: one output per class in `y`, or a single output if it has two classes."""

    def __init__(self, y: Array) -> None:
        self._indicators = (y == np.unique(y)[:, None]).astype(float)
        self._n_classes = len(self._indicators)

    def compute_initial_scores(self) -> Array:
        log_priors = np.log(self._indicators.mean(axis=1, keepdims=True))
        scores = log_priors if self._n_classes > 2 else log_priors[1:] - log_priors[:1]
        return np.asarray(scores.repeat(self._indicators.shape[1], axis=1))

    def compute_residuals(self, scores: Array) -> Array:
        if self._n_classes > 2:
            return np.asarray(self._indicators - softmax(scores, axis=0))
        return np.asarray(self._indicators[1:] - expit(scores))

    def compute_curvatures(self, residuals: Array) -> Array:
        """Return p(1 − p). With K > 2 classes all outputs step at once, so scale it by K / (K − 1)."""
        scale = self._n_classes / (self._n_classes - 1) if self._n_classes > 2 else 1
        magnitudes = np.abs(residuals)  # p where the indicator is 0, and 1 − p where it is 1
        return np.asarray(scale * magnitudes * (1 - magnitudes))
