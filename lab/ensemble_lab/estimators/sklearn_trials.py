"""Find the input format that a user's estimator accepts, by trial fits where its tags do not say."""

import weakref

import numpy as np

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.estimators.sklearn_fitting import create_clone_fitter
from ensemble_lab.estimators.sklearn_inputs import (
    InputConverter,
    get_one_hot_columns,
    has_column_labels,
    to_numeric_array,
    to_numeric_frame,
    to_original_frame,
)
from ensemble_lab.estimators.sklearn_inspection import EstimatorProfile
from ensemble_lab.exceptions import InputError

_N_TRIAL_ROWS = 100


def select_converter(profile: EstimatorProfile, data: Dataset) -> InputConverter:
    """Return the conversion to the user's original table, unless the estimator can only fit numbers."""
    features = data.features
    has_labels = has_column_labels(data)
    has_labels_or_levels = has_labels or any(feature.levels for feature in features)
    if profile.is_column_aware:
        return to_original_frame if has_labels_or_levels or data.generator else to_numeric_array

    keeps_labels = profile.has_sub_estimators and has_labels and not get_one_hot_columns(features)
    numeric_converter = to_numeric_frame if keeps_labels else to_numeric_array
    if profile.is_numeric_only or features[0].schema is None or not has_labels_or_levels:
        return numeric_converter

    if profile.selected_converter is not None:
        data_reference, cached_converter = profile.selected_converter
        if data_reference() is data:
            return cached_converter
    converter = _find_working_converter(profile, data, (to_original_frame, numeric_converter))
    profile.selected_converter = weakref.ref(data), converter
    return converter


def can_fit(profile: EstimatorProfile, data: Dataset, sample: Sample, converter: InputConverter) -> bool:
    """Return whether the estimator fits `sample` and predicts its first row without an error."""
    fit_member = create_clone_fitter(profile, data, sample, np.random.PCG64(0), converter)
    try:
        member = fit_member(np.ones(len(sample), dtype=np.intp))
        member.predict(sample.inputs[:1])
    except InputError:
        return False
    return True


def take_trial_rows(data: Dataset) -> Sample:
    """Return the first training rows, which are in random order, and at least one row of each class."""
    row_indices = np.arange(min(_N_TRIAL_ROWS, len(data.train)))
    if data.task.is_classification:
        _, first_row_of_class = np.unique(data.train.y, return_index=True)
        row_indices = np.union1d(row_indices, first_row_of_class)
    return data.train.take(row_indices)


def _find_working_converter(
    profile: EstimatorProfile, data: Dataset, candidates: tuple[InputConverter, ...]
) -> InputConverter:
    """Return the first candidate that fits, since no tag says which dtypes a user's code accepts.

    If none fits, return the first, so that the user sees the error that the original table causes.
    """
    samples = take_trial_rows(data), data.train  # the trial rows may fail only because they are few
    for converter in candidates:
        if any(can_fit(profile, data, sample, converter) for sample in samples):
            return converter
    return candidates[0]
