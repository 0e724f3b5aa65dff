"""Settings to and from text, for links, lessons and the command line."""

import difflib
from collections.abc import Mapping
from typing import Any, NamedTuple

from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab.estimators.sklearn_adapter import SklearnEstimatorAdapter
from ensemble_lab.exceptions import InputError
from ensemble_lab.parameters import Settings
from ensemble_lab.utils.formatting import quote_text
from ensemble_lab.utils.schema import Schema
from ensemble_lab.utils.setting import Number, Setting

Values = dict[str, Any]

_MAX_COMPARED_KEY_LENGTH = 40


class Notice(NamedTuple):
    """A problem with the input, and what was done about it."""

    message: str
    remedy: str = ""

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()


def format_setting(key: str, value: Any) -> str:
    """Format a setting's value as it is written in a link."""
    if value is None:
        setting = Settings.schema.get(key)
        return setting.none_text if isinstance(setting, Number) and setting.none_text else "none"
    if isinstance(value, bool):
        return str(int(value))
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def format_query(values: Mapping[str, Any], base: Mapping[str, Any]) -> dict[str, str]:
    """Return the values that differ from `base`, as text."""
    return {key: format_setting(key, value) for key, value in values.items() if value != base[key]}


def parse_query(settings_class: type[Settings], query: Mapping[str, str]) -> tuple[Values, list[Notice]]:
    """Return the usable values of a link, and a notice for each value that was dropped or clipped."""
    values: Values = {}
    notices = []
    for key, text in query.items():
        try:
            setting = _find_setting(settings_class.schema, key)
            value = setting.parse(key, text)
        except InputError as error:
            notices.append(Notice(str(error), "It was ignored."))
            continue
        values[key] = setting.clip_for_page(value)
        if values[key] != value:
            remedy = f"It is {format_setting(key, values[key])}."
            notices.append(Notice(f"{key} cannot be {quote_text(text)} here.", remedy))
    return values, notices


def create_settings(values: Mapping[str, Any], estimator: SklearnEstimatorAdapter | None = None) -> Settings:
    """Create settings from Python values or their text. The first invalid one raises InputError."""
    parsed: Values = {}
    for key, value in values.items():
        setting = _find_setting(Settings.schema, key)
        parsed[key] = setting.parse(key, value)
        if not setting.is_valid(parsed[key]):
            raise setting.create_error(key, value)
    values_with_defaults = get_dataset_defaults(parsed) | parsed
    return Settings(**values_with_defaults, estimator=estimator)


def extract_estimator(values: Mapping[str, Any]) -> tuple[Values, SklearnEstimatorAdapter | None]:
    """If `learner` is an estimator and not a name, separate it from the other values."""
    learner = values.get("learner", "")
    if isinstance(learner, str):
        return dict(values), None
    other_values = {key: value for key, value in values.items() if key != "learner"}
    return other_values, SklearnEstimatorAdapter.from_estimator(learner)


def get_dataset_defaults(values: Mapping[str, Any]) -> Values:
    """Return the defaults that the dataset named in `values` overrides."""
    return dict(DATASETS[values["dataset"]].defaults) if "dataset" in values else {}


def format_settings_help(settings_class: type[Settings]) -> str:
    """List every setting, for a docstring."""
    lines = [
        f"    {key}={setting.default!r}: {setting.help} ({setting.describe_values()})."
        for key, setting in settings_class.schema.items()
    ]
    return "\n".join(["Settings:", *lines])


def _find_setting(schema: Schema, key: str) -> Setting:
    if key in schema:
        return schema[key]
    similar_keys = difflib.get_close_matches(key[:_MAX_COMPARED_KEY_LENGTH], schema, n=1)
    suggestion = f" Did you mean {similar_keys[0]}?" if similar_keys else ""
    raise InputError(f"There is no setting {quote_text(key)}.{suggestion}")
