"""Estimate how often an answer copied from a classmate would pass on a student's own data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ensemble_lab_app.lessons.quantities import Measure

_MAX_PASS_RATE = 0.2
_EPSILON = 1e-9  # absorbs floating-point error at the edge of the tolerance


class CopyingRisk(NamedTuple):
    pass_rate: float  # the probability that a classmate's correct answer passes
    advice: str

    @property
    def is_excessive(self) -> bool:
        return self.pass_rate > _MAX_PASS_RATE

    def __str__(self) -> str:
        description = f"a copied answer passes {self.pass_rate:.0%} of the time"
        if self.is_excessive:
            return f"FAILS to tell students apart: {description}. {self.advice}"
        return f"{description}."


def estimate_number_copying(measure: Measure, expected_values: Sequence[float]) -> CopyingRisk | None:
    """Return the fraction of pairs of students whose `expected_values` agree within the tolerance."""
    student_count = len(expected_values)
    if student_count < 2:
        return None
    values = np.sort(expected_values)
    radius = measure.tolerance + _EPSILON
    window_starts = np.searchsorted(values, values - radius)
    window_ends = np.searchsorted(values, values + radius, "right")
    neighbor_counts = window_ends - window_starts - 1  # each window includes the student's own value
    pass_rate = float(neighbor_counts.sum()) / (student_count * (student_count - 1))
    return CopyingRisk(pass_rate, "Narrow the tolerance, or use fewer points or more noise.")


def estimate_settings_copying(copy_results: Sequence[bool]) -> CopyingRisk | None:
    """Return the pass rate of one student's solution, given whether it passes on each classmate's data."""
    if not copy_results:
        return None
    pass_rate = copy_results.count(True) / len(copy_results)
    return CopyingRisk(pass_rate, "Give it few marks, or a harder goal.")
