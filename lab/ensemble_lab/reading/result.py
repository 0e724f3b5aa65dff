"""The result of reading a table."""

from dataclasses import dataclass, field, replace
from typing import Literal

from ensemble_lab.datasets.table import Table
from ensemble_lab.exceptions import InputError
from ensemble_lab.reading.messages import (
    Message,
    OptionFormatter,
    Suggestion,
    format_message,
    format_python_option,
)
from ensemble_lab.reading.options import Choices
from ensemble_lab.utils.formatting import format_count, format_list, quote_text

ColumnRole = Literal["target", "feature", "group", "left out"]
ColumnKind = Literal["number", "text", "date"]


@dataclass(frozen=True)
class Column:
    """The inferred type and role of one column."""

    name: str
    kind: ColumnKind
    role: ColumnRole
    reason: str  # why it is left out; empty otherwise
    missing: int  # the number of cells with no usable value, among all rows read


@dataclass(frozen=True)
class ReadResult:
    """A table and the record of how it was read. If `table` is None, `problem` gives the reason.

    Attributes
    ----------
    name : str
        The file's name.
    table : Table or None
        The features, the target and the groups.
    error : Message or str
        The source of `problem`, with its suggestions not yet formatted.
    choices : Choices
        The options that were used, including the inferred ones. An undecided one stays "auto" or None.
    sheets : tuple of str
        The names of a workbook's sheets.
    columns : tuple of Column
        Every column, whether it is used or not.
    preview : tuple of tuple of str
        The cells of the first rows.
    rows_read, rows_without_target : int
        The number of data rows, and the number dropped because the target is missing.
    duplicates : int
        The number of rows that copy an earlier row.
    messages : tuple of Message or str
        The notes on individual lines, cells and groups, which `notes` includes.
    rivals : tuple of str
        Other columns that are about as likely to be the target, if it was guessed.
    leaks : tuple of str
        Features that alone predict the target almost perfectly.
    """

    name: str
    table: Table | None
    error: Message | str
    choices: Choices
    sheets: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ()
    preview: tuple[tuple[str, ...], ...] = ()
    rows_read: int = 0
    rows_without_target: int = 0
    duplicates: int = 0
    messages: tuple[Message | str, ...] = ()
    rivals: tuple[str, ...] = ()
    leaks: tuple[str, ...] = ()
    is_target_guessed: bool = field(default=False, compare=False)

    @property
    def problem(self) -> str:
        """The reason why `table` is None, or an empty string."""
        return format_message(self.error, format_python_option)

    def notes(self, format_option: OptionFormatter = format_python_option) -> list[str]:
        """Return a note on everything that was skipped, dropped or reinterpreted."""
        messages: list[Message | str] = []
        target = str(self.choices.target)
        if self.rivals:
            text = f"The target {quote_text(target)} is a toss-up with {format_list(self.rivals)}."
            suggestion = Suggestion("To settle it", "target", (target, *self.rivals))
            messages.append(Message(text, (suggestion,)))
        if self.leaks:
            messages.append(self.describe_leaks())
        names_by_reason: dict[str, list[str]] = {}
        for column in self.columns:
            if column.role == "left out":
                names_by_reason.setdefault(column.reason, []).append(column.name)
        messages += [f"Left out {format_list(names)}: {reason}." for reason, names in names_by_reason.items()]
        if self.rows_without_target:
            messages.append(
                f"Dropped {format_count(self.rows_without_target, 'row')} with no value for the target."
            )
        return [format_message(message, format_option) for message in (*messages, *self.messages)]

    def describe_leaks(self) -> Message:
        """Return the note on `leaks`, which must not be empty."""
        subject = format_list(self.leaks) if len(self.leaks) == 1 else f"each of {format_list(self.leaks)}"
        target = quote_text(str(self.choices.target))
        text = f"Likely leakage: {subject} alone predicts {target} almost perfectly."
        purpose = f"If {quote_text(self.leaks[0])} would not be known at prediction time"
        return Message(text, (Suggestion(purpose, "leave_out", self.leaks[:1]),))

    def get_table(self, format_option: OptionFormatter = format_python_option) -> Table:
        """Return the table with its notes, or raise InputError. `format_option` formats the suggestions."""
        if self.table is None:
            raise InputError(format_message(self.error, format_option))
        task = f"{len(self.table.classes)} classes" if self.table.task.is_classification else "regression"
        suffix = ", guessed" if self.is_target_guessed else ""
        headline = f"Target: {quote_text(self.table.target)} ({task}){suffix}."
        return replace(self.table, name=self.name, notes=(headline, *self.notes(format_option)))
