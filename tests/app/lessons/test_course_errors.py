"""Errors in a course reach the teacher only, and withhold whatever they affect."""

import pickle
import time
import tracemalloc

import pytest

from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab_app.environment import COURSE_VARIABLE, load_student_catalog
from ensemble_lab_app.lessons.catalog import read_catalog
from helpers.private_course import HOMEWORK, OPTIONS, find_private_texts, make_heart_csv, write_private_course
from helpers.sessions import Client

LESSON = "title='T'\n[[step]]\ntitle='S'\n"


@pytest.fixture
def private_course(teacher, tmp_path, monkeypatch):
    monkeypatch.setenv(COURSE_VARIABLE, str(tmp_path / "private"))
    return write_private_course(tmp_path / "private")


def is_published(dataset):
    client = Client(f"dataset={dataset}&trees=1&cards=maps", catalog=load_student_catalog())
    return client.link.get("dataset") == dataset


def test_errors_are_printed_once_and_never_sent_to_a_client(private_course, capsys):
    load_student_catalog()
    assert capsys.readouterr().err == ""
    (private_course / "week2.toml").write_text(HOMEWORK.replace("forest.test -", "forest.tset -"))
    (private_course / "wards.csv").write_text(make_heart_csv() + "secret name,1,2,3,4,5,6,7\n")
    client = Client("n=20&trees=1", catalog=load_student_catalog()).send_action("dialog", value="lessons")
    load_student_catalog()
    stderr = capsys.readouterr().err
    assert stderr.count("week2.toml: step 1: ") == stderr.count("Did you mean forest.test?") == 1
    assert stderr.count("wards.csv: ") == 1
    for content in (repr(client.messages).encode(), pickle.dumps(client.state.catalog)):
        assert find_private_texts(content) == [] and b"forest.tset" not in content


@pytest.mark.parametrize("content", ["title = oops", "oops", "", LESSON + "link='tres=1'", "target='x'"])
@pytest.mark.parametrize("name", ["homework", "bagging", "2"])
def test_an_invalid_file_does_not_fall_back_to_the_built_in_lesson(course, name, content):
    (course / f"{name}.toml").write_text(content)
    catalog = read_catalog(course=course)
    assert catalog.errors[0].file == f"{name}.toml"
    assert catalog.to_student_copy().find_lesson(name) is None
    assert name not in [lesson.name for lesson in catalog.lessons]
    assert catalog.find_lesson("week1") and catalog.find_lesson("4").name == "floor"


def test_an_invalid_file_does_not_renumber_later_lessons(course):
    (course / "1-lecture.toml").write_text("title = oops")
    catalog = read_catalog(course=course)
    assert catalog.find_lesson("7") is None and catalog.find_lesson("8").name == "week1"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *((name, OPTIONS.encode()) for name in ("heart.toml", "options.toml", "haert.csv.toml")),
        *((name, OPTIONS.encode()) for name in ("heart.xlsx.toml", "heart.csv.toml.txt", "heart.csv.tml")),
        ("heart.toml", b"leaveout = ['name']"),
        ("heart.toml", b"leave_out = [name]"),
        ("options.toml", b"leave_out [name]"),
        ("heart.toml", OPTIONS.encode("utf-16")),
        ("heart.csv.toml", b"leave_out = [name]"),
        ("heart.csv.toml", b"leaveout = ['name']"),
        ("heart.csv.toml", b"leave_out = ['nmae']"),
    ],
)
def test_a_misnamed_or_invalid_options_file_withholds_its_table(private_course, name, content):
    (private_course / "heart.csv.toml").unlink()
    (private_course / name).write_bytes(content)
    assert not is_published("heart")
    assert load_student_catalog().find_lesson("week2") is None
    assert find_private_texts(pickle.dumps(load_student_catalog())) == []


def test_a_misnamed_options_file_does_not_affect_tables_with_options(course):
    (course / "heart.csv").write_text(make_heart_csv())
    (course / "heart.toml").write_text(OPTIONS)
    catalog = read_catalog(course=course)
    assert [error.file for error in catalog.errors] == ["heart.toml", "heart.csv"]
    assert "such as heart.csv.toml" in catalog.errors[0].message
    assert list(catalog.tables) == ["customers"]


def test_a_lesson_may_share_its_name_with_a_table(course):
    (course / "customers.csv.toml").unlink()
    (course / "customers.toml").write_text(LESSON + "text='''\ntarget = 'left'\n'''")
    assert read_catalog(course=course).errors == ()


def test_a_table_copied_into_a_running_course_is_not_published(private_course, capsys):
    assert is_published("heart")
    (private_course / "marks.csv").write_text(make_heart_csv())
    assert not is_published("marks")
    assert "marks.csv: it was added or changed after the lab started" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("heart.csv", None),
        ("heart.csv.toml", None),
        ("heart.csv.toml", "leave_out = oops"),
        ("heart.csv.toml", OPTIONS.replace("'ward'", "'ward', 'age'")),
    ],
)
def test_a_deleted_or_changed_table_is_withdrawn_until_it_is_restored(private_course, name, content):
    assert is_published("heart") and load_student_catalog().find_lesson("week2")
    path = private_course / name
    original = path.read_text()
    path.unlink()
    if content:
        path.write_text(content)
    assert not is_published("heart") and "heart" not in DATASETS
    assert load_student_catalog().find_lesson("week2") is None
    path.write_text(original)
    assert is_published("heart") and load_student_catalog().find_lesson("week2")


@pytest.mark.parametrize("link", ["dataset=heart&trees=1", "lesson=week2&step=2&student=ab12"])
def test_an_open_page_leaves_a_withdrawn_table_and_keeps_working(private_course, link):
    client = Client(link, catalog=load_student_catalog())
    (private_course / "heart.csv").unlink()
    load_student_catalog()
    client.send_action("dialog", value="share")
    assert client.state.settings.dataset == "circles" and client.get_slot_text("notices")
    assert client.set_settings(trees="2").cards and client.link["trees"] == "2"


@pytest.mark.parametrize("link", ["lesson=week3&step=2&embed=1", "lesson=week2&step=6"])
def test_a_link_to_a_missing_lesson_or_step_survives_until_a_setting_changes(private_course, link):
    client = Client(link, catalog=load_student_catalog()).send_action("dismiss")
    assert client.last_message["link"] == client.last_message["memo"]["link"] == link
    assert client.set_settings(trees="2").last_message["link"] != link


@pytest.mark.parametrize("command", [("site", "out"), ("student-edition", "-o", "out")])
def test_a_course_with_an_error_is_not_written(teacher, private_course, tmp_path, command):
    (private_course / "heart.csv.toml").rename(private_course / "heart.toml")
    status, output = teacher(*command, "--course", private_course)
    assert status == 2 and "heart.toml: " in output
    assert not (tmp_path / "out").exists()


OVER_LIMIT = {
    "size": ("#" * 2**20 + "\n", "limit of 1 MB"),
    "lists": ("a = " + "[" * 100_000 + "]" * 100_000, "limit of 16 levels"),
    "short lists": ("a = " + "[" * 17 + "]" * 17, "limit of 16 levels"),
    "inline tables": ("a = " + "{a=" * 100_000 + "1" + "}" * 100_000, "limit of 16 levels"),
    "dotted keys": ("".join(f"k{index}" + ".a" * 900 + "=1\n" for index in range(500)), "limit of 16 levels"),
    "header": ("[" + "'a'." * 100_000 + "a]", "limit of 16 levels"),
    "digits": ("a = " + "9" * 100_000, "too many digits"),
}


@pytest.mark.parametrize("name", ["own.toml", "customers.csv.toml"])
@pytest.mark.parametrize("case", OVER_LIMIT)
def test_a_toml_file_over_a_limit_is_refused_quickly(course, name, case):
    content, expected_message = OVER_LIMIT[case]
    read_catalog(course=course)
    (course / name).write_text(f"title='T'\n{content}")
    tracemalloc.start()
    start = time.process_time()
    errors = read_catalog(course=course).errors
    seconds = time.process_time() - start
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert errors[0].file == name and expected_message in errors[0].message
    assert seconds < 3 and peak_bytes < 30e6


def test_a_lesson_is_limited_in_steps_and_in_embedded_pictures(course):
    (course / "long.toml").write_text(LESSON + "[[step]]\ntitle='S'\n" * 500)
    (course / "large.svg").write_text("<svg/>" + " " * 1_000_000)
    (course / "repeated.toml").write_text(LESSON + "text='" + "![a](large.svg)" * 5000 + "'")
    step_error, picture_error = read_catalog(course=course).errors
    assert "limit of 500 steps" in step_error.message and "limit of 100 MB" in picture_error.message
