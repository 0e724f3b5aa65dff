"""Charts of the correlation between ensemble members, and of the variance floor that it sets."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ensemble_lab.experiments.decomposition import Decomposition, DecompositionRun, format_estimate
from ensemble_lab.experiments.replication.error_decomposition import estimate_variance
from ensemble_lab.experiments.sweep import SweepRun
from ensemble_lab.metrics.correlation import compute_ensemble_variance
from ensemble_lab.metrics.scoring import Estimate
from ensemble_lab.plotting import theme
from ensemble_lab.plotting.builders.labels import describe_models, get_ensemble_labels, get_shown_ensembles
from ensemble_lab.plotting.chart import Chart
from ensemble_lab.plotting.curves import (
    Series,
    create_current_markers,
    create_line_figure,
    create_log_size_axis,
    create_ordinal_axis,
    create_reference_line,
)
from ensemble_lab.plotting.estimates import (
    create_bound_markers,
    describe_unresolved,
    get_resolved_values,
    get_values_or_bounds,
)
from ensemble_lab.plotting.figure import create_value_axis
from ensemble_lab.plotting.headline import Headline, format_headline, join_headlines
from ensemble_lab.utils.formatting import format_count

_MAX_FORMULA_SIZE = 500


def build_correlation_headline(result: Decomposition) -> Headline:
    sentences: list[Headline] = []
    for model in get_ensemble_labels(result.config):
        correlation, name = result.correlations[model.name], model.format_phrase(result.config.learner)
        rho, floor = (
            format_correlation(correlation.rho, 2),
            format_estimate(correlation.variance_floor, 2, "below"),
        )
        if sentences:
            sentences.append(
                format_headline("In {} it is **{}**, and the variance floor is {}.", name, rho, floor)
            )
            continue
        if correlation.variance_floor.is_resolved:
            template = "In {} two {}s have correlation **{}**, so variance cannot fall below {}."
        else:
            template = "In {} two {}s have correlation **{}**, and the variance floor is {}."
        sentences.append(
            format_headline(
                template, name, result.config.create_ensemble_config(model).learner.noun, rho, floor
            )
        )
    return join_headlines(sentences)


def format_correlation(rho: Estimate, decimals: int) -> str:
    """Format the value, or its upper bound if it is not resolved."""
    if rho.is_resolved:
        return f"{rho.value:.{decimals}f}"
    bound = math.ceil(rho.upper_bound * 10**decimals) / 10**decimals
    return f"below {min(bound, 1):.{decimals}f}" if bound else "about 0"


def build_variance_chart(run: DecompositionRun, result: Decomposition) -> Chart:
    """Return the measured and the predicted variance against the ensemble size."""
    sizes, labels = np.array(run.list_ensemble_sizes()), get_ensemble_labels(result.config)
    x_axis, positions = create_log_size_axis(run.n_fitted_members, result.config.member_noun), np.log10(sizes)
    dense_sizes = np.geomspace(1, run.n_fitted_members, 60)
    dense_positions = np.log10(dense_sizes)
    measured = {
        model: [estimate_variance(run.runs[model], result.n_replicates, size) for size in sizes.tolist()]
        for model in labels
    }
    floors = [result.correlations[model.name].variance_floor for model in labels]
    all_series, columns = [], {"B": sizes}
    for (model, label), floor in zip(labels.items(), get_resolved_values(floors), strict=True):
        predict_variance = partial(run.predict_variance, model, result.n_replicates)
        predicted = get_resolved_values(map(predict_variance, dense_sizes))
        values = get_resolved_values(measured[model])
        all_series += [
            create_reference_line(f"{model.name} floor", x_axis, floor, model.color, "", "dashed"),
            Series(f"{model.name} formula", dense_positions, predicted, model.color, label, width=1.8),
            Series(model.name, positions, values, model.color, as_dots=True),
        ]
        columns[f"{model.name} measured"] = values
        columns[f"{model.name} formula"] = get_resolved_values(map(predict_variance, sizes))
    first_model = next(iter(labels))
    [sigma2] = get_resolved_values([result.correlations[first_model.name].sigma2])
    all_series.append(
        Series("independent", dense_positions, sigma2 / dense_sizes, theme.MUTED_COLOR, "σ²/B", "dotted", 2)
    )
    columns["independent"] = sigma2 / sizes
    estimates = [estimate for model_estimates in measured.values() for estimate in model_estimates]
    bounds = [estimate.upper_bound for estimate in estimates if not estimate.is_resolved]
    y_axis = create_value_axis([0, bounds, *(series.y for series in all_series)], "Variance", 5)
    marks = create_current_markers(float(np.log10(result.trees)), y_axis)
    for model in labels:
        marks[f"{model.name} bounds"] = create_bound_markers(positions, measured[model], model.color, y_axis)
    first, last = (format_estimate(measured[first_model][index], below="below") for index in (0, -1))
    note = "Dots: measured. Lines: the formula. Dashed: its floor. Dotted: if each had its own training set."
    return Chart(
        "variance",
        "How far can averaging cut variance?",
        note + describe_unresolved([*estimates, *floors]),
        models=describe_models(result.config, get_shown_ensembles(result.config), 1, run.n_fitted_members),
        figure=create_line_figure(x_axis, y_axis, all_series, marks),
        summary=f"{first_model.label}: variance {first} at B = 1 and {last} at B = {run.n_fitted_members}.",
        numbers=partial(dict, columns),
    )


def build_max_features_charts(result: Decomposition, sweep: SweepRun, set_count: int) -> list[Chart]:
    """Return ρ, one tree's error and the ensemble's error against max features.

    Each has its own axis, because a shared one would hide the ensemble's minimum. With a `set_count` of 0,
    the charts are empty.
    """
    model, values = sweep.models[0], sweep.values
    points = sweep.compute_points(model, set_count, result.trees) if set_count else []
    x_label = f"Max features, m ({values[-1]} is bagging)" if model.has_out_of_bag else "Max features, m"
    x_axis, positions = create_ordinal_axis([str(value) for value in values], x_label), range(len(points))
    charts = []
    for name, title, label, color in (
        ("rho", "How alike are the trees?", "Correlation ρ", theme.TEXT_COLOR),
        ("member_error", "How good is one of them?", "One tree's squared error", theme.MUTED_COLOR),
        ("error", "How good is their average?", "Their average's squared error", model.color),
    ):
        estimates = [point.rho if name == "rho" else Estimate(getattr(point, name), 0) for point in points]
        heights, heights_or_bounds = get_resolved_values(estimates), get_values_or_bounds(estimates)
        y_axis = create_value_axis([heights_or_bounds, [0] if name == "rho" else []], label, 4)
        note, series = "Measuring…", []
        if points:
            best_value = values[int(heights_or_bounds.argmin())]
            note = f"Lowest at m = {best_value}, over {format_count(set_count, 'training set')}."
            note += describe_unresolved(estimates)
            series.append(Series("line", positions, heights, color))
            series.append(Series("dots", positions, heights, color, as_dots=True))
        marks = create_current_markers(values.index(result.config.max_features), y_axis)
        marks["bounds"] = create_bound_markers(positions, estimates, color, y_axis)
        chart = Chart(
            name,
            title,
            note,
            group="sweep",
            group_title="What does max features change?",
            models=describe_models(result.config, [model], result.trees),
            figure=create_line_figure(x_axis, y_axis, series, marks),
            summary=f"{label} against max features. {note}",
            numbers=partial(dict[str, Any], {"max_features": values[: len(points)], label: heights}),
        )
        charts.append(chart)
    return charts


def build_formula_chart(rho: float, sigma2: float, size: int) -> Chart:
    """Return the variance ρσ² + (1 − ρ)σ²/B against B, with a marker at B = `size`."""
    sizes = np.arange(1, _MAX_FORMULA_SIZE + 1)
    variances, variance = (
        compute_ensemble_variance(rho, sigma2, sizes),
        float(compute_ensemble_variance(rho, sigma2, size)),
    )
    x_axis, y_axis = (
        create_log_size_axis(_MAX_FORMULA_SIZE, "model"),
        create_value_axis([0, max(1, sigma2)], "Variance", 5),
    )
    series = [
        create_reference_line("floor", x_axis, rho * sigma2, theme.MUTED_COLOR, "Floor ρσ²", "dashed"),
        Series("curve", np.log10(sizes), variances, theme.TEXT_COLOR),
    ]
    marks = create_current_markers(float(np.log10(size)), y_axis, [variance], [theme.TEXT_COLOR])
    return Chart(
        "whatif",
        "What would the variance be?",
        models=("an average of B models, each with variance σ² and pairwise correlation ρ",),
        figure=replace(create_line_figure(x_axis, y_axis, series, marks), shows_data=False),
        summary=f"With ρ = {rho:g}, σ² = {sigma2:g} and B = {size} the variance is {variance:.3f}.",
        numbers=partial(dict, {"B": sizes, "variance": variances}),
    )
