"""Random forests and extra trees: averages of trees that consider a subset of the features at each split."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ensemble_lab.ensemble.bagging import Bagging
from ensemble_lab.ensemble.base import EnsembleConfig, draw_all_rows
from ensemble_lab.ensemble.methods import ENSEMBLE_SETTINGS, EnsembleMethod, EnsembleParams
from ensemble_lab.estimators.base import Learner
from ensemble_lab.estimators.tree.learner import TreeLearner
from ensemble_lab.utils.formatting import format_count
from ensemble_lab.utils.setting import Declarations, Integer, Section

_MAX_SWEEP_SIZE = 6


def _list_feature_counts(config: Any) -> list[int]:
    """Return every value of `max_features`, or a few on a logarithmic scale if there are many."""
    if config.n_features <= _MAX_SWEEP_SIZE:
        return list(range(1, config.n_features + 1))
    return [round(count) for count in np.geomspace(1, config.n_features, _MAX_SWEEP_SIZE)]


_FEATURE_SUBSET_SETTINGS: Declarations = {
    "max_features": Integer(
        default=None,
        none_text="auto",
        bounds=(1, None),
        rejects_floats=True,  # in scikit-learn, 1.0 means every feature
        get_maximum=lambda page: page.info.n_features,
        sweep_values=_list_feature_counts,
        label="Max features",
        help="m: features considered at each split. Using all of them is bagging.",
        section=Section.MODELS,
        position=65,
        is_primary=True,
        control="index",
        applies=lambda page: page.info.n_features > 1,
        resets_with_dataset=True,
    ),
}


class Forest(Bagging):
    name = "forest"
    label = "Random forest"
    color = "#8636b5"
    settings: ClassVar[Declarations] = {**Bagging.settings, **_FEATURE_SUBSET_SETTINGS}
    sweeps = ("max_features",)
    needs_trees = True
    equivalent_on_one_feature = Bagging.name

    def create_config(self, learner: Learner, params: EnsembleParams) -> EnsembleConfig:
        """Return bagging's config if `max_features` is every feature, or if `learner` is not a tree."""
        if isinstance(learner, TreeLearner):
            learner = replace(learner, max_features=params.effective_max_features)
        return super().create_config(learner, params)

    def format_short_title(self, learner: Learner) -> str:
        return "Forest"

    def format_phrase(self, learner: Learner) -> str:
        return "the forest"

    def describe(self, learner: Learner, n_members: int, params: EnsembleParams) -> str:
        feature_counts = f"{params.max_features:,} of {format_count(params.n_features, 'feature')}"
        return f"{format_count(n_members, learner.noun)}, {feature_counts} per split"


class ExtraTrees(EnsembleMethod):
    name = "extra"
    label = "Extra trees"
    color = "#b0246b"
    settings: ClassVar[Declarations] = {**ENSEMBLE_SETTINGS, **_FEATURE_SUBSET_SETTINGS}
    sweeps = Forest.sweeps
    has_out_of_bag = False
    row_sampler = staticmethod(draw_all_rows)

    def create_config(self, learner: Learner, params: EnsembleParams) -> EnsembleConfig:
        """Use fully grown trees if `learner` is not a tree."""
        tree_learner = learner if isinstance(learner, TreeLearner) else TreeLearner()
        tree_learner = replace(tree_learner, max_features=params.effective_max_features, splitter="random")
        return super().create_config(tree_learner, params)

    def format_phrase(self, learner: Learner) -> str:
        return "the extra-trees model"

    def describe(self, learner: Learner, n_members: int, params: EnsembleParams) -> str:
        return f"{format_count(n_members, 'tree')} on every row, random splits, m = {params.max_features:,}"


FOREST = Forest()
EXTRA_TREES = ExtraTrees()
