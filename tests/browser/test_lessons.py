"""A teacher's lessons, from the `lessons` directory beside this file."""

import pytest
from playwright.sync_api import expect

from browser.servers import PANEL_SERVE, Server, wait_until
from helpers.private_course import HOMEWORK, make_heart_csv, write_private_course


@pytest.mark.both_hosts
def test_a_lesson_survives_next_back_forward_and_reload(lab):
    lab.open().click("Lessons")
    lab.dialog.get_by_role("button", name="A short walk").click()
    expect(lab.lesson).to_contain_text("1 of 3")
    lab.wait_until_idle()
    first = lab.hash_charts()

    lab.click("Next")
    expect(lab.page.get_by_text("Make your prediction first")).to_be_visible()
    expect(lab.get_chart("forest")).to_be_hidden()
    expect(lab.lesson).not_to_contain_text("Their quirks average out.")
    lab.click("Roughen it")
    expect(lab.lesson).to_contain_text("Not quite. Their quirks average out.", use_inner_text=True)
    expect(lab.get_chart("forest")).to_be_visible()
    assert lab.list_blank_charts() == []

    lab.page.go_back()
    expect(lab.get_slider("Trees")).to_have_attribute("aria-valuetext", "1")
    lab.wait_until_idle()
    assert lab.hash_charts() == first
    lab.page.go_forward()
    expect(lab.lesson).to_contain_text("2 of 3")
    lab.move_slider("Trees", "ArrowRight")
    lab.reload()
    assert lab.link == {"lesson": "walk", "step": "2", "trees": "25"}
    expect(lab.lesson).to_contain_text("2 of 3")


def test_a_challenge_is_evaluated_on_the_live_numbers(lab):
    expect(lab.open("lesson=walk&step=3").lesson).to_contain_text("Not yet")
    lab.move_slider("Noise", "Home")
    expect(lab.lesson).to_contain_text("You did it.")
    lab.move_slider("Trees", "ArrowRight")
    expect(lab.lesson).to_contain_text("keeps “Trees” as it was")
    lab.click("Leave the lesson")
    expect(lab.lesson).to_be_hidden()
    assert lab.link == {"dataset": "moons", "noise": "0", "trees": "25"}


def test_an_error_in_a_lesson_file_reaches_the_terminal_and_not_the_page(lab, server):
    lab.open().click("Lessons")
    expect(lab.dialog.get_by_role("button", name="A short walk")).to_be_visible()
    expect(lab.dialog).not_to_contain_text("faulty")
    assert server.log.read_text().count("faulty.toml: step 2: link:") == 1


def test_a_server_reports_to_its_terminal_and_reopens_a_link_once_the_file_is_fixed(tmp_path, new_lab_page):
    course = write_private_course(tmp_path / "course")
    with Server(tmp_path / "log", *PANEL_SERVE, ENSEMBLE_LAB_COURSE=str(course)) as server:
        wait_until(lambda: "can open the lab: heart.csv" in server.log.read_text(), "the course is announced")
        (course / "marks.csv").write_text(make_heart_csv())
        (course / "homework.toml").write_text("title = oops")
        student = new_lab_page(server.origin).open("lesson=homework&step=2")
        expect(student.root).to_contain_text("The lesson “homework” is not available now.")
        assert student.link == {"lesson": "homework", "step": "2"}
        student.click("Lessons")
        for private_text in ("secret", "marks", "homework.toml", "Homework: bagging"):
            assert private_text not in student.dialog.inner_html()
        assert '<option value="marks"' not in student.root.inner_html()
        assert "homework.toml: Invalid value" in server.log.read_text()
        assert "marks.csv: it was added or changed" in server.log.read_text()

        (course / "homework.toml").write_text(HOMEWORK)
        student.reload()
        expect(student.lesson).to_contain_text("Week 2 · 2 of 5")
