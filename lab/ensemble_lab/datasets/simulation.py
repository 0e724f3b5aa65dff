"""A user-defined data distribution: a true function, a sampler, or both."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ensemble_lab.datasets.dataset import DataGenerator, Sample
from ensemble_lab.datasets.feature import Feature, generate_feature_names
from ensemble_lab.datasets.schema import ColumnSchema
from ensemble_lab.exceptions import InputError
from ensemble_lab.utils.arrays import Array

_PROBE_ROW_COUNT = 11
_DTYPE_PROBE_ROW_COUNT = 10_000
_NOISE_ESTIMATE_CELL_COUNT = 1_000_000  # rows times features, drawn to estimate a sampler's noise variance
_MIN_NOISE_ESTIMATE_ROWS = 10_000
_PROBABILITY_TOLERANCE = 1e-9


class _SamplerOutput(NamedTuple):
    X: Array  # (n_rows, n_features)
    y: Array | None  # (n_rows,), or None if the sampler returns only X
    dtypes: Any = None  # a pandas Series, if the sampler returns a DataFrame


@dataclass(frozen=True, eq=False)
class Simulation:
    """A distribution to draw training sets from, for the `data` argument of `compare` and the like.

    Give `truth`, `sampler` or both. With a `truth`, `decompose` separates bias² from noise.

    Parameters
    ----------
    truth : callable, optional
        Maps X, of shape (n, d), to the mean of y. For classification it returns the probability of the
        second class, or one column of probabilities per class.
    sampler : callable, optional
        Maps n and a numpy Generator to X or (X, y). If it returns no y, then y is the truth plus normal
        noise whose standard deviation is the setting `noise`, or a class drawn with the truth's
        probabilities. By default X is uniform on [-1, 1].
    features : int, default=1
        The number of features, if there is no `sampler`.
    classes : int or sequence, default=()
        The number of classes, or their labels. A sampler's y numbers them from 0. Empty means regression.

    Examples
    --------
    >>> import ensemble_lab as lab
    >>> problem = lab.Simulation(truth=lambda X: X[:, 0] * X[:, 1], features=2)
    >>> summary = lab.decompose(data=problem, noise=0.5, models="tree", replicates=4).summary()
    >>> summary["tree"]["noise"]
    0.25
    """

    truth: Callable[[Array], Any] | None = None
    sampler: Callable[[int, np.random.Generator], Any] | None = None
    features: int = 1
    classes: int | Sequence[Hashable] = ()

    def __post_init__(self) -> None:
        if self.truth is None and self.sampler is None:
            raise InputError("A Simulation needs a function as its truth, as its sampler, or as both.")
        for name, function in (("truth", self.truth), ("sampler", self.sampler)):
            if function is not None and not callable(function):
                raise InputError(f"Simulation: {name} must be callable, got {type(function).__name__}.")
        if self.features < 1:
            raise InputError(f"Simulation: features must be at least 1, got {self.features}.")
        if len(self.class_names) == 1:
            raise InputError(
                "Simulation: classes must specify at least two classes, or none for regression, "
                f"got {self.classes!r}."
            )

    @property
    def class_names(self) -> tuple[str, ...]:
        labels = range(self.classes) if isinstance(self.classes, int) else self.classes
        return tuple(map(str, labels))

    def get_settings(self) -> tuple[str, ...]:
        """Return the keys of the settings that affect the draws."""
        adds_noise = self.first_rows.y is None and not self.class_names
        return ("seed", "n", "noise") if adds_noise else ("seed", "n")

    def draw_rows(self, n_rows: int, rng: np.random.Generator) -> _SamplerOutput:
        """Call the sampler and validate its output. Without a sampler, draw X uniformly from [-1, 1]."""
        if self.sampler is None:
            return _SamplerOutput(rng.uniform(-1, 1, (n_rows, self.features)), None)
        output = _call_user_function("sampler(n, rng)", self.sampler, n_rows, rng)
        has_targets = isinstance(output, tuple) and len(output) == 2
        X, y = output if has_targets else (output, None)
        is_dataframe = hasattr(X, "columns") and hasattr(X.dtypes, "items")
        dtypes = X.dtypes if is_dataframe else None
        X = _check_array(X, "The sampler's X", n_rows)
        if y is None:
            return _SamplerOutput(X, None, dtypes)

        y = _check_array(y, "The sampler's y", n_rows, column_counts=(1,))[:, 0]
        n_classes = len(self.class_names)
        if n_classes:
            invalid_labels = y[~np.isin(y, range(n_classes))]
            if len(invalid_labels):
                raise InputError(
                    f"The sampler's y must hold class indices from 0 to {n_classes - 1}, "
                    f"got {invalid_labels[0]:g}."
                )
        return _SamplerOutput(X, y, dtypes)

    def compute_truth(self, X: Array) -> Array:
        """Call `truth` and validate its output. Return an array of shape (n_outputs, n_rows)."""
        assert self.truth is not None
        n_classes = len(self.class_names)
        output = _call_user_function("truth(X)", self.truth, X.astype(float))
        values = _check_array(output, "The truth", len(X), column_counts=(1, n_classes)).T
        if not n_classes:
            return values

        probabilities = np.concatenate([1 - values, values]) if len(values) == 1 else values
        is_valid = (
            len(probabilities) == n_classes
            and probabilities.min() >= -_PROBABILITY_TOLERANCE
            and np.allclose(probabilities.sum(axis=0), 1)
        )
        if not is_valid:
            raise InputError(f"The truth must return probabilities that sum to 1 over {n_classes} classes.")
        return np.asarray(probabilities[1:] if n_classes == 2 else probabilities)

    @cached_property
    def first_rows(self) -> _SamplerOutput:
        """A small draw, which shows the number of features and whether the sampler returns y."""
        return self.draw_rows(_PROBE_ROW_COUNT, np.random.default_rng(0))

    @cached_property
    def noise_variance(self) -> tuple[float, float] | None:
        """The estimated variance of the sampler's y about the truth, and its standard error.

        It is None except for regression with a `truth` and a `sampler` that returns y.
        """
        if self.first_rows.y is None or self.truth is None or self.class_names:
            return None
        n_features = self.first_rows.X.shape[1]
        n_rows = max(_MIN_NOISE_ESTIMATE_ROWS, _NOISE_ESTIMATE_CELL_COUNT // n_features)
        X, y, _ = self.draw_rows(n_rows, np.random.default_rng(1))
        squared_residuals = (y - self.compute_truth(X)[0]) ** 2
        return float(squared_residuals.mean()), float(squared_residuals.std() / np.sqrt(n_rows))


class SimulationGenerator(DataGenerator):
    """Adapts a `Simulation` to the `DataGenerator` interface."""

    is_relevant = ()  # which features the user's truth depends on is unknown
    is_quasi_random = False

    def __init__(self, simulation: Simulation, noise: float) -> None:
        X, y, _ = simulation.first_rows
        if y is None and simulation.truth is None:
            raise InputError("With truth=None, the sampler must return both X and y.")
        self._simulation = simulation
        self.knows_truth = simulation.truth is not None
        self.feature_names = generate_feature_names(X.shape[1])
        self.classes = simulation.class_names
        if y is None and not isinstance(simulation.classes, int):
            # A user's estimator receives these original labels. `classes` holds their text.
            self.labels = tuple(np.asarray(simulation.classes).tolist())
        self.noise = noise
        if simulation.noise_variance is not None:
            noise_variance, self.noise_variance_error = simulation.noise_variance
            self.noise = float(np.sqrt(noise_variance))

    def get_features(self) -> tuple[Feature, ...]:
        features = super().get_features()
        if self._simulation.first_rows.dtypes is None:
            return features
        # A Categorical whose categories are inferred lacks the rare ones in a small draw.
        dtypes = self._simulation.draw_rows(_DTYPE_PROBE_ROW_COUNT, np.random.default_rng(0)).dtypes
        return tuple(
            replace(feature, schema=ColumnSchema(label, dtype, repr(dtype)))
            for feature, (label, dtype) in zip(features, dtypes.items(), strict=True)
        )

    def draw(self, uniforms: Array) -> Sample:
        """Draw `len(uniforms)` rows. A sampler takes a random generator, which `uniforms[0]` seeds."""
        n_rows = len(uniforms)
        seed = (uniforms[0] * 2**32).astype(np.uint32)
        rng = np.random.default_rng(seed)
        X, y, _ = self._simulation.draw_rows(n_rows, rng)
        if y is None:
            y = self._draw_targets(X, rng)
        sample = Sample(X, y)
        if self._simulation.sampler is None:
            return sample
        # A sampler may sort its rows, but the first rows of a training set must be a random subset of it.
        return sample.take(rng.permutation(n_rows))

    def compute_truth(self, X: Array) -> Array:
        return self._simulation.compute_truth(X)

    def _draw_targets(self, X: Array, rng: np.random.Generator) -> Array:
        """Add Gaussian noise to the true function, or draw classes with the true probabilities."""
        truth = self.compute_truth(X)
        if not self.task.is_classification:
            return np.asarray(truth[0] + self.noise * rng.standard_normal(len(X)))
        # Inverse transform sampling: the class index is the number of cumulative probabilities reached.
        cumulative_probabilities = 1 - truth if len(truth) == 1 else truth.cumsum(axis=0)[:-1]
        is_reached = rng.random(len(X)) >= cumulative_probabilities
        return np.asarray(np.count_nonzero(is_reached, axis=0), dtype=float)


def _call_user_function(name: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call `function`, and convert any exception to an InputError that includes `name`."""
    try:
        return function(*arguments)
    except Exception as error:
        raise InputError(f"{name} failed. {type(error).__name__}: {error}") from error


def _check_array(array_like: Any, name: str, n_rows: int, column_counts: tuple[int, ...] = ()) -> Array:
    """Convert `array_like` to finite floats of shape (n_rows, n_columns), or raise InputError.

    A one-dimensional input becomes one column. `column_counts`, unless empty, lists the valid `n_columns`.
    """
    try:
        values = np.array(array_like, dtype=float)
    except TypeError, ValueError:
        raise InputError(f"{name} must be an array of numbers.") from None
    original_shape = values.shape
    if values.ndim == 1:
        values = values[:, None]
    if values.ndim != 2 or len(values) != n_rows or (column_counts and values.shape[1] not in column_counts):
        expected = "one value" if column_counts else "one row"
        raise InputError(
            f"{name} must have {expected} for each of {n_rows:,} points, got shape {original_shape}."
        )
    if not np.isfinite(values).all():
        raise InputError(f"{name} must be finite, but contains NaN or infinity.")
    return values
