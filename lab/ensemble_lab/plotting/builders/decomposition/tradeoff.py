"""One model's error, bias² and variance against a parameter."""

from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from ensemble_lab.experiments.decomposition import Decomposition, describe_training_sets, get_bias_label
from ensemble_lab.experiments.sweep import SweepPoint, SweepRun, format_sweep_value
from ensemble_lab.plotting import theme
from ensemble_lab.plotting.builders.labels import describe_models, get_parameter_label
from ensemble_lab.plotting.chart import Chart
from ensemble_lab.plotting.curves import (
    Series,
    create_current_markers,
    create_line_figure,
    create_ordinal_axis,
)
from ensemble_lab.plotting.estimates import create_bound_markers, describe_unresolved, get_resolved_values
from ensemble_lab.plotting.figure import Axis, create_value_axis

_MAX_ERROR_RATIO = 8  # the y axis ends at this multiple of the lowest error, so that the minimum is visible
_COLORS = {"error": theme.TEXT_COLOR, **theme.TERM_LINE_COLORS}


def build_tradeoff_chart(result: Decomposition, sweep: SweepRun, set_count: int, current_value: Any) -> Chart:
    """`set_count` is the number of training sets that `sweep` has completed. With 0, the chart is empty."""
    parameter_label, model = get_parameter_label(sweep.parameter), sweep.models[0]
    points = sweep.compute_points(model, set_count, result.trees) if set_count else []
    is_size_capped = model.is_ensemble and not model.is_average and sweep.n_fitted_members < result.trees
    estimates = {
        "bias2": [point.bias2 for point in points],
        "variance": [point.variance for point in points],
    }
    columns = {name: get_resolved_values(values) for name, values in estimates.items()}
    columns["error"] = np.array([point.error for point in points])
    columns["noise"] = np.array([point.noise for point in points])
    labels = {"error": "Error", "bias2": get_bias_label(result.data), "variance": "Variance"}
    if result.data.generator:
        labels["noise"] = "Noise"

    y_axis, note, summary = Axis((0, 1), "Squared error", {}), "Measuring…", "Still being measured."
    if points:
        best_point = min(points, key=lambda point: point.error)
        max_y = min(columns["error"].max(), _MAX_ERROR_RATIO * best_point.error or np.inf)
        y_axis = create_value_axis([0, max_y], "Squared error", 5)
        # Where the variance is off the scale, even the standard error of bias² is unreliable.
        is_off_scale = np.array([point.variance.value > y_axis.span[1] for point in points])
        columns["bias2"][is_off_scale] = np.nan
        summary = _describe_minimum(best_point, parameter_label.lower())
        model_title = model.format_title(result.config.learner)
        note = f"{model_title}, {describe_training_sets(result.data, set_count)}. {summary}"
        if is_size_capped:
            note += f" At this size the page stops at B = {sweep.n_fitted_members}."
        if is_off_scale.any():
            note += " Bias² is left out where fits are too wild to measure it."
        note += describe_unresolved(chain(*estimates.values()))

    positions = range(len(points))
    series = [Series(name, positions, columns[name], _COLORS[name], label) for name, label in labels.items()]
    marks = (
        create_current_markers(sweep.values.index(current_value), y_axis)
        if current_value in sweep.values
        else {}
    )
    for name, term_estimates in estimates.items():
        # A resolved value between two unresolved ones has no line segment, so it needs a marker.
        series.append(Series(f"{name} dots", positions, columns[name], _COLORS[name], as_dots=True))
        marks[f"{name} bounds"] = create_bound_markers(positions, term_estimates, _COLORS[name], y_axis)
    x_axis = create_ordinal_axis([format_sweep_value(value) for value in sweep.values], parameter_label)
    table: dict[str, Any] = {sweep.parameter: [format_sweep_value(point.value) for point in points]}
    table |= {label: columns[name] for name, label in labels.items()}
    sizes = (
        sweep.values
        if sweep.parameter == "trees"
        else [sweep.n_fitted_members if is_size_capped else result.trees]
    )
    return Chart(
        "tradeoff",
        "What trades bias for variance?",
        note,
        models=describe_models(result.config, [model], *sizes),
        figure=create_line_figure(x_axis, y_axis, series if points else [], marks),
        summary=summary,
        numbers=partial(dict, table),
    )


def _describe_minimum(point: SweepPoint, parameter_name: str) -> str:
    if point.value is None:
        return f"Of these, the error is lowest with no limit on {parameter_name}."
    return f"Of these, the error is lowest at {parameter_name} {point.value:g}."
