"""A formatted rule, parsed back from its text, sends every row to the same child as its tree."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import ensemble_lab as lab
from ensemble_lab.datasets.feature import Feature
from ensemble_lab.estimators.tree.builder import BuiltTree
from ensemble_lab.estimators.tree.fitted_tree import FittedTree
from ensemble_lab.estimators.tree.learner import TreeLearner
from ensemble_lab.estimators.tree.rules import RuleFormatter
from helpers.builders import fit_bagged, make_table


def make_edge_case_table(n_rows=150):
    """Return a table whose thresholds are hard to round, with dates, levels and 10% missing values."""
    rng = np.random.default_rng(0)
    columns = {
        Feature("year"): rng.integers(2000, 2010, n_rows),
        Feature("stamp"): 1_767_225_600 + rng.integers(60, size=n_rows),
        Feature("molar"): rng.random(n_rows).round(3) * 1e-9,
        Feature("day", is_date=True): 45_000 + rng.integers(200, size=n_rows) / 4,
        Feature("plan", ("basic", "plus", "top", "free")): rng.integers(4, size=n_rows),
        Feature("dose", ("low", "mid", "high"), is_ordered=True): rng.integers(3, size=n_rows),
    }
    table = make_table(
        np.column_stack(list(columns.values())), rng.integers(2, size=n_rows), features=columns
    )
    return replace(table, X=np.where(rng.random(table.X.shape) < 0.1, np.nan, table.X))


def is_rule_satisfied(rule, value_text):
    """Evaluate `rule`, which starts with a one-word feature name, on a formatted value."""
    condition = rule.split(" ", 1)[1]
    if value_text in ("", "missing"):
        return condition.endswith("missing")
    if comparison := re.fullmatch(r"([≤>]) (.+?)( or missing)?", condition):
        parse_value = pd.Timestamp if rule.startswith("day") else float
        operator, threshold_text, _ = comparison.groups()
        is_at_most_threshold = parse_value(value_text) <= parse_value(threshold_text)
        return is_at_most_threshold == (operator == "≤")
    return condition == "is known" or value_text in condition.removeprefix("is ").split(" or ")


def check_path_step(data, tree, formatter, point, step):
    """Check the step's rule on `point`, and its node's left rule on every training row."""
    feature_index = tree.feature[step.node]
    feature = data.features[feature_index]
    short_name = feature.name[:3]  # without spaces, for `is_rule_satisfied`

    value_text = step.value or feature.format_value(point[0, feature_index])
    assert is_rule_satisfied(step.rule.replace(feature.name, short_name), value_text), step

    left_rule = formatter.format_rule(step.node).replace(feature.name, short_name)
    column = data.train.X[:, feature_index]
    actual = [is_rule_satisfied(left_rule, feature.format_value(value)) for value in column]
    expected = tree.goes_left(step.node, tree.encode_inputs(data.train.inputs))
    assert actual == expected.tolist(), left_rule


@pytest.mark.parametrize(
    "settings", [{"data": make_edge_case_table()}, {"dataset": "iris"}, {"dataset": "diabetes"}, {"n": 60}]
)
def test_rules_match_the_splits_and_the_path_ends_at_the_leaf(settings):
    data = lab.load(**settings)
    for tree in fit_bagged(data, TreeLearner(max_features=1), 2).members:
        for point in data.test.X[:8, None]:
            formatter = RuleFormatter(data, tree, point)
            encoded_point = tree.encode_inputs(data.encoder.transform(point))
            assert formatter.path_nodes[-1] == tree.apply(encoded_point)[0]
            for step in formatter.list_path_steps():
                check_path_step(data, tree, formatter, point, step)


def test_a_threshold_between_two_years_is_not_rounded_onto_the_later_one():
    year = 2000 + np.arange(80) % 8
    data = lab.load(data=make_table(year, year >= 2004, features=[Feature("year")]))
    (tree,) = fit_bagged(data, TreeLearner(), 1).members
    assert RuleFormatter(data, tree, data.train.X[:1]).format_rule(0) == "year ≤ 2003.5"


def test_fitted_tree_matches_sklearn_public_methods():
    data = lab.load(data=make_edge_case_table())
    X = data.train.inputs.copy()
    estimator = DecisionTreeRegressor(random_state=0).fit(X, data.train.y)
    tree = FittedTree(BuiltTree(estimator.tree_, estimator.tree_.apply), estimator.tree_.value[:, :, 0].T)
    np.testing.assert_array_equal(tree.apply(X), estimator.apply(X))
    np.testing.assert_allclose(tree.compute_feature_importances(X.shape[1]), estimator.feature_importances_)
    expected_paths = [row.indices.tolist() for row in estimator.decision_path(X)]
    assert [tree.trace_decision_path(point) for point in X[:, None]] == expected_paths
