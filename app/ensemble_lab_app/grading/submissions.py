"""Select the homework to grade, and merge each student's files into one set of answers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ensemble_lab.exceptions import InputError
from ensemble_lab.utils.formatting import quote_text
from ensemble_lab_app.grading.submission_files import Submission
from ensemble_lab_app.lessons.answer_changes import check_homework, match_answers
from ensemble_lab_app.lessons.answers import Answer
from ensemble_lab_app.lessons.catalog import Lesson, LessonCatalog
from ensemble_lab_app.settings.students import casefold_id


@dataclass(frozen=True)
class StudentAnswers:
    student: str
    path: str  # of the latest file that holds an answer
    by_step: dict[int, Answer]
    unmatched: dict[str, Answer]  # by title: answers whose question was removed or rewritten
    notes: tuple[str, ...]  # how the student's other files were used


def select_homework(catalog: LessonCatalog, submissions: Sequence[Submission], name: str | None) -> Lesson:
    """Return the homework called `name`, or by default the one that most `submissions` answer."""
    homeworks = {lesson.name: lesson for lesson in catalog.lessons if lesson.is_homework}
    file_counts = Counter(submission.content.homework for submission in submissions)
    name = name or file_counts.most_common(1)[0][0]
    if name not in homeworks:
        raise InputError(
            f"There is no homework {quote_text(name)}, only {', '.join(homeworks)}. "
            "--course names the course's folder, and --homework the homework."
        )
    return homeworks[name]


def merge_by_student(
    lesson: Lesson, submissions: Sequence[Submission], errors: list[str]
) -> list[StudentAnswers]:
    """Group `submissions` by student ID. Append to `errors` those that answer another homework."""
    by_student = defaultdict(list)
    for submission in submissions:
        try:
            check_homework(lesson, submission.content)
        except InputError as error:
            errors.append(f"{submission.path}: {error}")
        else:
            by_student[casefold_id(submission.content.student)].append(submission)
    return [_merge_files(lesson, by_student[student]) for student in sorted(by_student)]


def _merge_files(lesson: Lesson, submissions: Sequence[Submission]) -> StudentAnswers:
    """Take each answer from the latest file that has one: a browser may have lost it in between."""
    *earlier_submissions, latest = sorted(
        submissions, key=lambda submission: (bool(submission.content.answers), submission.content.saved)
    )
    by_step, unmatched = match_answers(lesson, latest.content.answers)
    notes = []
    for path, content in reversed(earlier_submissions):
        earlier = match_answers(lesson, content.answers)
        added_steps = sorted(earlier.by_step.keys() - by_step.keys())
        by_step = earlier.by_step | by_step
        unmatched = earlier.unmatched | unmatched
        replaced_steps = [
            number
            for number, answer in sorted(earlier.by_step.items())
            if answer.value != by_step[number].value
        ]
        if added_steps:
            notes.append(f"{path} has the same ID, and supplied the answer to {_format_steps(added_steps)}.")
        if replaced_steps:
            notes.append(
                f"{path} has the same ID and other answers to {_format_steps(replaced_steps)}, "
                "where a later file was marked."
            )
        if not (added_steps or replaced_steps):
            notes.append(f"{path} has the same ID and {'the same' if content.answers else 'no'} answers.")
    return StudentAnswers(latest.content.student, latest.path, by_step, unmatched, tuple(notes))


def _format_steps(numbers: Sequence[int]) -> str:
    return f"{'step' if len(numbers) == 1 else 'steps'} {', '.join(map(str, numbers))}"
