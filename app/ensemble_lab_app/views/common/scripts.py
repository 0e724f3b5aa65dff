"""The scikit-learn equivalent of each `ensemble_lab` call, for the views that use that call."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ensemble_lab.estimators.tree.learner import TreeLearner
from ensemble_lab.experiments.config import create_data_config
from ensemble_lab.experiments.importance import select_importance_model
from ensemble_lab.experiments.replication.variants import Variant
from ensemble_lab.experiments.sweep import format_sweep_value
from ensemble_lab.parameters import Settings
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab.utils.code import Code, combine_code
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.views.common.script_context import ScriptContext
from ensemble_lab_app.views.common.sweeping import create_page_variants
from ensemble_lab_app.views.common.view_model import TaskContext


def write_compare_script(context: ScriptContext) -> Code:
    models = context.write_models(context.config.shown_models)
    body = _render_scoring(context, "script_compare.py.jinja", models.values(), models=models)
    return context.write_script(body)


def write_decompose_script(context: ScriptContext) -> Code:
    models = context.write_models(context.config.shown_models)
    in_halves = not context.resolved.info.is_synthetic and not context.resolved.dataset.is_drawn
    text = context.render_template("script_decompose.py.jinja", models=models, in_halves=in_halves)
    return context.write_script(combine_code(text, models.values()))


def write_importance_script(context: ScriptContext) -> Code:
    """Score bagged trees on their out-of-bag rows, which takes a loop, and other models on the test set."""
    model = select_importance_model(context.config, context.resolved.settings.importance_of)
    learner = context.config.create_ensemble_config(model).learner
    if model.has_out_of_bag and isinstance(learner, TreeLearner):
        tree = learner.write_estimator(context.resolved.info)
        body = _render_scoring(context, "script_oob_importance.py.jinja", [tree], tree=tree)
        return context.write_script(body)
    estimator = context.write_models([model])[model.name]
    text = context.render_template("script_importance.py.jinja", estimator=estimator)
    body = combine_code(text, [estimator], imports=["sklearn.inspection.permutation_importance"])
    return context.write_script(body)


def write_grow_script(context: ScriptContext) -> Code:
    class_name = f"DecisionTree{context.resolved.info.task.estimator_suffix}"
    code = _render_scoring(
        context, "script_grow.py.jinja", [], call=context.write_call(), class_name=class_name
    )
    return combine_code(code.text, [code], imports=[f"sklearn.tree.{class_name}"])


def write_sweep_call(context: ScriptContext) -> str:
    """Write the call of `lab.sweep` with the swept key and its values as positional arguments."""
    swept_key = context.resolved.settings.sweep
    values = [variant.value for variant in _list_variants(context)]
    arguments = {key: text for key, text in context.arguments.items() if key != swept_key}
    return replace(context, arguments=arguments).write_call(repr(swept_key), repr(values))


def write_sweep_script(context: ScriptContext) -> Code:
    cases = []
    all_models: list[Code] = []
    for variant in _list_variants(context):
        variant_context = _create_variant_context(context, variant)
        models = variant_context.write_models(context.config.shown_models)
        loading = variant_context.write_loading(models.values())
        cases.append({"value": format_sweep_value(variant.value), "loading": loading, "models": models})
        all_models += models.values()
    return context.write_script(_render_scoring(context, "script_sweep.py.jinja", all_models, cases=cases))


def _list_variants(context: ScriptContext) -> list[Variant]:
    settings = context.resolved.settings
    return create_page_variants(
        TaskContext(LRUCache(), context.resolved.data_config.table),
        settings,
        settings.sweep,
        context.config.shown_models,
    )


def _create_variant_context(context: ScriptContext, variant: Variant) -> ScriptContext:
    """Return a copy of `context` in which the swept setting has the value of `variant`."""
    swept_key = context.resolved.settings.sweep
    settings = PageSettings(**variant.settings.to_dict(), estimator=variant.settings.estimator)
    resolved = replace(
        context.resolved,
        settings=settings,
        data_config=create_data_config(settings, context.resolved.data_config.table),
    )
    arguments = dict(context.arguments)
    if swept_key in Settings.schema:
        arguments[swept_key] = f"{swept_key}={getattr(settings, swept_key)!r}"
    return ScriptContext(resolved, arguments)


def _render_scoring(context: ScriptContext, template: str, parts: Iterable[Code], **values: Any) -> Code:
    """Render a template that contains `parts` and calls `score`, the task's function in sklearn.metrics."""
    score = "accuracy_score" if context.resolved.info.task.is_classification else "mean_squared_error"
    text = context.render_template(template, score=score, **values)
    return combine_code(text, parts, imports=[f"sklearn.metrics.{score}"])
