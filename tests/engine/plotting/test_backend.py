"""The matplotlib backend: slides of directly constructed charts, and `Result.plot`."""

import io
import subprocess
import sys

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgb
from PIL import Image

import ensemble_lab as lab
from ensemble_lab.plotting import theme
from ensemble_lab.plotting.backend.text import TextStyle, measure_width, wrap_text
from ensemble_lab.plotting.chart import Chart, ChartSet
from ensemble_lab.plotting.diagram import DiagramNode
from ensemble_lab.plotting.export import export_slide
from ensemble_lab.plotting.figure import (
    Axis,
    Figure,
    create_image_layer,
    create_line_layer,
    create_scatter_layer,
)
from ensemble_lab.plotting.headline import Headline
from helpers.slide_checks import (
    MARKUP_TEXTS,
    assert_legible,
    draw_chart,
    find_svg_elements,
    get_svg_text,
    get_text_extents,
    make_markup_frame,
)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def make_chart_set(title="One", **fields):
    return ChartSet(Headline(), [Chart("one", title, **fields)], data_name="ours")


def make_layer_chart_set(layers):
    return make_chart_set(figure=Figure(Axis((10, 20)), Axis((0, 4)), layers))


def make_pixel_reader(chart_set):
    """Export a PNG, and return a function from data coordinates to the RGB values there."""
    image = Image.open(io.BytesIO(export_slide(chart_set, chart_set.charts, "png"))).convert("RGB")
    figure = draw_chart(chart_set, "one")
    data_to_fraction = figure.axes[0].transData + figure.transFigure.inverted()

    def read_pixel(x, y):
        x_fraction, y_fraction = data_to_fraction.transform((x, y))
        position = int(x_fraction * image.width), int((1 - y_fraction) * image.height)
        return tuple(value / 255 for value in image.getpixel(position))

    return read_pixel


def get_bar_extents(axes, label):
    (bars,) = [collection for collection in axes.collections if collection.get_label() == label]
    return [path.get_extents() for path in bars.get_paths()]


def test_layers_are_drawn_at_their_data_coordinates():
    layers = {
        "cells": create_image_layer(np.array([[0], [1]]), (10, 20), (0, 4), ("#ff0000", "#0000ff")),
        "rise": create_line_layer([10, 15, np.nan, 18, 20], [0, 1, np.nan, 3, 4], "#000000"),
        "dot": create_scatter_layer([12.5], [3], "#00ff00"),
    }
    layers |= {
        marker: create_scatter_layer([], [], theme.TEXT_COLOR, marker=marker)
        for marker in theme.CLASS_MARKERS
    }
    read_pixel = make_pixel_reader(make_layer_chart_set(layers))
    assert read_pixel(12.5, 3) == to_rgb("#00ff00")
    assert read_pixel(12.5, 0.5) == read_pixel(19, 3.5) == to_rgb("#000000")
    assert read_pixel(19, 0.1) == to_rgb("#ff0000"), "the first row of an image is at the bottom"
    assert read_pixel(11, 3.9) == to_rgb("#0000ff")
    assert read_pixel(15.75, 1.5) == to_rgb("#ff0000"), "NaN leaves a gap in a line"


@pytest.mark.parametrize("marker", ["x", "circle_cross"])
def test_an_unfilled_marker_has_the_line_color(marker):
    layer = create_scatter_layer([15], [2], None, 20, marker, line_color="#ff0000", line_width=3)
    read_pixel = make_pixel_reader(make_layer_chart_set({"cross": layer}))
    assert read_pixel(15, 2) == to_rgb("#ff0000")


def test_a_tree_has_the_layout_of_the_page():
    leaves = DiagramNode("blue", counts=(5, 1)), DiagramNode("a much longer class name", ("3 points",))
    root = DiagramNode("x1 ≤ 0.5?", children=(DiagramNode("x2 ≤ 1?", children=leaves), DiagramNode("orange")))
    layout = root.compute_layout()
    figure = draw_chart(make_chart_set(diagram=root), "one")
    (axes,) = figure.axes
    centers = [box.get_center()[0] / layout.width for box in axes.patches]
    assert centers == pytest.approx([position.x for position in layout.positions])
    assert sum(len(markers.get_offsets()) for markers in axes.collections) == 6


def test_a_wide_tree_wraps_its_text_inside_its_nodes():
    node = DiagramNode("MMMM_WWWW ≤ 1234.5?", ("58% of some class, 134 draws",))
    for _ in range(3):
        node = DiagramNode(node.heading, node.details, children=(node, node))
    figure = draw_chart(make_chart_set(diagram=node), "one")
    (axes,) = figure.axes
    node_boxes = [patch.get_window_extent() for patch in axes.patches]
    assert "MMMM_WWWW ≤" in [text.get_text() for text in axes.texts]
    for text, box in get_text_extents(figure):
        if text in axes.texts and text.get_text() not in ("yes", "no"):
            assert any(node.contains(*box.min) and node.contains(*box.max) for node in node_boxes), text


@pytest.mark.parametrize("text", ["W" * 200, "iii WWW " * 30, "short", ""])
def test_wrapped_text_fits_and_loses_nothing_unless_truncated(text):
    style = TextStyle()
    lines = wrap_text(text, 200, style)
    truncated = wrap_text(text, 200, style, max_lines=2)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(measure_width(line, style) <= 200 for line in lines + truncated)
    assert len(truncated) == min(len(lines), 2)
    assert "".join(truncated).endswith("…") == (len(lines) > 2)


def test_an_svg_is_reproducible_and_ignores_the_users_rc_params():
    chart_set = make_layer_chart_set({"dot": create_scatter_layer([15], [2], theme.TEXT_COLOR)})
    expected = export_slide(chart_set, chart_set.charts, "svg")
    with mpl.rc_context({"savefig.bbox": "tight", "svg.fonttype": "path"}):
        assert export_slide(chart_set, chart_set.charts, "svg") == expected
        assert mpl.rcParams["svg.fonttype"] == "path"


def test_markup_in_a_title_and_a_summary_stays_text_in_an_svg():
    text = " ".join(MARKUP_TEXTS)
    chart_set = make_chart_set(text, diagram=DiagramNode(MARKUP_TEXTS[0]), summary=text)
    svg = export_slide(chart_set, chart_set.charts, "svg")
    assert text.replace("\x07", " ") in get_svg_text(svg)
    assert find_svg_elements(svg, "title")[0].text == text.replace("\x07", " ")
    assert not find_svg_elements(svg, "script")


def test_plot_draws_the_result_values_on_matplotlib_axes():
    result = lab.compare(n=40, trees=7)
    (axes,) = result.plot("curves").axes
    forest = next(curve for curve in axes.lines if curve.get_label() == "forest")
    assert forest.get_ydata() == pytest.approx(result.curves["forest"].test)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Number of trees, B", "Test accuracy")
    maps = result.plot()
    assert [axes.get_label() for axes in maps.axes] == ["tree", "bagging", "forest"]
    assert f"{result.summary()['forest']['test']:.1%}" in [text.get_text() for text in maps.texts]
    assert_legible(maps)
    with pytest.raises(lab.InputError, match="Choose from maps, curves"):
        result.plot("curve")


def test_bar_lengths_equal_the_result_values():
    result = lab.decompose(n=20, trees=2, replicates=3)
    widths = [bar.width for bar in get_bar_extents(result.plot().axes[0], "part2")]
    assert widths == pytest.approx([result.summary()[name]["variance"] for name in result.terms])
    result = lab.importance(dataset="breast_cancer", trees=4)
    figure = result.plot()
    longest = max(bar.xmax for bar in get_bar_extents(figure.axes[1], "bars"))
    assert longest == pytest.approx(result.permutation.max())
    assert_legible(figure)


@pytest.mark.parametrize("experiment", [lab.compare, lab.importance])
def test_plot_draws_a_column_name_literally(experiment):
    figure = experiment(data=make_markup_frame(), target="y", trees=3).plot()
    assert MARKUP_TEXTS[0] in [text.get_text() for text, _ in get_text_extents(figure)]


@pytest.mark.slow
def test_matplotlib_is_imported_only_to_draw():
    script = """
import sys, ensemble_lab, ensemble_lab.plotting.export
result = ensemble_lab.compare(n=20, trees=1)
assert "matplotlib" not in sys.modules
result.plot()
assert "matplotlib" in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
