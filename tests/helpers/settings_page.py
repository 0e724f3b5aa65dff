"""Regenerate what is derived from the declared settings: the reference tables and the typed keywords.

Run it as `PYTHONPATH=tests python -m helpers.settings_page`.
"""

import json
import re
from pathlib import Path

from ensemble_lab.parameter_parsing import format_setting
from ensemble_lab.parameters import Settings
from ensemble_lab.utils.registry import Registry
from ensemble_lab.utils.setting import Boolean, Choice, MultipleChoice, Number
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.views import VIEWS


def format_bound(bound):
    return f"{bound:,.0f}" if bound >= 1000 else f"{bound:g}"


def format_bounds(bounds):
    low, high = bounds
    if high is None:
        return f"{format_bound(low)} or more"
    return f"{format_bound(low)} to {format_bound(high)}"


def format_allowed_values(setting):
    if isinstance(setting, Choice):
        options = " ".join(f"`{name}`" for name in setting.options)
        return f"one or more of {options}" if isinstance(setting, MultipleChoice) else options
    if isinstance(setting, Number):
        python_bounds = f" (Python: {format_bounds(setting.bounds)})" if setting.page_bounds else ""
        return format_bounds(setting.get_page_bounds()) + python_bounds
    return "0 or 1" if isinstance(setting, Boolean) else "text"


def format_settings_table(page_only):
    rows = ["| Key | Default | Allowed | Meaning |", "|---|---|---|---|"]
    for key, setting in PageSettings.schema.items():
        if (key not in Settings.schema) == page_only:
            default = format_setting(key, setting.default)
            allowed = format_allowed_values(setting)
            rows.append(f"| `{key}` | {default} | {allowed} | {setting.label}. {setting.help} |")
    return "\n".join(rows)


def format_cards_table():
    rows = [
        f"| `{name}` | {' '.join(f'`{group}`' for group in view.groups)} |" for name, view in VIEWS.items()
    ]
    return "\n".join(["| View | Names for `cards` |", "|---|---|", *rows])


def format_annotation(key, setting):
    if key == "learner":
        return "str | BaseEstimator"
    if isinstance(setting, MultipleChoice):
        return "str | Sequence[str]"
    if isinstance(setting, Choice) and not isinstance(setting.options, Registry):
        return f"Literal{json.dumps(list(setting.options))}"
    if not isinstance(setting, Number):
        return "bool" if isinstance(setting, Boolean) else "str"
    types = [setting.value_type.__name__]
    if setting.none_text not in ("", "none"):
        types.append(f'Literal["{setting.none_text}"]')
    if setting.none_text:
        types.append("None")
    return " | ".join(types)


def update_keywords(path, keys):
    """Replace the fields of the file's TypedDict, which follow its docstring."""
    fields = "".join(f"    {key}: {format_annotation(key, PageSettings.schema[key])}\n" for key in keys)
    header, closing_quotes, _ = path.read_text(encoding="utf-8").rpartition('"""\n')
    path.write_text(f"{header}{closing_quotes}\n{fields}", encoding="utf-8")


def update_tables(path):
    tables = iter(
        (format_settings_table(page_only=False), format_settings_table(page_only=True), format_cards_table())
    )
    generated = re.compile(r"^\| (Key \| Default|View \| Names).*(\n\|.*)*", re.MULTILINE)
    text = generated.sub(lambda _: next(tables), path.read_text(encoding="utf-8"))
    path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    root = Path(__file__).parents[2]
    page_keys = [key for key in PageSettings.schema if key not in Settings.schema and key != "view"]
    update_tables(root / "docs/reference/settings.md")
    update_keywords(root / "lab/ensemble_lab/keywords.py", Settings.schema)
    update_keywords(root / "app/ensemble_lab_app/settings/keywords.py", page_keys)
