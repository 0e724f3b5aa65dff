"""Compare models that are fitted on the same training set."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.ensemble.base import Ensemble, PrefixSum, sum_predictions
from ensemble_lab.ensemble.grid_predictions import COARSE_MAP_SIZE, sum_grid_predictions
from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.experiments import cached
from ensemble_lab.experiments.config import ExperimentConfig
from ensemble_lab.experiments.results import Result, Summary
from ensemble_lab.experiments.staged_scores import GrowingSeries, StagedScores
from ensemble_lab.metrics.scoring import Estimate, compute_standard_error, nan_to_none
from ensemble_lab.utils.arrays import Array, ReadOnly
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab.utils.formatting import format_count
from ensemble_lab.utils.parallel import map_in_threads

_MAP_STEP_SECONDS = 0.15  # the target duration of one step of `CompareRun.prepare_maps`
_OOB_CURVE_NAMES = ("oob", "oob_standard_error", "oob_coverage")

_ModelPair = tuple[EnsembleMethod, EnsembleMethod]


@dataclass(frozen=True, eq=False)
class ScoreCurves(ReadOnly):
    """A model's scores by ensemble size: index `i` holds the score with `i + 1` members.

    The out-of-bag arrays are empty for a model that has no out-of-bag rows.
    """

    test: Array
    test_standard_error: Array
    train: Array
    oob: Array
    oob_standard_error: Array
    oob_coverage: Array  # the fraction of the training rows that have an out-of-bag prediction

    def summarize_at(self, n_trees: int, data: Dataset) -> Summary:
        """Return the scores with `n_trees` members as plain values."""
        index = min(n_trees, len(self.test)) - 1
        low, high = data.task.compute_interval(
            self.test[index], self.test_standard_error[index], data.test.effective_size
        )
        summary: Summary = {
            "test": nan_to_none(self.test[index]),
            "train": nan_to_none(self.train[index]),
            "test_interval": [float(low), float(high)],
        }
        if len(self.oob):
            summary["oob"] = nan_to_none(self.oob[index])
            summary["oob_coverage"] = float(self.oob_coverage[index])
        return summary


@dataclass(frozen=True)
class LossReduction(Estimate):
    """The reference model's mean loss minus a model's, paired by test point."""

    is_significant: bool


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(ReadOnly, Result):
    """The result of `compare`: each model's test, training and out-of-bag scores."""

    config: ExperimentConfig
    data: Dataset
    trees: int
    curves: dict[str, ScoreCurves]  # by model name
    gains: dict[str, LossReduction]  # by model name, over the model that `get_reference_model` returns
    gains_over_first: dict[str, LossReduction]  # by model name, over the first of `config.shown_models`
    bayes_score: float | None  # the score of the true function, if it is known
    baseline_score: float  # the score of always predicting the most frequent class, or the mean
    run: CompareRun = field(repr=False)  # holds the fitted models

    @cached_property
    def maps(self) -> dict[str, Array]:
        """The predictions on the plotting grid, by model name.

        The shape is (n_outputs, 200, 200) with the bottom row first, or (1, 1, 200) for a curve.
        """
        return {model.name: self.run.compute_map(model, self.trees) for model in self.config.models}

    def summary(self) -> Summary:
        """Return the scores as plain values. An accuracy is a fraction, and an unknown value is None.

        Returns
        -------
        dict
            Each model's name maps to its `test`, `test_interval` and `train` scores. Where they apply, it
            also has `oob` and `oob_coverage`, and `gain` and `gain_se` over the model it is compared with.
            `best` is the score of the true function, and `guess` that of the best constant. The other keys
            describe the data and the settings.

        Examples
        --------
        >>> import ensemble_lab as lab
        >>> summary = lab.compare(dataset="circles", trees=5).summary()
        >>> summary["metric"], summary["tree"]["train"], summary["guess"]
        ('accuracy', 1.0, 0.5)
        """
        data = self.data
        row_count = len(data.train)
        if data.generator is None:  # generated test points are not rows of the dataset
            row_count += len(data.test)
        summary: Summary = {
            "dataset": self.config.data.name,
            "rows": row_count,
            "train_rows": len(data.train),
            "test_rows": len(data.test),
            "feature_names": list(data.feature_names),
            "target": data.target,
            "classes": list(data.classes),
            "metric": data.task.metric,
            "trees": self.trees,
            "max_features": self.config.max_features,
            "best": self.bayes_score,
            "guess": self.baseline_score,
        }
        for model_name, curves in self.curves.items():
            summary[model_name] = curves.summarize_at(self.trees, data)
        for model_name, gain in self.gains.items():
            summary[model_name] |= {"gain": gain.value, "gain_se": gain.standard_error}
        return summary | {"notes": self.list_notes()}

    def format_caption(self) -> str:
        data = self.data
        config = self.config
        details = [
            f"{len(data.train):,} training and {len(data.test):,} test rows",
            format_count(self.trees, config.member_noun),
        ]
        if not config.learner.is_tree:
            details.append(config.learner.describe())
        if any("max_features" in model.settings for model in config.shown_models):
            details.append(f"max features {config.max_features} of {config.n_features}")
        return f"{data.task.score_title} on {data.name}: {', '.join(details)}"

    def create_table(self) -> list[list[str]]:
        summary = self.summary()
        format_score = self.data.task.format_score
        rows = [["Model", "Test", "95% interval", "Out-of-bag", "Training"]]
        for model in self.config.listed_models:
            scores = summary[model.name]
            test, oob, train = (format_score(scores.get(key)) for key in ("test", "oob", "train"))
            interval = " to ".join(map(format_score, scores["test_interval"]))
            rows.append([model.format_title(self.config.learner), test, interval, oob, train])

        reference_scores = {
            self.data.task.bayes_label: self.bayes_score,
            self.data.task.baseline_label: self.baseline_score,
        }
        for label, score in reference_scores.items():
            if score is not None:
                rows.append([label, format_score(score), "", "", ""])
        return rows


class _StagedEnsemble:
    """An ensemble's scores, grid predictions and test predictions for any number of its members."""

    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble = ensemble
        self.scores = StagedScores(ensemble)
        self.map_sums = PrefixSum(partial(_sum_map_predictions, ensemble))
        self.test_sums = PrefixSum(partial(_sum_test_predictions, ensemble))
        self._last_losses: Array = np.zeros(0)

    def extend(self, n_trees: int) -> Array:
        """Fit and score up to `n_trees` members. Return the new test losses, (n_stages, n_test_points).

        A single estimator has no further stages, so the losses of its only stage are returned again.
        """
        n_members = self.ensemble.ensemble_config.count_members(n_trees)
        if n_members == self.scores.size:
            return self._last_losses
        losses = self.scores.extend(n_members)
        self._last_losses = losses[-1:].copy()
        return losses


def _sum_map_predictions(ensemble: Ensemble, start: int, stop: int) -> Array:
    data = ensemble.data
    ensemble_config = ensemble.ensemble_config
    # Trees are evaluated on the grid in one pass, which takes less time than distributing them to threads.
    thread_count = 1 if ensemble_config.learner.is_tree else ensemble_config.get_thread_count(data)
    batch_sums = map_in_threads(
        lambda batch: [sum_grid_predictions(data, batch)], ensemble.members[start:stop], thread_count
    )
    return np.asarray(sum(batch_sums))


def _sum_test_predictions(ensemble: Ensemble, start: int, stop: int) -> Array:
    return sum_predictions(ensemble.members[start:stop], ensemble.data.test.inputs)


class CompareRun:
    """The incrementally fitted models of a comparison. A result for up to `size` trees needs no fitting."""

    def __init__(self, cache: LRUCache, config: ExperimentConfig) -> None:
        self.config = config
        self.size = 0
        self.data = cached.get_dataset(cache, config.data)
        self.ensembles = {
            model: cached.get_ensemble(cache, config.data, config.create_ensemble_config(model))
            for model in config.models
        }
        # Keyed by ensemble, because models with equal configurations share one.
        self._staged = {ensemble: _StagedEnsemble(ensemble) for ensemble in self.ensembles.values()}
        # The (model, reference model) pairs of `Comparison.gains` and `Comparison.gains_over_first`.
        self._reference_pairs = [(model, config.get_reference_model(model)) for model in config.models[1:]]
        self._first_model_pairs = [(model, config.shown_models[0]) for model in config.shown_models[1:]]
        all_pairs = self._reference_pairs + self._first_model_pairs
        self._gain_series = {pair: GrowingSeries() for pair in all_pairs}
        self.dependencies = [staged.scores for staged in self._staged.values()]

        truth = self.data.truth
        self._bayes_score = None if truth is None else self._compute_test_score(truth)
        baseline_prediction = self.data.task.encode_targets(self.data.train.y).mean(axis=1, keepdims=True)
        self._baseline_score = self._compute_test_score(baseline_prediction)

    @classmethod
    def from_cache(cls, cache: LRUCache, config: ExperimentConfig) -> CompareRun:
        return cache.get_or_create((cls, config), lambda: cls(cache, config))

    def fit_incrementally(self, n_trees: int) -> Iterator[float]:
        """Fit every model up to `n_trees` members, and yield the fraction done after each batch."""
        test = self.data.test
        batch_size = min(ensemble.ensemble_config.get_batch_size(self.data) for ensemble in self._staged)
        while self.size < n_trees:
            size = min(n_trees, self.size + batch_size)
            losses = {ensemble: staged.extend(size) for ensemble, staged in self._staged.items()}
            for (model, reference_model), series in self._gain_series.items():
                reductions = losses[self.ensembles[reference_model]] - losses[self.ensembles[model]]
                series.extend(
                    value=reductions.mean(axis=1),
                    standard_error=compute_standard_error(reductions, test.effective_size),
                    is_significant=self.data.task.is_significant(reductions, test.groups),
                )
            self.size = size
            yield size / n_trees

    def prepare_maps(self, n_trees: int) -> Iterator[None]:
        """Precompute the sums that `compute_map` needs in short steps, for members that predict slowly."""
        n_rows = len(self.data.train)
        for ensemble, staged in self._staged.items():
            ensemble_config = ensemble.ensemble_config
            point_seconds = ensemble_config.learner.estimate_predict_seconds(n_rows, self.config.n_features)
            member_seconds = point_seconds * COARSE_MAP_SIZE**2
            members_per_thread = max(1, int(_MAP_STEP_SECONDS / member_seconds))
            batch_size = ensemble_config.get_thread_count(self.data) * members_per_thread
            n_members = ensemble_config.count_members(n_trees)
            for size in staged.map_sums.list_intermediate_sizes(n_members, batch_size):
                staged.map_sums.compute_sum(size)
                yield

    def create_result(self, n_trees: int, min_curve_length: int = 0) -> Comparison:
        """Return the result for `n_trees` members, whose curves continue to `min_curve_length` members."""
        curve_length = max(n_trees, min_curve_length)
        curves = {model.name: self._get_score_curves(model, curve_length) for model in self.config.models}
        return Comparison(
            config=self.config,
            data=self.data,
            trees=n_trees,
            curves=curves,
            gains=self._get_gains(self._reference_pairs, n_trees),
            gains_over_first=self._get_gains(self._first_model_pairs, n_trees),
            bayes_score=self._bayes_score,
            baseline_score=self._baseline_score,
            run=self,
        )

    def compute_test_losses(self, model: EnsembleMethod, n_trees: int) -> Array:
        """Return the loss at each test point."""
        ensemble = self.ensembles[model]
        n_members = ensemble.ensemble_config.count_members(n_trees)
        prediction_sum = self._staged[ensemble].test_sums.compute_sum(n_members)
        predictions = ensemble.ensemble_config.combine_predictions(self.data, prediction_sum, n_members)
        return self.data.task.compute_losses(predictions, self.data.test.y)

    def compute_map(self, model: EnsembleMethod, n_trees: int) -> Array:
        """Return the read-only predictions on the plotting grid, of shape (n_outputs, height, width)."""
        ensemble = self.ensembles[model]
        n_members = ensemble.ensemble_config.count_members(n_trees)
        grid_sum = self._staged[ensemble].map_sums.compute_sum(n_members)
        flat_sum = grid_sum.reshape(len(grid_sum), -1)
        flat_predictions = ensemble.ensemble_config.combine_predictions(self.data, flat_sum, n_members)
        predictions = flat_predictions.reshape(grid_sum.shape)
        predictions.flags.writeable = False
        return predictions

    @property
    def nbytes(self) -> int:
        return sum(staged.map_sums.nbytes + staged.test_sums.nbytes for staged in self._staged.values())

    def _get_score_curves(self, model: EnsembleMethod, n_trees: int) -> ScoreCurves:
        curves = self._staged[self.ensembles[model]].scores.curves.get_prefix(n_trees)
        if not model.has_out_of_bag:
            curves |= {name: np.zeros(0) for name in _OOB_CURVE_NAMES}
        return ScoreCurves(**curves)

    def _get_gains(self, pairs: list[_ModelPair], n_trees: int) -> dict[str, LossReduction]:
        gains = {}
        for model, reference_model in pairs:
            series = self._gain_series[model, reference_model].get_prefix(n_trees)
            gains[model.name] = LossReduction(
                value=float(series["value"][-1]),
                standard_error=float(series["standard_error"][-1]),
                is_significant=bool(series["is_significant"][-1]),
            )
        return gains

    def _compute_test_score(self, predictions: Array) -> float:
        """Score `predictions`, of shape (n_outputs, n_test_points) or, for a constant, (n_outputs, 1)."""
        data = self.data
        predictions = np.broadcast_to(predictions, (len(predictions), len(data.test)))
        error = float(data.task.compute_losses(predictions, data.test.y).mean())
        return data.task.error_to_score(error)
