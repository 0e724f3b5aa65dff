"""Compare the encoding of missing values and rare levels with scikit-learn's and with one-hot columns."""

import numpy as np
import pytest
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import ensemble_lab as lab
from ensemble_lab.datasets.feature import Feature, create_numeric_features
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.estimators.tree.compiled_builder import CompiledTreeBuilder
from ensemble_lab.estimators.tree.levels import LevelOrderer
from helpers.builders import make_table
from helpers.mixed_tables import CLASS_COUNTS, make_mixed_table


def make_table_with_missing_values(mechanism, seed, row_count=2400):
    """Column 1 is binary, column 2 is ordinal, and the others are continuous."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 6))
    X[:, 1] = X[:, 1] > 0
    X[:, 2] = np.clip(np.rint(1.3 * X[:, 2]), -2, 2)
    log_odds = 2 * X[:, 0] + 3 * (X[:, 1] - 0.5) + X[:, 2] + 2 * X[:, 3] * X[:, 4]
    missing_rate = 0.01 if mechanism == "censored" else 0.2
    is_missing = rng.random(X.shape) < missing_rate
    if mechanism == "informative":
        log_odds += 4 * (is_missing[:, 5].astype(float) - is_missing[:, 1].astype(float))
    if mechanism == "censored":
        is_missing[:, 0] = X[:, 0] > 0.5
        is_missing[:, 3] = np.abs(X[:, 3]) > 1
    y = rng.random(row_count) < 1 / (1 + np.exp(-log_odds))
    return make_table(np.where(is_missing, np.nan, X), y)


@pytest.mark.slow
@pytest.mark.parametrize("mechanism", ["random", "informative", "censored"])
def test_accuracy_with_missing_values_is_within_one_percentage_point_of_sklearn(mechanism):
    imputer = SimpleImputer(strategy="median", add_indicator=True)
    references = {
        "tree": DecisionTreeClassifier(random_state=0),
        "bagging": RandomForestClassifier(30, max_features=None, random_state=0),
        "forest": RandomForestClassifier(30, random_state=0),
        "extra": ExtraTreesClassifier(30, random_state=0),
        "boosting": make_pipeline(imputer, GradientBoostingClassifier(n_estimators=30, random_state=0)),
    }
    accuracy_deficits = {name: [] for name in references}
    for seed in range(8):
        table = make_table_with_missing_values(mechanism, seed)
        result = lab.compare(data=table, test_size=0.7, trees=30, models=list(references))
        train, test = result.data.train, result.data.test
        summary = result.summary()
        for name, estimator in references.items():
            expected = estimator.fit(train.X, train.y).score(test.X, test.y)
            accuracy_deficits[name].append(expected - summary[name]["test"])
    mean_deficits = {name: np.mean(deficits) for name, deficits in accuracy_deficits.items()}
    assert {name: deficit for name, deficit in mean_deficits.items() if deficit > 0.01} == {}


def test_stump_learns_a_target_that_equals_the_missingness_mask():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    is_missing = rng.random(200) < 0.4
    X[is_missing, 1] = np.nan
    assert lab.compare(data=make_table(X, is_missing), max_depth=1, trees=3).summary()["tree"]["test"] == 1


@pytest.mark.parametrize("n_classes", CLASS_COUNTS)
def test_builder_never_receives_nan(n_classes, monkeypatch):
    has_nan = []
    original_build = CompiledTreeBuilder.build

    def record_build(self, X, *arguments):
        has_nan.append(np.isnan(X).any())
        return original_build(self, X, *arguments)

    monkeypatch.setattr(CompiledTreeBuilder, "build", record_build)
    table = make_mixed_table(n_classes, seed=0)
    lab.compare(data=table, models=list(MODELS), trees=2)
    lab.grow(data=table, cuts="all")
    assert set(has_nan) == {False}


def make_table_with_levels(level_count, level_effect, seed, row_count=600):
    rng = np.random.default_rng(seed)
    level = rng.integers(level_count, size=row_count)
    X = rng.normal(size=(row_count, 3))
    level_means = level_effect * rng.normal(size=level_count)
    noise = 0.3 * rng.normal(size=row_count)
    y = X @ [1, 0.5, 0.25] + level_means[level] + noise
    features = *create_numeric_features("a", "b", "c"), Feature("name", tuple(map(str, range(level_count))))
    return make_table(np.c_[X, level], y, (), features)


@pytest.mark.parametrize(("level_count", "level_effect"), [(900, 0), (150, 0), (150, 1), (50, 1)])
def test_bagging_on_many_levels_is_at_most_15_percent_worse_than_on_one_hot_columns(
    level_count, level_effect
):
    errors = []
    for seed in range(3):
        result = lab.compare(data=make_table_with_levels(level_count, level_effect, seed), trees=25)
        train, test = result.data.train, result.data.test
        train_X, test_X = (np.c_[X[:, :3], X[:, 3:] == np.arange(level_count)] for X in (train.X, test.X))
        predicted = RandomForestRegressor(25, random_state=0).fit(train_X, train.y).predict(test_X)
        errors.append([result.summary()["bagging"]["test"], np.mean((predicted - test.y) ** 2)])
    ordered_error, one_hot_error = np.mean(errors, axis=0)
    assert ordered_error < 1.15 * one_hot_error


def test_levels_with_under_three_groups_of_training_rows_share_a_rank():
    level = np.repeat(range(6), [20, 3, 2, 1, 6, 8])
    groups = np.where(level == 4, -1, np.arange(len(level)))  # all rows of level 4 are one group
    table = make_table(level, level, (), [Feature("name", tuple("ABCDEF"))], groups)
    data = lab.load(data=table, split="last", test_size=0.2)  # level 5 is only in the test rows
    order = LevelOrderer(data, data.train).fit(data.train.y[None], np.ones(len(data.train)))
    level_inputs = data.encoder.transform(np.arange(6.0)[:, None])
    assert order(level_inputs).ravel().tolist() == [0, 1, 2, 2, 2, 2]


def test_the_order_of_levels_does_not_depend_on_the_signs_of_eigenvectors(monkeypatch):
    def compute_summary():
        return lab.compare(data=make_mixed_table(3, seed=0), models="forest,extra", trees=10).summary()

    def compute_negated_eigh(matrix):
        eigenvalues, eigenvectors = original_eigh(matrix)
        return eigenvalues, -eigenvectors

    expected = compute_summary()
    original_eigh = np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", compute_negated_eigh)
    assert compute_summary() == expected
