"""A growing tree's training and test score after each split."""

from dataclasses import replace
from functools import partial

import numpy as np

from ensemble_lab.experiments.grow import GrowResult
from ensemble_lab.metrics.task import ScoreDisplay
from ensemble_lab.plotting import theme
from ensemble_lab.plotting.builders.grow.tree_charts import describe_tree
from ensemble_lab.plotting.chart import Chart
from ensemble_lab.plotting.curves import Series, create_line_figure
from ensemble_lab.plotting.figure import (
    LineLabel,
    create_end_labels,
    create_scatter_layer,
    create_ticked_axis,
    create_value_axis,
    format_percent,
)
from ensemble_lab.plotting.headline import Headline, format_headline
from ensemble_lab.utils.formatting import format_count

_MIN_AXIS_SPLITS = 6  # keeps the x axis fixed during the first splits
_MAX_MARKED_SPLITS = 40


def build_score_headline(result: GrowResult, display: ScoreDisplay) -> Headline:
    splits = format_count(len(result.tree.split_nodes), "split")
    train, test = display.format_score(result.train_scores[-1]), display.format_score(result.test_scores[-1])
    if display.is_proportion:
        template = "With {} the tree gets **{}** of its own points {}, and **{}** of new ones."
        sentence = format_headline(
            template, splits, train, "wrong" if display.is_complement else "right", test
        )
    else:
        template = "With {} the tree's squared error is **{}** on its own points and **{}** on new ones."
        sentence = format_headline(template, splits, train, test)
    if not result.overfits:
        return sentence
    best_splits = format_count(result.best_split_count, "split")
    best_score = display.format_score(result.test_scores[result.best_split_count])
    return format_headline("{} It **overfits**: {} gave {}.", sentence, best_splits, best_score)


def build_score_chart(result: GrowResult, display: ScoreDisplay) -> Chart:
    train, test = display.convert_score(result.train_scores), display.convert_score(result.test_scores)
    split_counts = np.arange(len(train))
    max_x = max(_MIN_AXIS_SPLITS, len(train) - 1)
    x_axis = create_ticked_axis((-0.02 * max_x, 1.02 * max_x), "Splits", min(max_x, 10))
    if display.is_proportion:
        perfect_score = display.convert_score(1.0)
        y_axis = create_value_axis(
            [train, test, perfect_score], display.label, 3, format_percent, min_step=0.05, ceiling=1
        )
    else:
        y_axis = create_value_axis([train, test, 0], display.label, 3)
    curves = [
        Series(
            "train",
            split_counts,
            train,
            theme.MUTED_COLOR,
            f"Training {display.format_value(train[-1])}",
            "dashed",
        ),
        Series("test", split_counts, test, theme.TEXT_COLOR, f"Test {display.format_value(test[-1])}"),
    ]
    marked = split_counts[-1:] if max_x > _MAX_MARKED_SPLITS else split_counts
    markers = {
        f"{curve.name} dots": create_scatter_layer(marked, curve.y[marked], curve.color, 8)
        for curve in curves
    }
    figure = create_line_figure(x_axis, y_axis, curves, markers)
    # The labels follow the ends of the curves, because leaders to the frame's edge would look like scores.
    last_x = float(split_counts[-1])
    line_labels = [LineLabel(curve.label, last_x, float(curve.y[-1]), curve.color) for curve in curves]
    label_axis = replace(x_axis, span=(x_axis.span[0], split_counts[-1] + 0.02 * max_x))
    labels = create_end_labels(label_axis, y_axis, line_labels, spacing=0.2)
    train_count, test_count = len(result.data.train), len(result.data.test)
    return Chart(
        "scores",
        "Does each split help on new points?",
        f"Trained on {format_count(train_count, 'point')}, tested on {test_count:,} others.",
        models=describe_tree(result.tree),
        figure=replace(figure, layers=figure.layers | labels),
        summary=str(build_score_headline(result, display)),
        numbers=partial(dict, {"splits": split_counts, "training": train, "test": test}),
    )
