"""Guess the target by scoring each column's name, position and values."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ensemble_lab.datasets.table import MAX_CLASSES
from ensemble_lab.reading.inference import exclusion
from ensemble_lab.reading.inference.column_names import split_words, suggests_id, suggests_metadata
from ensemble_lab.reading.inference.encoded_columns import EncodedColumn
from ensemble_lab.reading.inference.text_columns import MAX_DISCRETE_VALUES
from ensemble_lab.reading.options import Choices
from ensemble_lab.utils.arrays import Array

EXPLICIT_TARGET_NAMES = ("target", "label", "outcome", "y")  # in order of precedence

LAST_COLUMN_SCORE = 2.0
FIRST_COLUMN_SCORE = 1.0
DISTINCTIVE_SCORE = 2.5  # for the only column of its type, or the only name outside a series
BINARY_SCORE = 0.5
LEADING_BINARY_TEXT_SCORE = 1.25  # replaces BINARY_SCORE for the first column of a table of text
ONLY_COUNT_SCORE = 1.0  # for a last column that alone holds integers
METADATA_SCORE = -3.0
SEX_SCORE = -2.5
SERIES_SCORE = -1.0
MANY_MISSING_SCORE = -1.0

RIVAL_MARGIN = 1.25  # a column that scores this close to the best is a rival
MIN_OUTCOME_NAME_SCORE = 2.5
MIN_DECISIVE_NAME_SCORE = 5.0
MAX_RIVALS = 4

_WORDS_BY_SCORE = {
    8.0: "survived",
    5.5: "target label outcome response diagnosis churn churned attrition default spam fraud",
    5.0: "class species",
    # Events and amounts that are commonly predicted.
    4.0: "survival died death dead disease diabetes stroke cancer malignant approved approval admit admitted "
    "accepted passed purchase purchased bought clicked converted subscribed exited cancelled canceled "
    "readmitted success winner result quality satisfaction variety cultivar "
    "price sales salary wage wages earnings charges revenue profit tip yield mpg strength",
    2.5: "status type kind category direction decision risk grade score rating value cost expenses balance "
    "rent demand count cnt loss",
    1.0: "income rate",
    # Covariates, which are known before the outcome.
    -2.5: "age sex gender race ethnicity region country state city town site location name married "
    "education day days time hour hours week weeks weekday season x dose treatment diet",
    -1.5: "wind temp temperature humidity color colour",
}
_WORD_SCORES = {word: score for score, words in _WORDS_BY_SCORE.items() for word in words.split()}
_STOP_WORDS = {"is", "has", "log", "ln", "final", "total", "flag"}
_COVARIATE_PREFIXES = {"marital", "employment", "smoking", "blood", "previous", "prior"}
_SEX_LEVELS = ({"m", "f"}, {"m", "f", "i"}, {"male", "female"})
_DIGITS = re.compile(r"\d+")


def select_target(
    columns: Sequence[EncodedColumn], reasons: dict[str, str], choices: Choices, has_header: bool
) -> tuple[EncodedColumn | None, tuple[str, ...]]:
    """Return the chosen or the most likely target, and the names of the columns about as likely.

    `reasons` holds each column's exclusion reason. The target is None if `choices.target` is unknown.
    """
    if choices.target is not None or not columns:
        return next((column for column in columns if column.name == choices.target), None), ()
    assigned_names = {*choices.use, *choices.leave_out, choices.group}
    columns = [column for column in columns if column.name not in assigned_names] or columns
    explicit_target = _find_explicit_target(columns, reasons)
    if explicit_target is not None:
        return explicit_target, ()

    candidates = _get_candidates(columns, reasons)
    name_scores = _score_names(candidates) if has_header else np.zeros(len(candidates))
    value_scores = [_score_values(column) for column in candidates]
    scores = _score_positions(candidates) + value_scores + name_scores
    best, *others = np.argsort(scores, kind="stable")[::-1]  # of two equal scores, the later column wins

    margins = np.full(len(candidates), RIVAL_MARGIN)
    if len(candidates) > 2 and name_scores[best] < MIN_DECISIVE_NAME_SCORE:
        margins[name_scores >= MIN_OUTCOME_NAME_SCORE] *= 2
    rivals = [candidates[index].name for index in others if scores[index] >= scores[best] - margins[index]]
    return candidates[best], tuple(rivals[:MAX_RIVALS])


def _find_explicit_target(columns: Sequence[EncodedColumn], reasons: dict[str, str]) -> EncodedColumn | None:
    eligible = {
        column.name.lower(): column
        for column in columns
        if reasons[column.name] not in (exclusion.EMPTY, exclusion.SPLIT)
        and not exclusion.is_unique_text(column)
    }
    has_coordinates = (
        "x" in eligible and "y" in eligible and eligible["y"].distinct_count > MAX_DISCRETE_VALUES
    )
    has_others = any(not reasons[column.name] for name, column in eligible.items() if name not in ("x", "y"))
    if has_coordinates and has_others:
        del eligible["y"]
    return next((eligible[name] for name in EXPLICIT_TARGET_NAMES if name in eligible), None)


def _get_candidates(columns: Sequence[EncodedColumn], reasons: dict[str, str]) -> list[EncodedColumn]:
    """Return the columns that can be the target. A filter that would leave none is skipped."""
    candidates = [column for column in columns if not reasons[column.name]]
    # A constant last column is probably the label of a truncated file, unless class labels precede it.
    # The error "only one class" is then more useful than a model of some feature.
    ends_with_classes = len(candidates) > 1 and _is_class_like(candidates[-1])
    if reasons[columns[-1].name] == exclusion.CONSTANT and not ends_with_classes:
        candidates.append(columns[-1])
    candidates = candidates or list(columns)
    candidates = [column for column in candidates if not column.is_mostly_missing] or candidates

    # Likewise, the last column remains a candidate with too many classes if no other looks like a target.
    *others, last = candidates
    has_other_target = any(column.levels or _is_class_like(column) for column in others)
    is_only_target = not has_other_target and _score_name(last.name) >= 0
    exempt_column = last if len(candidates) <= 2 or is_only_target else None
    within_limit = [
        column for column in candidates if len(column.levels) <= MAX_CLASSES or column is exempt_column
    ]
    return within_limit or candidates


def _score_positions(candidates: Sequence[EncodedColumn]) -> Array:
    """Favour the last and the first column, above all one whose type differs from all the others."""
    indices = [index for index, column in enumerate(candidates) if not _is_metadata(column)]
    if not indices:
        return np.arange(len(candidates)) * LAST_COLUMN_SCORE
    scores = np.full(len(candidates), METADATA_SCORE)
    scores[indices] = 0
    first, last = indices[0], indices[-1]
    if len(indices) <= 2:  # of two columns, the first is the feature
        scores[last] = LAST_COLUMN_SCORE
        return scores

    first_non_covariate = next(
        (index for index in indices if _score_name(candidates[index].name) >= 0), first
    )
    scores[first_non_covariate] = FIRST_COLUMN_SCORE
    scores[last] = LAST_COLUMN_SCORE

    text_indices = [index for index in indices if candidates[index].levels]
    class_indices = [index for index in indices if _is_class_like(candidates[index])]
    if text_indices in ([first], [last]):
        scores[text_indices] += DISTINCTIVE_SCORE
    elif class_indices in ([first], [last]):
        scores[class_indices] += DISTINCTIVE_SCORE
    elif [index for index in indices if candidates[index].is_integer] == [last]:
        scores[last] += ONLY_COUNT_SCORE

    for end, opposite_end in (first, last), (last, first):
        if candidates[end].distinct_count == 2 and candidates[opposite_end].distinct_count > 2:
            is_leading_text = end == first and text_indices == indices
            scores[end] += LEADING_BINARY_TEXT_SCORE if is_leading_text else BINARY_SCORE
    return scores


def _score_values(column: EncodedColumn) -> float:
    if {level.lower() for level in column.levels} in _SEX_LEVELS:
        return SEX_SCORE
    return MANY_MISSING_SCORE if column.missing_count > 0.2 * len(column.values) else 0.0


def _score_names(candidates: Sequence[EncodedColumn]) -> Array:
    """Score each name in the context of the others."""
    word_counts = Counter(word for column in candidates for word in set(split_words(column.name)))
    shared_outcomes = {
        word for word, count in word_counts.items() if count > 1 and _WORD_SCORES.get(word, 0) > 0
    }
    scores = np.array([_score_name(column.name) for column in candidates])
    for index, column in enumerate(candidates):
        words = _get_content_words(column.name)
        if len(words) > 1 and not shared_outcomes.isdisjoint(words):  # PriceA beside PriceB is a feature
            scores[index] = min(scores[index], 1.0)

    patterns = [_DIGITS.sub("#", column.name) for column in candidates]
    pattern_counts = Counter(patterns)
    is_in_series = ["#" in pattern and pattern_counts[pattern] > 1 for pattern in patterns]  # x1, x2, x3
    if is_in_series.count(False) == 1:
        scores += DISTINCTIVE_SCORE
    return np.where(is_in_series, SERIES_SCORE, scores)


def _score_name(name: str) -> float:
    """Score a single word in full, and a word in a compound (SalePrice, price_per_night) at a discount."""
    words = _get_content_words(name)
    word_scores = [_WORD_SCORES.get(word, 0.0) for word in words]
    if not words:
        return 0.0
    if len(words) == 1:
        is_transformed_outcome = word_scores[0] > 2 and split_words(name)[0] in ("log", "ln")
        return word_scores[0] - 1.5 if is_transformed_outcome else word_scores[0]
    if words[-1] == "class":  # "ticket class" and "job class" are usually features
        return 1.5
    if words[0] in _COVARIATE_PREFIXES:
        return -1.0
    last_word_score = word_scores[-1]
    if last_word_score < 0:
        return last_word_score / 2
    return max(last_word_score - 1.5, max(word_scores) - 2.5, 0.0)


def _get_content_words(name: str) -> list[str]:
    return [word for word in split_words(name) if word not in _STOP_WORDS]


def _is_metadata(column: EncodedColumn) -> bool:
    is_code = suggests_id(column.name) and _score_name(column.name) <= 0
    return column.feature.is_date or suggests_metadata(column.name) or is_code


def _is_class_like(column: EncodedColumn) -> bool:
    max_count = MAX_CLASSES if column.levels else MAX_DISCRETE_VALUES
    return column.is_discrete and 2 <= column.distinct_count <= min(max_count, column.present_count / 2)
