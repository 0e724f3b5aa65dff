"""Two clients share no state, even if their links name the same session."""

import pytest
from playwright.sync_api import expect

from browser.servers import LAB_SERVE, Server
from helpers.sample_tables import make_plants_csv

LINK = "bokeh-session-id=week3&trees=3"


@pytest.fixture(params=["panel serve", "ensemble-lab serve"])
def either_server(request, tmp_path):
    if request.param == "panel serve":
        yield request.getfixturevalue("server")
    else:
        with Server(tmp_path / "log", *LAB_SERVE) as server:
            yield server


def test_two_clients_that_name_one_session_share_nothing(either_server, new_lab_page):
    owner, other = (new_lab_page(either_server.origin).open(LINK) for _ in range(2))
    owner.upload("plants.csv", make_plants_csv())
    expect(owner.root.locator(".badge")).to_contain_text("plants.csv")
    other.move_slider("Trees", "Home")
    assert other.link == {"trees": "1"}
    assert other.download_rows("Training data (CSV)")[0] == ["x1", "x2", "class"]
    assert owner.link == {"dataset": "table", "trees": "3"}
    assert "plants" not in other.open(LINK).root.inner_html()
