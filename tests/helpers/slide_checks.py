"""Inspect the text of slides, as SVG files and as matplotlib figures."""

import itertools
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from ensemble_lab.plotting.backend.slide import draw_slide

MARKUP_TEXTS = ["$\\nosuch{x}$ & co", "<script>a()</script>", "]]>\x07\"'"]


def make_markup_frame():
    """Return a table whose column and class names look like mathtext, HTML and XML."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=MARKUP_TEXTS[:2])
    frame["y"] = np.where(frame[MARKUP_TEXTS[0]] > 0, MARKUP_TEXTS[2], "$a^$")
    return frame


def find_svg_elements(svg, tag):
    return list(ElementTree.fromstring(svg).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


def get_svg_text(svg):
    return " ".join(element.text or "" for element in find_svg_elements(svg, "text"))


def draw_chart(chart_set, name):
    figure = Figure()
    draw_slide(figure, chart_set, chart_set.select_chart(name))
    return figure


def get_text_extents(figure):
    """Return each visible text of `figure` with its rendered bounding box."""
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw_without_rendering()
    texts = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text().strip()]
    return [(text, text.get_window_extent(renderer)) for text in texts]


def assert_legible(figure):
    """Assert that all text is within the slide, and that no texts outside the axes overlap."""
    outside_axes = []
    for text, box in get_text_extents(figure):
        assert figure.bbox.contains(*box.min), text
        assert figure.bbox.contains(*box.max), text
        if not any(axes.bbox.contains(*box.min) for axes in figure.axes):
            outside_axes.append((text, box.padded(-2)))
    for (first, first_box), (second, second_box) in itertools.combinations(outside_axes, 2):
        assert not first_box.overlaps(second_box), (first, second)
