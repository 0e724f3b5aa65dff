"""Bagging: the average of one learner fitted to many bootstrap samples."""

from dataclasses import replace
from typing import ClassVar

from ensemble_lab.ensemble.base import EnsembleConfig
from ensemble_lab.ensemble.methods import ENSEMBLE_SETTINGS, EnsembleMethod, EnsembleParams
from ensemble_lab.estimators.base import Learner
from ensemble_lab.utils.formatting import format_count
from ensemble_lab.utils.setting import Declarations, Number, Section


class Bagging(EnsembleMethod):
    name = "bagging"
    label = "Bagging"
    color = "#007a62"
    settings: ClassVar[Declarations] = {
        **ENSEMBLE_SETTINGS,
        "max_samples": Number(
            default=1.0,
            bounds=(0.01, 1),
            stops=(0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0),
            sweep_values=(0.05, 0.1, 0.2, 0.5, 1.0),
            label="Max samples",
            help="The size of each bootstrap sample, as a fraction of the training set",
            section=Section.MORE,
            position=85,
        ),
    }

    def create_config(self, learner: Learner, params: EnsembleParams) -> EnsembleConfig:
        config = super().create_config(learner, params)
        return replace(config, max_samples=params.get_parameter("max_samples"))

    def describe(self, learner: Learner, n_members: int, params: EnsembleParams) -> str:
        preposition = "each on" if n_members > 1 else "on"
        return f"{format_count(n_members, learner.noun)}, {preposition} a bootstrap sample"


BAGGING = Bagging()
