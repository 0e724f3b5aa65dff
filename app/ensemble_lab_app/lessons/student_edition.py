"""Build a copy of a course that is safe to publish: no homework answer keys and no excluded columns.

Every file is generated from parsed content, so no comment, skipped line or unused file is carried over.
"""

import os
from pathlib import PurePath

import tomlkit

from ensemble_lab.exceptions import InputError
from ensemble_lab.exported_tables import SCHEMA_SUFFIX, export_table, get_csv_name, parse_exported_table
from ensemble_lab_app.lessons.catalog import LessonCatalog, LessonFile, expand_step
from ensemble_lab_app.lessons.errors import CourseError, raise_errors
from ensemble_lab_app.lessons.files import read_toml
from ensemble_lab_app.lessons.markdown import export_picture
from ensemble_lab_app.lessons.steps import remove_answer_key
from ensemble_lab_app.lessons.tables import CourseTable

_UNUSED_MESSAGE = (
    "no lesson uses it, so it may be private. Move it out of the course or, to publish it, "
    "add the options file {}.toml, which may be empty."
)


def build_student_edition(catalog: LessonCatalog) -> dict[str, bytes]:
    """Return the edition's files by relative path. Raise InputError if the course has any error."""
    files: dict[str, bytes] = {}
    errors = list(catalog.errors)
    raise_errors(errors)
    used_datasets = {step.values.get("dataset") for file in catalog.files for step in file.lesson.steps}
    for name, course_table in catalog.tables.items():
        if name not in used_datasets and not course_table.has_options_file:
            errors.append(
                CourseError(course_table.file_name, None, _UNUSED_MESSAGE.format(course_table.file_name))
            )
        files |= _export_table(course_table, errors)
    for lesson_file in catalog.files:
        files |= _export_pictures(lesson_file, errors)
        files[lesson_file.path.name] = _export_lesson(lesson_file)
    raise_errors(errors)
    return files


def _export_table(course_table: CourseTable, errors: list[CourseError]) -> dict[str, bytes]:
    rows_text, schema_text = export_table(course_table.table)
    try:
        parse_exported_table(rows_text, schema_text)
    except InputError:
        errors.append(
            CourseError(course_table.file_name, None, "its values cannot be written exactly as CSV.")
        )
    csv_name = get_csv_name(course_table.table.name)
    return {csv_name: rows_text.encode(), csv_name + SCHEMA_SUFFIX: schema_text.encode()}


def _export_lesson(lesson_file: LessonFile) -> bytes:
    """Return the lesson's TOML. Only a homework loses its answers, since other lessons display them."""
    content = read_toml(lesson_file.path)
    step_tables = content.pop("step")
    if lesson_file.lesson.is_homework:
        content["student_edition"] = True
        step_tables = [remove_answer_key(expand_step(step_table)) for step_table in step_tables]
    return tomlkit.dumps(content | {"step": step_tables}).encode()


def _export_pictures(lesson_file: LessonFile, errors: list[CourseError]) -> dict[str, bytes]:
    files = {}
    for name in lesson_file.lesson.to_student_copy().pictures:
        relative_path = PurePath(os.path.normpath(name))
        if relative_path.anchor or ".." in PurePath(name).parts:
            message = f"the picture “{name}” needs a path relative to the course's folder, without “..”."
            errors.append(CourseError(lesson_file.path.name, None, message, lesson_file.lesson.name))
        else:
            files[relative_path.as_posix()] = export_picture(lesson_file.path.parent / name)
    return files
