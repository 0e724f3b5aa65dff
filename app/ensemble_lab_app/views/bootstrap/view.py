"""The Inside the forest tab: one tree, one training row and one query point of a bagged ensemble."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.ensemble.base import Ensemble
from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.experiments.bootstrap import OutOfBagPredictions, measure_unique_fraction
from ensemble_lab.experiments.compare import CompareRun
from ensemble_lab.experiments.config import create_experiment_config, round_up_tree_count
from ensemble_lab.experiments.linear_contributions import fit_linear_baseline
from ensemble_lab.experiments.results import flatten_summary
from ensemble_lab.plotting import maps
from ensemble_lab.plotting.builders.bootstrap import (
    Selection,
    build_oob_chart,
    build_sample_matrix_chart,
    build_tree_diagram_chart,
    build_tree_map_chart,
)
from ensemble_lab.plotting.builders.labels import select_model
from ensemble_lab.plotting.headline import format_headline
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.setting import Declarations, Effect, Integer
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.views.bootstrap.coefficients import build_linear_model_card
from ensemble_lab_app.views.bootstrap.model_card import build_model_card, build_size_card
from ensemble_lab_app.views.bootstrap.predictions import build_query_card, build_row_card
from ensemble_lab_app.views.common.scripts import write_compare_script
from ensemble_lab_app.views.common.view_model import (
    MAX_FIT_PROGRESS,
    Card,
    TaskContext,
    View,
    ViewModel,
    ViewRequest,
    ViewStep,
    is_shown,
    render_headline,
)


def compute_steps(context: TaskContext, request: ViewRequest) -> Iterator[ViewStep]:
    settings = request.to_settings()
    config = create_experiment_config(settings, context.table)
    bagged_models = tuple(model for model in config.shown_models if model.has_out_of_bag)
    model = select_model(bagged_models, settings.ensemble)
    config = replace(config, models=tuple(filter(_is_model_shown, config.models)))
    run = CompareRun.from_cache(context.cache, config)
    max_tree_count = round_up_tree_count(settings.trees, len(run.data.train))
    ensemble = run.ensembles[model]
    oob_predictions = context.cache.get_or_create(
        (OutOfBagPredictions, config.data, ensemble.ensemble_config), lambda: OutOfBagPredictions(ensemble)
    )
    linear_model = (
        fit_linear_baseline(context.cache, config) if settings.details and is_shown(settings, "row") else None
    )
    build_view_model = partial(
        _build_view_model, settings, run, model, oob_predictions, max_tree_count, linear_model
    )
    for progress in run.fit_incrementally(max_tree_count):
        yield ViewStep(MAX_FIT_PROGRESS * progress, build_view_model)
    yield ViewStep(1, build_view_model)


def _is_model_shown(model: EnsembleMethod) -> bool:
    return model.has_out_of_bag or not model.is_ensemble


def _build_view_model(
    settings: PageSettings,
    run: CompareRun,
    model: EnsembleMethod,
    oob_predictions: OutOfBagPredictions,
    max_tree_count: int,
    linear_model: Ensemble | None,
) -> ViewModel:
    data = run.data
    fitted_count = min(max_tree_count, run.size)
    result = run.create_result(min(settings.trees, fitted_count), fitted_count)
    x, y = data.projection.scale_position(settings.spot_x, settings.spot_y)
    tree_number = min(settings.tree, result.trees)
    row_number = min(settings.row, len(data.train))
    selection = Selection(result, model, tree_number, row_number, (float(x), float(y)))
    unique_fraction = measure_unique_fraction(selection.ensemble, result.trees)
    display = data.task.get_display(settings.error)
    # Other cards mark the row and the query point only if their own cards or the details are shown.
    marks_row = settings.details or is_shown(settings, "row")
    marks_query_point = settings.details or is_shown(settings, "spot")
    tree_map = build_tree_map_chart(selection, marks_row, marks_query_point)
    diagram = build_tree_diagram_chart(selection, marks_query_point)
    cards = [
        Card.from_chart(tree_map, shape="curve" if data.projection.is_curve else "map", pointer="pick"),
        Card.from_chart(diagram, span=4, controls=("ensemble", "tree")),
        build_query_card(selection),
        build_row_card(selection),
    ]
    if linear_model:
        cards.append(build_linear_model_card(linear_model, row_number))
    cards += [
        Card.from_chart(build_sample_matrix_chart(selection, unique_fraction, marks_row), span=3),
        Card.from_chart(build_oob_chart(result, model), span=3),
        build_model_card(result, model, oob_predictions),
        build_size_card(result, display),
    ]
    summary = result.summary()
    headline = format_headline(
        "A tree sees **{}** of the rows. The rest test it for free: out-of-bag {} is **{}**, "
        "against {} on test rows.",
        f"{unique_fraction:.1%}",
        display.name,
        display.format_score(summary[model.name]["oob"]),
        display.format_score(summary[model.name]["test"]),
    )
    numbers = flatten_summary(summary) | {"distinct_share": unique_fraction}
    return ViewModel(
        render_headline(headline), cards, numbers, _locate_rows(data), headline_groups=("matrix", "oob")
    )


def _locate_rows(data: Dataset) -> Array:
    """Return x and y as fractions of the map, and the row number, of each drawn row: shape (3, n_rows)."""
    sample = data.train.take(slice(maps.MAX_DRAWN_POINTS))
    x, y = data.projection.transform(sample.X, sample.y)
    (left, right), (bottom, top) = data.projection.x_range, data.projection.y_range
    return np.array(
        [(x - left) / (right - left), (y - bottom) / (top - bottom), np.arange(1, len(sample) + 1)]
    )


_SETTINGS: Declarations = {
    "tree": Integer(
        default=1,
        bounds=(1, 500),
        get_maximum=lambda resolved: resolved.settings.trees,
        label="Tree number",
        help="The tree to look inside",
        control="index",
        effect=Effect.SELECTION,
    ),
    "row": Integer(
        default=1,
        bounds=(1, None),
        get_maximum=lambda resolved: resolved.info.n_train_rows,
        label="Training row",
        help="You can also click a training point",
        control="index",
        effect=Effect.SELECTION,
        resets_with_dataset=True,
    ),
}

VIEW = View(
    name="bootstrap",
    label="Inside the forest",
    compute_steps=compute_steps,
    call="compare",
    groups={
        "tree": "One tree",
        "spot": "One query point",
        "row": "One row",
        "matrix": "Who drew whom",
        "oob": "Out-of-bag",
        "card": "Model card",
    },
    has_map=True,
    settings=_SETTINGS,
    write_script=write_compare_script,
    trees_only=True,
    shows_model=_is_model_shown,
    needs_ensemble=lambda cards: cards != "draw",
)
