"""The task object: its selection, output encoding, and conversion between scores and errors."""

import math

import numpy as np
import pytest

import ensemble_lab as lab
from ensemble_lab.metrics.task import Classification, Regression


@pytest.mark.parametrize(
    ("dataset", "expected"),
    [("circles", Classification(2)), ("iris", Classification(3)), ("sine", Regression())],
)
def test_a_dataset_has_the_task_of_its_target(dataset, expected):
    assert lab.load(dataset=dataset).task == expected


@pytest.mark.parametrize(
    ("task", "y", "expected"),
    [
        (Regression(), [0.5, 7], [[0.5, 7]]),
        (Classification(2), [1, 0], [[1, 0]]),
        (Classification(3), [2, 0], [[0, 1], [0, 0], [1, 0]]),
    ],
)
def test_encoded_targets_are_predictions_with_no_loss(task, y, expected):
    y = np.array(y, dtype=float)
    encoded = task.encode_targets(y)
    assert encoded.tolist() == expected
    assert len(encoded) == task.n_outputs
    assert task.compute_losses(encoded, y).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("task", "as_error", "expected"),
    [
        (Classification(2), False, "75.0%"),
        (Classification(2), True, "25.0%"),
        (Regression(), False, "0.750"),
        (Regression(), True, "0.750"),
    ],
)
def test_only_an_accuracy_changes_when_shown_as_an_error(task, as_error, expected):
    display = task.get_display(as_error)
    assert display.format_score(0.75) == expected
    assert display.format_score(None) == display.format_score(math.nan) == "–"
