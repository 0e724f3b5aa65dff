"""A growing tree as decision regions and as a diagram."""

from dataclasses import replace
from functools import partial

from ensemble_lab.datasets.dataset import Sample
from ensemble_lab.estimators.tree.splits import format_splits
from ensemble_lab.estimators.tree.stepwise import StepwiseTree
from ensemble_lab.plotting import maps, theme
from ensemble_lab.plotting.builders.grow.candidate import CandidateSplit
from ensemble_lab.plotting.builders.grow.impurity_strips import add_impurity_strips
from ensemble_lab.plotting.builders.grow.tree_diagram import TreeDiagram
from ensemble_lab.plotting.builders.grow.tree_map import TreeMap
from ensemble_lab.plotting.chart import Chart, Columns
from ensemble_lab.plotting.legend import Legend
from ensemble_lab.utils.formatting import format_count


def describe_tree(tree: StepwiseTree) -> tuple[str]:
    """Return the `models` of a chart of `tree`."""
    return (f"one tree ({format_count(len(tree.split_nodes), 'split')})",)


def build_map_chart(
    tree_map: TreeMap, candidate: CandidateSplit | None = None, held_out: Sample | None = None
) -> Chart:
    """With a `candidate`, the chart also shows the impurity of every possible split of its leaf."""
    data, splits = tree_map.data, format_count(len(tree_map.tree.split_nodes), "split")
    figure = tree_map.create_figure(candidate.leaf if candidate else None, held_out)
    entries = maps.create_map_legend(data, truth=False)
    if held_out is not None:
        entries.append(("○", theme.MUTED_COLOR, "held out to test"))
    chart = Chart(
        "map",
        "What does the tree say, and where?",
        models=describe_tree(tree_map.tree),
        figure=figure,
        legend=Legend(entries, tree_map.describe_omissions()),
        summary=f"The {len(data.train)} training points, and the regions that {splits} made.",
        numbers=tree_map.tabulate_rows,
    )
    if candidate is None:
        return chart
    meaning = (
        "how mixed the classes are (Gini)" if data.task.is_classification else "the variance that is left"
    )
    return replace(
        chart,
        title="Where would you split next?",
        note=f"Impurity is {meaning}.",
        figure=add_impurity_strips(figure, tree_map, candidate),
        summary=f"{chart.summary} {candidate.build_headline()}",
        numbers=partial(_tabulate_splits, tree_map, candidate),
    )


def _tabulate_splits(tree_map: TreeMap, candidate: CandidateSplit) -> Columns:
    tree, leaf = tree_map.tree, candidate.leaf
    features = [feature for feature in leaf.candidate_features if feature in tree_map.features]
    splits = [split for feature in features for split in tree.list_splits(leaf, feature)]
    return {
        "cut": format_splits(tree.data, tree.order, splits),
        "impurity": [split.impurity for split in splits],
    }


def build_diagram_chart(diagram: TreeDiagram) -> Chart:
    note = diagram.note
    if diagram.candidate:
        note = f"{note} Dashed: what the marked split would make.".strip()
    return Chart(
        "questions",
        "What does the tree ask?",
        note,
        group="diagram",
        models=describe_tree(diagram.tree),
        diagram=diagram.root,
    )
