"""Table uploads, on a session with the inline executor."""

import numpy as np
import pandas as pd
import pytest

from ensemble_lab_app.execution.inline import InlineExecutor
from helpers.sample_tables import make_plants_csv
from helpers.sessions import Client

SMALL_QUERY = "trees=3&replicates=5"


def reload_page(client, content):
    """Return a new client that has sent what a browser sends after a reload: open, upload and hello."""
    reloaded_client = Client(client.last_message["link"], wait=False)
    reloaded_client.send_action("open", **client.last_message["memo"])
    reloaded_client.upload(content, choices=client.last_message["table"]["choices"])
    assert reloaded_client.get_slot_text("notices") == ""
    reloaded_client.wait = True
    return reloaded_client.send_action("hello")


def test_reset_keeps_the_uploaded_table_selected():
    client = Client(f"{SMALL_QUERY}&min_leaf=2").upload(make_plants_csv())
    initial_link = client.link
    assert initial_link["dataset"] == "table"
    assert client.set_settings(trees=5, map_x="width").send_action("reset").link == initial_link


def test_reload_restores_the_table_its_choices_and_the_map_features():
    client = Client(SMALL_QUERY).upload(make_plants_csv())
    client.send_action("choose", key="target", value="height").set_settings(map_x="soil")
    reloaded_client = reload_page(client, make_plants_csv())
    assert (reloaded_client.slots["view"], reloaded_client.get_slot_text("dialog")) == (
        client.slots["view"],
        "",
    )
    assert "predicting height" in reloaded_client.get_slot_text("badge")


def test_reload_restores_a_table_that_is_not_selected():
    client = Client(SMALL_QUERY).upload(make_plants_csv()).set_settings(dataset="moons")
    reloaded_client = reload_page(client, make_plants_csv())
    assert reloaded_client.link["dataset"] == "moons"
    assert "plants.csv" in reloaded_client.set_settings(dataset="table").get_slot_text("badge")


def test_back_restores_map_features_that_the_link_omits():
    client = Client(SMALL_QUERY).upload(make_plants_csv()).set_settings(map_x="soil")
    history_entry = client.last_message["memo"]
    expected_view = client.slots["view"]
    assert "soil" not in client.last_message["link"]
    client.set_settings(view="importance").send_action("open", **history_entry)
    assert client.slots["view"] == expected_view


def test_link_and_file_reproduce_the_senders_view():
    sender = Client(SMALL_QUERY).upload(make_plants_csv()).set_settings(max_features=3, only_mapped=0, row=7)
    recipient = Client(sender.last_message["link"])
    assert "cannot carry an uploaded table" in recipient.get_slot_text("notices")
    recipient.upload(make_plants_csv())
    assert recipient.link == sender.link
    assert recipient.slots["view"] == sender.slots["view"]
    assert recipient.get_slot_text("notices") == ""


@pytest.mark.parametrize(
    "invalid_content", [b"", b"a,b,kind\n1,2,x\n3,4,y\n5,6,x\n", b"1,2,3\n" * 2_000_000], ids=len
)
def test_active_table_remains_editable_after_a_rejected_file(invalid_content):
    client = Client(SMALL_QUERY).upload(make_plants_csv()).upload(invalid_content, "bad.csv")
    assert "The data on screen is unchanged" in client.get_slot_text("dialog")
    client.send_action("dialog", value="").send_action("dialog", value="table")
    dialog = client.get_slot_text("dialog")
    assert "How plants.csv was read" in dialog and "unchanged" not in dialog
    client.send_action("choose", key="target", value="height")
    assert "predicting height" in client.get_slot_text("badge")


def test_stop_after_a_new_upload_shows_no_view_of_the_previous_table():
    client = Client(SMALL_QUERY).upload(make_plants_csv())
    client.wait = False
    client.upload(make_plants_csv(labels=("oak", "elm")), "trees.csv").executor.step()
    client.send_action("stop")
    assert "trees.csv" in client.get_slot_text("badge")
    assert client.cards == []


def test_upload_closes_the_lesson():
    client = Client("lesson=bagging&trees=3").upload(make_plants_csv())
    assert client.get_slot_text("lesson") == ""
    assert "lesson" not in client.link


def test_ambiguous_target_must_be_chosen_before_the_table_is_used():
    dataframe = pd.DataFrame(
        np.random.default_rng(0).normal(size=(60, 3)), columns=["nitrogen", "depth", "clay"]
    )
    client = Client(SMALL_QUERY).upload(dataframe.to_csv(index=False).encode())
    assert "Which column should the models predict?" in client.get_slot_text("dialog")
    assert "dataset" not in client.link
    client.send_action("choose", key="target", value="nitrogen")
    assert "predicting nitrogen" in client.get_slot_text("badge")
    assert "Which column" not in client.get_slot_text("dialog")


def test_wide_table_preview_is_truncated_and_searchable():
    dataframe = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 400)).round(2)).add_prefix("gene")
    client = Client(SMALL_QUERY).upload(dataframe.assign(label=["a", "b"] * 10).to_csv(index=False).encode())
    assert client.slots["dialog"].count('type="checkbox"') < 60
    assert 'data-key="gene399"' in client.send_action("find", value="GENE399").slots["dialog"]
    assert "399 features" in client.send_action("column", key="gene399", value=0).get_slot_text("dialog")


def test_views_of_an_upload_are_not_stored_in_the_shared_cache():
    client = Client(SMALL_QUERY)
    initial_bytes = client.executor.view_cache.nbytes
    assert client.upload(make_plants_csv()).cards
    assert client.executor.view_cache.nbytes == initial_bytes > 0


def test_rejected_upload_releases_its_reserved_memory(monkeypatch):
    reserved_bytes = []
    monkeypatch.setattr(
        InlineExecutor, "reserve_upload_memory", lambda _self, _owner, nbytes: reserved_bytes.append(nbytes)
    )
    Client().upload(b"\x00\x01" * 500).send_action("dialog", value="")
    assert max(reserved_bytes) > 1000 and reserved_bytes[-1] == 0
