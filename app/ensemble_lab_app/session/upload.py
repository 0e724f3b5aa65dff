"""An uploaded file and the choices for reading it. Both are held in memory, for the session only."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from markupsafe import Markup

from ensemble_lab.datasets.table import Table
from ensemble_lab.exceptions import InputError
from ensemble_lab.reading import Choices, Limits, ReadResult
from ensemble_lab.reading.messages import format_message
from ensemble_lab_app.execution import tasks
from ensemble_lab_app.execution.executor import Executor, Job, JobUpdate
from ensemble_lab_app.execution.runner import LatestJobRunner
from ensemble_lab_app.session.actions import Choose, Column, Find, Upload
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.ui.table_dialog import format_page_option, render_table_dialog

LIMITS = Limits()
_READ_SECONDS_PER_BYTE = 1.2e-7
_MEMORY_PER_FILE_BYTE = 6  # the estimated bytes of memory, for the file and its table, per byte of the file
_MAX_FILE_NAME_LENGTH = 200
_BROWSER_ERROR_MESSAGES = {  # by `Upload.problem`
    "folder": "That is a folder. Drop the table's file itself.",
    "several": "That is several files. Drop one at a time.",
    "unreadable": "The browser could not open that file.",
}


@dataclass(frozen=True)
class TableFile:
    id: str  # the id of its `Upload` action, by which the browser identifies the file
    name: str
    content: bytes = field(repr=False)
    choices: Choices  # only the user's explicit choices; the others are inferred on every read
    read_result: ReadResult | None = None


class TableUpload:
    """The state of the table dialog. It edits a draft, which becomes `active_file` once it yields a table."""

    def __init__(
        self, state: SessionState, executor: Executor, owner: str, on_change: Callable[[], None]
    ) -> None:
        self._state = state
        self._on_change = on_change
        self._reserve_memory = partial(executor.reserve_upload_memory, owner)
        self._runner = LatestJobRunner(executor, self._handle_update)
        self._draft: TableFile | None = None
        self.active_file: TableFile | None = None
        self.is_restoring = False  # True while reading a file that the browser resent after a reload
        self._error_message = ""
        self._search_text = ""
        self._has_new_leaks = False

    @property
    def is_reading(self) -> bool:
        return self._runner.is_busy

    @property
    def needs_attention(self) -> bool:
        """Whether the last read left an error, an unresolved draft or a leakage warning for the dialog."""
        if self.is_reading:
            return False
        return bool(self._error_message) or self._draft is not self.active_file or self._has_new_leaks

    def receive_file(self, upload: Upload, action_id: str) -> None:
        """Check the file's size, reserve memory for it, and start reading it."""
        self.discard_draft()
        try:
            if upload.problem:
                raise InputError(_BROWSER_ERROR_MESSAGES[upload.problem])
            LIMITS.check_size(upload.size)
            # Four base64 characters encode three bytes.
            estimated_bytes = _MEMORY_PER_FILE_BYTE * len(upload.content) * 3 // 4
            self._reserve_memory(_count_memory_bytes(self.active_file) + estimated_bytes)
            content = base64.b64decode(upload.content)
        except InputError as error:
            self._error_message = str(error)
            return
        self.is_restoring = bool(upload.choices)
        file_name = upload.name[:_MAX_FILE_NAME_LENGTH]
        self._start_reading(TableFile(action_id, file_name, content, Choices(**upload.choices)))

    def edit_choices(self, action: Choose | Column | Find) -> None:
        """Filter the preview's columns, or read the draft again with the choice in `action`."""
        if isinstance(action, Find):
            self._search_text = action.value
        elif self._draft is not None:
            if isinstance(action, Column):
                choices = _apply_column_choice(self._draft, action)
            else:
                choices = _apply_menu_choice(self._draft.choices, action)
            self._start_reading(replace(self._draft, choices=choices))

    def discard_draft(self) -> None:
        """Cancel any read, and return to `active_file`."""
        self._runner.cancel()
        self._draft = self.active_file
        self._error_message = ""
        self._search_text = ""
        self.is_restoring = False
        self._reserve_memory(_count_memory_bytes(self.active_file))

    def close_dialog(self) -> None:
        """Discard the draft, unless it is still being read."""
        if not self.is_reading:
            self.discard_draft()

    def render_html(self) -> Markup:
        draft = self._draft
        return render_table_dialog(
            read_result=draft.read_result if draft else None,
            user_choices=draft.choices if draft else Choices(),
            error_message=self._error_message,
            search_text=self._search_text,
            is_reading=self.is_reading,
            is_active_file=draft is self.active_file,
            has_table=self._state.table is not None,
            limits=LIMITS,
        )

    def _start_reading(self, draft: TableFile) -> None:
        self._draft = draft
        self._error_message = ""
        payload = (draft.content, draft.name, draft.choices)
        estimated_seconds = _READ_SECONDS_PER_BYTE * len(draft.content)
        self._runner.submit(Job(tasks.read_upload, payload, is_long=True, step_seconds=estimated_seconds))

    def _handle_update(self, _job: Job, update: JobUpdate) -> None:
        """Store the result of a read, and activate its table unless the target column is ambiguous."""
        if not update.is_final or self._draft is None:
            return
        draft = self._draft
        read_result = update.value
        error_message = update.error
        try:
            self._reserve_memory_for_draft(replace(draft, read_result=read_result))
        except InputError as error:  # a workbook is compressed, so its table can exceed the estimate
            read_result = None
            error_message = str(error)

        if read_result is None:
            is_new_file = draft.read_result is None
            if is_new_file:
                self._draft = self.active_file
            self._error_message = f"{draft.name}: {error_message}"
            self._reserve_memory_for_draft(self._draft)
        else:
            self._draft = replace(draft, read_result=read_result)
            self._error_message = format_message(read_result.error, format_page_option)
            if read_result.table is not None and not read_result.rivals:
                self._activate_file(self._draft, read_result.table)
        self._has_new_leaks = bool(read_result and read_result.leaks) and not self.is_restoring
        self.is_restoring = False
        self._on_change()

    def _reserve_memory_for_draft(self, draft: TableFile | None) -> None:
        """Reserve memory for the larger of `draft` and `active_file`."""
        self._reserve_memory(max(_count_memory_bytes(self.active_file), _count_memory_bytes(draft)))

    def _activate_file(self, file: TableFile, table: Table) -> None:
        if self.is_restoring:
            self._state.restore_table(table)
        else:
            is_new_file = self.active_file is None or self.active_file.id != file.id
            self._state.use_table(table, is_new_file=is_new_file)
        self.active_file = file


def _count_memory_bytes(file: TableFile | None) -> int:
    """Return the size of the file plus two copies of its table: the session's and a worker's."""
    if file is None:
        return 0
    table = file.read_result.table if file.read_result else None
    table_bytes = table.X.nbytes if table else 0
    return len(file.content) + 2 * table_bytes


def _apply_column_choice(file: TableFile, action: Column) -> Choices:
    """Return the file's choices with the column `action.key` included or excluded."""
    choices = _clear_column_choices(file.choices, action.key)
    # Fix an unambiguous target, so that it is not inferred again from a different set of columns.
    if file.read_result is not None and not file.read_result.rivals:
        choices = replace(choices, target=file.read_result.choices.target)
    if action.value:
        return replace(choices, use=(*choices.use, action.key))
    return replace(choices, leave_out=(*choices.leave_out, action.key))


def _apply_menu_choice(choices: Choices, action: Choose) -> Choices:
    """Return `choices` with the field `action.key` set, and without the choices that this invalidates."""
    change: dict[str, Any] = {action.key: action.value or None}
    match action.key:
        case "sheet":
            return Choices(**change)
        case "header" | "separator":  # the column names change, which invalidates every choice by name
            return replace(choices, target=None, group=None, task="auto", use=(), leave_out=(), **change)
        case "target":
            return replace(_clear_column_choices(choices, action.value), task="auto", **change)
        case "group":
            return replace(_clear_column_choices(choices, action.value), **change)
    return replace(choices, **change)


def _clear_column_choices(choices: Choices, column_name: str) -> Choices:
    """Return `choices` without `column_name` in `use`, `leave_out` or `group`."""
    use = tuple(name for name in choices.use if name != column_name)
    leave_out = tuple(name for name in choices.leave_out if name != column_name)
    group = None if choices.group == column_name else choices.group
    return replace(choices, use=use, leave_out=leave_out, group=group)
