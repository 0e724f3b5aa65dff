"""Compare each learner with scikit-learn and with known results, and test it on edge-case tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

import ensemble_lab as lab
from ensemble_lab.ensemble.base import fit_single_estimator
from ensemble_lab.estimators.linear import LinearLearner, PolynomialLearner
from ensemble_lab.estimators.neighbors import NeighborsLearner
from ensemble_lab.estimators.registry import LEARNERS
from ensemble_lab.estimators.svm import SvmLearner
from ensemble_lab.estimators.tree.learner import TreeLearner
from ensemble_lab.experiments.linear_contributions import compute_contributions
from ensemble_lab.metrics.scoring import to_class_probabilities
from helpers.builders import fit_bagged, make_table

pytestmark = pytest.mark.filterwarnings("error")


def scale_features(estimator):
    return make_pipeline(StandardScaler(), estimator)


def scale_features_and_target(regressor):
    return scale_features(TransformedTargetRegressor(regressor, transformer=StandardScaler()))


def predict_with_sklearn(estimator, data):
    """Return the test predictions, with shape (n_classes or 1, n_points)."""
    X = data.test.X.astype(float)
    if not data.classes:
        return estimator.predict(X)[None]
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(X).T
    return estimator.predict(X) == np.arange(data.n_classes)[:, None]


def predict_with_member(member, data):
    predicted = member.predict(data.test.inputs)
    return to_class_probabilities(predicted) if data.classes else predicted


@pytest.mark.parametrize(
    ("dataset", "learner", "estimator", "tolerance"),
    [
        ("diabetes", LinearLearner(penalty=30), scale_features(Ridge(30)), 1e-8),
        (
            "diabetes",
            LinearLearner(penalty=20, penalty_kind="lasso"),
            scale_features_and_target(Lasso(20 / 332)),
            1e-6,
        ),
        ("wine", LinearLearner(penalty=2), scale_features(LogisticRegression(alpha=2, tol=1e-8)), 2e-3),
        ("churn", LinearLearner(penalty=2), scale_features(LogisticRegression(alpha=2, tol=1e-8)), 2e-3),
        (
            "churn",
            LinearLearner(penalty=5, penalty_kind="lasso"),
            scale_features(LogisticRegression(alpha=5, l1_ratio=1, solver="saga", tol=1e-7, max_iter=5000)),
            0.01,
        ),
        ("wine", NeighborsLearner(7), scale_features(KNeighborsClassifier(7)), 1e-9),
        ("friedman", NeighborsLearner(3), scale_features(KNeighborsRegressor(3)), 1e-9),
        ("blobs", SvmLearner(C=5), scale_features(SVC(C=5)), 0),
        ("sine", SvmLearner(C=2, kernel_width=0.5), scale_features_and_target(SVR(C=2, gamma=4)), 0.01),
    ],
)
def test_learner_matches_sklearn_estimator(dataset, learner, estimator, tolerance):
    data = lab.load(dataset=dataset)
    estimator.fit(data.train.X.astype(float), data.train.y)
    expected = predict_with_sklearn(estimator, data)
    member = fit_single_estimator(data, learner)
    np.testing.assert_allclose(predict_with_member(member, data), expected, atol=tolerance)


def test_polynomial_of_two_features_has_all_interactions():
    data = lab.load(dataset="moons")
    scaler = MinMaxScaler((-1, 1)).fit(np.concatenate([data.train.X, data.test.X]).astype(float))
    expansion = PolynomialFeatures(4, include_bias=False)
    X_train = expansion.fit_transform(scaler.transform(data.train.X.astype(float)))
    X_test = expansion.transform(scaler.transform(data.test.X.astype(float)))
    reference = LogisticRegression(alpha=0.1, tol=1e-9, max_iter=1000).fit(X_train, data.train.y)
    expected = reference.predict_proba(X_test).T

    member = fit_single_estimator(data, PolynomialLearner(degree=4, penalty=0.1))
    np.testing.assert_allclose(predict_with_member(member, data), expected, atol=0.01)


def test_polynomial_of_many_features_has_pairwise_interactions():
    result = lab.compare(
        dataset="xor", noise=0, features=5, extra="noise", learner="polynomial", degree=2, models="tree"
    )
    assert result.summary()["tree"]["test"] > 0.9


@pytest.mark.parametrize("dataset", ["circles", "blobs"])
@pytest.mark.parametrize("alpha", [0.005, 0.02])
def test_ccp_alpha_has_the_scale_of_decision_tree_classifier(dataset, alpha):
    data = lab.load(dataset=dataset, noise=0.3)
    reference = DecisionTreeClassifier(ccp_alpha=alpha, random_state=0).fit(data.train.X, data.train.y)
    n_leaves = fit_single_estimator(data, TreeLearner(ccp_alpha=alpha)).n_leaves
    assert n_leaves == pytest.approx(reference.get_n_leaves(), abs=1)
    assert n_leaves < fit_single_estimator(data, TreeLearner()).n_leaves / 2


def test_knn_fits_bootstrap_counts_as_repeated_rows():
    data = lab.load(dataset="moons")
    ensemble = fit_bagged(data, NeighborsLearner(4), 1)
    scaler = StandardScaler().fit(data.train.X)
    counts = ensemble.get_sample_counts(0, 1)[0]
    row_indices = np.arange(len(data.train)).repeat(counts)
    X_drawn = scaler.transform(data.train.X[row_indices])
    reference = KNeighborsClassifier(4).fit(X_drawn, data.train.y[row_indices])
    expected = reference.predict_proba(scaler.transform(data.test.X)).T
    is_equal = predict_with_member(ensemble.members[0], data) == expected
    assert is_equal.mean() > 0.999


def test_knn_variance_is_noise_variance_divided_by_k():
    k_values = [1, 4, 10]
    result = lab.sweep("k", k_values, dataset="sine", noise=0.5, n=500, learner="knn", models="tree")
    np.testing.assert_allclose(result.summary()["tree"]["variance"], 0.5**2 / np.array(k_values), rtol=0.1)


def test_bagging_does_not_change_the_variance_of_linear_regression():
    summary = lab.decompose(dataset="friedman", learner="line", replicates=10).summary()
    assert summary["bagging"]["variance"] == pytest.approx(summary["tree"]["variance"], rel=0.08)


@pytest.mark.parametrize(
    ("learner", "parameter", "flexible_value", "constrained_value"),
    [
        ("tree", "ccp_alpha", 0, 0.1),
        ("line", "penalty", 0, 1000),
        ("polynomial", "degree", 4, 1),
        ("knn", "k", 1, 100),
        ("svm", "C", 100, 0.05),
        ("svm", "kernel_width", 1, 5),
    ],
)
def test_complexity_parameter_trades_bias_for_variance(learner, parameter, flexible_value, constrained_value):
    values = [flexible_value, constrained_value]
    result = lab.sweep(parameter, values, dataset="friedman", learner=learner, models="tree", replicates=12)
    terms = result.summary()["tree"]
    bias2 = terms["bias2"]
    variance = terms["variance"]
    assert bias2[0] < bias2[1]
    assert variance[0] > variance[1]


def test_lasso_zeroes_irrelevant_coefficients_and_ridge_does_not():
    data = lab.load(dataset="friedman")
    lasso = fit_single_estimator(data, LinearLearner(penalty=25, penalty_kind="lasso"))
    ridge = fit_single_estimator(data, LinearLearner(penalty=25, penalty_kind="ridge"))
    assert (lasso.weights[0, 6:] == 0).all()
    assert (lasso.weights[0, [1, 2, 4, 5]] > 0).all()
    assert (ridge.weights != 0).all()


def make_mixed_frame(n_rows=160):
    """Return a regression table with a numeric column, a partly missing one and a nominal one."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=n_rows)
    town = rng.choice(list("abcd"), n_rows)
    is_missing = rng.random(n_rows) < 0.2
    incomplete = np.where(is_missing, np.nan, rng.normal(size=n_rows))
    y = x + np.where(town == "b", 2, 0) + rng.normal(0, 0.3, n_rows)
    return pd.DataFrame({"x": x, "incomplete": incomplete, "town": town, "y": y})


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("has_classes", [False, True])
def test_score_is_invariant_to_units_and_level_names(learner, has_classes):
    frame = make_mixed_frame()
    transformed = frame.assign(
        x=1e9 + 1e4 * frame.x,
        incomplete=frame.incomplete * 1e-9,
        town=frame.town.map(dict(zip("abcd", "zyxw", strict=True))),
    )
    if has_classes:
        transformed["y"] = np.where(frame.y > 0.5, "z", "a")
        frame["y"] = np.where(frame.y > 0.5, "hi", "lo")
        score_factor = 1
    else:
        transformed["y"] = 5 + 1e3 * frame.y
        score_factor = 1e3**2
    settings = {
        "target": "y",
        "learner": learner,
        "trees": 4,
        "penalty": 1,
        "models": "tree,bagging,extra,boosting",
    }
    expected = lab.compare(data=frame, **settings).summary()
    actual = lab.compare(data=transformed, **settings).summary()
    for model in ("tree", "bagging", "extra", "boosting"):
        assert actual[model]["test"] / score_factor == pytest.approx(expected[model]["test"], rel=0.02), model
    if has_classes:
        assert expected["bagging"]["test"] > expected["guess"]
    else:
        assert expected["bagging"]["test"] < expected["guess"]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("labels", [[0] * 11 + [1], [0] * 6 + [1] * 5 + [2]])
def test_results_are_finite_when_a_sample_lacks_a_class(learner, labels):
    table = make_table(np.arange(24.0), labels, classes=list("abc")[: max(labels) + 1])
    settings = {"data": table, "learner": learner, "trees": 6, "k": 50, "models": "tree,bagging,boosting"}
    prediction_maps = lab.compare(**settings).maps.values()
    assert all(np.isfinite(prediction_map).all() for prediction_map in prediction_maps)
    decompositions = lab.decompose(**settings, replicates=4).terms.values()
    assert all(np.isfinite(decomposition.error.value) for decomposition in decompositions)


def test_linear_contributions_sum_to_prediction_minus_mean():
    data = lab.load(data=make_mixed_frame(), target="y")
    model = fit_single_estimator(data, LinearLearner())
    is_town_b = data.train.X[:, 2] == 1
    row = data.train.inputs[is_town_b][:1]
    result = compute_contributions(data, model, row)
    assert result.contributions.sum() == pytest.approx(model.predict(row)[0, 0] - data.train.y.mean())
    assert result.coefficients[0] == pytest.approx(data.train.X[:, 0].std(), rel=0.1)
    assert result.contributions[2] == pytest.approx(1.5, abs=0.3)


def test_logistic_contributions_favor_the_predicted_class():
    data = lab.load(dataset="churn", noise=0, n=2000)
    model = fit_single_estimator(data, LinearLearner(penalty=1))
    most_inactive_row = data.train.inputs[[data.train.X[:, 0].argmax()]]
    result = compute_contributions(data, model, most_inactive_row)
    assert data.classes[result.class_index] == "quits"
    assert result.coefficients[0] == pytest.approx(3, abs=0.4)
    assert result.contributions.argmax() == 0


@pytest.mark.parametrize("learner", ["line", "knn", "svm"])
def test_non_tree_learner_has_only_permutation_importance(learner):
    summary = lab.importance(dataset="friedman", learner=learner).summary()
    importances = list(summary["permutation"].values())
    assert "impurity" not in summary
    assert np.argmax(importances) == 3
    assert max(importances[5:]) < min(importances[0], importances[1], importances[4])
