"""The view model of a drawing with fewer than two classes: empty maps to draw on."""

import numpy as np

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.datasets.drawing import UNIT_PROJECTION, create_drawing_table
from ensemble_lab.experiments.config import ExperimentConfig
from ensemble_lab.plotting import maps
from ensemble_lab_app.views.common.view_model import GRID_COLUMN_COUNT, Card, ViewModel

DRAWN_POINT_SIZE = 10  # pixels


def build_empty_view_model(config: ExperimentConfig) -> ViewModel:
    table = create_drawing_table(config.data.points)
    sample = Sample(table.X, table.y)
    data = Dataset(
        config.data.name,
        sample,
        sample,
        table.features,
        table.target,
        table.classes,
        UNIT_PROJECTION,
        lambda _: sample,
    )
    tied_predictions = np.full((1, 1, 1), 0.5)
    point_layers = maps.create_point_layers(data, sample, DRAWN_POINT_SIZE)
    figure = maps.create_prediction_figure(data, tied_predictions, "", point_layers)
    hint = (
        "Now choose another pen and add a second class."
        if len(sample)
        else "Click or tap any map to add points."
    )
    cards = [
        Card(
            model.name,
            model.format_title(config.learner),
            "waiting for two classes",
            models=(f"{model.format_title(config.learner).lower()} (not fitted)",),
            tone=model.color,
            figure=figure,
            summary=hint,
            span=GRID_COLUMN_COUNT // len(config.shown_models),
            shape="map",
            pointer="draw",
        )
        for model in config.shown_models
    ]
    return ViewModel(hint, cards, is_instruction=True)
