"""Render the “Your table” dialog: how a file was read, with a menu to override each inferred choice."""

from collections.abc import Sequence

from markupsafe import Markup

from ensemble_lab.reading import Choices, Limits, ReadResult
from ensemble_lab.reading.messages import Message, format_message
from ensemble_lab.utils.formatting import quote_text
from ensemble_lab_app.assets import render_template
from ensemble_lab_app.ui import controls
from ensemble_lab_app.ui.controls import Control

MAX_PREVIEW_COLUMNS = 60
# The label and the fixed options (label by value) of the menu for each field of Choices.
_MENUS: dict[str, tuple[str, dict[str, str]]] = {
    "target": ("Target", {}),
    "task": ("Task", {"classes": "Classes", "regression": "Regression"}),
    "header": ("First row", {"yes": "Column names", "no": "Data"}),
    "separator": (
        "Separator",
        {name: name.capitalize() for name in ("comma", "semicolon", "tab", "space", "bar")},
    ),
    "decimal": ("Decimal mark", {"point": "Point: 1.5", "comma": "Comma: 1,5"}),
    "dates": ("Dates", {"auto": "As they appear", "day-first": "Day first", "month-first": "Month first"}),
    "unreadable": ("Unreadable cells", {"auto": "Ask", "missing": "Read as missing"}),
    "group": ("Keep together", {"": "Copies of a row", "none": "Nothing"}),
    "sheet": ("Sheet", {}),
}


def format_page_option(key: str, values: Sequence[str]) -> str:
    """Return the instruction for setting the field `key` of Choices to one of `values`, in this dialog."""
    if key in ("use", "leave_out"):
        verb = "tick" if key == "use" else "clear"
        checkbox = f"the checkbox of {quote_text(values[0])}" if values else "its checkbox"
        return f"{verb} {checkbox} in the preview"
    label, options = _MENUS[key]
    alternatives = " or ".join(quote_text(options.get(value, value)) for value in values)
    return f"set {quote_text(label)} to {alternatives or 'that column'}"


def render_table_dialog(
    read_result: ReadResult | None,
    user_choices: Choices,
    error_message: str,
    search_text: str,
    is_reading: bool,
    is_active_file: bool,
    has_table: bool,
    limits: Limits,
) -> Markup:
    """Render the dialog. Its preview shows the columns whose names contain `search_text`."""
    columns = list(enumerate(read_result.columns)) if read_result else []
    query = search_text.strip().lower()
    matches = [(index, column) for index, column in columns if query in column.name.lower()]
    if len(matches) > MAX_PREVIEW_COLUMNS:
        # Preview the target first, then the other columns that are not features, and then the features.
        matches.sort(key=lambda match: (match[1].role != "target", match[1].role == "feature"))

    leakage_warning = ""
    notes = []
    menus = []
    if read_result:
        if read_result.leaks:
            leakage_warning = format_message(read_result.describe_leaks(), format_page_option)
        notes = [note for note in read_result.notes(format_page_option) if note != leakage_warning]
        menus = _render_menus(read_result, user_choices)
    return render_template(
        "upload.html",
        read_result=read_result,
        notes=notes,
        leakage_warning=leakage_warning,
        menus=menus,
        columns=matches[:MAX_PREVIEW_COLUMNS],
        match_count=len(matches),
        has_search=len(columns) > MAX_PREVIEW_COLUMNS,
        error_message=error_message,
        is_reading=is_reading,
        is_active_file=is_active_file,
        has_table=has_table,
        limits=limits,
    )


def _list_menu_keys(read_result: ReadResult, user_choices: Choices) -> list[str]:
    """Return the fields of Choices that apply to this file."""
    keys = list(_MENUS)
    if read_result.table and not any(column.kind == "date" for column in read_result.columns):
        keys.remove("dates")
    suggestions = read_result.error.suggestions if isinstance(read_result.error, Message) else ()
    has_unreadable_cells = any(suggestion.key == "unreadable" for suggestion in suggestions)
    if user_choices.unreadable == "auto" and not has_unreadable_cells:
        keys.remove("unreadable")
    keys.remove("separator" if read_result.sheets else "sheet")
    return keys


def _render_menus(read_result: ReadResult, user_choices: Choices) -> list[Markup]:
    """Render each menu with the user's choice selected, or else the inferred one."""
    column_options = {column.name: column.name for column in read_result.columns}
    sheet_options = {name: name for name in read_result.sheets}
    file_options = {"target": column_options, "group": column_options, "sheet": sheet_options}
    menus = []
    for key in _list_menu_keys(read_result, user_choices):
        label, fixed_options = _MENUS[key]
        options = fixed_options | file_options.get(key, {})
        value = getattr(user_choices, key)
        is_ambiguous_target = key == "target" and bool(read_result.rivals)
        if value in (None, "auto") and not is_ambiguous_target:
            value = getattr(read_result.choices, key)
        value = value or ""
        if value not in options:
            options = {str(value): "(choose)"} | options
        control = Control("choice", key, label, value, options=tuple(options.items()))
        menus.append(controls.render_control(control))
    return menus
