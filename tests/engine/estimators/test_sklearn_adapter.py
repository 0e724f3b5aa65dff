"""Run experiments with a user's estimator, arrays and simulation."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import ensemble_lab as lab
from ensemble_lab.utils import parallel

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3)) * [1, 1e-3, 1e4] + [0, 5, 1e6]
Y = 2 * X[:, 0] + RNG.normal(0, 0.5, 200)
FRAME = pd.DataFrame({"size": X[:, 0], "town": RNG.choice(["Ayr", "Bath", "Cork"], 200), "new": X[:, 1] > 5})
PRICE = FRAME["size"] + np.where(FRAME.town == "Bath", 3, 0) + FRAME.new.astype(int)


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (KNeighborsRegressor(3), Y),
        (make_pipeline(FunctionTransformer(lambda rows: rows[:, :1] ** 3), Ridge(50)), Y),
        (make_pipeline(StandardScaler(), LogisticRegression()), np.where(Y > 0, "up", "down")),
        (make_pipeline(StandardScaler(), RidgeClassifier()), np.digitize(Y, [-1, 1])),
    ],
)
def test_score_equals_that_of_a_direct_fit_to_the_original_values(estimator, y):
    # Unlike in a file, the constant column and the row numbers are kept, and -999 is not a missing value.
    X_raw = np.column_stack([X, np.full(200, 7.0), np.arange(200)])
    X_raw[::9, 1] = -999
    result = lab.compare(data=(X_raw, y), learner=estimator, trees=2)
    train, test = result.data.train, result.data.test
    predicted = clone(estimator).fit(train.X, train.y).predict(test.X)
    expected = np.mean(predicted == test.y if result.data.classes else (predicted - test.y) ** 2)
    assert result.summary()["tree"]["test"] == pytest.approx(expected, rel=1e-9)
    assert train.X.shape[1] == 5
    assert "Random forest" not in repr(result)


def test_pipeline_receives_column_names_and_text_values():
    town_encoder = OneHotEncoder(categories=[["Ayr", "Bath", "Cork"]])
    transformer = make_column_transformer((town_encoder, ["town"]), ("passthrough", ["size", "new"]))
    for learner in (make_pipeline(transformer, LinearRegression()), LinearRegression()):
        result = lab.compare(data=(FRAME, PRICE), learner=learner, trees=2)
        assert result.summary()["bagging"]["test"] < 1e-12
        assert np.isfinite(result.maps["tree"]).all()
        summary = lab.importance(data=FRAME.assign(price=PRICE), target="price", learner=learner).summary()
        assert sorted(summary["permutation"], key=summary["permutation"].get) == ["new", "size", "town"]


def test_estimator_type_determines_the_task():
    assert lab.load(data=(X, (Y > 0).astype(int)), learner=Ridge()).classes == ()
    with pytest.raises(lab.InputError, match="Ridge is a regressor, but this data is for classes"):
        lab.compare(dataset="moons", learner=Ridge())


def test_estimator_is_cloned_and_seeded_but_never_modified():
    estimator = make_pipeline(StandardScaler(), ExtraTreesRegressor(2))
    pickled_before = pickle.dumps(estimator)
    settings = {"learner": estimator, "dataset": "sine", "n": 30, "trees": 2, "replicates": 3}
    first = lab.sweep("min_samples_leaf", [1, 9], **settings).summary()
    second = lab.sweep("min_samples_leaf", [1, 9], **settings).summary()
    assert first == second
    assert first["setting"] == "extratreesregressor__min_samples_leaf"
    assert first["tree"]["train_error"][0] == 0 < first["tree"]["train_error"][1]
    assert pickle.dumps(estimator) == pickled_before


def test_estimator_with_a_lambda_runs_in_worker_processes():
    estimator = make_pipeline(FunctionTransformer(lambda rows: rows**3), Ridge())
    settings = {
        "data": lab.Simulation(lambda rows: rows[:, 0] ** 3),
        "learner": estimator,
        "trees": 2,
        "replicates": 4,
    }
    assert lab.decompose(**settings, n_jobs=2).summary() == lab.decompose(**settings, n_jobs=1).summary()


class NanRegressor(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), np.nan)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learner": Ridge}, r"not its class: write Ridge\(\)"),
        ({"learner": StandardScaler()}, "classifier or regressor, not “StandardScaler”"),
        ({"learner": KMeans()}, "classifier or regressor"),
        ({"learner": "sklearn.svm.SVR"}, "learner must be one of"),
        ({"estimator": Ridge()}, "no setting “estimator”"),
        ({"learner": Ridge(alpha=-1)}, "Ridge could not be fitted.*'alpha' parameter"),
        ({"learner": KNeighborsRegressor(999)}, "KNeighborsRegressor could not predict.*n_neighbors"),
        ({"learner": NanRegressor()}, "NanRegressor must predict finite numbers, got nan"),
        ({"learner": Ridge(), "data": (np.where(X > 1.5, np.nan, X)[:, :1], Y)}, "NaN.*SimpleImputer"),
        ({"data": (X, Y[1:])}, "X has 200 rows"),
        ({"data": (X, Y, Y)}, "must be a pair"),
        ({"data": (X[:, :, None], Y)}, "rows by features"),
        ({"data": lab.Simulation(lambda rows: rows[:3, 0])}, "truth must have one value for each"),
        ({"data": lab.Simulation(lambda rows: 1 / 0)}, r"truth\(X\) failed. ZeroDivisionError"),
        ({"data": lab.Simulation(lambda rows: 5 * rows[:, 0], classes=2)}, "probabilities"),
        ({"data": lab.Simulation(sampler=lambda n, rng: rng.random(n))}, "both X and y"),
    ],
)
def test_error_message_names_the_invalid_input(settings, message):
    with pytest.raises(lab.InputError, match=message):
        lab.decompose(**{"data": (X, Y), "trees": 2, "replicates": 3} | settings)


def test_least_squares_decomposition_matches_the_closed_form():
    simulation = lab.Simulation(lambda rows: rows @ [1, 2, 3], lambda n, rng: rng.normal(size=(n, 3)))
    result = lab.decompose(
        data=simulation, learner=LinearRegression(), models="tree", n=40, noise=2, replicates=300, n_jobs=1
    )
    terms = result.summary()["tree"]
    assert terms["noise"] == 4
    assert terms["variance"] == pytest.approx(4 * (1 / 40 + 3 * 41 / 40 / 35), rel=0.12)
    assert abs(terms["bias2"]) < 0.005


def test_sampler_noise_is_estimated_with_a_truth_and_added_to_bias_without():
    def draw_rows(n, rng):
        x = rng.uniform(-1, 1, n)
        return x, x**2 + x * rng.normal(size=n)

    with_truth, without_truth = (
        lab.decompose(data=lab.Simulation(truth, draw_rows), learner="line", models="tree").summary()
        for truth in (lambda rows: rows**2, None)
    )
    assert with_truth["tree"]["noise"] == pytest.approx(1 / 3, rel=0.01)
    assert with_truth["tree"]["bias2"] == pytest.approx(4 / 45, rel=0.07)
    assert without_truth["tree"]["bias2_plus_noise"] == pytest.approx(1 / 3 + 4 / 45, rel=0.1)
    assert without_truth["tree"]["variance"] == pytest.approx(with_truth["tree"]["variance"])
    assert without_truth["notes"] == []


def test_labels_are_drawn_with_the_true_probabilities():
    simulation = lab.Simulation(
        lambda rows: np.where(rows[:, 0] > 0, 0.9, 0.2), features=2, classes=["no", "yes"]
    )
    result = lab.decompose(data=simulation, models="tree", max_depth=1, n=1000, replicates=5)
    terms = result.summary()["tree"]
    assert terms["bayes_error"] == pytest.approx(0.15, abs=0.005)
    assert terms["zero_one_error"] == pytest.approx(0.15, abs=0.01)


@pytest.mark.parametrize("progress", [True, False])
def test_progress_bar_shows_the_remaining_time(progress, monkeypatch, capsys):
    monkeypatch.setattr(parallel, "_PROGRESS_BAR_DELAY_SECONDS", 0)
    lab.decompose(n=30, trees=2, replicates=3, progress=progress)
    stderr = capsys.readouterr().err
    is_bar_shown = "100%" in stderr and "left" in stderr
    assert is_bar_shown == progress
