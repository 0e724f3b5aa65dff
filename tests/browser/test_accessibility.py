"""Every view and dialog passes axe's accessibility checks, and works by touch on a phone."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from browser.lab_page import VIEWS
from helpers.sample_tables import make_plants_csv

SMALL_LINK = "trees=10&replicates=5"


@pytest.fixture
def phone(server, new_lab_page):
    return new_lab_page(server.origin, viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True)


def find_violations(lab, context):
    return [
        (context, violation["id"], node["html"][:120], node["failureSummary"])
        for violation in Axe().run(lab.page).response["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


def tap_button(phone, name):
    phone.get_button(name).tap()
    phone.wait_until_idle()


def test_axe_finds_nothing_serious_in_any_view(lab):
    lab.open(SMALL_LINK).page.get_by_text("Tree size and more").click()
    violations = []
    for view in VIEWS:
        lab.click(view)
        violations += find_violations(lab, view)
    assert violations == []


def test_axe_finds_nothing_serious_in_any_dialog_or_lesson(lab):
    violations = find_violations(lab.open("lesson=walk&step=2&trees=none"), "a prediction and a notice")
    lab.click("Roughen it")
    violations += find_violations(lab, "an answer")
    for dialog in ("Lessons", "Share and export", "Draw points"):
        lab.click(dialog)
        violations += find_violations(lab, dialog)
        lab.click("Close")
    lab.upload("plants.csv", make_plants_csv())
    violations += find_violations(lab, "Your table")
    violations += find_violations(lab.open("dataset=drawing"), "a drawing")
    assert violations == []


def test_every_view_works_by_touch_on_a_phone(phone):
    phone.open(SMALL_LINK)
    for view in reversed(VIEWS):
        tap_button(phone, view)
        assert phone.list_charts() and phone.list_blank_charts() == [], view
        assert (phone.page.evaluate("innerWidth"), phone.horizontal_overflow) == (390, 0), view
    before = phone.hash_chart("forest")
    phone.get_slider("Trees").tap()
    phone.wait_until_idle()
    assert phone.hash_chart("forest") != before
    phone.page.touchscreen.tap(*phone.locate_in_chart("tree", 0.5, 0.5))
    expect(phone.get_card("tree").locator(".probe")).to_contain_text("%")
    tap_button(phone, "Show tree 2 large")
    expect(phone.get_card("forest").get_by_role("heading")).to_contain_text("tree 2")


def test_dialogs_and_drawing_work_by_touch_on_a_phone(phone):
    phone.open(SMALL_LINK).root.get_by_text("All controls").tap()
    phone.upload("plants.csv", make_plants_csv())
    assert phone.horizontal_overflow == 0
    for dialog in ("Lessons", "Share and export", "Draw points"):
        tap_button(phone, "Close")
        tap_button(phone, dialog)
        assert phone.horizontal_overflow == 0, dialog
    phone.dialog.get_by_role("button", name="Start blank").tap()
    phone.wait_until_idle()
    phone.page.touchscreen.tap(*phone.locate_in_chart("tree", 0.5, 0.5))
    expect(phone.headline).to_contain_text("second class")
