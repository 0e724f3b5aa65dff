"""The commands for a course: `new`, `check`, `student-edition`, `mark` and `sheet`."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Collection
from pathlib import Path

from ensemble_lab.exceptions import InputError
from ensemble_lab.utils.formatting import format_count, quote_text
from ensemble_lab_app.assets import STATIC_DIRECTORY
from ensemble_lab_app.environment import describe_published, get_course_directory, load_teacher_catalog
from ensemble_lab_app.file_output import BYTE_ORDER_MARK, open_atomic_writer
from ensemble_lab_app.grading import reports
from ensemble_lab_app.grading.checking import check_lessons
from ensemble_lab_app.grading.grader import grade_students
from ensemble_lab_app.grading.submission_files import read_submissions
from ensemble_lab_app.grading.submissions import merge_by_student, select_homework
from ensemble_lab_app.lessons.catalog import Lesson, LessonCatalog, LessonFile, read_catalog
from ensemble_lab_app.lessons.errors import raise_errors
from ensemble_lab_app.lessons.question_sheet import render_question_sheet
from ensemble_lab_app.lessons.student_edition import build_student_edition
from ensemble_lab_app.static_site.files import MANIFEST_NAME, list_written_files, write_files


def create_course(arguments: Namespace) -> None:
    output_directory: Path = arguments.output_directory
    if output_directory.exists() and (not output_directory.is_dir() or any(output_directory.glob("[!.]*"))):
        raise InputError(f"“{output_directory}” is not empty. Name a new folder.")
    output_directory.mkdir(parents=True, exist_ok=True)
    for path in (STATIC_DIRECTORY / "example-course").iterdir():
        shutil.copyfile(path, output_directory / path.name)
    print(
        f"Wrote an example course to {output_directory}: a lesson, a homework, a table and a picture.\n"
        "A course's tables and pictures are published to everyone who can open the lab.\n"
        f'To try it: ensemble-lab serve --course "{output_directory}"\n'
        f'After editing: ensemble-lab check "{output_directory}"'
    )


def check_course(arguments: Namespace) -> None:
    if arguments.student_count < 1:
        raise InputError(f"--students must be at least 1, got {arguments.student_count}.")
    catalog = load_teacher_catalog()
    if not (catalog.files or catalog.tables or catalog.errors):
        raise InputError(f"“{arguments.course}” holds no lesson and no table.")
    notes, step_errors = check_lessons(catalog, arguments.student_count)
    errors = [*catalog.errors, *step_errors]
    _print_lines(*describe_published(catalog), *notes, *(f"FAULT {error}" for error in errors))
    step_count = sum(len(file.lesson.steps) for file in catalog.files)
    counts = (
        format_count(len(catalog.files), "lesson"),
        format_count(step_count, "step"),
        format_count(len(errors), "fault"),
    )
    _print_lines(f"{', '.join(counts)}.")
    if errors:
        sys.exit(1)


def write_student_edition(arguments: Namespace) -> None:
    course, output_directory = get_course_directory(), arguments.output
    assert course is not None
    catalog = read_catalog(course=course)
    if not (catalog.files or catalog.tables or catalog.errors):
        raise InputError(f"“{arguments.course}” holds no lesson and no table.")
    files = build_student_edition(catalog)
    _check_output_directory(output_directory)
    write_files(output_directory, files)
    _print_lines(
        *describe_published(catalog),
        f"Wrote the student edition to {output_directory}, with no excluded columns.",
        *map(_describe_answer_keys, (file for file in catalog.files if file.lesson.questions)),
        f'Keep "{arguments.course}" private, and mark against it.',
    )


def _describe_answer_keys(file: LessonFile) -> str:
    if file.lesson.is_homework:
        return f"{file.path.name}: its answer keys are removed."
    return f"{file.path.name}: its answers are PUBLIC. If it is a homework, put homework = true at its top."


def _check_output_directory(directory: Path) -> None:
    """Raise InputError unless `directory` holds only hidden files and an earlier student edition.

    Everything in it will be published.
    """
    if directory.exists() and not directory.is_dir():
        raise InputError(f"“{directory}” is a file. Name a folder for the student edition.")
    generated_paths = {*list_written_files(directory), MANIFEST_NAME}
    for path in sorted(directory.glob("[!.]*")):
        for file in path.rglob("[!.]*") if path.is_dir() else [path]:
            if not file.is_dir() and file.relative_to(directory).as_posix() not in generated_paths:
                raise InputError(f"“{file}” was not written by this command. Name a new or empty folder.")


def grade_submissions(arguments: Namespace) -> None:
    marks_path: Path = arguments.output
    written_answers_path = marks_path.with_name(f"{marks_path.stem}-written.html")
    _check_marks_path(marks_path, arguments.answers_path)
    catalog = load_teacher_catalog()
    read_result = read_submissions(
        arguments.answers_path, (marks_path.resolve(), written_answers_path.resolve())
    )
    students = []
    if read_result.submissions:
        answered_names = {submission.content.homework for submission in read_result.submissions}
        _check_answer_keys(catalog, {arguments.homework} if arguments.homework else answered_names)
        lesson = select_homework(catalog, read_result.submissions, arguments.homework)
        students = merge_by_student(lesson, read_result.submissions, read_result.errors)
    _print_lines(*(f"Not marked: {error}" for error in read_result.errors))
    if not students:
        raise InputError(f"“{arguments.answers_path}” holds no answers to mark.")
    with open_atomic_writer(marks_path) as write:
        graded_students = grade_students(catalog, lesson, students)
        write(BYTE_ORDER_MARK + reports.format_marks_csv(lesson, graded_students))
    _print_lines(
        *(f"{student.answers.path}: {note}" for student in graded_students for note in student.notes)
    )
    _print_lines(*reports.format_summary(lesson, graded_students))
    _print_lines(f"Wrote marks for {format_count(len(graded_students), 'student')} to {marks_path}.")
    if reports.has_written_answers(lesson, graded_students):
        with open_atomic_writer(written_answers_path) as write:
            write(reports.render_written_answers(lesson, graded_students))
        _print_lines(f"Their written answers are set out in {written_answers_path}.")


def write_question_sheet(arguments: Namespace) -> None:
    catalog = load_teacher_catalog()
    _check_answer_keys(catalog, arguments.lesson_names)
    lessons = _select_lessons(catalog, arguments.lesson_names)
    with open_atomic_writer(arguments.output) as write:
        write(render_question_sheet(lessons))
    _print_lines(
        f"Wrote the questions and answers of {format_count(len(lessons), 'lesson')} to {arguments.output}."
    )


def _select_lessons(catalog: LessonCatalog, names: Collection[str]) -> list[Lesson]:
    """Return the named lessons or, if `names` is empty, all that are not homework."""
    if not names:
        return [lesson for lesson in catalog.lessons if not lesson.is_homework]
    lessons = []
    for name in names:
        lesson = catalog.find_lesson(name)
        if lesson is None:
            raise InputError(f"There is no lesson {quote_text(name)}.")
        lessons.append(lesson)
    return lessons


def _check_answer_keys(catalog: LessonCatalog, names: Collection[str]) -> None:
    """Raise InputError for an error in a table or in the named lessons (all, if `names` is empty).

    A named lesson from a student edition is refused too.
    """
    raise_errors([error for error in catalog.errors if not names or error.lesson_name in (None, *names)])
    for lesson in filter(None, map(catalog.find_lesson, names)):
        if not lesson.has_answer_key:
            raise InputError(
                f"{quote_text(lesson.name)} is from a student edition, which has no answer keys. "
                "Give --course the folder that it was written from."
            )


def _check_marks_path(marks_path: Path, answers_path: Path) -> None:
    """Raise InputError if a file at `marks_path` would be published or could overwrite submissions."""
    course = get_course_directory()
    if course and marks_path.resolve().parent == course.resolve():
        raise InputError(
            f"--output “{marks_path}” is in the course's folder, whose tables are published. "
            "Write the marks somewhere else."
        )
    if marks_path.resolve() == answers_path.resolve() or marks_path.suffix.lower() in (".json", ".zip"):
        raise InputError(f"--output must name a CSV file and must not overwrite answers, got “{marks_path}”.")


def _print_lines(*lines: str) -> None:
    """Print `lines` without control characters, since they quote students' file names and answers."""
    for line in lines:
        print("".join(character if character.isprintable() else " " for character in line))


COMMANDS = {
    "new": create_course,
    "check": check_course,
    "mark": grade_submissions,
    "sheet": write_question_sheet,
    "student-edition": write_student_edition,
}
