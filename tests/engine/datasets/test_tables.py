"""Results on a table are invariant to units and level names, and no test label leaks into a score."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ensemble_lab as lab
from ensemble_lab.datasets.csv_export import format_sample_csv
from ensemble_lab.datasets.feature import Feature, create_numeric_features
from ensemble_lab.estimators.tree.learner import TreeLearner
from ensemble_lab.metrics.scoring import to_class_probabilities
from helpers.builders import fit_bagged, make_table

MODELS = ("tree", "bagging", "forest", "boosting")


def compute_scores(table, **overrides):
    """Return the test score of each of MODELS, followed by the forest's out-of-bag score."""
    arguments = {"trees": 8, "boosting": True} | overrides
    summary = lab.compare(data=table, **arguments).summary()
    return np.array([summary[model]["test"] for model in MODELS] + [summary["forest"]["oob"]])


def create_mixed_table(n_classes, n_rows=120):
    """Create a table of a normal feature with missing values, a count, a skewed feature and a category."""
    rng = np.random.default_rng(0)
    X = np.c_[
        rng.normal(size=n_rows).round(2),
        rng.integers(30, size=n_rows),
        rng.lognormal(0, 2, n_rows).round(3),
        rng.integers(5, size=n_rows),
    ]
    y = X[:, 0] + X[:, 1] / 10 + (X[:, 3] % 2) + rng.normal(size=n_rows)
    X[::9, 0] = np.nan
    if n_classes:
        y = y.argsort().argsort() * n_classes // n_rows
    features = (*create_numeric_features("size", "count", "amount"), Feature("town", tuple("abcde")))
    return make_table(X, y, "pqrstu"[:n_classes], features)


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(st.sampled_from([0, 2, 5]), st.integers(0, 2), st.integers(-12, 12), st.floats(-1e6, 1e6))
def test_shifting_or_rescaling_a_feature_changes_no_score(n_classes, column, power, shift):
    table = create_mixed_table(n_classes)
    X = table.X.copy()
    X[:, column] = (X[:, column] + shift) * 1.7 * 10.0**power
    np.testing.assert_allclose(compute_scores(replace(table, X=X)), compute_scores(table), rtol=1e-9)


@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e6)])
def test_rescaling_the_target_scales_the_errors_by_the_square(factor, shift):
    table = create_mixed_table(0)
    scaled_table = replace(table, y=factor * table.y + shift)
    np.testing.assert_allclose(compute_scores(scaled_table), factor**2 * compute_scores(table), rtol=0.02)
    original = lab.decompose(data=table, trees=5, replicates=4).terms["bagging"]
    scaled = lab.decompose(data=scaled_table, trees=5, replicates=4).terms["bagging"]
    assert scaled.variance.value == pytest.approx(factor**2 * original.variance.value, rel=0.02)


@pytest.mark.parametrize(
    "transform",
    [
        lambda uniforms: uniforms * 1e-8,
        lambda uniforms: 1_767_225_600 + np.floor(60 * uniforms),
        lambda uniforms: 20_240_101 + np.floor(30 * uniforms),
        lambda uniforms: 51.5 + uniforms * 1e-6,
        lambda uniforms: np.where(uniforms < 0.05, 0, 1e12 + uniforms),
        lambda uniforms: 10.0 ** (24 * uniforms - 20),
    ],
    ids=["tiny", "timestamps", "yyyymmdd", "coordinates", "far zeros", "many magnitudes"],
)
def test_threshold_is_learned_at_any_feature_scale(transform):
    uniforms = np.random.default_rng(0).random(300)
    assert compute_scores(make_table(transform(uniforms), uniforms >= 0.5)).min() > 0.97


def create_grouped_table(seed=0, n_groups=100, group_size=4):
    """Create groups of near-duplicate rows, with one random label per group."""
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.arange(n_groups).repeat(group_size))
    X = rng.normal(size=(n_groups, 3))[groups] + rng.normal(0, 0.01, (len(groups), 3))
    return make_table(X, rng.integers(2, size=n_groups)[groups], groups=groups)


def test_groups_are_intact_in_the_split_the_bootstrap_samples_and_the_halves():
    data = lab.load(data=create_grouped_table())
    assert set(data.train.groups).isdisjoint(data.test.groups)
    assert (len(data.train), len(data.test)) == (300, 100)
    for counts in fit_bagged(data, TreeLearner(), 5).get_sample_counts(0, 5):
        assert pd.Series(counts).groupby(data.train.groups).nunique().max() == 1
    first = data.fresh(3)
    second = data.fresh(4)
    assert set(first.groups).isdisjoint(second.groups)
    assert len(first) + len(second) == len(data.train)
    assert format_sample_csv(data, data.train).startswith("group_id,")


def test_random_group_labels_score_at_chance_with_an_interval_based_on_groups():
    table = create_grouped_table()
    mean_scores = np.mean(
        [compute_scores(create_grouped_table(seed), trees=20) for seed in range(12)], axis=0
    )
    np.testing.assert_allclose(mean_scores, 0.5, atol=0.07)
    assert compute_scores(replace(table, groups=None)).min() > 0.7
    interval = lab.compare(data=table).summary()["forest"]["test_interval"]
    assert np.ptp(interval) > 0.33  # the width for 25 groups, not for 100 rows


@pytest.mark.parametrize("n_classes", [0, 2, 3, 5])
def test_scores_are_invariant_to_renaming_levels_and_classes(n_classes):
    table = create_mixed_table(n_classes)
    X = table.X.copy()
    X[:, 3] = np.array([3, 0, 4, 1, 2])[X[:, 3].astype(int)]
    renamed = replace(table, X=X, y=(table.y + 1) % n_classes if n_classes else table.y)
    np.testing.assert_allclose(compute_scores(renamed), compute_scores(table), rtol=1e-9)


def create_categorical_table(effects, n_classes=0, n_rows=800, is_ordered=False):
    """Create a table with one categorical feature, whose level i has the target `effects[i]`."""
    rng = np.random.default_rng(1)
    level_indices = rng.integers(len(effects), size=n_rows)
    y = np.asarray(effects)[level_indices]
    if not n_classes:
        y = y + rng.normal(0, 0.3, n_rows)
    levels = tuple(map(str, range(len(effects))))
    return make_table(level_indices, y, "pqr"[:n_classes], [Feature("town", levels, is_ordered)])


def test_one_split_separates_any_nominal_levels_but_respects_an_ordinal_order():
    assert compute_scores(create_categorical_table([0, 1] * 10), max_depth=1)[:3].max() < 0.11
    assert compute_scores(create_categorical_table([0, 1, 2] * 7, 3), max_depth=2)[:3].min() == 1
    assert compute_scores(create_categorical_table([0, 1] * 10, is_ordered=True), max_depth=1)[0] > 0.28


def test_linear_model_one_hot_encodes_levels():
    assert compute_scores(create_categorical_table([2, 0, 1, 5]), learner="line")[:2].max() < 0.11


def test_linear_model_learns_from_missingness():
    x = np.linspace(0, 1, 80)
    is_missing = np.arange(80) % 5 == 0
    table = make_table(np.where(is_missing, np.nan, x), np.where(is_missing, 9, 3 * x), classes=())
    assert lab.compare(data=table, learner="line").summary()["tree"]["test"] == 0


def test_high_cardinality_noise_feature_inflates_neither_oob_score_nor_importance():
    measurements = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = np.c_[rng.integers(40, size=400), rng.normal(size=400)]
        features = Feature("town", tuple(map(str, range(40)))), Feature("x")
        table = make_table(X, rng.integers(2, size=400), features=features)
        oob_score = compute_scores(table, trees=40)[-1]
        importance = lab.importance(data=table, trees=40).permutation[0]
        measurements.append([oob_score, importance])
    np.testing.assert_allclose(np.mean(measurements, axis=0), [0.5, 0], atol=0.025)


@pytest.mark.slow
def test_variance_on_a_table_is_the_true_variance_at_half_its_training_rows():
    def decompose_as_table(seed):
        sample = lab.load(n=666, seed=seed).train
        return lab.decompose(data=make_table(sample.X, sample.y), replicates=10, models="tree,bagging")

    results = [decompose_as_table(seed) for seed in range(12)]
    expected_terms = lab.decompose(n=250, replicates=60).terms
    for model in ("tree", "bagging"):
        mean = np.mean([result.terms[model].variance.value for result in results])
        assert mean == pytest.approx(expected_terms[model].variance.value, rel=0.1)
    assert "half the training rows (250)" in repr(results[0])


@pytest.mark.parametrize("dataset", ["wine", "breast_cancer"])
def test_training_points_lie_in_the_decision_region_of_their_class(dataset):
    result = lab.compare(dataset=dataset)
    projection = result.data.projection
    train = result.data.train
    map_x, map_y = projection.transform(train.X, train.y)
    column_indices = np.interp(map_x, projection.x_range, (0, 200)).astype(int)
    row_indices = np.interp(map_y, projection.y_range, (0, 200)).astype(int)
    for predictions in result.maps.values():
        probabilities = to_class_probabilities(predictions[:, row_indices, column_indices])
        is_correct = probabilities.argmax(axis=0) == train.y
        assert pd.Series(is_correct).groupby(train.y).mean().min() >= 0.8


def test_class_without_a_test_row_is_reported():
    result = lab.compare(data=make_table(np.arange(41), [0] * 20 + [1] * 20 + [2], ("a", "b", "rare")))
    assert "Too rare to have a test row, so no test score covers them: “rare”." in repr(result)


@pytest.mark.parametrize("call", [lab.compare, lab.decompose, lab.importance])
def test_reading_notes_appear_in_the_summary_and_the_reprs(call):
    dataframe = pd.DataFrame({"id": range(40), "size": np.arange(40) % 7, "kind": ["a", "b"] * 20})
    result = call(data=dataframe, trees=3, replicates=4)
    target_note, exclusion_note, *_ = result.summary()["notes"]
    assert "“kind”" in target_note and "“id”" in exclusion_note
    assert all(exclusion_note in text for text in (repr(result), result._repr_html_()))


def test_forest_fits_thousands_of_features_and_thirty_classes():
    rng = np.random.default_rng(0)
    y = np.arange(240) % 30
    X = rng.normal(size=(240, 2500))
    X[:, :500] += 3 * rng.normal(size=(30, 500))[y]
    result = lab.compare(data=make_table(X, y, map(str, range(30))), trees=20, models="forest")
    assert result.summary()["forest"]["test"] > 0.7
    assert result.maps["forest"].shape == (30, 200, 200)


def test_standard_error_includes_the_sampling_error_of_a_small_test_set():
    rng = np.random.default_rng(0)
    x = rng.random(120)
    table = make_table(x, np.sin(6 * x) + rng.normal(0, 0.5, 120), classes=())
    results = [lab.decompose(data=table, models="tree", replicates=20, seed=seed) for seed in range(20)]
    estimates = [result.terms["tree"].error for result in results]
    standard_deviation = np.std([estimate.value for estimate in estimates], ddof=1)
    mean_standard_error = np.mean([estimate.standard_error for estimate in estimates])
    assert 0.6 < mean_standard_error / standard_deviation < 2


@pytest.mark.parametrize("classes, absent", [("abc", 0), ("abc", 1), ("abc", 2), ("abcde", 2)])
@pytest.mark.parametrize("learner", ["tree", "line", "knn", "svm"])
def test_class_without_rows_has_zero_probability(classes, absent, learner):
    present = np.delete(np.arange(len(classes)), absent)
    y = np.random.default_rng(0).choice(present, 120)
    data = make_table(np.column_stack([y, -y]) + np.arange(120)[:, None] / 1000, y, classes)
    result = lab.compare(data=data, learner=learner, models="tree,bagging,boosting", trees=3)
    for model in ("tree", "bagging", "boosting"):
        assert result.summary()[model]["test"] == 1
        assert result.maps[model][absent].max() < 1e-9
