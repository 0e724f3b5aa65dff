"""Validate a course: compute every step as a student would, and search for each challenge's solution."""

import itertools
import math
import random
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ensemble_lab.exceptions import InputError
from ensemble_lab.utils.formatting import format_count
from ensemble_lab.utils.setting import (
    MultipleChoice,
    Text,
)
from ensemble_lab_app.grading import answer_copying
from ensemble_lab_app.grading.precision import get_reading_error
from ensemble_lab_app.grading.replay import StepReplayer, map_in_parallel
from ensemble_lab_app.lessons.catalog import Lesson, LessonCatalog
from ensemble_lab_app.lessons.errors import CourseError
from ensemble_lab_app.lessons.quantities import Measure
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.ui import controls

_SEARCH_TIMEOUT_SECONDS = 60
_MAX_RESEEDS = 50
_MAX_COMBINATIONS = 100_000
_MAX_RANGE_LENGTH = 2**62  # `random.sample` calls len(), which is limited to a C ssize_t
# Values to try for the free-text settings, whose values cannot be enumerated.
_TEXT_CANDIDATES = {"cut": ["best"], "cuts": [*(",".join(["best"] * count) for count in range(1, 9)), "all"]}

Changes = dict[str, str]  # query values that override a step's settings


class Finding(NamedTuple):
    """The result of checking one step: an error, a note, or nothing if `message` is empty."""

    message: str = ""
    is_error: bool = False


def check_lessons(catalog: LessonCatalog, student_count: int) -> tuple[list[str], list[CourseError]]:
    """Run each step of the teacher's files that loaded, and return notes and errors.

    A homework's numbers and challenges are tried on the data of `student_count` simulated students.
    """
    steps = [
        (file, step_number)
        for file in catalog.files
        for step_number in range(1, len(file.lesson.steps) + 1)
        if not any(error.step == step_number and not file.is_usable for error in file.errors)
    ]
    items = [(file.lesson, step_number, student_count) for file, step_number in steps]
    findings = map_in_parallel(_check_step, LessonCatalog(tables=catalog.tables), items, "step")
    notes, errors = [], []
    for (file, step_number), (message, is_error) in zip(steps, findings, strict=True):
        if is_error:
            errors.append(CourseError(file.path.name, step_number, message, file.lesson.name))
        elif message:
            notes.append(f"{file.lesson.name}, step {step_number}: {message}")
    return notes, [error for error in errors if error not in catalog.errors]


def _check_step(catalog: LessonCatalog, item: tuple[Lesson, int, int]) -> Finding:
    lesson, step_number, student_count = item
    step = lesson.steps[step_number - 1]
    catalog = replace(catalog, lessons=(lesson,))
    students = [f"student-{index + 1}" for index in range(student_count)] if lesson.is_homework else [""]
    replayers = [StepReplayer(catalog, lesson, student) for student in students]
    state = replayers[0].create_state(step_number)
    needs_user_data = (
        state.settings.dataset != state.requested_settings.dataset or state.resolved.dataset.is_drawn
    )
    if needs_user_data and not state.requested_settings.points:
        if lesson.is_homework and (step.measure or (step.goals and not state.resolved.dataset.is_drawn)):
            return Finding("it cannot be marked on data that the student brings.", is_error=True)
        return Finding("not checked, as the student brings the data.")
    try:
        if state.notices:
            raise InputError(" ".join(notice.message for notice in state.notices))
        numbers = replayers[0].compute_numbers(state)
        if step.goals:
            return _check_challenge(replayers, step_number)
        if step.measure:
            if message := step.measure.quantity.find_error(numbers):
                raise InputError(message)
            return _check_number(replayers, step_number, step.measure)
    except InputError as error:
        return Finding(str(error), is_error=True)
    if step.answer_type == "number":
        return Finding("not checked, as a student edition has no answer key.")
    return Finding()


def _check_number(replayers: list[StepReplayer], step_number: int, measure: Measure) -> Finding:
    """Check that every student's view displays `measure` to within its tolerance."""
    quantity = measure.quantity
    expected_values, reading_errors = [], []
    for replayer in _pop_replayers(replayers):
        state = replayer.create_state(step_number)
        view_model = replayer.compute_view_model(state)
        expected = measure.compute_expected(view_model.numbers)
        if expected is None:
            return Finding(f"{quantity.text} cannot be measured{_describe_student(state)}.", is_error=True)
        reading_error = get_reading_error(measure, view_model, state.settings)
        if reading_error is None:
            message = (
                f"the step's cards do not show {quantity.text}{_describe_student(state)}. "
                "Change cards in its link, or ask for a number that they show."
            )
            return Finding(message, is_error=True)
        expected_values.append(expected)
        reading_errors.append(reading_error)

    # A constant, such as a tree's training accuracy of 100%, can be displayed without rounding.
    is_exact = len(set(expected_values)) == 1 and reading_errors[0].is_exact
    bound = 0 if is_exact else max(reading_error.bound for reading_error in reading_errors)
    if not measure.is_close(bound, 0):
        is_proportion = quantity.is_proportion(view_model.numbers)
        min_tolerance = f'"{100 * bound:.3g}%"' if is_proportion else f"{bound:.3g}"
        message = f"the tolerance is finer than the screen can be read. Make it at least {min_tolerance}."
        return Finding(message, is_error=True)
    copying_risk = answer_copying.estimate_number_copying(measure, expected_values)
    if copying_risk:
        value_range = f"{min(expected_values):.4g} to {max(expected_values):.4g}"
        return Finding(f"right answers run from {value_range}; {copying_risk}")
    return Finding(f"the right answer is {expected_values[0]:.4g}.")


def _check_challenge(replayers: list[StepReplayer], step_number: int) -> Finding:
    """Find a solution for every student. Raise InputError if one of them has none."""
    student_count = len(replayers)
    solutions: list[Changes] = []
    copy_results = []  # for each later student, whether the first student's solution passes
    initially_passed_count = 0
    for replayer in _pop_replayers(replayers):
        state = replayer.create_state(step_number)
        if replayer.evaluate_challenge(state).is_passed:
            initially_passed_count += 1
        solution = _find_solution(replayer, state, solutions)
        if solution is None:
            return Finding("not checked: no control wins it, but drawing or pointing on the chart may.")
        if solutions:
            copy_results.append(solution == solutions[0])
        if solution not in solutions:
            solutions.append(solution)

    assignments = ", ".join(f"{key}={value}" for key, value in solutions[0].items())
    copying_risk = answer_copying.estimate_settings_copying(copy_results)
    if copying_risk:
        message = f"all {student_count} students can win, the first with {assignments}; {copying_risk}"
    else:
        message = f"won with {assignments}"
    if initially_passed_count:
        scope = f" for {initially_passed_count} of them" if student_count > 1 else ""
        message = f"{message.removesuffix('.')}. It is already won as it opens{scope}"
    return Finding(f"{message.removesuffix('.')}.")


def _pop_replayers(replayers: list[StepReplayer]) -> Iterator[StepReplayer]:
    """Remove and yield each replayer, so that its cache of fitted trees is freed after use."""
    while replayers:
        yield replayers.pop(0)


def _find_solution(
    replayer: StepReplayer, initial_state: SessionState, known_solutions: list[Changes]
) -> Changes | None:
    """Return values of the free settings that pass the challenge, trying `known_solutions` first.

    If the search fails, return None where drawing or clicking on a chart might pass, and otherwise
    raise InputError.
    """
    assert initial_state.step is not None
    initial_settings = initial_state.requested_settings
    options = {key: _list_control_values(initial_state, key) for key in initial_state.step.free}
    combination_count = math.prod(map(len, options.values()))
    deadline = time.monotonic() + _SEARCH_TIMEOUT_SECONDS
    candidates = itertools.chain(known_solutions, _sample_combinations(options, combination_count))
    # `n_tried` counts the sampled combinations only, so it is at most 0 for `known_solutions`.
    for n_tried, changes in enumerate(candidates, start=1 - len(known_solutions)):
        state = replayer.create_state(initial_settings.step, changes)
        changed_keys = (
            key for key in changes if getattr(state.requested_settings, key) != getattr(initial_settings, key)
        )
        is_reachable = all(map(state.resolved.has_control, changed_keys))
        if is_reachable and replayer.evaluate_challenge(state).is_passed:
            return changes
        if time.monotonic() > deadline and 0 < n_tried < combination_count:
            failure = f"no win was found in {n_tried:,} of its {combination_count:,} settings"
            break
    else:
        failure = f"it cannot be won with any of its {format_count(combination_count, 'setting')}"

    resolved = initial_state.resolved
    if resolved.dataset.is_drawn or any(map(_is_open_ended, options)):
        return None
    control_notes = "".join(
        f" The page has no control for {key}." for key in options if not resolved.has_control(key)
    )
    feedback = replayer.evaluate_challenge(initial_state).text
    raise InputError(
        f"{failure}{_describe_student(initial_state)}.{control_notes} It opens with “{feedback}”"
    )


def _sample_combinations(options: dict[str, list[str]], combination_count: int) -> Iterator[Changes]:
    """Yield combinations of `options` in random order, so that a search that times out is unbiased."""
    indices = range(min(combination_count, _MAX_RANGE_LENGTH))
    for index in random.Random(0).sample(indices, min(combination_count, _MAX_COMBINATIONS)):
        changes = {}
        for key, values in options.items():
            index, value_index = divmod(index, len(values))
            changes[key] = values[value_index]
        yield changes


def _list_control_values(state: SessionState, key: str) -> list[str]:
    """Return the values that the control of setting `key` can take, as query text."""
    setting = PageSettings.schema[key]
    if isinstance(setting, MultipleChoice):
        sizes = range(1, len(setting.options) + 1)
        return [
            ",".join(subset) for size in sizes for subset in itertools.combinations(setting.options, size)
        ]
    if _is_open_ended(key):
        return [getattr(state.requested_settings, key), *_TEXT_CANDIDATES.get(key, ())]
    control = controls.create_control(state.resolved, state.initial_settings, key)
    match control.kind:
        case "button":
            return [
                str(getattr(state.requested_settings, key) + click_count)
                for click_count in range(_MAX_RESEEDS)
            ]
        case "switch":
            return ["0", "1"]
        case "slider" if not control.stops:
            low, high, step = control.scale
            high = high or state.resolved.info.n_train_rows
            return [f"{value:.10g}" for value in np.arange(low, high + step / 2, step)]
    return [*control.thumbnail_options, *control.stops, *(value for value, _ in control.options)]


def _is_open_ended(key: str) -> bool:
    """Return whether setting `key` is free text, such as a drawing or a tree's splits."""
    return type(PageSettings.schema[key]) is Text


def _describe_student(state: SessionState) -> str:
    student = state.requested_settings.student
    return f" on the data of student={student}" if student else ""
