"""A course's tables. `heart.csv` becomes `dataset=heart`, read as `heart.csv.toml` says."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from ensemble_lab.datasets.registry import DATASETS, register_table
from ensemble_lab.datasets.table import Table
from ensemble_lab.exceptions import InputError
from ensemble_lab.exported_tables import SCHEMA_SUFFIX, get_schema_path, read_exported_table
from ensemble_lab.reading import Choices
from ensemble_lab.reading.messages import format_literals
from ensemble_lab_app.lessons.errors import CourseError
from ensemble_lab_app.lessons.files import get_file_version, read_toml
from ensemble_lab_app.lessons.table_options import (
    find_misnamed_options,
    get_options_path,
    get_stem,
    has_options_file,
    has_options_name,
    is_table,
    may_apply_to,
    read_options,
)

_RESTART_MESSAGE = "it was added or changed after the lab started, and is not published until a restart."


@dataclass(frozen=True)
class CourseTable:
    """A table that a course publishes. `choices` is None for an exported table.

    `notes` are the reader's, for the teacher only: they quote skipped lines and malformed rows.
    """

    table: Table
    choices: Choices | None
    file_name: str
    notes: tuple[str, ...] = ()
    has_options_file: bool = False


def read_tables(
    directory: Path, errors: list[CourseError], allowed_digests: Mapping[str, str] | None = None
) -> dict[str, CourseTable]:
    """Return the tables that no error affects, and make them this process's only course datasets.

    If `allowed_digests` is given, a table must have the digest that it lists under the table's name.
    """
    misnamed_paths = find_misnamed_options(directory)
    errors += [CourseError(path.name, None, _describe_misnamed(path)) for path in misnamed_paths]
    tables: dict[str, CourseTable] = {}
    names: set[str] = set()
    for path in sorted(filter(is_table, directory.glob("*"))):
        name = re.sub(r"[^\w.-]+", "_", path.stem.lower())
        candidate_names = [other.name for other in misnamed_paths if may_apply_to(other, path)]
        result: CourseTable | CourseError
        if name in names or (name in DATASETS and DATASETS[name].table is None):
            message = f"there already is a dataset called “{name}”. Rename the file."
            result = CourseError(path.name, None, message)
        elif candidate_names:
            message = f"it is not published, since {candidate_names[0]} may hold its options."
            result = CourseError(path.name, None, message)
        else:
            versions = map(get_file_version, (path, get_options_path(path), get_schema_path(path)))
            result = _read_table(path, tuple(versions))
        names.add(name)
        if isinstance(result, CourseError):
            errors.append(result)
        elif allowed_digests is not None and allowed_digests.get(name) != result.table.digest:
            errors.append(CourseError(path.name, None, _RESTART_MESSAGE))
        else:
            tables[name] = result
    for path in sorted(directory.glob(f"[!.]*{SCHEMA_SUFFIX}")):
        table_path = path.with_name(path.name.removesuffix(SCHEMA_SUFFIX))
        if is_table(table_path) and not table_path.exists():
            errors.append(CourseError(path.name, None, f"there is no {table_path.name}."))
    for name, course_table in list(tables.items()):
        originals = (other for other in tables.values() if _exposes_excluded_columns(course_table, other))
        original = next(originals, None)
        if original:
            message = (
                f"it is not published, since it has columns that the options of {original.file_name} leave "
                "out. Delete it, or give it an options file of its own."
            )
            errors.append(CourseError(course_table.file_name, None, message))
            del tables[name]
    _register_tables(tables)
    return tables


def _exposes_excluded_columns(copy: CourseTable, original: CourseTable) -> bool:
    """Return whether `copy` has no options, and has the columns of `original` along with an excluded one."""
    if copy.has_options_file or original.choices is None:
        return False
    copy_columns = {*copy.table.feature_names, copy.table.target}
    excluded_columns = {*original.choices.leave_out, original.choices.group}
    return copy_columns >= set(original.table.feature_names) and not copy_columns.isdisjoint(excluded_columns)


def _describe_misnamed(path: Path) -> str:
    try:
        if path.suffix == ".toml":
            read_toml(path)
    except InputError as error:
        return str(error)
    if has_options_name(path) and path.suffix == ".toml":
        return f"there is no {path.stem}."
    return (
        "it is neither a lesson nor a table's options file. "
        f"Options go in a file named after their table, such as {get_stem(path)}.csv.toml."
    )


@lru_cache(64)
def _read_table(path: Path, _versions: object) -> CourseTable | CourseError:
    """Read a table. Return an error instead of raising it, so that it is cached too.

    A server calls this for every session. `_versions` is only part of the cache key.
    """
    try:
        choices = read_options(path)
    except InputError as error:
        return CourseError(get_options_path(path).name, None, str(error))
    try:
        if get_schema_path(path).exists():
            if has_options_file(path):
                raise InputError("a student edition's table takes no options. Put them in the course.")
            return CourseTable(read_exported_table(path), None, path.name)
        from ensemble_lab.reading import read_table  # imports pandas

        format_option = partial(_format_option, get_options_path(path).name)
        table = read_table(path, choices, format_option=format_option).table
    except InputError as error:
        return CourseError(path.name, None, str(error))
    assert table is not None
    return CourseTable(replace(table, notes=()), choices, path.name, table.notes, has_options_file(path))


def _format_option(file_name: str, key: str, values: Sequence[str]) -> str:
    lines = [f"{key} = {literal}" for literal in format_literals(key, values)]
    return f"write {' or '.join(lines)} in {file_name}"


def _register_tables(tables: Mapping[str, CourseTable]) -> None:
    for name in [name for name, dataset in DATASETS.items() if dataset.table and name not in tables]:
        DATASETS.remove(name)
    for name, course_table in tables.items():
        if name not in DATASETS or DATASETS[name].table != course_table.table:
            register_table(name, course_table.table)
