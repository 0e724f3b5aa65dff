"""Read answers files from a directory or a zip. A file that cannot be used is reported and skipped."""

import io
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ensemble_lab.exceptions import InputError
from ensemble_lab_app.lessons.answers import FILE_TOO_LARGE, MAX_FILE_BYTES, AnswersFile

# An entry of a zip, with all that is nested in it, may unpack to this multiple of its compressed size.
# The limit applies to each entry alone, so that one student's zip cannot exhaust the class's.
_MAX_EXPANSION_RATIO = 100
_MIN_UNPACKED_LIMIT = 64 * 2**10
_MAX_UNPACKED_LIMIT = 16 * 2**20
_MAX_NESTED_FILE_COUNT = 1_000
_MAX_ARCHIVE_SUBMISSION_COUNT = 10_000
_MAX_ARCHIVE_SUBMISSION_BYTES = 128 * 2**20


class Submission(NamedTuple):
    path: str  # relative to the directory or zip that `mark` was given
    content: AnswersFile


@dataclass
class ReadResult:
    submissions: list[Submission] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # one for each skipped file, starting with its path
    submission_bytes: int = 0

    def add_file(self, path: str, content: bytes) -> None:
        self.submissions.append(Submission(path, AnswersFile.from_json(content)))
        self.submission_bytes += len(content)

    def extend(self, other: ReadResult) -> None:
        self.submissions += other.submissions
        self.errors += other.errors
        self.submission_bytes += other.submission_bytes

    @contextmanager
    def record_errors(self, path: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.errors.append(f"{path}: {error}")
        except Exception as error:  # each compression method raises its own exception types
            self.errors.append(f"{path}: it is damaged, or cannot be opened ({error}).")


def read_submissions(source: Path, excluded_paths: Collection[Path] = ()) -> ReadResult:
    """Read `source`: a directory, a zip whose entries may be zips, or one answers file."""
    if not source.exists():
        raise InputError(f"There is no folder or file “{source}”.")
    root = source if source.is_dir() else source.parent
    paths = sorted(source.rglob("*")) if source.is_dir() else [source]
    result = ReadResult()
    for path in paths:
        relative_path = path.relative_to(root).as_posix()
        if not path.is_file() or path.resolve() in excluded_paths or _is_system_file(relative_path):
            continue
        with result.record_errors(relative_path):
            if _is_zip(relative_path):
                result.extend(_read_archive(path, relative_path))
            else:
                _check_file_size(path.stat().st_size)
                result.add_file(relative_path, path.read_bytes())
    return result


def _read_archive(path: Path, relative_path: str) -> ReadResult:
    result = ReadResult()
    with zipfile.ZipFile(path) as archive:
        entries = _list_files(archive)
        if sum(entry.compress_size for entry in entries) > path.stat().st_size:
            raise InputError("it is damaged: its entries declare more compressed bytes than it has.")
        for entry in entries:
            entry_path = f"{relative_path}/{entry.filename}"
            with result.record_errors(entry_path):
                _check_file_size(entry.file_size)
                _check_expansion(entry.file_size, entry.compress_size)
                content = _read_entry(archive, entry)
                if _is_zip(entry.filename):
                    result.extend(_read_nested_archive(content, entry_path, entry.compress_size))
                else:
                    result.add_file(entry_path, content)
            _check_archive_totals(result)
    return result


def _read_nested_archive(content: bytes, path: str, compressed_size: int) -> ReadResult:
    """Read a student's own zip. Zips inside it are not opened."""
    result = ReadResult()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        entries = _list_files(archive)
        if len(entries) > _MAX_NESTED_FILE_COUNT:
            raise InputError(
                f"it holds {len(entries):,} files, and the limit for a zip in a zip is "
                f"{_MAX_NESTED_FILE_COUNT:,}."
            )
        unpacked_size = sum(entry.file_size for entry in entries if entry.file_size <= MAX_FILE_BYTES)
        _check_expansion(unpacked_size, compressed_size)
        for entry in entries:
            entry_path = f"{path}/{entry.filename}"
            with result.record_errors(entry_path):
                _check_file_size(entry.file_size)
                result.add_file(entry_path, _read_entry(archive, entry))
    return result


def _read_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """Decompress `entry` up to its declared size, which may be false. `ZipFile.read` has no such limit."""
    with archive.open(entry) as file:
        return file.read(entry.file_size)


def _check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(FILE_TOO_LARGE)


def _check_expansion(unpacked_size: int, compressed_size: int) -> None:
    limit = min(max(_MAX_EXPANSION_RATIO * compressed_size, _MIN_UNPACKED_LIMIT), _MAX_UNPACKED_LIMIT)
    if unpacked_size > limit:
        raise InputError(
            f"it unpacks from {compressed_size:,} to {unpacked_size:,} bytes. The limit is "
            f"{_MAX_EXPANSION_RATIO} times the compressed size, "
            f"and at most {_MAX_UNPACKED_LIMIT // 2**20} MB."
        )


def _check_archive_totals(result: ReadResult) -> None:
    if (
        len(result.submissions) > _MAX_ARCHIVE_SUBMISSION_COUNT
        or result.submission_bytes > _MAX_ARCHIVE_SUBMISSION_BYTES
    ):
        raise InputError(
            f"it exceeds the limit for one zip, which is {_MAX_ARCHIVE_SUBMISSION_COUNT:,} answers files "
            f"and {_MAX_ARCHIVE_SUBMISSION_BYTES // 2**20} MB of answers."
        )


def _list_files(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [entry for entry in archive.infolist() if not (entry.is_dir() or _is_system_file(entry.filename))]


def _is_zip(path: str) -> bool:
    return path.lower().endswith(".zip")


def _is_system_file(path: str) -> bool:
    """Return whether `path` is hidden, or is metadata that macOS or Windows adds to directories."""
    parts = PurePosixPath(path).parts
    return any(part.startswith(".") or part in ("__MACOSX", "Thumbs.db", "desktop.ini") for part in parts)
