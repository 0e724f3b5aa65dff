"""Parsing, validation and formatting of settings, from Python values and from links."""

import ast
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ensemble_lab as lab
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.parameter_parsing import create_settings, format_query, parse_query
from ensemble_lab.parameters import Settings


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tress": 3}, "Did you mean trees"),
        ({"trees": 0}, "trees must be between 1 and 10,000"),
        ({"trees": 2.5}, "whole number"),
        ({"trees": True}, "whole number"),
        ({"trees": None}, "whole number"),
        ({"noise": float("nan")}, "noise must be a number"),
        ({"n": 10**400}, "whole number"),
        ({"dataset": "mnist"}, "one of circles"),
        ({"models": "tree,jungle"}, "some of tree, bagging"),
        ({"boosting": "maybe"}, "1 or 0"),
        ({"max_features": 3}, "only 2"),
        ({"max_features": 1.0}, "whole number or auto"),
        ({"max_features": "1.0"}, "whole number or auto"),
        ({"dataset": "xor", "noise": 2}, "at most 1"),
        ({"learner": "net"}, "one of tree, line"),
        ({"dataset": "iris", "map_x": "colour"}, "no feature “colour”"),
        ({"dataset": "table"}, "needs a table"),
        ({"target": "y"}, "target='y' names a column, so data must be a file or a DataFrame"),
    ],
)
def test_invalid_setting_raises_an_error_that_names_it(arguments, message):
    with pytest.raises(lab.InputError, match=message):
        lab.compare(**arguments)


def test_strings_and_numpy_scalars_are_parsed():
    parsed = create_settings({"n": "300", "trees": np.int64(7), "max_depth": "none", "dataset": " Moons "})
    assert (parsed.n, parsed.trees, parsed.max_depth, parsed.dataset) == (300, 7, None, "moons")


@pytest.mark.parametrize(
    ("dataset", "expected"), [("circles", 1), ("churn", 4), ("diabetes", 3), ("sine", 1)]
)
def test_max_features_defaults_to_the_square_root_or_a_third_of_n_features(dataset, expected):
    assert create_experiment_config(create_settings({"dataset": dataset})).max_features == expected


def test_query_contains_only_changed_settings_and_round_trips():
    changed = {"dataset": "xor", "noise": 0.07, "max_depth": 3, "only_mapped": True, "seed": 2**32 - 1}
    query = format_query(Settings().to_dict() | changed, Settings().to_dict())
    assert query.keys() == changed.keys()
    assert parse_query(Settings, query) == (changed, [])


@pytest.mark.parametrize(
    ("current", "changes", "expected"),
    [
        ("tree,forest", {"boosting": True}, "tree,forest,boosting"),
        ("tree,boosting", {"boosting": False}, "tree"),
        ("boosting", {"boosting": False}, "boosting"),
        ("tree", {"boosting": True, "models": "forest"}, "forest,boosting"),
        ("tree", {"boosting": False, "models": "forest,boosting"}, "forest,boosting"),
    ],
)
def test_the_boosting_flag_is_converted_to_models(current, changes, expected):
    converted = Settings(models=current).replace(**changes)
    assert converted.to_dict() == Settings(models=expected).to_dict()
    assert "boosting" not in converted.to_dict()


def test_settings_are_immutable_and_reject_invalid_values():
    with pytest.raises(AttributeError, match="immutable"):
        Settings().trees = 3
    with pytest.raises(lab.InputError, match="noise must be between"):
        Settings().replace(noise=float("nan"))
    with pytest.raises(TypeError, match="tress"):
        Settings(tress=3)


def test_invalid_query_value_gets_a_notice_and_does_not_affect_other_keys():
    values, notices = parse_query(Settings, {"trees": "99999", "noise": "lots", "colour": "red", "n": "40"})
    assert values == {"trees": 500, "n": 40}
    for key, notice in zip(["trees", "noise", "colour"], notices, strict=True):
        assert key in notice.message


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.sampled_from(list(Settings.schema)), st.text() | st.floats().map(str) | st.integers().map(str))
def test_any_query_value_is_valid_or_gets_a_notice(key, text):
    values, notices = parse_query(Settings, {key: text})
    if values:
        assert getattr(create_settings(values), key) == values[key]
    else:
        assert len(notices) == 1


def test_models_are_chosen_by_name_in_any_order():
    summary = lab.compare(models=["forest", "tree"], trees=5).summary()
    assert "bagging" not in summary
    assert summary["forest"]["gain"] == pytest.approx(summary["forest"]["test"] - summary["tree"]["test"])


@pytest.mark.parametrize("call", [lab.compare, lab.decompose, lab.importance, lab.load])
def test_help_lists_every_setting(call):
    entries = dict(re.findall(r"^ +(\w+)=(.*)$", call.__doc__, re.MULTILINE))
    assert entries.keys() == Settings.schema.keys()
    assert entries["trees"].startswith("60: ")
    for key, entry in entries.items():
        default, description = re.fullmatch(r"(.*?): (.*) \(.+\)\.", entry).groups()
        documented_settings = create_settings({key: ast.literal_eval(default)})
        assert getattr(documented_settings, key) == getattr(create_settings({}), key)
        assert description not in ("", "None"), key
