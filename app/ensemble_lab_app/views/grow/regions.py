"""The overlay that highlights a diagram node's region on the map."""

from markupsafe import Markup

from ensemble_lab.plotting.builders.grow.tree_diagram import TreeDiagram
from ensemble_lab.plotting.builders.grow.tree_map import TreeMap
from ensemble_lab.plotting.chart import Chart
from ensemble_lab_app.assets import render_macro


def render_regions(diagram: TreeDiagram, tree_map: TreeMap, map_chart: Chart) -> Markup:
    """Render a box for each node. Of several leaves under the pointer, the last is highlighted."""
    assert map_chart.figure is not None
    regions = [
        (region.name, region.box.to_fractions(map_chart.figure), region.is_visible_leaf)
        for region in diagram.list_regions(tree_map)
    ]
    return render_macro("region_overlay", regions)
