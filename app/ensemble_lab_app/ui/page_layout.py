"""Render the page around the view (header, sidebar and controls) as slots: named HTML fragments."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any

from markupsafe import Markup

from ensemble_lab.reading import Limits
from ensemble_lab.utils.setting import Section
from ensemble_lab_app.assets import bundle_styles, render_macro, render_template
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.settings.validation import ResolvedSettings
from ensemble_lab_app.ui import controls
from ensemble_lab_app.ui.thumbnails import create_thumbnail_styles
from ensemble_lab_app.views import VIEWS
from ensemble_lab_app.views.common.playback import Playback

_SECONDARY_CONTROL_WRAPPER = Markup('<div class="minor">{}</div>')
_PAGE_CONTROLS = ("tabs", "lessons", "share", "present", "reset")
_INTRODUCTORY_LESSON = "core"
_BYTES_PER_MEGABYTE = 2**20


def get_mount_options(include_thumbnails: bool = True) -> dict[str, Any]:
    """Return the options that `mount` in static/js/lab.js needs before the first message."""
    styles = bundle_styles()
    if include_thumbnails:
        styles += create_thumbnail_styles()
    return {
        "styles": styles,
        "shell": str(render_template("shell.html")),
        "maxBytes": Limits().megabytes * _BYTES_PER_MEGABYTE,
    }


def render_control_slots(
    resolved: ResolvedSettings,
    initial_settings: PageSettings,
    keys: Iterable[str],
    primary_keys: Collection[str] | None,
) -> dict[str, Markup]:
    """Render a slot for each of `keys`. The slot of a hidden or inapplicable control is empty."""
    slots = {}
    for key in keys:
        html = Markup()
        if resolved.has_control(key):
            control = controls.create_control(resolved, initial_settings, key)
            html = _wrap_if_secondary(controls.render_control(control), key, primary_keys)
        slots[f"control-{key}"] = html
    return slots


def render_player_slots(
    resolved: ResolvedSettings,
    playbacks: Mapping[str, Playback],
    playing_key: str,
    primary_keys: Collection[str] | None,
) -> dict[str, Markup]:
    """Render the buttons of each playback. `playing_key` is the setting that is being animated, if any."""
    slots = {}
    for key, playback in playbacks.items():
        html = Markup()
        if resolved.has_control("play"):
            buttons = render_macro("player", playback, key == playing_key)
            html = _wrap_if_secondary(buttons, "play", primary_keys)
        slots[f"play-{key}"] = html
    return slots


def _wrap_if_secondary(html: Markup, key: str, primary_keys: Collection[str] | None) -> Markup:
    """Wrap a control that is not in `primary_keys`, so that small screens can collapse it.

    If `primary_keys` is None, every control is primary.
    """
    is_primary = primary_keys is None or key in primary_keys
    return html if is_primary else _SECONDARY_CONTROL_WRAPPER.format(html)


def render_layout_slots(
    resolved: ResolvedSettings,
    initial_settings: PageSettings,
    step_keys: Collection[str] | None,
    free_keys: Collection[str] = (),
    card_keys: Collection[str] = (),
) -> dict[str, Markup]:
    """Render the header, the sidebar with its controls, the introduction and the animation buttons.

    The controls that a lesson step lists (`step_keys`) or that its challenge lets the student change
    (`free_keys`) are never collapsed. If `step_keys` is None, the settings declared as primary replace it.
    The sidebar omits `card_keys`, whose controls are on the cards.
    """
    if step_keys is None:
        step_keys = PageSettings.schema.select_keys(lambda setting: setting.is_primary)
    primary_keys = {*free_keys, *step_keys}
    section_keys = {
        section: tuple(key for key in keys if resolved.has_control(key) and key not in card_keys)
        for section, keys in controls.list_section_keys(resolved).items()
    }
    # The "More" section starts collapsed, so its primary controls move to the "Models" section.
    more_keys = section_keys[Section.MORE]
    section_keys[Section.MODELS] += tuple(key for key in more_keys if key in primary_keys)
    section_keys[Section.MORE] = tuple(key for key in more_keys if key not in primary_keys)
    sections = tuple((section, keys) for section, keys in section_keys.items() if keys)
    sidebar_keys = [key for keys in section_keys.values() for key in keys]

    settings = resolved.settings
    page_controls = tuple(filter(resolved.has_control, _PAGE_CONTROLS))
    tabs = tuple((name, view.label) for name, view in VIEWS.items())
    collapse_key = f"{settings.lesson}-{settings.step}-{resolved.dataset.is_drawn}"
    slots = {
        "header": _render_header(tabs, resolved.view.name, page_controls, settings.embed, settings.present),
        "sidebar": render_sidebar(sections, "reset" in page_controls, collapse_key),
        "introduction": _render_introduction(resolved) if "lessons" in page_controls else Markup(),
        "mechanisms": _render_animation_buttons(resolved) if "tabs" in page_controls else Markup(),
    }
    return slots | render_control_slots(resolved, initial_settings, sidebar_keys, primary_keys)


def _render_introduction(resolved: ResolvedSettings) -> Markup:
    """Render the line that says what the lab is, if the page is the default view with all of its cards."""
    settings = resolved.settings
    is_default_view = resolved.view.name == PageSettings.schema.defaults["view"]
    if not is_default_view or settings.cards or settings.lesson or settings.present or settings.embed:
        return Markup()
    return render_macro("introduction", _INTRODUCTORY_LESSON)


def _render_animation_buttons(resolved: ResolvedSettings) -> Markup:
    """Render the buttons for a view's animations, unless a lesson, slide or iframe selects the cards."""
    view = resolved.view
    settings = resolved.settings
    if not view.animations or settings.lesson or settings.present or settings.embed:
        return Markup()
    labels = {name: view.groups[name] for name in view.animations}
    return render_macro("animation_buttons", labels, settings.cards)


@lru_cache(maxsize=64)
def _render_header(
    tabs: tuple[tuple[str, str], ...],
    view_name: str,
    page_controls: tuple[str, ...],
    is_embedded: bool,
    is_presenting: bool,
) -> Markup:
    return render_template(
        "header.html",
        tabs=tabs,
        view_name=view_name,
        page_controls=page_controls,
        is_embedded=is_embedded,
        is_presenting=is_presenting,
    )


@lru_cache(maxsize=64)
def render_sidebar(
    sections: tuple[tuple[str, tuple[str, ...]], ...], has_reset: bool, collapse_key: str = ""
) -> Markup:
    """Render the sidebar, with an empty slot for each control. `sections` holds (title, keys) pairs.

    `collapse_key` is part of the id of the “All controls” element, which therefore collapses whenever the
    key changes. With an empty key, that element is omitted and no control is collapsed.
    """
    if not sections:
        return Markup()
    return render_template(
        "sidebar.html",
        sections=sections,
        collapsed_section=Section.MORE,
        has_reset=has_reset,
        collapse_key=collapse_key,
    )
