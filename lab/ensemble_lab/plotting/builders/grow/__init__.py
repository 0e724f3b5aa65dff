"""The charts of a `GrowResult`: the tree's decision regions, its diagram and its score after each split."""

from ensemble_lab.experiments.grow import GrowResult
from ensemble_lab.plotting.builders.grow.score_curves import build_score_chart, build_score_headline
from ensemble_lab.plotting.builders.grow.tree_charts import build_diagram_chart, build_map_chart
from ensemble_lab.plotting.builders.grow.tree_diagram import TreeDiagram
from ensemble_lab.plotting.builders.grow.tree_map import TreeMap
from ensemble_lab.plotting.chart import ChartSet


def build_grow_charts(result: GrowResult) -> ChartSet:
    display = result.data.task.score_display
    charts = [
        build_map_chart(TreeMap(result.tree)),
        build_diagram_chart(TreeDiagram(result)),
        build_score_chart(result, display),
    ]
    return ChartSet(build_score_headline(result, display), charts, data_name=result.data.name)
