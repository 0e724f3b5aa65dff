"""A user's estimator receives the user's dtypes and labels."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import ensemble_lab as lab
from ensemble_lab.reading import read_table

ROW_COUNT = 240
RNG = np.random.default_rng(0)
SIZE = RNG.normal(size=ROW_COUNT).round(6)
PLAN = RNG.choice(["red", "green", "blue", "grey"], ROW_COUNT)
CHURN = np.where(np.isin(PLAN, ["red", "blue"]), "yes", "no")
IS_POSITIVE = SIZE + RNG.normal(size=ROW_COUNT) > 0.8


def draw_series(values, dtype=None):
    return pd.Series([values[index] for index in RNG.integers(len(values), size=ROW_COUNT)], dtype=dtype)


TYPED_FRAME = pd.DataFrame(
    {
        "size": SIZE,
        " padded  label": SIZE.astype("float32") ** 2,
        "plan": draw_series(["red", "blue", None], pd.CategoricalDtype(["red", "unused", "blue"])),
        "grade": draw_series(["c", "a", "b"], pd.CategoricalDtype(["c", "a", "b"], ordered=True)),
        "cylinders": draw_series([8, 4, 6], pd.CategoricalDtype([8, 4, 6])),
        "band": pd.cut(SIZE, 3),
        "town": draw_series(["Ayr", "New  York", None], "string"),
        "owner": draw_series(["Ann", "Bo", "Cy"], object),
        "district": draw_series(["01", "02", "13"], "str"),
        "rooms": draw_series([0, 3, 255], "uint8"),
        "floors": draw_series([1, 2, None], "Int64"),
        "is_new": draw_series([True, False]),
        "has_garden": draw_series([True, False, None], "boolean"),
        "sold": draw_series(pd.date_range("2020-01-01", periods=9, tz="Europe/Oslo")),
        "wait": draw_series(pd.to_timedelta([1, 5, 90], unit="m")),
    }
)


class RecordingClassifier(ClassifierMixin, BaseEstimator):
    calls = []  # noqa: RUF012 (shared by the clones)

    def fit(self, X, y):
        self.calls.append((X, y))
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        self.calls.append((X, None))
        return self.classes_[np.zeros(len(X), dtype=int)]


def record_calls(**arguments):
    """Return (X, y) for each call of `fit`, and (X, None) for each call of `predict`."""
    RecordingClassifier.calls.clear()
    lab.compare(learner=RecordingClassifier(), trees=2, **arguments)
    return RecordingClassifier.calls


def find_row_indices(sample):
    """Return each row's index in the original data, by its unique value of `SIZE` in column 0."""
    order = SIZE.argsort()
    return order[np.searchsorted(SIZE[order], sample.X[:, 0])]


def assert_scores_as_plain_estimator(result, estimator, X, y):
    """Assert that the single model scores like a direct fit of `estimator`, and return that score."""
    train_rows = find_row_indices(result.data.train)
    test_rows = find_row_indices(result.data.test)
    fitted = clone(estimator).fit(X.iloc[train_rows], y[train_rows])
    expected = fitted.score(X.iloc[test_rows], y[test_rows])
    assert result.summary()["tree"]["test"] == pytest.approx(expected)
    return expected


@pytest.mark.parametrize("is_pair", [True, False])
def test_every_fit_and_prediction_has_the_original_columns(is_pair):
    if is_pair:
        calls = record_calls(data=(TYPED_FRAME, CHURN))
    else:
        calls = record_calls(data=TYPED_FRAME.assign(churn=CHURN), target="churn")
    for X, y in calls:
        pd.testing.assert_series_equal(X.dtypes, TYPED_FRAME.dtypes)
        if y is not None:
            row_indices = pd.Index(SIZE).get_indexer(X["size"])
            pd.testing.assert_frame_equal(X, TYPED_FRAME.iloc[row_indices].reset_index(drop=True))
            assert y.tolist() == CHURN[row_indices].tolist()


def test_a_file_has_the_dtypes_that_pandas_reads(tmp_path):
    columns = TYPED_FRAME[["size", "owner", "rooms", "floors", "is_new"]]
    path = tmp_path / "table.csv"
    columns.assign(weight=columns.rooms.astype(float), churn=CHURN).to_csv(path, index=False)
    X, _ = record_calls(data=path, target="churn")[0]
    pd.testing.assert_series_equal(X.dtypes, pd.read_csv(path).dtypes.drop("churn"))


def test_a_samplers_frame_keeps_its_labels_and_dtypes():
    def sample_frame(n, rng):
        kind = pd.Categorical(rng.choice([30, 10, 20], n), [30, 10, 20])
        return pd.DataFrame({"age": rng.integers(90, size=n), "kind": kind, "is_new": rng.random(n) > 0.5})

    simulation = lab.Simulation(lambda X: X[:, 1] == 30, sample_frame, classes=["other", "large"])
    for X, y in record_calls(data=simulation):
        pd.testing.assert_series_equal(X.dtypes, sample_frame(5, np.random.default_rng(0)).dtypes)
        assert y is None or ((y == "large") == (X.kind == 30)).all()


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(
            make_column_transformer(
                (OneHotEncoder(), make_column_selector(dtype_include="category")),
                ("passthrough", make_column_selector(dtype_include="number")),
            ),
            LogisticRegression(),
        ),
        make_pipeline(FunctionTransformer(pd.get_dummies), LogisticRegression()),
        # Only a categorical split separates two levels from the other two at once.
        HistGradientBoostingClassifier(max_iter=1, max_depth=1, learning_rate=1),
        HistGradientBoostingClassifier(
            max_iter=1, max_depth=1, learning_rate=1, categorical_features=["plan"]
        ),
    ],
)
def test_a_categorical_is_selected_by_its_dtype(estimator):
    X = pd.DataFrame({"size": SIZE, "plan": pd.Categorical(PLAN)})
    result = lab.compare(data=(X, CHURN), learner=estimator, models="tree")
    assert assert_scores_as_plain_estimator(result, estimator, X, CHURN) == 1


def test_numeric_only_estimator_receives_one_hot_columns():
    X = pd.DataFrame({"size": SIZE, "plan": PLAN})
    boosting = HistGradientBoostingClassifier(max_iter=3, learning_rate=1)
    assert lab.compare(data=(X, CHURN), learner=boosting, models="tree").summary()["tree"]["test"] == 1

    X = TYPED_FRAME[["size", "cylinders"]]
    y = SIZE + (TYPED_FRAME.cylinders == 6).astype(float)
    result = lab.compare(data=(X, y), learner=LinearRegression(), models="tree")
    assert result.summary()["tree"]["test"] < 1e-12


@pytest.mark.parametrize("source", ["pair", "frame", "file"])
@pytest.mark.parametrize("labels", [(2, 1), (-1, 1), (10, 9), ("no", "yes"), (True, False), (2.0, 1.0)])
def test_class_weight_applies_to_the_original_label(labels, source, tmp_path):
    X = pd.DataFrame({"x1": SIZE})
    y = np.array(labels)[IS_POSITIVE.astype(int)]
    path = tmp_path / "table.csv"
    X.assign(label=y).to_csv(path, index=False)
    data = {"pair": (X.to_numpy(), y), "frame": X.assign(label=y), "file": path}[source]
    for estimator_class in (LogisticRegression, RidgeClassifier):
        estimator = estimator_class(class_weight={labels[1]: 6})
        result = lab.compare(data=data, learner=estimator, models="tree")
        assert assert_scores_as_plain_estimator(result, estimator, X, y) < 0.72  # 0.8 without weights


def test_columns_named_like_the_defaults_can_be_selected_by_name():
    X = pd.DataFrame({"x1": SIZE, "x2": SIZE**2})
    estimator = make_pipeline(make_column_transformer(("passthrough", ["x1"])), LogisticRegression())
    result = lab.compare(data=(X, IS_POSITIVE), learner=estimator, models="tree")
    assert_scores_as_plain_estimator(result, estimator, X, IS_POSITIVE)


@pytest.mark.parametrize("dataset", ["moons", "iris"])
def test_built_in_classes_are_numbered_as_in_scikit_learn(dataset):
    _, y = record_calls(dataset=dataset)[0]
    assert y.tolist() == lab.load(dataset=dataset).train.y.tolist()


def test_fractional_labels_are_passed_as_text():
    _, y = record_calls(data=(SIZE, np.where(IS_POSITIVE, 0.5, 1.5)))[0]
    assert set(y) == {"0.5", "1.5"}


@pytest.mark.parametrize(
    "estimator", [DecisionTreeClassifier(class_weight={"middle": 6}), GaussianNB(priors=[0.4, 0.2, 0.4])]
)
def test_a_bootstrap_sample_may_lack_a_weighted_class(estimator):
    y = np.where(SIZE > 0, "upper", "lower").astype(object)
    y[np.abs(SIZE).argsort()[:2]] = "middle"
    result = lab.compare(data=(SIZE, y), learner=estimator, trees=12)
    assert result.summary()["bagging"]["test"] > 0.9


def test_a_weight_for_an_unknown_label_is_an_error():
    with pytest.raises(lab.InputError, match="class_weight"):
        lab.compare(data=(SIZE, CHURN), learner=LogisticRegression(class_weight={1: 6}))


def test_an_error_is_the_one_that_the_original_frame_causes():
    estimator = make_pipeline(FunctionTransformer(lambda X: X[["floors"]]), LogisticRegression())
    with pytest.raises(lab.InputError, match=r"NaN.*SimpleImputer"):
        lab.compare(data=(TYPED_FRAME, CHURN), learner=estimator)


def test_tables_that_differ_in_dtype_or_labels_are_different_cache_keys():
    frame = pd.DataFrame(
        {"size": SIZE, "plan": PLAN, "rooms": TYPED_FRAME.rooms, "label": IS_POSITIVE.astype(int)}
    )
    variants = [
        frame,
        frame.astype({"plan": "category"}),
        frame.astype({"plan": pd.CategoricalDtype(["red", "green", "blue", "grey"])}),
        frame.astype({"rooms": float}),
        frame.astype({"label": str}),
    ]
    tables = [read_table(variant).table for variant in variants]
    assert len({table.digest for table in tables}) == 1
    assert len(set(tables)) == len(variants)
    assert read_table(variants[1].copy()).table == tables[1]


@pytest.mark.slow
def test_worker_processes_receive_the_same_columns():
    estimator = make_pipeline(FunctionTransformer(pd.get_dummies), LogisticRegression())
    X = pd.DataFrame({"size": SIZE, "plan": pd.Categorical(PLAN)})
    arguments = {"data": (X, CHURN), "learner": estimator, "models": "tree", "replicates": 4}
    assert lab.decompose(**arguments, n_jobs=2).summary() == lab.decompose(**arguments, n_jobs=1).summary()
