"""Animation of sampling with replacement: ten rows are drawn one by one into a bootstrap sample."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from markupsafe import Markup

from ensemble_lab.ensemble.bagging import BAGGING
from ensemble_lab.ensemble.base import draw_bootstrap_indices
from ensemble_lab.experiments.bootstrap import compute_expected_unique_fraction
from ensemble_lab.plotting import theme
from ensemble_lab.plotting.figure import (
    Axis,
    Figure,
    Layer,
    create_multiline_layer,
    create_rectangle_layer,
    create_text_layer,
)
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_count
from ensemble_lab.utils.setting import Effect, Integer
from ensemble_lab_app.assets import render_macro
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.views.animations.base import Animation
from ensemble_lab_app.views.common.playback import Playback
from ensemble_lab_app.views.common.view_model import Card, TaskContext, ViewModel, ViewRequest, ViewStep

ROW_COUNT = 10
# The y coordinates of the three rows of tiles.
_TRAIN_Y = 5.0
_SAMPLE_Y = 2.6
_OUT_OF_BAG_Y = 0.5
_HALF_TILE = 0.42  # half of a tile's side
_WHITE = "#ffffff"


def compute_steps(_context: TaskContext, request: ViewRequest) -> Iterator[ViewStep]:
    yield ViewStep(1, partial(_build_view_model, request.to_settings()))


def _build_view_model(settings: PageSettings) -> ViewModel:
    drawn = draw_bootstrap_indices(ROW_COUNT, (settings.tree_seed, 0), range(1))[0, : settings.drawn]
    counts = np.bincount(drawn, minlength=ROW_COUNT)
    unique_count = int(np.count_nonzero(counts))
    headline = _format_headline(drawn, counts)
    card = Card(
        "draw",
        "How is a bootstrap sample drawn?",
        "Pick a row at random, copy it, and put it back. Do that as often as there are rows.",
        span=6,
        models=(f"a simulated bootstrap sample of {ROW_COUNT} rows",),
        shape="mechanism played",
        figure=_create_figure(drawn, counts),
        summary=headline.striptags(),
        numbers=partial(dict[str, Any], {"row": range(1, ROW_COUNT + 1), "times drawn": counts}),
        playback=Playback("drawn", tuple(range(ROW_COUNT + 1))),
        body=render_macro("reseed_button", "Another sample"),
    )
    numbers = {"drawn": len(drawn), "distinct": unique_count, "left_out": ROW_COUNT - unique_count}
    return ViewModel(headline, [card], numbers)


def _format_headline(drawn: Array, counts: Array) -> Markup:
    if not len(drawn):
        template = Markup("Nothing is drawn yet. At every draw, each of the {} rows has the same chance.")
        return template.format(ROW_COUNT)
    if len(drawn) < ROW_COUNT:
        last_row = drawn[-1]
        repeat_note = Markup(", <b>again</b>: it had been put back") if counts[last_row] > 1 else ""
        template = Markup("Draw {} of {} picks <b>row {}</b>{}.")
        return template.format(len(drawn), ROW_COUNT, last_row + 1, repeat_note)
    unique_count = int(np.count_nonzero(counts))
    template = Markup("{} draws found <b>{}</b> and left <b>{}</b> out. On average they leave out {:.1f}.")
    return template.format(
        ROW_COUNT,
        format_count(unique_count, "different row"),
        ROW_COUNT - unique_count,
        ROW_COUNT * (1 - compute_expected_unique_fraction(ROW_COUNT)),
    )


def _create_figure(drawn: Array, counts: Array) -> Figure:
    """`drawn` holds the row indices drawn so far, and `counts` the number of draws of each row."""
    indices = np.arange(ROW_COUNT)
    is_complete = len(drawn) == ROW_COUNT
    oob_rows = indices[(counts == 0) & is_complete]
    repeated_rows = indices[counts > 1]
    paths = [
        np.array([[row, _TRAIN_Y - _HALF_TILE], [slot, _SAMPLE_Y + _HALF_TILE]])
        for slot, row in enumerate(drawn)
    ]
    highlighted_paths = [] if is_complete else paths[-1:]
    light_color = theme.lighten_color(BAGGING.color)
    train_colors = [light_color if count else _WHITE for count in counts]
    sample_colors = [light_color if counts[row] == 1 else BAGGING.color for row in drawn]
    captions = [
        "The training rows",
        "The sample: one tree trains on this",
        "Left out: these can test that tree" if is_complete else "Left out: not known until the last draw",
    ]
    layers = {
        "paths": create_multiline_layer(paths, theme.TERM_COLORS["noise"], 1.5),
        "latest": create_multiline_layer(highlighted_paths, theme.TEXT_COLOR, 3.5),
        "slots": create_rectangle_layer(
            indices - _HALF_TILE,
            indices + _HALF_TILE,
            _SAMPLE_Y - _HALF_TILE,
            _SAMPLE_Y + _HALF_TILE,
            None,
            theme.BORDER_COLOR,
        ),
        **_create_tile_layers("rows", indices, _TRAIN_Y, indices, train_colors),
        **_create_tile_layers("sample", indices[: len(drawn)], _SAMPLE_Y, drawn, sample_colors),
        **_create_tile_layers("aside", oob_rows, _OUT_OF_BAG_Y, oob_rows, [_WHITE] * len(oob_rows)),
        "times": create_text_layer(
            repeated_rows,
            [_TRAIN_Y + _HALF_TILE] * len(repeated_rows),
            [f"×{count}" for count in counts[repeated_rows]],
            BAGGING.color,
            text_align="center",
            text_baseline="bottom",
            text_font_style="bold",
        ),
        "captions": create_text_layer(
            [-_HALF_TILE] * 3,
            [_TRAIN_Y + 1.05, _SAMPLE_Y - _HALF_TILE - 0.3, _OUT_OF_BAG_Y - _HALF_TILE - 0.3],
            captions,
            theme.MUTED_COLOR,
            text_font_size="15px",
        ),
    }
    return Figure(Axis((-0.5, ROW_COUNT - 0.5)), Axis((-0.55, _TRAIN_Y + 1.35)), layers, shows_data=False)


def _create_tile_layers(
    name: str, x: Array, y: float, rows: Array, colors: Sequence[str]
) -> dict[str, Layer]:
    """Return a square at each of `x`, labeled with the 1-based number of the corresponding row."""
    text_colors = [_WHITE if color == BAGGING.color else theme.TEXT_COLOR for color in colors]
    labels = [str(row + 1) for row in rows]
    style = {"text_align": "center", "text_font_size": "20px", "text_font_style": "bold"}
    return {
        name: create_rectangle_layer(
            x - _HALF_TILE, x + _HALF_TILE, y - _HALF_TILE, y + _HALF_TILE, list(colors), theme.MUTED_COLOR
        ),
        f"{name} numbers": create_text_layer(x, [y] * len(x), labels, text_colors, **style),
    }


BOOTSTRAP_ANIMATION = Animation(
    "draw",
    "Ten rows, drawn",
    compute_steps,
    settings={
        "drawn": Integer(
            default=ROW_COUNT,
            bounds=(0, ROW_COUNT),
            label="Rows drawn",
            help="Draws so far in the bootstrap sample",
            effect=Effect.SELECTION,
            has_control=False,
        )
    },
)
