"""The input of every experiment: a training set, a test set and, if known, the true function."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ensemble_lab.datasets.encoding import FeatureEncoder
from ensemble_lab.datasets.feature import Feature, create_numeric_features
from ensemble_lab.datasets.projection import Projection
from ensemble_lab.metrics.task import Task, create_task
from ensemble_lab.utils.arrays import Array, ReadOnly
from ensemble_lab.utils.formatting import format_list, format_number

# Relative to the target's scale: the rounding error of float32 values that are summed over thousands of rows.
_ROUNDING_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Sample(ReadOnly):
    """A set of labeled rows, such as a training set or a test set."""

    X: Array  # (n_rows, n_features), in the features' original units
    y: Array  # (n_rows,) float64: a class index, or the regression target
    groups: Array | None = None  # (n_rows,) group IDs
    encoded_X: Array | None = None  # X after `FeatureEncoder.transform`; None if X needs no encoding

    def __len__(self) -> int:
        return len(self.y)

    @property
    def inputs(self) -> Array:
        """The float32 inputs of the estimators, of shape (n_rows, n_features)."""
        return self.X if self.encoded_X is None else self.encoded_X

    @cached_property
    def group_numbers(self) -> Array:
        """The group index of each row, from 0. If `groups` is None, each row is a separate group."""
        if self.groups is None:
            return np.arange(len(self))
        _, group_indices = np.unique(self.groups, return_inverse=True)
        return group_indices

    @property
    def n_groups(self) -> int:
        return len(self) if self.groups is None else int(self.group_numbers.max()) + 1

    @property
    def effective_size(self) -> float:
        """Kish's effective sample size, which assumes that the rows of a group are perfectly correlated."""
        # As floats, because the squares would overflow Pyodide's 32-bit integers.
        group_sizes = np.bincount(self.group_numbers).astype(float)
        return float(group_sizes.sum() ** 2 / (group_sizes**2).sum())

    def take(self, rows: Array | slice) -> Sample:
        """Return the subset that `rows` selects by indices, by a mask or by a slice."""
        groups = None if self.groups is None else self.groups[rows]
        encoded_X = None if self.encoded_X is None else self.encoded_X[rows]
        return Sample(self.X[rows], self.y[rows], groups, encoded_X)


class DataGenerator(ABC):
    """A data distribution whose true function is known.

    `draw` is a deterministic transform of uniform random numbers. With the seed fixed, a change in `noise`
    therefore moves the same points continuously, and does not draw new ones.
    """

    feature_names: tuple[str, ...]
    classes: tuple[str, ...] = ()  # () for regression
    is_relevant: tuple[bool, ...]  # for each feature, whether the true function depends on it
    noise: float
    knows_truth = True  # False for a `Simulation` that has only a sampler
    n_uniforms = 24  # the number of uniform random numbers per row
    n_extra_uniforms = 0  # additional ones, drawn afterward so that they do not change the first `n_uniforms`
    labels: tuple[Hashable, ...] = ()  # see `Table.labels`
    is_quasi_random = True  # whether low-discrepancy uniform numbers yield low-discrepancy rows
    noise_variance_error = 0.0  # the standard error of noise², if that is estimated

    @property
    def task(self) -> Task:
        return create_task(self.classes)

    def get_features(self) -> tuple[Feature, ...]:
        return create_numeric_features(*self.feature_names)

    @abstractmethod
    def draw(self, uniforms: Array) -> Sample:
        """Transform `uniforms`, of shape (n_rows, n_uniforms + n_extra_uniforms), into labeled rows."""

    @abstractmethod
    def compute_truth(self, X: Array) -> Array:
        """Return f(x) or P(y|x), of shape (n_outputs, n_rows).

        Regression has one output. So does binary classification: the probability of the second class.
        """

    def create_projection(self) -> Projection | None:
        """Return a custom projection, or None for a median slice, which assumes independent features."""
        return None

    def compute_decision_boundary(self) -> list[Array]:
        """Return the Bayes decision boundary as polylines, each of shape (n_points, 2)."""
        return []


@dataclass(frozen=True, eq=False)
class Dataset(ReadOnly):
    """A training set and a test set, with their metadata and a sampler of further training sets."""

    name: str
    train: Sample
    test: Sample
    features: tuple[Feature, ...]
    target: str
    classes: tuple[str, ...]  # () for regression
    projection: Projection
    # Returns the training set of a replicate, numbered from 1: newly generated rows, or a sample of `train`.
    fresh: Callable[[int], Sample]
    generator: DataGenerator | None = None  # None if the true function is unknown
    encoder: FeatureEncoder = field(default_factory=FeatureEncoder)
    uses_halves: bool = False  # whether `fresh` returns pairs of disjoint halves
    reading_notes: tuple[str, ...] = ()  # how the table was read and split
    is_resampled: bool = False  # whether `fresh` draws the training rows with replacement
    labels: tuple[Hashable, ...] = ()  # see `Table.labels`
    _grids: dict[int, Array] = field(default_factory=dict, init=False)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def task(self) -> Task:
        return create_task(self.classes)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def has_random_test_points(self) -> bool:
        """Whether the test points are random draws, unlike a drawing's points and a Sobol sequence."""
        if self.generator is not None:
            return not self.generator.is_quasi_random
        return not self.is_resampled

    @cached_property
    def truth(self) -> Array | None:
        """f(x) or P(y|x) at the test points, of shape (n_outputs, n_rows), or None if it is unknown."""
        if self.generator is None:
            return None
        truth = self.generator.compute_truth(self.test.X)
        truth.flags.writeable = False
        return truth

    @cached_property
    def decision_boundary(self) -> list[Array]:
        return [] if self.generator is None else self.generator.compute_decision_boundary()

    @cached_property
    def target_scale(self) -> float:
        """A robust scale of the target: its median absolute deviation if positive. 1 for classification."""
        if self.task.is_classification:
            return 1.0
        y = self.train.y
        median_deviation = np.median(np.abs(y - np.median(y)))
        return float(median_deviation or y.std() or 1.0)

    @property
    def zero_tolerance(self) -> float:
        """The squared error below which a value is attributed to rounding."""
        return (_ROUNDING_TOLERANCE * self.target_scale) ** 2

    def format_target(self, value: float) -> str:
        return format_number(value, scale=self.target_scale)

    def get_grid_inputs(self, size: int) -> Array:
        """Return the encoded cell centers of a map with `size` cells per side, bottom row first."""
        if size not in self._grids:
            self._grids[size] = self.encoder.transform(self.projection.inverse_transform_grid(size))
        return self._grids[size]

    def list_split_notes(self) -> list[str]:
        """Return a warning for classes that are missing from the test set or from the training set."""
        if not self.task.is_classification:
            return []
        train_classes = set(self.train.y.tolist())
        test_classes = set(self.test.y.tolist())
        train_only = self._list_class_names(train_classes - test_classes)
        test_only = self._list_class_names(test_classes - train_classes)

        notes = []
        if train_only:
            names = format_list(train_only)
            notes.append(f"Too rare to have a test row, so no test score covers them: {names}.")
        if test_only and self.generator is None:
            names = format_list(test_only)
            notes.append(f"Only in the test rows, so no model can get them right: {names}.")
        return notes

    def _list_class_names(self, class_indices: set[float]) -> list[str]:
        return [name for index, name in enumerate(self.classes) if index in class_indices]

    @property
    def nbytes(self) -> int:
        return super().nbytes + self.encoder.nbytes + sum(grid.nbytes for grid in self._grids.values())
