"""Synthetic generators, the train-test split, drawings and CSV export."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ensemble_lab as lab
from ensemble_lab.datasets.csv_export import format_csv, format_sample_csv
from ensemble_lab.datasets.definition import DataConfig
from ensemble_lab.datasets.drawing import MAX_POINTS, Point, decode_points, encode_points
from ensemble_lab.datasets.feature import Feature, create_numeric_features
from ensemble_lab.datasets.registry import DATASETS, get_dataset_info, load_dataset
from ensemble_lab.datasets.table import MIN_ROWS, Table

PLANAR_DATASETS = [name for name, definition in DATASETS.items() if "features" in definition.settings]


def create_indexed_table(class_sizes):
    """Create a table that is sorted by class, and whose only feature is the row index."""
    n_classes = len(class_sizes)
    y = np.repeat(np.arange(n_classes, dtype=float), class_sizes)
    X = np.arange(len(y), dtype=np.float32)[:, None]
    return Table(X, y, create_numeric_features("row"), "y", tuple(map(str, range(n_classes))))


@pytest.mark.parametrize("dataset", [*PLANAR_DATASETS, "churn"])
@pytest.mark.parametrize("features", [2, 7])
def test_label_frequencies_match_the_true_probabilities(dataset, features):
    data = lab.load(dataset=dataset, n=30_000, features=features)
    probabilities = data.generator.compute_truth(data.train.X).ravel()
    labels = data.task.encode_targets(data.train.y).ravel()
    bins = np.digitize(probabilities, [0.1, 0.3, 0.5, 0.7, 0.9])
    residual_sums = np.bincount(bins, labels - probabilities)
    standard_deviations = np.sqrt(np.bincount(bins, probabilities * (1 - probabilities)))
    assert (np.abs(residual_sums) <= 4 * standard_deviations).all()


@pytest.mark.parametrize("dataset", PLANAR_DATASETS)
def test_true_probabilities_equal_the_labels_without_noise(dataset):
    data = lab.load(dataset=dataset, noise=0)
    np.testing.assert_allclose(data.truth, data.task.encode_targets(data.test.y), atol=1e-6)


@pytest.mark.parametrize("extra", ["views", "noise"])
def test_extra_features_do_not_change_the_projected_points(extra):
    planar = lab.load()
    embedded = lab.load(features=9, extra=extra)
    projected_points = embedded.projection.transform(embedded.train.X, embedded.train.y)
    np.testing.assert_allclose(projected_points, planar.train.X.T, atol=1e-5)


def test_points_move_linearly_with_noise_and_a_larger_n_appends_rows():
    noiseless_X, low_noise_X, high_noise_X = (lab.load(noise=noise).train.X for noise in (0, 0.1, 0.2))
    np.testing.assert_allclose(low_noise_X, (noiseless_X + high_noise_X) / 2, atol=1e-6)
    np.testing.assert_array_equal(lab.load(n=300).train.X[:250], high_noise_X)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(1, 3) | st.integers(1, 60), min_size=2, max_size=12), st.integers(0, 99))
def test_split_holds_out_a_quarter_of_each_class_and_trains_on_every_class(class_sizes, seed):
    class_sizes = np.array(class_sizes)
    config = DataConfig("table", seed=seed, table=create_indexed_table(class_sizes))
    n_rows = class_sizes.sum()
    n_test_rows = n_rows // 4
    eligible_counts = np.where(class_sizes > 1, class_sizes, 0)
    if n_rows < MIN_ROWS or eligible_counts.sum() < 2 * n_test_rows:
        with pytest.raises(lab.InputError, match="held out"):
            load_dataset(config)
        return
    data = load_dataset(config)
    assert len(data.test) == n_test_rows
    assert len(data.train) == get_dataset_info(config).n_train_rows
    assert sorted([*data.train.X[:, 0], *data.test.X[:, 0]]) == list(range(n_rows))
    assert len(np.unique(data.train.y)) == len(class_sizes)
    test_counts = np.bincount(data.test.y.astype(int), minlength=len(class_sizes))
    expected_counts = eligible_counts / eligible_counts.sum() * n_test_rows
    assert np.abs(test_counts - expected_counts).max() < 1.001


def test_singleton_classes_are_rejected():
    with pytest.raises(lab.InputError, match="single row"):
        lab.compare(data=create_indexed_table([1] * 8))


def test_split_is_shuffled_and_determined_by_the_seed():
    table = create_indexed_table([50, 50])
    first, same_seed, other_seed = (lab.load(data=table, seed=seed) for seed in (0, 0, 1))
    np.testing.assert_array_equal(first.test.X, same_seed.test.X)
    assert set(first.test.X[:, 0]) != set(other_seed.test.X[:, 0])
    assert (np.diff(first.train.y) < 0).any()


def test_only_mapped_reduces_a_table_to_the_two_plotted_features():
    map_settings = {"dataset": "wine", "map_x": "proline", "map_y": "hue"}
    full = lab.load(**map_settings)
    reduced = lab.load(only_mapped=True, **map_settings)
    assert (len(full.feature_names), reduced.feature_names) == (13, ("proline", "hue"))
    np.testing.assert_array_equal(reduced.train.X, full.train.X[:, full.projection.axes])
    assert "other 11 features the values usual there" in full.projection.note
    assert not reduced.projection.note


def test_point_encoding_round_trips_and_clips_to_the_unit_square():
    points = [Point(0, 1, 0), Point(0.123, 0.987, 1), Point(1, 0, 2)]
    np.testing.assert_allclose(decode_points(encode_points(points)), points, atol=1.3e-4)
    assert decode_points(encode_points([Point(-1, 2, 1)])) == [Point(0, 1, 1)]


@pytest.mark.parametrize("text", ["AAAA", "AA*AA", "AAAAD", "AAAAA" * (MAX_POINTS + 1)])
def test_malformed_or_oversized_drawing_is_rejected(text):
    with pytest.raises(lab.InputError, match="drawing"):
        decode_points(text)


def test_bagging_separates_the_classes_of_a_drawing():
    points = [Point(x, y, int(x > 0.5)) for x in (0.1, 0.2, 0.8, 0.9) for y in np.linspace(0, 1, 5)]
    probabilities = lab.compare(dataset="drawing", points=encode_points(points)).maps["bagging"][0]
    assert probabilities[:, :40].max() < 0.1 < 0.9 < probabilities[:, -40:].min()


@pytest.mark.parametrize(
    ("labels", "message"), [([], "two classes"), ([1] * 9, "two classes"), ([0, 1, 0], "at least 8 points")]
)
def test_drawing_with_too_few_points_or_classes_is_rejected(labels, message):
    with pytest.raises(lab.InputError, match=message):
        lab.compare(dataset="drawing", points=encode_points(Point(0.5, 0.5, label) for label in labels))


def test_csv_escapes_formulas_but_not_numbers():
    texts = ["=A1", "+x", "-x", "@x", " =1", "\t=1"]
    other_values = ["-1", -2.5, 'a,"b"', None, np.float32("nan")]
    header, row = csv.reader(io.StringIO(format_csv(texts, [other_values])))
    assert header == [f"'{text}" for text in texts]
    assert row == ["-1", "-2.5", 'a,"b"', "", ""]


def test_sample_csv_contains_level_and_class_names():
    X = np.array([[0.5, 1], [np.nan, 0], [2, np.nan]] * 4, dtype=np.float32)
    y = np.tile([0.0, 1, 1], 4)
    features = (Feature("size"), Feature("plan", ("=a", "b")))
    table = Table(X, y, features, "left", ("no", "yes"))
    data = lab.load(data=table)
    header, *rows = format_sample_csv(data, data.train).splitlines()
    assert (header, len(rows)) == ("size,plan,left", 9)
    assert set(rows) == {"0.5,b,no", ",'=a,yes", "2.0,,yes"}
