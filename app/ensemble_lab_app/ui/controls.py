"""Build controls from the declared settings, as native form elements that support keyboard and touch."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from markupsafe import Markup

from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab.ensemble.methods import SINGLE
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.experiments.grow import get_sample_size
from ensemble_lab.parameter_parsing import format_setting
from ensemble_lab.plotting.builders.labels import get_parameter_label
from ensemble_lab.utils.setting import Choice, Number, Section
from ensemble_lab_app.assets import TEMPLATES
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.settings.limits import get_max_members
from ensemble_lab_app.settings.pins import add_shown_pins
from ensemble_lab_app.settings.validation import ResolvedSettings


@dataclass(frozen=True)
class Control:
    """The values from which a macro in controls.html renders one control."""

    kind: str  # the macro in controls.html that renders it
    key: str
    label: str
    value: Any = None
    text: str = ""  # the value as it is displayed and read out
    caption: str = ""
    scale: tuple[float, float, float] = (0, 1, 1)  # minimum, maximum and step
    stops: tuple[str, ...] = ()  # the value at each position of an unevenly spaced slider
    thumbnail_options: tuple[str, ...] = ()  # the datasets that have a thumbnail
    options: tuple[tuple[str, str], ...] = ()  # value and label
    pressed: tuple[bool, ...] = ()  # the state of each button in a row


def render_control(control: Control) -> Markup:
    """Render `control`. A menu may name an upload's columns, so it bypasses the cache that clients share."""
    return _render_macro(control) if control.options else _render_cached_macro(control)


def _render_macro(control: Control) -> Markup:
    macro = getattr(TEMPLATES.get_template("controls.html").module, control.kind)
    return Markup(macro(control))


_render_cached_macro = lru_cache(maxsize=2048)(_render_macro)


def list_section_keys(resolved: ResolvedSettings) -> dict[Section, list[str]]:
    """Return the keys of the sidebar's applicable controls, in order, by section."""
    keys_by_section: dict[Section, list[str]] = {section: [] for section in Section}
    for key, setting in sorted(PageSettings.schema.items(), key=lambda item: item[1].position):
        section = setting.get_section(resolved) if setting.get_section else setting.section
        if section and resolved.is_applicable(key):
            keys_by_section[section].append(key)
    return keys_by_section


def get_control_label(resolved: ResolvedSettings, key: str) -> str:
    setting = PageSettings.schema[key]
    return setting.get_label(resolved) if setting.get_label else setting.label


def create_control(resolved: ResolvedSettings, initial_settings: PageSettings, key: str) -> Control:
    """Create a setting's control. A slider always has a stop at the value in `initial_settings`."""
    setting = PageSettings.schema[key]
    value = getattr(resolved.settings, key)
    caption = setting.get_help(resolved) if setting.get_help else setting.help
    control = Control(
        setting.control, key, get_control_label(resolved, key), value, format_setting(key, value), caption
    )
    build_control = CONTROL_BUILDERS[setting.control]
    return build_control(control, setting, resolved, getattr(initial_settings, key))


def _build_switch(control: Control, *_: Any) -> Control:
    return control


def _build_reseed_button(control: Control, *_: Any) -> Control:
    return Control("button", control.key, control.label, caption=control.caption)


def _build_menu(control: Control, setting: Choice, resolved: ResolvedSettings, _initial: str) -> Control:
    options = tuple((name, setting.get_option_label(name)) for name in resolved.get_options(control.key))
    return replace(control, options=options)


def _build_feature_menu(
    control: Control, _setting: Any, resolved: ResolvedSettings, _initial: str
) -> Control:
    options = [(name, name) for name in resolved.info.feature_names]
    return replace(control, kind="menu", options=(("", "(most useful)"), *options))


def _build_sweep_menu(control: Control, _setting: Any, resolved: ResolvedSettings, _initial: str) -> Control:
    options = tuple((key, get_parameter_label(key)) for key in resolved.get_options(control.key))
    return replace(control, kind="menu", options=options)


def _build_pin_buttons(control: Control, _setting: Any, resolved: ResolvedSettings, _initial: str) -> Control:
    """Set `value` to the pins after the button is pressed. `text` holds the current pins."""
    return replace(control, value=add_shown_pins(resolved.settings, resolved.models))


def _build_model_toggles(
    control: Control, _setting: Any, resolved: ResolvedSettings, _initial: str
) -> Control:
    """Give each button the `models` value that pressing it sets. The last model cannot be turned off."""
    selected = {model.name for model in resolved.settings.chosen_models}
    available_names = resolved.get_options(control.key)
    options = []
    for name in available_names:
        toggled = selected ^ {name}
        if toggled.isdisjoint(available_names):
            toggled = selected
        if name == SINGLE.name and not resolved.learner.is_tree:
            title = "One alone"
        else:
            title = MODELS[name].format_short_title(resolved.learner)
        value = ",".join(model_name for model_name in MODELS if model_name in toggled)
        options.append((value, title))
    pressed = tuple(name in selected for name in available_names)
    return replace(control, kind="toggles", options=tuple(options), pressed=pressed)


def _build_dataset_picker(
    control: Control, _setting: Any, resolved: ResolvedSettings, _initial: str
) -> Control:
    """Set `caption` to the dialog whose button is pressed, and `stops` to the datasets in the menu."""
    datasets = [dataset for dataset in DATASETS.values() if not (dataset.is_drawn or dataset.is_uploaded)]
    dialog = ""
    if resolved.dataset.is_uploaded:
        dialog = "table"
    elif resolved.dataset.is_drawn:
        dialog = "draw"
    return replace(
        control,
        text=resolved.dataset.label,
        caption=dialog,
        thumbnail_options=tuple(dataset.name for dataset in datasets if dataset.thumbnail is not None),
        stops=tuple(dataset.name for dataset in datasets if dataset.thumbnail is None),
    )


def _build_slider(
    control: Control, setting: Number, resolved: ResolvedSettings, initial: float | None
) -> Control:
    value = control.value
    if setting.stops:
        return _set_stops(control, [*setting.stops, value, initial])
    minimum, maximum = setting.get_page_bounds()
    if setting.get_maximum:
        maximum = setting.get_maximum(resolved)
    has_two_decimals = isinstance(value, float) and value == round(value, 2)
    text = f"{value:.2f}" if has_two_decimals else f"{value:.4g}"
    return replace(control, text=text, scale=(minimum, maximum or 0, setting.step))


def _build_index_slider(
    control: Control, setting: Number, resolved: ResolvedSettings, _initial: int | None
) -> Control:
    """Build a slider that displays "3 of 8". A value of None is the automatic `max_features`."""
    assert setting.get_maximum is not None
    maximum = setting.get_maximum(resolved)
    value = min(control.value or resolved.default_max_features, maximum)
    return replace(
        control, kind="slider", value=value, text=f"{value:,} of {maximum:,}", scale=(1, maximum, 1)
    )


def _build_ensemble_size_slider(
    control: Control, setting: Number, resolved: ResolvedSettings, initial: int
) -> Control:
    """Build a slider whose stops end at the largest ensemble that the page will fit."""
    limit = get_max_members(resolved.settings, resolved.info)
    requested_sizes = (*setting.stops, control.value, initial)
    return _set_stops(control, [min(size or 1, limit) for size in requested_sizes])


def _build_sample_size_slider(
    control: Control, setting: Number, resolved: ResolvedSettings, _initial: int
) -> Control:
    """Build a slider whose stops end at the table's size. The value 0 selects the default size."""
    requested_sizes = (*setting.stops, 0, control.value)
    stops = [get_sample_size(int(size or 0), resolved.settings, resolved.info) for size in requested_sizes]
    value = get_sample_size(control.value, resolved.settings, resolved.info)
    return _set_stops(replace(control, value=value), stops)


def _set_stops(control: Control, stops: Iterable[float | None]) -> Control:
    """Return a slider whose positions are the distinct `stops`. None, for no limit, comes last."""
    sorted_stops = sorted(set(stops), key=lambda stop: math.inf if stop is None else stop)
    return replace(
        control,
        kind="slider",
        value=sorted_stops.index(control.value),
        text="no limit" if control.value is None else f"{control.value:,g}",
        scale=(0, len(sorted_stops) - 1, 1),
        stops=tuple(format_setting(control.key, stop) for stop in sorted_stops),
    )


# Keyed by `Setting.control`. A builder completes a Control from the setting's declaration, the resolved
# settings and the setting's initial value.
CONTROL_BUILDERS: dict[str, Callable[[Control, Any, ResolvedSettings, Any], Control]] = {
    "slider": _build_slider,
    "switch": _build_switch,
    "menu": _build_menu,
    "features": _build_feature_menu,
    "index": _build_index_slider,
    "reseed": _build_reseed_button,
    "datasets": _build_dataset_picker,
    "models": _build_model_toggles,
    "ensemble_size": _build_ensemble_size_slider,
    "sample_size": _build_sample_size_slider,
    "sweep": _build_sweep_menu,
    "pins": _build_pin_buttons,
    "pen": _build_menu,
}
