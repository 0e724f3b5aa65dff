"""Synthetic customer churn, with independent features: one strong, eight weak and eight irrelevant."""

import numpy as np
from scipy.special import expit

from ensemble_lab.datasets.dataset import DataGenerator, Sample
from ensemble_lab.datasets.definition import DatasetDefinition
from ensemble_lab.datasets.settings import GENERATOR_SETTINGS, MAP_SETTINGS
from ensemble_lab.datasets.synthetic.classification_2d import FLIP_CAPTION, get_flip_probability
from ensemble_lab.utils.arrays import Array

_BINARY = None
# For each feature: the logistic coefficient of its standardized value, and the maximum of its uniform
# distribution, which starts at 0. A binary feature is 0 or 1 with equal probability.
_FEATURES: dict[str, tuple[float, float | None]] = {
    "days_inactive": (3.0, 90),
    "monthly_bill": (0.6, 120),
    "support_minutes": (0.6, 60),
    "outage_hours": (0.6, 24),
    "tenure_months": (-0.6, 72),
    "paid_late": (0.6, _BINARY),
    "price_rose": (0.6, _BINARY),
    "autopay": (-0.6, _BINARY),
    "family_plan": (-0.6, _BINARY),
    "store_distance": (0.0, 50),
    "signup_hour": (0.0, 24),
    "phone_age_months": (0.0, 48),
    "data_used_gb": (0.0, 30),
    "call_minutes": (0.0, 600),
    "battery_level": (0.0, 100),
    "dark_mode": (0.0, _BINARY),
    "newsletter": (0.0, _BINARY),
}
_COEFFICIENTS = np.array([coefficient for coefficient, _ in _FEATURES.values()])
_IS_BINARY = np.array([maximum is _BINARY for _, maximum in _FEATURES.values()])
_MAXIMA = np.array([maximum or 1.0 for _, maximum in _FEATURES.values()])
_STANDARD_DEVIATIONS = np.where(_IS_BINARY, 0.5, _MAXIMA / np.sqrt(12))


class ChurnGenerator(DataGenerator):
    """A logistic model whose labels are flipped with probability `noise`."""

    feature_names = tuple(_FEATURES)
    classes = ("stays", "quits")
    is_relevant = tuple(coefficient != 0 for coefficient, _ in _FEATURES.values())

    def __init__(self, noise: float) -> None:
        self.noise = get_flip_probability(noise)

    def draw(self, uniforms: Array) -> Sample:
        label_uniforms = uniforms[:, 0]
        feature_uniforms = uniforms[:, 1 : 1 + len(_FEATURES)]
        X = np.where(_IS_BINARY, feature_uniforms > 0.5, feature_uniforms * _MAXIMA).astype(np.float32)
        y = label_uniforms < self.compute_truth(X)[0]
        return Sample(X, y.astype(float))

    def compute_truth(self, X: Array) -> Array:
        standardized_X = (X - _MAXIMA / 2) / _STANDARD_DEVIATIONS
        noiseless_probabilities: Array = expit(standardized_X @ _COEFFICIENTS)
        probabilities = self.noise + (1 - 2 * self.noise) * noiseless_probabilities
        return probabilities[None]


CHURN = DatasetDefinition(
    "churn",
    lambda config: ChurnGenerator(config.noise),
    {**GENERATOR_SETTINGS, **MAP_SETTINGS},
    noise_caption=FLIP_CAPTION,
    preset={"n": 2000, "noise": 0.0},
    is_well_scaled=True,
)
