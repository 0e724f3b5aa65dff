"""Which settings the page can sweep, and at which values."""

from typing import Any

from ensemble_lab.exceptions import InputError
from ensemble_lab.experiments.replication.variants import list_sweepable_keys, list_tradeoff_keys
from ensemble_lab.parameter_parsing import parse_query
from ensemble_lab.parameters import Settings
from ensemble_lab.utils.formatting import quote_text
from ensemble_lab.utils.setting import Page

_MAX_VALUE_COUNT = 12


def list_sweep_keys(page: Page) -> list[str]:
    """Return the options of the `sweep` menu."""
    settings = page.settings
    if any(name.strip() in page.view.animations for name in settings.cards.split(",")):
        keys = list(page.learner.sweeps)
    elif "sweep_values" in page.view.settings:
        keys = list_sweepable_keys(settings)
    else:
        keys = list_tradeoff_keys(settings.replace(models=settings.sweep_model))
    return [key for key in keys if key != "max_features" or page.info.n_features > 1]


def parse_sweep_values(settings: Settings) -> list[Any]:
    """Return the distinct values in `sweep_values`. One that a link would reject raises InputError."""
    stripped_texts = (text.strip() for text in settings.sweep_values.split(","))
    texts = list(dict.fromkeys(filter(None, stripped_texts)))
    if len(texts) > _MAX_VALUE_COUNT:
        raise InputError(f"A sweep on the page takes at most {_MAX_VALUE_COUNT} values.")
    if settings.estimator and settings.sweep in settings.estimator.parameters:
        return [_parse_estimator_value(text) for text in texts]
    return [_parse_setting_value(settings.sweep, text) for text in texts]


def _parse_setting_value(key: str, text: str) -> Any:
    values, notices = parse_query(Settings, {key: text})
    if notices:
        raise InputError(notices[0].message)
    return values[key]


def _parse_estimator_value(text: str) -> float | None:
    if text.lower() == "none":
        return None
    try:
        return int(text) if text.lstrip("-").isdigit() else float(text)
    except ValueError:
        raise InputError(f"{quote_text(text)} is not a number.") from None
