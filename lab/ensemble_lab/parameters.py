"""The settings of the Python calls. Datasets, learners and ensemble methods add their own."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab.ensemble.methods import EnsembleMethod, select_distinct_models
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.estimators.base import Learner
from ensemble_lab.estimators.registry import LEARNERS
from ensemble_lab.estimators.sklearn_adapter import SklearnEstimatorAdapter
from ensemble_lab.utils.schema import Schema, Values
from ensemble_lab.utils.setting import (
    Choice,
    Declarations,
    Integer,
    MultipleChoice,
    Page,
    Section,
    Shorthand,
)


def _list_offered_models(page: Page) -> list[str]:
    models = select_distinct_models(tuple(MODELS.values()), page.learner.is_tree)
    return [model.name for model in models if page.view.shows_model(model)]


def _get_learner_section(page: Page) -> Section:
    """The menu is collapsed while trees are fitted, except on a curve, where learners are compared."""
    return Section.MORE if page.learner.is_tree and not page.info.is_curve else Section.MODELS


GENERAL_SETTINGS: Declarations = {
    "dataset": Choice(
        default="circles",
        options=DATASETS,
        label="Data",
        help="The dataset that the models are fitted to",
        section=Section.DATA,
        position=0,
        control="datasets",
        is_pinnable=False,
    ),
    "models": MultipleChoice(
        default="tree,bagging,forest",
        options=MODELS,
        get_options=_list_offered_models,
        label="Models",
        help="The models to show, separated by commas",
        section=Section.MORE,
        position=0,
        control="models",
        is_pinnable=False,
    ),
    "boosting": Shorthand(target="models", label="Boosting", help="Add boosting to the models"),
    "learner": Choice(
        default="tree",
        options=LEARNERS,
        label="Learner",
        help="The base model, which is fitted both alone and bagged",
        get_section=_get_learner_section,
        position=10,
        applies=lambda page: page.uses_learner and not page.view.trees_only and not page.settings.estimator,
    ),
    "replicates": Integer(
        default=30,
        bounds=(3, 10_000),
        page_bounds=(5, 200),
        stops=(5, 10, 20, 30, 50, 75, 100, 150, 200),
        label="Training sets",
        help="R: how many times models are refitted",
        section=Section.MODELS,
        position=80,
        applies=lambda page: page.view.refits,
        is_pinnable=False,
    ),
    "importance_of": Choice(
        default="forest",
        options=MODELS,
        get_options=lambda page: [model.name for model in page.models],
        get_fallback=lambda page, names: names[-1] if page.learner.is_tree else names[0],
        label="Importance in",
        help="The model whose features are ranked",
        applies=lambda page: page.view.call == "importance" and len(page.models) > 1,
        is_pinnable=False,
    ),
}


class Settings:
    """An immutable value for each key of `schema`, read as an attribute: `settings.trees`.

    `estimator` is a user's own estimator, which replaces `learner`. It has no key, so no text can set it.
    """

    schema: ClassVar[Schema] = Schema(GENERAL_SETTINGS)
    estimator: SklearnEstimatorAdapter | None

    def __init__(self, *, estimator: SklearnEstimatorAdapter | None = None, **values: Any) -> None:
        self._assign_values({**self.schema.defaults, "estimator": estimator}, values)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with `changes` applied."""
        copy = object.__new__(type(self))
        copy._assign_values(vars(self), changes)
        return copy

    def to_dict(self) -> Values:
        """Return the value of each stored setting, by key."""
        values = vars(self).copy()
        del values["estimator"]
        return values

    @property
    def chosen_learner(self) -> Learner:
        return self.estimator or LEARNERS[self.learner].from_settings(self)

    @property
    def chosen_models(self) -> tuple[EnsembleMethod, ...]:
        names = self.models.split(",")
        return tuple(model for model in MODELS.values() if model.name in names)

    def _assign_values(self, current: Mapping[str, Any], changes: Mapping[str, Any]) -> None:
        changes = self.schema.expand_shorthands(changes, current)
        for key, value in changes.items():
            if key not in current:
                raise TypeError(f"{type(self).__name__} has no setting {key!r}.")
            if key != "estimator" and value != current[key] and not self.schema[key].is_valid(value):
                raise self.schema[key].create_error(key, value)
        vars(self).update(current, **changes)

    def __getattr__(self, key: str) -> Any:
        """Called only for keys that are not stored. A shorthand is derived from its target."""
        setting = self.schema.get(key)
        if not isinstance(setting, Shorthand):
            raise AttributeError(f"{type(self).__name__} has no setting {key!r}.")
        return key in getattr(self, setting.target).split(",")

    def __setattr__(self, key: str, value: Any) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable. Use replace({key}=...).")
