"""A split that the user proposes, beside the best split of the same leaf."""

from dataclasses import dataclass

from ensemble_lab.estimators.tree.moves import Move
from ensemble_lab.estimators.tree.splits import Split, format_splits
from ensemble_lab.estimators.tree.stepwise import StepwiseNode, StepwiseTree
from ensemble_lab.plotting.headline import Headline, format_headline
from ensemble_lab.utils.formatting import format_number

TIE_TOLERANCE = 1e-9  # relative to the leaf's impurity


@dataclass(frozen=True)
class CandidateSplit:
    leaf: StepwiseNode
    split: Split
    best_split: Split
    rule: str
    best_rule: str

    @classmethod
    def from_move(cls, tree: StepwiseTree, move: Move) -> CandidateSplit | None:
        """Return None if no leaf of `tree` can be split."""
        leaf = tree.select_leaf(move.leaf)
        if leaf is None or leaf.best_split is None:
            return None
        split = tree.resolve_move(leaf, move)
        rule, best_rule = format_splits(tree.data, tree.order, [split, leaf.best_split])
        return cls(leaf, split, leaf.best_split, rule, best_rule)

    @property
    def excess_impurity(self) -> float:
        """The impurity above that of the best split, or 0 for a tie."""
        excess = self.split.impurity - self.best_split.impurity
        return excess if excess > TIE_TOLERANCE * self.leaf.impurity else 0.0

    def format_impurities(self) -> tuple[str, str]:
        """Format this split's impurity and the best one, with enough digits to tell them apart."""
        for digits in range(2, 10):
            candidate_impurity, best_impurity = (
                format_impurity(self.leaf, split.impurity, digits) for split in (self.split, self.best_split)
            )
            if candidate_impurity != best_impurity or not self.excess_impurity:
                break
        return candidate_impurity, best_impurity

    def build_headline(self) -> Headline:
        candidate_impurity, best_impurity = self.format_impurities()
        if self.excess_impurity:
            comparison = format_headline("The best, {}, leaves **{}**.", self.best_rule, best_impurity)
        else:
            comparison = format_headline("**No split does better.**")
        return format_headline(
            "The marked split, {}, leaves an impurity of **{}**. {}",
            self.rule,
            candidate_impurity,
            comparison,
        )


def format_impurity(node: StepwiseNode, impurity: float, digits: int = 2) -> str:
    return format_number(impurity, digits, node.impurity)
