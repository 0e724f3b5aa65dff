"""Resolves requested settings against the data and the view, and decides which of them apply."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ensemble_lab.datasets.definition import DataConfig, DatasetDefinition, DatasetInfo
from ensemble_lab.datasets.registry import DATASETS, get_dataset_info
from ensemble_lab.datasets.table import Table
from ensemble_lab.ensemble.bagging import BAGGING
from ensemble_lab.ensemble.methods import EnsembleMethod, select_distinct_models
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.estimators.base import Learner
from ensemble_lab.exceptions import InputError
from ensemble_lab.experiments.config import create_data_config, get_default_max_features
from ensemble_lab.experiments.replication.variants import create_variants
from ensemble_lab.parameter_parsing import Notice, Values
from ensemble_lab.parameters import Settings
from ensemble_lab.utils.setting import Choice, Declarations
from ensemble_lab_app.settings.coercion import Coercion
from ensemble_lab_app.settings.limits import check_cost
from ensemble_lab_app.settings.parameters import PageSettings, split_names
from ensemble_lab_app.settings.pins import apply_pin, read_pins
from ensemble_lab_app.settings.sweeps import parse_sweep_values

NO_TABLE_MESSAGE = Notice(
    "A link cannot carry an uploaded table.", "Choose “Your table” and drop the file again."
)


@dataclass(frozen=True, kw_only=True)
class ViewInfo:
    """The part of a view's definition that settings depend on."""

    name: str
    label: str
    call: str  # the `ensemble_lab` function that returns its numbers
    groups: Mapping[str, str]  # the names that `cards=` accepts, with their labels
    settings: Declarations = field(default_factory=dict)  # its own settings
    arguments: tuple[str, ...] = ()  # the keys of those that `call` also takes
    # By key, a condition that replaces the usual rule for whether that setting applies.
    applicability: Mapping[str, Callable[[ResolvedSettings], bool]] = field(default_factory=dict)
    has_map: bool = False  # it plots the data over `map_x` and `map_y`
    refits: bool = False  # it refits the models on `replicates` training sets
    trees_only: bool = False
    grows_own_tree: bool = False  # it grows a single tree of its own, and ignores `models`
    shows_model: Callable[[EnsembleMethod], bool] = lambda _: True  # filters the selected models
    needs_ensemble: Callable[[str], bool] = lambda _: False  # receives the value of `cards`
    slides: tuple[str, ...] = ()  # the cards that it presents together, if not each group alone
    # The groups that it shows only when named, with the keys that do not affect each (None: the engine's).
    animations: Mapping[str, tuple[str, ...] | None] = field(default_factory=dict)
    preset: Mapping[str, Any] = field(default_factory=dict)  # the preset applied when its tab is selected


@dataclass(frozen=True)
class ResolvedSettings:
    """Settings that are consistent with each other, the data and the view. It implements `Page`."""

    settings: PageSettings
    view: ViewInfo
    data_config: DataConfig
    info: DatasetInfo

    @property
    def dataset(self) -> DatasetDefinition:
        return DATASETS[self.settings.dataset]

    @cached_property
    def learner(self) -> Learner:
        return self.settings.chosen_learner

    @cached_property
    def models(self) -> list[EnsembleMethod]:
        """The selected models that the view shows."""
        selected = select_distinct_models(
            self.settings.chosen_models, self.learner.is_tree, self.info.n_features
        )
        return [model for model in selected if self.view.shows_model(model)] or list(selected)

    @property
    def uses_learner(self) -> bool:
        return self.view.grows_own_tree or any(model.uses_learner for model in self.models)

    @property
    def default_max_features(self) -> int:
        """The value that `max_features=auto` stands for."""
        return self.info.n_features if self.view.grows_own_tree else get_default_max_features(self.info)

    def get_options(self, key: str) -> list[str]:
        """Return the options that a menu offers on this page."""
        setting = PageSettings.schema[key]
        if setting.get_options:
            return setting.get_options(self)
        assert isinstance(setting, Choice)
        return list(setting.options)

    def is_applicable(self, key: str) -> bool:
        """Return whether a setting affects what is on screen. A part of the page, such as "tabs", does."""
        setting = PageSettings.schema.get(key)
        if setting is None:
            return True
        if key in self._keys_unused_by_animations:
            return False
        if key in self.view.applicability:
            return self.view.applicability[key](self)
        if key in self._keys_of_unselected_definitions:
            return False
        return setting.applies is None or setting.applies(self)

    def has_control(self, key: str) -> bool:
        """Return whether the page shows a control. A student's seed is fixed by their ID."""
        if key == "seed" and self.settings.student:
            return False
        return self.is_applicable(key) and not self.settings.is_hidden(key)

    def replace_settings(self, **changes: Any) -> ResolvedSettings:
        """Return a copy with `changes`, which must not affect the data."""
        return replace(self, settings=self.settings.replace(**changes))

    @cached_property
    def _keys_of_unselected_definitions(self) -> frozenset[str]:
        selected = [self.view.settings, self.dataset.settings]
        if self.uses_learner:
            selected.append(self.learner.settings)
        if not self.view.grows_own_tree:
            selected += [model.settings for model in self.models]
        return PageSettings.schema.owned_keys.difference(*selected)

    @cached_property
    def _keys_unused_by_animations(self) -> set[str]:
        """If only animations are shown, the keys that affect none of them."""
        unused_by_card = [self.view.animations.get(name, ()) for name in split_names(self.settings.cards)]
        key_sets = [set(Settings.schema if keys is None else keys) for keys in unused_by_card]
        return set.intersection(*key_sets) if key_sets else set()


@dataclass(frozen=True)
class Resolution:
    requested_settings: PageSettings  # what the link holds
    resolved: ResolvedSettings  # what is shown, which differs while a requested value is unavailable
    corrections: dict[str, Notice]  # by key, the values that were corrected permanently
    persistent_notices: tuple[Notice, ...]  # why `resolved` differs from `requested_settings`


def resolve_settings(requested: PageSettings, view: ViewInfo, table: Table | None) -> Resolution:
    defaults = PageSettings.schema.defaults
    if not DATASETS[requested.dataset].is_uploaded:
        table = None
    elif table is None:
        fallback = resolve_settings(requested.replace(**get_dataset_changes(defaults["dataset"])), view, None)
        return Resolution(requested, fallback.resolved, {}, (NO_TABLE_MESSAGE,))

    coercion = Coercion(requested, table, view.groups)
    settings = coercion.settings
    resolved = ResolvedSettings(settings, view, create_data_config(settings, table), coercion.info)
    notices = []
    if view.trees_only and not resolved.learner.is_tree:
        notices.append(Notice(f"This view has no place for {resolved.learner.noun}s.", "It shows trees."))
        resolved = resolved.replace_settings(learner=defaults["learner"], estimator=None)
    if settings.present and not settings.cards and not settings.lesson:
        first_slide = next(iter(view.slides or view.groups))
        resolved = resolved.replace_settings(cards=first_slide)
    has_ensemble = any(model.is_ensemble and view.shows_model(model) for model in resolved.models)
    if view.needs_ensemble(resolved.settings.cards) and not has_ensemble:
        notices.append(Notice("This view needs a bagged ensemble.", "It adds bagging to the models."))
        model_names = {*split_names(settings.models), BAGGING.name}
        resolved = resolved.replace_settings(models=",".join(name for name in MODELS if name in model_names))
    resolved, pin_notices = _drop_invalid_pins(resolved)
    resolved = _select_menu_fallbacks(resolved)
    resolved, sweep_notices = _drop_invalid_sweep_values(resolved)
    return Resolution(settings, resolved, coercion.notices, (*notices, *pin_notices, *sweep_notices))


def get_dataset_changes(name: str) -> Values:
    """Return the changes that select a dataset, and reset what refers to the last one's rows and columns."""
    schema = PageSettings.schema
    defaults = {key: setting.default for key, setting in schema.items() if setting.resets_with_dataset}
    return defaults | {"dataset": name}


def has_same_noise_scale(dataset: str, other_dataset: str) -> bool:
    """Return whether a value of `noise` can carry over from one dataset to the other."""
    return DATASETS[dataset].max_noise == DATASETS[other_dataset].max_noise


def _select_menu_fallbacks(resolved: ResolvedSettings) -> ResolvedSettings:
    """Replace each menu's value with one of its options, if it is not among them."""
    for key, setting in PageSettings.schema.items():
        if isinstance(setting, Choice) and setting.get_fallback:
            options = resolved.get_options(key)
            if options and getattr(resolved.settings, key) not in options:
                resolved = resolved.replace_settings(**{key: setting.get_fallback(resolved, options)})
    options = resolved.get_options("sweep")  # these depend on sweep_model
    if resolved.settings.sweep not in options:
        resolved = resolved.replace_settings(sweep=next(iter(options), ""), sweep_values="")
    return resolved


def _drop_invalid_pins(resolved: ResolvedSettings) -> tuple[ResolvedSettings, list[Notice]]:
    """Hide the pins that cannot be fitted on this dataset. They stay in the link."""
    if not resolved.is_applicable("pins"):
        return resolved, []
    valid_pins, notices = [], []
    for pin in read_pins(resolved.settings.pins):
        try:
            pinned_settings = apply_pin(pin, resolved.settings, resolved.data_config.table)
            check_cost(
                pinned_settings,
                get_dataset_info(create_data_config(pinned_settings, resolved.data_config.table)),
            )
        except InputError as error:
            notices.append(Notice(f"pins: {error}", "That pin is not drawn."))
        else:
            valid_pins.append(str(pin))
    if notices:
        resolved = resolved.replace_settings(pins="~".join(valid_pins))
    return resolved, notices


def _drop_invalid_sweep_values(resolved: ResolvedSettings) -> tuple[ResolvedSettings, list[Notice]]:
    """Use the default values if none of `sweep_values` can be fitted. A sweep skips single invalid ones."""
    settings, notices = resolved.settings, []
    for value in parse_sweep_values(settings):
        try:
            [variant] = create_variants(settings, resolved.data_config.table, settings.sweep, [value])
            check_cost(variant.settings, get_dataset_info(variant.config.data))
        except InputError as error:
            notices.append(Notice(f"sweep_values: {error}", "The sweep uses its default values."))
        else:
            return resolved, []
    if notices:
        resolved = resolved.replace_settings(sweep_values="")
    return resolved, notices[:1]
