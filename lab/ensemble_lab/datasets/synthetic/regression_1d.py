"""Regression on one feature."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from ensemble_lab.datasets.dataset import DataGenerator, Sample
from ensemble_lab.datasets.definition import DatasetDefinition
from ensemble_lab.datasets.projection import NO_FEATURE, Projection, Span, create_aligned_projection
from ensemble_lab.utils.arrays import Array

TrueFunction = Callable[[Array], Array]


class CurveGenerator(DataGenerator):
    """y = function(x) plus Gaussian noise, with x uniform on [-1, 1]. The axis `ranges` may be wider."""

    feature_names = ("x",)
    is_relevant = (True,)

    def __init__(self, function: TrueFunction, ranges: tuple[Span, Span], noise: float) -> None:
        self._function = function
        self._ranges = ranges
        self.noise = noise

    def draw(self, uniforms: Array) -> Sample:
        X = (2 * uniforms[:, :1] - 1).astype(np.float32)
        errors = self.noise * ndtri(uniforms[:, 1])
        return Sample(X, self.compute_truth(X)[0] + errors)

    def compute_truth(self, X: Array) -> Array:
        return self._function(X.T.astype(float))

    def create_projection(self) -> Projection:
        projection = create_aligned_projection(
            self._ranges, ("x", "y"), np.zeros(1), (0, NO_FEATURE), is_curve=True
        )
        if projection.x_range[1] <= 1:
            return projection
        note = "Training and test points end at x = 1; past it the models extrapolate."
        return replace(projection, note=note, data_x_max=1.0)


def _define_dataset(name: str, function: TrueFunction, *, x_range: Span, y_range: Span) -> DatasetDefinition:
    return DatasetDefinition(
        name,
        lambda config: CurveGenerator(function, (x_range, y_range), config.noise),
        noise_caption="How far y strays from the true curve",
        thumbnail={"n": 200, "noise": 0.1},
        preset={"n": 40, "noise": 0.3},
        is_well_scaled=True,
    )


REGRESSION_1D_DATASETS = (
    _define_dataset("sine", lambda x: np.sin(np.pi * x), x_range=(-1.0, 1.0), y_range=(-2.0, 2.0)),
    _define_dataset(
        "trend", lambda x: x + 0.15 * np.sin(3 * np.pi * x), x_range=(-1.0, 2.0), y_range=(-2.0, 2.6)
    ),
)
