"""The interface between a view and the page: `ViewRequest` in, `ViewModel` and `RenderedView` out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup, escape

from ensemble_lab.datasets.table import Table
from ensemble_lab.parameter_parsing import Values
from ensemble_lab.plotting.chart import Chart, ChartSet, includes_any_group
from ensemble_lab.plotting.figure import Figure
from ensemble_lab.plotting.headline import Headline, format_headline
from ensemble_lab.plotting.serialization import FigurePart, serialize_figure
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab.utils.code import Code
from ensemble_lab.utils.setting import Effect
from ensemble_lab_app.assets import render_template
from ensemble_lab_app.settings import PageSettings, split_names
from ensemble_lab_app.settings.validation import ViewInfo
from ensemble_lab_app.views.common.playback import Playback
from ensemble_lab_app.views.common.script_context import ScriptContext

GRID_COLUMN_COUNT = 6
MAX_FIT_PROGRESS = 0.99  # the progress once a run is fitted; 1 is reserved for a view's last step
_PICK_RADIUS = 0.02  # as a fraction of the plot area


@dataclass(frozen=True)
class ViewRequest:
    """The hashable input of a view: the settings that affect it, and transient state of the page."""

    values: tuple[tuple[str, Any], ...]  # (setting key, value) pairs
    highlighted_member: int = 0  # the 1-based gallery member to enlarge, or 0
    final_tree_count: int = 0  # the value at which the playback of `trees` ends, or 0 if it is not playing

    @classmethod
    def from_settings(
        cls, settings: PageSettings, highlighted_member: int = 0, final_tree_count: int = 0
    ) -> ViewRequest:
        items = [*settings.to_dict().items(), ("estimator", settings.estimator)]
        page_keys = PageSettings.schema.get_keys(Effect.PAGE)
        values = tuple((key, value) for key, value in items if key not in page_keys)
        return cls(values, highlighted_member, final_tree_count)

    @property
    def view(self) -> str:
        return str(dict(self.values)["view"])

    @property
    def cards(self) -> str:
        return str(dict(self.values)["cards"])

    def to_settings(self) -> PageSettings:
        return PageSettings(**dict(self.values))


class TaskContext(NamedTuple):
    """A task's resources. `cache` is shared, unless `table` is an upload, which has a private cache."""

    cache: LRUCache
    table: Table | None = None


@dataclass(frozen=True, kw_only=True)
class Card(Chart):
    """A chart with its layout on the page, its controls and any HTML content."""

    span: int = 2  # width in grid columns, of GRID_COLUMN_COUNT
    shape: str = "wide"  # CSS classes
    page_title: str = ""  # replaces `title` on the page, where the card has context that a file lacks
    hint: str = ""  # usage instructions, shown after the note and omitted from exported files
    pointer: str = ""  # space-separated pointer modes: probe, pick, drag, draw
    overlay: str = ""  # HTML placed over the figure
    body: str = ""  # HTML placed below the figure
    controls: tuple[str, ...] = ()  # keys of the settings whose controls are on this card
    playback: Playback | None = None

    @classmethod
    def from_chart(cls, chart: Chart, **fields: Any) -> Card:
        """Return a card with the fields of `chart`, extended or overridden by `fields`."""
        return cls(**(vars(chart) | fields))


def render_headline(headline: Headline) -> Markup:
    """Return `headline` as HTML, with its emphasized fragments in bold."""
    return Markup().join(
        Markup("<b>{}</b>").format(fragment.text) if fragment.is_emphasized else fragment.text
        for fragment in headline.fragments
    )


@dataclass(frozen=True)
class ViewModel:
    """The content of a view, before it is rendered to HTML."""

    headline: str
    cards: Sequence[Card]
    numbers: dict[str, Any] = field(default_factory=dict)  # the quantities that lessons can evaluate
    # Shape (3, n_points): x and y as fractions of the plot area, and the 1-based row number.
    pickable_rows: Array | None = None
    headline_groups: tuple[str, ...] = ()  # the card groups that the headline describes; empty for all
    targets: Any = None  # view-specific data for `View.handle_gesture`
    is_instruction: bool = False  # the headline tells the user what to do, so exported files omit it

    def mark_partial(self, tree_count: int) -> ViewModel:
        """Return a copy whose headline says that only `tree_count` members are fitted so far."""
        headline = Markup("So far, with B = {}: {}").format(tree_count, self.headline)
        return replace(self, headline=headline, headline_groups=())

    def get_headline(self, cards: Sequence[Card]) -> str:
        """Return the headline, or "" if it describes none of `cards`."""
        return self.headline if includes_any_group(cards, self.headline_groups) else ""

    def to_chart_set(self, data_name: str) -> ChartSet:
        """Return what an exported file needs: the charts, and the headline without markup."""
        headline = "" if self.is_instruction else escape(self.headline).striptags()
        return ChartSet(
            format_headline("{}", headline),
            self.cards,
            data_name=data_name,
            train_row_count=self.numbers.get("train_rows"),
            headline_groups=self.headline_groups,
        )

    def render_view(self, group_names: str) -> RenderedView:
        """Render the cards in the comma-separated `group_names`, or all cards if none matches."""
        requested_groups = set(split_names(group_names))
        cards = [card for card in self.cards if card.group_name in requested_groups] or self.cards
        return RenderedView(
            html=render_template("view.html", headline=self.get_headline(cards), rows=_pack_rows(cards)),
            figures={card.name: card.figure for card in cards if card.figure},
            charts=tuple(
                DownloadableChart(card.name, card.title, card.group_name, card.numbers is not None)
                for card in cards
                if card.is_drawable
            ),
            groups=tuple(dict.fromkeys(card.group_name for card in cards)),
            controls=tuple(key for card in cards for key in card.controls),
            numbers=self.numbers,
            pickable_rows=self.pickable_rows,
            targets=self.targets,
            playbacks={card.playback.key: card.playback for card in cards if card.playback},
        )


def _pack_rows(cards: Sequence[Card]) -> list[list[Card]]:
    """Group consecutive `cards` into rows whose spans sum to at most GRID_COLUMN_COUNT."""
    rows: list[list[Card]] = []
    for card in cards:
        if not rows or sum(previous.span for previous in rows[-1]) + card.span > GRID_COLUMN_COUNT:
            rows.append([])
        rows[-1].append(card)
    return rows


class DownloadableChart(NamedTuple):
    name: str
    title: str
    group: str
    has_numbers: bool


@dataclass(frozen=True, eq=False)
class RenderedView:
    """The HTML and figures of a `ViewModel`, with the data that a session needs to handle input."""

    html: Markup
    figures: dict[str, Figure]
    charts: tuple[DownloadableChart, ...]
    groups: tuple[str, ...]
    controls: tuple[str, ...]
    numbers: dict[str, Any]
    pickable_rows: Array | None
    targets: Any
    playbacks: dict[str, Playback]  # by the key of the animated setting

    @cached_property
    def parts(self) -> dict[str, dict[str, FigurePart]]:
        """The serialized figures by chart name, computed once for all clients."""
        return {name: serialize_figure(figure) for name, figure in self.figures.items()}

    @cached_property
    def nbytes(self) -> int:
        """The approximate memory use. An array that several layers share is counted once."""
        layers = (layer for figure in self.figures.values() for layer in figure.layers.values())
        arrays = [
            value for layer in layers for value in layer.properties.values() if isinstance(value, np.ndarray)
        ]
        bytes_by_id = {id(array): array.nbytes for array in arrays}
        duplicate_bytes = sum(array.nbytes for array in arrays) - sum(bytes_by_id.values())
        figure_bytes = sum(figure.nbytes for figure in self.figures.values()) - duplicate_bytes
        serialized_bytes = sum(
            len(text) + len(data) for parts in self.parts.values() for text, data in parts.values()
        )
        html_bytes = 2 * len(self.html)  # CPython stores two bytes per character of non-Latin-1 text
        row_bytes = 0 if self.pickable_rows is None else self.pickable_rows.nbytes
        return figure_bytes + serialized_bytes + html_bytes + row_bytes


class ViewStep(NamedTuple):
    """Yielded after each short unit of work. The last step has `progress` 1 and a `build_view_model`."""

    progress: float
    build_view_model: Callable[[], ViewModel] | None = None


@dataclass(frozen=True)
class Gesture:
    """An input event on a card.

    A `pick` chart reports clicks, and a `drag` chart reports each press, drag and release. A button with
    data-do="gesture" reports its data-key and its value.
    """

    key: str
    value: str = ""  # the chart's name, or the button's value
    x: float = 0.0  # x and y are fractions of the plot area
    y: float = 0.0


def select_query_point(_settings: PageSettings, rendered_view: RenderedView, gesture: Gesture) -> Values:
    """Return settings that move the query point to `gesture` and select the training row there, if any."""
    x, y = np.clip([gesture.x, gesture.y], 0, 1).round(3).tolist()  # a drag can leave the map
    changes: Values = {"spot_x": x, "spot_y": y}
    if rendered_view.pickable_rows is not None:
        row_x, row_y, row_numbers = rendered_view.pickable_rows
        distances = np.nan_to_num(np.hypot(row_x - gesture.x, row_y - gesture.y), nan=1)
        if distances.min() < _PICK_RADIUS:
            changes["row"] = int(row_numbers[distances.argmin()])
    return changes


ComputeSteps = Callable[[TaskContext, ViewRequest], Iterator[ViewStep]]


@dataclass(frozen=True, kw_only=True)
class View(ViewInfo):
    """The definition of a tab: the declarations of `ViewInfo`, and the functions that implement it."""

    compute_steps: ComputeSteps
    # For "Show the code": the scikit-learn script, and the expression that calls the lab.
    write_script: Callable[[ScriptContext], Code]
    write_call: Callable[[ScriptContext], str] = ScriptContext.write_call
    # Returns the settings to change.
    handle_gesture: Callable[[PageSettings, RenderedView, Gesture], Values] = select_query_point
    offline_sliders: tuple[str, ...] = ()  # keys of the settings that stay adjustable in an offline page


def is_shown(settings: PageSettings, group: str) -> bool:
    """Return whether `settings.cards` includes `group`. An empty `cards` includes every group."""
    return not settings.cards or group in split_names(settings.cards)
