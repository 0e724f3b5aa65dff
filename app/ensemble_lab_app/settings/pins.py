"""Pinned curves as text: `forest,max_features:4~boosting,boost_depth:1`.

A pin is an ensemble method and the values that it fixes. Every other setting follows the page.
"""

import math
from typing import NamedTuple

from ensemble_lab.datasets.registry import DATASETS, get_dataset_info
from ensemble_lab.datasets.table import Table
from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.exceptions import InputError
from ensemble_lab.experiments.config import create_data_config
from ensemble_lab.parameter_parsing import Values, format_setting, parse_query
from ensemble_lab.parameters import Settings
from ensemble_lab.utils.formatting import quote_text
from ensemble_lab_app.settings.parameters import PageSettings

MAX_PINS = 8
# Values of max_features that depend on the feature count, so that one link works with any data.
_RELATIVE_MAX_FEATURES = {"all": lambda d: d, "half": lambda d: max(1, d // 2), "sqrt": math.isqrt}


class Pin(NamedTuple):
    model: EnsembleMethod
    fixed: tuple[tuple[str, str], ...]

    def __str__(self) -> str:
        return ",".join([self.model.name, *map(":".join, self.fixed)])

    def parse_values(self, n_features: int) -> Values:
        """Parse the fixed values, for data with `d` features."""
        query = dict(self.fixed)
        if compute_count := _RELATIVE_MAX_FEATURES.get(query.get("max_features", "")):
            query["max_features"] = str(compute_count(n_features))
        values, notices = parse_query(Settings, query)
        if notices:
            raise InputError(f"In a pin, {notices[0].message}")
        return values


def is_pinnable(key: str) -> bool:
    return key in Settings.schema and Settings.schema[key].is_pinnable


def read_pins(text: str) -> list[Pin]:
    pins = []
    for pin_text in filter(None, text.split("~")):
        name, *pairs = pin_text.split(",")
        if name not in MODELS or not MODELS[name].is_ensemble:
            raise InputError(f"A pin starts with an ensemble's name, such as forest, not {quote_text(name)}.")
        fixed = tuple((key, value) for key, _, value in (pair.partition(":") for pair in pairs))
        if unknown := [key for key, _ in fixed if not is_pinnable(key)]:
            raise InputError(f"A pin cannot hold {quote_text(unknown[0])}.")
        pins.append(Pin(MODELS[name], fixed))
        pins[-1].parse_values(1)  # raises InputError for an invalid value
    if len(pins) > MAX_PINS:
        raise InputError(f"A chart holds at most {MAX_PINS} pins.")
    return pins


def apply_pin(pin: Pin, settings: PageSettings, table: Table | None) -> PageSettings:
    """Return `settings` with the pin's model and values, except those that the dataset does not use."""
    dataset_keys = {key for dataset in DATASETS.values() for key in dataset.settings}
    unused_keys = dataset_keys - set(DATASETS[settings.dataset].settings)

    def apply_values(feature_count: int) -> PageSettings:
        values = {
            key: value for key, value in pin.parse_values(feature_count).items() if key not in unused_keys
        }
        return settings.replace(**values, models=pin.model.name)

    feature_count = get_dataset_info(create_data_config(apply_values(1), table)).n_features
    pinned_settings = apply_values(feature_count)
    return pinned_settings.replace(max_features=min(feature_count, pinned_settings.max_features or 0) or None)


def list_affecting_keys(settings: PageSettings, model: EnsembleMethod) -> list[str]:
    """Return the keys of the settings that affect `model`."""
    learner_keys = ["learner", *settings.chosen_learner.settings] if model.uses_learner else []
    return [*learner_keys, *model.settings, *DATASETS[settings.dataset].settings]


def add_shown_pins(settings: PageSettings, shown: list[EnsembleMethod]) -> str:
    """Return `pins` with a pin added for each shown ensemble. Beyond MAX_PINS, the oldest are dropped."""
    pins = read_pins(settings.pins)
    for model in shown:
        if model.is_ensemble:
            keys = filter(is_pinnable, list_affecting_keys(settings, model))
            fixed = tuple((key, format_setting(key, getattr(settings, key))) for key in keys)
            pins.append(Pin(model, fixed))
    distinct_pins = list(dict.fromkeys(map(str, pins)))
    return "~".join(distinct_pins[-MAX_PINS:])
