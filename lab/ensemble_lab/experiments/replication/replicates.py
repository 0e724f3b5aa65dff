"""One model refitted on many training sets. Members are reduced to running sums, and then discarded."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.datasets.definition import DataConfig
from ensemble_lab.datasets.registry import N_TEST_POINTS
from ensemble_lab.ensemble.base import EnsembleConfig, predict_each
from ensemble_lab.ensemble.methods import TREE_STOPS
from ensemble_lab.experiments import cached
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab.utils.random_state import RandomStream

MAP_SIZE = 40  # grid cells per axis for two features
CURVE_SIZE = 200  # grid points for one feature
_MAX_TRAINING_POINTS = 500  # the training error is measured on a prefix of the rows, whose order is random
_MAX_TEST_BLOCKS = 50


@dataclass
class Replicate:
    """The running sums of the ensemble on one training set, and their records by ensemble size."""

    prediction_sum: Array | float = 0.0  # over the members, (n_outputs, n_points)
    squared_sum: Array | float = 0.0  # of the squared test predictions, (n_blocks,)
    size: int = 0  # the number of members in the sums
    predictions: dict[int, Array] = field(default_factory=dict)  # standardized, for regression
    member_variances: dict[int, Array] = field(default_factory=dict)  # see `Replicates.get_member_variances`
    training_losses: dict[int, float] = field(default_factory=dict)

    @property
    def nbytes(self) -> int:
        arrays = self.prediction_sum, *self.predictions.values(), *self.member_variances.values()
        return sum(np.asarray(array).nbytes for array in arrays) if self.size else 0


class Replicates:
    """The predictions of one model on each training set, recorded at each of `ensemble_sizes`.

    They cover the test points and, with `has_map`, a coarse grid. The training error is recorded too,
    unless `skips_training_error` is set.
    """

    def __init__(
        self,
        data: Dataset,
        ensemble_config: EnsembleConfig,
        ensemble_sizes: frozenset[int],
        has_map: bool = False,
        skips_training_error: bool = False,
    ) -> None:
        self.data = data
        self.ensemble_config = ensemble_config
        self.ensemble_sizes = ensemble_sizes
        self.skips_training_error = skips_training_error
        self.dependencies = (data,)

        self.test = data.test.take(slice(N_TEST_POINTS))
        self.test_blocks = _assign_blocks(self.test) if data.has_random_test_points else None
        self.map_size = CURVE_SIZE if data.projection.is_curve else MAP_SIZE
        point_arrays = [self.test.inputs]
        if has_map:
            point_arrays.append(data.get_grid_inputs(self.map_size))
        self._points = np.concatenate(point_arrays)
        self._points.flags.writeable = False

        # float16 is precise enough to store probabilities, and float32 to store a standardized target.
        self._dtype: type[np.floating] = np.float16
        self._center = 0.0
        self._scale = 1.0
        if not data.task.is_classification:
            self._dtype = np.float32
            self._center = float(self.test.y.mean())
            self._scale = float(self.test.y.std()) or 1.0

        self.replicates: dict[int, Replicate] = {}  # by index
        self.cached_estimates: dict[tuple[str, int, int], Any] = {}  # filled by `error_decomposition`
        self.nbytes = self._points.nbytes

    @classmethod
    def from_cache(
        cls,
        cache: LRUCache,
        data_config: DataConfig,
        ensemble_config: EnsembleConfig,
        ensemble_sizes: frozenset[int],
        has_map: bool = False,
        skips_training_error: bool = False,
    ) -> Replicates:
        """Return a cached run that records at least what is requested, or else cache a new run."""
        key = (cls, data_config, ensemble_config, skips_training_error)
        ensemble_sizes = frozenset(map(ensemble_config.count_members, ensemble_sizes))
        for cached_has_map in {True, has_map}:  # a run with a map also serves a request without one
            cached_run: Replicates | None = cache.get_item((*key, cached_has_map))
            if cached_run is not None and ensemble_sizes <= cached_run.ensemble_sizes:
                return cached_run
        data = cached.get_dataset(cache, data_config)
        run = cls(data, ensemble_config, ensemble_sizes, has_map, skips_training_error)
        return cache.put_item((*key, has_map), run)

    def fit_replicate(self, replicate_index: int, n_trees: int) -> Iterator[None]:
        """Fit up to `n_trees` members on one training set, and yield after each batch."""
        replicate = self.replicates.setdefault(replicate_index, Replicate())
        n_members = self._count_members(n_trees)
        if replicate.size >= n_members:
            return

        sample_number = replicate_index + 1  # `Dataset.fresh` counts from 1
        sample = self.data.fresh(sample_number)
        train_y = sample.y[:_MAX_TRAINING_POINTS]
        points = self._points
        if not self.skips_training_error:
            points = np.concatenate([points, sample.inputs[:_MAX_TRAINING_POINTS]])

        fit_members = self.ensemble_config.create_member_fitter(self.data, sample, sample_number)
        batch_size = self.ensemble_config.get_batch_size(self.data)
        stop = 0
        while replicate.size < n_members:
            # Sequential members depend on their discarded predecessors, so a resumed fit restarts from 0.
            start = stop if self.ensemble_config.is_sequential else replicate.size
            stop = min(n_members, start + batch_size)
            members, _ = fit_members(range(start, stop))
            new_members = members[replicate.size - start :]
            thread_count = self.ensemble_config.get_thread_count(self.data)
            for predictions in predict_each(new_members, points, thread_count):
                self._add_member(replicate, predictions, train_y)
            yield

    def _add_member(self, replicate: Replicate, predictions: Array, train_y: Array) -> None:
        """Add one member's `predictions` to the sums. The array is reused as the new `prediction_sum`."""
        is_first = replicate.size == 0
        # The later members of a sequential ensemble predict corrections, which need no centering.
        if self._center and (is_first or not self.ensemble_config.is_sequential):
            predictions -= self._center
        replicate.squared_sum += self._sum_squares(predictions[:, : len(self.test)])
        predictions += replicate.prediction_sum
        replicate.prediction_sum = predictions
        replicate.size += 1
        if is_first:
            self.nbytes += predictions.nbytes
        if replicate.size in self.ensemble_sizes:
            self._record_stage(replicate, predictions, train_y)

    def _record_stage(self, replicate: Replicate, prediction_sum: Array, train_y: Array) -> None:
        """Record the predictions, the training loss and the members' variance at the current size."""
        size = replicate.size
        n_test_points = len(self.test)
        n_stored_points = len(self._points)  # the training rows follow these
        predictions = self.ensemble_config.combine_predictions(self.data, prediction_sum, size)
        replicate.predictions[size] = (predictions[:, :n_stored_points] / self._scale).astype(self._dtype)

        if not self.skips_training_error:
            losses = self.data.task.compute_losses(predictions[:, n_stored_points:], train_y - self._center)
            mean_loss = float(losses.mean())
            replicate.training_losses[size] = mean_loss if mean_loss > self.data.zero_tolerance else 0.0

        centered_squares = replicate.squared_sum - self._sum_squares(prediction_sum[:, :n_test_points]) / size
        replicate.member_variances[size] = np.maximum(centered_squares, 0) / max(size - 1, 1) / n_test_points
        self.nbytes += replicate.predictions[size].nbytes + replicate.member_variances[size].nbytes

    def _sum_squares(self, predictions: Array) -> Array:
        """Sum the squares of `predictions`, of shape (n_outputs, n_test_points), within each test block."""
        if self.test_blocks is None:
            return np.array([np.vdot(predictions, predictions)], dtype=float)
        return np.bincount(self.test_blocks, np.einsum("cp,cp->p", predictions, predictions))

    def _count_members(self, n_trees: int) -> int:
        """Return the number of members to fit, which is at most the largest recorded size."""
        return min(self.ensemble_config.count_members(n_trees), max(self.ensemble_sizes))

    def estimate_replicate_seconds(self, n_trees: int) -> float:
        """Return the approximate cost of one replicate. It is deterministic, so budgets are reproducible."""
        member_seconds = self.ensemble_config.estimate_member_seconds(self.data, len(self._points))
        return member_seconds * self._count_members(n_trees)

    def compute_fitted_fraction(self, n_replicates: int, n_trees: int) -> float:
        """Return the fraction of the members of the first `n_replicates` replicates that are fitted."""
        n_members = self._count_members(n_trees)
        sizes = [replicate.size for index, replicate in self.replicates.items() if index < n_replicates]
        return sum(min(size, n_members) for size in sizes) / (n_replicates * n_members)

    def estimate_replicate_bytes(self, n_trees: int) -> int:
        """Return the size of one replicate's recorded predictions and of its float64 running sum."""
        n_records = len([size for size in self.ensemble_sizes if size <= n_trees])
        bytes_per_value = n_records * np.dtype(self._dtype).itemsize + np.dtype(np.float64).itemsize
        return bytes_per_value * len(self._points) * self.data.task.n_outputs

    def get_test_predictions(self, n_replicates: int, n_trees: int) -> Array:
        """Return an array of shape (n_replicates, n_outputs, n_test_points)."""
        return self._get_predictions(n_replicates, n_trees, slice(len(self.test)))

    def get_map_predictions(self, n_replicates: int, n_trees: int) -> Array:
        """Return the predictions on the coarse grid, of shape (n_replicates, n_outputs, height, width)."""
        predictions = self._get_predictions(n_replicates, n_trees, slice(len(self.test), None))
        return predictions.reshape(n_replicates, predictions.shape[1], -1, self.map_size)

    def get_member_variances(self, n_replicates: int, n_trees: int) -> Array:
        """Return each test block's contribution to the mean variance among a replicate's members.

        The variance is summed over the outputs. The shape is (n_replicates, n_blocks).
        """
        return np.array([self.replicates[index].member_variances[n_trees] for index in range(n_replicates)])

    def get_training_losses(self, n_replicates: int, n_trees: int) -> Array:
        size = self.ensemble_config.count_members(n_trees)
        return np.array([self.replicates[index].training_losses[size] for index in range(n_replicates)])

    def _get_predictions(self, n_replicates: int, n_trees: int, point_slice: slice) -> Array:
        """Return the recorded predictions as float64, in the target's unit."""
        size = self.ensemble_config.count_members(n_trees)
        records = [self.replicates[index].predictions[size][:, point_slice] for index in range(n_replicates)]
        predictions = np.array(records, dtype=float)
        return predictions if self.data.task.is_classification else predictions * self._scale + self._center


def _assign_blocks(test: Sample) -> Array:
    """Return a random block index for each test point, for a jackknife. A group's rows share a block."""
    block_by_group = RandomStream.SHUFFLE.create_generator().permutation(test.n_groups) % _MAX_TEST_BLOCKS
    return np.asarray(block_by_group[test.group_numbers], dtype=np.intp)


def list_recorded_sizes(n_trees: int, n_fitted_members: int) -> frozenset[int]:
    """Return every stop of the Trees slider and both arguments, which a link can put between two stops."""
    return frozenset([*TREE_STOPS, n_trees, n_fitted_members])
