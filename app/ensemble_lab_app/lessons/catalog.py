"""Read and validate lesson files (TOML), and collect them in a catalog."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ensemble_lab.datasets.registry import DATASETS, register_table
from ensemble_lab.exceptions import InputError
from ensemble_lab_app.assets import STATIC_DIRECTORY
from ensemble_lab_app.lessons.dry_run import find_unknown_quantities
from ensemble_lab_app.lessons.errors import CourseError
from ensemble_lab_app.lessons.files import get_file_version, read_toml
from ensemble_lab_app.lessons.steps import STEP_KEYS, KeyTypes, LessonStep, check_keys, read_step
from ensemble_lab_app.lessons.table_options import find_misnamed_options, has_options_name
from ensemble_lab_app.lessons.tables import CourseTable, read_tables
from ensemble_lab_app.lessons.text import PlainTextRenderer

MAX_STEP_COUNT = 500
_BUILT_IN_DIRECTORY = STATIC_DIRECTORY / "lessons"
_LESSON_KEYS: KeyTypes = {
    "title": (str,),
    "summary": (str,),
    "step": (list,),
    **dict.fromkeys(("homework", "markdown", "student_edition"), (bool,)),
}


@dataclass(frozen=True)
class Lesson:
    name: str
    title: str
    summary: str
    steps: tuple[LessonStep, ...]
    number: int | None = None
    is_homework: bool = False
    edition: str = ""  # changes when a homework's data or settings do
    has_answer_key: bool = True

    @property
    def questions(self) -> dict[int, LessonStep]:
        """The steps that take an answer, by step number."""
        return {number: step for number, step in enumerate(self.steps, 1) if step.kind}

    @property
    def pictures(self) -> list[str]:
        """The relative paths of the pictures that the steps embed."""
        return list(dict.fromkeys(name for step in self.steps for name in step.pictures))

    def to_student_copy(self) -> Lesson:
        if not self.is_homework:
            return self
        return replace(self, steps=tuple(step.remove_answer() for step in self.steps), has_answer_key=False)


class LessonFile(NamedTuple):
    """The result of reading one file.

    If `is_usable` is false, `lesson` is for `check` only, and has an empty step for each invalid one.
    """

    path: Path
    lesson: Lesson
    errors: tuple[CourseError, ...]
    is_usable: bool


@dataclass(frozen=True)
class LessonCatalog:
    lessons: tuple[Lesson, ...] = ()
    errors: tuple[CourseError, ...] = ()
    tables: Mapping[str, CourseTable] = field(default_factory=dict)
    unavailable_names: frozenset[str] = frozenset()  # of unusable files; these never resolve
    files: tuple[LessonFile, ...] = ()  # the files that are not built in

    def find_lesson(self, name: str) -> Lesson | None:
        """Return the lesson with this name or, failing that, with this number, or None."""
        if name in self.unavailable_names:
            return None
        return next((lesson for lesson in self.lessons if lesson.name == name), None) or self._find_by_number(
            name
        )

    def get_adjacent_lesson(self, lesson: Lesson, offset: int = 1) -> Lesson | None:
        return None if lesson.number is None else self._find_by_number(str(lesson.number + offset))

    def to_student_copy(self) -> LessonCatalog:
        """Return only what students may see: no answer keys, errors, paths or notes on tables."""
        return LessonCatalog(
            lessons=tuple(lesson.to_student_copy() for lesson in self.lessons),
            tables={name: replace(table, notes=()) for name, table in self.tables.items()},
            unavailable_names=self.unavailable_names,
        )

    def drop_withdrawn_tables(self) -> LessonCatalog:
        """Drop the tables that are no longer registered, and their lessons. Return self if there are none."""
        withdrawn = self.tables.keys() - DATASETS.keys()
        if not withdrawn:
            return self
        names = {
            lesson.name
            for lesson in self.lessons
            if any(step.values.get("dataset") in withdrawn for step in lesson.steps)
        }
        return replace(
            self,
            lessons=tuple(lesson for lesson in self.lessons if lesson.name not in names),
            tables={name: table for name, table in self.tables.items() if name not in withdrawn},
            unavailable_names=self.unavailable_names | names,
        )

    def register_tables(self) -> None:
        """Register the tables as datasets, in a process other than the one that read the files."""
        for name, course_table in self.tables.items():
            register_table(name, course_table.table)

    def _find_by_number(self, number: str) -> Lesson | None:
        by_number = {str(lesson.number): lesson for lesson in self.lessons if lesson.number is not None}
        return by_number.get(number)


def read_catalog(
    directories: Iterable[Path] = (),
    course: Path | None = None,
    allowed_digests: Mapping[str, str] | None = None,
) -> LessonCatalog:
    """Read the built-in numbered lessons, those in `directories` and `course`, then the rest.

    Links hold these numbers, so a new built-in lesson gets none, and an unusable file keeps its own.
    `allowed_digests` is passed to `read_tables`.
    """
    errors: list[CourseError] = []
    tables = read_tables(course, errors, allowed_digests) if course else {}
    numbered_files = list(
        _read_directory(_BUILT_IN_DIRECTORY, _BUILT_IN_DIRECTORY.glob("[0-9]*.toml"), errors)
    )
    teacher_files = [
        file
        for directory in directories
        for file in _read_directory(directory, directory.glob("[!.]*.toml"), errors)
    ]
    unavailable_names = set()
    if course:
        paths = {path for path in course.glob("[!.]*.toml") if not has_options_name(path)}
        misnamed_paths = paths.intersection(find_misnamed_options(course))
        teacher_files += _read_directory(course, paths - misnamed_paths, errors, is_course=True)
        unavailable_names = {get_lesson_name(path) for path in misnamed_paths}
    unavailable_names |= {file.lesson.name for file in teacher_files if not file.is_usable}
    by_name = {file.lesson.name: file.lesson for file in (*numbered_files, *teacher_files)}
    lessons = [replace(lesson, number=number) for number, lesson in enumerate(by_name.values())]
    unnumbered_files = _read_directory(_BUILT_IN_DIRECTORY, _BUILT_IN_DIRECTORY.glob("[a-z]*.toml"), errors)
    lessons += [file.lesson for file in unnumbered_files if file.lesson.name not in by_name]
    available = tuple(lesson for lesson in lessons if lesson.name not in unavailable_names)
    return LessonCatalog(available, tuple(errors), tables, frozenset(unavailable_names), tuple(teacher_files))


def get_lesson_name(path: Path) -> str:
    return re.sub(r"^\d+-", "", path.stem)


def expand_step(step_table: dict[str, Any]) -> dict[str, Any]:
    """Return a step's TOML table with `from` replaced by the keys of the step that it names."""
    overrides = {key: value for key, value in step_table.items() if key != "from"}
    return (_read_built_in_step(step_table["from"]) if "from" in step_table else {}) | overrides


def _read_directory(
    directory: Path, paths: Iterable[Path], errors: list[CourseError], is_course: bool = False
) -> Iterator[LessonFile]:
    if not directory.is_dir():
        errors.append(CourseError(directory.name, None, "this folder does not exist."))
    first_paths: dict[str, Path] = {}
    for path in sorted(paths):
        file = _read_if_changed(path, is_course)
        errors += file.errors
        name = file.lesson.name
        first_path = first_paths.setdefault(name, path)
        if first_path != path:
            message = f"it hides {first_path.name}, as both are “{name}”. Rename one."
            errors.append(CourseError(path.name, None, message, name))
        yield file


class _CacheEntry(NamedTuple):
    file: LessonFile
    file_versions: dict[Path, object]
    table_digests: dict[str, str]


_CACHE: dict[tuple[Path, bool], _CacheEntry] = {}


def _read_if_changed(path: Path, is_course: bool) -> LessonFile:
    """Return the lesson at `path`, from the cache if its dependencies are unchanged.

    A lesson depends on its file, its pictures and, unless it is built in, the course's tables.
    """
    datasets = () if path.parent == _BUILT_IN_DIRECTORY else DATASETS.values()
    table_digests = {dataset.name: dataset.table.digest for dataset in datasets if dataset.table}
    entry = _CACHE.get((path, is_course))
    if (
        entry is None
        or entry.table_digests != table_digests
        or any(get_file_version(source) != version for source, version in entry.file_versions.items())
    ):
        file_versions: dict[Path, object] = {path: get_file_version(path)}
        file, picture_paths = _read_file(path, is_course)
        file_versions = {picture: get_file_version(picture) for picture in picture_paths} | file_versions
        entry = _CACHE[path, is_course] = _CacheEntry(file, file_versions, table_digests)
    return entry.file


def _read_file(path: Path, is_course: bool) -> tuple[LessonFile, list[Path]]:
    """Return the lesson with all its errors, and the paths of the pictures that it names."""
    name = get_lesson_name(path)
    try:
        content = read_toml(path)
        check_keys(content, _LESSON_KEYS, ("title", "step"))
        if len(content["step"]) > MAX_STEP_COUNT:
            raise InputError(f"it has more than the limit of {MAX_STEP_COUNT} steps.")
    except InputError as error:
        file_error = CourseError(path.name, None, str(error), name)
        return LessonFile(path, Lesson(name, "", "", ()), (file_error,), is_usable=False), []
    is_homework = content.get("homework", False)
    renderer = _create_renderer(path, content.get("markdown", is_course))
    has_answer_key = not (is_homework and content.get("student_edition", False))
    is_built_in = path.parent == _BUILT_IN_DIRECTORY
    steps = []
    errors = []
    is_usable = True
    for number, step_table in enumerate(content["step"], 1):
        try:
            check_keys(step_table, STEP_KEYS)
            step = read_step(expand_step(step_table), renderer, is_homework, has_answer_key)
            messages = [] if is_built_in else find_unknown_quantities(step)  # tests check the built-in ones
        except InputError as error:
            step = read_step({"title": f"Step {number}"}, renderer, is_homework)
            messages = [str(error)]
            is_usable = False
        steps.append(step)
        distinct_messages = dict.fromkeys([*renderer.errors, *messages])
        errors += [CourseError(path.name, number, message, name) for message in distinct_messages]
        renderer.errors.clear()
    title_counts = Counter(step.title for step in steps if step.kind and is_homework)
    duplicate_titles = [title for title, count in title_counts.items() if count > 1]
    for title in duplicate_titles:
        message = f"answers are filed by title, and several questions are called “{title}”."
        errors.append(CourseError(path.name, None, message, name))
        is_usable = False
    lesson = Lesson(
        name=name,
        title=content["title"],
        summary=content.get("summary", ""),
        steps=tuple(steps),
        is_homework=is_homework,
        edition=_compute_edition(steps),
        has_answer_key=has_answer_key,
    )
    picture_paths = [path.parent / picture for picture in renderer.dependencies]
    return LessonFile(path, lesson, tuple(errors), is_usable), picture_paths


def _create_renderer(path: Path, is_markdown: bool) -> PlainTextRenderer:
    if not is_markdown:
        return PlainTextRenderer()
    from ensemble_lab_app.lessons.markdown import MarkdownRenderer  # the static site lacks its dependencies

    return MarkdownRenderer(path.parent)


def _compute_edition(steps: list[LessonStep]) -> str:
    """Hash the settings and tables of the measured steps. Answers files store this value."""
    measured_steps = sorted((step for step in steps if step.is_measured), key=lambda step: step.title)
    tables = (DATASETS[step.values["dataset"]].table for step in measured_steps if "dataset" in step.values)
    hashed_values = (
        [sorted(step.written_values.items()) for step in measured_steps],
        [table.digest for table in tables if table],
    )
    return hashlib.sha256(repr(hashed_values).encode()).hexdigest()[:12]


def _read_built_in_step(reference: str) -> dict[str, Any]:
    """Return the TOML table of the step that `reference` names, such as "bagging 2"."""
    name, _, step_number = reference.partition(" ")
    for path in _BUILT_IN_DIRECTORY.glob("[0-9]*.toml"):
        if get_lesson_name(path) == name:
            step_tables: list[dict[str, Any]] = read_toml(path)["step"]
            for number, step_table in enumerate(step_tables, 1):
                if str(number) == step_number:
                    return step_table
    raise InputError(f"from must name a built-in lesson and step, such as “bagging 2”, not “{reference}”.")
