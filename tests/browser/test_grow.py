"""The Grow view and the animations, by mouse, touch and keyboard."""

import pytest
from playwright.sync_api import expect

from browser.test_accessibility import find_violations

PHONE_OPTIONS = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}


def list_highlighted_regions(lab):
    highlighted = lab.root.locator(".lit")
    return sorted(highlighted.evaluate_all("(nodes) => nodes.map((node) => node.dataset.region)"))


def test_the_split_follows_the_mouse_and_the_keys_and_the_link_keeps_the_tree(lab):
    mouse = lab.open("view=grow").page.mouse
    mouse.move(*lab.locate_in_chart("cut", 0.4, 0.4))
    mouse.down()
    mouse.move(*lab.locate_in_chart("cut", 0.01, 0.4), steps=5)
    mouse.up()
    lab.wait_until_idle()
    assert lab.link["cut"] == "0-1-1"
    lab.select_option("Split on", "x2")
    lab.move_slider("Threshold", "End")
    lab.move_slider("Threshold", "ArrowLeft")
    lab.get_button("Keep split").press("Enter")
    lab.wait_until_idle()
    assert lab.link == {"view": "grow", "cuts": "0-2-22"}
    chart_hash = lab.hash_chart("cut")
    lab.reload()
    assert lab.hash_chart("cut") == chart_hash


def test_hovering_highlights_both_a_node_and_its_region(lab):
    lab.open("view=grow&cards=map,diagram&cuts=0-1-12")
    lab.page.mouse.move(*lab.locate_in_chart("map", 0.9, 0.5))
    assert list_highlighted_regions(lab) == ["3", "3"]
    lab.get_card("questions").locator("[data-region='2']").hover()
    assert list_highlighted_regions(lab) == ["2", "2"]
    box = lab.root.locator(".regions .lit").bounding_box()
    corner = lab.locate_in_chart("map", 0, 1)
    assert abs(box["x"] - corner[0]) + abs(box["y"] - corner[1]) < 2
    lab.root.get_by_role("group", name="Tree diagram").press("Tab")
    assert list_highlighted_regions(lab) == ["1", "1"]


@pytest.mark.both_hosts
def test_grow_and_each_animation_respond_to_their_buttons(lab):
    lab.open("view=grow&dataset=iris&max_features=2").click("Grow to the end")
    expect(lab.headline).to_contain_text("100.0% of its own points")
    lab.click("Change three points")
    expect(lab.headline).to_contain_text("3 of 24 points changed")
    lab.open("view=bootstrap&n=30&trees=5&replicates=5&cards=draw")
    for buttons, expected_text in (
        ([], "Nothing is drawn yet"),
        (["Five trees vote"], "the first tree says"),
        (["Correlation", "A jury"], "majority of 15"),
        (["Bias and variance", "Underfit to overfit"], "With depth 1"),
    ):
        for button in (*buttons, "Step"):
            lab.click(button)
        expect(lab.headline).to_contain_text(expected_text)


def test_play_runs_by_itself_until_paused(lab):
    lab.open("view=bootstrap&cards=draw").click("▶ Play")
    expect(lab.headline).to_contain_text("Draw 2 of 10")
    lab.click("❚❚ Pause")
    draw_count = int(lab.link["drawn"])
    lab.click("Step")
    lab.page.wait_for_timeout(1000)
    assert int(lab.link["drawn"]) == draw_count + 1


def test_under_reduced_motion_nothing_moves_by_itself(server, new_lab_page):
    lab = new_lab_page(server.origin, reduced_motion="reduce").open("view=bootstrap&cards=draw&drawn=0")
    lab.click("▶ Play")
    assert "10 draws found" in lab.headline.inner_text() and lab.get_button("▶ Play").is_visible()


def test_on_a_phone_each_control_shares_the_screen_with_its_charts_and_axe_finds_nothing(
    server, new_lab_page
):
    phone = new_lab_page(server.origin, **PHONE_OPTIONS)
    for link, charts, button in (
        ("view=bootstrap&cards=draw", ["draw"], "Step"),
        ("view=bootstrap&cards=votes", ["ballot", "voters"], "Step"),
        ("view=correlation&cards=jury", ["cases", "majority"], "Step"),
        ("view=decomposition&cards=fit", ["fitted", "errors"], "Step"),
        ("view=grow&change=1", ["before", "after"], "Change three others"),
        ("view=grow&max_features=1", ["cut"], "Take best split"),
    ):
        before = phone.open(link).hash_chart(charts[-1])
        sidebar = phone.root.locator(".sidebar").bounding_box()
        for element in (*map(phone.get_chart, charts), phone.get_button(button)):
            box = element.bounding_box()
            assert box["y"] + box["height"] <= (sidebar["y"] if sidebar else 720), link
        phone.get_button(button).tap()
        phone.wait_until_idle()
        assert phone.hash_chart(charts[-1]) != before and phone.horizontal_overflow == 0, link
        assert find_violations(phone, link) == []
    phone.open("view=grow").page.touchscreen.tap(*phone.locate_in_chart("cut", 0.9, 0.02))
    phone.wait_until_idle()
    assert phone.link["cut"] == "0-2-1"


@pytest.mark.parametrize("button", ["Keep split", "Take best split"])
def test_a_double_click_or_a_held_key_makes_one_split(lab, button):
    lab.open("view=grow").get_button(button).dblclick()
    lab.wait_until_idle()
    assert len(lab.link["cuts"].split(",")) == 1
    for _ in range(3):
        lab.page.keyboard.down("Enter")
    lab.page.keyboard.up("Enter")
    lab.wait_until_idle()
    assert len(lab.link["cuts"].split(",")) == 2
