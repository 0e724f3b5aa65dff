"""Apply the choices to a table's columns, and build the Table or report the error that prevents it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ensemble_lab.datasets.table import Table
from ensemble_lab.exceptions import InputError
from ensemble_lab.reading import validation
from ensemble_lab.reading.formats.layout import TableLayout
from ensemble_lab.reading.inference.conventions import infer_date_order, infer_decimal_mark
from ensemble_lab.reading.inference.encoded_columns import EncodedColumn, encode_column
from ensemble_lab.reading.inference.exclusion import find_exclusion_reasons
from ensemble_lab.reading.inference.groups import describe_possible_subjects, find_groups, select_subject
from ensemble_lab.reading.inference.leakage import find_leaks
from ensemble_lab.reading.inference.number_parsing import normalize_text
from ensemble_lab.reading.inference.schemas import attach_schemas
from ensemble_lab.reading.inference.target_column import select_target
from ensemble_lab.reading.inference.target_encoding import encode_target, restore_text_labels, select_task
from ensemble_lab.reading.inference.text_columns import TextColumn, find_na_categories
from ensemble_lab.reading.messages import ChoiceError, Message, Suggestion
from ensemble_lab.reading.options import NO_GROUP, Choices
from ensemble_lab.reading.result import Column, ReadResult
from ensemble_lab.utils.formatting import quote_text


def build_result(
    layout: TableLayout,
    source_columns: Sequence[TextColumn | EncodedColumn],
    name: str,
    choices: Choices,
    frame: pd.DataFrame | None = None,
) -> ReadResult:
    """Infer the open `choices` and build the table. `frame` is the source, if that is a DataFrame."""
    is_target_guessed = choices.target is None
    choices = _resolve_column_names(choices, layout.names)
    columns, choices = _encode_columns(source_columns, choices, layout)
    reasons = find_exclusion_reasons(columns, layout, choices)

    target, rivals = select_target(columns, reasons, choices, layout.has_header)
    subject = None
    if target is not None:
        target = restore_text_labels(target, choices, layout)
        columns[layout.names.index(target.name)] = target
        choices = replace(choices, target=target.name, task=select_task(target, choices.task))
        subject = select_subject(columns, target, choices)
    if subject is not None:
        choices = replace(choices, group=subject.name)

    summaries = {column: _summarize_column(column, target, subject, reasons) for column in columns}
    features = [column for column in columns if summaries[column].role == "feature"]
    used_columns = [column for column in columns if summaries[column].role in ("feature", "target")]
    messages = list(layout.messages)
    for column in used_columns:
        messages += column.messages
    if choices.group is None:
        messages += describe_possible_subjects(features)

    result = ReadResult(
        name,
        table=None,
        error="",
        choices=choices,
        columns=tuple(summaries.values()),
        preview=layout.preview,
        rows_read=len(layout.row_numbers),
        rows_without_target=0 if target is None else target.missing_count,
        messages=tuple(messages),
        rivals=rivals,
        is_target_guessed=is_target_guessed,
    )
    try:
        validation.check_shape(layout, choices)
        validation.check_column_names(choices, layout.names)
        validation.check_ambiguous_values(used_columns, choices, layout)
        assert target is not None  # check_shape or check_column_names has raised otherwise
        validation.check_unreadable_cells(used_columns, target, choices, layout)
        table = _build_table(target, features, choices)
        table = attach_schemas(table, columns, frame)
        if subject is not None or choices.group != NO_GROUP:
            grouping = find_groups(subject, features, target, is_regression=not table.task.is_classification)
            table = replace(table, groups=grouping.groups)
            result = replace(result, duplicates=grouping.duplicate_count)
            messages = grouping.messages + messages
    except ChoiceError as error:
        return replace(result, error=Message(str(error), error.suggestions))
    except InputError as error:
        return replace(result, error=str(error))

    messages += _describe_singleton_classes(table, target, layout)
    result = replace(result, table=table, messages=tuple(messages), leaks=find_leaks(table))
    return replace(result, table=result.get_table())


def _resolve_column_names(choices: Choices, names: Sequence[str]) -> Choices:
    """Match the column names in `choices` regardless of case and spacing, where the match is unique."""
    names_by_key = defaultdict(list)
    for name in names:
        names_by_key[name.casefold()].append(name)

    def resolve_name(requested: str) -> str:
        normalized = normalize_text(requested)
        matches = names_by_key[normalized.casefold()]
        return matches[0] if len(matches) == 1 else normalized

    group = choices.group
    if group is not None and group != NO_GROUP:
        disables_groups = group.lower() == NO_GROUP and resolve_name(group) not in names
        group = NO_GROUP if disables_groups else resolve_name(group)
    return replace(
        choices,
        target=None if choices.target is None else resolve_name(choices.target),
        use=tuple(map(resolve_name, choices.use)),
        leave_out=tuple(map(resolve_name, choices.leave_out)),
        group=group,
    )


def _encode_columns(
    source_columns: Sequence[TextColumn | EncodedColumn], choices: Choices, layout: TableLayout
) -> tuple[list[EncodedColumn], Choices]:
    """Return the encoded columns, and `choices` with the file's header, decimal mark and date order."""
    text_columns = [column for column in source_columns if isinstance(column, TextColumn)]
    choices = replace(
        choices,
        header="yes" if layout.has_header else "no",
        decimal=infer_decimal_mark(text_columns, choices),
        dates=infer_date_order(text_columns, choices),
    )
    with_na_category = find_na_categories(text_columns)
    columns = []
    for column in source_columns:
        if isinstance(column, TextColumn):
            text_column = with_na_category.get(column.name, column)
            column = encode_column(text_column, choices, layout)
        columns.append(column)
    return columns, choices


def _summarize_column(
    column: EncodedColumn,
    target: EncodedColumn | None,
    subject: EncodedColumn | None,
    reasons: dict[str, str],
) -> Column:
    summary = Column(column.name, column.kind, "feature", "", column.missing_count)
    if column is target:
        return replace(summary, role="target")
    if column is subject:
        return replace(summary, role="group")
    if reasons[column.name]:
        return replace(summary, role="left out", reason=reasons[column.name])
    return summary


def _build_table(target: EncodedColumn, features: Sequence[EncodedColumn], choices: Choices) -> Table:
    y, classes = encode_target(target, choices.task)
    if not features:
        raise ChoiceError(
            f"No column is left to predict {quote_text(target.name)} from.",
            Suggestion("To use one that was left out", "use"),
        )
    X = np.column_stack([column.values for column in features])
    descriptions = tuple(column.feature for column in features)
    return Table(X[target.is_present], y, descriptions, target.name, classes)


def _describe_singleton_classes(table: Table, target: EncodedColumn, layout: TableLayout) -> list[str]:
    source_rows = np.flatnonzero(target.is_present)
    messages = []
    for class_index, label in enumerate(table.classes):
        rows = source_rows[table.y == class_index]
        if len(rows) == 1:
            location = layout.format_location(rows[0])
            messages.append(
                f"The class {quote_text(label)} has a single row ({location}). Is it a typing error?"
            )
    return messages
