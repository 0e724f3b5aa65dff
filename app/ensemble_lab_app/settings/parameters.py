"""The settings of the page, in addition to the engine's. Views add their own."""

from dataclasses import replace
from typing import Any

from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.parameters import GENERAL_SETTINGS, Settings
from ensemble_lab.utils.registry import Registry
from ensemble_lab.utils.schema import Schema
from ensemble_lab.utils.setting import (
    Boolean,
    Choice,
    Declarations,
    Effect,
    FeatureName,
    Integer,
    Number,
    Page,
    Section,
    Text,
)
from ensemble_lab_app.settings.sweeps import list_sweep_keys

# `hide=` accepts these parts of the page, as well as the key of any control.
_HIDEABLE_PARTS = ("play", "reset", "tabs", "lessons", "share", "all")


def _list_ensembles(page: Page) -> list[str]:
    return [model.name for model in reversed(page.models) if model.is_ensemble]


# `register_views` supplies the options, because views import this module.
_VIEW = Choice(default="compare", options={}, label="View", help="The tab that is open", has_control=False)

_PAGE_SETTINGS: Declarations = {
    "view": _VIEW,
    "embed": Boolean(
        label="Embed",
        help="Use a compact layout, for a frame in a course page",
        effect=Effect.PAGE,
        has_control=False,
    ),
    "present": Boolean(
        label="Present", help="Use large type and few charts, for a projector", effect=Effect.PAGE
    ),
    "hide": Text(
        label="Hide", help="Controls to remove, separated by commas", effect=Effect.PAGE, has_control=False
    ),
    "cards": Text(
        label="Cards",
        help="Show only these cards, separated by commas",
        effect=Effect.DISPLAY,
        has_control=False,
    ),
    "lesson": Text(
        label="Lesson", help="The open lesson's name or number", effect=Effect.PAGE, has_control=False
    ),
    "step": Integer(
        default=1,
        bounds=(1, 1000),
        label="Step",
        help="The step within the lesson",
        effect=Effect.PAGE,
        has_control=False,
    ),
    "student": Text(
        label="Student",
        help="An ID, which gives a student their own data",
        effect=Effect.PAGE,
        has_control=False,
    ),
}

_SHARED_VIEW_SETTINGS: Declarations = {
    "details": Boolean(
        default=True,
        label="Details",
        help="0 hides the tables of errors, and any markers that belong to hidden cards",
        effect=Effect.DISPLAY,
        has_control=False,
    ),
    "error": Boolean(
        label="Show error",
        help="Show the misclassification rate instead of accuracy",
        section=Section.MORE,
        position=80,
        effect=Effect.SELECTION,
        # Views that refit always show errors.
        applies=lambda page: page.info.task.is_classification and not page.view.refits,
    ),
    "ensemble": Choice(
        default="forest",
        options=MODELS,
        get_options=_list_ensembles,
        get_fallback=lambda page, names: names[0],
        label="Ensemble",
        help="The model whose trees are shown",
        effect=Effect.SELECTION,
        applies=lambda page: len(_list_ensembles(page)) > 1,
    ),
    "spot_x": Number(
        default=0.65,
        bounds=(0, 1),
        label="Query point x",
        help="The query point's horizontal position",
        effect=Effect.SELECTION,
    ),
    "spot_y": Number(
        default=0.65,
        bounds=(0, 1),
        label="Query point y",
        help="The query point's vertical position",
        effect=Effect.SELECTION,
        applies=lambda page: not page.info.is_curve,
    ),
    # Not a Choice, because it can name a parameter of the user's estimator.
    "sweep": Text(
        default="max_depth",
        get_options=list_sweep_keys,
        label="Vary",
        help="The setting on the horizontal axis of a sweep",
        control="sweep",
        effect=Effect.SELECTION,
        applies=lambda page: bool(list_sweep_keys(page)),
    ),
}


class PageSettings(Settings):
    schema = Schema({**GENERAL_SETTINGS, **_PAGE_SETTINGS, **_SHARED_VIEW_SETTINGS})

    def is_hidden(self, key: str) -> bool:
        return bool(self.hide and {key, "all"} & set(split_names(self.hide)))


def register_views(views: Registry[Any]) -> None:
    """Offer `views` as the options of `view`, which adds their settings to the schema."""
    PageSettings.schema.add("view", replace(_VIEW, options=views))


def get_setting_label(key: str) -> str:
    return PageSettings.schema[key].label


def get_hideable_keys() -> set[str]:
    """Return what `hide=` and a lesson's `controls` accept."""
    return {*PageSettings.schema.select_keys(lambda setting: setting.has_control), *_HIDEABLE_PARTS}


def get_feature_keys() -> list[str]:
    """Return the keys whose values are names of features."""
    return PageSettings.schema.select_keys(lambda setting: isinstance(setting, FeatureName))


def split_names(text: str) -> list[str]:
    """Split a comma-separated list."""
    return [name.strip() for name in text.split(",") if name.strip()]
