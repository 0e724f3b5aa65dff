"""Pinned curves on Compare's chart: the run that each needs, and its label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ensemble_lab.datasets.registry import get_dataset_info
from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.experiments.compare import CompareRun
from ensemble_lab.experiments.config import ExperimentConfig, create_experiment_config
from ensemble_lab.parameter_parsing import format_setting
from ensemble_lab.plotting.builders.labels import get_ensemble_labels
from ensemble_lab.plotting.curves import Series
from ensemble_lab_app.settings import PageSettings, get_setting_label
from ensemble_lab_app.settings.limits import get_max_members
from ensemble_lab_app.settings.pins import apply_pin, list_affecting_keys, read_pins
from ensemble_lab_app.views.common.view_model import TaskContext

_DASHES = ("dashed", "dashdot", "dotted", "dotdash")
_MAX_LABEL_SETTINGS = 2
_SHORT_LABELS = {
    "max_features": "m =",
    "n": "n =",
    "k": "k =",
    "C": "C =",
    "boost_depth": "depth",
    "learning_rate": "rate",
}


@dataclass(frozen=True)
class PinnedRun:
    model: EnsembleMethod
    run: CompareRun
    tree_count: int
    pinned_settings: dict[str, str]  # as text, those that differ from the page's
    live_settings: dict[str, str]  # as text, the page's values of the same keys


def create_pinned_runs(
    context: TaskContext, settings: PageSettings, config: ExperimentConfig, tree_count: int
) -> list[PinnedRun]:
    """Return a run for each pin, except one that equals a curve already on the chart."""
    drawn_curves = {(config.data, config.create_ensemble_config(model)) for model in config.ensemble_models}
    runs = []
    for pin in read_pins(settings.pins):
        pin_settings = apply_pin(pin, settings, context.table)
        pin_config = replace(create_experiment_config(pin_settings, context.table), models=(pin.model,))
        curve = (pin_config.data, pin_config.create_ensemble_config(pin.model))
        if curve in drawn_curves:
            continue
        drawn_curves.add(curve)
        pinned = _format_settings(pin_settings, pin_config, pin.model)
        live = _format_settings(settings, config, pin.model)
        pinned = {key: text for key, text in pinned.items() if text != live.get(key)}
        live = {key: live[key] for key in pinned if key in live}
        pin_tree_count = min(tree_count, get_max_members(pin_settings, get_dataset_info(pin_config.data)))
        run = CompareRun.from_cache(context.cache, pin_config)
        runs.append(PinnedRun(pin.model, run, pin_tree_count, pinned, live))
    return runs


def _format_settings(
    settings: PageSettings, config: ExperimentConfig, model: EnsembleMethod
) -> dict[str, str]:
    """Return a text such as "m = 2" for each setting that affects `model`, by key."""
    texts = {}
    for key in list_affecting_keys(settings, model):
        value = config.max_features if key == "max_features" else getattr(settings, key)
        label = _SHORT_LABELS.get(key) or get_setting_label(key).lower()
        texts[key] = f"{label} {format_setting(key, value)}"
    return texts


def create_pinned_series(config: ExperimentConfig, pins: Sequence[PinnedRun]) -> list[Series]:
    all_series = []
    for index, pin in enumerate(pins):
        scores = pin.run.create_result(pin.tree_count).curves[pin.model.name].test
        name = f"{pin.model.name} pin {index + 1}"
        sizes = np.arange(1, len(scores) + 1)
        label = _label_pin(pin, pin.model.format_short_title(config.learner))
        dash = _DASHES[index % len(_DASHES)]
        all_series.append(Series(name, sizes, scores, pin.model.color, label, dash, 2))
    return all_series


def _label_pin(pin: PinnedRun, model_name: str) -> str:
    """Name the settings that differ. A different learner implies its own settings, which are omitted."""
    settings = pin.pinned_settings
    texts = [settings["learner"]] if "learner" in settings else list(settings.values())
    if len(texts) > _MAX_LABEL_SETTINGS:
        texts = [*texts[:_MAX_LABEL_SETTINGS], "…"]
    return ", ".join([model_name, *texts])


def label_live_curves(config: ExperimentConfig, pins: Sequence[PinnedRun]) -> dict[EnsembleMethod, str]:
    """Label each ensemble's curve with its values of the settings in which its pins differ."""
    labels = {}
    for model, label in get_ensemble_labels(config).items():
        texts = {key: text for pin in pins if pin.model == model for key, text in pin.live_settings.items()}
        labels[model] = ", ".join([label, *list(texts.values())[:_MAX_LABEL_SETTINGS]])
    return labels
