"""Quantities that goals and questions refer to, and the parsing of numeric answers."""

import difflib
import math
import operator
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ensemble_lab.exceptions import InputError
from ensemble_lab.metrics.task import MISCLASSIFICATION_RATE, Classification
from ensemble_lab.reading.inference.number_parsing import normalize_text, parse_number
from ensemble_lab.utils.formatting import quote_text

Numbers = Mapping[str, Any]

_COMPARISONS = {">=": operator.ge, "<=": operator.le, "==": operator.eq, ">": operator.gt, "<": operator.lt}
_COMPARISON_ALIASES = {"≥": ">=", "≤": "<=", "=": "=="}
_DECIMAL = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_GOAL = re.compile(rf"\s*(.*?[^\s<>=])\s*([<>=]=|[<>=≥≤])\s*({_DECIMAL})\s*(%?)\s*")
_PROPORTIONS = re.compile(
    r"(roots|impurity|jury)\..*|distinct_share|\w+\.(oob_coverage|zero_one_error|bayes_error)"
)
# These are proportions only where the metric is accuracy.
_SCORES = re.compile(
    r"permutation\..*|best|guess|fit\..*|\w+\.(test|best_test|oob|train|gain|gain_se|disagreement)"
)
_ACCURACIES = re.compile(r"best|guess|\w+\.(test|best_test|oob|train)")
_PERCENT = re.compile(r"%|per ?cent", re.IGNORECASE)
_DECIMALS = 9


@dataclass(frozen=True)
class Quantity:
    """One of a view's numbers, or the difference of two. A feature name in `text` may contain a minus."""

    text: str

    def resolve_names(self, numbers: Numbers) -> tuple[str, ...]:
        """Return the one or two operand names in `text`, choosing the parse that best matches `numbers`."""

        def score_parse(names: tuple[str, ...]) -> tuple[bool, int]:
            known_count = sum(1 for name in names if name in numbers)
            return known_count == len(names), known_count

        parses = [*self._list_operand_pairs(r"\s[-−]\s"), (self.text,), *self._list_operand_pairs("[-−]")]
        return max(parses, key=score_parse)  # the first wins a tie

    def _list_operand_pairs(self, minus_pattern: str) -> list[tuple[str, ...]]:
        return [
            (self.text[: match.start()].strip(), self.text[match.end() :].strip())
            for match in re.finditer(minus_pattern, self.text)
        ]

    def find_error(self, numbers: Numbers) -> str:
        """Return a message if `numbers` lacks an operand, or ""."""
        known_names = [name for name, value in numbers.items() if not isinstance(value, str)]
        for name in self.resolve_names(numbers):
            if name not in known_names:
                close_matches = difflib.get_close_matches(name, known_names, n=1)
                advice = f" Did you mean {close_matches[0]}?" if close_matches else ""
                return f"This view has no number called {quote_text(name)}.{advice}"
        return ""

    def compute_value(self, numbers: Numbers) -> float | None:
        """Return the value, or None if it is undefined, like an out-of-bag score with no out-of-bag rows."""
        operands = []
        for name in self.resolve_names(numbers):
            value = numbers.get(name)
            if not (isinstance(value, int | float) and math.isfinite(value)):
                return None
            operands.append(value)
        return round(operands[0] - sum(operands[1:]), _DECIMALS)

    def is_accuracy(self, numbers: Numbers) -> bool:
        names = self.resolve_names(numbers)
        is_score = _is_classification(numbers) and all(map(_ACCURACIES.fullmatch, names))
        return is_score or names == ("jury.accuracy",)

    def is_proportion(self, numbers: Numbers) -> bool:
        name = self.resolve_names(numbers)[0]
        return bool(_PROPORTIONS.fullmatch(name) or (_is_classification(numbers) and _SCORES.fullmatch(name)))


def _is_classification(numbers: Numbers) -> bool:
    return numbers.get("metric") == Classification.metric


@dataclass(frozen=True)
class Goal:
    """One condition of a challenge, such as "forest.test >= 87%"."""

    quantity: Quantity
    comparison: str
    written_bound: float
    is_percent: bool

    @classmethod
    def parse(cls, text: str) -> Goal:
        match = _GOAL.fullmatch(text)
        if match is None:
            raise InputError(
                f"the goal “{text}” must look like “forest.test >= 87%” "
                "or “bagging.test - forest.test > 0.05”."
            )
        quantity_text, comparison, bound_text, percent_sign = match.groups()
        comparison = _COMPARISON_ALIASES.get(comparison, comparison)
        return cls(Quantity(quantity_text), comparison, float(bound_text), is_percent=bool(percent_sign))

    def compute_bound(self, numbers: Numbers) -> float:
        """Return the bound in the quantity's units.

        A bound that is out of range for a proportion (77), or for a difference of two (1), is a percentage.
        """
        magnitude = abs(self.written_bound)
        is_difference = len(self.quantity.resolve_names(numbers)) > 1
        is_out_of_range = magnitude >= 1 if is_difference else magnitude > 1
        if self.is_percent or (is_out_of_range and self.quantity.is_proportion(numbers)):
            return round(self.written_bound / 100, _DECIMALS)
        return self.written_bound

    def is_met(self, numbers: Numbers) -> bool:
        value = self.quantity.compute_value(numbers)
        return value is not None and bool(_COMPARISONS[self.comparison](value, self.compute_bound(numbers)))


@dataclass(frozen=True)
class Measure:
    """The answer key of a numeric question: a quantity and a tolerance."""

    quantity: Quantity
    tolerance: float  # in the number's own units
    is_percent: bool  # whether the tolerance was written as a percentage
    as_error: bool  # the step shows errors in place of accuracies

    @classmethod
    def parse(cls, text: str, tolerance: float | str, as_error: bool = False) -> Measure:
        match = re.fullmatch(rf"\s*({_DECIMAL})\s*(%?)\s*", str(tolerance))
        if match is None or float(match[1]) < 0:
            raise InputError(f'tolerance must look like 0.01 or "0.5%", not {quote_text(str(tolerance))}.')
        is_percent = bool(match[2])
        divisor = 100 if is_percent else 1
        return cls(Quantity(text.strip()), float(match[1]) / divisor, is_percent, as_error)

    def compute_expected(self, numbers: Numbers) -> float | None:
        """Return the correct answer as the step displays it, or None if it is undefined."""
        value = self.quantity.compute_value(numbers)
        is_difference = len(self.quantity.resolve_names(numbers)) > 1
        if value is None or not (self.as_error and self.quantity.is_accuracy(numbers)):
            return value
        error = -value if is_difference else MISCLASSIFICATION_RATE.convert_score(value)
        return round(error, _DECIMALS)

    def is_close(self, actual: float, expected: float) -> bool:
        return round(abs(actual - expected) - self.tolerance, _DECIMALS) <= 0

    def accepts_answer(self, answer_text: str, numbers: Numbers) -> bool:
        """Return whether `answer_text` is correct. For a proportion, "80" may mean 80%."""
        expected = self.compute_expected(numbers)
        candidates = parse_typed_number(answer_text)
        has_percent_sign = _PERCENT.search(unicodedata.normalize("NFKC", answer_text))
        if self.quantity.is_proportion(numbers) and not has_percent_sign:
            candidates += [value / 100 for value in candidates]
        return expected is not None and any(self.is_close(value, expected) for value in candidates)


def parse_typed_number(answer_text: str) -> list[float]:
    """Return the values `answer_text` may mean: two for "1,250", one for "85,2 %", none for "about 3"."""
    text = normalize_text(unicodedata.normalize("NFKC", answer_text))
    number = parse_number(_PERCENT.sub("%", text))
    if number is None or number.unit not in ("", "%"):
        return []
    # Without a comma, a point is the decimal mark, as it is on the screen.
    values = [number.with_comma, number.with_point] if "," in text else [number.with_point]
    divisor = 100 if number.unit == "%" else 1
    return [value / divisor for value in values if math.isfinite(value)]
