"""Animation of aggregation: five trees vote in turn on a query point that the student moves."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from markupsafe import Markup

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.ensemble.base import Ensemble
from ensemble_lab.ensemble.grid_predictions import predict_each_on_grid, sum_grid_predictions
from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.experiments import cached
from ensemble_lab.experiments.bootstrap import MemberPredictions, collect_member_predictions
from ensemble_lab.experiments.config import ExperimentConfig, create_experiment_config
from ensemble_lab.metrics.scoring import compute_decision_probabilities
from ensemble_lab.plotting import maps, theme
from ensemble_lab.plotting.builders.labels import describe_models, format_prediction, select_model
from ensemble_lab.plotting.figure import (
    Axis,
    Figure,
    Layer,
    create_image_layer,
    create_line_layer,
    create_rectangle_layer,
    create_text_layer,
)
from ensemble_lab.plotting.legend import Legend
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_count
from ensemble_lab.utils.setting import Effect, Integer
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.views.animations.base import Animation
from ensemble_lab_app.views.common.explanations import render_tally
from ensemble_lab_app.views.common.playback import Playback
from ensemble_lab_app.views.common.view_model import Card, TaskContext, ViewModel, ViewRequest, ViewStep

VOTER_COUNT = 5
_TILE_COLUMN_COUNT = 3
_TILE_GRID_SIZE = 100  # predictions along each axis of a tile
_TILE_SIDE = 0.92
_ROW_HEIGHT = 1.16  # of a row of tiles, including their headings


def compute_steps(context: TaskContext, request: ViewRequest) -> Iterator[ViewStep]:
    settings = request.to_settings()
    config = create_experiment_config(settings, context.table)
    bagged_models = tuple(model for model in config.shown_models if model.has_out_of_bag)
    model = select_model(bagged_models, settings.ensemble)
    ensemble = cached.get_ensemble(context.cache, config.data, config.create_ensemble_config(model))
    for size in range(VOTER_COUNT):
        yield ViewStep(size / VOTER_COUNT)
        ensemble.fit_members(size + 1)
    grid_predictions = context.cache.get_or_create(
        (_GridPredictions, config.data, ensemble.ensemble_config), lambda: _GridPredictions(ensemble)
    )
    yield ViewStep(1, partial(_build_view_model, settings, config, model, ensemble, grid_predictions))


class _GridPredictions:
    """The voters' predictions on the map's grid, cached so that moving the query point recomputes none."""

    def __init__(self, ensemble: Ensemble) -> None:
        data = ensemble.data
        members = ensemble.members[:VOTER_COUNT]
        self.tiles = predict_each_on_grid(data, members, _TILE_GRID_SIZE)
        self.cumulative_sums = np.cumsum([sum_grid_predictions(data, [member]) for member in members], axis=0)
        self.nbytes = self.tiles.nbytes + self.cumulative_sums.nbytes


def _build_view_model(
    settings: PageSettings,
    config: ExperimentConfig,
    model: EnsembleMethod,
    ensemble: Ensemble,
    grid_predictions: _GridPredictions,
) -> ViewModel:
    data = ensemble.data
    vote_count = settings.voted
    query_x, query_y = data.projection.scale_position(
        np.array([settings.spot_x]), np.array([settings.spot_y])
    )
    query_inputs = data.encoder.transform(data.projection.inverse_transform(query_x, query_y))
    votes = collect_member_predictions(ensemble, np.arange(vote_count), query_inputs)
    headline = _format_headline(data, votes)
    mean_predictions = grid_predictions.cumulative_sums[vote_count - 1] / vote_count
    marker_y = votes.mean[0] if data.projection.is_curve else query_y
    query_layer = maps.create_query_layer(query_x.tolist(), marker_y.tolist())
    overlays = maps.create_point_layers(data, data.train) | {"spot": query_layer}
    models = describe_models(config, [model], vote_count)
    position_text = maps.format_position(data, query_x[0], query_y[0])
    vote_table = {"tree": range(1, vote_count + 1), "says": _format_member_predictions(data, votes)}
    cards = [
        Card(
            "ballot",
            "How do the trees vote at the point ⊕?",
            f"The map shows the vote of {format_count(vote_count, 'tree')}.",
            page_title="Drag the point ⊕",
            span=3,
            group="votes",
            models=models,
            shape="mechanism ballot",
            figure=maps.create_prediction_figure(data, mean_predictions, model.color, overlays),
            legend=Legend(maps.create_map_legend(data, truth=False), data.projection.note),
            summary=f"The trees' vote, with the point at {position_text}.",
            numbers=partial(maps.tabulate_map, data, mean_predictions),
            pointer="drag",
            controls=("spot_x", "spot_y"),
        ),
        Card(
            "voters",
            "What does each tree say there?",
            span=3,
            group="votes",
            models=models,
            shape="mechanism played voters",
            figure=_create_voters_figure(settings, data, grid_predictions.tiles, votes, model.color),
            summary=headline.striptags(),
            numbers=partial(dict[str, Any], vote_table),
            playback=Playback("voted", tuple(range(1, VOTER_COUNT + 1)), interval_ms=1000),
            body=render_tally(data, votes),
        ),
    ]
    prediction_range = float(np.ptp(votes.predictions, axis=1).max())
    numbers: dict[str, Any] = {"voted": vote_count, "votes.spread": prediction_range}
    if data.task.is_classification:
        winning_votes = float(votes.class_votes.max())
        numbers |= {"votes.for": winning_votes, "votes.against": vote_count - winning_votes}
    return ViewModel(headline, cards, numbers)


def _format_member_predictions(data: Dataset, votes: MemberPredictions) -> list[str]:
    return [format_prediction(data, prediction[:, None]) for prediction in votes.predictions.T]


def _format_headline(data: Dataset, votes: MemberPredictions) -> Markup:
    prediction = format_prediction(data, votes.mean)
    vote_count = len(votes.member_indices)
    if vote_count == 1:
        return Markup("At the point, the first tree says <b>{}</b>.").format(prediction)
    if not data.task.is_classification or not votes.has_whole_votes:
        return Markup("At the point, the average of {} trees says <b>{}</b>.").format(vote_count, prediction)
    if compute_decision_probabilities(votes.mean).max() < 1:
        return Markup("At the point, the {} trees are <b>tied</b>.").format(vote_count)
    template = Markup("At the point, <b>{:.0f} of {}</b> trees say <b>{}</b>, so that is their answer.")
    return template.format(votes.class_votes.max(), vote_count, prediction)


def _create_voters_figure(
    settings: PageSettings, data: Dataset, tile_predictions: Array, votes: MemberPredictions, color: str
) -> Figure:
    """Draw a tile for each tree, empty until it has voted, and a last tile with the combined prediction."""
    vote_count = len(votes.member_indices)
    row, left = np.divmod(np.arange(VOTER_COUNT + 1), _TILE_COLUMN_COUNT)
    bottom = (1 - row) * _ROW_HEIGHT
    layers: dict[str, Layer] = {}
    for index in range(vote_count):
        x_range = (float(left[index]), left[index] + _TILE_SIDE)
        y_range = (float(bottom[index]), bottom[index] + _TILE_SIDE)
        layers[f"tree {index}"] = _create_tile_layer(data, tile_predictions[index], x_range, y_range, color)

    y_fraction: Array | float = settings.spot_y
    if data.projection.is_curve:
        y_fraction = np.interp(votes.predictions[0], data.projection.y_range, (0, 1))
    marker_x = left[:vote_count] + _TILE_SIDE * settings.spot_x
    marker_y = bottom[:vote_count] + _TILE_SIDE * y_fraction

    labels = [maps.truncate_label(text, 10) for text in _format_member_predictions(data, votes)]
    labels += ["?"] * (VOTER_COUNT - vote_count)
    headings = [f"Tree {number}: {label}" for number, label in enumerate(labels, start=1)]
    combined_label = maps.truncate_label(format_prediction(data, votes.mean), 9)
    center_x = left + _TILE_SIDE / 2
    top = bottom + _TILE_SIDE
    style = {"text_align": "center", "text_font_style": "bold"}
    layers |= {
        "frames": create_rectangle_layer(left, left + _TILE_SIDE, bottom, top, None, theme.BORDER_COLOR),
        "spots": maps.create_query_layer(list(marker_x), list(marker_y)),
        "headings": create_text_layer(center_x, top + 0.1, [*headings, "Together"], **style),
        "answer": create_text_layer(
            center_x[-1], _TILE_SIDE / 2, [combined_label], text_font_size="20px", **style
        ),
    }
    height = 2 * _ROW_HEIGHT
    x_axis = Axis((-0.04, _TILE_COLUMN_COUNT - 0.04))
    y_axis = Axis((-0.02, height))
    legend = maps.create_map_legend(data, truth=False)
    return Figure(x_axis, y_axis, layers, legend=legend, aspect=_TILE_COLUMN_COUNT / height)


def _create_tile_layer(
    data: Dataset, predictions: Array, x_range: tuple[float, float], y_range: tuple[float, float], color: str
) -> Layer:
    """Draw one tree's grid `predictions` within a rectangle, as a curve or as decision regions."""
    if data.projection.is_curve:
        y = np.interp(predictions[0, 0], data.projection.y_range, y_range)
        return create_line_layer(np.linspace(*x_range, _TILE_GRID_SIZE), y, color, 1.5)
    palette = maps.get_region_palette(data.task, hard=False)
    return create_image_layer(maps.encode_regions(data, predictions), x_range, y_range, palette)


VOTING_ANIMATION = Animation(
    "votes",
    "Five trees vote",
    compute_steps,
    unused_keys=("trees",),
    settings={
        "voted": Integer(
            default=VOTER_COUNT,
            bounds=(1, VOTER_COUNT),
            label="Trees that have voted",
            help="How many of the five trees have voted",
            effect=Effect.SELECTION,
            has_control=False,
        )
    },
)
