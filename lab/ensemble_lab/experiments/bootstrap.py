"""Bootstrap statistics of an ensemble: unique rows, out-of-bag predictions and its members' votes."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ensemble_lab.ensemble.base import Ensemble, PrefixSum, count_draws, predict_each
from ensemble_lab.metrics.scoring import compute_decision_probabilities, to_class_probabilities
from ensemble_lab.utils.arrays import Array, ReadOnly


@dataclass(frozen=True, eq=False)
class MemberPredictions(ReadOnly):
    """The predictions of selected ensemble members at one query point."""

    member_indices: Array  # (n_members,)
    predictions: Array  # (n_outputs, n_members)

    @property
    def mean(self) -> Array:
        """The members' mean prediction, of shape (n_outputs, 1)."""
        return np.asarray(self.predictions.mean(axis=1, keepdims=True))

    @property
    def class_votes(self) -> Array:
        """The votes per class. A member divides its vote according to its class probabilities."""
        return np.asarray(to_class_probabilities(self.predictions).sum(axis=1))

    @property
    def has_whole_votes(self) -> bool:
        """Whether every predicted probability is 0 or 1."""
        return bool(np.isin(self.predictions, (0, 1)).all())


def collect_member_predictions(ensemble: Ensemble, member_indices: Array, point: Array) -> MemberPredictions:
    """Predict the encoded `point`, of shape (1, n_features), with each of one or more members."""
    members = [ensemble.members[index] for index in member_indices]
    predictions = np.array(predict_each(members, point))
    return MemberPredictions(member_indices, predictions[:, :, 0].T)


def find_oob_members(ensemble: Ensemble, n_trees: int, row_index: int) -> Array:
    """Return the indices of those of the first `n_trees` members whose sample omits the training row."""
    return np.flatnonzero(ensemble.get_sample_counts(0, n_trees)[:, row_index] == 0)


def compute_expected_unique_fraction(n_rows: int, max_samples: float = 1) -> float:
    """Return the expected fraction of `n_rows` rows that occur in a bootstrap sample."""
    return 1 - (1 - 1 / n_rows) ** count_draws(n_rows, max_samples)


def compute_unique_fraction_limit(max_samples: float = 1) -> float:
    """Return the limit of `compute_expected_unique_fraction` for many rows: by default 1 - 1/e, or 0.632."""
    return 1 - float(np.exp(-max_samples))


def measure_unique_fraction(ensemble: Ensemble, n_trees: int) -> float:
    """Return the mean fraction of the training rows that occur in the first `n_trees` samples."""
    sample_counts = ensemble.get_sample_counts(0, n_trees)
    return float(np.count_nonzero(sample_counts) / (n_trees * len(ensemble.data.train)))


class OutOfBagPredictions:
    """The out-of-bag prediction of each training row, for any number of the fitted members."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble
        self._sums = PrefixSum(partial(_sum_oob_predictions, ensemble))
        self.dependencies = (ensemble,)

    def compute_confusion_matrix(self, n_trees: int) -> Array:
        """Count the rows that have an out-of-bag vote, by true class and predicted class.

        The shape is (n_classes, n_classes + 1). The last column counts tied votes.
        """
        data = self._ensemble.data
        sums = self._sums.compute_sum(n_trees)
        prediction_sums, vote_counts = sums[:-1], sums[-1]
        has_vote = vote_counts > 0.5  # the counts are floats
        predictions = prediction_sums[:, has_vote] / vote_counts[has_vote]

        is_true_class = to_class_probabilities(data.task.encode_targets(data.train.y[has_vote]))
        is_predicted_class = compute_decision_probabilities(predictions) == 1
        is_tie = ~is_predicted_class.any(axis=0)
        return np.asarray(is_true_class @ np.vstack([is_predicted_class, is_tie]).T, dtype=int)

    @property
    def nbytes(self) -> int:
        return self._sums.nbytes


def _sum_oob_predictions(ensemble: Ensemble, start: int, stop: int) -> Array:
    """Sum the out-of-bag predictions of `members[start:stop]`.

    The shape is (n_outputs + 1, n_rows). The last row holds the number of predictions in each sum.
    """
    X = ensemble.data.train.inputs
    members = ensemble.members[start:stop]
    oob_masks = ensemble.get_sample_counts(start, stop) == 0
    prediction_sum = sum(
        np.where(oob_mask, member.predict(X), 0) for member, oob_mask in zip(members, oob_masks, strict=True)
    )
    return np.vstack([prediction_sum, oob_masks.sum(axis=0)])
