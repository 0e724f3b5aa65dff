"""Regression on many independent features."""

import numpy as np
from scipy.special import ndtri

from ensemble_lab.datasets.dataset import DataGenerator, Sample
from ensemble_lab.datasets.definition import DatasetDefinition
from ensemble_lab.datasets.feature import generate_feature_names
from ensemble_lab.datasets.settings import GENERATOR_SETTINGS, MAP_SETTINGS
from ensemble_lab.utils.arrays import Array


class RegressionGenerator(DataGenerator):
    """y = f(X) plus Gaussian noise. A subclass defines `is_relevant` and `compute_truth`."""

    def __init__(self, noise: float) -> None:
        n_features = len(self.is_relevant)
        self.noise = noise
        self.feature_names = generate_feature_names(n_features)
        self.n_extra_uniforms = max(0, 1 + n_features - self.n_uniforms)  # the noise uses one

    def draw(self, uniforms: Array) -> Sample:
        feature_uniforms = uniforms[:, 1 : 1 + len(self.is_relevant)]
        X = self._draw_features(feature_uniforms).astype(np.float32)
        errors = self.noise * ndtri(uniforms[:, 0])
        return Sample(X, self.compute_truth(X)[0] + errors)

    def _draw_features(self, uniforms: Array) -> Array:
        """Transform one uniform number per feature into X. By default the features are uniform on [0, 1]."""
        return uniforms


class FriedmanGenerator(RegressionGenerator):
    """Friedman's first problem (1991): five of ten uniform features are relevant."""

    is_relevant = (True,) * 5 + (False,) * 5

    def compute_truth(self, X: Array) -> Array:
        x = X.T.astype(float)
        y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
        return np.asarray(y)[None]


class LinearGenerator(RegressionGenerator):
    """A linear function of fifty standard normal features, with equal coefficients."""

    is_relevant = (True,) * 50

    def _draw_features(self, uniforms: Array) -> Array:
        return np.asarray(ndtri(uniforms))

    def compute_truth(self, X: Array) -> Array:
        return np.asarray(X.sum(axis=1, dtype=float) / np.sqrt(X.shape[1]))[None]


class AdditiveGenerator(RegressionGenerator):
    """A sine of one uniform feature plus a linear term in another, with ten irrelevant features."""

    is_relevant = (True,) * 2 + (False,) * 10

    def compute_truth(self, X: Array) -> Array:
        x = X.T.astype(float)
        return np.asarray(np.sin(2 * np.pi * x[0]) + 2 * x[1])[None]


def _define_dataset(
    name: str, generator_class: type[RegressionGenerator], **defaults: float
) -> DatasetDefinition:
    return DatasetDefinition(
        name,
        lambda config: generator_class(config.noise),
        {**GENERATOR_SETTINGS, **MAP_SETTINGS},
        noise_caption="How far y strays from the truth",
        is_well_scaled=True,
        preset=defaults,
        defaults=defaults,
        max_noise=5,
    )


REGRESSION_ND_DATASETS = (
    _define_dataset("friedman", FriedmanGenerator, noise=1.0),
    _define_dataset("linear50", LinearGenerator, noise=1.0, n=100),
    _define_dataset("additive", AdditiveGenerator, noise=1.0),
)
