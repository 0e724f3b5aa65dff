"""Errors in a course's files. They can quote answer keys and private cells, so only teachers see them."""

from collections.abc import Sequence
from dataclasses import dataclass

from ensemble_lab.exceptions import InputError


@dataclass(frozen=True)
class CourseError:
    """An error in one file. `step` counts from 1, and is None for an error in the whole file.

    `lesson_name` is set if the error affects that lesson alone.
    """

    file: str
    step: int | None
    message: str
    lesson_name: str | None = None

    def __str__(self) -> str:
        location = self.file if self.step is None else f"{self.file}: step {self.step}"
        return f"{location}: {self.message}"


def raise_errors(errors: Sequence[CourseError]) -> None:
    """Stop a command before it writes anything, unless `errors` is empty."""
    if errors:
        raise InputError("\n".join(["Nothing was written. Fix these errors first:", *map(str, errors)]))
