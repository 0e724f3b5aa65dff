"""The argument of `View.write_call` and `View.write_script`, which write the “Show the code” scripts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ensemble_lab.datasets.registry import get_dataset_info
from ensemble_lab.datasets.table import Table
from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.experiments.config import ExperimentConfig, create_experiment_config
from ensemble_lab.utils.code import Code, combine_code
from ensemble_lab_app.assets import TEMPLATES
from ensemble_lab_app.settings.validation import ResolvedSettings


@dataclass(frozen=True)
class ScriptContext:
    resolved: ResolvedSettings
    arguments: Mapping[str, str]  # by key, the keyword arguments that reproduce the page, such as "n=100"

    @cached_property
    def config(self) -> ExperimentConfig:
        return create_experiment_config(self.resolved.settings, self.resolved.data_config.table)

    @property
    def table(self) -> Table | None:
        """The user's or the course's table, if one is shown."""
        return self.resolved.data_config.table or self.resolved.dataset.table

    @property
    def has_categories(self) -> bool:
        return self.table is not None and any(feature.is_nominal for feature in self.table.features)

    def write_call(self, *positional_arguments: str) -> str:
        """Write the call of the view's `ensemble_lab` function."""
        arguments = [*positional_arguments, *self.arguments.values()]
        return f"lab.{self.resolved.view.call}({', '.join(arguments)})"

    def write_models(self, models: Iterable[EnsembleMethod]) -> dict[str, Code]:
        """Write a scikit-learn expression for each model, by name."""
        config = self.config
        tree_count = self.resolved.settings.trees
        info = get_dataset_info(config.data)
        return {
            model.name: model.write_code(
                config.learner, tree_count, config.ensemble_params, info, self.has_categories
            )
            for model in models
        }

    def write_loading(self, models: Iterable[Code] = ()) -> str:
        """Write the statements that define `data`, and `rows` if one of the `models` uses it."""
        data_keys = {"dataset", *self.resolved.dataset.settings}
        arguments = [text for key, text in self.arguments.items() if key in data_keys]
        statements = f"data = lab.load({', '.join(arguments)})\n"
        if any("rows" in model.variables for model in models):
            sample = "data.fresh(1)" if self.resolved.view.refits else "data.train"
            statements += f"rows = len({sample})\n"
        return statements

    def write_script(self, body: Code) -> Code:
        """Put the definitions of `data`, `random` and `prepare(X, seen)` before `body`."""
        preamble = self.render_template(
            "script_preamble.py.jinja",
            loading=self.write_loading([body]),
            is_tree=self.config.learner.is_tree,
            has_categories=self.has_categories,
            has_table=self.table is not None,
        )
        return combine_code(preamble + body.text, [body], imports=["numpy as np"])

    def render_template(self, name: str, **values: Any) -> str:
        """Render the template `name` with `values`, and with `settings`, `info` and `task`."""
        info = self.resolved.info
        template = TEMPLATES.get_template(name)
        return template.render(values, settings=self.resolved.settings, info=info, task=info.task)
