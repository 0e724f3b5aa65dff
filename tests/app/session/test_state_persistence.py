"""Drawings, hand-grown trees and settings survive navigation, Reset and Play."""

import pytest

from ensemble_lab.datasets.drawing import Point, decode_points, encode_points
from helpers.sample_tables import make_plants_csv
from helpers.sessions import Client

LINKED_POINTS = encode_points([Point(0.2, 0.2, 0), Point(0.8, 0.8, 1)])


def draw_point(client, x, y):
    return client.send_action("draw", key="press", x=x, y=y).send_action("draw", key="release", x=x, y=y)


def count_points(client):
    return len(decode_points(client.link.get("points", "")))


def grow_tree(client):
    client.send_action("gesture", key="feature", value="2").send_action("gesture", key="position", value="7")
    return client.send_action("gesture", key="keep").send_action("gesture", key="keep")


def reload_page(client):
    """Open the history entry in a new session, before its hello, as the browser does."""
    return Client().send_action("bye").send_action("open", **client.last_message["memo"]).send_action("hello")


def test_back_keeps_the_current_drawing():
    client = draw_point(Client("dataset=drawing&trees=3"), 0.1, 0.1)
    history_entry = client.last_message["memo"]
    draw_point(client.set_settings(view="grow").set_settings(view="compare"), 0.9, 0.9)
    assert count_points(client.send_action("open", **history_entry)) == 2


def test_reset_keeps_the_users_drawing_selected():
    client = Client("trees=3").send_action("draw", key="clear")
    draw_point(client, 0.1, 0.1)
    client.set_settings(trees=5).send_action("reset")
    assert (client.link["dataset"], client.link["trees"], count_points(client)) == ("drawing", "3", 1)
    assert client.get_slot_text("notices") == ""


@pytest.mark.parametrize("lessons", [["growing"], ["growing", ""]])
def test_reset_keeps_points_added_after_a_lesson_was_opened(lessons):
    client = draw_point(Client("dataset=drawing&trees=3"), 0.1, 0.1)
    for lesson in lessons:
        client.set_settings(lesson=lesson)
    draw_point(client.set_settings(dataset="drawing", view="compare"), 0.9, 0.9)
    assert count_points(client.send_action("reset")) == 2


@pytest.mark.parametrize(
    ("link", "action", "label"),
    [
        (f"dataset=drawing&points={LINKED_POINTS}", {"action": "draw", "key": "press"}, "your drawn points"),
        ("view=grow&seed=3", {"action": "gesture", "key": "keep"}, "your tree"),
        ("n=40", {"action": "set", "key": "pins", "value": "forest,max_depth:1"}, "your pinned curves"),
    ],
)
def test_a_reset_that_discards_work_can_be_undone(link, action, label):
    client = Client(f"trees=3&{link}")
    initial_link = client.link
    edited_link = client.send_action(**action).link
    assert client.send_action("reset").link == initial_link != edited_link
    assert client.get_slot_text("notices") == f"Reset removed {label}. Undo Reset Dismiss"
    assert (client.send_action("undoreset").link, client.get_slot_text("notices")) == (edited_link, "")


@pytest.mark.parametrize("link", ["trees=3", "trees=3&dataset=xor", "lesson=growing&step=3"])
@pytest.mark.parametrize("change", [{"noise": 0.45}, {"max_features": 1}, {"max_depth": 1}, {"n": 40}])
def test_a_hand_grown_tree_survives_a_slider_in_compare(link, change):
    client = grow_tree(Client(link).set_settings(view="grow"))
    expected_view = client.get_slot_text("view")
    client.set_settings(view="compare").set_settings(**change)
    assert reload_page(client).set_settings(view="grow").get_slot_text("view") == expected_view
    assert client.set_settings(view="grow").get_slot_text("view") == expected_view


def test_the_notice_names_the_settings_restored_with_the_tree():
    client = grow_tree(Client("view=grow&trees=3"))
    client.set_settings(view="compare", noise=0.4, trees=5).set_settings(view="grow")
    assert "its own values of “Noise”." in client.get_slot_text("notices")
    assert client.link["trees"] == "5"


def test_saved_trees_are_kept_per_dataset():
    client = grow_tree(Client("view=grow&dataset=xor"))
    expected_view = client.get_slot_text("view")
    assert "cuts" not in client.set_settings(dataset="iris").link
    assert client.set_settings(dataset="xor").get_slot_text("view") == expected_view


def test_saved_tree_is_discarded_after_undo_a_new_upload_or_a_new_student():
    client = grow_tree(Client("view=grow&trees=3"))
    client.send_action("gesture", key="undo").send_action("gesture", key="undo")
    assert "cuts" not in client.set_settings(view="compare").set_settings(view="grow").link

    grow_tree(client.upload(make_plants_csv()))
    client.set_settings(view="compare").upload(make_plants_csv(labels=("oak", "elm")))
    assert "cuts" not in client.set_settings(view="grow").link

    grow_tree(client.set_settings(dataset="xor", student="ab12"))
    client.set_settings(dataset="moons", student="cd34")
    assert "cuts" not in client.set_settings(dataset="xor").link


@pytest.mark.parametrize(
    "action",
    [
        {"action": "set", "key": "dataset", "value": "moons"},
        {"action": "set", "key": "view", "value": "grow"},
        {"action": "reseed", "key": "seed"},
        {"action": "dialog", "value": "table"},
        {"action": "turn", "value": 1},
    ],
)
def test_interrupting_play_restores_the_number_of_trees(action):
    client = Client("n=40&trees=12").send_action("play", key="trees")
    client.send_action("advance").send_action("advance")
    assert client.link["trees"] == "3"
    assert reload_page(client).link["trees"] == "12"
    assert client.send_action(**action).link["trees"] == "12"


def test_reset_returns_to_the_lesson_step_and_not_to_a_saved_tree():
    client = grow_tree(Client("lesson=growing&step=3")).set_settings(noise=0.1, dataset="iris")
    assert client.send_action("reset").link == {"lesson": "growing", "step": "3"}
