"""Behaviour specific to the static site: its view cache, its service worker and its web workers."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect

from browser.lab_page import LabPage
from browser.servers import wait_until
from browser.sites import PRERENDERED_LINK
from ensemble_lab_app.lessons.catalog import read_catalog
from ensemble_lab_app.views import VIEWS
from helpers.sample_tables import make_noise_csv, make_plants_csv
from helpers.sessions import Client


@pytest.fixture
def student(site, new_lab_page):
    return new_lab_page(site.origin, expected_errors=("Failed to load resource",))


def get_status_bar(lab):
    return lab.frame.locator("#quiet")


def wait_until_live(lab):
    expect(lab.root).to_have_class(re.compile(r"^(?!.*starting).*ready"))
    lab.wait_until_idle()


def get_normalized_text(locator):
    return " ".join(locator.text_content().split())


def test_every_view_and_lesson_step_shows_before_python_has_started(site, student):
    site.python_released.clear()
    student.open()
    expect(get_status_bar(student)).to_contain_text("Starting Python")
    for view in reversed(list(VIEWS.values())):
        student.click(view.label)
        expect(student.get_button(view.label)).to_have_attribute("aria-current", "page")
        assert student.list_charts() and student.list_blank_charts() == [], view.name
    navigate = "url => { history.pushState(null, '', url); dispatchEvent(new PopStateEvent('popstate')); }"
    # A homework shows no step until it has a student ID.
    lessons = [lesson for lesson in read_catalog().lessons if not lesson.is_homework]
    for lesson in lessons:
        for number, step in enumerate(lesson.steps, 1):
            student.page.evaluate(navigate, f"?step={number}&utm_source=mail&lesson={lesson.name}")
            expect(student.lesson.get_by_role("heading", level=2)).to_have_text(step.title)
            expect(student.root).not_to_have_class(re.compile("sending|busy"))


def test_a_lesson_is_answered_before_python_starts_and_a_change_is_applied_after(site, student):
    site.python_released.clear()
    student.open().click("Lessons")
    student.dialog.get_by_role("button", name="A short walk").click()
    student.click("Next")
    expect(student.get_chart("forest")).to_be_hidden()
    student.get_slider("Trees").press("ArrowRight")
    student.get_button("Roughen it").click()
    expect(student.lesson).to_contain_text("Not quite.")
    expect(student.get_chart("forest")).to_be_visible()
    student.wait_until_painted()
    before = student.hash_chart("forest")
    history_length = student.page.evaluate("history.length")

    site.python_released.set()
    wait_until_live(student)
    expect(get_status_bar(student)).to_be_hidden()
    expect(student.lesson).to_contain_text("Not quite.")
    assert student.link == {"lesson": "walk", "step": "2", "trees": "25"}
    assert student.hash_chart("forest") != before
    assert student.page.evaluate("history.length") == history_length


def test_a_cached_view_is_not_shown_in_place_of_an_uncached_change(site, student):
    site.python_released.clear()
    student.open().click("Lessons")
    student.page.keyboard.press("Escape")
    expect(student.dialog).to_be_hidden()
    student.get_slider("Trees").press("Home")
    student.get_button(VIEWS["importance"].label).click()
    # Actions are answered in order, so the dialog opens after the tab's cache miss.
    student.get_button("Lessons").click()
    expect(student.dialog).to_be_visible()
    assert student.link == {}

    site.python_released.set()
    wait_until_live(student)
    assert (student.link["view"], student.link["trees"]) == ("importance", "1")


def simulate_rebuild(site_directory, target):
    """Copy the site as a new build in which only the worker's script differs, and return that script."""
    shutil.copytree(site_directory, target)
    (old,) = target.glob("*/*-worker.js")
    new = old.with_name("0123456789abcdef-worker.js")
    new.write_text(old.read_text() + "self.isRebuilt = true;")
    old.unlink()
    site = json.loads(re.match("const SITE = (.*);", (target / "lab-cache.js").read_text())[1])
    for path in (target / "index.html", target / "lab-cache.js"):
        text = path.read_text().replace(site["files"][f"{old.parent.name}/{old.name}"], "")
        path.write_text(text.replace(old.name, new.name).replace(site["version"], "rebuilt-version"))
    return new


def test_a_second_visit_needs_no_network_and_a_rebuilt_site_updates_atomically(site, student, tmp_path):
    page = student.page
    update_service_worker = """async () => {
      const registration = await navigator.serviceWorker.ready, {installing} = await registration.update();
      const hasFinished = () => ["activated", "redundant"].includes(installing.state);
      while (!hasFinished()) await new Promise((resolve) => (installing.onstatechange = resolve));
      return installing.state;
    }"""
    page.goto(site.address)
    student.wait_until_idle()
    first = student.hash_charts()
    wait_until_live(student)
    assert student.hash_charts() == first
    page.wait_for_function("navigator.serviceWorker.controller")
    assert [path.name for path in site.sent if site.sent.count(path) > 1 and path.suffix == ".bin"] == []
    assert sum(path.stat().st_size for path in site.sent) < 28e6
    assert not site.has_sent("pandas.bin")

    # A partial deployment changes nothing for a student who has the site.
    new_file = simulate_rebuild(site.directory, tmp_path / "site")
    site.directory = tmp_path / "site"
    content = new_file.read_bytes()
    new_file.unlink()
    assert page.evaluate(update_service_worker) == "redundant"
    site.is_online = False
    page.goto(f"{site.address}?dataset=iris&trees=5")
    wait_until_live(student)
    assert student.list_blank_charts() == []
    assert page.workers[0].evaluate("self.isRebuilt") is None
    student.upload("plants.csv", make_plants_csv())
    expect(student.dialog).to_contain_text("could not be downloaded")

    new_file.write_bytes(content)
    site.is_online = True
    site.sent = []
    assert page.evaluate(update_service_worker) == "activated"
    expect(get_status_bar(student)).to_contain_text("A newer version")
    assert [path for path in site.sent if path.parent == new_file.parent] == [new_file]
    site.is_online = False
    with page.expect_worker() as worker_info:
        page.reload()
    assert worker_info.value.evaluate("self.isRebuilt")


def test_a_returning_student_gets_the_new_build_at_once_and_keeps_their_link(site, student, tmp_path):
    wait_until_live(student.open())
    student.page.wait_for_function("navigator.serviceWorker.controller")
    student.page.goto("about:blank")
    simulate_rebuild(site.directory, tmp_path / "site")
    site.directory = tmp_path / "site"
    with student.page.expect_worker() as first_worker:
        student.page.goto(f"{site.address}?lesson=walk&step=2")
    assert first_worker.value.evaluate("self.isRebuilt")
    expect(student.lesson).to_contain_text("2 of 3")
    assert student.link == {"lesson": "walk", "step": "2"}


def test_an_iframe_starts_python_only_when_it_is_used(site, new_lab_page, course_page):
    links = (
        "embed=1",
        PRERENDERED_LINK,
        "embed=1&lesson=walk&hide=lessons,share,tabs",
        "embed=1&dataset=xor",
    )
    address = course_page(
        "".join(f'<iframe src="{site.address}?{link}" width=800 height=170></iframe>' for link in links)
    )
    page = new_lab_page(site.origin, host_page=address).page
    page.goto(address)
    *prerendered, uncached = (LabPage(page, site.origin, frame) for frame in page.frames[1:])
    for embedded in prerendered:
        embedded.wait_until_idle()
        assert embedded.list_charts() and embedded.list_blank_charts() == []
    expect(uncached.frame.get_by_role("button", name="Start the lab")).to_be_visible()
    assert not site.has_sent("worker.js")
    prerendered[1].get_slider("Noise").press("End")
    wait_until(lambda: site.has_sent("pyodide.bin"), "the iframe fetches Python")
    progress_bar_counts = [
        get_status_bar(embedded).get_by_role("progressbar").count() for embedded in (*prerendered, uncached)
    ]
    assert progress_bar_counts == [0, 1, 0, 0]


def test_a_worker_that_dies_is_replaced_and_keeps_the_settings_and_the_table(student):
    student.open("trees=10").upload("plants.csv", make_plants_csv())
    student.click("Show the models")
    before = student.hash_charts()
    student.page.workers[0].evaluate("setTimeout(close)")
    expect(get_status_bar(student)).to_contain_text("Python stopped, and was restarted")
    assert student.hash_charts() == before
    student.move_slider("Trees", "Home")
    expect(student.page.locator(".badge")).to_contain_text("plants.csv")
    assert (student.link["dataset"], student.link["trees"]) == ("table", "1")
    expected = Client("trees=1").upload(make_plants_csv()).get_slot_text("view")
    assert get_normalized_text(student.headline).replace(" ", "") in expected.replace(" ", "")


def test_a_second_worker_takes_large_work_and_is_replaced_offline_when_its_memory_is_full(site, student):
    student.open("models=extra&trees=1")
    student.page.wait_for_function("navigator.serviceWorker.controller")
    student.upload("large.csv", make_noise_csv(60_000, 6))
    student.click("Show the models")
    _, second = student.page.workers
    second.evaluate("void (WebAssembly.Memory.prototype.grow = () => { throw new RangeError(); })")
    site.is_online = False
    student.move_slider("Trees", "End")
    expect(student.root.locator(".failure")).to_contain_text("more memory")
    student.move_slider("Trees", "Home")
    expect(student.headline).to_contain_text("15,000 test examples")
    assert len(student.page.workers) == 2 and second not in student.page.workers
    assert (student.link["dataset"], student.link["trees"]) == ("table", "1")


def test_from_disk_or_without_webassembly_the_page_says_what_to_do(site, student):
    student.page.add_init_script("delete globalThis.WebAssembly")
    student.open()
    expect(get_status_bar(student)).to_contain_text("WebAssembly turned off")
    assert student.list_blank_charts() == []
    student.page.goto((site.directory / "index.html").as_uri())
    expect(get_status_bar(student)).to_contain_text("python -m http.server")


def test_the_licences_come_with_the_runtime(site_directory):
    text = (site_directory / "lab-licences.txt").read_text(encoding="utf-8")
    titles = " ".join(re.findall("======== (.*) ========", text)).lower()
    for name in ("pyodide", "python", "bokeh", "numpy", "scipy", "scikit_learn", "pandas", "calamine"):
        assert name in titles
