"""Reproduce three published results with the engine. docs/reference/methods.md gives the command."""

import numpy as np
from scipy.special import ndtri

from ensemble_lab.datasets.dataset import DataGenerator, Sample
from ensemble_lab.ensemble.base import fit_single_estimator, sum_predictions
from ensemble_lab.estimators.tree.learner import TreeLearner
from ensemble_lab.experiments.replication.error_decomposition import decompose_error, estimate_correlation
from helpers.builders import fit_bagged, fit_replicated, load_from_generator

PUBLISHED_BUMPS = {
    "tree": {"error": 0.0255, "bias2": 0.0003, "variance": 0.0152, "noise": 0.0098},
    "bagging": {"error": 0.0196, "bias2": 0.0004, "variance": 0.0092, "noise": 0.0098},
}
PUBLISHED_WAVEFORM = {"tree": 0.291, "bagging": 0.193}


class BumpsGenerator(DataGenerator):
    """The curve of scikit-learn's example "Single estimator versus bagging"."""

    feature_names = ("x",)
    is_relevant = (True,)
    noise = 0.1
    n_uniforms = 2

    def draw(self, uniforms):
        X = (10 * uniforms[:, :1] - 5).astype(np.float32)
        return Sample(X, self.compute_truth(X)[0] + self.noise * ndtri(uniforms[:, 1]))

    def compute_truth(self, X):
        x = X.T.astype(float)
        return np.exp(-(x**2)) + 1.5 * np.exp(-((x - 2) ** 2))


class WaveformGenerator(DataGenerator):
    """Each class is a random mixture of two of three triangular waves, plus unit noise."""

    feature_names = tuple(f"x{index}" for index in range(21))
    is_relevant = (True,) * 21
    noise = 1.0
    classes = ("1", "2", "3")
    _WAVES = np.maximum(6 - np.abs(np.arange(1, 22) - np.array([[11], [15], [7]])), 0)
    _PAIRS = _WAVES[[[0, 1], [0, 2], [1, 2]]]  # (class, wave, feature)

    def draw(self, uniforms):
        labels = (3 * uniforms[:, 0]).astype(int)
        weight = uniforms[:, 1:2]
        X = weight * self._PAIRS[labels, 0] + (1 - weight) * self._PAIRS[labels, 1] + ndtri(uniforms[:, 2:23])
        return Sample(X.astype(np.float32), labels.astype(float))

    def compute_truth(self, X):
        raise NotImplementedError("Only the error on test labels is published.")


class LinearSumGenerator(DataGenerator):
    """The Elements of Statistical Learning, section 15.4."""

    feature_names = tuple(f"x{index}" for index in range(50))
    is_relevant = (True,) * 50
    noise = 1.0
    n_uniforms = 51

    def draw(self, uniforms):
        X = ndtri(uniforms[:, :50]).astype(np.float32)
        return Sample(X, self.compute_truth(X)[0] + ndtri(uniforms[:, 50]))

    def compute_truth(self, X):
        return X.sum(axis=1, dtype=float)[None] / np.sqrt(50)


def reproduce_bumps(n_replicates=200):
    """Return the error terms of one tree and of 10 bagged trees, on 50 points."""
    data = load_from_generator(BumpsGenerator(), n=50)
    terms_by_model = {}
    for model, sizes in (("tree", ()), ("bagging", (10,))):
        replicates = fit_replicated(data, TreeLearner(), n_replicates, *sizes)
        terms = decompose_error(replicates, n_replicates, 10)
        terms_by_model[model] = {
            "error": terms.error.value,
            "bias2": terms.bias2.value,
            "variance": terms.variance.value,
            "noise": terms.noise,
        }
    return terms_by_model


def reproduce_waveform(n_replicates=30):
    """Return the misclassification rates of one unpruned tree and of 50 bagged trees, on 300 points."""
    learner = TreeLearner(21)
    error_rates = {"tree": [], "bagging": []}
    for seed in range(n_replicates):
        data = load_from_generator(WaveformGenerator(), n=300, seed=seed)
        ensemble = fit_bagged(data, learner, 50, tree_seed=seed)
        predictions_by_model = {
            "tree": fit_single_estimator(data, learner).predict(data.test.X),
            "bagging": sum_predictions(ensemble.members, data.test.X),
        }
        for model, predictions in predictions_by_model.items():
            error_rates[model].append(data.task.compute_losses(predictions, data.test.y).mean())
    return {model: np.mean(rates) for model, rates in error_rates.items()}


def reproduce_linear_sum(n_replicates=60, n_trees=30):
    """Return rho, the variance floor and the squared bias by max_features, on 100 points."""
    data = load_from_generator(LinearSumGenerator(), n=100)
    results = {}
    for max_features in (1, 7, 50):
        replicates = fit_replicated(data, TreeLearner(max_features), n_replicates, n_trees)
        correlation = estimate_correlation(replicates, n_replicates, n_trees)
        results[max_features] = {
            "rho": correlation.rho.value,
            "floor": correlation.rho.value * correlation.sigma2.value,
            "bias2": decompose_error(replicates, n_replicates, n_trees).bias2.value,
        }
    return results


def print_row(name, published, reproduced):
    print(f"  {name:<20}{published:>10}{reproduced:>28}")


def main():
    print_row("", "Published", "Reproduced")
    print("scikit-learn, Single estimator versus bagging")
    for model, terms in reproduce_bumps().items():
        for name, value in terms.items():
            print_row(f"{model} {name}", f"{PUBLISHED_BUMPS[model][name]:.4f}", f"{value:.4f}")
    print("Breiman 1996, waveform (published figures from secondary sources)")
    for model, value in reproduce_waveform().items():
        print_row(f"{model} error", f"{PUBLISHED_WAVEFORM[model]:.1%}", f"{value:.1%}")
    print("The Elements of Statistical Learning, 15.4, at max features 1, 7 and 50")
    results = reproduce_linear_sum().values()
    for name, claim in (("rho", "rises"), ("floor", "rises"), ("bias2", "falls")):
        print_row(name, claim, ", ".join(f"{result[name]:.3f}" for result in results))


if __name__ == "__main__":
    main()
