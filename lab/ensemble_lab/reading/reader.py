"""The entry points: read an upload's bytes, a path or a DataFrame."""

import os
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ensemble_lab.exceptions import InputError
from ensemble_lab.reading.formats.arff import is_arff, read_arff
from ensemble_lab.reading.formats.dataframe import read_dataframe
from ensemble_lab.reading.formats.delimited import decode_text, read_delimited
from ensemble_lab.reading.formats.layout import extract_table
from ensemble_lab.reading.formats.records import Records
from ensemble_lab.reading.inference.text_columns import parse_text_column
from ensemble_lab.reading.messages import Message, OptionFormatter, Suggestion, format_python_option
from ensemble_lab.reading.options import MEGABYTE, Choices, Limits
from ensemble_lab.reading.result import ReadResult
from ensemble_lab.reading.table_builder import build_result
from ensemble_lab.utils.formatting import quote_text

ZIP_SIGNATURE = b"PK\x03\x04"
DEFAULT_CHOICES = Choices()
DEFAULT_LIMITS = Limits()
EMPTY_FILE_ERROR = "The file is empty. Choose one with a row for each example and a column for each variable."


def read_table(
    data: str | os.PathLike[str] | pd.DataFrame,
    choices: Choices = DEFAULT_CHOICES,
    limits: Limits = DEFAULT_LIMITS,
    format_option: OptionFormatter = format_python_option,
) -> ReadResult:
    """Read a file or a DataFrame as features and a target.

    Parameters
    ----------
    data : str, path-like or pandas.DataFrame
        A DataFrame, or the path of a CSV, TSV, TXT, ARFF or xlsx file.
    choices : Choices, optional
        Options that override the reader's inferences.
    limits : Limits, optional
        The largest input to accept.
    format_option : callable, optional
        Formats the suggestions in errors and in the table's notes. It takes a field of `Choices` and the
        suggested values, and returns a clause. The default suggests Python arguments.

    Returns
    -------
    ReadResult
        The result, whose `table` is never None.

    Raises
    ------
    InputError
        If the data cannot be read, exceeds `limits`, or is ambiguous and needs a choice.

    Examples
    --------
    >>> import pandas as pd
    >>> from ensemble_lab.reading import Choices, read_table
    >>> frame = pd.DataFrame({"fee": ["$5", "$7"] * 4, "region": "north", "churn": ["no", "yes"] * 4})
    >>> result = read_table(frame, Choices(target="churn"))
    >>> result.table.feature_names, result.table.classes
    (('fee',), ('no', 'yes'))
    >>> result.notes()
    ['Left out “region”: the same value in every row.', 'Read “fee” as numbers, without the “$”.']
    """
    if isinstance(data, pd.DataFrame):
        layout, columns = read_dataframe(data, limits)
        choices = replace(choices, sheet=None, separator="comma")
        result = build_result(layout, columns, "DataFrame", choices, frame=data)
    elif isinstance(data, str | os.PathLike):
        content = _read_file(data, limits)
        result = read_bytes(content, Path(data).name, choices, limits)
    else:
        raise InputError(f"data must be a path or a pandas DataFrame, not {type(data).__name__}.")
    return replace(result, table=result.get_table(format_option))


def read_bytes(
    content: bytes, name: str, choices: Choices = DEFAULT_CHOICES, limits: Limits = DEFAULT_LIMITS
) -> ReadResult:
    r"""Read the content of a file as features and a target.

    Parameters
    ----------
    content : bytes
        A CSV, TSV, TXT, ARFF or xlsx file. The content determines the format.
    name : str
        The file's name, which is only displayed.
    choices : Choices, optional
        Options that override the reader's inferences.
    limits : Limits, optional
        The largest input to accept.

    Returns
    -------
    ReadResult
        The result. If `choices` give no dataset, its `table` is None and its `problem` gives the reason.

    Raises
    ------
    InputError
        If `content` is not a table or exceeds `limits`.

    Examples
    --------
    >>> from ensemble_lab.reading import read_bytes
    >>> content = b"Survey of 2024\n" + b"mass;species\n" + b"1,5;cat\n7,25;dog\n" * 4
    >>> result = read_bytes(content, "pets.csv")
    >>> result.choices.separator, result.choices.decimal, result.choices.target
    ('semicolon', 'comma', 'species')
    >>> result.notes()
    ['Skipped 1 line above the table (line 1: “Survey of 2024”).']
    """
    limits.check_size(len(content))
    if not content:
        raise InputError(EMPTY_FILE_ERROR)
    if content.startswith(ZIP_SIGNATURE):
        return _read_workbook_bytes(content, name, choices, limits)

    text, encoding_messages = decode_text(content)
    if is_arff(text):
        layout, columns = read_arff(text, limits)
        layout = replace(layout, messages=encoding_messages)
        choices = replace(choices, sheet=None, separator="comma", decimal="point")
        return build_result(layout, columns, name, choices)

    records, separator = read_delimited(text, choices.separator, limits)
    records.messages.extend(encoding_messages)
    choices = replace(choices, sheet=None, separator=separator)
    return _read_records(records, name, choices, limits)


def _read_workbook_bytes(content: bytes, name: str, choices: Choices, limits: Limits) -> ReadResult:
    # Imported here because the static site downloads python-calamine on demand.
    from ensemble_lab.reading.formats.workbook import read_workbook

    records, sheet, sheets = read_workbook(content, choices.sheet, limits)
    choices = replace(choices, sheet=sheet, separator="comma")
    other_sheets = tuple(other for other in sheets if other != sheet)
    if other_sheets and not records.rows:
        suggestion = Suggestion("To read another", "sheet", other_sheets[:3])
        error = Message(f"The sheet {quote_text(sheet)} is empty.", (suggestion,))
        return ReadResult(name, None, error, choices, sheets)
    result = _read_records(records, name, choices, limits)
    return replace(result, sheets=sheets)


def _read_records(records: Records, name: str, choices: Choices, limits: Limits) -> ReadResult:
    if not records.rows:
        raise InputError(EMPTY_FILE_ERROR)
    layout, column_cells = extract_table(records, choices.header, limits)
    columns = list(map(parse_text_column, layout.names, column_cells, strict=True))
    return build_result(layout, columns, name, choices)


def _read_file(path: str | os.PathLike[str], limits: Limits) -> bytes:
    """Read in chunks and check the size after each, because a pipe's size is not known in advance."""
    content = bytearray()
    try:
        with open(os.path.expanduser(path), "rb") as file:
            while chunk := file.read(MEGABYTE):
                content += chunk
                limits.check_size(len(content))
    except OSError as error:
        raise InputError(f"Cannot open “{os.fspath(path)}”: {error.strerror}.") from None
    return bytes(content)
