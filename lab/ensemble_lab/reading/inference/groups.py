"""Group the rows that must stay together in a split: those of one subject, and duplicates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ensemble_lab.reading.inference.column_names import IdStrength, get_id_strength
from ensemble_lab.reading.inference.duplicates import label_duplicates
from ensemble_lab.reading.inference.encoded_columns import EncodedColumn
from ensemble_lab.reading.messages import ChoiceError, Message, Suggestion
from ensemble_lab.reading.options import NO_GROUP, Choices
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_count, quote_text

MIN_GROUPS = 8
MIN_HIGH_CARDINALITY = 20


class Grouping(NamedTuple):
    groups: Array | None  # a label for each row that has a target, or None if every group has one row
    duplicate_count: int  # the rows that copy an earlier row
    messages: list[Message | str]


def select_subject(
    columns: Sequence[EncodedColumn], target: EncodedColumn, choices: Choices
) -> EncodedColumn | None:
    """Return the chosen or inferred column of subject ids. A column that is left out is also eligible."""
    other_columns = [column for column in columns if column is not target]
    if choices.group is not None:
        return next((column for column in other_columns if column.name == choices.group), None)
    candidates = [
        column
        for column in other_columns
        if is_subject_id(column, columns)
        and column.name not in choices.use
        and _allows_group_split(column, target, is_regression=choices.task == "regression")
    ]
    # Prefer the coarser id: grouping by patient also keeps each visit's rows together.
    return max(
        candidates, key=lambda column: (get_id_strength(column.name), -column.distinct_count), default=None
    )


def is_subject_id(column: EncodedColumn, columns: Sequence[EncodedColumn]) -> bool:
    """Return whether the name and the values suggest a repeated id, even one with under MIN_GROUPS values."""
    strength = get_id_strength(column.name)
    if strength is IdStrength.NONE or not column.is_discrete:
        return False
    group_sizes = np.bincount(column.value_codes[column.is_present])
    group_count = len(group_sizes)
    row_count = len(column.values)
    if group_count < 3 or not 1 < group_sizes.max() <= row_count / 2 or column.is_mostly_missing:
        return False
    if strength is IdStrength.AMBIGUOUS and not _has_subject_evidence(column, columns):
        return False
    if strength in (IdStrength.NOUN, IdStrength.AMBIGUOUS):
        # Words without digits are categories, like the school subjects history and art.
        has_digits = all(any(map(str.isdigit, level)) for level in column.levels)
        is_balanced = bool(group_sizes.max() <= 2 * group_sizes.mean())
        return has_digits and (is_balanced or group_count >= MIN_HIGH_CARDINALITY)
    # A few stores with many rows each are a category. Many orders with a few rows each are subjects.
    if strength is IdStrength.ID:
        return bool(group_count >= max(MIN_GROUPS, min(MIN_HIGH_CARDINALITY, row_count**0.5)))
    if strength is IdStrength.NUMBER:
        return bool(group_count >= max(MIN_HIGH_CARDINALITY, 2 * row_count**0.5))
    return True


def find_groups(
    subject: EncodedColumn | None,
    features: Sequence[EncodedColumn],
    target: EncodedColumn,
    is_regression: bool,
) -> Grouping:
    """Group the rows that have a target by `subject` and by duplication."""
    labelings = []
    messages: list[Message | str] = []
    if subject is not None:
        labelings.append(subject.value_codes[target.is_present])
        messages.append(_describe_subject(subject, _count_groups(labelings)))

    # Class labels are ignored: duplicates can be labelled differently, and rare classes can coincide.
    X = np.column_stack([column.values[target.is_present] for column in features])
    duplicate_labelings = [label_duplicates(X)]
    if is_regression:
        duplicate_labelings.append(label_duplicates(np.column_stack([X, target.present_values])))
    duplicate_count = len(X) - _count_groups(duplicate_labelings)

    if duplicate_count and _count_groups(labelings + duplicate_labelings) < MIN_GROUPS:
        messages.append(
            f"With its copies joined the table has fewer than {MIN_GROUPS} groups of rows, too few to keep "
            "them together. The copies make the scores optimistic."
        )
    elif duplicate_count:
        labelings += duplicate_labelings
        messages.append(
            f"Found {format_count(duplicate_count, 'row')} copying an earlier one. "
            "Copies stay together in training or in testing."
        )
    has_groups = bool(labelings) and _count_groups(labelings) < len(X)
    return Grouping(_merge_labelings(labelings) if has_groups else None, duplicate_count, messages)


def describe_possible_subjects(features: Sequence[EncodedColumn]) -> list[Message]:
    """Return a message for each feature that may be a subject id but was not selected as one."""
    messages = []
    for column in features:
        name, count = column.name, column.distinct_count
        has_repeated_integers = column.is_integer and MIN_GROUPS <= count <= column.present_count / 2
        if count < MIN_GROUPS and is_subject_id(column, features):
            text = (
                f"{quote_text(name)} looks like an id, but {count} groups are too few to hold some out "
                f"({MIN_GROUPS} are needed). It is a feature, so the scores are for these subjects only."
            )
            messages.append(Message(text))
        elif has_repeated_integers and get_id_strength(name) is IdStrength.AMBIGUOUS:
            suggestion = Suggestion("If it identifies a subject with several rows", "group", (name,))
            messages.append(Message(f"{quote_text(name)} is used as a feature.", (suggestion,)))
    return messages


def _describe_subject(subject: EncodedColumn, group_count: int) -> Message:
    """Return the note on grouping by `subject`, or raise ChoiceError if `group_count` is too small."""
    if group_count < MIN_GROUPS:
        raise ChoiceError(
            f"{quote_text(subject.name)} makes {format_count(group_count, 'group')} of rows, and at least "
            f"{MIN_GROUPS} are needed to hold some out.",
            Suggestion("To split row by row", "group", (NO_GROUP,)),
        )
    text = (
        f"Rows with the same {quote_text(subject.name)} stay together in training or in testing "
        f"({format_count(group_count, 'group')}), and it is not a feature."
    )
    return Message(text, (Suggestion("If they are unrelated", "group", (NO_GROUP,)),))


def _has_subject_evidence(column: EncodedColumn, columns: Sequence[EncodedColumn]) -> bool:
    """Return whether the values are codes (T12; 301 to 331), or another column is constant within each."""
    values = column.present_values
    if column.levels or np.ptp(values) < values.min() / 2:
        return True
    other_columns = (other for other in columns if other is not column and other.distinct_count > 1)
    return any(not _varies_within_subjects(other, column) for other in other_columns)


def _allows_group_split(subject: EncodedColumn, target: EncodedColumn, is_regression: bool) -> bool:
    """Return False if there are too few subjects, or if they coincide with the classes."""
    group_count = _count_groups([subject.value_codes[target.is_present]])
    if group_count < MIN_GROUPS:
        return False
    return is_regression or group_count > target.distinct_count or _varies_within_subjects(target, subject)


def _varies_within_subjects(column: EncodedColumn, subject: EncodedColumn) -> bool:
    pairs = np.column_stack([subject.value_codes, column.value_codes])[column.is_present]
    return len(np.unique(pairs, axis=0)) > len(np.unique(pairs[:, 0]))


def _count_groups(labelings: Sequence[Array]) -> int:
    return len(np.unique(_merge_labelings(labelings)))


def _merge_labelings(labelings: Sequence[Array]) -> Array:
    """Return the connected components of rows that share a label other than -1 in any of `labelings`."""
    row_count = len(labelings[0])
    rows = np.arange(row_count)
    # Each row has an edge to the first row with its label.
    neighbors = []
    for labels in labelings:
        _, first_rows, inverse = np.unique(labels, return_index=True, return_inverse=True)
        neighbors.append(np.where(labels < 0, rows, first_rows[inverse]))
    edges = np.tile(rows, len(labelings)), np.concatenate(neighbors)
    graph = coo_array((np.ones(len(edges[0])), edges), shape=(row_count, row_count))
    _, components = connected_components(graph, directed=False)
    return np.asarray(components, dtype=np.int64)
