"""The page recovers from a killed worker, a lost connection, a restart and an expired token."""

import re
import time
from contextlib import suppress

import psutil
from bokeh.util.token import get_token_payload
from playwright.sync_api import expect

from browser.proxy import CONNECTION_ERRORS, Proxy
from browser.servers import PANEL_SERVE, Server, is_alive, wait_until


def open_lesson_step(lab):
    lab.open("lesson=walk&step=3").move_slider("Noise", "ArrowLeft")
    return lab.hash_charts()


def get_connection_notice(lab):
    return lab.page.get_by_role("alert").filter(has_text="connection to the lab was lost")


def assert_step_is_restored(lab, chart_hashes):
    expect(get_connection_notice(lab)).to_be_hidden()
    lab.wait_until_idle()
    assert lab.link == {"lesson": "walk", "step": "3", "noise": "0.49"}
    expect(lab.lesson).to_contain_text("3 of 3")
    assert lab.hash_charts() == chart_hashes
    lab.move_slider("Noise", "Home")
    assert lab.hash_chart("tree") != chart_hashes["tree"]


def test_a_killed_worker_is_replaced_and_its_request_answered(lab, server):
    before = lab.open().hash_chart("tree")
    workers = server.list_workers()
    for worker in workers:
        worker.suspend()  # so that the request is surely unanswered when they die
    try:
        lab.get_button("checkerboard").click()
        lab.page.wait_for_selector(".lab.busy")
    finally:
        for worker in workers:
            with suppress(psutil.NoSuchProcess):  # the server may already have replaced a suspended one
                worker.kill()
    lab.wait_until_idle()
    assert lab.hash_chart("tree") != before
    expect(lab.page.get_by_role("alert")).to_have_count(0)
    assert server.list_workers() and set(server.list_workers()).isdisjoint(workers)


def test_a_lost_connection_returns_to_the_same_step(server, new_lab_page):
    with Proxy(server.port) as proxy:
        lab = new_lab_page(proxy.origin, expected_errors=CONNECTION_ERRORS)
        chart_hashes = open_lesson_step(lab)
        with lab.page.expect_event("requestfailed"):  # its first attempt to reconnect fails
            proxy.disconnect()
            expect(get_connection_notice(lab)).to_be_visible()
        proxy.reconnect()
        assert_step_is_restored(lab, chart_hashes)


def test_a_stopped_server_leaves_no_worker_and_its_restart_brings_the_page_back(
    new_lab_page, lesson_directory, tmp_path
):
    with Server(tmp_path / "log", *PANEL_SERVE, ENSEMBLE_LAB_LESSONS=lesson_directory) as server:
        lab = new_lab_page(server.origin, expected_errors=CONNECTION_ERRORS)
        chart_hashes = open_lesson_step(lab)
        workers = server.list_workers()
        assert workers
        server.process.terminate()
        server.process.wait()
        expect(get_connection_notice(lab)).to_be_visible()
        wait_until(lambda: not any(map(is_alive, workers)), "no worker is left")
        server.start()
        assert_step_is_restored(lab, chart_hashes)


def test_an_expired_token_returns_to_the_same_step(new_lab_page, lesson_directory, tmp_path):
    """A laptop fetches the page and sleeps; when it wakes, the page's token is too old for the socket."""
    command = (*PANEL_SERVE, "--session-token-expiration", "6")
    with Server(tmp_path / "log", *command, ENSEMBLE_LAB_LESSONS=lesson_directory) as server:
        lab = new_lab_page(server.origin, expected_errors=CONNECTION_ERRORS)
        lab.page.request.get(f"{server.origin}/app")  # the first page is slow enough to outlive its token
        chart_hashes = open_lesson_step(lab)
        blocked_routes = []
        lab.page.route("**/bokeh.min.js*", lambda route: blocked_routes.append(route), times=1)
        with lab.page.expect_request("**/bokeh.min.js*"):
            html = lab.page.reload(wait_until="commit").text()
        expiry = get_token_payload(re.search(r'"token":\s*"([^"]+)"', html)[1])["session_expiry"]
        wait_until(
            lambda: lab.page.title() and blocked_routes and time.time() > expiry, "the token has expired"
        )
        blocked_routes[0].continue_()
        expect(get_connection_notice(lab)).to_be_visible()
        assert_step_is_restored(lab, chart_hashes)
        assert "Token is expired" in server.log.read_text()
