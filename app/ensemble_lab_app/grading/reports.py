"""The outputs of grading: a gradebook CSV, a page of written answers, and a summary for the terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

from ensemble_lab.datasets.csv_export import format_csv
from ensemble_lab.utils.formatting import format_count
from ensemble_lab_app.assets import render_template
from ensemble_lab_app.grading.grader import GradedStudent, estimate_copying
from ensemble_lab_app.lessons.catalog import Lesson
from ensemble_lab_app.lessons.steps import LessonStep


def format_marks_csv(lesson: Lesson, graded_students: Sequence[GradedStudent]) -> str:
    rows = [_create_row(lesson, student) for student in graded_students]
    return format_csv(list(rows[0]), (row.values() for row in rows))


def has_written_answers(lesson: Lesson, graded_students: Sequence[GradedStudent]) -> bool:
    return bool(_get_written_questions(lesson)) or any(
        student.answers.unmatched for student in graded_students
    )


def render_written_answers(lesson: Lesson, graded_students: Sequence[GradedStudent]) -> str:
    titles = dict.fromkeys(title for student in graded_students for title in student.answers.unmatched)
    questions = _get_written_questions(lesson)
    return render_template(
        "written.html",
        lesson=lesson,
        questions=questions,
        unmatched_titles=titles,
        graded_students=graded_students,
    )


def format_summary(lesson: Lesson, graded_students: Sequence[GradedStudent]) -> Iterator[str]:
    """Yield one line for each question, then warnings about marks that need a manual review."""
    for number, step in lesson.questions.items():
        yield f"{number}. {step.title}: {_summarize_question(number, step, graded_students)}"
    review_count = sum(1 for student in graded_students if _list_review_items(lesson, student))
    if review_count:
        yield (
            f"Review {format_count(review_count, 'student')} by hand: a question changed after it was "
            "answered, and the answer got no marks. The column “review” says which."
        )
    unverified_count = sum(1 for student in graded_students if _has_unverified_zero(lesson, student))
    if unverified_count:
        yield (
            f"{format_count(unverified_count, 'student')} lost marks on answers given in an earlier version "
            "of the lab, which did not record each answer's settings. If you changed a link or a table after "
            "students began, mark again with the earlier course folder and compare."
        )


def _summarize_question(number: int, step: LessonStep, graded_students: Sequence[GradedStudent]) -> str:
    graded_answers = [student.graded_answers[number] for student in graded_students]
    if step.answer_type == "text":
        answered_count = sum(1 for answer in graded_answers if answer.value)
        return f"{answered_count} to read."
    correct_count = sum(1 for answer in graded_answers if answer.is_correct)
    if step.choices:
        return f"{correct_count} right; the answer is the same for everyone."
    copying_risk = estimate_copying(number, step, graded_students)
    return f"{correct_count} right; {copying_risk}" if copying_risk else f"{correct_count} right."


def _create_row(lesson: Lesson, student: GradedStudent) -> dict[str, Any]:
    """Return a student's CSV row, starting with the columns that a gradebook imports.

    Written answers are included as text, for the teacher to grade.
    """
    graded_answers = student.graded_answers
    scored_questions = _get_scored_questions(lesson)
    marks = {
        number: step.marks if graded_answers[number].is_correct else 0
        for number, step in scored_questions.items()
    }
    row: dict[str, Any] = {
        "student": student.answers.student,
        "total": f"{sum(marks.values()):g}",
        "out of": f"{sum(step.marks for step in scored_questions.values()):g}",
    }
    for number, step in scored_questions.items():
        row[f"{number}. {step.title}"] = f"{marks[number]:g}"
    for number, step in _get_written_questions(lesson).items():
        row[f"{number}. {step.title}"] = graded_answers[number].value
    for number, step in scored_questions.items():
        row[f"{number} given"] = graded_answers[number].value
        if step.measure:
            expected = graded_answers[number].expected
            row[f"{number} right"] = None if expected is None else float(f"{expected:.6g}")
    unmatched = (f"{title}: {answer.value}" for title, answer in student.answers.unmatched.items())
    return row | {
        "file": student.answers.path,
        "notes": " ".join(student.notes),
        "review": "; ".join(_list_review_items(lesson, student)),
        "other answers": "\n\n".join(unmatched),
    }


def _list_review_items(lesson: Lesson, student: GradedStudent) -> list[str]:
    """Return the questions on which a change to the homework may have cost `student` marks."""
    changed = [
        f"{number}. {step.title}"
        for number, step in _get_scored_questions(lesson).items()
        if student.graded_answers[number].changes and not student.graded_answers[number].is_correct
    ]
    return [*changed, *student.answers.unmatched]


def _has_unverified_zero(lesson: Lesson, student: GradedStudent) -> bool:
    """Return whether a wrong answer has no recorded link, so that a change cannot be ruled out."""
    return any(
        answer.context.link is None
        and lesson.questions[number].is_measured
        and not (student.graded_answers[number].is_correct or student.graded_answers[number].changes)
        for number, answer in student.answers.by_step.items()
    )


def _get_scored_questions(lesson: Lesson) -> dict[int, LessonStep]:
    return {number: step for number, step in lesson.questions.items() if step.answer_type != "text"}


def _get_written_questions(lesson: Lesson) -> dict[int, LessonStep]:
    return {number: step for number, step in lesson.questions.items() if step.answer_type == "text"}
