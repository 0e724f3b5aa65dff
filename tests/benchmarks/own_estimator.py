"""Time `lab.decompose` against mlxtend on the same estimator: `python tests/benchmarks/own_estimator.py`.

Each timing is of one call in a new process, after imports and a warm-up call, so the lab pays for starting
its workers. On arrays the lab fits halves of the training rows, where mlxtend fits resamples of them all.
With equal fits, the lab draws new training sets of mlxtend's size, and both score 2,000 points.
Every `decompose_*` function returns the squared bias and the variance.
"""

import subprocess
import sys

import numpy as np
from mlxtend.evaluate import bias_variance_decomp
from reporting import measure_seconds, print_comparison, print_environment, print_header, print_row
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import ensemble_lab as lab

# By name: the estimator, n_rows and n_replicates.
CASES = {
    "Ridge": (Ridge(), 500, 200),
    "Scaled 5-NN": (make_pipeline(StandardScaler(), KNeighborsRegressor()), 2000, 200),
    "Tree": (DecisionTreeRegressor(), 4000, 200),
    "SVR": (SVR(), 1500, 60),
    "Forest of 30": (RandomForestRegressor(30), 2000, 40),
}
NOISE_STD = 1


def compute_friedman1(X):
    return 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]


SIMULATION = lab.Simulation(compute_friedman1, lambda n, rng: rng.random((n, 10)))


def draw_arrays(n_rows):
    sample = lab.load(data=SIMULATION, n=n_rows, noise=NOISE_STD).train
    return sample.X, sample.y


def count_train_rows(y):
    return len(y) * 3 // 4


def run_mlxtend(estimator, X_train, y_train, X_test, y_test, n_replicates):
    _error, bias2, variance = bias_variance_decomp(
        estimator, X_train, y_train, X_test, y_test, loss="mse", num_rounds=n_replicates, random_seed=0
    )
    return bias2, variance


def run_lab(estimator, **keywords):
    terms = lab.decompose(learner=estimator, models="tree", progress=False, **keywords).terms["tree"]
    return terms.bias2.value, terms.variance.value


def decompose_arrays_with_mlxtend(estimator, X, y, n_replicates):
    n_train = count_train_rows(y)
    return run_mlxtend(estimator, X[:n_train], y[:n_train], X[n_train:], y[n_train:], n_replicates)


def decompose_simulation_with_mlxtend(estimator, X, y, n_replicates):
    n_train = count_train_rows(y)
    test = lab.load(data=SIMULATION, noise=NOISE_STD).test
    return run_mlxtend(estimator, X[:n_train], y[:n_train], test.X, test.y, n_replicates)


def decompose_arrays_with_lab(estimator, X, y, n_replicates):
    return run_lab(estimator, data=(X, y), replicates=n_replicates)


def decompose_simulation_with_lab(estimator, _X, y, n_replicates):
    return run_lab(
        estimator, data=SIMULATION, n=count_train_rows(y), noise=NOISE_STD, replicates=n_replicates
    )


def measure_case(case_name, decompose):
    estimator, n_rows, n_replicates = CASES[case_name]
    decompose(estimator, *draw_arrays(60), 4)  # warm-up
    X, y = draw_arrays(n_rows)
    return measure_seconds(lambda: decompose(estimator, X, y, n_replicates))


def measure_in_subprocess(case_name, decompose):
    return float(subprocess.check_output([sys.executable, __file__, case_name, decompose.__name__]))


def benchmark_speed(title, decompose_with_mlxtend, decompose_with_lab):
    print_header(f"{title}: estimator, rows, replicates", "mlxtend", "Lab", "Ratio")
    for case_name, (_, n_rows, n_replicates) in CASES.items():
        baseline_seconds = measure_in_subprocess(case_name, decompose_with_mlxtend)
        lab_seconds = measure_in_subprocess(case_name, decompose_with_lab)
        print_comparison(f"{case_name}, {n_rows:,}, {n_replicates}", baseline_seconds, lab_seconds)


def benchmark_accuracy():
    """Compare the estimates from arrays with a simulation of the training size that each method fits."""
    print_header("On 4,000 rows", "Bias² + noise", "Its true value", "Variance", "Its true value")
    methods = (("mlxtend", decompose_arrays_with_mlxtend, 4000), ("Lab", decompose_arrays_with_lab, 2000))
    for estimator in (DecisionTreeRegressor(), KNeighborsRegressor()):
        for name, decompose, n_simulated_rows in methods:
            bias2_with_noise, variance = decompose(estimator, *draw_arrays(4000), 30)
            X, y = draw_arrays(n_simulated_rows)
            true_bias2, true_variance = decompose_simulation_with_lab(estimator, X, y, 30)
            values = (bias2_with_noise, true_bias2 + NOISE_STD**2, variance, true_variance)
            print_row(f"{type(estimator).__name__}, {name}", *(f"{value:.2f}" for value in values))


def main():
    if len(sys.argv) > 1:  # started by measure_in_subprocess
        case_name, function_name = sys.argv[1:]
        print(measure_case(case_name, globals()[function_name]))
        return
    print_environment()
    benchmark_speed("On the same arrays", decompose_arrays_with_mlxtend, decompose_arrays_with_lab)
    benchmark_speed("Equal fits", decompose_simulation_with_mlxtend, decompose_simulation_with_lab)
    benchmark_accuracy()


if __name__ == "__main__":
    main()
