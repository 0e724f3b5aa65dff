"""The downloads and links of the “Share and export” dialog."""

import io
import threading

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import ensemble_lab
from browser.lab_page import MODELS, LabPage
from browser.servers import wait_until
from helpers.slide_checks import get_svg_text


def test_the_data_and_a_charts_numbers_download_as_csv(lab):
    score, label = lab.open("n=50&trees=10").get_card("forest").locator(".score").inner_text().splitlines()
    assert label == "test accuracy"
    assert len(lab.download_rows("Training data (CSV)")) == 1 + 50
    header, *rows = lab.download_rows("Does adding trees help? as CSV")
    tenth_row = dict(zip(header, rows[9], strict=True))
    assert tenth_row["B"] == "10"
    assert float(tenth_row["forest"]) == pytest.approx(float(score.removesuffix("%")) / 100, abs=0.00051)


@pytest.mark.both_hosts
def test_the_downloaded_png_and_svg_are_the_slide_that_plot_draws(lab):
    downloaded = Image.open(lab.open("trees=5").download("Maps, all on one slide as PNG"))
    assert downloaded.format == "PNG"
    assert downloaded.size == (1920, 1080)
    result = ensemble_lab.compare(trees=5)
    figure = result.plot()
    plotted = io.BytesIO()
    figure.savefig(plotted, dpi=144)

    def crop_maps(image):
        """Downsample each map, because the site's matplotlib version antialiases differently."""
        corners = (np.array([1920, 1080]) * axes.get_position().get_points() for axes in figure.axes)
        boxes = [(left, 1080 - top, right, 1080 - bottom) for (left, bottom), (right, top) in corners]
        return np.array([image.convert("RGB").resize((50, 50), box=box) for box in boxes], float)

    actual, expected = crop_maps(downloaded), crop_maps(Image.open(plotted))
    assert np.abs(actual - expected).mean() < 2 < np.abs(actual[1] - expected[2]).mean()
    svg = lab.download("Maps, all on one slide as SVG").read_bytes()
    assert f"{result.summary()['forest']['test']:.1%}" in get_svg_text(svg)


def test_the_site_accepts_a_second_download_while_matplotlib_is_arriving(site, new_lab_page, monkeypatch):
    released = threading.Event()
    copy_file = site.RequestHandlerClass.copyfile

    def delay_one_requirement(handler, source, target):
        if source.name.endswith("kiwisolver.bin"):
            released.wait(timeout=60)
        copy_file(handler, source, target)

    monkeypatch.setattr(site.RequestHandlerClass, "copyfile", delay_one_requirement)
    lab = new_lab_page(site.origin).open("trees=5")
    names = []
    lab.page.on("download", lambda download: names.append(download.suggested_filename))
    lab.click("Share and export")
    expect(lab.get_button("Maps, all on one slide as SVG")).to_be_visible()
    assert not site.has_sent("matplotlib.bin")
    lab.get_button("Maps, all on one slide as SVG").click()
    wait_until(lambda: site.has_sent("matplotlib.bin"), "matplotlib is requested")
    lab.page.wait_for_timeout(1000)
    lab.get_button("Maps, all on one slide as PNG").click()
    lab.page.wait_for_timeout(1000)
    with lab.page.expect_download(lambda _: len(names) == 2, timeout=30_000):
        released.set()
    assert sorted(names) == ["ensemble-lab-maps-all.png", "ensemble-lab-maps-all.svg"]


def test_the_link_is_copied_and_the_code_shown(lab):
    lab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    lab.open("dataset=moons").click("Share and export")
    lab.click("Copy link")
    assert lab.page.evaluate("navigator.clipboard.readText()") == f"{lab.origin}/app?dataset=moons"
    lab.dialog.get_by_text("Show the code").click()
    expect(lab.dialog.get_by_role("textbox", name="Lab code")).to_contain_text("moons")
    lab.page.keyboard.press("Escape")
    expect(lab.dialog).to_be_hidden()
    expect(lab.get_button("Share and export")).to_be_focused()


def check_sliders(offline, headline):
    expect(offline.headline).to_have_text(headline)
    offline.wait_until_painted()
    assert offline.list_blank_charts() == []
    for name, key, models in (
        ("Trees", "ArrowLeft", ["bagging", "forest"]),
        ("Max features", "End", ["forest"]),
        ("Noise", "End", list(MODELS)),
    ):
        before = offline.hash_charts()
        offline.get_slider(name).press(key)
        offline.wait_until_painted()
        assert [model for model in MODELS if offline.hash_chart(model) != before[model]] == models
    expect(offline.headline).not_to_have_text(headline)


@pytest.mark.both_hosts
def test_the_offline_page_works_from_disk_and_in_a_sandbox(lab, new_lab_page, course_page, tmp_path):
    headline = lab.open().headline.inner_text()
    export_path = tmp_path / "offline.html"
    export_path.write_bytes(lab.download("Offline page (HTML)").read_bytes())
    assert export_path.stat().st_size <= 5_000_000

    offline_page = new_lab_page("", offline=True)
    offline_page.page.goto(export_path.as_uri())
    check_sliders(offline_page, headline)

    address = course_page('<iframe src="offline.html" sandbox="allow-scripts" width=800 height=700></iframe>')
    page = new_lab_page("", host_page=address).page
    page.goto(address)
    embedded = LabPage(page, "", page.frames[1])
    check_sliders(embedded, headline)
    assert embedded.horizontal_overflow == 0


def test_an_offline_lesson_keeps_each_steps_first_answer_and_restores_its_charts(lab, new_lab_page, tmp_path):
    export_path = tmp_path / "lesson.html"
    export_path.write_bytes(lab.open("lesson=walk").download("Offline page (HTML)").read_bytes())
    offline_page = new_lab_page("", offline=True)
    offline_page.page.goto(export_path.as_uri())
    offline_page.wait_until_idle()
    first_step_hashes = offline_page.hash_charts()

    offline_page.click("Next")
    expect(offline_page.get_chart("forest")).to_be_hidden()
    offline_page.click("Roughen it")
    expect(offline_page.lesson).to_contain_text("Not quite.")
    expect(offline_page.get_chart("forest")).to_be_visible()
    assert offline_page.hash_charts() != first_step_hashes

    offline_page.click("Previous")
    assert offline_page.hash_charts() == first_step_hashes
    offline_page.click("Next")
    expect(offline_page.lesson).to_contain_text("Not quite.")
