import json
import runpy
import shutil
from pathlib import Path

import joblib
import pytest

from ensemble_lab_app.lessons.catalog import read_catalog
from ensemble_lab_app.ui.snippets import write_snippets
from helpers.sessions import Client

STEP = "title='T'\n[[step]]\ntitle='S'\n"


@pytest.fixture(autouse=True)
def sequential_jobs():
    with joblib.parallel_config(backend="sequential"):
        yield


@pytest.mark.slow
def test_check_passes_the_example_and_lists_published_files(teacher, course):
    status, output = teacher("check", course, "--students", 2)
    assert status == 0 and output.count("2 lessons, 7 steps, 0 faults.") == 1
    assert "Published to everyone who can open the lab: customers.csv, vote.svg." in output
    assert "week1, step 3: all 2 students can win" in output


def test_new_rejects_a_non_empty_directory(teacher, course):
    (course / "1-lecture.toml").write_text("mine")
    assert teacher("new", course)[0] == 2
    assert (course / "1-lecture.toml").read_text() == "mine"


def test_check_reports_each_kind_of_error(teacher, tmp_path):
    challenge = "link='n=30&trees=3{}'\nchallenge='?'\ngoals=['{}']\nfree=['{}']"
    steps = {
        "broken": "link='dataset=hart'",
        "column": "link='dataset=iris&trees=1&map_x=stem'",
        "hidden": challenge.format("&hide=boosting", "boosting.test > 0", "boosting"),
        "impossible": challenge.format("", "forest.test > 99", "max_features"),
        "misspelt": challenge.format("", "forest.tset > 0.5", "max_features"),
        "pointed": "from='growing 3'",
        "possible": challenge.format("", "trees == 25", "trees"),
    }
    for name, step_toml in steps.items():
        (tmp_path / f"{name}.toml").write_text(STEP + step_toml)
    status, output = teacher("check", ".")
    assert status == 1
    for line in (
        "FAULT broken.toml: step 1: link: dataset must be one of",
        "FAULT column.toml: step 1: map_x: this data has no feature “stem”.",
        "FAULT hidden.toml: step 1: it cannot be won with any of its 2 settings. The page has no control for",
        "FAULT impossible.toml: step 1: it cannot be won with any of its 2 settings.",
        "FAULT misspelt.toml: step 1: This view has no number called “forest.tset”.",
        "\npointed, step 1: won with cut=",
        "\npossible, step 1: won with trees=25.",
    ):
        assert line in "\n" + output


def test_a_table_opens_by_link_and_picker_with_the_numbers_of_its_file(teacher, course):
    (course / "customers.csv.toml").write_text("target='plan'\nleave_out=['left']")
    shutil.copy(course / "customers.csv", "customers.csv")
    client = Client("dataset=customers&trees=5&cards=maps", catalog=read_catalog(course=course))
    assert '<option value="customers" selected>' in client.slots["control-dataset"]
    assert "customers.csv : 300 rows, predicting plan" in client.get_slot_text("badge")

    flags = ("--target", "plan", "--read", "leave_out=left")
    teacher("run", "compare", "trees=5", "--json", "--data", "customers.csv", "-o", "own.json", *flags)
    expected = json.loads(Path("own.json").read_text())
    actual = json.loads(teacher("run", "?dataset=customers&trees=5", "--json", "--course", course)[1])
    assert actual["forest"] == expected["forest"]
    assert f"{expected['forest']['test']:.1%}" in client.get_slot_text("view")

    table = client.state.catalog.tables["customers"]
    (course / "code.py").write_text(
        write_snippets(client.state.resolved, (table.table.name, table.choices), None)[0]
    )
    assert "data=read_table(" in client.send_action("dialog", value="share").get_slot_text("dialog")
    assert runpy.run_path(course / "code.py")["result"].summary()["forest"] == expected["forest"]


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("wine.csv", None, "wine.csv: there already is a dataset called “wine”"),
        ("empty.csv", "", "empty.csv: The file is empty"),
        ("options.toml", "target='left'", "such as options.csv.toml"),
        ("gone.csv.toml", "target='left'", "gone.csv.toml: there is no gone.csv"),
        ("9-lecture.toml", STEP, "it hides 1-lecture.toml"),
    ],
)
def test_an_invalid_file_is_reported_and_other_files_still_load(course, name, content, expected_message):
    (course / name).write_text((course / "customers.csv").read_text() if content is None else content)
    catalog = read_catalog(course=course)
    (error,) = catalog.errors
    assert (
        expected_message in str(error)
        and catalog.find_lesson("week1")
        and list(catalog.tables) == ["customers"]
    )


def write_question(directory, link, measure, tolerance, header=""):
    question = f"link='{link}'\nquestion='?'\nmeasure='{measure}'\ntolerance={tolerance}"
    (directory / "own.toml").write_text(header + STEP + question)


COMPARE_LINK = "n=40&trees=5&seed=5&cards=maps"  # at this seed the displayed accuracy is rounded
ROOTS_LINK = "view=importance&dataset=iris&trees=20&cards=roots"
SINE_LINK = "dataset=sine&n=30&noise=0.5&trees=5&cards=maps"


@pytest.mark.parametrize("header", ["", "homework=true\n"])
@pytest.mark.parametrize(
    ("link", "measure", "tolerance", "expected_error"),
    [
        (COMPARE_LINK, "forest.test", "'0.05%'", None),
        (COMPARE_LINK + "&error=1", "forest.test", "'0.05%'", None),
        (COMPARE_LINK, "forest.test", "'0.01%'", 'Make it at least "0.05%".'),
        (COMPARE_LINK, "forest.test - tree.test", "'0.1%'", None),
        (COMPARE_LINK, "forest.test - tree.test", "'0.05%'", 'Make it at least "0.1%".'),
        (COMPARE_LINK, "trees", 0, None),
        (SINE_LINK, "tree.test", 0.0005, None),
        (SINE_LINK, "tree.test", 0.0001, "Make it at least 0.0005."),
        (SINE_LINK, "forest.oob", 0.1, "the step's cards do not show forest.oob"),
        (SINE_LINK, "tree.test - forest.train", 0.1, "the step's cards do not show tree.test - forest.train"),
        (SINE_LINK.replace("maps", "oob&view=bootstrap"), "forest.oob", 0.005, None),
        (ROOTS_LINK, "impurity.petal length (cm)", "'1%'", "the step's cards do not show"),
        (ROOTS_LINK.replace("roots", "importances"), "impurity.sepal length (cm)", "'3%'", None),
        (ROOTS_LINK.replace("roots", "importances"), "impurity.sepal length (cm)", "'0.1%'", "finer than"),
    ],
)
def test_check_requires_a_measure_to_be_displayed_within_its_tolerance(
    teacher, tmp_path, header, link, measure, tolerance, expected_error
):
    write_question(tmp_path, link, measure, tolerance, header)
    status, output = teacher("check", ".", "--students", 2)
    assert status == (1 if expected_error else 0), output
    assert (expected_error or "0 faults") in output


def test_check_reports_every_link_error_and_still_runs_the_other_steps(teacher, tmp_path):
    steps = (
        "link='tres=1&nois=0.1'",
        "link='n=30&trees=3'\nchallenge='?'\ngoals=['forest.test > 99']\nfree=['max_features']",
        "link='dataset=mons'",
    )
    (tmp_path / "own.toml").write_text(STEP + "\n[[step]]\ntitle='S'\n".join(steps))
    status, output = teacher("check", ".")
    assert status == 1 and "1 lesson, 3 steps, 3 faults." in output
    for expected in ("“tres”", "“nois”", "step 2: it cannot be won", "step 3: link: dataset must be"):
        assert expected in output


def test_check_lists_only_the_pictures_that_students_receive(teacher, course):
    shutil.copy(course / "vote.svg", course / "solution.svg")
    step = "write='?'\ntext='![a](gone.png)'\nexplanation='![a](solution.svg)'"
    (course / "2-week1.toml").write_text(f"homework=true\n{STEP}{step}")
    (course / "1-lecture.toml").write_text(STEP + "text='![a](vote.svg)'")
    status, output = teacher("check", course, "--students", 1)
    assert status == 1 and "the picture “gone.png” does not exist" in output
    assert "Published to everyone who can open the lab: customers.csv, vote.svg.\n" in output


def test_the_sheet_has_every_question_then_every_answer_and_no_homework(teacher, course, tmp_path):
    assert teacher("sheet", "--course", course, "-o", "sheet.html")[0] == 0
    sheet = (tmp_path / "sheet.html").read_text()
    catalog = read_catalog(course=course)
    questions, answers = sheet.split("<h1>Answers</h1>")
    for lesson in catalog.lessons:
        for step in lesson.questions.values():
            assert (step.prompt.html in questions) != lesson.is_homework
            if step.choices and not lesson.is_homework:
                assert f"<b>{'ABCDEF'[step.answer - 1]}.</b> {step.choices[step.answer - 1].html}" in answers
                assert step.explanation.html in answers and step.explanation.html not in questions
    client = Client("n=20&trees=1", catalog=catalog.to_student_copy())
    assert client.send_action("sheet").downloads[0]["text"] == sheet
    teacher("sheet", "week1", "--course", course, "-o", "key.html")
    assert "<b>B.</b> Variance" in (tmp_path / "key.html").read_text()
