"""An ensemble's scores at every ensemble size, updated as members are fitted."""

from collections import defaultdict

import numpy as np

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.ensemble.base import Ensemble, predict_each
from ensemble_lab.metrics.scoring import compute_standard_error
from ensemble_lab.utils.arrays import Array


class GrowingSeries:
    """Named, append-only arrays. Index `i` belongs to the ensemble of `i + 1` members."""

    def __init__(self) -> None:
        self._series: dict[str, Array] = defaultdict(lambda: np.zeros(0))

    def extend(self, **new_values: Array) -> None:
        for name, values in new_values.items():
            self._series[name] = np.concatenate([self._series[name], values])

    def get_prefix(self, size: int) -> dict[str, Array]:
        return {name: series[:size] for name, series in self._series.items()}


class StagedScores:
    """The test, training and out-of-bag scores of each stage. Stage `b` consists of the first `b` members."""

    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble = ensemble
        self.size = 0
        self.curves = GrowingSeries()
        self.dependencies = (ensemble,)  # the cache counts their memory once, however many items share them
        self._points = np.concatenate([ensemble.data.test.inputs, ensemble.data.train.inputs])
        # Sums over the first `size` members.
        self._prediction_sum: Array = np.zeros(())
        self._oob_prediction_sum: Array = np.zeros(())
        self._oob_vote_count: Array = np.zeros(())

    def extend(self, size: int) -> Array:
        """Fit and score up to `size` members. Return the new test losses, (n_stages, n_test_points)."""
        data = self.ensemble.data
        ensemble_config = self.ensemble.ensemble_config
        start = self.size
        n_test_points = len(data.test)

        self.ensemble.fit_members(size)
        members = self.ensemble.members[start:size]
        thread_count = ensemble_config.get_thread_count(data)
        member_predictions = np.array(predict_each(members, self._points, thread_count))
        oob_weights = (self.ensemble.get_sample_counts(start, size) == 0).astype(float)
        oob_predictions = member_predictions[..., n_test_points:] * oob_weights[:, None]

        prediction_sums = _accumulate_in_place(member_predictions, self._prediction_sum)
        oob_prediction_sums = _accumulate_in_place(oob_predictions, self._oob_prediction_sum)
        oob_vote_counts = _accumulate_in_place(oob_weights, self._oob_vote_count)
        self._prediction_sum = prediction_sums[-1].copy()
        self._oob_prediction_sum = oob_prediction_sums[-1].copy()
        self._oob_vote_count = oob_vote_counts[-1].copy()
        self.size = size

        stage_sizes = np.arange(start + 1, size + 1)[:, None, None]
        predictions = ensemble_config.combine_predictions(data, prediction_sums, stage_sizes)
        test_losses = _compute_losses(data, predictions[..., :n_test_points], data.test)
        train_losses = _compute_losses(data, predictions[..., n_test_points:], data.train)
        self.curves.extend(
            test=data.task.error_to_score(test_losses.mean(axis=1)),
            test_standard_error=compute_standard_error(test_losses, data.test.effective_size),
            train=data.task.error_to_score(train_losses.mean(axis=1)),
            **_compute_oob_curves(data, oob_prediction_sums, oob_vote_counts),
        )
        return test_losses

    @property
    def nbytes(self) -> int:
        return self._points.nbytes + self._prediction_sum.nbytes + self._oob_prediction_sum.nbytes


def _compute_oob_curves(data: Dataset, prediction_sums: Array, vote_counts: Array) -> dict[str, Array]:
    """Return each stage's out-of-bag score, its standard error and its coverage.

    `prediction_sums` has shape (n_stages, n_outputs, n_rows), and `vote_counts` (n_stages, n_rows).
    """
    # A row that is in every member's sample has no out-of-bag vote, and is excluded from the score.
    has_vote = vote_counts > 0
    predictions = prediction_sums / np.maximum(vote_counts, 1)[:, None]
    losses = np.where(has_vote, _compute_losses(data, predictions, data.train), 0)
    row_counts = has_vote.sum(axis=1)
    coverage = row_counts / len(data.train)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean_losses = losses.sum(axis=1) / row_counts
        loss_variances = np.maximum((losses**2).sum(axis=1) / row_counts - mean_losses**2, 0)
    degrees_of_freedom = np.maximum(coverage * data.train.effective_size - 1, 1)
    return {
        "oob": data.task.error_to_score(mean_losses),
        "oob_standard_error": np.sqrt(loss_variances / degrees_of_freedom),
        "oob_coverage": coverage,
    }


def _compute_losses(data: Dataset, predictions: Array, sample: Sample) -> Array:
    """Return the loss at each point. A squared error that is only rounding error becomes 0."""
    losses = data.task.compute_losses(predictions, sample.y)
    return losses if data.task.is_classification else np.where(losses > data.zero_tolerance, losses, 0)


def _accumulate_in_place(stages: Array, initial: Array) -> Array:
    """Overwrite `stages` with `initial` plus its cumulative sum on axis 0, where `np.cumsum` is slower."""
    previous = initial
    for stage in stages:
        stage += previous
        previous = stage
    return stages
