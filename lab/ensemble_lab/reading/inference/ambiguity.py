"""Values that depend on a convention: the decimal mark of 1,250, or the date order of 01/02/2024."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ensemble_lab.utils.arrays import Array


@dataclass(frozen=True, eq=False)
class Candidates[Convention]:
    """The values of a column's distinct texts under each of two conventions, or NaN where parsing fails."""

    values: dict[Convention, Array]

    @cached_property
    def is_parsed(self) -> Array:
        """The mask of the texts that have a value under either convention."""
        first, second = self.values.values()
        return np.asarray(~np.isnan(first) | ~np.isnan(second))

    @cached_property
    def required_conventions(self) -> set[Convention]:
        """Each convention that is the only one to parse some text."""
        (first_name, first), (second_name, second) = self.values.items()
        required = set()
        if np.isnan(second[self.is_parsed]).any():
            required.add(first_name)
        if np.isnan(first[self.is_parsed]).any():
            required.add(second_name)
        return required

    @cached_property
    def is_ambiguous(self) -> Array:
        """The mask of the texts with two different values, unless other texts determine the convention."""
        first, second = self.values.values()
        if len(self.required_conventions) == 1:
            return np.zeros(len(first), dtype=bool)
        return np.asarray((first < second) | (first > second))

    def resolve(self, convention: Convention) -> Array:
        """Return one value per text. `convention` applies only if the texts do not determine their own."""
        if len(self.required_conventions) == 1:
            (convention,) = self.required_conventions
        first, second = self.values.values()
        preferred = self.values.get(convention, first)
        fallback = np.where(np.isnan(first), second, first)
        return np.where(np.isnan(preferred), fallback, preferred)
