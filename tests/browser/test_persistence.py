"""A user's work survives reloads, latency and lost connections."""

import time

import pytest
from playwright.sync_api import expect

from browser.proxy import CONNECTION_ERRORS, Proxy
from ensemble_lab.datasets.drawing import Point, decode_points, encode_points
from helpers.sample_tables import make_plants_csv


def test_an_upload_and_its_choices_survive_a_reload(lab):
    lab.open("trees=3").upload("plants.csv", make_plants_csv())
    lab.select_option("Target", "height")
    lab.click("Show the models")
    lab.select_option("Map across", "soil")
    before = lab.hash_charts()
    lab.reload()
    expect(lab.root.locator(".badge")).to_contain_text("plants.csv: 80 rows, predicting height")
    lab.wait_until_idle()
    assert lab.hash_charts() == before


def test_an_upload_and_an_offline_change_survive_a_lost_connection(server, new_lab_page):
    with Proxy(server.port) as proxy:
        lab = new_lab_page(proxy.origin, expected_errors=CONNECTION_ERRORS).open("trees=3")
        lab.upload("plants.csv", make_plants_csv())
        lab.click("Show the models")
        proxy.disconnect()
        expect(lab.root.get_by_role("alert")).to_contain_text("connection")
        lab.get_slider("Trees").press("ArrowRight")
        proxy.reconnect()
        expect(lab.get_card("forest")).to_contain_text("4 trees")
        expect(lab.root.locator(".badge")).to_contain_text("plants.csv")


def test_the_redirect_from_the_root_url_keeps_the_settings(lab):
    lab.page.goto(f"{lab.origin}/?dataset=moons")
    lab.wait_until_idle()
    expect(lab.get_button("moons")).to_have_attribute("aria-pressed", "true")


def test_a_dropped_directory_gets_a_message(lab, tmp_path):
    session = lab.open("trees=3").page.context.new_cdp_session(lab.page)
    drag_data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    for event_type in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": event_type, "x": 600, "y": 300, "data": drag_data})
    expect(lab.dialog).to_contain_text("That is a folder")


def get_point_positions(lab):
    return [(x, y) for x, y, _ in decode_points(lab.link["points"])]


@pytest.mark.parametrize("count", [2, 7])
def test_a_held_touch_puts_its_point_under_the_finger_though_the_page_changes(server, new_lab_page, count):
    """The second class adds a legend, and the eighth point adds scores. Both shift the layout."""
    points = encode_points(Point(0.1 + index / 10, 0.1, int(index > 3)) for index in range(count))
    phone = new_lab_page(
        server.origin, viewport={"width": 390, "height": 720}, has_touch=True, is_mobile=True
    )
    phone.open(f"dataset=drawing&trees=3&pen=orange&points={points}")
    x, y = phone.locate_in_chart("tree", 0.7, 0.6)
    session = phone.page.context.new_cdp_session(phone.page)
    session.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]})
    expect(phone.headline).to_contain_text("Draw at least" if count == 2 else "test examples")
    phone.wait_until_idle()
    session.send("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [{"x": x + 1, "y": y}]})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    phone.wait_until_idle()
    assert get_point_positions(phone)[count:] == [pytest.approx((0.7, 0.6), abs=0.01)]


def test_with_latency_a_drag_and_the_next_click_affect_separate_points(server, new_lab_page):
    points = encode_points([Point(0.2, 0.2, 0), Point(0.8, 0.8, 1)])
    with Proxy(server.port) as proxy:
        lab = new_lab_page(proxy.origin).open(f"dataset=drawing&trees=3&points={points}")
        start, end, other = (
            lab.locate_in_chart("tree", *position) for position in ((0.2, 0.2), (0.4, 0.6), (0.9, 0.1))
        )
        proxy.delay = 0.15
        mouse = lab.page.mouse
        mouse.move(*start)
        mouse.down()
        mouse.move(*end, steps=8)
        mouse.up()
        time.sleep(0.15)
        mouse.click(*other)
        lab.wait_until_idle()
        assert get_point_positions(lab) == [
            pytest.approx(position, abs=0.01) for position in ((0.4, 0.6), (0.8, 0.8), (0.9, 0.1))
        ]


@pytest.mark.both_hosts
def test_a_noise_above_the_datasets_limit_keeps_the_rest_of_the_link(lab):
    lab.open("dataset=xor&noise=2&trees=3")
    expect(lab.notices).to_contain_text("It is 0.5")
    assert lab.link == {"dataset": "xor", "noise": "0.5", "trees": "3"}
    assert "forest" in lab.list_charts()


def test_drawn_points_survive_back_and_reset(lab):
    lab.open(f"dataset=drawing&trees=3&points={encode_points([Point(0.2, 0.2, 0)])}").click("Grow")
    lab.click("Compare")
    lab.click_chart("tree", 0.7, 0.7)
    lab.page.go_back()
    expect(lab.get_button("Grow")).to_have_attribute("aria-current", "page")
    lab.click("Compare")
    assert len(get_point_positions(lab)) == 2
    lab.click("Reset")
    assert len(get_point_positions(lab)) == 1
    lab.click("Undo Reset")
    assert len(get_point_positions(lab)) == 2


@pytest.mark.both_hosts
def test_a_hand_grown_tree_survives_a_slider_in_compare_and_a_reload(lab):
    lab.open().click("Grow")
    lab.click("Keep split")
    expected_diagram = lab.get_card("questions").inner_text()
    lab.click("Compare")
    lab.move_slider("Noise", "End")
    lab.reload()
    lab.click("Grow")
    expect(lab.notices).to_contain_text("Your tree is back")
    assert lab.get_card("questions").inner_text() == expected_diagram
