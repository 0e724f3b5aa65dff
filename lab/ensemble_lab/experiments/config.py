"""The frozen, hashable configuration of an experiment. Equal configurations give equal results."""

import math
from dataclasses import dataclass
from typing import Any

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.datasets.definition import DataConfig, DatasetDefinition, DatasetInfo
from ensemble_lab.datasets.registry import DATASETS, N_TEST_POINTS, TABLE, get_dataset_info
from ensemble_lab.datasets.simulation import Simulation
from ensemble_lab.datasets.table import Table
from ensemble_lab.ensemble.base import EnsembleConfig
from ensemble_lab.ensemble.methods import EnsembleMethod, EnsembleParams, select_distinct_models
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.estimators.base import Learner
from ensemble_lab.exceptions import InputError
from ensemble_lab.parameters import Settings

UserData = Table | Simulation | None

# Members that take less time than this are fitted in excess of the requested number.
_MAX_CHEAP_MEMBER_SECONDS = 0.02
_MAX_CHEAP_TREE_SECONDS = 0.1
_LARGE_TABLE_ROWS = 10_000
_MIN_ROUNDED_TREE_COUNT = 60
_MIN_MEMBERS_FOR_CORRELATION = 2
# `trees` is not part of a config, and the others have fields of their own.
_COMMON_METHOD_KEYS = {"trees", "tree_seed", "max_features"}


@dataclass(frozen=True)
class ExperimentConfig:
    """The data and the models. The numbers of trees and replicates are passed to a run separately."""

    data: DataConfig
    learner: Learner
    models: tuple[EnsembleMethod, ...]
    max_features: int
    n_features: int
    tree_seed: int
    method_parameters: tuple[tuple[str, Any], ...]  # see `EnsembleParams.parameters`

    @property
    def dataset(self) -> DatasetDefinition:
        return DATASETS[self.data.name]

    @property
    def ensemble_params(self) -> EnsembleParams:
        return EnsembleParams(self.max_features, self.n_features, self.tree_seed, self.method_parameters)

    def create_ensemble_config(self, model: EnsembleMethod) -> EnsembleConfig:
        return model.create_config(self.learner, self.ensemble_params)

    @property
    def shown_models(self) -> tuple[EnsembleMethod, ...]:
        """The models that differ from one another with this learner and this number of features."""
        return select_distinct_models(self.models, self.learner.is_tree, self.n_features)

    @property
    def listed_models(self) -> tuple[EnsembleMethod, ...]:
        """The models of a printed table, whose rows do not depend on the number of features."""
        return select_distinct_models(self.models, self.learner.is_tree)

    @property
    def ensemble_models(self) -> tuple[EnsembleMethod, ...]:
        return tuple(model for model in self.models if model.is_ensemble)

    @property
    def averaging_models(self) -> tuple[EnsembleMethod, ...]:
        return tuple(model for model in self.models if model.is_average)

    def get_reference_model(self, model: EnsembleMethod) -> EnsembleMethod:
        """Return the model to compare `model` with: the last bagged one before it, else its predecessor."""
        earlier_models = self.models[: self.models.index(model)]
        candidates = select_distinct_models(earlier_models, self.learner.is_tree, self.n_features)
        bagged_models = [candidate for candidate in candidates if candidate.has_out_of_bag]
        return bagged_models[-1] if bagged_models else candidates[-1]

    @property
    def member_noun(self) -> str:
        """The noun for an ensemble member, such as "tree", or "model" if the ensembles differ in it."""
        nouns = {self.create_ensemble_config(model).learner.noun for model in self.ensemble_models}
        if not nouns:
            return self.learner.noun
        return nouns.pop() if len(nouns) == 1 else "model"

    def describe_model(self, model: EnsembleMethod, n_trees: int) -> str:
        """Describe `model` and, for an ensemble, any tree or sample size that is not the default."""
        learner = self.learner
        clauses = [model.describe(learner, n_trees, self.ensemble_params)]
        is_tree_ensemble = model.is_ensemble and model.uses_learner and learner.is_tree
        if is_tree_ensemble and learner != type(learner)():
            clauses.append(learner.describe())
        max_samples = self.create_ensemble_config(model).max_samples
        if max_samples < 1:
            clauses.append(f"max samples {max_samples:g}")
        return "; ".join(clauses)

    def count_members_to_fit(self, n_trees: int, data: Dataset) -> int:
        """Return `n_trees`, rounded up if members are cheap to fit, and enough to estimate a correlation."""
        n_rows = len(data.train)
        max_seconds = _MAX_CHEAP_TREE_SECONDS if self.learner.is_tree else _MAX_CHEAP_MEMBER_SECONDS
        member_seconds = EnsembleConfig(self.learner).estimate_member_seconds(data, N_TEST_POINTS)
        is_tree_on_large_table = self.learner.is_tree and n_rows > _LARGE_TABLE_ROWS
        if is_tree_on_large_table or member_seconds < max_seconds:
            return round_up_tree_count(n_trees, n_rows)
        return max(n_trees, _MIN_MEMBERS_FOR_CORRELATION)


def create_data_config(settings: Settings, user_data: UserData = None) -> DataConfig:
    """Select the settings that determine the data. `user_data` takes precedence over `settings.dataset`."""
    name = settings.dataset if user_data is None else TABLE.name
    definition = DATASETS[name]
    split_keys = [key for key in ("test_size", "split") if key in definition.settings]
    split_settings = {key: getattr(settings, key) for key in split_keys}
    return DataConfig(
        name=name,
        n=settings.n,
        noise=settings.noise,
        features=settings.features,
        extra=settings.extra,
        seed=settings.seed,
        map_features=(settings.map_x, settings.map_y),
        only_mapped=settings.only_mapped,
        points=settings.points if "points" in definition.settings else "",
        table=user_data if isinstance(user_data, Table) else None,
        parameters=tuple((key, getattr(settings, key)) for key in definition.parameter_keys),
        simulation=user_data if isinstance(user_data, Simulation) else None,
        **split_settings,
    )


def get_default_max_features(info: DatasetInfo) -> int:
    """Return Breiman's default: sqrt(n_features) for classification, and n_features / 3 for regression."""
    if info.task.is_classification:
        return max(1, math.isqrt(info.n_features))
    return max(1, info.n_features // 3)


def create_experiment_config(settings: Settings, user_data: UserData = None) -> ExperimentConfig:
    """Resolve `settings` for their data. Raise InputError if the learner or `max_features` does not fit."""
    data_config = create_data_config(settings, user_data)
    info = get_dataset_info(data_config)
    learner = settings.chosen_learner
    max_features = settings.max_features or get_default_max_features(info)
    if max_features > info.n_features:
        raise InputError(
            f"max_features is {max_features}, but this data has only {info.n_features} to choose from."
        )
    if incompatibility := learner.find_incompatibility(info):
        raise InputError(incompatibility)
    return ExperimentConfig(
        data=data_config,
        learner=learner,
        models=settings.chosen_models,
        max_features=max_features,
        n_features=info.n_features,
        tree_seed=settings.tree_seed,
        method_parameters=get_method_parameters(settings),
    )


def get_method_parameters(settings: Settings) -> tuple[tuple[str, Any], ...]:
    """Return the settings that the ensemble methods declare, as `EnsembleParams.parameters`."""
    keys = {key for model in MODELS.values() for key in model.settings} - _COMMON_METHOD_KEYS
    return tuple((key, getattr(settings, key)) for key in sorted(keys))


def round_up_tree_count(n_trees: int, n_rows: int) -> int:
    """Round `n_trees` up, so that a small increase needs no fitting. Large tables are rounded up less."""
    if n_rows > _LARGE_TABLE_ROWS:
        return math.ceil(n_trees / 10) * 10
    if n_trees <= _MIN_ROUNDED_TREE_COUNT:
        return _MIN_ROUNDED_TREE_COUNT
    return math.ceil(n_trees / 100) * 100
