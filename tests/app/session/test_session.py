"""The actions of a client, on a session with the inline executor."""

import html
import re

import pytest

from ensemble_lab.datasets.drawing import MAX_POINTS, Point, decode_points, encode_points
from ensemble_lab_app.execution.inline import InlineExecutor
from ensemble_lab_app.lessons.catalog import read_catalog
from ensemble_lab_app.settings.query_strings import parse_link
from helpers.sessions import Client

SMALL_QUERY = "n=40&trees=3&replicates=5"


@pytest.fixture
def open_lesson_step(tmp_path):
    """Return a function that writes a one-step lesson and opens it in a new client."""

    def open_step(link, extra_toml=""):
        (tmp_path / "mine.toml").write_text(
            f'title = "Mine"\n[[step]]\ntitle = "One"\nlink = "{link}"\n{extra_toml}'
        )
        return Client("lesson=mine", catalog=read_catalog([tmp_path]))

    return open_step


def test_message_contains_only_the_changed_slots_and_chart_parts():
    client = Client("n=40&trees=5")
    assert set(client.charts) == {"tree", "bagging", "forest", "curves", "gallery"}
    client.messages.clear()
    client.set_settings(trees=6)
    changed = set()
    for message in client.messages:
        for chart_name, parts in message["charts"].items():
            changed |= {(chart_name, part_name) for part_name in parts}
    assert {part for name, part in changed if name == "forest"} == {"columns regions"}
    assert "tree" not in {name for name, _ in changed}
    assert client.send_action("ping").last_message["slots"] == client.last_message["charts"] == {}
    assert set(client.send_action("hello").last_message["charts"]) == set(client.charts)


@pytest.mark.parametrize(
    "action", [{"action": "nonsense"}, {"action": "peek", "value": "x"}, {"action": "set"}]
)
def test_malformed_action_shows_a_notice_and_changes_no_setting(action):
    client = Client(SMALL_QUERY)
    initial_link = client.link
    assert "did not work" in client.send_action(**action).get_slot_text("notices")
    assert client.link == initial_link


def test_reset_restores_the_initial_link():
    client = Client(f"{SMALL_QUERY}&embed=1&dataset=moons&noise=0.3&cards=maps&hide=share")
    initial_link = client.link
    client.set_settings(noise=0.1, dataset="xor").send_action("reseed", key="seed")
    assert client.send_action("reset").link == initial_link


def test_reset_restores_the_initial_link_after_a_reload():
    client = Client(f"{SMALL_QUERY}&dataset=moons")
    initial_link = client.link
    history_entry = client.set_settings(noise=0.1).last_message["memo"]
    reloaded = Client(history_entry["link"]).send_action("open", **history_entry)
    assert reloaded.link["noise"] == "0.1"
    assert reloaded.send_action("reset").link == initial_link


def test_reset_keeps_the_view_and_restores_the_linked_drawing():
    points = encode_points([Point(0.2, 0.2, 0), Point(0.8, 0.8, 1)])
    client = Client(f"dataset=drawing&points={points}&trees=3").send_action("draw", key="press", x=0.5, y=0.5)
    link = client.set_settings(view="importance").send_action("reset").link
    assert (link["points"], link["view"]) == (points, "importance")


def test_lesson_step_settings_survive_switching_views(open_lesson_step):
    client = open_lesson_step(f"{SMALL_QUERY}&view=decomposition&dataset=sine&learner=line&cards=bars")
    expected_view = client.slots["view"]
    client.set_settings(view="bootstrap")
    assert "It shows trees" in client.get_slot_text("notices")
    client.set_settings(view="decomposition")
    assert (client.slots["view"], client.get_slot_text("notices")) == (expected_view, "")
    assert client.link == {"lesson": "mine", "step": "1"}


@pytest.mark.parametrize(
    ("key", "changed_value", "original_value"),
    [("max_features", 2, 1), ("trees", 4, 23), ("max_depth", 2, "none")],
)
def test_challenge_accepts_a_setting_restored_to_its_original_value(
    open_lesson_step, key, changed_value, original_value
):
    client = open_lesson_step(
        "n=40&trees=23", 'challenge = "?"\ngoals = ["forest.test > 0"]\nfree = ["noise"]'
    )
    assert "as it was" in client.set_settings(**{key: changed_value}).get_slot_text("lesson")
    stops = re.search(r'data-stops="([^"]*)"', client.slots[f"control-{key}"])
    assert stops is None or str(original_value) in stops[1].split()
    assert "You did it" in client.set_settings(**{key: original_value}).get_slot_text("lesson")


@pytest.mark.parametrize(
    ("link", "correction"),
    [
        ("trees=lots", {"trees": 3}),
        ("trees=3&max_features=7", {"features": 8}),
        ("trees=3&dataset=table", {"dataset": "circles"}),
        ("trees=3&dataset=iris&map_x=nope", {"map_x": "sepal width (cm)"}),
        ("trees=3&lesson=nope", {"lesson": "bagging"}),
    ],
)
def test_notice_disappears_when_the_setting_is_corrected(link, correction):
    client = Client(f"n=40&{link}")
    assert client.get_slot_text("notices")
    assert client.set_settings(**correction).get_slot_text("notices") == ""


def test_same_feature_on_both_axes_swaps_them_or_shows_a_notice():
    x_feature = "sepal width (cm)"
    y_feature = "petal width (cm)"
    client = Client(f"trees=3&dataset=iris&map_x={x_feature}&map_y={y_feature}").set_settings(map_x=y_feature)
    assert (client.link["map_x"], client.link["map_y"]) == (y_feature, x_feature)
    duplicate_client = Client(f"trees=3&dataset=iris&map_x={y_feature}&map_y={y_feature}")
    assert "must be different" in duplicate_client.get_slot_text("notices")


def test_trees_slider_is_labeled_with_the_base_learner():
    assert (
        Client(f"{SMALL_QUERY}&dataset=sine&learner=line").get_slot_text("control-trees").startswith("Lines ")
    )


def draw_stroke(client, *positions):
    """Press at the first (x, y) position, drag through the others, and release at the last."""
    x, y = positions[0]
    client.send_action("draw", key="press", x=x, y=y)
    for x, y in positions[1:]:
        client.send_action("draw", key="drag", x=x, y=y)
    x, y = positions[-1]
    client.send_action("draw", key="release", x=x, y=y)


def get_drawn_points(client):
    return [(round(x, 2), round(y, 2)) for x, y, _ in decode_points(client.link.get("points", ""))]


def test_click_near_a_point_adds_a_point_and_undo_skips_strokes_without_changes():
    client = Client("dataset=drawing&trees=3")
    draw_stroke(client, (0.5, 0.5))
    draw_stroke(client, (0.52, 0.5))
    assert get_drawn_points(client) == [(0.5, 0.5), (0.52, 0.5)]
    draw_stroke(client, (0.49, 0.5), (0.3, 0.3), (0.2, 0.2))
    assert get_drawn_points(client) == [(0.2, 0.2), (0.52, 0.5)]
    draw_stroke(client.set_settings(pen="erase"), (0.9, 0.9))
    assert get_drawn_points(client.send_action("draw", key="undo")) == [(0.5, 0.5), (0.52, 0.5)]
    assert get_drawn_points(client.send_action("draw", key="undo")) == [(0.5, 0.5)]


@pytest.mark.parametrize("button_key", ["clear", "copy"])
def test_new_drawing_deselects_the_eraser(button_key):
    client = Client(f"{SMALL_QUERY}&dataset=drawing&points={encode_points([Point(0.5, 0.5, 0)])}&pen=erase")
    if button_key == "copy":
        client.set_settings(dataset="moons", pen="erase")
    initial_count = len(get_drawn_points(client.send_action("draw", key=button_key)))
    draw_stroke(client, (0.01, 0.99))
    assert len(get_drawn_points(client)) == initial_count + 1


def test_point_limit_notice_is_shown_until_a_point_is_erased():
    client = Client(f"dataset=drawing&trees=1&points={encode_points([Point(0.1, 0.1, 0)] * MAX_POINTS)}")
    draw_stroke(client, (0.9, 0.9))
    assert "at most 600" in client.get_slot_text("notices")
    draw_stroke(client.set_settings(pen="erase"), (0.1, 0.1))
    assert (client.get_slot_text("notices"), len(get_drawn_points(client))) == ("", MAX_POINTS - 1)


def test_concurrent_downloads_both_complete():
    client = Client(SMALL_QUERY)
    client.wait = False
    client.send_action("download", key="data", value="training")
    client.send_action("download", key="chart", value="curves")
    client.executor.run()
    file_names = {download["name"] for download in client.downloads}
    assert file_names == {"ensemble-lab-training.csv", "ensemble-lab-curves.csv"}


def test_stop_cancels_the_job_and_removes_the_stale_view():
    client = Client(SMALL_QUERY)
    client.wait = False
    client.set_settings(dataset="moons").send_action("stop")
    assert not client.executor.is_busy
    assert (client.cards, client.get_slot_text("status")) == ([], "Stopped early Resume")
    client.send_action("resume").executor.run()
    assert client.slots["view"] == Client(f"{SMALL_QUERY}&dataset=moons").slots["view"]


def test_bye_cancels_all_jobs():
    client = Client("view=decomposition&replicates=200", wait=False)
    client.send_action("download", key="page", value="offline")
    client.send_action("dialog", value="share")
    client.executor.step()
    assert client.executor.is_busy
    assert not client.send_action("bye").executor.is_busy


class RecordingExecutor(InlineExecutor):
    """Records every submitted job in `jobs`."""

    def __init__(self):
        super().__init__()
        self.jobs = []

    def submit(self, job, listener):
        self.jobs.append(job)
        return super().submit(job, listener)


def test_slider_drag_computes_only_the_first_and_last_values():
    client = Client(SMALL_QUERY, RecordingExecutor(), wait=False)
    for step in range(30):
        client.set_settings(noise=step / 100)
    client.executor.run()
    assert [job.payload.to_settings().noise for job in client.executor.jobs] == [0.2, 0.29]


def test_second_session_gets_the_same_view_from_the_cache():
    first = Client(SMALL_QUERY, RecordingExecutor())
    second = Client(f"{SMALL_QUERY}&embed=1", first.executor)
    assert (second.slots["view"], len(first.executor.jobs)) == (first.slots["view"], 1)


def test_only_jobs_with_replicates_are_marked_long():
    client = (
        Client(SMALL_QUERY, RecordingExecutor()).set_settings(band=1).set_settings(band=0, view="correlation")
    )
    assert [job.is_long for job in client.executor.jobs] == [False, True, True]


def test_embed_code_contains_the_selected_cards_and_the_measured_height():
    client = Client(SMALL_QUERY).send_action("dialog", value="share")
    client.send_action("tick", key="card:gallery", value=0).send_action("tick", key="noise", value=0)
    layout_lists = [message["measure"] for message in client.messages if message["measure"]]
    measured_layout = layout_lists[-1][0]
    assert "card-curves" in measured_layout["view"] and "card-gallery" not in measured_layout["view"]
    dialog_html = html.unescape(client.send_action("fit", value=810).slots["dialog"])
    iframe_query = parse_link(re.search(r'<iframe src="([^"]*)"', dialog_html)[1])
    assert iframe_query["cards"] == "maps,curves"
    assert "noise" in iframe_query["hide"].split(",")
    assert 'height="810"' in dialog_html
