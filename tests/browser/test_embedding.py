"""The lab in an iframe on a course's site."""

import pytest
from playwright.sync_api import expect

from browser.lab_page import VIEWS, LabPage
from browser.servers import PANEL_SERVE, Server
from browser.sites import StaticHost
from ensemble_lab_app.session.share import IFRAME_SANDBOX


@pytest.fixture
def embed(host, new_lab_page, course_page):
    def embed_html(html):
        address = course_page(html)
        page = new_lab_page(host.origin, host_page=address).page
        page.goto(address)
        embedded = LabPage(page, host.origin, page.frames[1])
        if isinstance(host, StaticHost):  # these links are not in its view cache
            embedded.frame.get_by_role("button", name="Start the lab").click()
        embedded.wait_until_idle()
        return embedded

    return embed_html


@pytest.mark.parametrize("sandbox", ["", 'sandbox="allow-scripts allow-same-origin"'])
def test_every_view_fits_800_px_and_adds_no_history_or_cookies(server, embed, sandbox):
    source = f"{server.origin}/app?embed=1&trees=10&replicates=5"
    embedded = embed(f'<iframe src="{source}" width=800 height=700 style="border:0" {sandbox}></iframe>')
    history_length = embedded.page.evaluate("history.length")
    before = embedded.hash_chart("forest")
    embedded.move_slider("Noise", "End")
    assert embedded.hash_chart("forest") != before
    for view in reversed(VIEWS):
        embedded.click(view)
        assert embedded.list_charts() and embedded.list_blank_charts() == [], view
        assert embedded.horizontal_overflow == 0, view
    assert embedded.page.evaluate("history.length") == history_length
    assert embedded.page.context.cookies() == []


def test_the_share_dialogs_snippet_shows_only_the_ticked_controls(lab, embed):
    headline = lab.open("dataset=moons").headline.inner_text()
    lab.click("Share and export")
    lab.dialog.get_by_role("checkbox", name="Noise").uncheck()
    lab.wait_until_idle()
    embedded = embed(lab.dialog.get_by_role("textbox", name="Embed code").input_value())
    expect(embedded.headline).to_have_text(headline)
    expect(embedded.get_slider("Trees")).to_be_visible()
    for hidden_control in (
        embedded.get_slider("Noise"),
        embedded.get_button("Correlation"),
        embedded.get_button("Share and export"),
    ):
        expect(hidden_control).to_have_count(0)
    expect(embedded.notices).to_be_hidden()


def test_a_lesson_runs_in_a_frame_with_all_controls_hidden(server, embed):
    source = f"{server.origin}/app?embed=1&hide=all&lesson=walk"
    embedded = embed(f'<iframe src="{source}" width=800 height=700></iframe>')
    history_length = embedded.page.evaluate("history.length")
    embedded.click("Next")
    embedded.click("Smooth it")
    assert embedded.list_blank_charts() == []
    expect(embedded.frame.locator("input, select")).to_have_count(0)
    assert (embedded.page.evaluate("history.length"), embedded.horizontal_overflow) == (history_length, 0)


def copy_embed_code(lab, query):
    lab.open(query).click("Share and export")
    return lab.dialog.get_by_role("textbox", name="Embed code").input_value()


def measure_overflow(embedded):
    return embedded.frame.evaluate("document.documentElement.scrollHeight - innerHeight")


def sign_in_within_iframe(embedded):
    embedded.lesson.get_by_role("textbox", name="Student ID").fill("s2027")
    embedded.click("Start")
    expect(embedded.get_button("Download answers")).to_be_enabled()
    embedded.wait_until_idle()


@pytest.mark.parametrize("lesson", ["bagging", "homework"])
def test_an_embedded_lesson_fits_its_frame_at_every_step(lab, embed, lesson):
    embedded = embed(copy_embed_code(lab, f"lesson={lesson}"))
    if lesson == "homework":
        embedded.click("I have already given answers on this page")
        sign_in_within_iframe(embedded)
    overflows = []
    while True:
        overflows.append(measure_overflow(embedded))
        choices = embedded.lesson.locator(".choice")
        if choices.count():
            choices.last.click()
            embedded.wait_until_idle()
            overflows.append(measure_overflow(embedded))
        if not (embedded.get_button("Next").count() and embedded.get_button("Next").is_enabled()):
            break
        embedded.click("Next")
    assert len(overflows) > 5 and max(overflows) <= 0, overflows


def test_a_link_in_an_embedded_lesson_opens_in_a_new_tab(new_lab_page, course, course_page, tmp_path):
    address = course_page("")
    (tmp_path / "notes.html").write_text("<h1>Notes</h1>")
    notes_address = address.replace("course.html", "notes.html")
    lesson = f'title = "T"\n[[step]]\ntitle = "S"\ntext = "Read [the notes]({notes_address})."'
    (course / "linked.toml").write_text(lesson)
    with Server(tmp_path / "log", *PANEL_SERVE, ENSEMBLE_LAB_COURSE=str(course)) as server:
        lab = new_lab_page(server.origin, host_page=address)
        lab.page.goto(course_page(copy_embed_code(lab, "lesson=linked")))
        with lab.page.context.expect_page() as new_tab:
            lab.page.frames[1].get_by_role("link", name="the notes").click()
        expect(new_tab.value.get_by_role("heading")).to_have_text("Notes")
        lab.page.goto("about:blank")


def embed_homework(host, embed, sandbox):
    address = host.address if isinstance(host, StaticHost) else f"{host.origin}/app"
    source = f"{address}?lesson=homework&step=2&embed=1&hide=tabs"
    return embed(f'<iframe src="{source}" width=800 height=900 sandbox="{sandbox}"></iframe>')


@pytest.mark.both_hosts
def test_an_embedded_homework_opens_in_a_new_tab(host, embed):
    embedded = embed_homework(host, embed, IFRAME_SANDBOX)
    expect(embedded.lesson.get_by_role("textbox", name="Student ID")).to_be_hidden()
    with embedded.page.context.expect_page() as new_tab:
        embedded.get_button("Open the homework").click()
    tab = LabPage(new_tab.value, host.origin)
    tab.wait_until_idle()
    expect(tab.lesson.get_by_role("textbox", name="Student ID")).to_be_visible()
    assert tab.link == {"lesson": "homework", "step": "2", "hide": "tabs"}


def test_a_homework_still_works_in_a_frame_that_cannot_open_a_tab(host, new_lab_page, course_page):
    sandbox = "allow-scripts allow-same-origin allow-downloads"
    source = f"{host.origin}/app?lesson=homework&embed=1"
    address = course_page(f'<iframe src="{source}" width=800 height=900 sandbox="{sandbox}"></iframe>')
    page = new_lab_page(host.origin, host_page=address, expected_errors=["allow-popups"]).page
    page.goto(address)
    embedded = LabPage(page, host.origin, page.frames[1])
    embedded.click("Open the homework")
    sign_in_within_iframe(embedded)
    expect(embedded.lesson.locator(".frame-warning")).to_contain_text("Download them")
