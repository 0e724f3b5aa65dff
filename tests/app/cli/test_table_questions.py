"""Each interface reports an ambiguous table in its own syntax, and accepts the option that it suggests."""

import re
import shlex
import sys

import numpy as np
import pandas as pd
import pytest

import ensemble_lab as lab
from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab.exceptions import InputError
from ensemble_lab.reading import Choices, read_table
from ensemble_lab_app.cli import main
from ensemble_lab_app.lessons.tables import read_tables
from ensemble_lab_app.server.component import Lab
from ensemble_lab_app.standalone import show
from helpers.sessions import Client

ROW_COUNT = 120


def create_frame(**columns):
    rng = np.random.default_rng(0)
    base = {"size": rng.normal(size=ROW_COUNT), "target": rng.integers(2, size=ROW_COUNT)}
    return pd.DataFrame(base | {name: np.resize(values, ROW_COUNT) for name, values in columns.items()})


# The option, its answer, the page's instruction, and a table that raises the question.
QUESTIONS = [
    ("task", "classes", "set “Task” to “Classes”", create_frame(target=range(20))),
    ("decimal", "point", "set “Decimal mark” to “Point: 1.5”", create_frame(size=["1,250", "7", "9"])),
    ("dates", "day-first", "set “Dates” to “Day first”", create_frame(day=["01/02/2024", "03/01/2024"])),
    (
        "unreadable",
        "missing",
        "set “Unreadable cells” to “Read as missing”",
        create_frame(rooms=[*map(str, range(14)), "2-3"]),
    ),
]
parametrize_questions = pytest.mark.parametrize(
    ("key", "value", "instruction", "frame"), QUESTIONS, ids=[row[0] for row in QUESTIONS]
)
LEAKY_FRAME = create_frame().assign(**{"alive, or not": lambda rows: rows.target.map({0: "no", 1: "yes"})})


@pytest.fixture
def run_command(monkeypatch, capsys, tmp_path):
    def run_main(frame, arguments=""):
        path = tmp_path / "sample.csv"
        frame.to_csv(path, index=False)
        argv = ["ensemble-lab", "run", "compare", "trees=2", "--data", str(path), *shlex.split(arguments)]
        monkeypatch.setattr(sys, "argv", argv)
        try:
            main()
        except SystemExit as exit_error:
            assert exit_error.code == 2
        return capsys.readouterr()

    return run_main


@parametrize_questions
def test_the_page_names_a_control_that_answers_the_question(key, value, instruction, frame):
    client = Client("trees=2").upload(frame.to_csv(index=False).encode())
    assert instruction in client.get_slot_text("dialog") and f'data-key="{key}"' in client.slots["dialog"]
    assert client.send_action("choose", key=key, value=value).link["dataset"] == "table"


@parametrize_questions
def test_the_command_line_names_a_flag_that_answers_the_question(run_command, key, value, instruction, frame):
    assert f"add --read {key}={value}" in run_command(frame).err
    assert "Target: “target”" in run_command(frame, f"--read {key}={value}").out


@parametrize_questions
def test_a_course_names_a_line_of_the_options_file(tmp_path, key, value, instruction, frame):
    frame.to_csv(tmp_path / "sample.csv", index=False)
    line = f'{key} = "{value}"'
    errors = []
    assert not read_tables(tmp_path, errors)
    assert re.search(rf"write {line}.* in sample\.csv\.toml\.", errors[0].message)
    (tmp_path / "sample.csv.toml").write_text(line)
    assert "sample" in read_tables(tmp_path, [])
    DATASETS.remove("sample")


@parametrize_questions
def test_python_names_an_argument_that_answers_the_question(key, value, instruction, frame):
    argument = f'task="{value}"' if key == "task" else f'Choices({key}="{value}")'
    with pytest.raises(InputError, match=re.escape(f"pass {argument}")):
        lab.load(data=frame)
    assert lab.load(data=read_table(frame, Choices(**{key: value})).table).classes


def test_task_and_group_are_keywords_of_the_python_calls():
    frame = create_frame(target=range(20), ward=range(12))
    for data in frame, (frame[["size", "ward"]], frame.target):
        dataset = lab.load(data=data, task="classes", group="ward")
        assert (len(dataset.classes), dataset.feature_names) == (20, ("size",))
    notes = lab.compare(data=frame, task="regression", group="ward", trees=2).list_notes()
    assert "(regression)" in notes[0] and any("same “ward”" in note for note in notes)
    with pytest.raises(InputError, match="task and group apply only"):
        lab.compare(dataset="moons", group="ward")


@pytest.mark.slow
def test_task_and_group_are_keywords_of_show_and_lab():
    frame = create_frame(target=range(20), ward=range(12))
    assert show(data=frame, task="regression", group="ward", trees=2, cards="maps").html
    component = Lab(data=frame, task="classes", group="ward", trees=2)
    assert len(component._state.table.classes) == 20 and component._state.table.groups.max() == 11
    component.task = "regression"
    assert component._state.table.classes == ()


def test_the_page_opens_the_dialog_on_leakage():
    client = Client("trees=2").upload(LEAKY_FRAME.to_csv(index=False).encode())
    assert client.get_slot_text("dialog").count("Likely leakage") == 1 and client.link["dataset"] == "table"
    assert "clear the checkbox of “alive, or not”" in client.get_slot_text("dialog")
    assert "leakage" not in client.send_action("column", key="alive, or not", value=0).get_slot_text("dialog")


def test_the_command_line_suggests_a_flag_that_removes_the_leak(run_command):
    flag = re.search(r"Likely leakage.* add (--read .*)\.", run_command(LEAKY_FRAME).out)[1]
    assert "Left out “alive, or not”" in run_command(LEAKY_FRAME, flag).out
