"""Fit ensemble members to samples of the training rows. A member does not depend on the ensemble size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np
import sklearn

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.estimators.base import FittedEstimator, Learner
from ensemble_lab.metrics.task import Task
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.parallel import get_core_count, map_in_threads
from ensemble_lab.utils.random_state import RandomStream

_BATCH_SECONDS = 0.04
_THREADED_BATCH_SECONDS = 4 * _BATCH_SECONDS
_MAX_MEMBERS_PER_THREAD = 60  # in one batch
# The fit time that justifies one more thread. About this much of any fit holds the GIL.
_SECONDS_PER_THREAD = 0.00013
_RANDOM_DRAWS_PER_MEMBER = 1024  # the length of each member's block of the random stream
_MIN_ASSUMED_TEST_ROWS = 2000

# (n_rows, stream_key, member_indices, max_samples) -> sample counts, with shape (n_members, n_rows).
RowSampler = Callable[[int, tuple[int, ...], range, float], Array]
# member_indices -> (members, sample counts). Successive calls must request consecutive ranges.
MemberFitter = Callable[[range], tuple[list[FittedEstimator], Array]]


def draw_bootstrap_indices(n_rows: int, stream_key: tuple[int, ...], member_indices: range) -> Array:
    """Return each member's row indices in the order drawn, with shape (n_members, n_rows)."""
    bit_generator = RandomStream.BOOTSTRAP.create_bit_generator(*stream_key)
    bit_generator.advance(member_indices.start * n_rows)
    uniforms = np.random.Generator(bit_generator).random((len(member_indices), n_rows))
    return (uniforms * n_rows).astype(np.intp)


def count_draws(n_rows: int, max_samples: float) -> int:
    """Return the size of a bootstrap sample, which is rounded down as in scikit-learn."""
    return max(1, int(max_samples * n_rows))


def draw_bootstrap_counts(
    n_rows: int, stream_key: tuple[int, ...], member_indices: range, max_samples: float = 1
) -> Array:
    """Return how often each member draws each row, with shape (n_members, n_rows).

    A smaller `max_samples` keeps the first draws of the same samples.
    """
    n_members = len(member_indices)
    row_indices = draw_bootstrap_indices(n_rows, stream_key, member_indices)
    member_offsets = n_rows * np.arange(n_members)[:, None]
    flat_indices = row_indices[:, : count_draws(n_rows, max_samples)] + member_offsets
    return np.bincount(flat_indices.ravel(), minlength=n_members * n_rows).reshape(n_members, n_rows)


def draw_all_rows(
    n_rows: int, _stream_key: tuple[int, ...], member_indices: range, _max_samples: float = 1
) -> Array:
    """Return a sample count of 1 for every member and row."""
    return np.ones((len(member_indices), n_rows), dtype=np.intp)


@dataclass(frozen=True)
class EnsembleConfig:
    """How members are fitted and combined. Models with equal configs share one fitted ensemble."""

    is_sequential: ClassVar[bool] = False  # whether a member depends on those before it

    learner: Learner
    row_sampler: RowSampler = draw_all_rows
    seed: int | None = None  # None for a single estimator, which does not depend on a seed
    max_samples: float = field(default=1, kw_only=True)  # the draws per member, as a fraction of the rows

    def count_members(self, ensemble_size: int) -> int:
        """Return `ensemble_size`, or 1 for a single estimator."""
        return 1 if self.seed is None else ensemble_size

    def create_member_fitter(self, data: Dataset, sample: Sample, replicate_index: int) -> MemberFitter:
        return partial(self.fit_members, data, sample, replicate_index)

    def combine_predictions(self, data: Dataset, prediction_sum: Array, n_members: Array | int) -> Array:
        """Return the ensemble's prediction, as a new array, from the sum over its first `n_members`."""
        return prediction_sum / n_members

    def estimate_fit_seconds(self, n_rows: int, n_features: int, task: Task) -> float:
        return self.learner.estimate_fit_seconds(n_rows, n_features, task)

    def estimate_member_seconds(self, data: Dataset, n_points: int = 0) -> float:
        """Estimate the time to fit one member and to predict `n_points` with it."""
        n_rows, n_features = len(data.train), len(data.features)
        fit_seconds = self.estimate_fit_seconds(n_rows, n_features, data.task)
        return fit_seconds + n_points * self.learner.estimate_predict_seconds(n_rows, n_features)

    def get_batch_size(self, data: Dataset) -> int:
        """Return how many members to fit before yielding for progress, cancellation or another job."""
        thread_count = self.get_thread_count(data)
        batch_seconds = _THREADED_BATCH_SECONDS if thread_count > 1 else _BATCH_SECONDS
        n_points = len(data.train) + max(len(data.test), _MIN_ASSUMED_TEST_ROWS)
        members_per_thread = round(batch_seconds / self.estimate_member_seconds(data, n_points))
        return thread_count * min(_MAX_MEMBERS_PER_THREAD, max(1, members_per_thread))

    def fit_members(
        self, data: Dataset, sample: Sample, replicate_index: int, member_indices: range
    ) -> tuple[list[FittedEstimator], Array]:
        """Fit members to `sample`. Return them and their sample counts, (n_members, n_rows).

        If the rows are grouped, whole groups are drawn.
        """
        stream_key = () if self.seed is None else (self.seed, replicate_index)
        sample_counts = self.row_sampler(sample.n_groups, stream_key, member_indices, self.max_samples)
        if sample.groups is not None:
            sample_counts = sample_counts[:, sample.group_numbers]

        def fit_chunk(batch_indices: Sequence[int]) -> list[FittedEstimator]:
            bit_generator = RandomStream.FEATURES.create_bit_generator(*stream_key)
            initial_state = bit_generator.state
            fit_member = self.learner.create_fitter(data, sample, bit_generator)
            members = []
            with sklearn.config_context(skip_parameter_validation=True):
                for index in batch_indices:
                    # Advancing within one stream is far cheaper than seeding a generator per member.
                    bit_generator.state = initial_state
                    bit_generator.advance(member_indices[index] * _RANDOM_DRAWS_PER_MEMBER)
                    members.append(fit_member(sample_counts[index]))
            return members

        members = map_in_threads(fit_chunk, range(len(member_indices)), self.get_thread_count(data))
        return members, sample_counts

    def get_thread_count(self, data: Dataset) -> int:
        if self.is_sequential or not self.learner.releases_gil:
            return 1
        extra_thread_count = int(self.estimate_member_seconds(data) / _SECONDS_PER_THREAD)
        return min(get_core_count(), 1 + extra_thread_count)


def fit_single_estimator(data: Dataset, learner: Learner) -> FittedEstimator:
    """Fit `learner` to all training rows, without resampling."""
    members, _ = EnsembleConfig(learner).fit_members(data, data.train, 0, range(1))
    return members[0]


def predict_each(members: Sequence[FittedEstimator], inputs: Array, thread_count: int = 1) -> list[Array]:
    """Return a separate array for each member, so that keeping one does not keep the others in memory."""
    return map_in_threads(lambda chunk: [member.predict(inputs) for member in chunk], members, thread_count)


def sum_predictions(members: Sequence[FittedEstimator], inputs: Array) -> Array:
    """Return the sum of the members' predictions, with shape (n_outputs, n_points)."""
    prediction_sum = members[0].predict(inputs)
    for member in members[1:]:
        prediction_sum += member.predict(inputs)
    return prediction_sum


class Ensemble:
    """The members fitted so far to `data.train`. Every prefix of them is an ensemble of that size."""

    def __init__(self, data: Dataset, ensemble_config: EnsembleConfig) -> None:
        self.data = data
        self.ensemble_config = ensemble_config
        self.members: list[FittedEstimator] = []
        self.nbytes = 0
        self.dependencies = (data,)
        self._sample_counts: list[Array] = []
        self._member_fitter = ensemble_config.create_member_fitter(data, data.train, 0)

    def fit_members(self, size: int) -> None:
        """Fit those of the first `size` members that are not yet fitted."""
        member_indices = range(len(self.members), self.ensemble_config.count_members(size))
        if not member_indices:
            return
        new_members, sample_counts = self._member_fitter(member_indices)
        self.members += new_members
        self._sample_counts.extend(sample_counts.astype(np.uint8))
        self.nbytes += sample_counts.size + sum(member.nbytes for member in new_members)

    def predict(self, size: int, inputs: Array) -> Array:
        """Predict with the first `size` members."""
        members = self.members[:size]
        prediction_sum = sum_predictions(members, inputs)
        return self.ensemble_config.combine_predictions(self.data, prediction_sum, len(members))

    def get_sample_counts(self, start: int, stop: int) -> Array:
        """Return how often `members[start:stop]` drew each row, with shape (n_members, n_rows)."""
        return np.array(self._sample_counts[start:stop])


class PrefixSum:
    """The sum over the first `size` members, updated by adding or subtracting only the members that differ.

    `sum_range(start, stop)` returns the sum over `members[start:stop]`.
    """

    def __init__(self, sum_range: Callable[[int, int], Array]) -> None:
        self.size = 0
        self._sum_range = sum_range
        self._sum: Array = np.zeros(())

    def compute_sum(self, size: int) -> Array:
        if self._is_cheaper_to_restart(size):
            self._sum = self._sum_range(0, size)
        elif size > self.size:
            self._sum = self._sum + self._sum_range(self.size, size)
        elif size < self.size:
            self._sum = self._sum - self._sum_range(size, self.size)
        self.size = size
        return self._sum

    def list_intermediate_sizes(self, size: int, step: int) -> list[int]:
        """Return sizes that end with `size`, such that no update covers more than `step` members."""
        start = 0 if self._is_cheaper_to_restart(size) else self.size
        if size < start:
            return [*range(start - step, size, -step), size]
        return [*range(start + step, size, step), size]

    @property
    def nbytes(self) -> int:
        return self._sum.nbytes

    def _is_cheaper_to_restart(self, size: int) -> bool:
        return size <= abs(size - self.size)
