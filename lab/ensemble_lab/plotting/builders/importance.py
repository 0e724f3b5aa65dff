"""The charts of an `Importance`: importance bars, root splits and partial dependence."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.experiments.importance import Importance
from ensemble_lab.metrics.task import ScoreDisplay
from ensemble_lab.plotting import theme
from ensemble_lab.plotting.bars import create_bar_figure, create_grouped_bar_figure
from ensemble_lab.plotting.builders.labels import capitalize_first, describe_models, format_percentage_points
from ensemble_lab.plotting.chart import Chart, ChartSet, Columns
from ensemble_lab.plotting.curves import Series, create_line_figure
from ensemble_lab.plotting.figure import create_value_axis, format_percent, format_tick_label
from ensemble_lab.plotting.headline import Headline, format_headline, join_headlines
from ensemble_lab.plotting.legend import Legend
from ensemble_lab.plotting.maps import create_feature_axis, list_output_names, truncate_label
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_number

_MAX_BARS = 20
_MAX_ROOT_FEATURES = 8
_MAX_CLASS_LABELS = 8


def build_importance_charts(result: Importance) -> ChartSet:
    baselines, display = result.noise_baseline, result.data.task.score_display
    return ChartSet(
        build_importance_headline(result, baselines, display),
        build_bar_charts(result, baselines, display),
        data_name=result.data.name,
    )


def build_importance_headline(
    result: Importance, baselines: Mapping[str, float], display: ScoreDisplay
) -> Headline:
    """`baselines` holds, by kind of importance, the value that an uninformative feature can reach."""
    data, top_index = result.data, int(result.permutation.argmax())
    loss_increase = result.permutation[top_index]
    sampling_error = 0 if result.is_out_of_bag else 2 * result.permutation_sd[top_index]
    if loss_increase <= max(baselines.get("permutation", 0), sampling_error):
        return format_headline(
            "Shuffling shows **no feature** to matter more than chance, the noise baseline."
        )
    if display.is_proportion:
        quantity = "more error" if display.is_complement else "of accuracy"
        cost = f"{format_percentage_points(loss_increase)} {quantity}"
    else:
        cost = f"{format_number(loss_increase)} in squared error"
    feature_name = truncate_label(data.feature_names[top_index], 60)
    subject = "a tree" if result.is_out_of_bag else result.model.format_phrase(result.config.learner)
    sentences = [format_headline("Shuffling **{}** costs {} the most: {}.", feature_name, subject, cost)]
    if data.generator and "impurity" in result.kinds and not all(data.generator.is_relevant):
        irrelevant_importance = result.impurity[~np.array(data.generator.is_relevant)].sum()
        template = "Impurity gives **{}** of its credit to features that are useless."
        sentences.append(format_headline(template, f"{irrelevant_importance:.0%}"))
    return join_headlines(sentences)


def build_bar_charts(
    result: Importance, baselines: Mapping[str, float], display: ScoreDisplay
) -> list[Chart]:
    kinds = [kind for kind in ("impurity", "permutation") if kind in result.kinds]
    return [_build_bar_chart(result, kind, baselines.get(kind, math.nan), display) for kind in kinds]


def _build_bar_chart(result: Importance, kind: str, baseline: float, display: ScoreDisplay) -> Chart:
    data, values = result.data, getattr(result, kind)
    if kind == "impurity":
        title, note = (
            "Which features do the splits use?",
            "Impurity importance: measured on the training rows",
        )
        axis_label, format_tick = "Share of all impurity removed", format_percent
    else:
        title = "Which features does it need?"
        note = f"Permutation importance: shuffled on {result.evaluation_rows_label}"
        axis_label = _get_loss_label(display)
        format_tick = format_percent if display.is_proportion else format_tick_label
    # A single model is grey, and pale grey marks irrelevant features.
    color = theme.lighten_color(result.model.color) if result.model.is_ensemble else result.model.color
    ranking = np.argsort(-values, kind="stable")
    drawn = ranking[:_MAX_BARS]
    names = [truncate_label(data.feature_names[index]) for index in drawn]
    colors, entries, notes = [color] * len(drawn), [], []
    if data.generator and data.generator.is_relevant:
        for position, index in enumerate(drawn):
            if data.generator.is_relevant[index]:
                names[position] += " ✓"
            else:
                colors[position] = theme.TERM_COLORS["noise"]
        entries += [("■", color, "truly matters (✓)"), ("■", theme.TERM_COLORS["noise"], "useless")]
    if "impurity" in result.kinds:
        entries.append(("╎", theme.TEXT_COLOR, "noise baseline: what a useless column can reach"))
    if len(ranking) > _MAX_BARS:
        notes.append(f"The top {_MAX_BARS} of {len(ranking):,} are drawn.")
    if kind == "permutation":
        notes.append(result.describe_correlated_pairs())
    return Chart(
        kind,
        title,
        note,
        group="importances",
        models=describe_models(result.config, [result.model], result.trees),
        figure=create_bar_figure(names, values[drawn], colors, baseline, axis_label, format_tick),
        legend=Legend(entries, " ".join(notes)),
        summary=f"{note}. Highest first: {', '.join(data.feature_names[index] for index in ranking[:5])}.",
        numbers=partial(_tabulate_importance, result, kind, baseline),
    )


def _get_loss_label(display: ScoreDisplay) -> str:
    if not display.is_proportion:
        return "Squared error added"
    return "Error added" if display.is_complement else "Accuracy lost"


def _tabulate_importance(result: Importance, kind: str, baseline: float) -> Columns:
    names = result.data.feature_names
    columns: dict[str, Any] = {"feature": names, kind: getattr(result, kind)}
    if "impurity" in result.kinds:
        columns["a useless column"] = [baseline] * len(names)
    is_on_test_rows = kind == "permutation" and not result.is_out_of_bag
    columns["standard error" if is_on_test_rows else "sd among trees"] = getattr(result, f"{kind}_sd")
    return columns


def build_root_split_chart(
    result: Importance, root_frequencies: Mapping[EnsembleMethod, Array], tree_count: int
) -> Chart:
    """`root_frequencies` holds, by model, the proportion of trees whose root splits on each feature."""
    feature_names, learner = result.data.feature_names, result.config.learner
    total_frequencies = np.sum(list(root_frequencies.values()), axis=0)
    drawn = np.argsort(-total_frequencies, kind="stable")[:_MAX_ROOT_FEATURES]
    names = [truncate_label(feature_names[index]) for index in drawn]
    top_descriptions = [
        f"{frequencies[drawn[0]]:.0%} of {model.format_phrase(learner)}'s trees"
        for model, frequencies in root_frequencies.items()
    ]
    note = f"{names[0]}: {', '.join(top_descriptions)}"
    frequencies_by_color = {
        model.color: frequencies[drawn] for model, frequencies in root_frequencies.items()
    }
    columns = {"feature": feature_names} | {
        model.name: frequencies for model, frequencies in root_frequencies.items()
    }
    return Chart(
        "roots",
        "Which feature takes the first split?",
        note,
        models=describe_models(result.config, root_frequencies, tree_count),
        figure=create_grouped_bar_figure(names, frequencies_by_color, "Share of trees", format_percent),
        legend=Legend([("■", model.color, model.format_title(learner)) for model in root_frequencies]),
        summary=note,
        numbers=partial(dict, columns),
    )


def build_dependence_chart(result: Importance, feature_index: int, grid: Array, means: Array) -> Chart:
    """`means` has shape (outputs, len(grid)): the mean prediction with the feature set to each value."""
    data, feature = result.data, result.data.features[feature_index]
    outputs, is_multiclass = list_output_names(data), data.task.is_multiclass
    margin = 0.04 * float(grid[-1] - grid[0]) or 0.5
    x_axis = create_feature_axis((float(grid[0]) - margin, float(grid[-1]) + margin), feature)
    y_label = "Vote share" if is_multiclass else truncate_label(capitalize_first(outputs[0]), 30)
    if data.task.is_classification:
        y_axis = create_value_axis([0, 1], y_label, 5, format_percent)
    else:
        y_axis = create_value_axis([means, np.quantile(data.train.y, [0.1, 0.9])], y_label, 5)
    labeled_outputs = np.argsort(-np.ptp(means, axis=1))[:_MAX_CLASS_LABELS]
    line_width = 0 if feature.is_nominal else 2.5  # unordered levels are not joined
    series = []
    for index, curve in enumerate(means):
        color = theme.CLASS_COLORS[index] if is_multiclass else result.model.color
        label = truncate_label(data.classes[index], 12) if is_multiclass and index in labeled_outputs else ""
        series.append(Series(f"dots{index}", grid, curve, color, as_dots=True))
        series.append(Series(f"line{index}", grid, curve, color, label, width=line_width))
    grid_labels = [feature.format_value(value) for value in grid]
    lowest, highest = (
        f"{data.format_target(means[0, index])}, at {grid_labels[index]}"
        for index in (means[0].argmin(), means[0].argmax())
    )
    return Chart(
        "dependence",
        f"How does {truncate_label(feature.name)} act?",
        "Partial dependence: the mean prediction when all rows get this value",
        models=describe_models(result.config, [result.model], result.trees),
        figure=create_line_figure(x_axis, y_axis, series),
        summary=f"The {outputs[0]} is lowest, {lowest}, and highest, {highest}.",
        numbers=partial(dict, {feature.name: grid_labels} | dict(zip(outputs, means, strict=True))),
    )
