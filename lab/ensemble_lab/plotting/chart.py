"""Charts as plain data: the input of both the page and the file backend."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ensemble_lab.exceptions import InputError
from ensemble_lab.plotting.diagram import DiagramNode
from ensemble_lab.plotting.figure import Figure
from ensemble_lab.plotting.headline import Headline
from ensemble_lab.plotting.legend import Legend
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_count, quote_text

Columns = Mapping[str, Sequence[Any] | Array]


@dataclass(frozen=True)
class Chart:
    """A figure or a tree diagram, with the text that explains it. All text is plain, never HTML.

    A chart with neither a figure nor a diagram is not drawn. Its legend applies to its whole group.
    """

    name: str
    title: str = ""
    note: str = ""
    _: KW_ONLY
    group: str = ""  # its name in `cards=`, if that differs from `name`
    group_title: str = ""  # the title of a slide of its whole group, unless the headline describes that
    models: tuple[str, ...] = ()  # the models that it shows, which an exported file names
    tone: str = ""  # the colour of the title and the score
    score: str = ""
    score_note: str = ""
    figure: Figure | None = None
    diagram: DiagramNode | None = None
    legend: Legend | None = None
    summary: str = ""  # a text alternative to the figure
    numbers: Callable[[], Columns] | None = None  # returns the figure's data as a table

    @property
    def group_name(self) -> str:
        """The name that selects this chart in `cards=`."""
        return self.group or self.name

    @property
    def is_drawable(self) -> bool:
        return self.figure is not None or self.diagram is not None


@dataclass(frozen=True)
class ChartSet:
    """The charts of one result or view, with their headline and the name of their data."""

    headline: Headline
    charts: Sequence[Chart]
    _: KW_ONLY
    data_name: str
    train_row_count: int | None = None  # None if the charts subsample, split or vary the training rows
    headline_groups: tuple[str, ...] = ()  # the groups that the headline describes; empty means all

    def select_groups(self, groups: Sequence[str] = ()) -> list[Chart]:
        """Return the drawable charts of `groups`, or of the first group if `groups` is empty."""
        drawable = [chart for chart in self.charts if chart.is_drawable]
        if not drawable:
            raise InputError("There is no chart to draw at these settings.")
        drawable_groups = list(dict.fromkeys(chart.group_name for chart in drawable))
        requested = groups or drawable_groups[:1]
        selected = [chart for chart in drawable if chart.group_name in requested]
        all_groups = {chart.group_name for chart in self.charts}
        unknown = [name for name in groups if not selected or name not in all_groups]
        if unknown:
            choices = ", ".join(drawable_groups)
            raise InputError(f"There is no chart {quote_text(unknown[0])} here. Choose from {choices}.")
        return selected

    def select_chart(self, name: str) -> list[Chart]:
        """Return a list of the one drawable chart called `name`."""
        selected = [chart for chart in self.charts if chart.is_drawable and chart.name == name]
        if not selected:
            raise InputError("That chart is no longer on screen.")
        return selected

    def get_title(self, selected: Sequence[Chart]) -> str:
        """Return the title of a slide. Several charts take the headline, if it describes them."""
        if len(selected) == 1:
            return selected[0].title
        headline = str(self.headline)
        if headline and includes_any_group(selected, self.headline_groups):
            return headline
        return " · ".join(dict.fromkeys(chart.group_title or chart.title for chart in selected))

    def get_legend(self, selected: Sequence[Chart]) -> Legend:
        """Merge the legends of `selected` and of their groups, without duplicates."""
        groups = {chart.group for chart in selected if chart.group}
        shared = [chart for chart in self.charts if not chart.is_drawable and chart.group in groups]
        legends = [chart.legend for chart in (*selected, *shared) if chart.legend]
        entries = [entry for legend in legends for entry in legend.entries]
        if not entries:
            entries = [entry for chart in selected if chart.figure for entry in chart.figure.legend]
        sentences = [sentence for legend in legends for sentence in re.split(r"(?<=\.) ", legend.note)]
        return Legend(list(dict.fromkeys(entries)), " ".join(dict.fromkeys(sentences)))

    def get_attribution(self, selected: Sequence[Chart]) -> str:
        """Return the sentences that name the models and the data. A chart of a formula has no data."""
        sentences = []
        models = list(dict.fromkeys(model for chart in selected for model in chart.models))
        if models:
            sentences.append(f"{'Models' if len(models) > 1 else 'Model'}: {', '.join(models)}.")
        if any(chart.figure is None or chart.figure.shows_data for chart in selected):
            description = self.data_name
            if self.train_row_count:
                description += f", {format_count(self.train_row_count, 'training row')}"
            sentences.append(f"Data: {description}.")
        return " ".join(sentences)


def includes_any_group(charts: Sequence[Chart], groups: Sequence[str]) -> bool:
    """Return whether any of `charts` is in one of `groups`. Empty `groups` matches every chart."""
    return not groups or any(chart.group_name in groups for chart in charts)
