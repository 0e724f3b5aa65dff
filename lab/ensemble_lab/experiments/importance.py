"""Feature importance, its noise baseline from shadow features, and partial dependence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import cast

import numpy as np

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.ensemble.base import Ensemble
from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.estimators.tree.fitted_tree import FittedTree
from ensemble_lab.estimators.tree.learner import TreeLearner
from ensemble_lab.experiments import cached
from ensemble_lab.experiments.config import ExperimentConfig
from ensemble_lab.experiments.importance_measures import (
    IMPORTANCE_KINDS,
    OutOfBagImportance,
    TestSetImportance,
    limit_point_count,
)
from ensemble_lab.experiments.results import Result, Summary
from ensemble_lab.metrics.importance import create_dependence_grid, find_correlated_pairs
from ensemble_lab.utils.arrays import Array, ReadOnly
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab.utils.formatting import format_count, format_number, quote_text
from ensemble_lab.utils.random_state import RandomStream

_MIN_DEPENDENCE_ROWS = 10
_MAX_DEPENDENCE_ROWS = 200
_MAX_DEPENDENCE_VALUES = 4_000_000  # n_rows * n_grid_values * n_features
_MIN_SHADOW_FEATURES = 10
_MAX_SHADOW_TREES = 100
_MAX_CORRELATION_CANDIDATES = 20  # only the most important features are checked for correlation
_MAX_LISTED_PAIRS = 3
_BYTES_PER_TREE_AND_FEATURE = 32


@dataclass(frozen=True, eq=False, repr=False)
class Importance(ReadOnly, Result):
    """The result of `importance`. Each array has one entry per feature.

    Each bagged tree is evaluated on its out-of-bag rows, and the `_sd` arrays hold the standard deviation
    among the trees. Any other model is evaluated as a whole on the test rows, and `permutation_sd` then
    holds the standard error.
    """

    config: ExperimentConfig
    data: Dataset
    model: EnsembleMethod
    trees: int
    impurity: Array  # proportions that sum to 1; empty for a model without trees
    impurity_sd: Array
    permutation: Array  # the increase in loss when the feature is permuted
    permutation_sd: Array
    _compute_noise_baseline: Callable[[], dict[str, float]] = field(repr=False)

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kinds of importance that this model has: "permutation" and, for trees, "impurity"."""
        return tuple(kind for kind in IMPORTANCE_KINDS if len(getattr(self, kind)))

    @property
    def is_out_of_bag(self) -> bool:
        return _is_bagged_trees(self.config, self.model)

    @property
    def evaluation_rows_label(self) -> str:
        """The label of the rows on which permutation importance is evaluated."""
        return "out-of-bag rows" if self.is_out_of_bag else "test rows"

    @cached_property
    def noise_baseline(self) -> dict[str, float]:
        """The importance that an uninformative feature reaches, by kind. First use fits a second ensemble."""
        return self._compute_noise_baseline()

    @cached_property
    def correlated_pairs(self) -> list[tuple[str, str]]:
        """The pairs of features that can substitute for each other, so that permutation understates both."""
        names = self.data.feature_names
        top_features = np.argsort(-self.permutation)[:_MAX_CORRELATION_CANDIDATES]
        index_pairs = find_correlated_pairs(self.data.train.inputs, top_features)
        return [(names[first], names[second]) for first, second in index_pairs]

    def summarize_by_feature(self) -> Summary:
        """Return the part of `summary` that does not need the ensemble with shadow features."""
        summary: Summary = {
            "dataset": self.config.data.name,
            "metric": self.data.task.metric,
            "trees": self.trees,
            "model": self.model.name,
        }
        for kind in self.kinds:
            for key in (kind, f"{kind}_sd"):
                summary[key] = dict(zip(self.data.feature_names, getattr(self, key).tolist(), strict=True))
        return summary

    def summary(self) -> Summary:
        """Return the importances as plain values.

        Returns
        -------
        dict
            `permutation` and, for trees, `impurity` map each feature's name to its importance, and the keys
            that end in `_sd` to its spread. `useless_level` holds the importance that a feature of pure noise
            reaches, and `near_copies` lists the pairs of features that are almost the same.

        Examples
        --------
        >>> import ensemble_lab as lab
        >>> summary = lab.importance(dataset="circles", trees=5).summary()
        >>> list(summary["impurity"]), round(sum(summary["impurity"].values()), 6)
        (['x1', 'x2'], 1.0)
        """
        return self.summarize_by_feature() | {
            "useless_level": self.noise_baseline,
            "near_copies": [list(pair) for pair in self.correlated_pairs],
            "notes": self.list_notes(),
        }

    def format_caption(self) -> str:
        model_text = self.model.format_phrase(self.config.learner)
        if self.model.is_ensemble:
            member_noun = self.config.create_ensemble_config(self.model).learner.noun
            model_text += f", {format_count(self.trees, member_noun)}"
        degradation_name = self.data.task.score_display.degradation_name
        return (
            f"Importance in {model_text}, on {self.data.name}. "
            f"Permutation is {degradation_name} on {self.evaluation_rows_label}"
        )

    def describe_correlated_pairs(self) -> str:
        """Return a note that names the correlated features, or "" if there are none."""
        pairs = [f"{quote_text(first)} and {quote_text(second)}" for first, second in self.correlated_pairs]
        if not pairs:
            return ""
        items = pairs[:_MAX_LISTED_PAIRS]
        if len(pairs) > _MAX_LISTED_PAIRS:
            items.append(f"and {format_count(len(pairs) - _MAX_LISTED_PAIRS, 'more pair')}")
        return f"Near copies share their credit and hide each other: {'; '.join(items)}."

    def list_notes(self) -> list[str]:
        notes = list(self.data.reading_notes)
        if correlation_note := self.describe_correlated_pairs():
            notes.append(correlation_note)
        return notes

    def create_table(self) -> list[list[str]]:
        columns = [getattr(self, kind) for kind in self.kinds]
        entries = list(zip(self.data.feature_names, *columns, strict=True))
        if self.noise_baseline:
            baselines = [self.noise_baseline[kind] for kind in self.kinds]
            entries.append(("(noise baseline)", *baselines))
        entries.sort(key=lambda entry: -entry[1])  # by descending permutation importance

        format_permutation = "{:.4f}".format if self.data.task.is_classification else format_number
        rows = [["Feature", *map(str.capitalize, self.kinds)]]
        for label, permutation, *impurities in entries:
            impurity_cells = [f"{impurity:.4f}" for impurity in impurities]
            rows.append([label, format_permutation(permutation), *impurity_cells])
        return rows


def _is_bagged_trees(config: ExperimentConfig, model: EnsembleMethod) -> bool:
    return model.has_out_of_bag and config.learner.is_tree


def select_importance_model(config: ExperimentConfig, name: str) -> EnsembleMethod:
    """Return the shown model called `name`. The default is the last for trees, and otherwise the first."""
    models = config.shown_models
    default_model = models[-1] if config.learner.is_tree else models[0]
    return next((model for model in models if model.name == name), default_model)


class ImportanceRun:
    """The incrementally fitted ensemble of one model, and its importances."""

    def __init__(self, cache: LRUCache, config: ExperimentConfig, model: EnsembleMethod) -> None:
        self.config = config
        self.model = model
        self.ensemble = cached.get_ensemble(cache, config.data, config.create_ensemble_config(model))
        self.data = self.ensemble.data
        self.has_trees = self.ensemble.ensemble_config.learner.is_tree
        self.is_out_of_bag = _is_bagged_trees(config, model)
        self._measure_class = OutOfBagImportance if self.is_out_of_bag else TestSetImportance
        self._measure = self._measure_class(self.ensemble, config.tree_seed)

    @classmethod
    def from_cache(cls, cache: LRUCache, config: ExperimentConfig, model: EnsembleMethod) -> ImportanceRun:
        return cache.get_or_create((cls, config, model), lambda: cls(cache, config, model))

    def fit_incrementally(self, n_trees: int) -> Iterator[float]:
        """Fit and evaluate up to `n_trees` members, and yield the fraction done."""
        return self._measure.fit_incrementally(n_trees)

    def fit_with_shadow_features(self, n_trees: int) -> Iterator[float]:
        """Fit the ensemble for the noise baseline, and yield the fraction done.

        Only trees have a baseline: uninformative features would change any other learner too much.
        """
        if not self.has_trees:
            return iter(())
        return self._shadow_measure.fit_incrementally(min(n_trees, _MAX_SHADOW_TREES))

    def create_result(self, n_trees: int) -> Importance:
        impurity, impurity_sd = self._measure.compute_mean_and_spread("impurity", n_trees)
        permutation, permutation_sd = self._measure.compute_mean_and_spread("permutation", n_trees)
        return Importance(
            config=self.config,
            data=self.data,
            model=self.model,
            trees=n_trees,
            impurity=impurity,
            impurity_sd=impurity_sd,
            permutation=permutation,
            permutation_sd=permutation_sd,
            _compute_noise_baseline=partial(self._compute_noise_baseline, n_trees),
        )

    @cached_property
    def _shadow_measure(self) -> OutOfBagImportance | TestSetImportance:
        """The importances of the same model with shadow features, and `max_features` scaled to match."""
        config = self.config
        shadow_data = _add_shadow_features(self.data, config.tree_seed)
        n_total_features = len(shadow_data.features)
        max_features = round(config.max_features * n_total_features / config.n_features)
        shadow_config = replace(config, max_features=max_features, n_features=n_total_features)
        ensemble = Ensemble(shadow_data, shadow_config.create_ensemble_config(self.model))
        return self._measure_class(ensemble, config.tree_seed, first_feature=config.n_features)

    def _compute_noise_baseline(self, n_trees: int) -> dict[str, float]:
        """Return the largest importance of a shadow feature, by kind. It is empty without trees."""
        if not self.has_trees:
            return {}
        for _ in self.fit_with_shadow_features(n_trees):
            pass
        n_trees = min(n_trees, _MAX_SHADOW_TREES)
        n_features = self.config.n_features
        permutation, _ = self._shadow_measure.compute_mean_and_spread("permutation", n_trees)
        impurity, _ = self._shadow_measure.compute_mean_and_spread("impurity", n_trees)
        # Shadow features dilute importance. Scale impurity importance by n_total / n_features, and
        # permutation importance, which is sampling error here, by its square root.
        dilution = len(self._shadow_measure.ensemble.data.features) / n_features
        return {
            "permutation": float(np.abs(permutation[n_features:]).max() * np.sqrt(dilution)),
            "impurity": min(1.0, float(impurity[n_features:].max() * dilution)),
        }

    def compute_partial_dependence(self, feature_index: int, n_trees: int) -> tuple[Array, Array]:
        """Return a grid of the feature's values, and the mean predictions, of shape (n_outputs, n_values)."""
        train = self.data.train
        column = train.X[:, feature_index]
        is_missing = np.isnan(column)
        if self.data.features[feature_index].levels and not is_missing.all():
            values = np.unique(column[~is_missing])
        else:
            values = create_dependence_grid(column)
        # Encode each value by looking up a training row that has it.
        row_indices = column.argsort()[np.sort(column).searchsorted(values)]
        encoded_values = train.inputs[row_indices, feature_index]

        max_points = _MAX_DEPENDENCE_VALUES // self.config.n_features
        n_points = limit_point_count(self.ensemble, n_trees, max_points)
        max_rows = np.clip(n_points // len(values), _MIN_DEPENDENCE_ROWS, _MAX_DEPENDENCE_ROWS)
        background = train.inputs[:max_rows]
        X = background.repeat(len(values), axis=0)
        X[:, feature_index] = np.tile(encoded_values, len(background))
        predictions = np.reshape(self.ensemble.predict(n_trees, X), (-1, len(background), len(values)))
        return values, predictions.mean(axis=1)

    @property
    def dependencies(self) -> list[Ensemble]:
        if "_shadow_measure" in vars(self):  # reading the cached property would create it
            return [self.ensemble, self._shadow_measure.ensemble]
        return [self.ensemble]

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_TREE_AND_FEATURE * len(self.ensemble.members) * self.config.n_features


def _add_shadow_features(data: Dataset, seed: int) -> Dataset:
    """Append permuted copies of some features, which are uninformative by construction."""
    rng = RandomStream.SHADOW_FEATURES.create_generator(seed)
    n_features = len(data.features)
    n_shadow_features = max(_MIN_SHADOW_FEATURES, n_features // 3)
    # Copy features evenly from the highest cardinality, which impurity importance favors, to the lowest.
    cardinalities = np.array([len(np.unique(column)) for column in data.train.inputs.T])
    by_cardinality = np.argsort(-cardinalities, kind="stable")
    copied_indices = by_cardinality[np.arange(n_shadow_features) * n_features // n_shadow_features]

    def extend_sample(sample: Sample) -> Sample:
        shadow_X = rng.permuted(sample.inputs[:, copied_indices], axis=0)
        return Sample(np.hstack([sample.inputs, shadow_X]), sample.y, sample.groups)

    features = (*data.features, *(data.features[index] for index in copied_indices))
    return replace(data, train=extend_sample(data.train), test=extend_sample(data.test), features=features)


def get_stump_ensemble(cache: LRUCache, config: ExperimentConfig, model: EnsembleMethod) -> Ensemble:
    """Return `model` with `max_depth=1`. A stump has the root split of the full tree, and is much cheaper."""
    ensemble_config = config.create_ensemble_config(model)
    stump_learner = replace(cast(TreeLearner, ensemble_config.learner), max_depth=1)
    return cached.get_ensemble(cache, config.data, replace(ensemble_config, learner=stump_learner))


def compute_root_frequencies(ensemble: Ensemble, n_trees: int) -> Array:
    """Return, for each feature, the fraction of the first `n_trees` trees whose root splits on it."""
    root_features = np.array([cast(FittedTree, tree).feature[0] for tree in ensemble.members[:n_trees]])
    has_split = root_features >= 0
    return np.bincount(root_features[has_split], minlength=len(ensemble.data.features)) / len(root_features)
