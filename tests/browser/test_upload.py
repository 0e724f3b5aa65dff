"""Uploading a table."""

import pytest
from playwright.sync_api import expect

from browser.lab_page import VIEWS
from helpers.sample_tables import make_plants_csv

SMALL_LINK = "trees=10&replicates=5"


def test_a_table_is_previewed_and_each_inferred_option_can_be_changed(lab):
    lab.open(SMALL_LINK).upload("plants.csv", make_plants_csv())
    expect(lab.dialog).to_contain_text("80 rows and 3 features are used, with 2 classes")
    for menu, inferred_value in (("Target", "kind"), ("Separator", "semicolon"), ("Decimal mark", "comma")):
        expect(lab.dialog.get_by_role("combobox", name=menu)).to_have_value(inferred_value)
    expect(lab.dialog.get_by_role("group", name="Preview")).to_contain_text("fern")
    expect(lab.dialog.get_by_role("checkbox", name="id", exact=True)).not_to_be_checked()
    lab.toggle_switch("soil")
    expect(lab.dialog).to_contain_text("80 rows and 2 features are used")
    lab.select_option("Target", "height")
    expect(lab.dialog.get_by_role("combobox", name="Task")).to_have_value("regression")
    lab.wait_until_idle()
    lab.click("Show the models")
    expect(lab.dialog).to_be_hidden()
    expect(lab.page.locator(".badge")).to_contain_text("plants.csv: 80 rows, predicting height")
    expect(lab.get_card("strip")).to_contain_text("Always guessing the mean")


def test_a_file_can_be_dropped_anywhere_on_the_page(lab):
    data_transfer = lab.open(SMALL_LINK).page.evaluate_handle(
        """(text) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([text], "a.csv"));
          return dataTransfer;
        }""",
        make_plants_csv().decode(),
    )
    lab.get_card("tree").dispatch_event("drop", {"dataTransfer": data_transfer})
    expect(lab.dialog).to_contain_text("How a.csv was read")


@pytest.mark.both_hosts
def test_every_view_works_on_a_table_and_its_markup_stays_text(lab):
    names = ("<img src=x onerror=f()>", "$$a^2$$", "<em>soil", "<em>kind")
    labels = ("<em>fern", "=1+1")
    lab.open(SMALL_LINK).upload("<em>plants.csv", make_plants_csv(names, labels))
    injected = lab.page.locator("img, em")
    expect(lab.dialog).to_contain_text(names[0])
    expect(injected).to_have_count(0)
    lab.click("Show the models")
    expect(lab.get_slider("Max features")).to_have_attribute("max", "3")
    expect(lab.get_card("strip")).to_contain_text(labels[0])
    for view in reversed(VIEWS):
        lab.click(view)
        assert lab.list_charts() and lab.list_blank_charts() == [], view
        expect(injected).to_have_count(0)
        expect(lab.page.get_by_role("alert")).to_have_count(0)
    header, *rows = lab.download_rows("Training data (CSV)")
    assert header == list(names)
    assert {row[-1] for row in rows} == {"<em>fern", "'=1+1"}
    expect(injected).to_have_count(0)


def test_a_rejected_file_shows_the_reason_and_leaves_the_charts_unchanged(lab):
    lab.open(SMALL_LINK).upload("plants.csv", make_plants_csv())
    before = lab.hash_charts()
    reasons = []
    invalid_files = {
        "empty.csv": b"",
        "photo.png": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
        "one-class.csv": make_plants_csv(labels=("fern", "fern"))
        .replace(b"clay", b"sand")
        .replace(b"peat", b"sand"),
        "three-rows.csv": b"a,b,kind\n1,2,x\n3,4,y\n5,6,x\n",
        "huge.csv": b"1,2,3\n" * 2_000_000,
    }
    for name, content in invalid_files.items():
        lab.upload(name, content)
        expect(lab.dialog.locator(".failure"), name).to_contain_text("The data on screen is unchanged.")
        reasons.append(lab.dialog.locator(".failure").inner_text())
        assert lab.hash_charts() == before, name
    assert len(set(reasons)) == len(invalid_files)
    lab.click("Close")
    lab.move_slider("Trees", "Home")
    assert lab.hash_chart("forest") != before["forest"]
    expect(lab.page.locator(".badge")).to_contain_text("plants.csv")


def test_a_link_does_not_carry_a_table_to_another_client(lab, new_lab_page):
    lab.open(SMALL_LINK).upload("plants.csv", make_plants_csv())
    lab.click("Show the models")
    lab.select_option("Map across", "width")
    lab.click("Share and export")
    expect(lab.dialog).to_contain_text("A link cannot carry your table")
    link = lab.dialog.get_by_role("textbox", name="Link").input_value()
    assert "width" not in link
    other = new_lab_page(lab.origin).open(link.partition("?")[2])
    expect(other.notices).to_contain_text("cannot carry an uploaded table")
    other.click("Your table")
    assert [word for word in ("plants", "fern") if word in other.page.content()] == []
    other.click("Close")
    other.move_slider("Trees", "Home")
    lab.click("Close")
    assert (lab.link["trees"], other.link["trees"]) == ("10", "1")
