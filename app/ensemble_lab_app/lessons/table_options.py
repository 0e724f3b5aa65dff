"""A table's options file, such as `heart.csv.toml`, and files that were meant to be one.

An options file that is not applied would publish the columns in its `leave_out`.
"""

import os
import re
from dataclasses import fields
from functools import lru_cache
from pathlib import Path

from ensemble_lab.exceptions import InputError
from ensemble_lab.reading import Choices
from ensemble_lab_app.lessons.files import MAX_TOML_BYTES, get_file_version, read_prefix, read_toml
from ensemble_lab_app.lessons.steps import check_keys

_TABLE_SUFFIXES = (".csv", ".tsv", ".arff", ".xlsx")  # a .txt file is more often a note than a table
_OPTION_KEYS = {field.name: (list, str) if field.default == () else (str,) for field in fields(Choices)}
_LESSON_LINE = re.compile(rb"^[^\w\n]*+(title[^\w\n=]*+=|step[ \t]*+\])", re.MULTILINE)
_EXCLUSION_LINE = re.compile(rb"^[^\w\n]*+(leave.?out|group[^\w\n=:]*+[=:])", re.MULTILINE | re.I)


def is_table(path: Path) -> bool:
    """Return whether `path` names a table. A name that starts with ~ is an Excel lock file."""
    return path.suffix.lower() in _TABLE_SUFFIXES and not path.name.startswith((".", "~"))


def get_options_path(table_path: Path) -> Path:
    return table_path.with_name(f"{table_path.name}.toml")


def has_options_file(table_path: Path) -> bool:
    return os.path.lexists(get_options_path(table_path))


def has_options_name(toml_path: Path) -> bool:
    return is_table(toml_path.with_suffix(""))


def read_options(table_path: Path) -> Choices:
    if not has_options_file(table_path):
        return Choices()
    options = read_toml(get_options_path(table_path))
    check_keys(options, _OPTION_KEYS)
    return Choices(**options)


def find_misnamed_options(directory: Path) -> list[Path]:
    """Return the files in `directory` that hold options, but under a name that applies to no table."""
    paths = sorted(directory.glob("[!.]*"))
    table_paths = list(filter(is_table, paths))
    table_stems = set(map(get_stem, table_paths))
    stems_without_options = {get_stem(path) for path in table_paths if not has_options_file(path)}

    def is_misnamed(path: Path) -> bool:
        if path.suffix != ".toml":  # such as heart.csv.toml.txt
            is_candidate = get_stem(path) in stems_without_options and not is_table(path)
            return is_candidate and bool(_EXCLUSION_LINE.search(_read_raw_text(path)))
        if has_options_name(path):
            return not path.with_suffix("").exists()
        return _holds_options(path, get_stem(path) in table_stems, get_file_version(path))

    return list(filter(is_misnamed, paths))


def may_apply_to(misnamed_path: Path, table_path: Path) -> bool:
    """Return whether a misnamed options file may have been meant for this table."""
    return not has_options_file(table_path) or get_stem(misnamed_path) == get_stem(table_path)


def get_stem(path: Path) -> str:
    """Return the name without any of its suffixes, in lower case."""
    return path.name.partition(".")[0].casefold()


@lru_cache(256)
def _holds_options(path: Path, has_table_stem: bool, _version: object) -> bool:
    """Return whether a TOML file is options and not a lesson. Invalid TOML is classified by its lines."""
    try:
        keys = read_toml(path).keys()
    except InputError:
        text = _read_raw_text(path)
        return not _LESSON_LINE.search(text) and (has_table_stem or bool(_EXCLUSION_LINE.search(text)))
    return bool(keys) and "step" not in keys and ("title" not in keys or not keys.isdisjoint(_OPTION_KEYS))


def _read_raw_text(path: Path) -> bytes:
    """Return the start of a file, without the zero bytes of UTF-16. Empty if it cannot be read."""
    try:
        return read_prefix(path, MAX_TOML_BYTES).replace(b"\0", b"")
    except InputError:
        return b""
