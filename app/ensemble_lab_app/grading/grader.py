"""Grade the current version of a homework by recomputing each answer on the student's own data."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ensemble_lab.exceptions import InputError
from ensemble_lab.utils.formatting import quote_text
from ensemble_lab_app.grading import answer_copying
from ensemble_lab_app.grading.replay import StepReplayer, map_in_parallel
from ensemble_lab_app.grading.submissions import StudentAnswers
from ensemble_lab_app.lessons.answer_changes import list_changes
from ensemble_lab_app.lessons.answers import Answer
from ensemble_lab_app.lessons.catalog import Lesson, LessonCatalog
from ensemble_lab_app.lessons.quantities import parse_typed_number
from ensemble_lab_app.lessons.steps import LessonStep
from ensemble_lab_app.settings.query_strings import parse_link

_COPY_TRIAL_COUNT = 20  # students on whose data each challenge's most common answer is replayed


class GradedAnswer(NamedTuple):
    value: str  # the student's answer
    is_correct: bool = False
    expected: float | None = None  # the computed number
    note: str = ""
    changes: tuple[str, ...] = ()  # changes to the question since it was answered
    copy_passes: bool | None = None  # whether the most common answer passes on this data; None if not tried


@dataclass(frozen=True)
class GradedStudent:
    answers: StudentAnswers
    graded_answers: dict[int, GradedAnswer]  # by step number

    @property
    def notes(self) -> list[str]:
        notes = list(self.answers.notes)
        for step_number, graded_answer in self.graded_answers.items():
            if graded_answer.changes:
                notes.append(
                    f"Step {step_number} changed after it was answered. {' '.join(graded_answer.changes)}"
                )
            if graded_answer.note:
                notes.append(f"Step {step_number}: {graded_answer.note}")
        return notes + [
            f"No question is called {quote_text(title)} now, so that answer was not marked."
            for title in self.answers.unmatched
        ]


def grade_students(
    catalog: LessonCatalog, lesson: Lesson, students: Sequence[StudentAnswers]
) -> list[GradedStudent]:
    """Grade `students` in parallel, and replay each challenge's most common answer on other students."""
    copied_values: dict[str, dict[int, str]] = {answers.student: {} for answers in students}
    for step_number, step in lesson.questions.items():
        values = {
            answers.student: answers.by_step[step_number].value
            for answers in students
            if step_number in answers.by_step
        }
        if step.goals and values:
            most_common = Counter(values.values()).most_common(1)[0][0]
            author = next(student for student, value in values.items() if value == most_common)
            classmates = [student for student in copied_values if student != author]
            for student in classmates[:_COPY_TRIAL_COUNT]:
                copied_values[student][step_number] = most_common
    jobs = [(answers, copied_values[answers.student]) for answers in students]
    return map_in_parallel(_grade_student, replace(catalog, lessons=(lesson,)), jobs, "student")


def estimate_copying(
    step_number: int, step: LessonStep, graded_students: Sequence[GradedStudent]
) -> answer_copying.CopyingRisk | None:
    graded_answers = [student.graded_answers[step_number] for student in graded_students]
    if step.measure:
        expected = [
            graded_answer.expected for graded_answer in graded_answers if graded_answer.expected is not None
        ]
        return answer_copying.estimate_number_copying(step.measure, expected)
    return answer_copying.estimate_settings_copying(
        [
            graded_answer.copy_passes
            for graded_answer in graded_answers
            if graded_answer.copy_passes is not None
        ]
    )


def _grade_student(catalog: LessonCatalog, job: tuple[StudentAnswers, Mapping[int, str]]) -> GradedStudent:
    (lesson,) = catalog.lessons
    answers, copied_values = job
    replayer = StepReplayer(catalog, lesson, answers.student)
    graded_answers = {}
    for step_number, step in lesson.questions.items():
        answer = answers.by_step.get(step_number, Answer(""))
        graded_answer = _grade_answer(replayer, step_number, step, answer.value)
        if copied_value := copied_values.get(step_number):
            graded_copy = graded_answer
            if copied_value != answer.value:
                graded_copy = _grade_answer(replayer, step_number, step, copied_value)
            graded_answer = graded_answer._replace(copy_passes=graded_copy.is_correct)
        changes = list_changes(lesson, step, answer, answers.student)
        graded_answers[step_number] = graded_answer._replace(changes=tuple(changes))
    return GradedStudent(answers, graded_answers)


def _grade_answer(replayer: StepReplayer, step_number: int, step: LessonStep, value: str) -> GradedAnswer:
    if step.measure:
        return _grade_number(replayer, step_number, step, value)
    if not value or step.answer_type == "text":
        return GradedAnswer(value)
    if step.answer_type == "choice":
        return GradedAnswer(value, value == step.choices[step.answer - 1])
    return _grade_challenge(replayer, step_number, value)


def _grade_challenge(replayer: StepReplayer, step_number: int, value: str) -> GradedAnswer:
    try:
        state = replayer.create_state(step_number, parse_link(value))
        step_notices = replayer.create_state(step_number).notices
        if notices := [notice for notice in state.notices if notice not in step_notices]:
            return GradedAnswer(
                value, note=f"the page cannot have saved these settings. {notices[0].message}"
            )
        evaluation = replayer.evaluate_challenge(state)
    except Exception as error:  # one student's settings must not stop the grading of the others
        return GradedAnswer(value, note=f"the saved settings could not be replayed ({type(error).__name__}).")
    note = "" if evaluation.is_passed else f"the saved settings do not win. {evaluation.text}"
    return GradedAnswer(value, evaluation.is_passed, note=note)


def _grade_number(replayer: StepReplayer, step_number: int, step: LessonStep, value: str) -> GradedAnswer:
    assert step.measure is not None
    try:
        numbers = replayer.compute_numbers(replayer.create_state(step_number))
    except InputError as error:
        return GradedAnswer(value, note=f"this student's data gives no right answer. {error}")
    expected = step.measure.compute_expected(numbers)
    if expected is None:
        return GradedAnswer(value, note="this student's data gives no right answer.")
    note = f"{quote_text(value)} is not a number." if value and not parse_typed_number(value) else ""
    return GradedAnswer(value, step.measure.accepts_answer(value, numbers), expected, note)
