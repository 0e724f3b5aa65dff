"""The client limit and the health check of `ensemble-lab serve`."""

import pytest
from playwright.sync_api import expect

from browser.servers import LAB_SERVE, Server, wait_until


@pytest.fixture(scope="module")
def limited_server(chromium, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("hosted") / "log", *LAB_SERVE, "--max-visitors", "1") as server:
        yield server


def test_a_client_past_the_limit_waits_until_a_session_closes(limited_server, new_lab_page):
    first = new_lab_page(limited_server.origin).open()
    second = new_lab_page(limited_server.origin)
    second.page.goto(f"{limited_server.origin}/app?dataset=moons")
    full_heading = second.page.get_by_role("heading", name="The lab is full")
    expect(full_heading).to_be_visible()
    first.move_slider("Trees", "Home")
    assert first.link == {"trees": "1"}
    first.page.goto("about:blank")
    wait_until(lambda: second.page.reload() and not full_heading.is_visible(), "the first session has closed")
    second.wait_until_idle()
    expect(second.get_button("moons")).to_have_attribute("aria-pressed", "true")


def test_health_fails_while_all_workers_are_suspended_and_then_recovers(limited_server, new_lab_page):
    def get_health():
        response = requests.get(f"{limited_server.origin}/health")
        return response.status, response.json()["ok"]

    requests = new_lab_page(limited_server.origin).page.request
    wait_until(lambda: get_health() == (200, True), "the lab is healthy")
    for worker in limited_server.list_workers():
        worker.suspend()
    assert get_health() == (503, False)
    wait_until(lambda: get_health() == (200, True), "the workers are replaced")
