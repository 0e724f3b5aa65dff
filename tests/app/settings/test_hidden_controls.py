"""What a view omits or rearranges, at a link's request or because it would be redundant."""

import pytest

from ensemble_lab.estimators.registry import LEARNERS
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.settings.query_strings import parse_link
from ensemble_lab_app.standalone import compute_rendered_view
from ensemble_lab_app.ui.controls import get_control_label
from ensemble_lab_app.views import VIEWS
from helpers.sessions import Client


def render_link(link):
    return compute_rendered_view(SessionState.create_strict(parse_link(f"n=40&trees=5&replicates=5&{link}")))


@pytest.mark.parametrize("view", ["compare", "decomposition", "correlation", "bootstrap", "importance"])
def test_on_one_feature_the_forest_is_left_out_beside_bagging(view):
    link = f"view={view}&dataset=sine"
    text = render_link(link).html.striptags().replace("Type of forest", "").lower()
    assert "forest" not in text and "bagging" in text
    assert "forest" in render_link(f"{link}&models=tree,forest").html.striptags().lower()


def test_an_omitted_forest_still_has_numbers_for_lessons():
    numbers = render_link("dataset=sine").numbers
    assert numbers["forest.test"] == numbers["bagging.test"]


def test_without_details_the_bars_stand_alone():
    detailed, plain = (render_link(f"view=decomposition&cards=bars&details={details}") for details in (1, 0))
    assert "card-terms" in detailed.html and "card-terms" not in plain.html and "◆" not in plain.html
    assert (
        set(plain.figures["bars"].layers)
        == {"part0", "part1", "part2"}
        < set(detailed.figures["bars"].layers)
    )


@pytest.mark.parametrize(
    ("link", "marks"),
    [("cards=tree", {"spot", "row"}), ("cards=tree&details=0", set()), ("cards=tree,row&details=0", {"row"})],
)
def test_without_details_a_mark_comes_only_with_its_card(link, marks):
    rendered_view = render_link(f"view=bootstrap&{link}")
    assert {"spot", "row"} & set(rendered_view.figures["member"].layers) == marks
    assert ("node taken" in rendered_view.html) == ("spot" in marks)


def test_inside_the_forest_has_axes_for_its_rules_and_explains_slanted_splits():
    rendered_view = render_link("view=bootstrap&cards=tree&features=4")
    assert rendered_view.figures["member"].x.ticks and rendered_view.figures["member"].y.ticks
    assert (
        "splits are slanted" in rendered_view.html and "splits are slanted" in render_link("features=4").html
    )


def test_the_error_setting_applies_to_every_score():
    bootstrap = render_link("view=bootstrap&error=1")
    assert f"out-of-bag error is <b>{1 - bootstrap.numbers['forest.oob']:.1%}</b>" in bootstrap.html
    assert f"<td>{1 - bootstrap.numbers['tree.test']:.1%}</td>" in bootstrap.html
    importance = render_link("view=importance&error=1&noise=0")
    assert importance.figures["permutation"].x.label == "Error added"
    assert "accuracy" not in (bootstrap.html + importance.html).lower()


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("view", VIEWS)
def test_controls_have_distinct_labels(view, learner):
    resolved = SessionState({"view": view, "learner": learner}).resolved
    control_keys = PageSettings.schema.select_keys(lambda setting: setting.has_control)
    labels = [get_control_label(resolved, key) for key in control_keys if resolved.is_applicable(key)]
    assert len(set(labels)) == len(labels) > 0


@pytest.mark.parametrize(
    "link", ["embed=1", "present=1", "hide=lessons", "lesson=bagging&step=2", "cards=maps", "view=importance"]
)
def test_introduction_is_only_on_the_default_page(link):
    assert "Start here" in Client("n=40&trees=3").get_slot_text("introduction")
    assert Client(f"n=40&trees=3&{link}").get_slot_text("introduction") == ""
