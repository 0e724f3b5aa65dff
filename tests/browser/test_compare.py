"""The Compare view, which the lab opens with."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from browser.lab_page import MODELS


def find_changed_charts(before, after):
    return {name for name in before if before[name] != after[name]}


def test_the_default_view_is_drawn_and_fits_a_laptop(lab):
    lab.open()
    assert lab.list_charts() == [*MODELS, "curves", "gallery"]
    assert lab.list_blank_charts() == []
    expect(lab.headline).to_contain_text("beat one tree")
    overflow = "box => box.scrollHeight - box.clientHeight"
    assert [lab.page.locator(box).evaluate(overflow) for box in ("html", "main", ".sidebar")] == [0, 0, 0]
    assert lab.horizontal_overflow == 0


@pytest.mark.both_hosts
def test_start_here_opens_the_introductory_lesson(lab):
    introduction = lab.open().root.locator(".introduction")
    expect(introduction).to_contain_text("decision trees")
    lab.click("Start here")
    assert lab.link["lesson"] == "core"
    expect(introduction).to_be_hidden()


@pytest.mark.both_hosts
def test_each_slider_redraws_the_maps_that_it_affects(lab):
    lab.open("trees=5")
    lab.page.get_by_text("Tree size and more").press("Enter")
    for name, key, setting, models in (
        ("Trees", "ArrowRight", ("trees", "6"), {"bagging", "forest"}),
        ("Noise", "ArrowRight", ("noise", "0.21"), set(MODELS)),
        ("Training points", "ArrowLeft", ("n", "200"), set(MODELS)),
        ("Features", "ArrowRight", ("features", "3"), set(MODELS)),
        ("Max features", "ArrowRight", ("max_features", "2"), {"forest"}),
        ("Leaf size", "ArrowRight", ("min_leaf", "2"), set(MODELS)),
        ("Depth", "Home", ("max_depth", "1"), set(MODELS)),
    ):
        before = lab.hash_charts()
        lab.move_slider(name, key)
        assert setting in lab.link.items()
        assert find_changed_charts(before, lab.hash_charts()) - {"gallery"} == {*models, "curves"}, name
        expect(lab.get_slider(name)).to_be_focused()


def test_each_switch_changes_its_chart_and_changes_it_back(lab):
    lab.open("trees=10&replicates=5")
    for name, chart in (
        ("Hard regions", "forest"),
        ("Test points", "tree"),
        ("Out-of-bag", "curves"),
        ("Many training sets", "curves"),
        ("Boosting", "curves"),
    ):
        before = lab.hash_chart(chart)
        lab.toggle_switch(name)
        assert lab.hash_chart(chart) != before, name
        lab.toggle_switch(name)
        assert lab.hash_chart(chart) == before, name


def test_new_trees_keep_the_training_set_and_a_new_set_changes_all(lab):
    before = lab.open().hash_charts()
    lab.page.get_by_text("Tree size and more").click()
    lab.click("Re-randomise trees")
    assert lab.link == {"tree_seed": "1"}
    assert find_changed_charts(before, lab.hash_charts()) >= {"bagging", "forest"}
    before = lab.hash_charts()
    lab.click("New training set")
    assert find_changed_charts(before, lab.hash_charts()) >= set(MODELS)


def test_hovering_shows_each_models_vote(lab):
    tooltips = lab.open().page.locator(".probe:visible")
    lab.page.mouse.move(*lab.locate_in_chart("tree", 0.5, 0.5))
    expect(tooltips).to_have_count(3)
    inside = tooltips.all_inner_texts()
    lab.page.mouse.move(*lab.locate_in_chart("forest", 0.05, 0.05))
    outside = tooltips.all_inner_texts()
    assert all(re.search(r"\d+%", text) for text in inside + outside)
    assert all(inside_text != outside_text for inside_text, outside_text in zip(inside, outside, strict=True))
    lab.headline.hover()
    expect(tooltips).to_have_count(0)


def test_hovering_over_a_gallery_tree_enlarges_it(lab):
    before = lab.open().hash_charts()
    lab.get_button("Show tree 3 large").hover()
    expect(lab.get_card("forest").get_by_role("heading")).to_contain_text("tree 3")
    lab.wait_until_idle()
    assert find_changed_charts(before, lab.hash_charts()) == {"forest"}
    lab.headline.hover()
    lab.wait_until_idle()
    assert lab.hash_charts() == before


def test_play_grows_the_ensembles_from_one_tree_and_ends_where_it_began(lab):
    before = lab.open("trees=4").hash_charts()
    lab.get_card("forest").locator(".titles p").evaluate(
        """note => {
          window.notes = [];
          new MutationObserver(() => notes.push(note.textContent))
            .observe(note, {subtree: true, characterData: true, childList: true});
        }"""
    )
    lab.click("▶ Play")
    expect(lab.get_button("▶ Play")).to_be_visible()
    lab.wait_until_idle()
    assert [re.search(r"\d+", note)[0] for note in lab.page.evaluate("notes")] == ["1", "2", "3", "4"]
    assert lab.hash_charts() == before


def test_a_reload_restores_the_charts_and_reset_restores_the_defaults(lab):
    first = lab.open().hash_charts()
    lab.click("spirals")
    lab.move_slider("Trees", "ArrowLeft")
    lab.click("New training set")
    lab.toggle_switch("Out-of-bag")
    chart_hashes = lab.hash_charts()
    headline = lab.headline.inner_text()
    lab.reload()
    assert (lab.hash_charts(), lab.headline.inner_text()) == (chart_hashes, headline)
    lab.click("Reset")
    assert lab.link == {}
    assert lab.hash_charts() == first
    expect(lab.get_slider("Trees")).to_have_attribute("aria-valuetext", "60")
    expect(lab.page.get_by_role("checkbox", name="Out-of-bag")).not_to_be_checked()


def test_invalid_link_values_give_a_notice_and_the_valid_keys_still_apply(lab):
    lab.open("trees=lots&noise=99&dataset=moons&n=100&view=<b>x</b>&colour=red")
    for word in ("trees", "noise", "view", "colour"):
        expect(lab.notices).to_contain_text(word)
    expect(lab.notices.locator("b")).to_have_count(0)
    assert lab.link == {"noise": "0.5", "dataset": "moons", "n": "100"}
    assert lab.list_blank_charts() == []
    lab.click("Dismiss")
    expect(lab.notices).to_be_hidden()


@pytest.mark.parametrize(("name", "key"), [("Noise", "noise"), ("Trees", "trees")])
def test_the_last_position_of_a_drag_is_the_one_drawn(lab, name, key):
    box = lab.open("seed=7").get_slider(name).bounding_box()
    mouse = lab.page.mouse
    middle = box["y"] + box["height"] / 2
    mouse.move(box["x"] + box["width"] * 0.7, middle)
    mouse.down()
    mouse.move(box["x"] - 10, middle, steps=25)
    mouse.up()
    lab.wait_until_idle()
    assert float(lab.link[key]) == {"noise": 0, "trees": 1}[key]
    expect(lab.get_slider(name)).to_have_value("0")
    dragged = lab.hash_charts()
    lab.reload()
    assert lab.hash_charts() == dragged


def test_switching_datasets_draws_the_same_charts_as_a_new_page(lab, new_lab_page):
    reference_page = new_lab_page(lab.origin)
    lab.open("trees=5")
    for dataset in ("iris", "diabetes", "sine", "blobs"):
        if lab.get_button(dataset).count():
            lab.click(dataset)
        else:
            lab.select_option("More datasets", dataset)
        assert lab.link["dataset"] == dataset
        assert lab.hash_charts() == reference_page.open(urlencode(lab.link)).hash_charts(), dataset
