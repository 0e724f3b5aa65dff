"""Configuration from environment variables: the course, lesson directories and the client limit."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from ensemble_lab.utils.formatting import format_count
from ensemble_lab_app.lessons.catalog import LessonCatalog, read_catalog
from ensemble_lab_app.lessons.errors import CourseError

LESSONS_VARIABLE = "ENSEMBLE_LAB_LESSONS"
COURSE_VARIABLE = "ENSEMBLE_LAB_COURSE"
MAX_CLIENTS_VARIABLE = "ENSEMBLE_LAB_MAX_VISITORS"
_DEFAULT_MAX_CLIENTS = 300

_initial_digests: dict[Path | None, dict[str, str]] = {}  # by course directory, then by dataset name
_reported_errors: set[CourseError] = set()


def load_student_catalog() -> LessonCatalog:
    """Return the catalog for a new session, and print the errors that have appeared since the last call.

    Edits to lessons and pictures take effect at once. A table is served only as it was at the first call:
    one that is copied in later may be private, and results are cached under a dataset's name.
    """
    course = get_course_directory()
    catalog = read_catalog(list_lesson_directories(), course, _initial_digests.get(course))
    digests = {name: course_table.table.digest for name, course_table in catalog.tables.items()}
    _initial_digests.setdefault(course, digests)
    for error in catalog.errors:
        if error not in _reported_errors:
            print(f"ensemble-lab: {error}", file=sys.stderr, flush=True)
    _reported_errors.clear()
    _reported_errors.update(catalog.errors)
    return catalog.to_student_copy()


def load_teacher_catalog() -> LessonCatalog:
    return read_catalog(list_lesson_directories(), get_course_directory())


def announce_course() -> None:
    """Print the course's errors and what it publishes. A server calls this as it starts."""
    load_student_catalog()
    for line in describe_published(load_teacher_catalog()):
        print(line, flush=True)


def describe_published(catalog: LessonCatalog) -> Iterator[str]:
    """Yield lines for the teacher: the files that are published, and how each table was read."""
    pictures = dict.fromkeys(name for lesson in catalog.to_student_copy().lessons for name in lesson.pictures)
    file_names = [*(course_table.file_name for course_table in catalog.tables.values()), *pictures]
    if file_names:
        yield f"Published to everyone who can open the lab: {', '.join(file_names)}."
    for name, course_table in catalog.tables.items():
        yield " ".join(
            [f"dataset={name}: {format_count(len(course_table.table.y), 'row')}.", *course_table.notes]
        )


def get_course_directory() -> Path | None:
    directory = os.environ.get(COURSE_VARIABLE)
    return Path(directory) if directory else None


def list_lesson_directories() -> list[Path]:
    directories = os.environ.get(LESSONS_VARIABLE, "").split(os.pathsep)
    return [Path(directory) for directory in directories if directory]


def get_max_clients() -> int:
    return int(os.environ.get(MAX_CLIENTS_VARIABLE, _DEFAULT_MAX_CLIENTS))
