"""Time the engine against baselines in the same run: `python tests/benchmarks/engine.py [SECTION ...]`.

Each `measure_*` job runs in its own process, pinned to its cores, so this needs Linux.
Times are the minimum of a few interleaved rounds, so they exclude the imports that the first round pays for.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from plain import refit_models
from reporting import (
    add_section_argument,
    format_duration,
    measure_seconds,
    print_comparison,
    print_environment,
    print_header,
    print_row,
    select_sections,
)
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

import ensemble_lab as lab
from ensemble_lab.datasets.feature import create_numeric_features
from ensemble_lab.datasets.table import Table
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.experiments.decomposition import DecompositionRun
from ensemble_lab.parameter_parsing import create_settings
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app.execution.inline import InlineExecutor
from ensemble_lab_app.session.loader import ViewLoader
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings.query_strings import parse_link
from ensemble_lab_app.standalone import compute_rendered_view

MAP_SIZE = 200
TABLE_ROW_COUNT = 7000
WARM_UP_ROW_COUNT = 100
CORE_LABELS = {1: "one core", 2: "two cores"}
COMPARE_CASES = [
    {"n": 250},
    {"n": 2000},
    {"features": 8},
    {"dataset": "blobs", "n": 1000},
    {"dataset": "xor", "trees": 200},
    {"dataset": "breast_cancer"},
]
# By label: a link, and the shape of the table that it uses.
FIRST_RENDER_CASES = {
    "n=5000, 12 features, 500 trees": ("n=5000&features=12&trees=500&replicates=200", None),
    "n=5000, 200 features": ("n=5000&features=200&extra=noise", None),
    "100,000 x 20": ("dataset=table", (100_000, 20)),
    "800 x 2,500": ("dataset=table", (800, 2500)),
}


def time_interleaved(round_count, *functions):
    """Return each function's minimum time. They alternate, so that background load slows them equally."""
    seconds = [[measure_seconds(function) for function in functions] for _ in range(round_count)]
    return np.min(seconds, axis=0).tolist()


def get_peak_megabytes():
    """Return the peak resident set size. Unlike `ru_maxrss`, VmHWM is not inherited from the parent."""
    status = Path("/proc/self/status").read_text()
    kibibytes = int(re.search(r"VmHWM:\s*(\d+)", status)[1])
    return kibibytes * 1024 / 1e6


def make_numeric_table(n_rows, n_features):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_features)).round(2)
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.standard_normal(n_rows) > 0
    features = create_numeric_features(*(f"x{index}" for index in range(n_features)))
    return Table(X, y.astype(float), features, "y", ("no", "yes"))


def write_mixed_csv(path, n_rows):
    """Write 6 numeric columns, 13 categorical ones, and a noisy target that depends on both kinds."""
    rng = np.random.default_rng(0)
    amounts = rng.standard_normal((n_rows, 6)).round(2)
    plan_codes = rng.integers(3, size=(n_rows, 13))
    plan_names = np.array(["basic", "plus", "top"])
    logit = 1.5 * amounts[:, 0] + amounts[:, 1] * amounts[:, 2] + plan_codes[:, 0] - plan_codes[:, 1]
    columns = {f"amount{index}": column for index, column in enumerate(amounts.T)}
    columns |= {f"plan{index}": plan_names[column] for index, column in enumerate(plan_codes.T)}
    columns["left"] = np.where(rng.logistic(size=n_rows) < logit, "yes", "no")
    pd.DataFrame(columns).to_csv(path, index=False)


def score_csv_with_sklearn(path, n_jobs):
    table = pd.read_csv(path)
    y = table.pop("left")
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].astype("category").cat.codes
    X_train, X_test, y_train, y_test = train_test_split(table, y, stratify=y, random_state=0)
    params = {"n_estimators": 60, "oob_score": True, "n_jobs": n_jobs}
    models = BaggingClassifier(**params), RandomForestClassifier(**params)
    return [model.fit(X_train, y_train).score(X_test, y_test) for model in models]


def measure_compare(settings):
    """Return the seconds of the lab and of the baseline."""
    result = lab.compare(**settings)
    train, test = result.data.train, result.data.test
    grid = result.data.projection.inverse_transform_grid(MAP_SIZE)

    def run_baseline():
        refit_models(train.X, train.y, test.X, test.y, grid, result.trees, result.config.max_features)

    return time_interleaved(5, lambda: lab.compare(**settings).maps, run_baseline)


def measure_decompose(core_count):
    """Return the seconds of the lab, of the baseline, and of the lab with n_jobs=core_count."""
    from mlxtend.evaluate import bias_variance_decomp

    data = lab.load()
    arrays = data.train.X, data.train.y.astype(int), data.test.X, data.test.y.astype(int)

    def run_baseline():
        forest = RandomForestClassifier(60, max_features=1)
        for model in (DecisionTreeClassifier(), BaggingClassifier(n_estimators=60), forest):
            bias_variance_decomp(model, *arrays, loss="mse", num_rounds=30, random_seed=0)

    lab_seconds, baseline_seconds = time_interleaved(2, lambda: lab.decompose(progress=False), run_baseline)
    [parallel_seconds] = time_interleaved(3, lambda: lab.decompose(progress=False, n_jobs=core_count))
    return lab_seconds, baseline_seconds, parallel_seconds


def measure_width(n_features):
    table = make_numeric_table(5000, n_features)
    return measure_seconds(lambda: lab.compare(data=table, trees=4, progress=False))


def measure_first_render(view, link, table_shape):
    """Return the CPU seconds until the loader has a rendered view, which may be a preview."""
    warm_up_state = SessionState(parse_link(f"view={view}&n=20&trees=2&replicates=5"))
    compute_rendered_view(warm_up_state)
    table = make_numeric_table(*table_shape) if table_shape else None
    start_time = time.process_time()
    executor = InlineExecutor()
    loader = ViewLoader(executor, "", on_change=lambda: None)
    loader.load(SessionState(parse_link(f"view={view}&{link}"), table).resolved)
    while loader.rendered_view is None:
        executor.step()
    return time.process_time() - start_time


def measure_largest_decomposition():
    """Return the peak megabytes. As on the page, the run keeps the coarse map and every slider stop."""
    config = create_experiment_config(create_settings({}))
    run = DecompositionRun(LRUCache(), config, 500, has_map=True)
    list(run.fit_incrementally(200))
    run.create_result(200)
    return get_peak_megabytes()


def measure_importance():
    """Return the seconds of the lab, of the lab with its noise baseline, and of scikit-learn."""
    train = lab.load(dataset="churn", n=3000).train

    def run_baseline():
        forest = RandomForestClassifier(60, random_state=0).fit(train.X, train.y)
        return forest.feature_importances_, permutation_importance(forest, train.X, train.y, n_repeats=1)

    def run_lab():
        return lab.importance(dataset="churn", n=3000)

    return time_interleaved(3, run_lab, lambda: run_lab().noise_baseline, run_baseline)


def measure_table(path, n_jobs):
    """Return the seconds of the lab and of the baseline."""
    return time_interleaved(
        3,
        lambda: lab.compare(data=path, target="left", progress=False),
        lambda: score_csv_with_sklearn(path, n_jobs),
    )


def measure_table_cost(path, warm_up_path):
    """Return the seconds, and the peak megabytes above those of the imports and the warm-up table."""
    lab.compare(data=warm_up_path, target="left")
    initial_megabytes = get_peak_megabytes()
    seconds = measure_seconds(lambda: lab.compare(data=path, target="left"))
    return seconds, get_peak_megabytes() - initial_megabytes


def run_pinned(core_count, job, *arguments):
    """Return `job(*arguments)`, computed in a new process on `core_count` cores.

    The affinity is set before that process imports anything, so that every thread pool is sized by it.
    """
    cores = sorted(os.sched_getaffinity(0))[-core_count:]
    output = subprocess.check_output(
        [sys.executable, __file__, "--job", json.dumps([job.__name__, *arguments])],
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    return json.loads(output)


def list_core_counts():
    return [count for count in CORE_LABELS if count <= len(os.sched_getaffinity(0))]


def benchmark_compare():
    print_header("Refit three models, with maps", "scikit-learn", "Lab", "Ratio")
    for settings in COMPARE_CASES:
        label = " ".join(f"{key}={value}" for key, value in settings.items())
        for core_count in list_core_counts():
            lab_seconds, baseline_seconds = run_pinned(core_count, measure_compare, settings)
            print_comparison(f"{label}, {CORE_LABELS[core_count]}", baseline_seconds, lab_seconds)


def benchmark_decompose():
    print_header("Decompose three models, R = 30", "mlxtend", "Lab", "Ratio")
    for core_count in list_core_counts():
        lab_seconds, baseline_seconds, parallel_seconds = run_pinned(
            core_count, measure_decompose, core_count
        )
        print_comparison(CORE_LABELS[core_count], baseline_seconds, lab_seconds)
    label = f"{CORE_LABELS[core_count]}, `n_jobs={core_count}` with its workers already started"
    print_comparison(label, baseline_seconds, parallel_seconds)


def benchmark_memory():
    print_header("Work", "Peak memory")
    megabytes = run_pinned(1, measure_largest_decomposition)
    print_row("200 replicates of 500 trees, as the page keeps them", f"{megabytes:.0f} MB")


def benchmark_importance():
    print_header("Importance on churn, 3,000 rows", "scikit-learn", "Lab", "Ratio")
    lab_seconds, seconds_with_noise_baseline, sklearn_seconds = run_pinned(1, measure_importance)
    print_comparison("Both measures", sklearn_seconds, lab_seconds)
    print_comparison("With the noise baseline's second forest", sklearn_seconds, seconds_with_noise_baseline)


def benchmark_table():
    print_header(f"File to scores, {TABLE_ROW_COUNT:,} x 20", "pandas and scikit-learn", "Lab", "Ratio")
    with tempfile.TemporaryDirectory() as directory:
        path = f"{directory}/table.csv"
        write_mixed_csv(path, TABLE_ROW_COUNT)
        for core_count in list_core_counts():
            lab_seconds, baseline_seconds = run_pinned(core_count, measure_table, path, core_count)
            print_comparison(f"Both on {CORE_LABELS[core_count]}", baseline_seconds, lab_seconds)


def benchmark_growth():
    print_header("File to scores, one core", "Time", "Memory above the imports")
    with tempfile.TemporaryDirectory() as directory:
        warm_up_path = f"{directory}/warm_up.csv"
        write_mixed_csv(warm_up_path, WARM_UP_ROW_COUNT)
        for n_rows in (TABLE_ROW_COUNT, 10 * TABLE_ROW_COUNT):
            path = f"{directory}/{n_rows}.csv"
            write_mixed_csv(path, n_rows)
            seconds, megabytes = run_pinned(1, measure_table_cost, path, warm_up_path)
            print_row(f"{n_rows:,} x 20", format_duration(seconds), f"{megabytes:.0f} MB")


def benchmark_width():
    print_header("Table, 4 trees of each kind, one core", "Time", "For each column")
    for n_features in (20, 200, 2500):
        seconds = run_pinned(1, measure_width, n_features)
        print_row(
            f"5,000 x {n_features:,}", format_duration(seconds), f"{1000 * seconds / n_features:.1f} ms"
        )


def benchmark_first_render():
    views = ("compare", "decomposition", "importance", "sweep")
    print_header("CPU time to the first render", *views)
    for label, (link, table_shape) in FIRST_RENDER_CASES.items():
        seconds = [run_pinned(1, measure_first_render, view, link, table_shape) for view in views]
        print_row(label, *map(format_duration, seconds))


SECTIONS = {
    "compare": benchmark_compare,
    "decompose": benchmark_decompose,
    "memory": benchmark_memory,
    "importance": benchmark_importance,
    "table": benchmark_table,
    "growth": benchmark_growth,
    "width": benchmark_width,
    "first_pictures": benchmark_first_render,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_section_argument(parser, SECTIONS)
    parser.add_argument("--job", help=argparse.SUPPRESS)  # see run_pinned
    args = parser.parse_args()
    if args.job:
        job_name, *arguments = json.loads(args.job)
        job = globals()[job_name]
        print(json.dumps(job(*arguments)))
        return
    benchmarks = select_sections(parser, SECTIONS, args.sections)
    print_environment()
    for benchmark in benchmarks:
        benchmark()


if __name__ == "__main__":
    main()
