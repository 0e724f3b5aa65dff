"""Charts of a bagged ensemble's internals: one tree, the bootstrap samples and the out-of-bag error."""

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.ensemble.base import Ensemble, count_draws
from ensemble_lab.ensemble.grid_predictions import sum_grid_predictions
from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.estimators.tree.fitted_tree import FittedTree
from ensemble_lab.estimators.tree.rules import RuleFormatter
from ensemble_lab.experiments.bootstrap import compute_expected_unique_fraction, compute_unique_fraction_limit
from ensemble_lab.experiments.compare import Comparison
from ensemble_lab.metrics.scoring import to_class_probabilities
from ensemble_lab.plotting import maps, theme
from ensemble_lab.plotting.builders.labels import describe_models, format_prediction_with_probability
from ensemble_lab.plotting.chart import Chart, Columns
from ensemble_lab.plotting.curves import (
    Series,
    create_current_markers,
    create_line_figure,
    create_score_axis,
    create_size_axis,
)
from ensemble_lab.plotting.diagram import DiagramNode
from ensemble_lab.plotting.figure import create_ticked_axis
from ensemble_lab.plotting.legend import Legend
from ensemble_lab.plotting.matrix import create_count_figure, create_count_palette
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_count

_MAX_MATRIX_ROWS = 100
_MAX_DIAGRAM_DEPTH = 3
_SUPERSCRIPT_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Selection:
    """One bagged model of a result, with one of its trees, one training row and one query point."""

    result: Comparison
    model: EnsembleMethod
    tree_number: int  # from 1
    row_number: int  # from 1
    query_point: tuple[float, float]  # in the plane's coordinates

    @property
    def data(self) -> Dataset:
        return self.result.data

    @property
    def ensemble(self) -> Ensemble:
        return self.result.run.ensembles[self.model]

    @property
    def tree(self) -> FittedTree:
        return cast(FittedTree, self.ensemble.members[self.tree_number - 1])

    @property
    def query_features(self) -> Array:
        """The query point as feature values, with shape (1, features)."""
        x, y = self.query_point
        return self.data.projection.inverse_transform(np.array([x]), np.array([y]))

    def describe_model(self) -> tuple[str, ...]:
        return describe_models(self.result.config, [self.model], self.result.trees)


def build_tree_map_chart(selection: Selection, marks_row: bool, marks_query_point: bool) -> Chart:
    """Return the selected tree's predictions, with each row sized by its count in the bootstrap sample."""
    data, number, color = selection.data, selection.tree_number, selection.model.color
    [counts] = selection.ensemble.get_sample_counts(number - 1, number)
    overlay, entries = maps.create_point_layers(data, data.train, counts=counts), []
    if marks_row:
        x, y = data.projection.transform(data.train.X, data.train.y)
        index = selection.row_number - 1
        overlay["row"] = maps.create_query_layer([x[index]], [y[index]], "square")
        entries.append(("□", theme.TEXT_COLOR, "row"))
    if marks_query_point:
        query_x, query_y = selection.query_point
        if data.projection.is_curve:
            query_y = float(selection.tree.predict(data.encoder.transform(selection.query_features))[0, 0])
        overlay["spot"] = maps.create_query_layer([query_x], [query_y])
        entries.insert(0, ("⊕", theme.TEXT_COLOR, "query point"))
    predictions = sum_grid_predictions(data, [selection.tree])
    figure = maps.create_prediction_figure(data, predictions, color, overlay)
    if data.projection.is_abstract:  # the tree's rules quote thresholds, so the axes need ticks
        x_axis, y_axis = (create_ticked_axis(axis.span, axis.label, 5) for axis in (figure.x, figure.y))
        figure = replace(figure, x=x_axis, y=y_axis)
    oob_count = int((counts == 0).sum())
    return Chart(
        "member",
        f"What did tree {number} see?",
        f"Larger: drawn more often. Hollow: its {format_count(oob_count, 'out-of-bag row')}.",
        group="tree",
        group_title=f"Tree {selection.tree_number} of {selection.result.trees:,}",
        models=selection.describe_model(),
        tone=color,
        figure=figure,
        legend=Legend([*maps.create_map_legend(data, truth=False), *entries], data.projection.note),
        summary=f"The predictions of tree {number}, which never saw {oob_count} of {len(counts)} rows.",
        numbers=partial(maps.tabulate_map, data, predictions),
    )


def build_tree_diagram_chart(selection: Selection, marks_query_path: bool) -> Chart:
    data, tree = selection.data, selection.tree
    rules = RuleFormatter(data, tree, selection.query_features)

    def convert_node(index: int, depth: int) -> DiagramNode:
        value, is_split = tree.values[:, index, None], tree.children_left[index] >= 0
        prediction = format_prediction_with_probability(data, value)
        draws = format_count(round(tree.weighted_n_node_samples[index]), "draw")
        node = DiagramNode(
            prediction,
            (f"{draws} …" if is_split else draws,),
            color=_get_node_color(data, value),
            is_framed=marks_query_path and index in rules.path_nodes,
        )
        if not is_split or depth == _MAX_DIAGRAM_DEPTH:
            return node
        children = tuple(
            convert_node(int(child), depth + 1)
            for child in (tree.children_left[index], tree.children_right[index])
        )
        return replace(
            node,
            heading=f"{rules.format_rule(index)}?",
            details=(f"{prediction}, {draws}",),
            children=children,
        )

    leaves = f"{tree.n_leaves:,} leaves" if tree.n_leaves > 1 else "1 leaf"
    note = f"The top of {format_count(tree.depth, 'level')} and {leaves}."
    if marks_query_path:
        note += " Framed: the path to the query point."
    return Chart(
        "diagram",
        f"What does tree {selection.tree_number} ask?",
        note,
        group="tree",
        group_title=f"Tree {selection.tree_number} of {selection.result.trees:,}",
        models=selection.describe_model(),
        diagram=convert_node(0, 0),
    )


def _get_node_color(data: Dataset, value: Array) -> str:
    """Return the majority class's colour, paler the closer its probability is to a tie."""
    if not data.task.is_classification:
        return "#ffffff"
    probabilities = to_class_probabilities(value)[:, 0]
    palette = theme.interpolate_colors(
        (theme.TIE_COLOR, theme.lighten_color(theme.CLASS_COLORS[int(probabilities.argmax())])), 11
    )
    class_count = len(probabilities)
    return palette[round(10 * (float(probabilities.max()) * class_count - 1) / (class_count - 1))]


def build_sample_matrix_chart(selection: Selection, unique_fraction: float, marks_row: bool) -> Chart:
    """Return how often each tree drew each row. `unique_fraction` is the mean fraction of distinct rows."""
    train, color = selection.data.train, selection.model.color
    page_start = (selection.row_number - 1) // _MAX_MATRIX_ROWS * _MAX_MATRIX_ROWS
    start = max(0, min(page_start, len(train) - _MAX_MATRIX_ROWS))
    counts = selection.ensemble.get_sample_counts(0, selection.result.trees)[
        :, start : start + _MAX_MATRIX_ROWS
    ]
    unit = "" if train.n_groups == len(train) else " groups, each drawn whole"
    max_samples = selection.ensemble.ensemble_config.max_samples
    expected_fraction = compute_expected_unique_fraction(train.n_groups, max_samples)
    draw_count = count_draws(train.n_groups, max_samples)
    exponent = "ⁿ" if draw_count == train.n_groups else str(draw_count).translate(_SUPERSCRIPT_DIGITS)
    note = (
        f"Distinct rows per tree: {unique_fraction:.1%} measured; "
        f"1 − (1 − 1/n){exponent} = {expected_fraction:.1%} at n = {train.n_groups:,}{unit}; "
        f"the limit is {compute_unique_fraction_limit(max_samples):.1%}."
    )
    figure = create_count_figure(counts, start + 1, selection.tree_number, selection.row_number, color)
    if not marks_row:
        figure = replace(figure, layers={"counts": figure.layers["counts"]})
    entries = [("□", theme.MUTED_COLOR, "out of bag")]
    entries += zip("■■■■", create_count_palette(color)[1:], ("once", "twice", "3 times", "more"), strict=True)
    legend_note = ""
    if len(train) > _MAX_MATRIX_ROWS:
        which_rows = "round the chosen one" if marks_row else f"of {len(train):,}"
        legend_note = f"{counts.shape[1]} rows {which_rows}."
    return Chart(
        "matrix",
        "Which tree drew which row?",
        note,
        models=selection.describe_model(),
        figure=figure,
        legend=Legend(entries, legend_note),
        summary=note,
        numbers=partial(_tabulate_counts, selection.ensemble, selection.result.trees),
    )


def _tabulate_counts(ensemble: Ensemble, tree_count: int) -> Columns:
    counts = {
        f"tree {number}": row for number, row in enumerate(ensemble.get_sample_counts(0, tree_count), start=1)
    }
    return {"row": range(1, len(ensemble.data.train) + 1), **counts}


def build_oob_chart(result: Comparison, model: EnsembleMethod) -> Chart:
    """Return the out-of-bag and the test error against the ensemble size."""
    task, scores, index = result.data.task, result.curves[model.name], result.trees - 1
    max_size = len(scores.test)
    sizes = np.arange(1, max_size + 1)
    oob, test = task.score_to_error(scores.oob), task.score_to_error(scores.test)
    covered_row_counts = scores.oob_coverage * result.data.train.effective_size
    low, high = task.compute_interval(oob, scores.oob_standard_error, covered_row_counts)
    series = [
        Series("oob", sizes, oob, model.color, "Out-of-bag", band=(low, high)),
        Series("test", sizes, test, theme.TEXT_COLOR, "Test", width=1.8),
    ]
    y_axis = create_score_axis(series, task.error_display.label, task.error_display.is_proportion)
    marks = create_current_markers(
        result.trees, y_axis, [oob[index], test[index]], [model.color, theme.TEXT_COLOR]
    )
    oob_text, low_text, high_text, test_text = (
        task.format_score(errors[index]) for errors in (oob, low, high, test)
    )
    note = (
        f"At B = {result.trees}: {oob_text} (95% interval {low_text} to {high_text}) against {test_text}; "
        f"{scores.oob_coverage[index]:.1%} of rows have a vote."
    )
    columns = {
        "B": sizes,
        "out-of-bag": oob,
        "low": low,
        "high": high,
        "coverage": scores.oob_coverage,
        "test": test,
    }
    return Chart(
        "oob",
        "Does out-of-bag error foretell test error?",
        note,
        models=describe_models(result.config, [model], 1, max_size),
        figure=create_line_figure(create_size_axis(max_size), y_axis, series, marks),
        summary=note,
        numbers=partial(dict, columns),
    )
