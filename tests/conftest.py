"""Fixtures that run the command line in the test's process."""

import sys

import pytest

from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab_app.cli import main
from ensemble_lab_app.environment import COURSE_VARIABLE


@pytest.fixture
def teacher(monkeypatch, capsys, tmp_path):
    """Yield a function that runs `ensemble-lab` in `tmp_path` and returns its exit status and output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(COURSE_VARIABLE, "")  # the command sets it, and monkeypatch restores it

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["ensemble-lab", *map(str, arguments)])
        status = 0
        try:
            main()
        except SystemExit as exit_request:
            status = exit_request.code
        return status, "".join(capsys.readouterr())

    yield run_command
    course_tables = [name for name, definition in DATASETS.items() if definition.table is not None]
    for name in course_tables:
        DATASETS.remove(name)


@pytest.fixture
def course(teacher, tmp_path):
    """Return the directory of the example course that `ensemble-lab new` writes."""
    assert teacher("new", "course")[0] == 0
    return tmp_path / "course"
