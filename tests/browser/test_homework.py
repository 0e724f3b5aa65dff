"""A course from end to end: students answer in a browser and download, and the teacher grades their files."""

import csv
import gzip
import json
import re
import shutil
from pathlib import Path

import joblib
import pytest
from playwright.sync_api import expect

from browser.lab_page import LabPage
from browser.servers import PANEL_SERVE, Server
from browser.sites import COURSE
from ensemble_lab_app.lessons.catalog import read_catalog

RELEASED_DIRECTORY = Path(__file__).parents[1] / "app/grading/released"


def sign_in(lab, student):
    field = lab.lesson.get_by_role("textbox", name="Student ID")
    field.fill(student)
    field.press("Enter")
    expect(lab.root.locator(".student")).to_contain_text(f"Student {student.strip()} · your own data")
    expect(lab.get_button("Download answers")).to_be_enabled()
    lab.wait_until_idle()


def get_answer_field(lab):
    return lab.lesson.get_by_role("textbox", name="Your answer")


def enter_answer(lab, text):
    get_answer_field(lab).fill(str(text))
    lab.click("Next")


def read_score(lab, model):
    return float(re.match(r"[\d.]+", lab.get_card(model).locator(".score").inner_text())[0])


def pass_challenge(lab, slider):
    for _ in range(50):
        if "You did it." in lab.lesson.inner_text():
            return lab.click("Next")
        lab.move_slider(slider, "ArrowRight")
    pytest.fail(f"The challenge was not passed within 50 steps of slider={slider!r}.")


def download_answers(lab, directory):
    directory.mkdir(exist_ok=True)
    with lab.page.expect_download() as download_info:
        lab.get_button("Download answers").click()
    shutil.copy(download_info.value.path(), directory / download_info.value.suggested_filename)


def load_file(lab, path):
    with lab.page.expect_file_chooser() as chooser:
        lab.get_button("Load a file of my answers").click()
    chooser.value.set_files(path)


def grade_submissions(teacher, directory, *flags):
    with joblib.parallel_config(backend="sequential"):
        status, output = teacher("mark", directory, "-o", "marks.csv", *flags)
    assert status == 0, output
    with open("marks.csv", encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


@pytest.mark.both_hosts
def test_two_students_at_one_computer_answer_on_the_courses_table_and_are_marked(lab, teacher, tmp_path):
    sign_in(lab.open("lesson=week1"), "Ann-1 ")
    ann_score = read_score(lab, "forest")
    enter_answer(lab, f"{ann_score}%")
    lab.click("Variance")
    expect(lab.lesson).not_to_contain_text(re.compile("Right|Not quite"))
    lab.click("Next")
    lab.get_slider("Trees").fill("13")
    lab.wait_until_idle()
    pass_challenge(lab, "Trees")
    get_answer_field(lab).press_sequentially("=Those <b>away</b>\nlongest")
    lab.page.reload()
    expect(get_answer_field(lab)).to_have_value("=Those <b>away</b>\nlongest")
    expect(lab.lesson).to_contain_text("4 of 4 answered")
    download_answers(lab, tmp_path / "answers")

    lab.click("Not you?")
    sign_in(lab, "bo")
    expect(get_answer_field(lab)).to_have_value("")
    expect(lab.lesson).to_contain_text("0 of 4 answered")
    expect(lab.lesson).to_contain_text("Week 1 · 1 of 4")
    assert read_score(lab, "forest") != ann_score
    enter_answer(lab, ann_score)
    lab.click("Variance")
    download_answers(lab, tmp_path / "answers")
    lab.lesson.get_by_text("2 of 4 answered").click()
    lab.click("Remove my answers from this browser")
    storage_keys = lab.page.evaluate("Object.keys(localStorage)")
    assert len(storage_keys) == 4 and all('"ann-1"' in name for name in storage_keys)

    rows = grade_submissions(teacher, tmp_path / "answers", "--course", COURSE)
    assert {name: (row["total"], row["notes"]) for name, row in rows.items()} == {
        "Ann-1": ("4", ""),
        "bo": ("1", ""),
    }
    assert rows["Ann-1"]["4. Your advice"] == "'=Those <b>away</b>\nlongest"

    lab.click("Lessons")
    lab.dialog.get_by_role("button", name="Which customers leave?").click()
    expect(lab.lesson.locator("math mfrac")).to_be_visible()
    assert lab.lesson.get_by_role("img").evaluate("(img) => img.decode().then(() => img.naturalWidth)") == 280


def test_the_built_in_homework_is_answered_from_the_page_for_full_marks(lab, teacher, tmp_path):
    sign_in(lab.open("lesson=homework"), "s2027")
    enter_answer(lab, read_score(lab, "tree"))
    enter_answer(lab, round(read_score(lab, "tree") - read_score(lab, "bagging"), 3))
    lab.click("The noise, the bias², and some of the variance")
    lab.click("Next")
    lab.get_slider("Noise").fill("0.28")
    lab.wait_until_idle()
    pass_challenge(lab, "Noise")
    enter_answer(lab, re.search(r"out-of-bag squared error is (\d+\.\d+)", lab.headline.inner_text())[1])
    enter_answer(lab, round(read_score(lab, "bagging") - read_score(lab, "forest"), 1))
    lab.lesson.locator(".choice").nth(1).click()
    lab.wait_until_idle()
    download_answers(lab, tmp_path / "answers")
    row = grade_submissions(teacher, tmp_path / "answers")["s2027"]
    assert (row["total"], row["out of"], row["notes"]) == ("7", "7", "")


def test_no_file_of_the_site_holds_a_homeworks_answers(site_directory, teacher):
    lab_packs = [
        path for path in site_directory.rglob("*.bin") if re.search(r"-(lab|course|views)\.bin", path.name)
    ]
    content = b"".join(gzip.decompress(path.read_bytes()) for path in lab_packs)
    homeworks = [lesson for lesson in read_catalog(course=COURSE).lessons if lesson.is_homework]
    steps = [step for lesson in homeworks for step in lesson.steps]
    assert len(homeworks) == 2 and all(step.prompt.encode() in content for step in steps)
    assert [
        step.title for step in steps if step.explanation and step.explanation[:40].encode() in content
    ] == []
    assert b"homework = true" not in content.replace(b"Put homework = true", b"")


def test_a_storage_failure_shows_a_warning_and_answers_still_download(lab, tmp_path):
    lab.page.add_init_script("Storage.prototype.setItem = () => { throw new DOMException('Full') }")
    sign_in(lab.open("lesson=homework"), "s2027")
    enter_answer(lab, "0.4321")
    expect(lab.root.get_by_role("alert")).to_contain_text("will not keep your answers")
    download_answers(lab, tmp_path)
    submission = json.loads((tmp_path / "homework-s2027.json").read_text())
    assert submission["answers"]["One tree"]["value"] == "0.4321"


@pytest.mark.both_hosts
@pytest.mark.parametrize("source", ["storage", "file"])
def test_version_1_answers_are_restored_and_get_full_marks(lab, teacher, tmp_path, source):
    lab.open("lesson=homework")
    if source == "storage":
        records = json.loads((RELEASED_DIRECTORY / "local-storage.json").read_text(encoding="utf-8"))
        lab.page.evaluate("(records) => Object.assign(localStorage, records)", records)
    sign_in(lab, "s2027")
    if source == "file":
        get_answer_field(lab).fill("1")
        get_answer_field(lab).fill("")
        load_file(lab, RELEASED_DIRECTORY / "homework-s2027.json")
        expect(lab.notices).to_contain_text("Loaded 8 new answers")
    expect(get_answer_field(lab)).to_have_value("0.48")
    lab.reload()
    expect(lab.lesson).to_contain_text("8 of 8 answered")
    download_answers(lab, tmp_path / "answers")
    row = grade_submissions(teacher, tmp_path / "answers")["s2027"]
    assert (row["total"], row["notes"]) == ("7", "")
    assert row["8. In your own words"].endswith("less variance: ρσ².")


def test_a_student_is_told_what_the_teacher_changed(new_lab_page, course, teacher, tmp_path):
    with Server(tmp_path / "log", *PANEL_SERVE, ENSEMBLE_LAB_COURSE=str(course)) as server:
        lab = new_lab_page(server.origin)
        sign_in(lab.open("lesson=week1"), "ann")
        enter_answer(lab, read_score(lab, "forest"))
        lab.click("Step 4, not answered")
        get_answer_field(lab).fill("Ring the inactive ones.")
        lab.wait_until_idle()
        path = course / "2-week1.toml"
        text = path.read_text().replace("trees=20&cards=maps", "trees=1&cards=maps")
        path.write_text(text.replace("Your advice", "Advice").replace("ring first", "visit first"))
        lab.reload()
        lab.lesson.get_by_text("reworded or removed").click()
        expect(lab.lesson.get_by_text("Ring the inactive ones.")).to_be_visible()
        lab.click("Step 1, changed since you answered")
        expect(lab.lesson).to_contain_text("Trees was “20” and is now “1”.")
        download_answers(lab, tmp_path / "before")
        lab.click("My answer still holds")
        lab.reload()
        expect(lab.get_button("Step 1, answered")).to_be_visible()
        lab.page.goto("about:blank")
    row = grade_submissions(teacher, tmp_path / "before", "--course", course)["ann"]
    assert row["review"] == "1. Your forest; Your advice"
    assert row["other answers"] == "Your advice: Ring the inactive ones."


def test_an_answer_typed_in_another_tab_appears(lab):
    sign_in(lab.open("lesson=homework"), "s2027")
    get_answer_field(lab).fill("0.1")
    other_tab = LabPage(lab.page.context.new_page(), lab.origin).open("lesson=homework&student=s2027")
    get_answer_field(other_tab).press_sequentially("23")
    expect(get_answer_field(lab)).to_have_value(get_answer_field(other_tab).input_value())


def test_a_dropped_answers_file_is_loaded_and_is_not_read_as_a_table(lab):
    sign_in(lab.open("lesson=homework"), "s2027")
    drop_file = """(element, text) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], "answers.json"));
      element.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    lab.lesson.evaluate(drop_file, (RELEASED_DIRECTORY / "homework-s2027.json").read_text(encoding="utf-8"))
    expect(lab.lesson).to_contain_text("8 of 8 answered")
    expect(lab.dialog).to_have_count(0)


def test_the_next_person_is_asked_for_an_id_after_a_student_leaves(lab):
    sign_in(lab.open("lesson=homework"), "s2027")
    enter_answer(lab, "0.4321")
    lab.click("Leave the homework")
    assert "s2027" not in lab.page.url
    lab.page.go_back()
    expect(lab.lesson.get_by_role("textbox", name="Student ID")).to_be_visible()
    expect(lab.lesson).to_contain_text("1 of 8")
