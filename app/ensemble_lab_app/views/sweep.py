"""The Sweep tab: each model's errors, bias², variance and correlation against one setting."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from ensemble_lab.ensemble.methods import TREE_STOPS
from ensemble_lab.exceptions import InputError
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.experiments.decomposition import MIN_REPLICATES
from ensemble_lab.experiments.replication.incremental_fitting import compute_fitted_fraction
from ensemble_lab.experiments.replication.variants import get_current_value
from ensemble_lab.experiments.sweep import SweepResult
from ensemble_lab.plotting.builders.sweep import build_sweep_charts
from ensemble_lab.utils.setting import Declarations, Effect, Text
from ensemble_lab_app.views.common import budget
from ensemble_lab_app.views.common.scripts import write_sweep_call, write_sweep_script
from ensemble_lab_app.views.common.sweeping import (
    BUDGET_NOTE,
    MAX_INCOMPLETE_PROGRESS,
    compute_partial_steps,
    create_page_sweep,
    create_page_variants,
)
from ensemble_lab_app.views.common.view_model import (
    Card,
    TaskContext,
    View,
    ViewModel,
    ViewRequest,
    ViewStep,
    render_headline,
)


def compute_steps(context: TaskContext, request: ViewRequest) -> Iterator[ViewStep]:
    settings = request.to_settings()
    config = create_experiment_config(settings, context.table)
    if not settings.sweep:
        raise InputError("These models and this data have no numeric setting to vary.")
    variants = create_page_variants(context, settings, settings.sweep, config.shown_models)
    sweep = create_page_sweep(context, settings.sweep, variants, TREE_STOPS, budget.REPLICATE_SECONDS)
    replicate_count = budget.limit_replicate_count(
        sweep.replicates, settings.replicates, sweep.n_fitted_members, budget.REPLICATE_SECONDS
    )
    value = get_current_value(settings, config, settings.sweep)
    is_size_capped = sweep.n_fitted_members < settings.trees and settings.sweep != "trees"

    def build_view_model(completed: int) -> ViewModel:
        is_capped = is_size_capped or completed == replicate_count < settings.replicates
        return _build_view_model(sweep.create_result(completed), value, is_capped)

    def build_preview(size: int) -> ViewModel:
        return _build_view_model(
            sweep.limit_members(size).create_result(MIN_REPLICATES), value, is_capped=False
        )

    if settings.sweep != "trees":
        yield from compute_partial_steps(
            sweep.replicates, replicate_count, sweep.n_fitted_members, settings.trees, build_preview
        )
    for completed in sweep.fit_incrementally(replicate_count):
        fraction = compute_fitted_fraction(sweep.replicates, replicate_count, sweep.n_fitted_members)
        progress = MAX_INCOMPLETE_PROGRESS * fraction
        yield ViewStep(
            progress, partial(build_view_model, completed) if completed >= MIN_REPLICATES else None
        )
    yield ViewStep(1, partial(build_view_model, replicate_count))


def _build_view_model(result: SweepResult, value: Any, is_capped: bool) -> ViewModel:
    """`value` is the swept setting's value on the page. `is_capped` says that the budget limited the run."""
    current_index = result.values.index(value) if value in result.values else None
    chart_set = build_sweep_charts(result, current_index)
    error_chart, *term_charts = chart_set.charts
    if is_capped:
        error_chart = replace(error_chart, note=error_chart.note + BUDGET_NOTE)
    cards = [Card.from_chart(error_chart, span=6, controls=("sweep",))]
    cards += [Card.from_chart(chart, span=3, shape="low") for chart in term_charts]
    return ViewModel(
        render_headline(chart_set.headline),
        cards,
        result.flatten_numbers(),
        headline_groups=chart_set.headline_groups,
    )


_SETTINGS: Declarations = {
    "sweep_values": Text(
        label="Values",
        help="The sweep's values, separated by commas",
        effect=Effect.SELECTION,
        has_control=False,
    ),
}

VIEW = View(
    name="sweep",
    label="Sweep",
    compute_steps=compute_steps,
    call="sweep",
    groups={
        "error": "Test and training error",
        "bias": "Bias²",
        "variance": "Variance",
        "rho": "Correlation",
        "member": "One member's variance",
    },
    refits=True,
    write_call=write_sweep_call,
    settings=_SETTINGS,
    write_script=write_sweep_script,
)
