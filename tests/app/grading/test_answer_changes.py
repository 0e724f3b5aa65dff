"""The notes to the student and the teacher when a homework, table or result changed after an answer.

`released/` holds two answers files and the localStorage of a Chromium session with format version 1.
"""

import csv
import json
import re
from pathlib import Path

import joblib
import pytest

from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab.experiments.results_version import RESULTS_VERSION
from ensemble_lab_app.lessons.catalog import read_catalog
from helpers.students import Student

VERSION_1_DIRECTORY = Path(__file__).with_name("released")
ESSAY = "Ring the <b>inactive</b> ones first."


@pytest.fixture
def grade_file(teacher):
    def run_mark_command(content, course="course"):
        Path("answers.json").write_bytes(content)
        with joblib.parallel_config(backend="sequential"):
            status, output = teacher("mark", "answers.json", "--course", course, "-o", "marks.csv")
        assert status == 0, output
        with open("marks.csv", encoding="utf-8-sig", newline="") as file:
            (row,) = csv.DictReader(file)
        return row, output

    return run_mark_command


def open_homework(course, storage, link="lesson=week1&student=ann"):
    """Read `course` as a restarted server does."""
    for name in [name for name, dataset in DATASETS.items() if dataset.table is not None]:
        DATASETS.remove(name)
    return Student(link, read_catalog(course=course).to_student_copy(), storage)


def read_forest_score(student):
    return re.search(r'id="card-forest".*?([\d.]+%)', student.slots["view"], re.DOTALL)[1]


def replace_text(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def read_version_1_storage():
    return json.loads((VERSION_1_DIRECTORY / "local-storage.json").read_text(encoding="utf-8"))


@pytest.fixture
def storage(course):
    """A browser's storage after every question of the example homework was answered correctly."""
    student = open_homework(course, {})
    student.send_reply(read_forest_score(student)).set_settings(step="2").send_reply("Variance")
    student.set_settings(step="3", trees="28").set_settings(step="4").send_reply(ESSAY)
    return student.storage


def test_a_changed_link_is_reported_and_grading_uses_the_current_link(course, storage, grade_file):
    replace_text(course / "2-week1.toml", "trees=20&cards=maps", "trees=1&cards=maps")
    student = open_homework(course, storage)
    change = "Trees was “20” and is now “1”."
    assert f"This question has changed since you answered it. {change}" in student.get_slot_text("lesson")
    assert "Step 1 changed after you answered" in student.set_settings(step="4").get_slot_text("lesson")
    row, output = grade_file(student.download_file())
    assert (row["total"], row["review"]) == ("2", "1. Your forest")
    assert row["notes"] == f"Step 1 changed after it was answered. {change}"
    assert f"answers.json: {row['notes']}" in output and "Review 1 student by hand" in output

    student.set_settings(step="1").send_reply(read_forest_score(student))
    assert "changed" not in student.get_slot_text("lesson")
    row, _ = grade_file(student.download_file())
    assert (row["total"], row["notes"], row["review"]) == ("4", "", "")


def test_a_changed_table_is_reported(course, storage, grade_file):
    table = course / "customers.csv"
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:-25]))
    student = open_homework(course, storage)
    assert "The data in the table has changed." in student.get_slot_text("lesson")
    row, _ = grade_file(student.download_file())
    assert "Step 1 changed after it was answered. The data in the table has changed." in row["notes"]
    assert "1. Your forest" in row["review"]


@pytest.mark.parametrize(
    ("old", "new", "step", "change"),
    [
        ('"Variance"', '"The variance"', "2", "“Variance” is not among the choices now."),
        (
            "trees <= 30",
            "trees <= 25",
            "3",
            "The goals used to be “forest.oob_coverage >= 100%, trees <= 30”.",
        ),
        ("ring first", "visit first", "4", "The question used to be “Which customers should the firm ring"),
        ("trees=20&cards=maps", "trees=20&error=1", "1", "Show error was “0” and is now “1”."),
    ],
)
def test_each_kind_of_change_is_reported(course, storage, grade_file, old, new, step, change):
    replace_text(course / "2-week1.toml", old, new)
    student = open_homework(course, storage, f"lesson=week1&student=ann&step={step}")
    assert change in student.get_slot_text("lesson")
    assert len(student.download_values()) == 4
    row, _ = grade_file(student.download_file())
    assert f"Step {step} changed after it was answered. {change}" in row["notes"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("trees=20&cards=maps", "cards=maps,curves&trees=20&tree_seed={tree_seed}"),
        ("trees=2&view", "trees=3&view"),
        ('title = "Your ', 'title = "My '),
    ],
    ids=["cards and a default", "free setting", "titles"],
)
def test_an_edit_that_changes_no_question_keeps_every_answer(course, storage, grade_file, old, new):
    student = open_homework(course, storage)
    earlier_file = student.download_file()
    replace_text(course / "2-week1.toml", old, new.format(tree_seed=student.state.settings.tree_seed))
    student = open_homework(course, storage).set_settings(step="4")
    assert ESSAY in student.get_slot_text("lesson") and "4 of 4 answered" in student.get_slot_text("lesson")
    assert "changed" not in student.get_slot_text("lesson")
    for content in (earlier_file, student.download_file()):
        row, _ = grade_file(content)
        assert (row["total"], row["notes"]) == ("4", "") and ESSAY in row.values()


def test_a_written_answer_to_a_removed_question_is_reported(course, storage, grade_file):
    path = course / "2-week1.toml"
    path.write_text(path.read_text().rpartition("[[step]]")[0])
    student = open_homework(course, storage)
    lesson_text = student.get_slot_text("lesson")
    assert "reworded or removed" in lesson_text and ESSAY in lesson_text
    row, _ = grade_file(student.download_file())
    assert (row["review"], row["other answers"]) == ("Your advice", f"Your advice: {ESSAY}")
    page = Path("marks-written.html").read_text()
    assert "Ring the &lt;b&gt;inactive" in page and "Which customers should the firm ring first" in page


def test_numbers_from_a_newer_lab_are_reported(course, storage, grade_file):
    fields = json.loads(open_homework(course, storage).download_file())
    context = fields["answers"]["Your forest"]["context"]
    assert context["results_version"] == RESULTS_VERSION
    context["results_version"] += 1
    assert f"saw version {RESULTS_VERSION + 1}" in grade_file(json.dumps(fields).encode())[0]["notes"]


@pytest.mark.parametrize("source", ["file", "storage", "loaded file"])
def test_version_1_answers_to_the_built_in_homework_get_full_marks(course, grade_file, source):
    content = (VERSION_1_DIRECTORY / "homework-s2027.json").read_bytes()
    expected_values = json.loads(content)["answers"]
    if source != "file":
        storage = read_version_1_storage() if source == "storage" else {}
        student = Student("lesson=homework&student=s2027", storage=storage)
        if source == "loaded file":
            student.load_file(content)
        lesson_text = student.get_slot_text("lesson")
        assert "8 of 8 answered" in lesson_text and "changed" not in lesson_text
        assert student.download_values() == expected_values
        content = student.download_file()
    row, _ = grade_file(content)
    assert (row["total"], row["out of"], row["notes"]) == ("7", "7", "")
    assert row["8. In your own words"] == expected_values["In your own words"]


@pytest.mark.parametrize("source", ["file", "storage"])
def test_only_version_1_answers_whose_numbers_changed_are_named(grade_file, source):
    content = (VERSION_1_DIRECTORY / "quiz-s2027.json").read_bytes()
    if source == "storage":
        student = open_homework(
            VERSION_1_DIRECTORY / "course", read_version_1_storage(), "lesson=quiz&student=s2027&step=3"
        )
        assert "The lab's numbers for this question have changed" in student.get_slot_text("lesson")
        assert "This question has changed" not in student.set_settings(step="4").get_slot_text("lesson")
        content = student.download_file()
    row, output = grade_file(content, VERSION_1_DIRECTORY / "course")
    assert re.findall(r"answers.json: Step (\d) changed", output) == ["2", "3"]
    assert "boosting" in row["notes"] and "missing values" in row["notes"]
    assert (row["1. Forest"], row["4. Complete"], row["5. Essay"]) == (
        "1",
        "1",
        "Averaging reduces variance.",
    )


def test_an_incorrect_version_1_answer_produces_a_warning(course, grade_file):
    storage = {'ensemble-lab answers ["week1", "ann"] Your forest': "1%"}
    student = open_homework(course, storage)
    assert "earlier version of the lab, so check that it still holds" in student.get_slot_text("lesson")
    _, output = grade_file(student.download_file())
    assert "1 student lost marks on answers given in an earlier version" in output
