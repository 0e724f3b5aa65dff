"""A homework in a session: student IDs and seeds, stored answers, and the answers file."""

import html
import json
import pickle
import re

import pytest

from ensemble_lab_app.lessons.catalog import read_catalog
from ensemble_lab_app.session.state import SessionState
from helpers.students import Student

AB12_SEED = 335199705  # the seed of the ID "ab12"; regrading old submissions depends on its value


def test_student_seed_is_stable_and_ignores_case_and_whitespace():
    student_ids = ("ab12", " AB12\u200b", "ab13", "")
    seeds = [SessionState({"student": student_id}).settings.seed for student_id in student_ids]
    assert seeds == [AB12_SEED, AB12_SEED, 738329300, 186]


def test_run_command_reproduces_the_students_page(teacher):
    link = "?lesson=homework&student=ab12"
    error = json.loads(teacher("run", link, "--json")[1])["tree"]["test"]
    assert f" {error:.3f} " in Student(link).get_slot_text("view")


def test_student_id_is_requested_and_survives_reset_navigation_and_reload():
    student = Student("lesson=homework")
    assert "Student ID" in student.get_slot_text("lesson") and student.cards == []
    expected_view = student.set_settings(student="ab12").get_slot_text("view")
    assert student.set_settings(noise="0.1").send_action("reset").get_slot_text("view") == expected_view
    assert "control-seed" not in student.slots["sidebar"]
    student.set_settings(step="2").set_settings(step="1")
    assert student.link == {"lesson": "homework", "step": "1", "student": "ab12"}
    for client in (student, Student(student.last_message["link"])):
        assert f"Student ab12 · your own data, seed {AB12_SEED}" in client.get_slot_text("student")
        assert client.get_slot_text("view") == expected_view
    assert Student("lesson=homework&student=ab13").get_slot_text("view") != expected_view


def test_lesson_ignores_the_student_seed_but_keeps_the_id():
    state = SessionState({"student": "ab12"})
    state.apply_query({"lesson": "bagging"})
    assert state.settings.seed == SessionState({"lesson": "bagging"}).settings.seed
    state.apply_query({"lesson": ""})
    assert (state.requested_settings.student, state.settings.seed) == ("ab12", AB12_SEED)


def test_stored_answers_are_restored_only_for_the_same_student():
    storage = {}
    student = Student("lesson=homework&student=ab12", storage=storage).send_reply("0.4321")
    assert "0.4321" not in student.set_settings(student="cd34").slots["lesson"]
    assert student.download_values() == {}
    reloaded = Student("lesson=homework&student=AB12", storage=storage)
    assert 'value="0.4321"' in reloaded.slots["lesson"]
    assert reloaded.download_values() == {"One tree": "0.4321"}


def test_back_does_not_restore_the_previous_students_answers():
    student = Student("lesson=homework&student=ab12").send_reply("0.4321")
    history_entry = student.last_message["memo"]
    student.set_settings(step="2").set_settings(student="cd34").send_action("open", **history_entry)
    assert student.link == {"lesson": "homework", "step": "1", "student": "cd34"}
    assert "0.4321" not in student.slots["lesson"]


def test_passed_challenge_is_stored_only_for_the_current_student(course):
    student = Student("lesson=week1&step=3&student=ab12", read_catalog(course=course).to_student_copy())
    assert student.download_values() == {}
    student.set_settings(trees="25").set_settings(trees="3")
    assert student.download_values() == {"A vote for every row": "trees=25"}
    student.set_settings(trees="25").set_settings(student="cd34")
    assert student.download_values() == {}


def test_evaluation_reports_a_non_numeric_answer_and_a_changed_setting():
    student = Student("lesson=homework&student=ab12")
    assert "Type just a number" in student.send_reply("about a half").get_slot_text("lesson")
    assert "This question keeps “Trees” as it was" in student.set_settings(trees="5").get_slot_text("lesson")


def test_student_copy_of_a_lesson_is_independent_of_the_answers(course):
    path = course / "2-week1.toml"
    catalogs = []
    for changes in (
        {},
        {"answer = 2": "answer = 3", '"forest.test"': '"tree.test"', "0.1%": "2%", "A note": "X"},
    ):
        text = path.read_text()
        for old, new in changes.items():
            assert old in text
            text = text.replace(old, new)
        path.write_text(text)
        catalogs.append(read_catalog(course=course))
    first, second = (catalog.find_lesson("week1") for catalog in catalogs)
    assert first != second
    assert pickle.dumps(first.to_student_copy()) == pickle.dumps(second.to_student_copy())


def test_shared_homework_link_omits_the_student_id():
    dialog = Student("lesson=homework&student=ab12").send_action("dialog", value="share").slots["dialog"]
    assert "lesson=homework" in dialog and "ab12" not in dialog


def test_homework_cannot_be_exported_offline(teacher):
    assert teacher("export", "lesson=homework", "-o", "page.html") == (
        2,
        "ensemble-lab: A homework needs the live lab, and cannot be saved as one page.\n",
    )


@pytest.mark.parametrize(
    ("keys", "expected_error"),
    [
        ("write='?'\n[[step]]\ntitle='S'\nwrite='!'", "several questions are called “S”"),
        ("question='?'\nmeasure='tree.test'", "tolerance is missing"),
        ("predict='?'\nchoices=['a']\nanswer=1", "Use question."),
    ],
)
def test_invalid_homework_is_rejected(tmp_path, keys, expected_error):
    (tmp_path / "own.toml").write_text(f"title='T'\nhomework=true\n[[step]]\ntitle='S'\n{keys}")
    assert expected_error in read_catalog([tmp_path]).errors[0].message


@pytest.mark.parametrize("destination", ["", "bagging", "week1"])
def test_leaving_a_homework_signs_the_student_out(course, destination):
    catalog = read_catalog(course=course).to_student_copy()
    student = Student("lesson=homework&step=4&student=ab12", catalog).set_settings(noise="0.37")
    history_entry = student.last_message["memo"]
    student.set_settings(lesson=destination)
    assert "student" not in student.link and student.link.get("noise") != "0.37"
    reply = student.send_action("reset").last_message
    assert "ab12" not in reply["link"]
    assert "ab12" not in reply["memo"]["origin"]
    student.send_action("open", **history_entry)
    assert student.link == {"lesson": "homework", "step": "1"}
    assert "Student ID" in student.get_slot_text("lesson")


def test_leaving_a_homework_with_back_signs_the_student_out():
    student = Student("lesson=homework&student=ab12").send_action("open", link="trees=7", origin="trees=7")
    assert student.link == {"trees": "7"}


def test_the_next_student_starts_at_step_one_and_a_link_keeps_its_step():
    student = Student("lesson=homework&step=3").set_settings(student="ab12")
    assert student.link["step"] == "3"
    assert student.set_settings(student="").set_settings(student="cd34").link["step"] == "1"


def test_a_shared_view_keeps_its_data_without_the_student_id():
    student = Student("trees=3&student=ab12").send_action("dialog", value="share")
    link = html.unescape(re.search(r'id="share-link"[^>]*>([^<]*)', student.slots["dialog"])[1])
    assert "ab12" not in student.slots["dialog"]
    assert Student(link).get_slot_text("view") == student.get_slot_text("view")


def test_a_downloaded_file_restores_answers_and_overwrites_none():
    first = Student("lesson=homework&student=ab12").send_reply("0.4321")
    content = first.set_settings(step="8").send_reply("An essay").download_file()
    second = Student("lesson=homework&student=AB12").send_reply("0.5").load_file(content)
    assert "Loaded 1 new answer" in second.get_slot_text("notices")
    assert "a different answer to “One tree”, which was kept" in second.get_slot_text("notices")
    reloaded = Student("lesson=homework&student=ab12", storage=second.storage)
    assert reloaded.download_values() == {"One tree": "0.5", "In your own words": "An essay"}


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        (b'"ab12"', b'"cd34"', "another student ID, “cd34”"),
        (b'"homework": "homework"', b'"homework": "week1"', "another homework, “week1”"),
        (b'"results_version"', b'"version"', "it is damaged"),
        (b"ensemble-lab answers", b"quiz", "it is not an answers file"),
        (b"0.4321", b"1" * 2**22, "the limit is 4 MB"),
    ],
    ids=["student", "homework", "damaged", "format", "size"],
)
def test_invalid_answers_file_is_rejected(old, new, error):
    content = Student("lesson=homework&student=ab12").send_reply("0.4321").download_file()
    student = Student("lesson=homework&student=ab12").load_file(content.replace(old, new))
    assert error in student.get_slot_text("notices")
    assert student.storage == {}


@pytest.mark.parametrize("change", [{"student": ""}, {"lesson": ""}])
def test_drawing_is_discarded_when_the_student_changes(tmp_path, change):
    step = "title='S'\nlink='dataset=drawing'\nchallenge='?'\ngoals=['tree.train > 0']\nfree=['points']"
    (tmp_path / "own.toml").write_text(f"title='T'\nhomework=true\n[[step]]\n{step}")
    student = Student("lesson=own&student=ab12", read_catalog([tmp_path]).to_student_copy())
    student.send_action("draw", key="press", x=0.3, y=0.3).send_action("draw", key="release", x=0.3, y=0.3)
    assert student.link["points"]
    student.set_settings(**change).set_settings(lesson="own", student="cd34").send_action("reset")
    assert "points" not in student.link
