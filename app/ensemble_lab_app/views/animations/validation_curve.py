"""Animation of a validation curve: training and test error by one parameter, and the current fit."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from markupsafe import Markup

from ensemble_lab.ensemble.grid_predictions import sum_grid_predictions
from ensemble_lab.ensemble.methods import SINGLE
from ensemble_lab.exceptions import InputError
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.experiments.replication.variants import list_default_values
from ensemble_lab.experiments.validation_curve import ValidationCurve
from ensemble_lab.parameter_parsing import format_setting
from ensemble_lab.plotting import maps, theme
from ensemble_lab.plotting.builders.labels import describe_models
from ensemble_lab.plotting.curves import (
    Series,
    create_current_markers,
    create_line_figure,
    create_ordinal_axis,
)
from ensemble_lab.plotting.figure import create_value_axis, format_percent
from ensemble_lab.plotting.legend import Legend
from ensemble_lab_app.settings import get_setting_label
from ensemble_lab_app.views.animations.base import Animation
from ensemble_lab_app.views.common.playback import Playback
from ensemble_lab_app.views.common.view_model import Card, TaskContext, ViewModel, ViewRequest, ViewStep

_MAX_ERROR_RATIO = 4  # the error axis need not extend past this multiple of the lowest test error


def compute_steps(context: TaskContext, request: ViewRequest) -> Iterator[ViewStep]:
    settings = request.to_settings()
    config = create_experiment_config(settings, context.table)
    if settings.sweep not in config.learner.sweeps:
        raise InputError(f"A {config.learner.noun} has no parameter to vary. Choose another learner.")
    values = list_default_values(settings, context.table, settings.sweep)
    curve = ValidationCurve(context.cache, config, settings.sweep, values)
    yield from map(ViewStep, curve.fit_incrementally())
    yield ViewStep(1, partial(_build_view_model, curve))


def _build_view_model(curve: ValidationCurve) -> ViewModel:
    current_fit = curve.fits[curve.current_index]
    best_fit = curve.fits[curve.best_index]
    headline = _format_headline(curve)
    cards = [
        _build_fit_card(curve),
        _build_errors_card(curve, headline.striptags()),
        Card("fit-knobs", span=6, group="fit", shape="knobs", controls=("sweep", curve.parameter)),
    ]
    numbers = {
        "fit.train_error": current_fit.train,
        "fit.test_error": current_fit.test,
        "fit.excess": current_fit.test - best_fit.test,
        "metric": curve.data.task.metric,
    }
    return ViewModel(headline, cards, numbers)


def _describe_value(curve: ValidationCurve, index: int) -> str:
    """Return a phrase for the parameter's value at `index`, such as "max depth 3"."""
    label = get_setting_label(curve.parameter).lower()
    value = curve.values[index]
    return f"no limit on {label}" if value is None else f"{label} {value:g}"


def _format_headline(curve: ValidationCurve) -> Markup:
    format_score = curve.data.task.format_score
    current_fit = curve.fits[curve.current_index]
    current_value = _describe_value(curve, curve.current_index)
    template = Markup("With {} the error is <b>{}</b> on training points and <b>{}</b> on new ones. ")
    headline = template.format(current_value, format_score(current_fit.train), format_score(current_fit.test))
    if not curve.verdict:
        return headline + "No other value does much better."
    best_value = _describe_value(curve, curve.best_index)
    best_error = format_score(curve.fits[curve.best_index].test)
    return headline + Markup("It <b>{}</b>: {} gives {}.").format(curve.verdict, best_value, best_error)


def _build_fit_card(curve: ValidationCurve) -> Card:
    data = curve.data
    current_value = _describe_value(curve, curve.current_index)
    predicted = sum_grid_predictions(data, [curve.fits[curve.current_index].estimator])
    overlays = maps.create_point_layers(data, data.train) | maps.create_truth_layers(data)
    return Card(
        "fitted",
        f"What does one {curve.config.learner.noun} fit, with {current_value}?",
        span=3,
        group="fit",
        models=describe_models(curve.config, [SINGLE]),
        shape="mechanism" if data.projection.is_curve else "mechanism map",
        figure=maps.create_prediction_figure(data, predicted, SINGLE.color, overlays),
        legend=Legend(maps.create_map_legend(data), data.projection.note),
        summary=f"The predictions with {current_value}, and the training points.",
        numbers=partial(maps.tabulate_map, data, predicted),
    )


def _build_errors_card(curve: ValidationCurve, summary: str) -> Card:
    train_errors, test_errors = np.array([(fit.train, fit.test) for fit in curve.fits]).T
    labels = [format_setting(curve.parameter, value) for value in curve.values]
    x_axis = create_ordinal_axis(labels, get_setting_label(curve.parameter))
    if curve.data.task.is_classification:
        y_axis = create_value_axis(
            [0, train_errors, test_errors],
            "Misclassification rate",
            5,
            format_percent,
            min_step=0.01,
            ceiling=1,
        )
    else:
        # Clip very large errors, such as those of a high-degree polynomial, to keep the minimum visible.
        error_limit = _MAX_ERROR_RATIO * test_errors.min() or np.inf
        y_axis = create_value_axis([0, train_errors, min(test_errors.max(), error_limit)], "Squared error", 5)
    positions = range(len(curve.values))
    series = [
        Series("train", positions, train_errors, theme.MUTED_COLOR, "Training", "dashed"),
        Series("test", positions, test_errors, theme.TEXT_COLOR, "Test"),
    ]
    current_errors = [train_errors[curve.current_index], test_errors[curve.current_index]]
    markers = create_current_markers(
        curve.current_index, y_axis, current_errors, [theme.MUTED_COLOR, theme.TEXT_COLOR]
    )
    table = {curve.parameter: labels, "training error": train_errors, "test error": test_errors}
    return Card(
        "errors",
        "Is a closer fit better?",
        f"The test error is lowest with {_describe_value(curve, curve.best_index)}.",
        span=3,
        group="fit",
        models=describe_models(curve.config, [SINGLE]),
        shape="mechanism played",
        playback=Playback(curve.parameter, curve.values, interval_ms=1000),
        figure=create_line_figure(x_axis, y_axis, series, markers),
        summary=summary,
        numbers=partial(dict[str, Any], table),
    )


VALIDATION_CURVE_ANIMATION = Animation(
    "fit",
    "Underfit to overfit",
    compute_steps,
    unused_keys=("trees", "max_features", "tree_seed", "replicates"),
)
