"""The Correlation tab: the variance floor ρσ² of an ensemble, and its dependence on `max_features`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from markupsafe import Markup

from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab.ensemble.methods import TREE_STOPS, EnsembleMethod
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.experiments.decomposition import (
    Decomposition,
    DecompositionRun,
    describe_scope,
    format_estimate,
)
from ensemble_lab.experiments.results import flatten_summary
from ensemble_lab.experiments.sweep import SweepRun
from ensemble_lab.metrics.correlation import compute_ensemble_variance
from ensemble_lab.plotting.builders.correlation import (
    build_correlation_headline,
    build_formula_chart,
    build_max_features_charts,
    build_variance_chart,
    format_correlation,
)
from ensemble_lab.plotting.builders.labels import get_ensemble_labels, get_shown_ensembles
from ensemble_lab.utils.formatting import format_number
from ensemble_lab.utils.setting import Declarations, Integer, Number
from ensemble_lab_app.assets import render_macro
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.views.common.scripts import write_decompose_script
from ensemble_lab_app.views.common.sweeping import (
    compute_replicate_steps,
    create_model_sweep,
    describe_replicates,
)
from ensemble_lab_app.views.common.view_model import (
    Card,
    TaskContext,
    View,
    ViewModel,
    ViewRequest,
    ViewStep,
    is_shown,
    render_headline,
)

_ONE_FEATURE_NOTE = (
    "With one feature, max features has nothing to choose from. Pick data with more to see its effect."
)


def compute_steps(context: TaskContext, request: ViewRequest) -> Iterator[ViewStep]:
    settings = request.to_settings()
    if settings.cards == "whatif":  # the formula needs no fitting
        yield ViewStep(1, partial(_build_whatif_view_model, settings))
        return
    config = create_experiment_config(settings, context.table)
    config = replace(config, models=tuple(filter(_is_model_shown, config.models)))
    run = DecompositionRun(context.cache, config, settings.trees, has_map=True)
    subsampling_models = [model for model in get_shown_ensembles(config) if "max_features" in model.settings]
    sweep = None
    if is_shown(settings, "sweep") and subsampling_models and config.n_features > 1:
        sweep = create_model_sweep(
            context, settings.replace(sweep_values=""), run, subsampling_models[0], "max_features"
        )
    yield from compute_replicate_steps(run, settings.replicates, sweep, partial(_build_view_model, settings))


def _is_model_shown(model: EnsembleMethod) -> bool:
    return model.is_average or not model.is_ensemble


def _build_view_model(
    settings: PageSettings,
    run: DecompositionRun,
    sweep: SweepRun | None,
    replicate_count: int,
    sweep_replicate_count: int,
) -> ViewModel:
    result = run.create_result(replicate_count)
    cards = [
        Card.from_chart(build_variance_chart(run, result), span=4),
        _build_formula_card(run, result, describe_replicates(run, replicate_count, settings.replicates)),
    ]
    if sweep:
        cards += _build_sweep_cards(result, sweep, sweep_replicate_count)
    elif run.config.n_features == 1 and run.config.learner.is_tree:
        note = render_macro("legend", [], _ONE_FEATURE_NOTE)
        cards.append(Card("no-sweep", group="sweep", span=6, shape="strip", body=note))
    cards += _build_whatif_cards(settings)
    numbers = flatten_summary(result.summary()) | {"whatif": _compute_whatif_variance(settings)}
    return ViewModel(
        render_headline(build_correlation_headline(result)), cards, numbers, headline_groups=("variance",)
    )


def _build_formula_card(run: DecompositionRun, result: Decomposition, replicates_description: str) -> Card:
    blocks = [render_macro("variance_formula")]
    for model, label in get_ensemble_labels(result.config).items():
        rho, sigma2 = result.correlations[model.name].rho, result.correlations[model.name].sigma2
        variance = run.predict_variance(model, result.n_replicates, result.trees)
        rho_text = format_correlation(rho, 3)
        sigma2_text = format_estimate(sigma2, below="below")
        if rho.is_resolved and sigma2.is_resolved and variance.is_resolved:
            estimates = f"ρ = {rho_text} ± {rho.standard_error:.3f}, σ² = {sigma2_text}"
            operands = rho_text, sigma2_text, result.trees, format_number(variance.value)
            blocks.append(render_macro("variance_calculation", model.color, label, estimates, *operands))
        else:
            estimates = (
                f"ρ is {rho_text} and σ² is {sigma2_text}, which is too uncertain to put into the formula"
            )
            blocks.append(render_macro("paragraph", f"{label}: {estimates}."))
    note = f"From {replicates_description}. {describe_scope(result.data)}"
    return Card("formula", "What does the formula say?", note, group="variance", body=Markup().join(blocks))


def _build_sweep_cards(result: Decomposition, sweep: SweepRun, replicate_count: int) -> list[Card]:
    cards = [
        Card.from_chart(chart, shape="low")
        for chart in build_max_features_charts(result, sweep, replicate_count)
    ]
    can_add_features = "features" in DATASETS[result.config.data.name].settings
    if replicate_count and can_add_features and len(sweep.values) == 2:
        cards[0] = replace(cards[0], hint="Raise Features to see more.")
    return cards


def _build_whatif_view_model(settings: PageSettings) -> ViewModel:
    return ViewModel("", _build_whatif_cards(settings), {"whatif": _compute_whatif_variance(settings)})


def _compute_whatif_variance(settings: PageSettings) -> float:
    return float(
        compute_ensemble_variance(settings.whatif_rho, settings.whatif_sigma2, settings.whatif_trees)
    )


def _build_whatif_cards(settings: PageSettings) -> list[Card]:
    rho, sigma2, tree_count = settings.whatif_rho, settings.whatif_sigma2, settings.whatif_trees
    calculation = render_macro(
        "variance_calculation",
        "",
        "",
        "",
        f"{rho:g}",
        f"{sigma2:g}",
        tree_count,
        f"{_compute_whatif_variance(settings):.3f}",
    )
    controls = ("whatif_rho", "whatif_sigma2", "whatif_trees")
    return [
        Card(
            "knobs",
            "What if you could choose?",
            group="whatif",
            shape="form",
            body=calculation,
            controls=controls,
        ),
        Card.from_chart(build_formula_chart(rho, sigma2, tree_count), span=4),
    ]


_SETTINGS: Declarations = {
    "whatif_rho": Number(
        default=0.5, bounds=(0, 1), label="Correlation ρ", help="Correlation between two models"
    ),
    "whatif_sigma2": Number(
        default=1.0, bounds=(0, 2), step=0.05, label="Variance σ²", help="The variance of one model"
    ),
    "whatif_trees": Integer(
        default=20, bounds=(1, 500), stops=TREE_STOPS, label="Models B", help="The number of models averaged"
    ),
}

VIEW = View(
    name="correlation",
    label="Correlation",
    compute_steps=compute_steps,
    call="decompose",
    groups={"variance": "Variance against trees", "sweep": "Max features", "whatif": "What if"},
    refits=True,
    settings=_SETTINGS,
    write_script=write_decompose_script,
    shows_model=_is_model_shown,
    needs_ensemble=lambda cards: cards not in ("whatif", "jury"),
    preset={"features": 8, "n": 150, "replicates": 20},
)
