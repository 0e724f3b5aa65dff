import csv
import gzip
import io
import json
import re
import runpy
import tomllib
from dataclasses import replace
from datetime import datetime, timedelta

import joblib
import numpy as np
import pandas as pd
import pytest

from ensemble_lab_app.lessons.catalog import read_catalog
from ensemble_lab_app.static_site.course import serialize_course
from ensemble_lab_app.static_site.files import SiteFiles
from ensemble_lab_app.static_site.prerendered_views import serialize_views
from ensemble_lab_app.static_site.prerendering import prerender_views
from ensemble_lab_app.ui.snippets import write_snippets
from helpers.private_course import HOMEWORK, find_private_texts, write_private_course
from helpers.sessions import Client
from helpers.students import Student


@pytest.fixture(autouse=True)
def sequential_jobs():
    with joblib.parallel_config(backend="sequential"):
        yield


@pytest.fixture
def private_course(course):
    return write_private_course(course)


@pytest.fixture
def edition(teacher, private_course, tmp_path):
    status, output = teacher("student-edition", private_course, "-o", "edition")
    assert status == 0, output
    return tmp_path / "edition"


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def test_the_edition_holds_no_answer_key_and_no_excluded_value(private_course, edition):
    assert len(find_private_texts(b"".join(read_files(private_course).values()))) == 3
    files = read_files(edition)
    assert {name: find_private_texts(content) for name, content in files.items()} == {
        name: []
        for name in (
            *("1-lecture.toml", "2-week1.toml", "week2.toml", "vote.svg", "pictures/board.jpg"),
            *("customers.csv", "customers.csv.schema.json", "heart.csv", "heart.csv.schema.json"),
            "ensemble-lab-files.json",
        )
    }
    assert files["heart.csv"].splitlines()[0] == b"age,pain,disease,group_id"
    for name in ("2-week1.toml", "week2.toml"):
        for step in tomllib.loads(files[name].decode())["step"]:
            secret_keys = step.keys() & {"answer", "measure", "tolerance", "explanation"}
            assert secret_keys == ({"explanation"} if step["title"] == "The end" else set())


@pytest.mark.slow
def test_a_site_built_from_the_teacher_course_holds_no_private_text(private_course):
    teacher_catalog = read_catalog(course=private_course)
    assert "secret hospital" in " ".join(teacher_catalog.tables["heart"].notes)
    catalog = teacher_catalog.to_student_copy()
    site_files = SiteFiles()
    links = [{"lesson": "week2", "student": "ab12"}, {"dataset": "heart", "trees": "2"}]
    prerendered = prerender_views(
        replace(catalog, lessons=(catalog.find_lesson("week2"),)), links, site_files
    )
    contents = [
        *serialize_course(teacher_catalog).values(),
        *serialize_views(prerendered.rendered_views).values(),
        *map(gzip.decompress, site_files.contents.values()),
        json.dumps(prerendered.cache_index).encode(),
    ]
    assert find_private_texts(b"".join(contents)) == []


def test_a_step_with_from_is_expanded_without_its_answer_key(teacher, course, tmp_path):
    steps = [step for lesson in read_catalog().lessons if lesson.name == "bagging" for step in lesson.steps]
    number, step = next((number, step) for number, step in enumerate(steps, 1) if step.kind == "challenge")
    (course / "quiz.toml").write_text(f"title='T'\nhomework=true\n[[step]]\nfrom='bagging {number}'")
    assert teacher("student-edition", course, "-o", "edition")[0] == 0
    (step_table,) = tomllib.loads((tmp_path / "edition/quiz.toml").read_text())["step"]
    assert step.explanation and step_table["challenge"] == step.prompt
    assert not step_table.keys() & {"from", "explanation"}


@pytest.mark.slow
def test_every_step_renders_identically_in_both_editions(private_course, edition):
    def render_steps(directory):
        catalog = read_catalog(course=directory)
        assert catalog.errors == ()
        rendered_steps = []
        for lesson in (catalog.find_lesson(name) for name in ("lecture", "week1", "week2")):
            for number in range(1, len(lesson.steps) + 1):
                link = f"lesson={lesson.name}&step={number}&student=ab12"
                client = Student(link, catalog=catalog.to_student_copy())
                # Messages hold only changes, and their number varies with timing.
                rendered_steps.append((client.slots, client.session._loader.final_view.parts))
        return catalog.to_student_copy().lessons, rendered_steps

    assert render_steps(edition) == render_steps(private_course)


def test_answers_from_the_edition_are_graded_against_the_course_without_notes(
    teacher, private_course, edition, tmp_path
):
    catalog = read_catalog(course=edition).to_student_copy()
    (tmp_path / "answers").mkdir()
    for student_id, choice in (("ab12", "Variance"), ("cd34", "Bias")):
        student = Student(f"lesson=week2&student={student_id}", catalog=catalog)
        tree, _, forest = map(float, re.findall(r'class="score">([\d.]+)%', student.slots["view"]))
        student.send_reply(f"{forest - tree:.1f}%").set_settings(step="2").send_reply(choice)
        student.set_settings(step="3", trees="5")
        (tmp_path / f"answers/{student_id}.json").write_bytes(student.download_file())

    status, output = teacher("mark", "answers", "--course", private_course, "-o", "marks.csv")
    assert status == 0, output
    rows = csv.DictReader((tmp_path / "marks.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [(row["total"], row["notes"]) for row in rows] == [("3", ""), ("2", "")]
    status, output = teacher("mark", "answers", "--course", edition, "-o", "marks.csv")
    assert status == 2 and "has no answer keys" in output


def test_the_editions_of_the_example_and_built_in_homework_are_the_released_ones(course):
    catalog = read_catalog(course=course)
    assert catalog.find_lesson("week1").edition == "a3ee72ea2bba"
    assert catalog.find_lesson("homework").edition == "2a729255d5d5"


def create_workbook():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "visit": [datetime(2026, 1, 1) + timedelta(seconds=1e7 * value) for value in rng.random(60)],
            "size": rng.choice(["small", "medium", "large", None], 60),
            "note": rng.choice(["+ more", "@home", 'a, "b"', "é"], 60),
            "dose": np.where(rng.random(60) < 0.2, np.nan, rng.normal(size=60) * 1e-9),
            "cost": np.where(np.arange(60) < 3, np.nan, rng.normal(size=60) / 3),
        }
    )
    output = io.BytesIO()
    frame.to_excel(output, index=False)
    return output.getvalue()


ARFF = "@relation r\n@attribute a {z,unused,b}\n@attribute x numeric\n@attribute y {2,1}\n@data\n" + "".join(
    f"{'zb?'[index % 3]},{index * 7 % 11},{1 + index % 2}\n" for index in range(40)
)
EUROPEAN_CSV = "x;plan;y\n" + "".join(
    f"{index % 17},5;{'ab'[index % 2]};{index % 3}\n" for index in range(200)
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("My Data.xlsx", create_workbook()),
        ("my data.arff", ARFF.encode()),
        ("my_data.csv", EUROPEAN_CSV.encode()),
    ],
    ids=["xlsx", "arff", "csv"],
)
def test_a_table_is_reproduced_exactly_on_the_page_and_by_its_code(
    teacher, course, monkeypatch, name, content
):
    (course / name).write_bytes(content)
    (course / f"{name}.toml").touch()
    expected = read_catalog(course=course).tables["my_data"].table
    assert teacher("student-edition", course, "-o", "edition")[0] == 0
    edition = course.parent / "edition"
    monkeypatch.chdir(edition)
    catalog = read_catalog(course=edition)
    exported = catalog.tables["my_data"]
    assert exported.table == expected and exported.table.name == name
    assert not re.search(r"(^|,)[+@=]", (edition / exported.file_name).read_text(), re.MULTILINE)

    client = Client("dataset=my_data&trees=3&cards=maps", catalog=catalog.to_student_copy())
    dialog_text = client.send_action("dialog", value="share").get_slot_text("dialog")
    assert f"read_exported_table('{exported.file_name}')" in dialog_text
    (edition / "code.py").write_text(
        write_snippets(client.state.resolved, (exported.file_name, None), None)[0]
    )
    score = runpy.run_path("code.py")["result"].summary()["forest"]["test"]
    assert (f"{score:.1%}" if expected.classes else f"{score:#.3g}") in client.get_slot_text("view")


def test_an_edited_table_is_refused_and_changed_line_endings_are_not(edition):
    table_path = edition / "heart.csv"
    table_path.write_bytes(table_path.read_bytes().replace(b"\r\n", b"\n"))
    assert read_catalog(course=edition).errors == ()
    table_path.write_text(table_path.read_text().replace("yes", "no", 1))
    catalog = read_catalog(course=edition)
    assert "does not match its schema" in catalog.errors[0].message and "heart" not in catalog.tables


def test_rewriting_the_edition_removes_only_stale_files(teacher, private_course, edition):
    (edition / ".gitattributes").write_text("mine")
    (private_course / "week2.toml").unlink()
    (private_course / "heart.csv").unlink()
    (private_course / "heart.csv.toml").unlink()
    assert teacher("student-edition", private_course, "-o", edition)[0] == 0
    names = read_files(edition).keys()
    assert ".gitattributes" in names and not names & {"week2.toml", "heart.csv", "pictures/board.jpg"}


@pytest.mark.parametrize("output", ["course", "course/pictures", "course/heart.csv", "."])
def test_a_directory_with_other_files_is_left_unchanged(teacher, private_course, tmp_path, output):
    before = read_files(tmp_path)
    assert teacher("student-edition", private_course, "-o", output)[0] == 2
    assert read_files(tmp_path) == before


def test_a_picture_with_an_absolute_path_is_not_written_over_its_source(teacher, private_course):
    picture = private_course / "pictures/board.jpg"
    original = picture.read_bytes()
    (private_course / "week2.toml").write_text(HOMEWORK.replace("pictures/board.jpg", picture.as_posix()))
    status, output = teacher("student-edition", private_course, "-o", "edition")
    assert status == 2 and "needs a path relative" in output and picture.read_bytes() == original


def test_the_edition_can_be_checked_but_prints_no_key_and_takes_no_options(teacher, edition):
    status, output = teacher("check", edition, "--students", 1)
    assert status == 0 and "week2, step 1: not checked, as a student edition" in output
    status, output = teacher("sheet", "week2", "--course", edition, "-o", "key.html")
    assert status == 2 and "has no answer keys" in output
    (edition / "heart.csv.toml").write_text("leave_out=['age']")
    assert "heart" not in read_catalog(course=edition).tables


def test_a_table_that_no_lesson_uses_is_not_published_by_accident(teacher, course, tmp_path):
    (course / "marks.csv").write_text("quiz,total\n" + "".join(f"{row % 7},{row}.5\n" for row in range(30)))
    status, output = teacher("student-edition", course, "-o", "edition")
    assert status == 2 and "marks.csv: no lesson uses it" in output
    assert not (tmp_path / "edition").exists()


def test_a_copy_of_a_table_does_not_publish_its_excluded_columns(private_course):
    (private_course / "heart copy.csv").write_bytes((private_course / "heart.csv").read_bytes())
    catalog = read_catalog(course=private_course)
    assert catalog.tables.keys() == {"customers", "heart"}
    assert [error.file for error in catalog.errors] == ["heart copy.csv"]


def test_the_command_reports_which_lessons_keep_their_answers(teacher, course):
    output = teacher("student-edition", course, "-o", "edition")[1]
    assert "1-lecture.toml: its answers are PUBLIC" in output
    assert "2-week1.toml: its answer keys are removed" in output
