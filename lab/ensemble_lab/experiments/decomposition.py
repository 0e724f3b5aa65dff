"""The bias-variance decomposition of each model's error, estimated by refitting on many training sets."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass

import numpy as np

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.experiments import cached
from ensemble_lab.experiments.config import ExperimentConfig
from ensemble_lab.experiments.replication.error_decomposition import (
    Correlation,
    ErrorDecomposition,
    decompose_error,
    estimate_correlation,
    predict_variance,
)
from ensemble_lab.experiments.replication.incremental_fitting import fit_replicates, round_up_to_pairs
from ensemble_lab.experiments.replication.replicates import Replicates, list_recorded_sizes
from ensemble_lab.experiments.results import Result, Summary
from ensemble_lab.metrics.bias_variance import (
    compute_jackknife_error,
    compute_jackknife_estimate,
    compute_point_bias2,
    compute_point_variance,
    get_loss_weight,
)
from ensemble_lab.metrics.scoring import Estimate
from ensemble_lab.utils.arrays import Array, ReadOnly
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab.utils.formatting import format_count, format_number

MIN_REPLICATES = 3  # the minimum for a jackknife standard error of a variance


@dataclass(frozen=True, eq=False, repr=False)
class Decomposition(Result):
    """The result of `decompose`: each model's bias², variance and noise, and its members' correlation."""

    config: ExperimentConfig
    data: Dataset
    trees: int
    n_replicates: int
    terms: dict[str, ErrorDecomposition]  # by model name
    correlations: dict[str, Correlation]  # by model name, for the ensembles that average their members

    @property
    def loss(self) -> str:
        return self.data.task.squared_loss_name

    def summary(self) -> Summary:
        """Return the terms of the error as plain values. An unknown value is None.

        Returns
        -------
        dict
            Each model's name maps to its `bias2`, `variance`, `noise` and `error`. Without a known truth,
            `bias2_plus_noise` holds the sum of those two terms. An averaged ensemble also has `rho` and
            `sigma2`, and a classifier has `zero_one_error` and `bayes_error`. A key that ends in `_se` holds
            a standard error.

        Examples
        --------
        >>> import ensemble_lab as lab
        >>> summary = lab.decompose(dataset="sine", noise=0.5, models="tree", replicates=4).summary()
        >>> summary["loss"], summary["tree"]["noise"]
        ('squared error', 0.25)
        """
        summary: Summary = {
            "dataset": self.config.data.name,
            "loss": self.loss,
            "trees": self.trees,
            "replicates": self.n_replicates,
        }
        for model_name in self.terms:
            summary[model_name] = self._summarize_model(model_name)
        return summary | {"notes": self.list_notes()}

    def _summarize_model(self, model_name: str) -> Summary:
        terms = self.terms[model_name]
        bias_key = "bias2_plus_noise" if terms.noise is None else "bias2"
        estimates = {bias_key: terms.bias2, "variance": terms.variance, "error": terms.error}
        if correlation := self.correlations.get(model_name):
            estimates |= {"rho": correlation.rho, "sigma2": correlation.sigma2}

        summary: Summary = {"bias2": None, "noise": terms.noise}
        for key, estimate in estimates.items():
            summary[key] = estimate.value
            summary[f"{key}_se"] = estimate.standard_error
        if self.data.task.is_classification:
            summary["zero_one_error"] = terms.misclassification_rate
            summary["bayes_error"] = terms.bayes_rate
        return summary

    def format_caption(self) -> str:
        details = [
            describe_training_sets(self.data, self.n_replicates),
            format_count(self.trees, self.config.member_noun),
        ]
        if not self.config.learner.is_tree:
            details.append(self.config.learner.describe())
        return f"The {self.loss} on {self.data.name}, ± one standard error: {', '.join(details)}"

    def list_notes(self) -> list[str]:
        notes = super().list_notes()
        if scope := describe_scope(self.data):
            notes.append(scope)
        return notes

    def create_table(self) -> list[list[str]]:
        rows = [["Model", get_bias_label(self.data), "Variance", "Noise", "Error", "rho", "sigma²"]]
        for model in self.config.listed_models:
            terms = self.terms[model.name]
            row = [
                model.format_title(self.config.learner),
                format_estimate_with_error(terms.bias2),
                format_estimate_with_error(terms.variance),
                format_number(terms.noise),
                format_estimate_with_error(terms.error),
            ]
            if correlation := self.correlations.get(model.name):
                row += [format_estimate(correlation.rho), format_estimate(correlation.sigma2)]
            else:
                row += ["", ""]
            rows.append(row)
        return rows


def get_bias_label(data: Dataset) -> str:
    """Return the label of the bias term, which includes the noise if the true function is unknown."""
    return "Bias²" if data.generator else "Bias² + noise"


def describe_training_sets(data: Dataset, n_replicates: int) -> str:
    if data.uses_halves:
        return f"{n_replicates} halves of the training rows"
    if data.is_resampled:
        return f"{n_replicates} resamples of the training points"
    return f"{n_replicates} fresh training sets"


def describe_scope(data: Dataset) -> str:
    """Return the caveat that applies to a decomposition on `data`, or "" if there is none."""
    if data.uses_halves:
        return (
            f"These are for models trained on half the training rows ({len(data.train) // 2:,}): "
            "two halves with no row in common are independent training sets."
        )
    if data.is_resampled:
        return "Resamples overlap, so these figures are rough: they tend to show too little variance."
    if data.projection.data_x_max is not None:
        return f"These are measured where the points are, up to x = {data.projection.data_x_max:g}."
    return ""


def format_estimate(estimate: Estimate, digits: int = 3, below: str = "<") -> str:
    """Return the value or, if it is negative or below its standard error, the upper bound after `below`."""
    if estimate.is_resolved:
        return format_number(estimate.value, digits)
    return f"{below} {format_number(estimate.upper_bound, 2)}" if estimate.standard_error else "about 0"


def format_estimate_with_error(estimate: Estimate) -> str:
    """Return `format_estimate`, with the standard error of a resolved value."""
    text = format_estimate(estimate)
    if estimate.is_resolved and estimate.standard_error:
        return f"{text} ± {format_number(estimate.standard_error, 2)}"
    return text


class DecompositionRun:
    """One `Replicates` per model. They are cached and hold all state, so this object is cheap to recreate.

    With `has_map`, they also record predictions on the plotting grid, at every stop of the Trees slider.
    `sweep_sizes` are further ensemble sizes to record. A sweep passes them, and gets training errors too.
    """

    def __init__(
        self,
        cache: LRUCache,
        config: ExperimentConfig,
        n_trees: int,
        has_map: bool,
        sweep_sizes: Iterable[int] = (),
    ) -> None:
        self.config = config
        self.trees = n_trees
        self.data = cached.get_dataset(cache, config.data)
        self.n_fitted_members = config.count_members_to_fit(n_trees, self.data)
        if has_map:
            sizes = list_recorded_sizes(n_trees, self.n_fitted_members)
        else:
            sizes = frozenset([n_trees, *sweep_sizes])

        self.runs: dict[EnsembleMethod, Replicates] = {}
        for model in config.models:
            # Members beyond `n_trees` make the estimate of ρ more precise. Only an average has a ρ.
            model_sizes = sizes | {self.n_fitted_members} if model.is_average else sizes
            self.runs[model] = Replicates.from_cache(
                cache,
                config.data,
                config.create_ensemble_config(model),
                model_sizes,
                has_map=has_map,
                skips_training_error=not has_map and not sweep_sizes,
            )

    def fit_incrementally(self, n_replicates: int) -> Iterator[int]:
        """Fit every model on `n_replicates` training sets, and yield the number of usable sets."""
        return fit_replicates(self.runs.values(), n_replicates, self.n_fitted_members)

    def limit_members(self, n_trees: int) -> DecompositionRun:
        """Return a copy that shares the fitted replicates and uses at most `n_trees` members of each."""
        limited_run = copy(self)
        limited_run.trees = min(self.trees, n_trees)
        limited_run.n_fitted_members = min(self.n_fitted_members, n_trees)
        return limited_run

    def create_result(self, n_replicates: int) -> Decomposition:
        n_replicates = round_up_to_pairs(self.data, n_replicates)
        terms = {
            model.name: decompose_error(run, n_replicates, self.trees) for model, run in self.runs.items()
        }
        correlations = {
            model.name: self.compute_correlation(model, n_replicates)
            for model in self.config.averaging_models
        }
        return Decomposition(self.config, self.data, self.trees, n_replicates, terms, correlations)

    def compute_correlation(self, model: EnsembleMethod, n_replicates: int) -> Correlation:
        return estimate_correlation(self.runs[model], n_replicates, self.n_fitted_members)

    def predict_variance(self, model: EnsembleMethod, n_replicates: int, n_trees: float) -> Estimate:
        """Return ρσ² + (1 - ρ)σ² / n_trees, with ρ and σ² estimated from all fitted members."""
        return predict_variance(self.runs[model], n_replicates, self.n_fitted_members, n_trees)

    def list_ensemble_sizes(self) -> list[int]:
        """Return the ensemble sizes at which curves are plotted, in ascending order."""
        recorded_sizes = list_recorded_sizes(self.trees, self.n_fitted_members)
        return sorted(size for size in recorded_sizes if size <= self.n_fitted_members)


@dataclass(frozen=True, eq=False)
class PointwiseDecomposition(ReadOnly):
    """Bias² and variance at each cell of the coarse grid. Bias² is None if the true function is unknown."""

    predictions: Array  # (n_replicates, n_outputs, height, width)
    truth: Array | None  # (n_outputs, height, width)
    bias2_resamples: Array | None  # (1 + n_replicates, height, width): the estimate, then the jackknife's
    variance: Array  # (height, width)

    @property
    def bias2(self) -> Array | None:
        return None if self.bias2_resamples is None else np.asarray(self.bias2_resamples[0])

    @property
    def resolved_bias2(self) -> Array | None:
        """Bias², with NaN where it is negative or below its standard error."""
        if self.bias2_resamples is None:
            return None
        bias2 = self.bias2_resamples[0]
        is_resolved = bias2 >= compute_jackknife_error(self.bias2_resamples)
        return np.asarray(np.where(is_resolved, bias2, np.nan))

    def estimate_mean_bias2(self, cell_mask: Array) -> Estimate:
        assert self.bias2_resamples is not None
        return compute_jackknife_estimate(self.bias2_resamples[:, cell_mask].mean(axis=1))


def decompose_pointwise(run: Replicates, n_replicates: int, n_trees: int) -> PointwiseDecomposition:
    """Decompose the error at each grid cell. `run` must have been created with `has_map=True`."""
    data = run.data
    predictions = run.get_map_predictions(n_replicates, n_trees)
    loss_weight = get_loss_weight(data.task.n_outputs)
    variance = loss_weight * compute_point_variance(predictions, data.uses_halves).sum(axis=0)
    variance[variance <= data.zero_tolerance] = 0
    if data.generator is None:
        return PointwiseDecomposition(predictions, None, None, variance)
    grid_X = data.projection.inverse_transform_grid(run.map_size)
    truth = data.generator.compute_truth(grid_X).reshape(predictions.shape[1:])
    return PointwiseDecomposition(predictions, truth, compute_point_bias2(predictions, truth), variance)
