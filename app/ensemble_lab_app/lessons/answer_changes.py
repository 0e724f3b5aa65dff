"""Compare stored answers with the current homework. The page and `mark` report the same changes."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

import numpy as np

from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab.datasets.table import Table
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.exceptions import InputError
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.experiments.results_version import RESULTS_VERSION, list_result_changes
from ensemble_lab.parameter_parsing import format_query, format_setting, parse_query
from ensemble_lab.utils.formatting import quote_text
from ensemble_lab.utils.setting import Effect
from ensemble_lab_app.lessons.answers import MAX_ANSWER_LENGTH, Answer, AnswerContext, AnswersFile
from ensemble_lab_app.lessons.catalog import Lesson
from ensemble_lab_app.lessons.steps import LessonStep
from ensemble_lab_app.settings.parameters import PageSettings
from ensemble_lab_app.settings.query_strings import parse_link
from ensemble_lab_app.settings.students import apply_student_seed
from ensemble_lab_app.settings.validation import ResolvedSettings, resolve_settings
from ensemble_lab_app.views import VIEWS


class MatchedAnswers(NamedTuple):
    by_step: dict[int, Answer]  # by step number
    unmatched: dict[str, Answer]  # by title: answers whose question was removed or rewritten


def create_context(step: LessonStep) -> AnswerContext:
    """Describe `step` using only fields that a student's copy of it has."""
    table = DATASETS[step.values.get("dataset", PageSettings().dataset)].table
    goals = (
        f"{goal.quantity.text} {goal.comparison} {goal.written_bound:g}{'%' if goal.is_percent else ''}"
        for goal in step.goals
    )
    return AnswerContext(
        question=step.prompt.source[:MAX_ANSWER_LENGTH],
        link=urlencode(sorted(_get_step_query(step).items()), safe=","),
        table=_hash_table(table) if table else "",
        goals=", ".join(goals),
        results_version=RESULTS_VERSION,
    )


def match_answers(lesson: Lesson, answers: Mapping[str, Answer]) -> MatchedAnswers:
    """Assign `answers` to questions by title, or by context where only the title has changed."""
    questions = lesson.questions
    numbers_by_title = {step.title: number for number, step in questions.items()}
    by_step = {numbers_by_title[title]: answers[title] for title in answers if title in numbers_by_title}
    unmatched = {}
    for title, answer in answers.items():
        if title in numbers_by_title or answer.is_blank:
            continue
        context = replace(answer.context, results_version=RESULTS_VERSION)
        candidates = [number for number, step in questions.items() if create_context(step) == context]
        if len(candidates) == 1 and candidates[0] not in by_step:
            by_step[candidates[0]] = answer
        else:
            unmatched[title] = answer
    return MatchedAnswers(by_step, unmatched)


def check_homework(lesson: Lesson, answers_file: AnswersFile) -> None:
    """Raise InputError if `answers_file` was downloaded from a homework other than `lesson`."""
    if answers_file.homework != lesson.name:
        raise InputError(f"it answers another homework, {quote_text(answers_file.homework)}.")
    matched = match_answers(lesson, answers_file.answers)
    if answers_file.edition != lesson.edition and matched.unmatched and not matched.by_step:
        raise InputError(f"it answers another course's {quote_text(answers_file.homework)}.")


def list_changes(lesson: Lesson, step: LessonStep, answer: Answer, student: str) -> list[str]:
    """Return one sentence for each change to `step` since `answer` was given."""
    if answer.is_blank:
        return []
    recorded = answer.context
    current = create_context(step)
    changes = []
    if recorded.question not in (None, current.question):
        changes.append(f"The question used to be “{recorded.question}”")
    if step.choices and answer.value not in step.choices:
        changes.append(f"{quote_text(answer.value)} is not among the choices now.")
    if recorded.goals and recorded.goals != current.goals:
        changes.append(f"The goals used to be “{recorded.goals}”.")
    if recorded.link is not None:
        changes += _list_setting_changes(step, recorded.link)
    if recorded.table and current.table and recorded.table != current.table:
        changes.append("The data in the table has changed.")
    if step.is_measured:
        if recorded.edition not in (None, lesson.edition):
            changes.append("The homework's settings or tables have changed since the file was saved.")
        changes += _list_result_changes(step, answer, student)
    return changes


def _get_step_query(step: LessonStep) -> dict[str, str]:
    """Return the step's settings that can change a number, in the form that answers store."""
    schema = PageSettings.schema
    query = format_query(step.written_values, {key: setting.default for key, setting in schema.items()})
    return {
        key: text for key, text in query.items() if schema[key].effect not in (Effect.DISPLAY, Effect.PAGE)
    }


@lru_cache(64)
def _hash_table(table: Table) -> str:
    """Hash names and values only. The hash is stored, so it must not depend on class layout or dtype."""
    names = [table.feature_names, table.levels, table.target, table.classes]
    digest = hashlib.sha256(json.dumps(names).encode())
    for values in (table.X, table.y, table.groups):
        if values is not None:
            digest.update(np.where(np.isnan(values), np.nan, values).astype("<f8").tobytes())
    return digest.hexdigest()[:12]


def _list_setting_changes(step: LessonStep, recorded_link: str) -> list[str]:
    """Describe the settings that differ from `recorded_link`. Skip free ones, which the answer holds."""
    recorded = dict(parse_qsl(recorded_link, keep_blank_values=True))
    current = _get_step_query(step)
    changes = []
    for key, parameter in PageSettings.schema.items():
        if key in step.free or recorded.get(key) == current.get(key):
            continue
        old_text, new_text = (
            query.get(key, format_setting(key, parameter.default)) for query in (recorded, current)
        )
        changes.append(f"{parameter.label} was {quote_text(old_text)} and is now {quote_text(new_text)}.")
    return changes


def _list_result_changes(step: LessonStep, answer: Answer, student: str) -> list[str]:
    """Describe the changes to the engine's results since `answer` was given that affect `step`."""
    version = answer.context.results_version
    if version == RESULTS_VERSION:
        return []
    if version > RESULTS_VERSION:
        return [f"The answer saw version {version} of the lab's numbers, and this lab has {RESULTS_VERSION}."]
    answer_values, _ = parse_query(PageSettings, parse_link(answer.value) if step.goals else {})
    free_values = {key: value for key, value in answer_values.items() if key in step.free}
    settings = apply_student_seed(PageSettings(**step.values).replace(**free_values | {"student": student}))
    try:
        resolved = resolve_settings(settings, VIEWS[settings.view], None).resolved
        n_replicates = settings.replicates if resolved.view.call in ("decompose", "sweep") else 0
        config = create_experiment_config(resolved.settings)
        model_names = _get_model_names(step, resolved)
        changes = list_result_changes(config, model_names, version, n_replicates)
    except InputError:  # the settings give no numbers to compare, which grading reports
        return []
    return [f"The lab's numbers for this question have changed: {change.rstrip('.')}." for change in changes]


def _get_model_names(step: LessonStep, resolved: ResolvedSettings) -> set[str]:
    """Return the models that `step` measures, or all shown models if its `measure` was removed."""
    shown_names = {model.name for model in resolved.models}
    if not step.quantities:
        return shown_names
    model_names: set[str] = set()
    for quantity in step.quantities:
        if quantity.text not in PageSettings.schema:
            model_names |= set(re.findall(r"(\w+)\.", quantity.text)).intersection(MODELS) or shown_names
    return model_names
