"""Choosing models and learners, pinning and sweeping, with real clicks."""

import pytest


@pytest.mark.both_hosts
def test_the_advanced_controls_choose_models_pin_a_curve_and_change_the_learner(lab):
    lab.open("n=60&trees=5&replicates=5").page.get_by_text("tree size and more").click()
    lab.click("Boosting")
    assert "boosting" in lab.list_charts()
    lab.click("Pin this curve")
    before = lab.hash_chart("curves")
    lab.move_slider("Boosting depth", "Home")
    assert lab.hash_chart("curves") != before
    assert "boosting,tree_seed:0,boost_depth:3" in lab.link["pins"]
    lab.select_option("Learner", "Nearest neighbours")
    before = lab.hash_chart("tree")
    lab.move_slider("Neighbours", "Home")
    assert lab.hash_chart("tree") != before
    assert lab.list_blank_charts() == []


def test_a_sweep_varies_what_its_menu_names(lab):
    before = lab.open("view=sweep&n=40&trees=3&replicates=5").hash_chart("sweep-error")
    lab.select_option("Vary", "Noise")
    assert lab.hash_chart("sweep-error") != before
    assert lab.link["sweep"] == "noise"
    assert lab.list_blank_charts() == []
