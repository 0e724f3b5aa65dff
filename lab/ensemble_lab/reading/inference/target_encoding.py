"""Infer the task, and encode the target as class indices or as amounts."""

from dataclasses import replace

import numpy as np

from ensemble_lab.datasets.table import MAX_CLASSES, MIN_ROWS
from ensemble_lab.reading.formats.layout import TableLayout
from ensemble_lab.reading.inference.column_names import suggests_classes
from ensemble_lab.reading.inference.encoded_columns import EncodedColumn, encode_column
from ensemble_lab.reading.inference.number_parsing import PLAIN_NUMBER
from ensemble_lab.reading.inference.text_columns import MAX_DISCRETE_VALUES
from ensemble_lab.reading.messages import ChoiceError, Suggestion
from ensemble_lab.reading.options import Choices, Task
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_count, format_list, quote_text

_OTHER_TARGET = Suggestion("To predict another column", "target")


def select_task(target: EncodedColumn, requested: Task) -> Task:
    """Return the `requested` or the inferred task, or "auto" if the values may be classes or amounts."""
    if requested != "auto":
        return requested
    if target.levels or target.distinct_count <= 2:
        return "classes"
    if not target.is_integer or target.distinct_count > min(MAX_CLASSES, target.present_count / 2):
        return "regression"
    if target.distinct_count <= MAX_DISCRETE_VALUES or suggests_classes(target.name):
        return "classes"
    values, counts = np.unique(target.present_values, return_counts=True)
    is_consecutive = values[0] in (0, 1) and values[-1] - values[0] + 1 == len(values)
    is_balanced = counts.min() >= counts.mean() / 3  # counts and scores have thin tails
    return "auto" if is_consecutive and (is_balanced or target.name.lower() == "target") else "regression"


def restore_text_labels(target: EncodedColumn, choices: Choices, layout: TableLayout) -> EncodedColumn:
    """Encode a numeric class column as text if it holds a word: beside 1 and 2, "other" is a third class."""
    source = target.source
    if source is None or not source.is_numeric or not source.is_unreadable.any():
        return target
    has_few_texts = np.count_nonzero(~source.is_missing) <= MAX_DISCRETE_VALUES
    if has_few_texts and select_task(target, choices.task) == "classes":
        return encode_column(replace(source, is_numeric=False), choices, layout)
    return target


def encode_target(target: EncodedColumn, task: Task) -> tuple[Array, tuple[str, ...]]:
    """Return `y` for the rows that have a target, and the class names."""
    name = quote_text(target.name)
    if target.present_count < MIN_ROWS:
        raise ChoiceError(
            f"The table has {format_count(target.present_count, 'row')} with a value for {name}, "
            f"and at least {MIN_ROWS} are needed.",
            _OTHER_TARGET,
        )
    values, class_indices = np.unique(target.present_values, return_inverse=True)
    if len(values) == 1:
        noun = "class" if task == "classes" else "value"
        class_names = _get_class_names(target, values)
        raise ChoiceError(
            f"The target {name} has only one {noun}, {format_list(class_names)}.", _OTHER_TARGET
        )
    if task == "auto":
        raise ChoiceError(
            f"The target {name} holds the integers {values[0]:g} to {values[-1]:g}, which may be "
            f"{len(values)} classes or an amount.",
            Suggestion("To say which", "task", ("classes", "regression")),
        )
    if task == "regression":
        return _get_amounts(target), ()
    if len(values) > MAX_CLASSES:
        as_regression = Suggestion("To predict it as an amount", "task", ("regression",))
        raise ChoiceError(
            f"The target {name} has {len(values):,} different values, and at most {MAX_CLASSES} classes "
            "can be shown.",
            _OTHER_TARGET if target.levels else as_regression,
        )
    return class_indices.astype(np.float64), _get_class_names(target, values)


def _get_amounts(target: EncodedColumn) -> Array:
    """Return the target's values for regression. The levels of a Categorical may be numbers."""
    if not target.levels:
        return target.present_values
    words = [level for level in target.levels if not PLAIN_NUMBER.fullmatch(level) or "," in level]
    if words or target.source:
        raise ChoiceError(
            f"Regression needs numbers, but {quote_text(target.name)} holds text "
            f"({format_list(words or target.levels, 3)}).",
            Suggestion("To classify it", "task", ("classes",)),
        )
    amount_by_level = np.array(target.levels, dtype=float)
    return np.asarray(amount_by_level[target.present_values.astype(int)])


def _get_class_names(target: EncodedColumn, values: Array) -> tuple[str, ...]:
    if target.levels:
        return target.levels
    source = target.source
    if source and source.unit:  # keep the original text, such as "2nd"
        first_rows = [np.argmax(target.values == value) for value in values]
        return tuple(source.texts[source.codes[row]] for row in first_rows)
    return tuple(map(target.feature.format_value, values.tolist()))
