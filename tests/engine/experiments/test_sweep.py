"""Sweeps, their parallel backends, the textbook datasets, train-test splits and memory checks."""

import json

import joblib
import numpy as np
import pytest

import ensemble_lab as lab
from ensemble_lab.experiments import memory_checks
from helpers.builders import make_table

SMALL_SETTINGS = {"n": 40, "trees": 3, "replicates": 3}


@pytest.mark.parametrize(
    ("parameter", "values", "settings"),
    [
        ("max_features", [1, 3], {"features": 4}),
        ("features", [2, 30], {"extra": "noise"}),
        ("n", [20, 35], {}),
        ("noise", [0, 0.4], {"dataset": "sine"}),
        ("max_depth", [2, None], {"dataset": "iris"}),
        ("test_size", [0.2, 0.6], {"dataset": "iris"}),
        ("trees", [2, 9], {"models": "forest,boosting"}),
        ("learning_rate", [0.1, 1], {"models": "tree,boosting"}),
    ],
)
def test_sweep_matches_decompose_at_each_value(parameter, values, settings):
    settings = SMALL_SETTINGS | settings
    result = lab.sweep(parameter, values, **settings)
    summary = json.loads(json.dumps(result.summary(), allow_nan=False))
    assert summary["values"] == values
    for index, value in enumerate(values):
        expected = lab.decompose(**settings | {parameter: value}).summary()
        model_names = [name for name, entry in expected.items() if isinstance(entry, dict)]
        for model_name in model_names:
            terms = {key: summary[model_name][key][index] for key in expected[model_name]}
            assert terms == pytest.approx(expected[model_name])


def test_max_depth_trades_bias_for_variance_while_training_error_decreases():
    summary = lab.sweep("max_depth", dataset="sine", models="tree").summary()["tree"]
    assert summary["bias2"][0] > 10 * summary["bias2"][-1]
    assert summary["variance"][-1] > 2 * summary["variance"][0]
    assert min(summary["test_error"]) < min(summary["test_error"][0], summary["test_error"][-1])
    assert (np.diff(summary["train_error"]) < 0).all()
    assert summary["train_error"][-1] == 0
    assert (np.array(summary["test_error_low"]) < summary["test_error"]).all()
    assert (np.array(summary["test_error_high"]) > summary["test_error"]).all()


def test_lower_max_features_increases_tree_error_and_decreases_correlation():
    summary = lab.sweep("max_features", [1, 2], models="forest", trees=20, n_jobs=1).summary()["forest"]
    assert summary["rho"][0] < summary["rho"][1]
    assert summary["sigma2"][0] + summary["bias2"][0] > summary["sigma2"][1] + summary["bias2"][1]
    assert summary["error"][0] < summary["error"][1]


@pytest.mark.slow
def test_linear50_matches_simulated_correlations_and_variance_floors():
    result = lab.sweep("max_features", [1, 50], dataset="linear50", models="forest", n_jobs=1)
    summary = result.summary()["forest"]
    assert summary["noise"] == [1, 1]
    np.testing.assert_allclose(summary["rho"], [0.016, 0.061], rtol=0.2)
    np.testing.assert_allclose(np.multiply(summary["rho"], summary["sigma2"]), [0.034, 0.124], rtol=0.2)
    assert summary["bias2"][0] > summary["bias2"][1]


def test_friedman_matches_simulated_errors():
    summary = lab.decompose(dataset="friedman", n=200, replicates=10, n_jobs=1).summary()
    errors = [summary[model_name]["error"] for model_name in ("tree", "bagging", "forest")]
    np.testing.assert_allclose(errors, [13.9, 6.7, 7.4], rtol=0.06)


def test_adding_noise_features_leaves_existing_features_unchanged():
    narrow_data, wide_data = (lab.load(features=n_features, extra="noise") for n_features in (12, 150))
    np.testing.assert_array_equal(wide_data.train.X[:, :12], narrow_data.train.X)
    assert np.abs(np.corrcoef(wide_data.test.X[:, 2:].T) - np.eye(148)).max() < 0.11


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("k", [1, 2]), "cannot be swept with this data"),
        (("dataset", ["xor"]), "not a numeric setting"),
        (("max_features", [1, 9]), "only 2"),
        (("noise", ["lots"]), "noise must be a number"),
        (("noise", []), "one or more values"),
        (("noise", 3), "one or more values"),
    ],
)
def test_invalid_sweep_raises_input_error(arguments, message):
    with pytest.raises(lab.InputError, match=message):
        lab.sweep(*arguments)


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_joblib_backend_is_used_and_gives_identical_results(backend, monkeypatch):
    settings = {"dataset": "xor", "models": "tree,forest,boosting", **SMALL_SETTINGS}
    expected = lab.sweep("noise", [0, 0.1], **settings, n_jobs=1).summary()
    parallel_calls = []
    original_call = joblib.Parallel.__call__

    def record_call(parallel, tasks):
        parallel_calls.append(parallel)
        return original_call(parallel, tasks)

    monkeypatch.setattr(joblib.Parallel, "__call__", record_call)
    with joblib.parallel_config(backend, n_jobs=2):
        assert lab.sweep("noise", [0, 0.1], **settings).summary() == expected
    assert parallel_calls


@pytest.mark.slow
def test_dask_cluster_is_used_and_gives_identical_results():
    from distributed import Client, LocalCluster, get_task_stream

    settings = {"dataset": "xor", "models": "tree,forest,boosting", **SMALL_SETTINGS}
    expected = lab.sweep("noise", [0, 0.1], **settings, n_jobs=1).summary()
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster), get_task_stream() as task_stream, joblib.parallel_config("dask"):
        assert lab.sweep("noise", [0, 0.1], **settings).summary() == expected
    assert task_stream.data


@pytest.mark.parametrize("test_size", [0.1, 0.5, 0.8])
def test_stratified_split_holds_out_that_fraction_of_each_class(test_size):
    data = lab.load(dataset="iris", test_size=test_size)
    np.testing.assert_allclose(np.bincount(data.test.y.astype(int)), 50 * test_size, atol=1)
    assert len(data.train) + len(data.test) == 150


def test_split_last_shows_that_a_forest_cannot_extrapolate_a_trend():
    table = make_table(np.arange(200), np.arange(200.0), classes=())
    data = lab.load(data=table, split="last", test_size=0.1)
    assert sorted(data.test.y) == list(range(180, 200))
    random_summary = lab.compare(data=table, split="random", trees=10).summary()
    last_summary = lab.compare(data=table, split="last", trees=10).summary()
    assert last_summary["forest"]["test"] > 100 * random_summary["forest"]["test"]
    assert "The last 50 rows are held out." in last_summary["notes"]


def test_class_absent_from_the_training_set_is_reported():
    result = lab.compare(dataset="wine", split="last", test_size=0.3, trees=1)
    assert "so no model can get them right: “class_2”" in repr(result)


@pytest.mark.parametrize(
    ("function", "settings"),
    [
        (lab.compare, {"n": 1_000_000, "trees": 10_000}),
        (lab.compare, {"n": 3000, "trees": 10_000}),  # detected only after the first trees are fitted
        (lab.load, {"n": 1_000_000, "features": 2000}),
        (lab.decompose, {"dataset": "blobs", "replicates": 10_000}),
    ],
)
def test_experiment_exceeding_memory_raises_input_error(function, settings, monkeypatch):
    monkeypatch.setattr(memory_checks, "get_usable_bytes", lambda: 5e8)
    with pytest.raises(lab.InputError, match=r"this machine can spare 0\.5 GB"):
        function(**settings)
