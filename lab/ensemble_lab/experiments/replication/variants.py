"""The same experiment at several values of one setting, or of one parameter of the user's estimator."""

import math
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ensemble_lab.datasets.registry import DATASETS, load_dataset
from ensemble_lab.datasets.simulation import Simulation
from ensemble_lab.ensemble.methods import select_distinct_models
from ensemble_lab.exceptions import InputError
from ensemble_lab.experiments.config import ExperimentConfig, UserData, create_experiment_config
from ensemble_lab.parameter_parsing import create_settings
from ensemble_lab.parameters import Settings
from ensemble_lab.utils.formatting import format_list, quote_text
from ensemble_lab.utils.setting import Number

# These parameters of scikit-learn's estimators do not trade bias for variance.
_UNTUNABLE_PARAMETERS = ("random_state", "n_jobs", "verbose", "cache_size", "tol", "max_iter")
_INTEGER_CANDIDATES = (1, 2, 3, 5, 10, 20, 50)
_CANDIDATE_EXPONENTS = range(-3, 4)  # a float parameter is multiplied by these powers of 10
_ZERO_SUBSTITUTE = 0.01  # multiplied instead of a current value of 0
_MAX_LISTED_KEYS = 20


class Variant(NamedTuple):
    """The experiment at one value of the swept setting."""

    value: Any
    settings: Settings
    config: ExperimentConfig

    @property
    def trees(self) -> int:
        return int(self.settings.trees)


def has_sweep_values(key: str) -> bool:
    """Return whether `key` is a setting that declares values for a sweep."""
    return key in Settings.schema and Settings.schema[key].sweep_values is not None


def list_tradeoff_keys(settings: Settings) -> list[str]:
    """Return the keys that trade bias for variance in the selected models. The first is the default."""
    learner = settings.chosen_learner
    models = select_distinct_models(settings.chosen_models, learner.is_tree)
    keys: list[str] = []
    if any(model.uses_learner for model in models):
        keys += learner.sweeps
        estimator_parameters = _get_estimator_parameters(settings)
        keys += [name for name, value in estimator_parameters.items() if _is_tunable(name, value)]
    for model in models:
        keys += model.sweeps
    return list(dict.fromkeys(keys))


def list_sweepable_keys(settings: Settings, user_data: UserData = None) -> list[str]:
    """Return the key of every numeric setting that affects the result, except the seeds."""
    keys = list_tradeoff_keys(settings)
    for model in select_distinct_models(settings.chosen_models, settings.chosen_learner.is_tree):
        keys += filter(has_sweep_values, model.settings)
    data_keys = (
        user_data.get_settings() if isinstance(user_data, Simulation) else DATASETS[settings.dataset].settings
    )
    keys += filter(has_sweep_values, data_keys)
    return list(dict.fromkeys(keys))


def get_current_value(settings: Settings, config: ExperimentConfig, key: str) -> Any:
    estimator_parameters = _get_estimator_parameters(settings)
    if key in estimator_parameters:
        return estimator_parameters[key]
    return config.max_features if key == "max_features" else getattr(settings, key)


def list_default_values(settings: Settings, user_data: UserData, key: str) -> list[Any]:
    """Return the default values of a sweep, including the current value. None, for no limit, comes last."""
    config = create_experiment_config(settings, user_data)
    current = get_current_value(settings, config, key)
    if settings.estimator and key in settings.estimator.parameters:
        candidates = _propose_estimator_values(key, current, config)
        dataset = load_dataset(config.data)
        values: Sequence[Any] = settings.estimator.filter_valid_values(key, candidates, dataset)
    else:
        values = _get_declared_values(key, config)
    return sorted({*values, current}, key=lambda value: math.inf if value is None else value)


def create_variants(
    settings: Settings, user_data: UserData, key: str, values: Iterable[Any]
) -> list[Variant]:
    """Return one variant per value of `key`. Raise InputError if distinct values all give the same fits."""
    base_values = {name: getattr(settings, name) for name in Settings.schema.defaults}
    estimator = settings.estimator
    variants = []
    for value in values:
        if isinstance(value, np.generic):
            value = value.item()
        if estimator and key in estimator.parameters:
            variant_settings = Settings(**base_values, estimator=estimator.with_parameter(key, value))
        else:
            variant_settings = create_settings(base_values | {key: value}, estimator)
            value = getattr(variant_settings, key)
        variants.append(
            Variant(value, variant_settings, create_experiment_config(variant_settings, user_data))
        )
    has_distinct_values = len({repr(variant.value) for variant in variants}) > 1
    if has_distinct_values and len(set(map(_get_fit_key, variants))) == 1:
        models = format_list([model.name for model in settings.chosen_models])
        raise InputError(f"{quote_text(key)} cannot be swept: these values give the same fits of {models}.")
    return variants


def resolve_sweep_key(settings: Settings, key: str, user_data: UserData) -> str:
    """Return the full name of `key`. An estimator's parameter takes precedence over a setting."""
    if settings.estimator:
        full_name = settings.estimator.resolve_parameter_name(key)
        if full_name:
            return full_name
    valid_keys = list_sweepable_keys(settings, user_data)
    if key in valid_keys:
        return key
    if isinstance(Settings.schema.get(key), Number):
        problem = (
            f"cannot be swept with this data and these models: {_explain_unused(settings, key, user_data)}"
        )
    else:
        problem = "is not a numeric setting"
    alternatives = f" Choose among {format_list(valid_keys, _MAX_LISTED_KEYS)}." if valid_keys else ""
    raise InputError(f"{quote_text(key)} {problem}.{alternatives}")


def _get_fit_key(variant: Variant) -> tuple[object, ...]:
    """Return everything that the variant's results depend on."""
    ensemble_configs = tuple(map(variant.config.create_ensemble_config, variant.config.models))
    return variant.config.data, ensemble_configs, variant.trees


def _explain_unused(settings: Settings, key: str, user_data: UserData) -> str:
    """Return why the numeric setting `key` cannot be swept."""
    if not has_sweep_values(key):
        return "it changes only which random samples are drawn"
    if not any(key in definition.settings for definition in DATASETS.values()):
        name = "your estimator" if settings.estimator else f"learner={settings.learner}"
        return f"it does not affect models={settings.models} with {name}"
    if not isinstance(user_data, Simulation):
        data_label = "a table" if user_data else f"dataset={settings.dataset}"
        return f"{data_label} has no such setting"
    if key != "noise":
        return "a Simulation has no such setting"
    if user_data.first_rows.y is not None:
        return "the sampler draws y itself"
    return "the truth's probabilities draw the classes"


def _get_declared_values(key: str, config: ExperimentConfig) -> Sequence[Any]:
    values = Settings.schema[key].sweep_values or ()
    return values(config) if callable(values) else values


def _get_estimator_parameters(settings: Settings) -> dict[str, Any]:
    return settings.estimator.parameters if settings.estimator else {}


def _is_tunable(name: str, value: Any) -> bool:
    short_name = name.rpartition("__")[2]
    if short_name in _UNTUNABLE_PARAMETERS:
        return False
    if value is None:
        return short_name == "max_depth"
    return isinstance(value, Real) and not isinstance(value, bool)


def _propose_estimator_values(
    name: str, current: float | None, config: ExperimentConfig
) -> Sequence[float | None]:
    """Return values to try for a parameter of the user's estimator, which may reject some of them."""
    short_name = name.rpartition("__")[2]
    if short_name in ("max_depth", "degree"):
        return _get_declared_values(short_name, config)
    if isinstance(current, float):
        base_value = current or _ZERO_SUBSTITUTE
        return [float(f"{base_value * 10.0**exponent:.3g}") for exponent in _CANDIDATE_EXPONENTS]
    return _INTEGER_CANDIDATES
