"""Read a file or a DataFrame as a Table, and report every inference that was made.

`formats` locates the table in its source, `inference` assigns a type and a role to each column, and
`table_builder` combines them under the caller's `Choices`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ensemble_lab.reading.options import Choices, Limits
from ensemble_lab.reading.result import Column, ReadResult

__all__ = ["Choices", "Column", "Limits", "ReadResult", "read_bytes", "read_table"]

if TYPE_CHECKING:
    from ensemble_lab.reading.reader import read_bytes, read_table
else:

    def __getattr__(name: str) -> object:
        """Import the reader functions on first use, because they import pandas."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("ensemble_lab.reading.reader"), name)
