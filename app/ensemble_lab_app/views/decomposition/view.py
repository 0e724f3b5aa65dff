"""The Bias and variance tab: both terms overall and pointwise, and their trade-off along a parameter."""

from collections.abc import Iterator
from functools import partial

from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.experiments.decomposition import DecompositionRun, decompose_pointwise
from ensemble_lab.experiments.replication.variants import get_current_value
from ensemble_lab.experiments.results import flatten_summary
from ensemble_lab.experiments.sweep import SweepRun
from ensemble_lab.plotting.builders.decomposition.error_terms import build_terms_chart
from ensemble_lab.plotting.builders.decomposition.headline import build_decomposition_headline
from ensemble_lab.plotting.builders.decomposition.local_terms import LocalTermsBuilder
from ensemble_lab.plotting.builders.decomposition.tradeoff import build_tradeoff_chart
from ensemble_lab.plotting.builders.decomposition.trajectories import build_trajectory_chart
from ensemble_lab.plotting.builders.labels import select_model
from ensemble_lab.utils.setting import Choice, Declarations, Effect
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
from ensemble_lab_app.views.decomposition.terms_table import build_table_card

_SPANS_BY_MODEL_COUNT = {1: 6, 2: 3, 4: 3}  # otherwise 2


def compute_steps(context: TaskContext, request: ViewRequest) -> Iterator[ViewStep]:
    settings = request.to_settings()
    config = create_experiment_config(settings, context.table)
    run = DecompositionRun(context.cache, config, settings.trees, has_map=True)
    sweep = None
    if is_shown(settings, "tradeoff") and settings.sweep:
        model = select_model(config.shown_models, settings.sweep_model)
        sweep = create_model_sweep(context, settings, run, model, settings.sweep)
    yield from compute_replicate_steps(run, settings.replicates, sweep, partial(_build_view_model, settings))


def _build_view_model(
    settings: PageSettings,
    run: DecompositionRun,
    sweep: SweepRun | None,
    replicate_count: int,
    sweep_replicate_count: int,
) -> ViewModel:
    result = run.create_result(replicate_count)
    terms_by_model = {
        model: decompose_pointwise(run.runs[model], replicate_count, run.trees)
        for model in run.config.shown_models
    }
    terms_chart = build_terms_chart(result, settings.details)
    cards = [Card.from_chart(terms_chart, span=3 if settings.details else 6, shape="low")]
    if settings.details:
        description = describe_replicates(run, replicate_count, settings.replicates)
        cards.append(build_table_card(result, terms_by_model, description))
    if _has_trajectory_card(settings, run):
        cards.append(Card.from_chart(build_trajectory_chart(run, replicate_count), span=6))
    query_point = (settings.spot_x, settings.spot_y)
    cards += _build_local_cards(
        LocalTermsBuilder(result, terms_by_model, query_point, is_shown(settings, "darts"))
    )
    if sweep:
        value = get_current_value(settings, run.config, sweep.parameter)
        tradeoff = build_tradeoff_chart(result, sweep, sweep_replicate_count, value)
        cards.append(Card.from_chart(tradeoff, span=6, controls=("sweep", "sweep_model")))
    headline = render_headline(build_decomposition_headline(result))
    return ViewModel(headline, cards, flatten_summary(result.summary()), headline_groups=("bars",))


def _has_trajectory_card(settings: PageSettings, run: DecompositionRun) -> bool:
    """All averaging ensembles move in one direction, so the card needs another kind, or `cards=paths`."""
    is_requested = bool(settings.cards) and is_shown(settings, "paths")
    return bool(run.config.ensemble_models) and (
        is_requested or run.config.ensemble_models != run.config.averaging_models
    )


def _build_local_cards(builder: LocalTermsBuilder) -> list[Card]:
    create_card = partial(Card.from_chart, span=_SPANS_BY_MODEL_COUNT.get(len(builder.local_terms), 2))
    if builder.result.data.projection.is_curve:
        cards = [create_card(chart, shape="low", pointer="pick") for chart in builder.build_fan_charts()]
        cards += [create_card(chart, shape="low") for chart in builder.build_area_charts()]
    else:
        cards = [
            create_card(chart, shape="board", pointer="probe pick") for chart in builder.build_heat_maps()
        ]
    *dartboards, legend = builder.build_dartboards()
    cards += [create_card(chart, shape="board") for chart in dartboards]
    cards.append(Card.from_chart(legend, span=6, shape="strip", controls=("spot_x", "spot_y")))
    return cards


_SETTINGS: Declarations = {
    "sweep_model": Choice(
        default="tree",
        options=MODELS,
        get_options=lambda resolved: [model.name for model in resolved.models],
        get_fallback=lambda resolved, names: names[-1],
        label="Model",
        help="The model on the trade-off curve",
        effect=Effect.SELECTION,
        applies=lambda resolved: len(resolved.models) > 1,
    ),
}

VIEW = View(
    name="decomposition",
    label="Bias and variance",
    compute_steps=compute_steps,
    call="decompose",
    groups={
        "bars": "Bars",
        "paths": "What more trees remove",
        "fan": "Many fits",
        "where": "Where on the map",
        "darts": "Dartboards",
        "tradeoff": "Trade-off",
    },
    has_map=True,
    refits=True,
    settings=_SETTINGS,
    write_script=write_decompose_script,
    preset={"dataset": "sine"},
)
