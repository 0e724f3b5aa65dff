"""Navigation with a presentation remote, and the presets of views and datasets."""

import pytest

from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab_app.lessons.catalog import read_catalog
from ensemble_lab_app.views import VIEWS
from helpers.sessions import Client

SMALL_QUERY = "trees=3&replicates=5"


def test_remote_reveals_the_answer_before_advancing_and_crosses_lessons():
    client = Client("lesson=floor&step=2&present=1", wait=False)
    assert "veiled" in client.last_message["classes"]
    assert "veiled" not in client.send_action("turn", value=1).last_message["classes"]
    assert client.send_action("turn", value=1).link == {"lesson": "floor", "step": "3", "present": "1"}
    for _ in range(3):
        client.send_action("turn", value=-1)
    assert (client.link["lesson"], client.link["step"]) == ("bagging", "6")
    assert client.send_action("reset").link["present"] == "1"


def test_remote_shows_one_card_group_at_a_time_outside_a_lesson():
    client = Client(f"{SMALL_QUERY}&present=1")
    assert "curves" not in client.cards and "forest" in client.cards
    assert client.send_action("turn", value=1).cards == ["curves"]


@pytest.mark.parametrize("view", VIEWS)
def test_view_preset_is_applied_and_reverted_by_tabs_but_not_applied_by_links(view):
    client = Client(wait=False).set_settings(view=view)
    assert {key: getattr(client.state.settings, key) for key in VIEWS[view].preset} == VIEWS[view].preset
    assert client.set_settings(view="compare").link == {}
    assert set(Client(f"view={view}", wait=False).link) <= {"view"}


@pytest.mark.parametrize("link", ["dataset=moons", "seed=17", "noise=0.3", "hide=dataset"])
def test_view_presets_do_not_override_user_selected_data(link):
    client = Client(link, wait=False)
    expected_config = client.state.resolved.data_config
    for view in ("importance", "decomposition"):
        assert client.set_settings(view=view).state.resolved.data_config == expected_config


def test_dataset_preset_applies_only_to_unchanged_settings():
    preset_noise = str(DATASETS["spirals"].preset["noise"])
    client = Client(wait=False)
    assert client.set_settings(dataset="spirals").link["noise"] == preset_noise
    assert client.set_settings(dataset="circles").link == {}
    assert client.set_settings(noise=0.3, dataset="spirals").link["noise"] == "0.3"
    assert Client("dataset=spirals", wait=False).state.settings.noise == 0.2


def test_built_in_lesson_numbers_are_stable_and_custom_lessons_start_at_seven(tmp_path):
    (tmp_path / "mine.toml").write_text('title = "Mine"\n[[step]]\nfrom = "bagging 2"\ntitle = "Vote"')
    catalog = read_catalog([tmp_path])
    names = [catalog.find_lesson(number).name for number in ("0", "1", "6", "7")]
    assert names == ["growing", "one-model", "failures", "mine"]
    copied_step = catalog.find_lesson("mine").steps[0]
    source_step = catalog.find_lesson("bagging").steps[1]
    assert copied_step.title == "Vote"
    assert (copied_step.values, copied_step.choices) == (source_step.values, source_step.choices)


def test_remote_skips_cards_that_do_not_apply_to_the_dataset():
    client = Client(f"{SMALL_QUERY}&n=40&view=decomposition&present=1")
    assert [client.send_action("turn", value=1).link["cards"] for _ in range(2)] == ["paths", "where"]


def test_remote_steps_through_an_animation_before_advancing():
    client = Client("lesson=bagging&present=1")
    vote_counts = [client.send_action("turn", value=1).link.get("voted") for _ in range(5)]
    assert vote_counts == ["2", "3", "4", "5", None]
    assert client.link["step"] == "2"


@pytest.mark.parametrize(
    "link",
    [
        SMALL_QUERY,
        f"{SMALL_QUERY}&cards=maps,curves",
        f"{SMALL_QUERY}&view=bootstrap&cards=draw",
        "lesson=growing",
    ],
)
def test_leaving_present_restores_the_cards(link):
    client = Client(link)
    expected_cards = client.cards
    client.set_settings(present=1).send_action("turn", value=1).send_action("turn", value=-1)
    assert client.set_settings(present=0).cards == expected_cards


def test_leaving_a_link_to_a_slide_shows_the_whole_view():
    client = Client(f"{SMALL_QUERY}&present=1&cards=curves")
    expected_cards = Client(SMALL_QUERY).cards
    assert client.set_settings(present=0).cards == expected_cards
    assert client.send_action("reset").cards == expected_cards
    assert client.set_settings(view="grow").set_settings(view="compare").cards == expected_cards


@pytest.mark.parametrize(
    ("dataset", "expected_noise"),
    [
        ("xor", 0.2),
        ("checkerboard", 0.05),
        ("diagonal", 0.2),
        ("churn", 0),
        ("spirals", 0.06),
        ("linear50", 3),
    ],
)
def test_noise_carries_over_only_between_datasets_with_the_same_scale(dataset, expected_noise):
    client = Client(wait=False).set_settings(dataset="friedman", noise=3).set_settings(dataset=dataset)
    assert (client.state.settings.dataset, client.state.settings.noise) == (dataset, expected_noise)
    assert client.get_slot_text("notices") == ""
