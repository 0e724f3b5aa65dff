"""Parse the arguments that several commands share: settings, the input table and the output file."""

import argparse
import csv
import shlex
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ensemble_lab.exceptions import InputError
from ensemble_lab.reading.messages import LIST_OPTIONS
from ensemble_lab_app.file_output import BYTE_ORDER_MARK, open_atomic_writer
from ensemble_lab_app.settings.query_strings import is_link, parse_link
lazy from ensemble_lab.reading import Choices, read_table


def _parse_assignments(texts: list[str]) -> dict[str, Any]:
    for text in texts:
        if "=" not in text:
            raise InputError(f"Settings are written key=value, such as trees=100, not “{text}”.")
    return dict(text.split("=", 1) for text in texts)


def read_query(texts: list[str]) -> dict[str, str]:
    """Merge `texts`, each a link or key=value, into one query. Later values override earlier ones."""
    query: dict[str, str] = {}
    for text in texts:
        query |= parse_link(text) if is_link(text) else _parse_assignments([text])
    return query


def format_cli_option(key: str, values: Sequence[str]) -> str:
    """Return the instruction to set the reader option `key` to one of `values` with --read."""
    arguments = []
    for value in values or ["COLUMN"]:
        needs_quotes = key in LIST_OPTIONS and ("," in value or '"' in value)
        text = '"' + value.replace('"', '""') + '"' if needs_quotes else value
        arguments.append(f"--read {shlex.quote(f'{key}={text}')}")
    return f"add {' or '.join(arguments)}"


def read_data(arguments: argparse.Namespace, output_has_notes: bool) -> Any:
    """Return the table of --data, or None without that flag.

    The reader's notes are printed to standard error, unless `output_has_notes`.
    """
    if arguments.data is None:
        if arguments.target or arguments.read:
            raise InputError("--target and --read need --data.")
        return None

    options = {"target": arguments.target} | _parse_assignments(arguments.read)
    valid_keys = list(vars(Choices()))
    for key in options:
        if key not in valid_keys:
            raise InputError(f"Invalid --read key: expected one of {', '.join(valid_keys)}, got “{key}”.")
    for key in LIST_OPTIONS:  # these are CSV lists, and may be repeated
        csv_lines = [text.partition("=")[2] for text in arguments.read if text.startswith(f"{key}=")]
        options[key] = tuple(name for row in csv.reader(csv_lines) for name in row)
    table = read_table(arguments.data, Choices(**options), format_option=format_cli_option).table
    if table and not output_has_notes:
        print(*table.notes, sep="\n", file=sys.stderr)
    return table


def open_output(arguments: argparse.Namespace) -> Any:
    """Return a context manager that yields a function that writes to --output, or to standard output."""
    output_path = arguments.output
    if output_path is None:
        return nullcontext(_write_to_stdout)
    if arguments.data:
        data_path = Path(arguments.data).expanduser()
        if output_path.exists() and data_path.exists() and output_path.samefile(data_path):
            raise InputError(f"--output “{output_path}” would overwrite the data. Choose another name.")
    return open_atomic_writer(output_path)


def _write_to_stdout(text: str) -> None:
    sys.stdout.write(text.removeprefix(BYTE_ORDER_MARK).replace("\r\n", "\n"))
