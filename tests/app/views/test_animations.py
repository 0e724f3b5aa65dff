"""The Play, Pause and Step buttons, and the animated cards."""

import pytest

from ensemble_lab.ensemble.base import EnsembleConfig
from helpers.sessions import Client
from helpers.view_checks import (
    assert_drawable,
    render_link,
)

# By link: the animated setting and its number of frames.
ANIMATIONS = {
    "view=bootstrap&cards=draw": ("drawn", 11),
    "view=bootstrap&cards=votes": ("voted", 5),
    "view=correlation&cards=jury&jury_size=101": ("jury_size", 9),
    "view=decomposition&cards=fit&n=50": ("max_depth", 8),
}


def is_playing(client):
    return "playing" in client.last_message["classes"]


@pytest.mark.parametrize("link", ANIMATIONS)
def test_play_shows_every_frame_once_and_ends_at_the_initial_value(link):
    key, frame_count = ANIMATIONS[link]
    client = Client(link)
    initial_frame = client.get_slot_text("view")
    frames = [client.send_action("play", key=key).get_slot_text("view")]
    while is_playing(client):
        assert "Pause" in client.get_slot_text(f"play-{key}")
        frames.append(client.send_action("advance").get_slot_text("view"))
    assert (len(frames), len(set(frames)), frames[-1]) == (frame_count, frame_count, initial_frame)


def test_stop_keeps_the_tree_count_and_play_resumes_from_it():
    client = Client("n=40&trees=120")
    axis = client.charts["curves"]["outline"][0].partition('"y"')[0]
    client.send_action("play", key="trees").send_action("advance").send_action("advance")
    client.send_action("play", key="trees")  # stops the playback
    client.send_action("advance")
    assert (client.link["trees"], is_playing(client)) == ("3", False)
    assert "3 trees" in client.get_slot_text("view") and "Trees 3" in client.get_slot_text("control-trees")
    assert client.charts["curves"]["outline"][0].startswith(axis)
    assert client.send_action("step", key="trees").link["trees"] == "4"
    client.send_action("play", key="trees")
    while is_playing(client):
        client.send_action("advance")
    assert client.link["trees"] == "120"


def test_jury_reports_error_rates_if_error_is_set():
    client = Client("view=correlation&cards=jury&jury_size=3")
    assert "is right 64.8%" in client.get_slot_text("view")
    client.set_settings(error=1)
    assert "wrong 40% of the time. The majority of 3 is wrong 35.2%" in client.get_slot_text("view")


def test_changing_a_setting_ends_playback_and_restores_the_animated_setting():
    client = Client("view=bootstrap&cards=votes").send_action("play", key="voted")
    client.set_settings(noise=0.1).send_action("advance")
    assert (client.state.settings.voted, is_playing(client)) == (5, False)


def test_play_shows_still_frames_under_reduced_motion():
    client = Client("view=bootstrap&cards=draw&drawn=3").send_action("play", key="drawn", still=1)
    assert "10 draws found" in client.get_slot_text("view") and not is_playing(client)
    assert client.send_action("play", key="drawn", still=1).link["drawn"] == "0" and not is_playing(client)


def test_animation_fits_only_the_models_that_it_shows(monkeypatch):
    batch_sizes = []
    fit_members = EnsembleConfig.fit_members

    def record_fit(*arguments):
        member_indices = arguments[4]
        batch_sizes.append(len(member_indices))
        return fit_members(*arguments)

    monkeypatch.setattr(EnsembleConfig, "fit_members", record_fit)
    for link, expected_fit_count in zip(ANIMATIONS, (0, 5, 0, 8), strict=True):
        batch_sizes.clear()
        render_link(link, strict=False)
        assert sum(batch_sizes) == expected_fit_count


def test_view_shows_its_animations_only_on_request():
    client = Client("view=bootstrap&n=40&trees=5")
    default_cards = client.cards
    assert not {"draw", "ballot"} & set(default_cards) and "Five trees vote" in client.get_slot_text(
        "mechanisms"
    )
    assert client.set_settings(cards="votes").cards == ["ballot", "voters"]
    assert any(message["push"] for message in client.messages)  # so that Back returns
    assert client.set_settings(cards="matrix,draw").cards == ["draw", "matrix"]
    assert client.set_settings(cards="").cards == default_cards


def test_voting_animation_matches_the_first_five_trees_of_the_forest():
    client = Client("view=bootstrap&cards=votes,spot&trees=5")
    tallies = set()
    for x in (0.3, 0.35, 0.5, 0.66, 1.4):
        text = client.send_action("gesture", key="drag", value="ballot", x=x, y=0.65).get_slot_text("view")
        animation_tally, forest_tally = (
            part.split(" Why")[0].split(" Tree 1")[0] for part in text.split("Votes: ")[1:]
        )
        assert animation_tally == forest_tally
        tallies.add(animation_tally)
    assert len(tallies) > 1 and client.link["spot_x"] == "1"


@pytest.mark.parametrize(
    "link",
    [
        *(
            f"{link}&dataset={name}"
            for link in ("view=bootstrap&cards=votes", "view=decomposition&cards=fit&n=50")
            for name in ("trend", "wine", "diabetes")
        ),
        "view=decomposition&cards=fit&dataset=sine&n=20&learner=polynomial&sweep=degree&degree=15",
        "view=decomposition&cards=fit&sweep=min_leaf&noise=0&n=20",
        "view=correlation&cards=jury&jury_skill=0&jury_alike=0.5&jury_size=2",
        "view=correlation&cards=jury&jury_skill=1&jury_alike=1",
        "view=bootstrap&cards=draw&drawn=0",
    ],
)
def test_animations_render_other_datasets_and_extreme_settings(link):
    assert_drawable(render_link(link))
