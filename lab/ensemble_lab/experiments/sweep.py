"""Sweeps: the errors, their decomposition and the members' correlation as functions of one setting."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.experiments.config import ExperimentConfig
from ensemble_lab.experiments.decomposition import (
    Decomposition,
    DecompositionRun,
    describe_training_sets,
    format_estimate,
    get_bias_label,
)
from ensemble_lab.experiments.replication.error_decomposition import (
    BAND_QUANTILES,
    compute_replicate_losses,
    decompose_error,
)
from ensemble_lab.experiments.replication.incremental_fitting import fit_replicates, round_up_to_pairs
from ensemble_lab.experiments.replication.replicates import Replicates
from ensemble_lab.experiments.replication.variants import Variant
from ensemble_lab.experiments.results import Result, Summary
from ensemble_lab.metrics.scoring import Estimate
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.cache import LRUCache


def format_sweep_value(value: Any) -> str:
    if value is None:
        return "none"
    return f"{value:g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True, eq=False, repr=False)
class SweepResult(Result):
    """The result of `sweep`. `test` and `train` hold misclassification rates or mean squared errors."""

    parameter: str
    values: list[Any]
    decompositions: list[Decomposition]  # one per value
    test: dict[str, Array]  # by model name: (n_values, n_replicates)
    train: dict[str, Array]  # likewise
    data: Dataset  # the dataset of the first value

    @property
    def config(self) -> ExperimentConfig:
        return self.decompositions[0].config

    @property
    def n_replicates(self) -> int:
        return self.decompositions[0].n_replicates

    def summary(self) -> Summary:
        """Return the errors at each value as plain values.

        Returns
        -------
        dict
            `setting` and `values` say what was varied. Each model's name maps to lists with one entry per
            value: those of `Decomposition.summary`, and the means `test_error` and `train_error`. The
            suffixes `_sd`, `_low` and `_high` give the standard deviation and the 10th and 90th percentiles
            of those two errors over the training sets.

        Examples
        --------
        >>> import ensemble_lab as lab
        >>> summary = lab.sweep("max_depth", [1, None], models="tree", replicates=4).summary()
        >>> summary["values"], summary["tree"]["train_error"][-1]
        ([1, None], 0.0)
        """
        value_summaries = [decomposition.summary() for decomposition in self.decompositions]
        first_summary = value_summaries[0]
        summary: Summary = {key: first_summary[key] for key in ("dataset", "loss", "replicates")}
        summary |= {"setting": self.parameter, "values": list(self.values)}
        for model_name in self.test:
            summary[model_name] = {
                key: [value_summary[model_name][key] for value_summary in value_summaries]
                for key in first_summary[model_name]
            }
            summary[model_name] |= _summarize_errors("test_error", self.test[model_name])
            summary[model_name] |= _summarize_errors("train_error", self.train[model_name])
        return summary | {"notes": self.list_notes()}

    def flatten_numbers(self) -> Summary:
        """Return the numbers under keys that end with the swept value, such as `forest.variance.4`."""
        summary = self.summary()
        numbers: Summary = {"replicates": self.n_replicates}
        for model_name in self.test:
            for key, series in summary[model_name].items():
                for value, number in zip(self.values, series, strict=True):
                    numbers[f"{model_name}.{key}.{format_sweep_value(value)}"] = number
        return numbers

    def format_caption(self) -> str:
        training_sets = describe_training_sets(self.data, self.n_replicates)
        return (
            f"{self.data.task.error_title} on {self.data.name} against {self.parameter}, "
            f"± its sd over {training_sets}. The terms are of the {self.decompositions[0].loss}"
        )

    def list_notes(self) -> list[str]:
        notes = self.decompositions[0].list_notes()
        error_arrays = [*self.test.values(), *self.train.values()]
        is_constant = all((errors == errors[0]).all() for errors in error_arrays)
        if len(self.values) > 1 and is_constant:
            notes.append(f"Every one of these values of {self.parameter} gives the same errors.")
        return notes

    def create_table(self) -> list[list[str]]:
        summary = self.summary()
        rows = [["Model", self.parameter, "Test", "Training", get_bias_label(self.data), "Variance", "rho"]]
        for model in self.config.listed_models:
            for index, decomposition in enumerate(self.decompositions):
                terms = decomposition.terms[model.name]
                correlation = decomposition.correlations.get(model.name)
                row = [
                    model.format_title(self.config.learner),
                    format_sweep_value(self.values[index]),
                    self._format_error(summary[model.name], "test_error", index),
                    self._format_error(summary[model.name], "train_error", index),
                    format_estimate(terms.bias2),
                    format_estimate(terms.variance),
                    format_estimate(correlation.rho) if correlation else "",
                ]
                rows.append(row)
        return rows

    def _format_error(self, model_summary: Summary, key: str, value_index: int) -> str:
        mean = self.data.task.format_score(model_summary[key][value_index])
        standard_deviation = self.data.task.format_score(model_summary[f"{key}_sd"][value_index])
        return f"{mean} ± {standard_deviation}"


def _summarize_errors(key: str, errors: Array) -> Summary:
    """Summarize `errors`, of shape (n_values, n_replicates), over the replicates."""
    low, high = np.quantile(errors, BAND_QUANTILES, axis=1)
    return {
        key: errors.mean(axis=1).tolist(),
        f"{key}_sd": errors.std(axis=1, ddof=1).tolist(),
        f"{key}_low": low.tolist(),
        f"{key}_high": high.tolist(),
    }


@dataclass(frozen=True)
class SweepPoint:
    """One model's error terms at one value of the swept setting."""

    value: Any
    bias2: Estimate  # includes the noise if the true function is unknown
    variance: Estimate
    noise: float
    rho: Estimate
    member_variance: float

    @property
    def error(self) -> float:
        return self.bias2.value + self.variance.value + self.noise

    @property
    def member_error(self) -> float:
        """The error of a single member, which has the ensemble's bias and a higher variance."""
        return self.bias2.value + self.member_variance + self.noise


class SweepRun:
    """One `DecompositionRun` per value. A model that the setting does not affect is fitted only once.

    `ensemble_sizes` are recorded in addition to the variants' numbers of trees.
    """

    def __init__(
        self, cache: LRUCache, parameter: str, variants: Sequence[Variant], ensemble_sizes: Iterable[int] = ()
    ) -> None:
        self.parameter = parameter
        self.values = [variant.value for variant in variants]
        self.models = variants[0].config.models
        sizes = {*ensemble_sizes, *(variant.trees for variant in variants)}
        self._runs = [
            DecompositionRun(cache, variant.config, variant.trees, has_map=False, sweep_sizes=sizes)
            for variant in variants
        ]
        self.n_fitted_members = max(run.n_fitted_members for run in self._runs)

    @property
    def replicates(self) -> list[Replicates]:
        """The `Replicates` of every value and model. A shared one occurs repeatedly."""
        return [replicates for run in self._runs for replicates in run.runs.values()]

    def fit_incrementally(self, n_replicates: int) -> Iterator[int]:
        """Fit every variant on `n_replicates` training sets, and yield the number of usable sets."""
        return fit_replicates(self.replicates, n_replicates, self.n_fitted_members)

    def limit_members(self, n_trees: int) -> SweepRun:
        """Return a copy that shares the fitted replicates and uses at most `n_trees` members of each."""
        limited_run = copy(self)
        limited_run._runs = [run.limit_members(n_trees) for run in self._runs]
        limited_run.n_fitted_members = min(self.n_fitted_members, n_trees)
        return limited_run

    def create_result(self, n_replicates: int) -> SweepResult:
        data = self._runs[0].data
        n_replicates = round_up_to_pairs(data, n_replicates)
        test_errors = {}
        train_errors = {}
        for model in self.models:
            test_errors[model.name] = np.array(
                [compute_replicate_losses(run.runs[model], n_replicates, run.trees) for run in self._runs]
            )
            train_errors[model.name] = np.array(
                [run.runs[model].get_training_losses(n_replicates, run.trees) for run in self._runs]
            )
        decompositions = [run.create_result(n_replicates) for run in self._runs]
        return SweepResult(self.parameter, self.values, decompositions, test_errors, train_errors, data)

    def compute_points(self, model: EnsembleMethod, n_replicates: int, n_trees: int) -> list[SweepPoint]:
        """Return the terms at each value. An average's variance follows from ρ and σ² for any `n_trees`."""
        points = []
        for value, run in zip(self.values, self._runs, strict=True):
            terms = decompose_error(run.runs[model], n_replicates, run.trees)
            if model.is_average:
                correlation = run.compute_correlation(model, n_replicates)
                rho = correlation.rho
                member_variance = correlation.sigma2.value
                variance = run.predict_variance(model, n_replicates, n_trees)
            else:
                rho = Estimate(1.0, 0.0)
                member_variance = terms.variance.value
                variance = terms.variance
            points.append(SweepPoint(value, terms.bias2, variance, terms.noise or 0.0, rho, member_variance))
        return points
