"""The charts that each kind of result has without the app."""

import subprocess
import sys

import pytest

import ensemble_lab as lab
from ensemble_lab.plotting.builders import build_result_charts
from ensemble_lab.plotting.headline import Fragment, format_headline

GROUPS_BY_CALL = {
    "compare": ["maps", "curves", "gallery"],
    "decompose": ["bars"],
    "importance": ["importances"],
    "sweep": ["error", "bias", "variance", "rho", "member"],
    "grow": ["map", "diagram", "scores"],
}

PLOT_WITHOUT_APP = """
import sys

sys.modules["ensemble_lab_app"] = None  # makes every import of it fail
import ensemble_lab as lab

for call, groups in {groups_by_call}.items():
    arguments = ("min_leaf", [1, 5]) if call == "sweep" else ()
    result = getattr(lab, call)(*arguments, n=30, trees=2, replicates=3)
    print(call, len(result.plot(",".join(groups)).axes))
"""


def run_experiment(call, **settings):
    arguments = ("min_leaf", [1, 5]) if call == "sweep" else ()
    return getattr(lab, call)(*arguments, n=30, trees=2, replicates=3, **settings)


def test_every_documented_chart_is_plotted_when_the_app_cannot_be_imported():
    script = PLOT_WITHOUT_APP.format(groups_by_call=GROUPS_BY_CALL)
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stderr
    assert process.stdout.splitlines() == ["compare 5", "decompose 1", "importance 2", "sweep 5", "grow 3"]


@pytest.mark.parametrize(("call", "groups"), GROUPS_BY_CALL.items())
def test_a_result_has_its_documented_groups_and_plots_the_first_by_default(call, groups):
    chart_set = build_result_charts(run_experiment(call))
    assert list(dict.fromkeys(chart.group_name for chart in chart_set.charts)) == groups
    assert {chart.group_name for chart in chart_set.select_groups()} == {groups[0]}


@pytest.mark.parametrize(
    ("call", "settings", "group", "expected"),
    [
        ("importance", {}, "importances", "Model: random forest (2 trees). Data: circles."),
        ("importance", {"importance_of": "tree"}, "importances", "Model: one tree. Data: circles."),
        ("compare", {}, "gallery", "Model: random forest (2 trees). Data: circles, 30 training rows."),
        (
            "compare",
            {"models": "tree,bagging"},
            "curves",
            "Models: one tree, bagging (1 to 2 trees). Data: circles, 30 training rows.",
        ),
        ("sweep", {}, "rho", "Models: bagging (2 trees), random forest (2 trees). Data: circles."),
        ("grow", {"cuts": "best,best"}, "diagram", "Model: one tree (2 splits). Data: circles."),
    ],
)
def test_the_attribution_names_the_models_that_a_chart_shows(call, settings, group, expected):
    chart_set = build_result_charts(run_experiment(call, **settings))
    assert chart_set.get_attribution(chart_set.select_groups([group])) == expected


def test_a_headline_does_not_parse_its_values_and_keeps_nested_emphasis():
    headline = format_headline("{} is **{}**, {}.", "**{}**", "{0}", format_headline("**so** it is"))
    assert str(headline) == "**{}** is {0}, so it is."
    emphasized = [fragment for fragment in headline.fragments if fragment.is_emphasized]
    assert emphasized == [Fragment("{0}", True), Fragment("so", True)]
