"""The tabs, and the views other than Compare and Grow."""

import pytest
from playwright.sync_api import expect

from browser.lab_page import VIEWS

SMALL_LINK = "trees=10&replicates=5"


@pytest.mark.parametrize("dataset", ["circles", "sine"])
def test_each_tab_draws_its_charts_and_back_returns(lab, dataset):
    first = lab.open(f"{SMALL_LINK}&dataset={dataset}").hash_charts()
    for view in VIEWS[1:]:
        lab.click(view)
        expect(lab.get_button(view)).to_have_attribute("aria-current", "page")
        assert lab.list_charts() and lab.list_blank_charts() == [], view
        assert lab.horizontal_overflow == 0, view
        for name in lab.list_charts():
            assert lab.get_chart(name).get_attribute("aria-label"), f"{view}: {name} has no text summary"
    for view in reversed(VIEWS[:-1]):
        lab.page.go_back()
        expect(lab.get_button(view)).to_have_attribute("aria-current", "page")
    lab.wait_until_idle()
    assert lab.hash_charts() == first


def test_picking_a_query_point_redraws_the_dartboards(lab):
    before = lab.open(f"{SMALL_LINK}&view=decomposition").hash_charts()
    lab.click_chart("variance-tree", 0.3, 0.5)
    assert [float(lab.link[key]) for key in ("spot_x", "spot_y")] == pytest.approx([0.3, 0.5], abs=0.01)
    dartboards = [name for name in before if name.startswith("dart")]
    assert len(dartboards) == 3
    assert all(lab.hash_chart(name) != before[name] for name in dartboards)
    assert lab.hash_chart("bars") == before["bars"]


@pytest.mark.both_hosts
def test_a_long_run_can_be_cancelled_and_resumed(lab):
    lab.page.goto(f"{lab.origin}/app?view=decomposition&cards=bars&replicates=100&trees=20&seed=3")
    expect(lab.get_card("terms")).to_be_visible()
    lab.click("Cancel")
    expect(lab.page.get_by_text("Stopped early")).to_be_visible()
    expect(lab.get_card("terms")).not_to_contain_text("from 100")
    lab.click("Resume")
    expect(lab.get_card("terms")).to_contain_text("from 100")
    expect(lab.page.get_by_text("Stopped early")).to_be_hidden()


def test_the_what_if_follows_the_formula(lab):
    variance = (
        lab.open(f"{SMALL_LINK}&view=correlation").page.locator("#card-knobs, #card-whatif").locator("b").last
    )
    expect(variance).to_have_text("0.525")
    while lab.link.get("whatif_trees") != "100":
        assert int(lab.link.get("whatif_trees", 20)) < 100
        lab.move_slider("Models B", "ArrowRight")
    expect(variance).to_have_text("0.505")
    for _ in range(4):
        lab.move_slider("Correlation ρ", "PageDown")
    expect(variance).to_have_text("0.109")


def test_the_tree_the_row_and_the_query_point_each_update_their_card(lab):
    before = lab.open("view=bootstrap&trees=10").hash_chart("member")
    diagram = lab.get_card("diagram").locator(".diagram").inner_text()
    lab.move_slider("Tree number", "ArrowRight")
    expect(lab.get_card("member")).to_contain_text("What did tree 2 see?")
    assert lab.hash_chart("member") != before
    assert lab.get_card("diagram").locator(".diagram").inner_text() != diagram
    lab.move_slider("Training row", "End")
    expect(lab.get_card("row")).to_contain_text("Who can judge row 250")
    path = lab.get_card("spot").locator(".path").inner_text()
    lab.click_chart("member", 0.1, 0.1)
    assert lab.get_card("spot").locator(".path").inner_text() != path


def test_clicking_a_training_point_picks_its_row(lab):
    lab.open("view=bootstrap&trees=10&row=17")
    position = lab.get_chart("member").evaluate(
        """({chart}) => {
          const {x_range, y_range, renderers} = chart.view.model;
          const mark = renderers.find(({name}) => name === "row").data_source;
          const scale = (value, {start, end}) => (value - start) / (end - start);
          return [scale(mark.get_column("x")[0], x_range), scale(mark.get_column("y")[0], y_range)];
        }"""
    )
    lab.move_slider("Training row", "Home")
    lab.click_chart("member", *position)
    expect(lab.get_card("row")).to_contain_text("Who can judge row 17 ")


def test_picking_a_feature_redraws_its_dependence(lab):
    before = lab.open("view=importance&dataset=iris&trees=10").hash_chart("dependence")
    menu = lab.page.get_by_role("combobox", name="Feature", exact=True)
    name = menu.get_by_role("option").nth(2).inner_text()
    lab.select_option("Feature", name)
    expect(lab.get_card("dependence").get_by_role("heading")).to_contain_text(name[:10])
    assert lab.hash_chart("dependence") != before
