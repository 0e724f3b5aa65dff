"""Points drawn with the mouse."""

import pytest
from playwright.sync_api import expect

from ensemble_lab.datasets.drawing import decode_points


def get_drawn_points(lab):
    return [(round(x, 1), round(y, 1), label) for x, y, label in decode_points(lab.link.get("points", ""))]


def start_drawing(lab, button_name):
    lab.click("Draw points")
    lab.dialog.get_by_role("button", name=button_name).click()
    lab.wait_until_idle()


@pytest.mark.both_hosts
def test_points_are_added_dragged_erased_and_undone(lab):
    start_drawing(lab.open("trees=10"), "Start blank")
    expect(lab.headline).to_contain_text("Click or tap any map")
    lab.click_chart("tree", 0.2, 0.2)
    lab.click_chart("forest", 0.2, 0.8)
    expect(lab.headline).to_contain_text("second class")
    lab.click("▲ Orange")
    lab.click_chart("bagging", 0.8, 0.5)
    added = [(0.2, 0.2, 0), (0.2, 0.8, 0), (0.8, 0.5, 1)]
    assert get_drawn_points(lab) == added
    expect(lab.headline).to_contain_text("Draw at least")

    before = lab.hash_chart("tree")
    mouse = lab.page.mouse
    mouse.move(*lab.locate_in_chart("tree", 0.8, 0.5))
    mouse.down()
    mouse.move(*lab.locate_in_chart("tree", 0.5, 0.3), steps=12)
    mouse.up()
    lab.wait_until_idle()
    moved = [*added[:2], (0.5, 0.3, 1)]
    assert get_drawn_points(lab) == moved
    assert lab.hash_chart("tree") != before

    lab.click("Eraser")
    lab.click_chart("tree", 0.2, 0.2)
    assert get_drawn_points(lab) == moved[1:]
    lab.click("Undo")
    assert get_drawn_points(lab) == moved
    lab.click("Undo")
    assert get_drawn_points(lab) == added
    assert lab.hash_chart("tree") == before


def test_a_drawing_from_the_sample_survives_a_reload_and_downloads(lab):
    start_drawing(lab.open("dataset=moons&n=40&trees=10"), "Start from the points on screen")
    assert len(get_drawn_points(lab)) == 40
    lab.click_chart("tree", 0.05, 0.95)
    before = lab.hash_charts()
    lab.reload()
    assert lab.hash_charts() == before
    header, *rows = lab.download_rows("Drawing (CSV)")
    assert (header, len(rows), rows[-1][2]) == (["x1", "x2", "class"], 41, "blue")
    assert [float(cell) for cell in rows[-1][:2]] == pytest.approx([0.05, 0.95], abs=0.01)


def test_the_other_views_explain_that_an_empty_drawing_needs_points(lab):
    lab.open("dataset=drawing")
    for view in ("Bias and variance", "Correlation", "Inside the forest", "Importance"):
        lab.click(view)
        expect(lab.page.locator(".view")).to_contain_text("points")
        expect(lab.page.locator(".view")).not_to_contain_text("could not compute")
