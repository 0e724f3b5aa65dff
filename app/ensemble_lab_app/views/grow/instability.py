"""The instability of one tree: two trees side by side, fitted to almost the same points."""

from dataclasses import replace

from ensemble_lab.experiments.grow import GrowResult, compute_disagreement
from ensemble_lab.plotting import maps, theme
from ensemble_lab.plotting.builders.grow.tree_charts import build_diagram_chart, build_map_chart
from ensemble_lab.plotting.builders.grow.tree_diagram import TreeDiagram
from ensemble_lab.plotting.builders.grow.tree_map import TreeMap
from ensemble_lab.plotting.figure import create_scatter_layer
from ensemble_lab.plotting.headline import format_headline
from ensemble_lab.plotting.legend import Legend
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_count
from ensemble_lab_app.assets import render_macro
from ensemble_lab_app.views.common.view_model import Card, ViewModel, render_headline
from ensemble_lab_app.views.grow.regions import render_regions


def build_instability_view_model(before: GrowResult, after: GrowResult, can_go_back: bool) -> ViewModel:
    data = before.data
    disagreement = compute_disagreement(before, after)
    before_map, before_diagram = _build_tree_cards("before", before, after, after.changed_rows, "go")
    after_map, after_diagram = _build_tree_cards("after", after, before, after.changed_rows, "are new")
    buttons = [("change", "Change three others", True)]
    if can_go_back:
        buttons.append(("restore", "Back to my tree", True))
    legend = Legend(maps.create_map_legend(data, truth=False), TreeMap(before.tree).describe_omissions())
    buttons_card = Card(
        "change",
        group="twin",
        legend=legend,
        span=6,
        shape="strip",
        body=render_macro("gesture_buttons", buttons),
    )
    if data.task.is_classification:
        effect = format_headline("answers differently for **{}** of new points", f"{disagreement:.1%}")
    else:
        effect = format_headline(
            "moves its answers by **{}** (root mean square)", data.format_target(disagreement)
        )
    template = "With **{} of {}** points changed, the tree {}."
    return ViewModel(
        render_headline(format_headline(template, len(after.changed_rows), len(data.train), effect)),
        [before_map, after_map, buttons_card, before_diagram, after_diagram],
        {"twin.disagreement": disagreement, "twin.same_root": int(before.rules[:1] == after.rules[:1])},
    )


def _build_tree_cards(
    name: str, result: GrowResult, other: GrowResult, changed_rows: Array, change_verb: str
) -> tuple[Card, Card]:
    """Return the map and the diagram of one tree. The map's axes also cover the points of `other`."""
    tree_map = TreeMap(result.tree, extra_sample=other.data.train)
    diagram = TreeDiagram(result, region_prefix=name)
    map_chart = build_map_chart(tree_map)
    split_count_text = format_count(len(result.tree.split_nodes), "split")
    assert map_chart.figure is not None
    x, y = tree_map.project(result.data.train.take(changed_rows))
    rings = create_scatter_layer(x, y, None, 24, line_color=theme.TEXT_COLOR, line_width=2)
    map_card = Card.from_chart(
        map_chart,
        name=name,
        title=f"The tree {name} the change",
        page_title=name.capitalize(),
        note=f"Grown again, choosing the best: {split_count_text}. The ringed points {change_verb}.",
        group="twin",
        figure=replace(map_chart.figure, layers=map_chart.figure.layers | {"changed": rings}),
        legend=None,
        summary=f"The tree {name} the change: {split_count_text}.",
        span=3,
        shape="twin",
        overlay=render_regions(diagram, tree_map, map_chart),
    )
    diagram_card = Card.from_chart(
        build_diagram_chart(diagram),
        name=f"{name}-diagram",
        title=f"What did the tree ask {name} the change?",
        page_title=f"What did it ask {name}?",
        group="twin_diagrams",
        span=3,
    )
    return map_card, diagram_card
