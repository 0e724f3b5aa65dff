"""Parse and format the moves with which a student grows a tree, as the `cuts` setting stores them."""

import re
from dataclasses import dataclass

from ensemble_lab.exceptions import InputError
from ensemble_lab.utils.formatting import quote_text

_NUMBER = r"([0-9]{1,6})"
_MOVE_PATTERN = re.compile(rf"all|best(?:-{_NUMBER})?|{_NUMBER}-{_NUMBER}-{_NUMBER}")


@dataclass(frozen=True)
class Move:
    """A request to split. Its numbers are 1-based, and 0 selects a default.

    `kind` is "manual" for the split at `feature` and `position`, "best" for the leaf's best split, or "all"
    for the best splits until no leaf can be split.
    """

    kind: str = "manual"
    leaf: int = 0  # the root is 1, and split k creates 2k and 2k + 1. 0: the leaf with the largest gain
    feature: int = 0  # 0: the first candidate feature
    position: int = 0  # among the feature's candidate splits in that leaf. 0: the middle one

    def __str__(self) -> str:
        if self.kind == "manual":
            return f"{self.leaf}-{self.feature}-{self.position}"
        return f"{self.kind}-{self.leaf}" if self.leaf else self.kind


def parse_moves(text: str) -> tuple[Move, ...]:
    """Parse moves that are separated by commas or spaces, such as "1-2-40,best,best-3,all"."""
    tokens = text.lower().replace(",", " ").split()
    return tuple(_parse_move(token) for token in tokens)


def _parse_move(token: str) -> Move:
    match = _MOVE_PATTERN.fullmatch(token)
    if not match:
        raise InputError(f"A cut is best, best-LEAF, all or LEAF-FEATURE-POSITION, not {quote_text(token)}.")
    kind = token.partition("-")[0] if token[0].isalpha() else "manual"
    numbers = [int(group) for group in match.groups() if group]
    return Move(kind, *numbers)
