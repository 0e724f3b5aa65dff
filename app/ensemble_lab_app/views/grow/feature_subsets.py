"""The effect of `max_features`: the candidate features of each split, and the excluded ones."""

from collections.abc import Sequence

from markupsafe import Markup

from ensemble_lab.estimators.tree.splits import Split, format_splits
from ensemble_lab.estimators.tree.stepwise import StepwiseNode
from ensemble_lab.experiments.grow import GrowResult
from ensemble_lab.plotting.builders.grow.candidate import TIE_TOLERANCE, CandidateSplit, format_impurity
from ensemble_lab.plotting.headline import Headline, format_headline
from ensemble_lab.plotting.maps import truncate_label
from ensemble_lab_app.assets import render_macro
from ensemble_lab_app.views.common.view_model import Card

_MAX_NAMES = 4
_MAX_SPLITS = 25


class FeatureSubsets:
    """Compare candidate and excluded features at the next split, then at the most recent ones."""

    def __init__(self, result: GrowResult, candidate: CandidateSplit | None) -> None:
        self._result = result
        self._candidate = candidate
        numbered = [(str(number), node) for number, node in enumerate(result.tree.split_nodes, start=1)]
        recent = numbered[::-1][:_MAX_SPLITS]
        self.splits = [("Next", candidate.leaf), *recent] if candidate else recent
        self._best_excluded = {node: result.find_best_excluded_split(node) for _, node in self.splits}

    def count_better_excluded(self) -> int:
        """Count the listed splits at which an excluded feature is better than every candidate feature."""
        return sum(map(self._is_excluded_better, self._best_excluded))

    def build_headline(self) -> Headline:
        """Describe the next split, or all listed splits if the tree is finished."""
        if self._candidate is None:
            template = "At **{} of the {}** splits listed, a hidden feature would have done better."
            return format_headline(template, self.count_better_excluded(), len(self.splits))
        leaf = self._candidate.leaf
        features = self._result.data.features
        excluded_split = self._best_excluded[leaf]
        comparison = format_headline("No hidden one does better.")
        if excluded_split and self._is_excluded_better(leaf):
            comparison = format_headline(
                "A hidden one, **{}**, does better.", self._get_name(excluded_split.feature)
            )
        template = "Offered {} of {} features, the next split would take **{}**. {}"
        best_name = self._get_name(self._candidate.best_split.feature)
        return format_headline(template, len(leaf.candidate_features), len(features), best_name, comparison)

    def build_card(self) -> Card:
        max_features = self._result.config.learner.max_features
        feature_count = len(self._result.data.features)
        title = "What was each split allowed to see?"
        if max_features is None:
            return Card("offered", title, "Every feature. Lower Max features to hide some.", span=3)
        note = (
            f"{max_features:,} of {feature_count:,} features, drawn anew each time. Bold: the better split."
        )
        return Card("offered", title, note, span=3, shape="offers", body=self._render_table())

    def _is_excluded_better(self, node: StepwiseNode) -> bool:
        excluded_split = self._best_excluded[node]
        if excluded_split is None or node.best_split is None:
            return False
        return excluded_split.impurity < node.best_split.impurity - TIE_TOLERANCE * node.impurity

    def _render_table(self) -> Markup:
        tree = self._result.tree
        splits = [
            split
            for _, node in self.splits
            for split in (node.best_split, self._best_excluded[node])
            if split
        ]
        rules = dict(zip(splits, format_splits(tree.data, tree.order, splits), strict=True))

        def format_split(node: StepwiseNode, split: Split | None) -> str:
            return (
                f"{rules[split]}: impurity {format_impurity(node, split.impurity)}" if split else "no split"
            )

        rows = [
            {
                "label": label,
                "region": node.number,
                "candidate_names": self._list_names(node.candidate_features, node.best_split),
                "best_split": format_split(node, node.best_split),
                "excluded_names": self._list_names(
                    tree.list_excluded_features(node), self._best_excluded[node]
                ),
                "best_excluded_split": format_split(node, self._best_excluded[node]),
                "is_excluded_better": self._is_excluded_better(node),
            }
            for label, node in self.splits
        ]
        return render_macro("feature_subsets_table", rows)

    def _get_name(self, feature: int) -> str:
        return truncate_label(self._result.data.features[feature].name)

    def _list_names(self, features: Sequence[int], best: Split | None) -> list[str]:
        """Return the names of `features`, starting with that of `best`."""
        ordered = sorted(features, key=lambda feature: best is None or feature != best.feature)
        names = [self._get_name(feature) for feature in ordered[:_MAX_NAMES]]
        if len(ordered) > _MAX_NAMES:
            names.append(f"{len(ordered) - _MAX_NAMES:,} more")
        return names
