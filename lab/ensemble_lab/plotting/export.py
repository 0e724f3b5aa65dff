"""Draw charts as a 16:9 slide. matplotlib is imported on the first call, because most runs draw no file."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ensemble_lab.plotting.chart import Chart, ChartSet

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILE_FORMATS = ("svg", "png", "pdf")

_DPI = 144  # a slide of 960 × 540 points has 1920 × 1080 pixels
_RC_PARAMS = {
    # Keep text as text, so that it can be searched and edited.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],  # the fallbacks that an SVG names
    "svg.hashsalt": "ensemble-lab",  # reproducible element ids
}


def plot_slide(chart_set: ChartSet, selected: Sequence[Chart]) -> Figure:
    """Draw the `selected` charts of `chart_set` on a new pyplot figure, with one `Axes` for each."""
    from matplotlib import pyplot

    from ensemble_lab.plotting.backend.slide import draw_slide

    figure = pyplot.figure()
    draw_slide(figure, chart_set, selected)
    return figure


def export_slide(chart_set: ChartSet, selected: Sequence[Chart], file_format: str) -> bytes:
    """Return the slide as a file in one of `FILE_FORMATS`. The user's matplotlibrc is ignored."""
    from matplotlib import style
    from matplotlib.figure import Figure

    from ensemble_lab.plotting.backend.slide import draw_slide
    from ensemble_lab.plotting.backend.text import replace_control_characters

    metadata: dict[str, str | None] = {"Title": replace_control_characters(chart_set.get_title(selected))}
    if file_format == "svg":
        description = " ".join(chart.summary or chart.note for chart in selected)
        metadata["Description"] = replace_control_characters(description)
        metadata["Date"] = None
    file = io.BytesIO()
    with style.context(["default", _RC_PARAMS]):
        figure = Figure(dpi=_DPI)
        draw_slide(figure, chart_set, selected)
        figure.savefig(file, format=file_format, metadata=metadata)
    return file.getvalue()
