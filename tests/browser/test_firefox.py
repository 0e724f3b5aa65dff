"""The main path in a second browser, on both hosts."""

import os
import shutil

import pytest

from browser.firefox import launch_firefox
from browser.servers import wait_until
from helpers.sample_tables import make_plants_csv
from helpers.sessions import Client

END_KEY = "\ue010"
_IS_IDLE_SCRIPT = """lab?.matches(".ready:not(.busy, .sending)")
  && [...lab.querySelectorAll("[data-chart]")].every(({chart}) => chart?.view?.has_finished())"""
_EXPORT_MAP_SCRIPT = "lab.querySelector('[data-chart=forest]').chart.view.export('png').canvas.toDataURL()"
_DROP_FILE_SCRIPT = """(() => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([%r], "plants.csv"));
  return lab.dispatchEvent(new DragEvent("drop", {dataTransfer}));
})()"""


@pytest.fixture
def firefox(tmp_path):
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        fail_or_skip = pytest.fail if os.environ.get("CI") else pytest.skip
        fail_or_skip("No Firefox found: install it (`apt install firefox-esr`).")
    with launch_firefox(path, tmp_path) as browser:
        yield browser


@pytest.mark.both_hosts
def test_a_slider_a_table_and_a_tab_work_in_firefox(host, firefox):
    def has_same_headline(client):
        wait_until(lambda: firefox.evaluate(_IS_IDLE_SCRIPT), "the lab is idle")
        headline = "".join(firefox.evaluate("lab.querySelector('.sentence').textContent").split())
        return headline and headline in client.get_slot_text("view").replace(" ", "")

    client = Client()
    firefox.open(f"{host.origin}/app")
    assert has_same_headline(client)
    before = firefox.evaluate(_EXPORT_MAP_SCRIPT)
    firefox.press("#input-noise", END_KEY)
    assert has_same_headline(
        client.set_settings(noise=firefox.evaluate("lab.querySelector('#input-noise').max"))
    )
    wait_until(lambda: firefox.evaluate(_EXPORT_MAP_SCRIPT) != before, "the map is redrawn")
    firefox.evaluate(_DROP_FILE_SCRIPT % make_plants_csv().decode("utf-8-sig"))
    assert has_same_headline(client.upload(make_plants_csv()))
    firefox.click("dialog [data-key=dataset]")
    assert has_same_headline(client.set_settings(dataset="table"))
    firefox.click("[data-key=view][value=bootstrap]")
    assert has_same_headline(client.set_settings(view="bootstrap"))
    assert firefox.errors == []
