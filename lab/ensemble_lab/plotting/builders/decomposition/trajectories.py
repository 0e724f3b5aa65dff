"""Each ensemble's trajectory through the plane of bias² and variance as it gains members."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ensemble_lab.experiments.decomposition import DecompositionRun, format_estimate, get_bias_label
from ensemble_lab.experiments.replication.error_decomposition import estimate_bias2, estimate_variance
from ensemble_lab.metrics.scoring import Estimate
from ensemble_lab.plotting.builders.labels import capitalize_first, describe_models, get_ensemble_labels
from ensemble_lab.plotting.chart import Chart
from ensemble_lab.plotting.estimates import get_resolved_values, get_values_or_bounds
from ensemble_lab.plotting.figure import (
    Figure,
    Layer,
    create_line_layer,
    create_scatter_layer,
    create_text_layer,
    create_value_axis,
)
from ensemble_lab.plotting.legend import Legend
from ensemble_lab.plotting.theme import MUTED_COLOR
from ensemble_lab.utils.arrays import Array


def build_trajectory_chart(run: DecompositionRun, set_count: int) -> Chart:
    sizes = [size for size in run.list_ensemble_sizes() if size <= run.trees]
    bias_label, labels = get_bias_label(run.data), get_ensemble_labels(run.config)
    columns: dict[str, Any] = {"B": sizes}
    layers: dict[str, Layer] = {}
    x_values, y_values, sentences = [], [], []
    has_bounds = False
    for model in labels:
        biases = [estimate_bias2(run.runs[model], set_count, size) for size in sizes]
        variances = [estimate_variance(run.runs[model], set_count, size) for size in sizes]
        resolved_biases, resolved_variances = get_resolved_values(biases), get_resolved_values(variances)
        columns |= {f"{model.name} bias2": resolved_biases, f"{model.name} variance": resolved_variances}
        is_resolved = np.isfinite(resolved_biases + resolved_variances)
        has_bounds = has_bounds or not is_resolved.all()
        x, y = get_values_or_bounds(biases), get_values_or_bounds(variances)
        x_values.append(x)
        y_values.append(y)
        layers |= {
            f"{model.name}-bounds": create_line_layer(x, y, model.color, 3, "dotted"),
            model.name: create_line_layer(x, np.where(is_resolved, y, np.nan), model.color, 3),
            f"{model.name}-first": create_scatter_layer(
                x[0], y[0], "white", 11, line_color=model.color, line_width=2.5
            ),
            f"{model.name}-now": create_scatter_layer(x[-1], y[-1], model.color, 14),
        }
        reduction = _describe_reduction({"variance": variances, bias_label.lower(): biases})
        sentences.append(f"{capitalize_first(model.format_phrase(run.config.learner))} {reduction}.")
    x_axis, y_axis = (
        create_value_axis([0, *x_values], bias_label, 5),
        create_value_axis([0, *y_values], "Variance", 4),
    )
    start_x, start_y = np.array(x_values)[:, 0], np.array(y_values)[:, 0]
    colors = [model.color for model in labels]
    layers["names"] = _create_labels(start_x, start_y, list(labels.values()), colors, sum(x_axis.span) / 2)
    legend_note = "Lower left is better."
    if has_bounds:
        legend_note += " A dotted path is an upper bound."
    note = " ".join(sentences)
    return Chart(
        "paths",
        f"What does adding {run.config.member_noun}s remove?",
        note,
        models=describe_models(run.config, labels, *sizes),
        figure=Figure(x_axis, y_axis, layers),
        legend=Legend([("○", MUTED_COLOR, "B = 1"), ("●", MUTED_COLOR, f"B = {run.trees}")], legend_note),
        summary=note,
        numbers=partial(dict, columns),
    )


def _create_labels(x: Array, y: Array, texts: list[str], colors: list[str], x_middle: float) -> Layer:
    """Put each label beside its point, on the side with more room. Labels that would overlap are stacked."""
    y, min_gap = y.copy(), 0.09 * y.max()
    for above, below in pairwise(np.argsort(-y)):
        if abs(x[above] - x[below]) < x_middle / 2:
            y[below] = min(y[below], y[above] - min_gap)
    is_in_left_half = x < x_middle
    return create_text_layer(
        x,
        y,
        texts,
        colors,
        text_font_style="bold",
        x_offset=np.where(is_in_left_half, 12.0, -12.0),
        y_offset=np.where(is_in_left_half, 0.0, -14.0),
        text_align=["left" if is_left else "right" for is_left in is_in_left_half],
    )


def _describe_reduction(estimates_by_term: dict[str, list[Estimate]]) -> str:
    """Describe the term that falls most between the first and the last ensemble size."""
    reductions = {}
    for name, estimates in estimates_by_term.items():
        first, last = estimates[0], estimates[-1]
        if first.is_resolved and (last.is_resolved or last.upper_bound < first.value):
            reductions[name] = first.value - max(last.value, 0)
    name = max(reductions, key=reductions.__getitem__, default="")
    if not name or reductions[name] <= 0:
        is_fully_measured = len(reductions) == len(estimates_by_term)
        return "removes nothing here" if is_fully_measured else "removes nothing measurable here"
    before, after = (format_estimate(estimates_by_term[name][index], 2, "less than") for index in (0, -1))
    return f"cuts {name} from {before} to {after}"
