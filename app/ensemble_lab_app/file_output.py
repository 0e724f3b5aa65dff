"""Write output files atomically."""

import errno
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

BYTE_ORDER_MARK = "\ufeff"  # makes Excel read a CSV file as UTF-8


@contextmanager
def open_atomic_writer(path: Path) -> Iterator[Callable[[str | bytes], None]]:
    """Yield a function that writes to a temporary file, which replaces `path` if the block succeeds.

    Raise OSError on entry if `path` is not writable.
    """
    with _report_write_errors(path):
        # A pipe or a device, such as /dev/stdout, cannot be replaced, so it is written directly.
        is_stream = path.exists() and not path.is_file()
        target_path = path if is_stream else path.resolve()  # preserves a symbolic link
        if target_path.is_file() and not os.access(target_path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        temporary_path = target_path if is_stream else target_path.with_name(f".{uuid.uuid4().hex[:12]}.part")
        file = temporary_path.open("wb", buffering=0)

    def write_content(content: str | bytes) -> None:
        with _report_write_errors(path), open(file.fileno(), "wb", closefd=False) as buffered:
            buffered.write(content.encode() if isinstance(content, str) else content)

    try:
        with file:
            yield write_content
            if not is_stream:
                with _report_write_errors(path):
                    os.fsync(file.fileno())
        if not is_stream:
            with _report_write_errors(path):
                if target_path.exists():
                    shutil.copymode(target_path, temporary_path)
                temporary_path.replace(target_path)
    finally:
        if not is_stream:
            temporary_path.unlink(missing_ok=True)


@contextmanager
def _report_write_errors(path: Path) -> Iterator[None]:
    """Re-raise an OSError with a message that names `path` instead of the temporary file."""
    try:
        yield
    except OSError as error:
        raise OSError(f"Cannot write “{path}”: {error.strerror}.") from None
