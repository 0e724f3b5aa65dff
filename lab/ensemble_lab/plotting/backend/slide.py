"""Lay out a slide: a title, charts with their scores, a legend and a footnote."""

import math
from collections.abc import Sequence
from itertools import batched

from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from ensemble_lab.plotting.backend.axes import draw_figure
from ensemble_lab.plotting.backend.text import (
    SMALL_SIZE,
    TEXT_SIZE,
    TextBlock,
    TextStyle,
    measure_width,
    replace_control_characters,
)
from ensemble_lab.plotting.backend.tree import draw_tree
from ensemble_lab.plotting.chart import Chart, ChartSet
from ensemble_lab.plotting.theme import MUTED_COLOR, TEXT_COLOR

_WIDTH, _HEIGHT = 960, 540  # a 16:9 slide in PowerPoint, Keynote and Impress
_MARGIN = 28
_GAP = 22
_CONTENT_WIDTH = _WIDTH - 2 * _MARGIN
_SIDEBAR_WIDTH = 350
_EXTRA_ROW_HEIGHT = 400  # added for each row of charts after the first
_MAX_FOOTER_HEIGHT = 140  # a taller footer makes the slide taller, and not the charts smaller
_TITLE_SIZE = 30
_NOTE_STYLE = TextStyle(TEXT_SIZE, MUTED_COLOR)


def draw_slide(figure: Figure, chart_set: ChartSet, selected: Sequence[Chart]) -> None:
    """Resize the empty `figure` to a slide, and draw the `selected` charts of `chart_set` on it."""
    title = chart_set.get_title(selected)
    figure.set(label=replace_control_characters(title), facecolor="white", layout_engine="none")
    first = selected[0]
    if len(selected) == 1 and first.figure and first.figure.aspect:
        sidebar = _build_sidebar(first, title)
        footer = _build_footer(chart_set, selected, _SIDEBAR_WIDTH)
        if _MARGIN + sidebar.height + footer.height <= _HEIGHT:
            _draw_beside_text(figure, first, sidebar, footer)
            return
    footer = _build_footer(chart_set, selected, _CONTENT_WIDTH)
    _draw_grid(figure, selected, title, footer)


def _draw_beside_text(figure: Figure, chart: Chart, sidebar: TextBlock, footer: TextBlock) -> None:
    """Give a chart with a fixed aspect ratio the slide's full height, with all text on its left."""
    figure.set_size_inches(_WIDTH / 72, _HEIGHT / 72)
    sidebar.draw(figure, _MARGIN, _HEIGHT - _MARGIN)
    footer.draw(figure, _MARGIN, footer.height)
    left = _MARGIN + _SIDEBAR_WIDTH + _GAP
    _draw_chart(figure, chart, Bbox.from_extents(left, _MARGIN / 2, _WIDTH - _MARGIN, _HEIGHT - _MARGIN))


def _draw_grid(figure: Figure, charts: Sequence[Chart], title: str, footer: TextBlock) -> None:
    """Draw `charts` in rows between the title and the footer."""
    has_y_ticks = any(chart.figure is None or chart.figure.y.ticks for chart in charts)
    row_count = math.ceil(len(charts) / (3 if has_y_ticks else 5))
    column_count = math.ceil(len(charts) / row_count)
    column_width = (_CONTENT_WIDTH + _GAP) / column_count - _GAP
    height = _HEIGHT + _EXTRA_ROW_HEIGHT * (row_count - 1)
    height += max(0, math.ceil(footer.height - _MAX_FOOTER_HEIGHT))
    figure.set_size_inches(_WIDTH / 72, height / 72)

    header, captions = _build_headings(charts, title, column_width)
    header.draw(figure, _MARGIN, height - _MARGIN / 2)
    footer.draw(figure, _MARGIN, footer.height)
    top = height - _MARGIN / 2 - header.height
    row_height = (top - footer.height) / row_count
    for row in batched(zip(charts, captions, strict=True), column_count, strict=False):
        chart_top = top - max(caption.height for _, caption in row) - 12
        for column, (chart, caption) in enumerate(row):
            left = _MARGIN + column * (column_width + _GAP)
            caption.draw(figure, left, top)
            _draw_chart(
                figure, chart, Bbox.from_extents(left, top - row_height, left + column_width, chart_top)
            )
        top -= row_height


def _draw_chart(figure: Figure, chart: Chart, bounds: Bbox) -> None:
    slide_width, slide_height = 72 * figure.get_size_inches()
    left, bottom, width, height = bounds.bounds
    position = (left / slide_width, bottom / slide_height, width / slide_width, height / slide_height)
    axes = figure.add_axes(position, label=chart.name)
    if chart.figure:
        draw_figure(axes, chart.figure)
    elif chart.diagram:
        draw_tree(axes, chart.diagram)


def _build_headings(
    charts: Sequence[Chart], title: str, column_width: float
) -> tuple[TextBlock, list[TextBlock]]:
    """Return the slide's header, and a caption for each chart. A single chart has an empty caption."""
    header = TextBlock(_CONTENT_WIDTH)
    captions = [TextBlock(column_width) for _ in charts]
    notes = [chart.note or chart.summary for chart in charts]
    is_note_shared = len(set(notes)) == 1
    if len(charts) == 1:
        _add_title_and_score(header, charts[0], title, _TITLE_SIZE, _NOTE_STYLE)
    else:
        header.add_paragraph(title, TextStyle(_choose_title_size(title), is_bold=True), max_lines=5)
        caption_note_style = TextStyle(16, MUTED_COLOR)
        for chart, caption, note in zip(charts, captions, notes, strict=True):
            caption.height += 14
            _add_title_and_score(caption, chart, chart.title, TEXT_SIZE + 1, caption_note_style)
            if not is_note_shared:
                caption.add_paragraph(note, caption_note_style)
    if is_note_shared:
        header.add_paragraph(notes[0], _NOTE_STYLE)
    return header, captions


def _choose_title_size(title: str) -> int:
    if len(title) <= 50:
        return _TITLE_SIZE
    return 22 if len(title) <= 130 else TEXT_SIZE


def _add_title_and_score(
    block: TextBlock, chart: Chart, title: str, size: float, note_style: TextStyle
) -> None:
    """Put the score to the right of the title, or below it if they do not fit on one line."""
    style = TextStyle(size, chart.tone or TEXT_COLOR, is_bold=True)
    block.add_paragraph(title, style, max_lines=3)
    if chart.score and measure_width(f"{title}  {chart.score}", style) <= block.width:
        block.add_to_line(block.width, chart.score, style, align="right")
        block.add_paragraph(chart.score_note, note_style, max_lines=1, align="right")
    else:
        block.add_paragraph(chart.score, style)
        block.add_paragraph(chart.score_note, note_style, max_lines=1)


def _build_sidebar(chart: Chart, title: str) -> TextBlock:
    sidebar = TextBlock(_SIDEBAR_WIDTH)
    sidebar.add_paragraph(title, TextStyle(_TITLE_SIZE, chart.tone or TEXT_COLOR, is_bold=True))
    sidebar.add_paragraph(chart.score, TextStyle(54, chart.tone or TEXT_COLOR, is_bold=True))
    sidebar.add_paragraph(chart.score_note, _NOTE_STYLE)
    sidebar.height += 6
    note = chart.summary if chart.score else chart.note or chart.summary
    sidebar.add_paragraph(note, _NOTE_STYLE, max_lines=6)
    return sidebar


def _build_footer(chart_set: ChartSet, selected: Sequence[Chart], width: float) -> TextBlock:
    """Return the legend and the footnote, including the bottom margin."""
    legend = chart_set.get_legend(selected)
    footnote = f"{legend.note} {chart_set.get_attribution(selected)}".strip()
    footer = TextBlock(width)
    footer.height += 6
    footer.add_legend(legend.entries)
    footer.height += 4
    footer.add_paragraph(footnote, TextStyle(SMALL_SIZE, MUTED_COLOR), max_lines=None)
    footer.height += _MARGIN / 2
    return footer
