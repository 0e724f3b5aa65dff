"""Read a course's TOML files, within limits on size and nesting."""

import re
import tomllib
from pathlib import Path
from typing import Any

from ensemble_lab.exceptions import InputError
from ensemble_lab.reading.options import MEGABYTE
from ensemble_lab_app.lessons.text import BACKSLASH_ADVICE

MAX_TOML_BYTES = MEGABYTE
MAX_NESTING_DEPTH = 16

_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
# tomllib's memory is quadratic in the parts of a dotted key, so long keys are rejected before parsing.
_LONG_DOTTED_KEY = re.compile(rf"(?:^|[\[{{,])(?:[ \t]*+{_KEY_PART}[ \t]*+\.){{{MAX_NESTING_DEPTH}}}", re.M)
_NESTING_MESSAGE = f"its lists or tables are nested deeper than the limit of {MAX_NESTING_DEPTH} levels."


def read_toml(path: Path) -> dict[str, Any]:
    """Parse a TOML file. Raise InputError if it is unreadable, invalid or over a limit."""
    content = read_prefix(path, MAX_TOML_BYTES + 1)
    if len(content) > MAX_TOML_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_TOML_BYTES // MEGABYTE} MB.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text. Save it with the encoding UTF-8.") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if _LONG_DOTTED_KEY.search(text):
        raise InputError(_NESTING_MESSAGE)
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        is_invalid_escape = "\\" in text[max(0, error.pos - 2) : error.pos]
        raise InputError(f"{error}. {BACKSLASH_ADVICE}" if is_invalid_escape else str(error)) from None
    except RecursionError:
        raise InputError(_NESTING_MESSAGE) from None
    except ValueError:  # from int(), past its limit on digits
        raise InputError("it holds a number with too many digits.") from None
    _check_nesting(document)
    return document


def read_prefix(path: Path, byte_count: int) -> bytes:
    """Return the first `byte_count` bytes of a regular file. Raise InputError if it cannot be read."""
    if not path.is_file():
        raise InputError("it is not a file.")
    try:
        with path.open("rb") as file:
            return file.read(byte_count)
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}.") from None


def _check_nesting(document: dict[str, Any]) -> None:
    containers: list[Any] = [document]
    for _ in range(MAX_NESTING_DEPTH):
        children = (
            container.values() if isinstance(container, dict) else container for container in containers
        )
        containers = [child for values in children for child in values if isinstance(child, dict | list)]
    if containers:
        raise InputError(_NESTING_MESSAGE)


def get_file_version(path: Path) -> tuple[int, int, int] | None:
    """Return a cache key that changes when the file does, or None if the file is missing."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size
