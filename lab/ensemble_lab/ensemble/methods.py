"""The base class of the ensemble methods, and the single model that they are compared with."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from ensemble_lab.datasets.definition import DatasetInfo
from ensemble_lab.ensemble.base import EnsembleConfig, RowSampler, draw_all_rows, draw_bootstrap_counts
from ensemble_lab.estimators.base import Learner
from ensemble_lab.estimators.pipeline_code import write_pipeline
from ensemble_lab.utils.code import Code
from ensemble_lab.utils.setting import MAX_SEED, Declarations, Integer, Page, Section

# The stops are closest at the low end, where one more tree still matters.
TREE_STOPS = (
    *range(1, 11), *range(12, 21, 2), *range(25, 61, 5), *range(70, 101, 10), *range(120, 201, 20),
    *range(250, 501, 50),
)  # fmt: skip


def _uses_learner_noun(page: Page) -> bool:
    """Return whether labels call the members by the learner's noun, such as "trees" or "lines"."""
    return bool(page.learner.is_tree or page.info.is_curve)


def _get_member_noun(page: Page) -> str:
    return f"{page.learner.noun}s" if _uses_learner_noun(page) else "models"


def _get_size_label(page: Page) -> str:
    if not _uses_learner_noun(page):
        return "Ensemble size"  # "Models" is the label of the setting `models`
    noun = _get_member_noun(page)
    return noun[0].upper() + noun[1:]  # str.capitalize would change "SVMs"


def _get_size_help(page: Page) -> str:
    return _SIZE_HELP if page.learner.is_tree else f"B: how many {page.learner.noun}s are averaged"


_SIZE_HELP = "B: how many trees vote"
ENSEMBLE_SETTINGS: Declarations = {
    "trees": Integer(
        default=60,
        bounds=(1, 10_000),
        page_bounds=(1, 500),
        stops=TREE_STOPS,
        sweep_values=(1, 3, 10, 30, 100, 200),
        label="Trees",
        get_label=_get_size_label,
        help=_SIZE_HELP,
        get_help=_get_size_help,
        section=Section.MODELS,
        position=60,
        is_primary=True,
        control="ensemble_size",
        is_pinnable=False,
    ),
    "tree_seed": Integer(
        default=0,
        bounds=(0, MAX_SEED),
        label="Tree seed",
        get_label=lambda page: f"Re-randomise {_get_member_noun(page)}",
        help="The random seed of the bootstrap samples and feature subsets",
        get_help=lambda page: f"The current seed is {page.settings.tree_seed}",
        section=Section.MORE,
        position=90,
        control="reseed",
    ),
}


@dataclass(frozen=True)
class EnsembleParams:
    """The parameters of the ensemble methods, as opposed to those of the base learner."""

    max_features: int
    n_features: int
    seed: int
    parameters: tuple[tuple[str, Any], ...]  # (key, value) of the other settings that the methods declare

    def get_parameter(self, key: str) -> Any:
        return dict(self.parameters)[key]

    @property
    def effective_max_features(self) -> int | None:
        """`max_features`, or None if that includes every feature."""
        return self.max_features if self.max_features < self.n_features else None


class EnsembleMethod(ABC):
    """A choice of the `models` setting: its parameters, its display text and its `EnsembleConfig`."""

    name: str
    label: str
    color: str
    settings: ClassVar[Declarations] = ENSEMBLE_SETTINGS  # all that affect it, except the learner's
    sweeps: tuple[str, ...] = ()  # keys of the settings that trade bias for variance
    is_ensemble = True
    is_average = True  # its members are identically distributed, so their correlation is defined
    has_out_of_bag = True
    needs_trees = False
    equivalent_on_one_feature = ""  # the name of the method that it equals if n_features == 1
    uses_learner = True
    row_sampler: RowSampler = staticmethod(draw_bootstrap_counts)

    def create_config(self, learner: Learner, params: EnsembleParams) -> EnsembleConfig:
        return EnsembleConfig(learner, self.row_sampler, params.seed)

    def format_title(self, learner: Learner) -> str:
        return self.label

    def format_short_title(self, learner: Learner) -> str:
        """Return the label of its line in a chart."""
        return self.format_title(learner)

    def format_phrase(self, learner: Learner) -> str:
        """Return its name for use within a sentence."""
        title = self.format_title(learner)
        return title[0].lower() + title[1:]

    @abstractmethod
    def describe(self, learner: Learner, n_members: int, params: EnsembleParams) -> str:
        """Return the subtitle, which states its parameters."""

    def write_code(
        self,
        learner: Learner,
        n_members: int,
        params: EnsembleParams,
        info: DatasetInfo,
        has_categories: bool,
    ) -> Code:
        """Write the equivalent scikit-learn estimator, for "Show the code"."""
        config = self.create_config(learner, params)
        member_learner = config.learner
        if self.is_ensemble:
            # To scikit-learn, the integer 1 would mean one row.
            keywords = {"max_samples": config.max_samples} if config.max_samples < 1 else {}
            estimator = member_learner.write_bagging(info, n_members, **keywords)
        else:
            estimator = member_learner.write_estimator(info)
        return write_pipeline(member_learner.write_scaling(info), estimator, has_categories)


class SingleEstimator(EnsembleMethod):
    """The base learner, fitted once to all training rows."""

    name = "tree"
    label = "Single model"
    color = "#545d6d"
    settings: ClassVar[Declarations] = {}
    is_ensemble = False
    is_average = False
    has_out_of_bag = False
    row_sampler = staticmethod(draw_all_rows)

    def create_config(self, learner: Learner, params: EnsembleParams) -> EnsembleConfig:
        return EnsembleConfig(learner, self.row_sampler)

    def format_title(self, learner: Learner) -> str:
        return f"One {learner.noun}"

    def describe(self, learner: Learner, n_members: int, params: EnsembleParams) -> str:
        return f"{learner.describe()}, on every row"


def select_distinct_models(
    models: tuple[EnsembleMethod, ...], has_trees: bool, n_features: int | None = None
) -> tuple[EnsembleMethod, ...]:
    """Drop the redundant models, unless that would leave none.

    A forest equals bagging if the learner is not a tree, or if there is only one feature.
    """
    distinct = [model for model in models if has_trees or not model.needs_trees]
    if n_features == 1:
        names = {model.name for model in models}
        distinct = [model for model in distinct if model.equivalent_on_one_feature not in names]
    return tuple(distinct) or models


SINGLE = SingleEstimator()
