"""The array type, and a base class for cached results whose arrays are shared between sessions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True, eq=False, repr=False)
class ReadOnly:
    """A base for frozen dataclasses that makes their array fields read-only."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    @property
    def nbytes(self) -> int:
        """The size of the array and `ReadOnly` fields. An object that two fields share is counted once."""
        fields_by_id = {
            id(value): value for value in vars(self).values() if isinstance(value, np.ndarray | ReadOnly)
        }
        return sum(value.nbytes for value in fields_by_id.values())
