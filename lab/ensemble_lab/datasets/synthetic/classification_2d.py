"""Classification in a two-dimensional plane, with optional redundant or irrelevant features."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import contourpy
import numpy as np
from scipy.special import ndtri

from ensemble_lab.datasets.dataset import DataGenerator, Sample
from ensemble_lab.datasets.definition import DatasetDefinition
from ensemble_lab.datasets.projection import Projection, Span, create_aligned_projection
from ensemble_lab.datasets.settings import GENERATOR_SETTINGS
from ensemble_lab.exceptions import InputError
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.setting import Choice, Integer, Section

FLIP_CAPTION = "The chance that a label is flipped"
_SETTINGS = {
    **GENERATOR_SETTINGS,
    "features": Integer(
        default=2,
        bounds=(2, 2000),
        page_bounds=(2, 200),
        stops=(*range(2, 13), 15, 20, 25, 50, 100, 200),
        sweep_values=(2, 5, 10, 25, 50, 100),
        label="Features",
        help="d: the number of input features",
        section=Section.MODELS,
        position=70,
    ),
    "extra": Choice(
        default="views",
        options={"views": "Noisy views of the plane", "noise": "Useless columns"},
        label="Extra features are",
        help="How the additional features are generated",
        section=Section.MORE,
        position=60,
    ),
}
_CLASS_NAMES = ("blue", "orange", "pink")
_CENTERS_PER_CLASS = 80
_UNIFORMS_PER_POINT = 3  # one for the label, and two for the position
_VIEW_NOISE_STD = 0.3
_MIN_CLUSTER_STD = 0.005  # keeps the density finite at noise=0, where the nearest center decides the class
_MIN_EXPONENT = -60  # avoids subnormal float32 numbers, which are slow
_BOUNDARY_GRID_SIZE = 90
_MAX_COORDINATE = 0.999999  # at 1, a checkerboard would start another square

DecisionRule = Callable[[Array, Array], Array]  # from two coordinates to whether the class is the second


class PlanarGenerator(DataGenerator):
    """Labeled points in a plane, embedded in `n_features` dimensions.

    With `extra="views"`, every feature is a noisy projection of the plane at another angle. With
    `extra="noise"`, the first two features are the coordinates and the others are Gaussian noise.
    """

    ranges: tuple[Span, Span]  # of the map's axes

    def __init__(self, noise: float, n_features: int, extra: str, n_classes: int) -> None:
        self.noise = noise
        self.classes = _CLASS_NAMES[:n_classes]
        self.n_extra_uniforms = max(0, _UNIFORMS_PER_POINT + n_features - self.n_uniforms)
        self._n_features = n_features
        self._has_views = extra == "views" and n_features > 2
        self.is_relevant = tuple(self._has_views or index < 2 for index in range(n_features))
        if self._has_views:
            angles = np.pi * np.arange(n_features) / n_features
            self._basis = np.array([np.cos(angles), np.sin(angles)])
            self._basis_pseudoinverse = self._basis.T / (n_features / 2)
            self.feature_names = tuple(f"view{index + 1}" for index in range(n_features))
        else:
            self._basis = np.eye(2, n_features)
            self._basis_pseudoinverse = self._basis.T
            self.feature_names = ("x1", "x2", *(f"noise{index + 1}" for index in range(n_features - 2)))

    @abstractmethod
    def _draw_points(self, uniforms: Array) -> tuple[Array, Array]:
        """Return positions of shape (n_rows, 2) and their labels, from the first three columns."""

    @abstractmethod
    def _compute_posterior(self, positions: Array) -> Array:
        """Return P(y|position), of shape (n_outputs, n_rows)."""

    def draw(self, uniforms: Array) -> Sample:
        positions, labels = self._draw_points(uniforms)
        X = positions if self._n_features == 2 else self._embed_positions(positions, uniforms)
        return Sample(X.astype(np.float32), labels.astype(float))

    def _embed_positions(self, positions: Array, uniforms: Array) -> Array:
        """Return X. Its noise is orthogonal to the plane, so the scatter plot and the truth stay exact."""
        orthogonal_projector = np.eye(self._n_features) - self._basis_pseudoinverse @ self._basis
        noise_std = _VIEW_NOISE_STD if self._has_views else 1.0
        noise_uniforms = uniforms[:, _UNIFORMS_PER_POINT : _UNIFORMS_PER_POINT + self._n_features]
        feature_noise = noise_std * ndtri(noise_uniforms)
        return np.asarray(positions @ self._basis + feature_noise @ orthogonal_projector)

    def compute_truth(self, X: Array) -> Array:
        return self._compute_posterior(X @ self._basis_pseudoinverse)

    def create_projection(self) -> Projection:
        origin = np.zeros(self._n_features)
        if self._has_views:
            note = (
                "Each feature sees this plane from another angle, so splits are slanted. The maps are the "
                "noise-free slice, which flatters the models; scores use the noisy features."
            )
            return Projection(
                *self.ranges, ("u1", "u2"), origin, self._basis, axes=None, note=note, is_abstract=True
            )
        note = "The maps are a slice, with the useless columns held at 0." if self._n_features > 2 else ""
        return create_aligned_projection(
            self.ranges, ("x1", "x2"), origin, axes=(0, 1), note=note, is_abstract=True
        )


@dataclass(frozen=True, eq=False)
class ClusterLayout:
    """The component means of a Gaussian mixture, and the axis ranges of its map."""

    centers: Array  # (n_classes, centers_per_class, 2)
    ranges: tuple[Span, Span]


class GaussianMixtureGenerator(PlanarGenerator):
    """Each class is a mixture of isotropic Gaussians whose standard deviation is `noise`."""

    def __init__(self, layout: ClusterLayout, noise: float, n_features: int, extra: str) -> None:
        super().__init__(noise, n_features, extra, n_classes=len(layout.centers))
        self._layout = layout
        self.ranges = layout.ranges

    def _draw_points(self, uniforms: Array) -> tuple[Array, Array]:
        centers = self._layout.centers
        n_classes, centers_per_class, _ = centers.shape
        components = (uniforms[:, 0] * n_classes * centers_per_class).astype(int)
        labels, center_indices = np.divmod(components, centers_per_class)
        offsets = self.noise * ndtri(uniforms[:, 1:3])
        return centers[labels, center_indices] + offsets, labels

    def _compute_log_densities(self, positions: Array) -> Array:
        """Return log p(position|class) of shape (n_classes, n_rows), up to a term common to all classes."""
        precision = max(self.noise, _MIN_CLUSTER_STD) ** -2
        centers = self._layout.centers.astype(np.float32)
        exponents = centers @ positions.T.astype(np.float32)  # (n_classes, centers_per_class, n_rows)
        exponents -= 0.5 * (centers**2).sum(axis=2, keepdims=True)
        exponents *= precision

        # Log-sum-exp over the centers, in place.
        max_exponents = exponents.max(axis=1, keepdims=True)
        exponents -= max_exponents
        np.maximum(exponents, _MIN_EXPONENT, out=exponents)
        densities = np.exp(exponents, out=exponents)
        return np.asarray(max_exponents[:, 0] + np.log(densities.sum(axis=1)), dtype=float)

    def _compute_posterior(self, positions: Array) -> Array:
        log_densities = self._compute_log_densities(positions)
        densities = np.exp(log_densities - log_densities.max(axis=0))
        probabilities: Array = densities / densities.sum(axis=0)
        return probabilities[1:] if len(probabilities) == 2 else probabilities

    def compute_decision_boundary(self) -> list[Array]:
        return _get_mixture_boundary(self._layout, self.noise)

    def trace_boundary(self) -> list[Array]:
        """Return the zero contours of each class's log-density margin over the classes that follow it."""
        axis_coordinates = [np.linspace(low, high, _BOUNDARY_GRID_SIZE) for low, high in self.ranges]
        grid_x, grid_y = np.meshgrid(*axis_coordinates)
        log_densities = self._compute_log_densities(np.column_stack([grid_x.ravel(), grid_y.ravel()]))
        most_probable_classes = log_densities.argmax(axis=0)
        polylines: list[Array] = []
        for class_index in range(len(log_densities) - 1):
            margins = log_densities[class_index] - log_densities[class_index + 1 :].max(axis=0)
            # Mask the regions of the preceding classes, whose boundaries are already traced.
            is_traced = most_probable_classes < class_index
            masked_margins = np.ma.array(margins, mask=is_traced).reshape(grid_x.shape)
            contours = contourpy.contour_generator(grid_x, grid_y, masked_margins).lines(0)
            polylines += [np.asarray(contour) for contour in contours]
        return polylines


@lru_cache(256)
def _get_mixture_boundary(layout: ClusterLayout, noise: float) -> list[Array]:
    """Return the cached boundary. It does not depend on the seed, so students with their own share it."""
    return GaussianMixtureGenerator(layout, noise, n_features=2, extra="views").trace_boundary()


class LabelNoiseGenerator(PlanarGenerator):
    """Uniform points on [-1, 1]², labeled by `rule`. Each label is flipped with probability `noise`."""

    ranges = ((-1.05, 1.05), (-1.05, 1.05))

    def __init__(
        self, rule: DecisionRule, boundary: list[Array], noise: float, n_features: int, extra: str
    ) -> None:
        super().__init__(get_flip_probability(noise), n_features, extra, n_classes=2)
        self._rule = rule
        self._boundary = boundary

    def _draw_points(self, uniforms: Array) -> tuple[Array, Array]:
        positions = 2 * uniforms[:, 1:3] - 1
        is_flipped = uniforms[:, 0] < self.noise
        return positions, np.logical_xor(self._rule(*positions.T), is_flipped)

    def _compute_posterior(self, positions: Array) -> Array:
        clipped_positions = np.clip(positions, -1, _MAX_COORDINATE)
        is_second_class = self._rule(*clipped_positions.T)
        return np.where(is_second_class, 1 - self.noise, self.noise)[None]

    def compute_decision_boundary(self) -> list[Array]:
        return self._boundary


def get_flip_probability(noise: float) -> float:
    """Return `noise`, or raise InputError if it is too large to be a probability."""
    if noise > 1:
        raise InputError(
            f"On this dataset noise is the probability of a flipped label, so at most 1, not {noise:g}."
        )
    return noise


def _convert_from_polar(radii: Array | float, angles: Array) -> Array:
    """Return Cartesian coordinates, of shape (n_points, 2)."""
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def _create_checkerboard(squares_per_side: int) -> tuple[DecisionRule, list[Array]]:
    """Return the decision rule of a checkerboard on [-1, 1]², and the lines of its boundary."""

    def is_odd_square(x: Array, y: Array) -> Array:
        column_indices = np.floor((x + 1) * squares_per_side / 2)
        row_indices = np.floor((y + 1) * squares_per_side / 2)
        return np.asarray((column_indices + row_indices) % 2 == 1)

    inner_edges = np.linspace(-1, 1, squares_per_side + 1)[1:-1]
    vertical_lines = [np.array([[edge, -1], [edge, 1]]) for edge in inner_edges]
    horizontal_lines = [line[:, ::-1] for line in vertical_lines]
    return is_odd_square, vertical_lines + horizontal_lines


_CIRCLE = _convert_from_polar(1.0, np.linspace(0, 2 * np.pi, _CENTERS_PER_CLASS, endpoint=False))
_MOON = _convert_from_polar(1.0, np.linspace(0, np.pi, _CENTERS_PER_CLASS))
_SPIRAL_RADII = np.linspace(0.15, 1, _CENTERS_PER_CLASS)
_SPIRAL = _convert_from_polar(_SPIRAL_RADII, 3 * np.pi * _SPIRAL_RADII)
_BLOBS = [
    [(-0.8, 0.6), (-0.2, 0.9), (0.6, -0.8)],
    [(0.5, 0.7), (0.9, 0.0), (-0.8, -0.7)],
    [(-0.6, 0.0), (0.1, 0.1), (-0.1, -0.6)],
]
_DIAGONAL = np.array([[-1.0, -1.0], [1.0, 1.0]])


def _define_mixture_dataset(
    name: str, centers: Any, x_range: Span, y_range: Span, thumbnail_noise: float = 0.1, **preset: Any
) -> DatasetDefinition:
    layout = ClusterLayout(np.array(centers), (x_range, y_range))
    return DatasetDefinition(
        name,
        lambda config: GaussianMixtureGenerator(layout, config.noise, config.features, config.extra),
        _SETTINGS,
        noise_caption="How far points stray from the shape",
        thumbnail={"n": 200, "noise": thumbnail_noise},
        preset=preset,
        is_well_scaled=True,
    )


def _define_label_noise_dataset(
    name: str, rule: DecisionRule, boundary: list[Array], **preset: Any
) -> DatasetDefinition:
    return DatasetDefinition(
        name,
        lambda config: LabelNoiseGenerator(rule, boundary, config.noise, config.features, config.extra),
        _SETTINGS,
        noise_caption=FLIP_CAPTION,
        thumbnail={"n": 420, "noise": 0},
        preset=preset,
        is_well_scaled=True,
    )


CLASSIFICATION_2D_DATASETS = (
    _define_mixture_dataset("circles", [_CIRCLE, _CIRCLE / 2], (-1.75, 1.75), (-1.75, 1.75)),
    _define_mixture_dataset("moons", [_MOON, (1, 0.5) - _MOON], (-1.6, 2.6), (-1.85, 2.35)),
    _define_mixture_dataset(
        "spirals", [_SPIRAL, -_SPIRAL], (-1.45, 1.45), (-1.45, 1.45), thumbnail_noise=0.03, noise=0.06, n=500
    ),
    _define_label_noise_dataset("xor", *_create_checkerboard(2)),
    _define_label_noise_dataset("checkerboard", *_create_checkerboard(4), noise=0.05, n=750),
    _define_label_noise_dataset("diagonal", lambda x, y: y > x, [_DIAGONAL]),
    _define_mixture_dataset("blobs", _BLOBS, (-1.6, 1.6), (-1.6, 1.6)),
)
