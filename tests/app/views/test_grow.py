"""The Grow tab, driven by gestures through a session."""

import re

import numpy as np
import pandas as pd
import pytest

import ensemble_lab as lab
from ensemble_lab.api import to_table
from ensemble_lab.datasets.drawing import Point, encode_points
from ensemble_lab.datasets.feature import Feature
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings.query_strings import parse_link
from ensemble_lab_app.standalone import compute_rendered_view
from ensemble_lab_app.ui.snippets import write_snippets
from helpers.builders import make_table
from helpers.sessions import Client
from helpers.view_checks import (
    assert_drawable,
    list_edge_case_tables,
    render_link,
)


def compute_numbers(client):
    return render_link(client.last_message["link"]).numbers


def press_buttons(client, *keys):
    for key in keys:
        client.send_action("gesture", key=key)
    return client


def test_default_view_has_24_points_and_all_features_as_candidates():
    client = Client("view=grow")
    assert client.cards == ["cut", "questions", "scores"]
    assert "Points 24" in client.get_slot_text("control-sample")
    assert "2 of 2" in client.get_slot_text("control-max_features")
    assert not {"control-trees", "control-n", "control-tree_seed"} & set(client.slots)
    assert "control-sample" not in Client("n=20&trees=1").slots


def test_dragging_along_both_strips_visits_every_split_including_the_best():
    client = Client("view=grow")
    is_best_by_split = {}
    targets = render_link("view=grow").targets
    for feature, (x, y) in ((1, (0.3, 0.9)), (2, (0.9, 0.3))):
        client.send_action("gesture", key="press", value="cut", x=x, y=y)
        for position in targets.split_positions[feature]:
            client.send_action("gesture", key="drag", value="cut", x=position, y=position)
            is_best_by_split[client.link["cut"]] = "No split does better" in client.get_slot_text("view")
    root = lab.grow().tree.nodes[0]
    assert (
        len(is_best_by_split) == 2 * 23
        and is_best_by_split[f"0-{root.best_split.feature + 1}-{root.best_split.position + 1}"]
    )
    assert 1 <= sum(is_best_by_split.values()) < 4


def test_moves_are_stored_in_the_link_and_undo_removes_them():
    client = Client("view=grow")
    client.send_action("gesture", key="feature", value="2")
    client.send_action("gesture", key="position", value="20")
    rule = re.search(r"The marked split, (.*?), leaves", client.get_slot_text("view"))[1]
    text_before = press_buttons(client, "keep", "best").get_slot_text("view")
    assert client.link["cuts"] == "0-2-20,best" and lab.grow(cuts=client.link["cuts"]).rules[0] == rule
    final_text = press_buttons(client, "all", "best").get_slot_text("view")
    assert compute_numbers(client)["tree.train"] == 1
    assert Client(client.last_message["link"]).get_slot_text("view") == final_text
    assert press_buttons(client, "undo").get_slot_text("view") == text_before
    assert press_buttons(client, "undo", "undo", "undo").link == {"view": "grow"}


def test_presses_are_applied_while_the_rendered_view_is_stale():
    client = Client("view=grow")
    client.wait = False
    assert press_buttons(client, "best", "best", "keep", "undo").link["cuts"] == "best,best"


def test_press_in_another_impure_leaf_selects_it():
    link = "view=grow&cuts=0-1-12"
    targets = render_link(link).targets
    other_leaf, box = next((leaf, box) for leaf, box in targets.leaves.items() if leaf != targets.leaf)
    client = Client(link).send_action("gesture", key="press", x=(box.left + box.right) / 2, y=0.3)
    assert lab.grow(cuts=press_buttons(client, "best").link["cuts"]).tree.split_nodes[1].number == other_leaf


def test_headline_reports_overfitting_only_once_it_occurs():
    client = Client("view=grow&dataset=diagonal&sample=100&cards=map,scores")
    assert "overfits" not in press_buttons(client, "best").get_slot_text("view")
    assert "It overfits" in press_buttons(client, "all").get_slot_text("view")
    test_error = 1 - compute_numbers(client)["tree.test"]
    client.set_settings(error=1)
    assert f"0.0% of its own points wrong, and {test_error:.1%} of new" in client.get_slot_text("view")


def test_changing_points_shows_both_trees_and_preserves_the_original():
    client = Client("view=grow&cuts=0-1-5,best")
    initial_text = client.get_slot_text("view")
    assert press_buttons(client, "change").cards[:2] == ["before", "after"]
    assert "3 of 24 points changed" in client.get_slot_text("view")
    assert press_buttons(client, "restore").get_slot_text("view") == initial_text


def test_excluded_feature_is_shown_but_cannot_be_split():
    link = "view=grow&max_features=1"
    client = Client(link)
    tree = lab.grow(max_features=1).tree
    (excluded,) = tree.list_excluded_features(tree.nodes[0])
    assert "offered" in client.cards
    assert re.search(rf"x{excluded + 1} x{excluded + 1} ≤ \S+: impurity", client.get_slot_text("view"))
    client.send_action("gesture", key="press", x=(0.3, 0.9)[excluded], y=(0.9, 0.3)[excluded])
    assert "cut" not in client.link


def test_feature_subsets_headline_reports_better_excluded_features():
    client = Client("view=grow&dataset=churn&sample=250&max_features=4&tree_seed=3&cards=offered")
    assert "A hidden one, days_inactive , does better" in client.get_slot_text("view")
    assert "No hidden one does better" in client.set_settings(tree_seed=0).get_slot_text("view")
    split_count = compute_numbers(press_buttons(client, "all"))["hidden_better"]
    assert f"At {split_count} of the 25 splits" in client.get_slot_text("view")


def test_split_on_an_unmapped_feature_puts_it_on_an_axis():
    names = lab.load(dataset="wine").feature_names
    for index in (1, 4, 12):
        figure = render_link(f"view=grow&dataset=wine&cut=0-{index + 1}-3").figures["cut"]
        assert names[index] in (figure.x.label, figure.y.label)


def test_new_dataset_resets_the_moves_and_invalid_moves_give_a_notice():
    assert "cuts" not in Client("view=grow&cuts=best").set_settings(dataset="moons").link
    assert "not “bets”" in Client("view=grow&cuts=best,bets").get_slot_text("notices")


ALL_CARDS_LINK = "view=grow&cards=cut,map,diagram,scores,offered,twin,twin_diagrams&max_features=1"


@pytest.mark.parametrize("columns", list_edge_case_tables())
@pytest.mark.parametrize("cuts", ["0-2-2,best&cut=0-3-99", "all"])
def test_every_card_renders_an_edge_case_table(columns, cuts):
    rendered_view = render_link(f"{ALL_CARDS_LINK}&cuts={cuts}", to_table(pd.DataFrame(columns), "y"))
    assert_drawable(rendered_view)
    assert "<img" not in rendered_view.html


def test_map_shows_every_point_of_a_drawing():
    points = encode_points(Point(index / 40, index * 7 % 40 / 40, index % 3) for index in range(40))
    layers = render_link(f"view=grow&dataset=drawing&points={points}").figures["cut"].layers
    point_layers = [layer for name, layer in layers.items() if name.startswith(("points", "held"))]
    assert sum(len(layer.properties["x"]) for layer in point_layers) == 40


def test_generated_scripts_reproduce_the_view_numbers():
    state = SessionState(parse_link("view=grow&dataset=sine&sample=60&cuts=best,best,best&min_leaf=3"))
    expected = compute_rendered_view(state).numbers
    lab_script, sklearn_script = write_snippets(state.resolved, None, None)
    lab_variables, sklearn_variables = {}, {}
    exec(lab_script, lab_variables)
    exec(sklearn_script, sklearn_variables)
    assert lab_variables["result"].summary()["tree"]["test"] == expected["tree.test"]
    expected_scores = {"train": expected["tree.train"], "test": expected["tree.test"]}
    assert sklearn_variables["scores"] == pytest.approx(expected_scores)


def test_categorical_axis_labels_pooled_levels_and_missing_values():
    level = np.repeat([0, 1, 2, 3, np.nan], [20, 20, 1, 1, 18])
    X = np.c_[level, np.arange(60) % 7]
    y = np.nan_to_num(level, nan=4) + np.arange(60) % 2
    table = make_table(X, y, (), [Feature("town", tuple("ABCD")), Feature("age")])
    rendered_view = render_link("view=grow&sample=45&map_x=town&map_y=age", table)
    axes = [figure.x for figure in rendered_view.figures.values() if figure.x.label == "town"]
    assert axes[0].ticks == {0: "A", 1: "B", 2: "2 levels", 3: "missing"}
    assert axes[0].span[0] < 0 and axes[0].span[1] > 3
