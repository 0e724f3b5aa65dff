"""The Compare tab: each model's predictions, the score by ensemble size, and a gallery of members."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ensemble_lab.datasets.drawing import create_drawing_table
from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab.datasets.table import MIN_ROWS
from ensemble_lab.ensemble.methods import TREE_STOPS, EnsembleMethod
from ensemble_lab.experiments.compare import CompareRun, Comparison
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.experiments.decomposition import MIN_REPLICATES, DecompositionRun
from ensemble_lab.experiments.results import flatten_summary
from ensemble_lab.metrics.task import ScoreDisplay
from ensemble_lab.plotting.builders.compare.headline import build_comparison_headline
from ensemble_lab.plotting.builders.compare.member_gallery import (
    build_gallery_chart,
    count_tiles,
    get_member_noun,
)
from ensemble_lab.plotting.builders.compare.prediction_maps import MapBuilder
from ensemble_lab.plotting.builders.compare.score_curves import CurveBuilder, ScoreBand
from ensemble_lab.plotting.builders.labels import get_shown_ensembles, select_model
from ensemble_lab.utils.setting import Boolean, Choice, Declarations, Effect, Section, Text
from ensemble_lab_app.assets import render_macro
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.settings.pins import read_pins
from ensemble_lab_app.views.common.playback import Playback
from ensemble_lab_app.views.common.scripts import write_compare_script
from ensemble_lab_app.views.common.sweeping import describe_replicates, get_allowed_replicates
from ensemble_lab_app.views.common.view_model import (
    GRID_COLUMN_COUNT,
    MAX_FIT_PROGRESS,
    Card,
    TaskContext,
    View,
    ViewModel,
    ViewRequest,
    ViewStep,
    render_headline,
)
from ensemble_lab_app.views.compare.empty_drawing import DRAWN_POINT_SIZE, build_empty_view_model
from ensemble_lab_app.views.compare.pinned import (
    PinnedRun,
    create_pinned_runs,
    create_pinned_series,
    label_live_curves,
)

_PLAYBACK_INTERVAL_MS = 170


@dataclass(frozen=True)
class _Runs:
    """The fits that the view model is built from."""

    scored: CompareRun
    mapped: CompareRun  # `scored` itself, except for a drawing, whose maps are fitted to every point
    max_tree_count: int
    pins: tuple[PinnedRun, ...] = ()
    band: ScoreBand | None = None


def compute_steps(context: TaskContext, request: ViewRequest) -> Iterator[ViewStep]:
    settings = request.to_settings()
    cache = context.cache
    config = mapped_config = create_experiment_config(settings, context.table)
    if DATASETS[config.data.name].is_drawn:
        labels = create_drawing_table(config.data.points).y
        if len(np.unique(labels)) < 2:
            yield ViewStep(1, partial(build_empty_view_model, config))
            return
        mapped_config = replace(config, data=replace(config.data, hold_out=False))
        config = config if len(labels) >= MIN_ROWS else mapped_config
    scored = CompareRun.from_cache(cache, config)
    mapped = CompareRun.from_cache(cache, mapped_config)
    max_tree_count = config.count_members_to_fit(request.final_tree_count or settings.trees, scored.data)
    runs = _Runs(scored, mapped, max_tree_count)
    build_view_model = partial(_build_view_model, settings, request.highlighted_member)
    for run in (mapped, scored):
        for progress in run.fit_incrementally(max_tree_count):
            yield ViewStep(
                MAX_FIT_PROGRESS * progress, partial(build_view_model, runs) if scored.size else None
            )
    yield from (ViewStep(MAX_FIT_PROGRESS) for _ in mapped.prepare_maps(settings.trees))
    if config.data.hold_out and config.ensemble_models:
        runs = replace(runs, pins=tuple(create_pinned_runs(context, settings, config, max_tree_count)))
        for index, pin in enumerate(runs.pins):
            for progress in pin.run.fit_incrementally(pin.tree_count):
                yield ViewStep(MAX_FIT_PROGRESS * (index + progress) / len(runs.pins))
    if settings.band and config.data.hold_out:
        band_run = DecompositionRun(cache, config, settings.trees, has_map=True)
        replicate_count = get_allowed_replicates(band_run, settings.replicates)
        for completed in band_run.fit_incrementally(replicate_count):
            band = _create_band(settings, band_run, completed) if completed >= MIN_REPLICATES else None
            yield ViewStep(completed / replicate_count, partial(build_view_model, replace(runs, band=band)))
        runs = replace(runs, band=_create_band(settings, band_run, replicate_count))
    yield ViewStep(1, partial(build_view_model, runs))


def _create_band(settings: PageSettings, run: DecompositionRun, replicate_count: int) -> ScoreBand:
    return ScoreBand(run, replicate_count, describe_replicates(run, replicate_count, settings.replicates))


def _build_view_model(settings: PageSettings, member_number: int, runs: _Runs) -> ViewModel:
    """`member_number` is the gallery tile to show in place of its ensemble's map, or 0."""
    config = runs.scored.config
    tree_count = min(settings.trees, runs.scored.size)
    result = runs.scored.create_result(tree_count, min(runs.max_tree_count, runs.scored.size))
    mapped = result if runs.mapped is runs.scored else runs.mapped.create_result(tree_count)
    display = result.data.task.get_display(settings.error)
    cards = _build_map_cards(settings, result, mapped, display, member_number)
    if gallery_model := _get_gallery_model(settings, result):
        if config.data.hold_out:
            cards.append(_build_curve_card(settings, runs, result, display))
        cards.append(_build_gallery_card(mapped, gallery_model, member_number))
    if not config.data.hold_out:
        hint = (
            f"Draw at least {MIN_ROWS} points to get scores too. Drag a point, and watch which model jumps."
        )
        return ViewModel(hint, cards, is_instruction=True)
    headline = render_headline(build_comparison_headline(result, display))
    view_model = ViewModel(headline, cards, flatten_summary(result.summary()))
    if tree_count < settings.trees and config.ensemble_models:
        return view_model.mark_partial(tree_count)
    return view_model


def _get_gallery_model(settings: PageSettings, result: Comparison) -> EnsembleMethod | None:
    ensembles = get_shown_ensembles(result.config)
    return select_model(ensembles, settings.ensemble) if ensembles else None


def _build_map_cards(
    settings: PageSettings, scored: Comparison, mapped: Comparison, display: ScoreDisplay, member_number: int
) -> list[Card]:
    is_drawn = DATASETS[settings.dataset].is_drawn
    models = scored.config.shown_models
    builder = MapBuilder(
        scored,
        mapped,
        display,
        has_hard_regions=settings.hard,
        shows_test_points=settings.test_points and not is_drawn,
        train_point_size=DRAWN_POINT_SIZE if is_drawn else 0,
    )
    cards = []
    for model in models:
        if 0 < member_number <= scored.trees and model == _get_gallery_model(settings, scored):
            chart = builder.build_member_map(model, member_number)
        else:
            chart = builder.build_model_map(model)
        card = Card.from_chart(
            chart,
            span=GRID_COLUMN_COUNT // len(models),  # one row, so that adding a model moves nothing below it
            shape="curve" if mapped.data.projection.is_curve else "map",
            pointer="probe draw" if is_drawn else "probe",
        )
        cards.append(card)
    legend = Card.from_chart(builder.build_legend(), span=6, shape="strip", controls=("hard", "test_points"))
    return [*cards, legend]


def _build_curve_card(settings: PageSettings, runs: _Runs, result: Comparison, display: ScoreDisplay) -> Card:
    builder = CurveBuilder(
        result,
        display,
        runs.max_tree_count,
        shows_oob=settings.oob,
        band=runs.band,
        line_labels=label_live_curves(result.config, runs.pins),
        extra_series=create_pinned_series(result.config, runs.pins),
    )
    controls = ["oob"] if any(model.has_out_of_bag for model in result.config.models) else []
    controls += ["band", "boosting"]
    if settings.cards == "curves":  # otherwise these are in a collapsed section of the sidebar
        controls += ["error", "pins"]
    # Playback runs from one tree to the chosen number, or along the whole curve if that is one.
    last_stop = settings.trees if settings.trees > 1 else runs.max_tree_count
    stops = (*(stop for stop in TREE_STOPS if stop < last_stop), last_stop)
    playback = Playback("trees", stops, _PLAYBACK_INTERVAL_MS, stop_label="■ Stop")
    return Card.from_chart(
        builder.build_chart(), span=4, shape="short", controls=tuple(controls), playback=playback
    )


def _build_gallery_card(result: Comparison, model: EnsembleMethod, member_number: int) -> Card:
    chart = build_gallery_chart(result, model)
    return Card.from_chart(
        chart,
        shape="gallery",
        hint="" if chart.note else "Point at one to see it large",
        overlay=render_macro(
            "gallery_buttons", count_tiles(result), member_number, get_member_noun(result, model)
        ),
        controls=("ensemble",) if len(get_shown_ensembles(result.config)) > 1 else (),
    )


_SETTINGS: Declarations = {
    "hard": Boolean(
        label="Hard regions",
        help="Colour by the predicted class instead of the vote share",
        effect=Effect.DISPLAY,
        applies=lambda resolved: resolved.info.task.is_classification,
    ),
    "test_points": Boolean(
        label="Test points",
        help="Show the test points, with a cross on each misclassified one",
        effect=Effect.DISPLAY,
        applies=lambda resolved: not resolved.dataset.is_drawn,
    ),
    "oob": Boolean(label="Out-of-bag", help="Add the out-of-bag curves", effect=Effect.DISPLAY),
    "band": Boolean(
        label="Many training sets",
        help="Add the mean curve over many training sets, and its spread",
        effect=Effect.DISPLAY,
    ),
    "pins": Text(
        check_syntax=read_pins,
        label="Pinned curves",
        help="Curves that stay on the chart when settings change",
        section=Section.MORE,
        position=90,
        control="pins",
        effect=Effect.DISPLAY,
        applies=lambda resolved: any(model.is_ensemble for model in resolved.models),
    ),
    "pen": Choice(
        default="blue",
        options={"blue": "● Blue", "orange": "▲ Orange", "pink": "■ Pink", "erase": "Eraser"},
        label="Pen",
        help="The class that a click adds to a drawing, or the eraser",
        section=Section.DATA,
        position=10,
        is_primary=True,
        control="pen",
        effect=Effect.PAGE,
        applies=lambda resolved: resolved.dataset.is_drawn,
        resets_with_dataset=True,
    ),
}

VIEW = View(
    name="compare",
    label="Compare",
    compute_steps=compute_steps,
    call="compare",
    groups={"maps": "Maps", "curves": "Score against trees", "gallery": "The first trees"},
    has_map=True,
    applicability={"replicates": lambda resolved: resolved.settings.band},
    settings=_SETTINGS,
    write_script=write_compare_script,
    offline_sliders=("noise", "max_features", "trees"),
)
