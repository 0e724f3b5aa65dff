"""Corrects values that are valid alone, but not with the data or with each other."""

from collections.abc import Collection
from typing import Any

from ensemble_lab.datasets.definition import DatasetInfo
from ensemble_lab.datasets.drawing import decode_points
from ensemble_lab.datasets.registry import DATASETS, get_dataset_info
from ensemble_lab.datasets.table import Table
from ensemble_lab.exceptions import InputError
from ensemble_lab.experiments.config import create_data_config
from ensemble_lab.experiments.replication.variants import has_sweep_values
from ensemble_lab.parameter_parsing import Notice, format_setting
from ensemble_lab.utils.formatting import quote_text
from ensemble_lab.utils.setting import FeatureName, Text
from ensemble_lab_app.settings.limits import check_cost, get_max_members, get_memory_tree_limit
from ensemble_lab_app.settings.parameters import PageSettings, get_hideable_keys, split_names
from ensemble_lab_app.settings.sweeps import parse_sweep_values

_IGNORED = "It was ignored."


class Coercion:
    """Runs every check. `settings` is the result, and `notices` explains each correction, by key."""

    def __init__(self, settings: PageSettings, table: Table | None, card_names: Collection[str]) -> None:
        self.settings = settings
        self.notices: dict[str, Notice] = {}
        self._check_drawing()
        self._check_noise()
        self.info = self._check_split(table)
        self._check_texts()
        self._check_features()
        self._check_learner()
        self._check_ensemble_size()
        self._check_sweep()
        if settings.hide:
            self._check_names("hide", get_hideable_keys())
        self._check_names("cards", card_names)

    def _correct_value(self, key: str, value: Any, problem: str, remedy: str = "") -> None:
        self.settings = self.settings.replace(**{key: value})
        self.notices[key] = Notice(problem, remedy)

    def _restore_default(self, key: str, problem: str, remedy: str = _IGNORED) -> None:
        self._correct_value(key, PageSettings.schema.defaults[key], problem, remedy)

    def _check_drawing(self) -> None:
        try:
            decode_points(self.settings.points)
        except InputError as error:
            self._restore_default("points", str(error), remedy="")

    def _check_noise(self) -> None:
        dataset = DATASETS[self.settings.dataset]
        if "noise" in dataset.settings and self.settings.noise > dataset.max_noise:
            problem = f"noise cannot be {quote_text(format_setting('noise', self.settings.noise))} here."
            self._correct_value("noise", float(dataset.max_noise), problem, f"It is {dataset.max_noise:g}.")

    def _check_split(self, table: Table | None) -> DatasetInfo:
        """`get_dataset_info` raises InputError if `test_size` leaves a class without a training row."""
        try:
            return get_dataset_info(create_data_config(self.settings, table))
        except InputError as error:
            default = PageSettings.schema.defaults["test_size"]
            self._restore_default("test_size", str(error), f"test_size is {default}.")
            return get_dataset_info(create_data_config(self.settings, table))

    def _check_texts(self) -> None:
        for key, text in self.settings.to_dict().items():
            if not (text and isinstance(text, str)):
                continue
            setting = PageSettings.schema[key]
            if isinstance(setting, FeatureName) and text not in self.info.feature_names:
                self._restore_default(key, f"{key}: this data has no feature {quote_text(text)}.")
            elif isinstance(setting, Text) and setting.check_syntax:
                try:
                    setting.check_syntax(text)
                except InputError as error:
                    self._restore_default(key, f"{key}: {error}")

    def _check_features(self) -> None:
        if self.settings.map_y and self.settings.map_y == self.settings.map_x:
            problem = "map_x and map_y must be different features."
            self._restore_default("map_y", problem, "The lab chose another for map_y.")
        if (self.settings.max_features or 0) > self.info.n_features:
            problem = "max_features cannot pass the number of features."
            self._correct_value(
                "max_features", self.info.n_features, problem, f"It is {self.info.n_features}."
            )

    def _check_learner(self) -> None:
        if problem := self.settings.chosen_learner.find_incompatibility(self.info):
            self._restore_default_learner(problem)
        try:
            check_cost(self.settings, self.info)
        except InputError as error:
            self._restore_default_learner(str(error))

    def _restore_default_learner(self, problem: str) -> None:
        self.settings = self.settings.replace(estimator=None)
        self._restore_default("learner", problem, "The learner is a tree.")

    def _check_ensemble_size(self) -> None:
        limit = get_max_members(self.settings, self.info)
        if self.settings.trees <= limit:
            return
        if limit < get_memory_tree_limit(self.info.n_train_rows):
            problem = f"These models are slow on so many rows, and the page fits at most {limit} of each."
        else:
            problem = f"On a table this large the page grows at most {limit} trees."
        self._correct_value("trees", limit, problem, "Python has no such limit.")

    def _check_sweep(self) -> None:
        key, estimator = self.settings.sweep, self.settings.estimator
        if not has_sweep_values(key) and not (estimator and key in estimator.parameters):
            self._restore_default("sweep", f"sweep cannot vary {quote_text(key)}.")
        try:
            parse_sweep_values(self.settings)
        except InputError as error:
            self._restore_default("sweep_values", f"sweep_values: {error}")

    def _check_names(self, key: str, valid_names: Collection[str]) -> None:
        requested = split_names(getattr(self.settings, key))
        if unknown := [name for name in requested if name not in valid_names]:
            valid = ",".join(name for name in requested if name in valid_names)
            self._correct_value(key, valid, f"{key} does not know {quote_text(unknown[0])}.", _IGNORED)
