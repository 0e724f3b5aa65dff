"""The base class of experiment results, which convert to a dict, a text or HTML table, and a figure."""

from abc import ABC, abstractmethod
from functools import singledispatch
from html import escape
from typing import TYPE_CHECKING, Any

from ensemble_lab.datasets.dataset import Dataset

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Summary = dict[str, Any]


class Result(ABC):
    """An experiment's result. Subclasses provide the summary, the caption and the table."""

    data: Dataset

    @abstractmethod
    def summary(self) -> Summary:
        """Return the plain values that `--json` prints. Scores are fractions, and unknown values None."""

    def flatten_numbers(self) -> Summary:
        """Return the summary's scalars under the dotted keys that answer keys and lesson goals use."""
        return flatten_summary(self.summary())

    @abstractmethod
    def format_caption(self) -> str:
        """Return the line that is printed above the table."""

    @abstractmethod
    def create_table(self) -> list[list[str]]:
        """Return a header row, followed by rows whose first cell is a label."""

    def list_notes(self) -> list[str]:
        """Return notes on how the data was read and split, and on the limitations of the result."""
        return [*self.data.reading_notes, *self.data.list_split_notes()]

    def plot(self, cards: str = "") -> Figure:
        """Draw the result as the page does, on a matplotlib figure the size of a slide.

        Parameters
        ----------
        cards : str, default=""
            The charts to draw, separated by commas, by the names that `cards` takes in a link, such as
            "curves". By default the main charts are drawn.

        Returns
        -------
        matplotlib.figure.Figure
            A notebook displays it, and its `savefig` method writes it to a file.

        Examples
        --------
        >>> import ensemble_lab as lab
        >>> figure = lab.compare(dataset="moons", trees=10).plot(cards="curves")
        >>> len(figure.axes)
        1
        """
        return plot_result(self, cards)

    def __repr__(self) -> str:
        caption = _replace_unprintable(self.format_caption())
        table = _format_text_table(self.create_table())
        notes = "\n".join(map(_replace_unprintable, self.list_notes()))
        return "\n\n".join(section for section in (caption, table, notes) if section)

    def _repr_html_(self) -> str:
        header, *rows = self.create_table()
        table = _format_html_row(header, "th") + "".join(_format_html_row(row, "td") for row in rows)
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.list_notes())
        return f"<p>{escape(self.format_caption())}</p><table>{table}</table>{notes}"


@singledispatch
def plot_result(result: object, cards: str) -> Figure:
    """Implement `Result.plot`. `plotting.builders` depends on this package, and registers the function."""
    raise NotImplementedError(f"No plot function is registered for {type(result).__name__}.")


def flatten_summary(summary: Summary) -> dict[str, Any]:
    """Return the scalars of a nested summary under dotted keys, such as `forest.test`. Lists are omitted."""
    scalars: dict[str, Any] = {}
    for key, value in summary.items():
        if isinstance(value, dict):
            scalars |= {f"{key}.{subkey}": scalar for subkey, scalar in flatten_summary(value).items()}
        elif not isinstance(value, list):
            scalars[key] = value
    return scalars


def _format_text_table(rows: list[list[str]]) -> str:
    """Align the first column to the left and the others to the right."""
    rows = [[_replace_unprintable(cell) for cell in row] for row in rows]
    label_width, *cell_widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = []
    for label, *cells in rows:
        padded_cells = [cell.rjust(width) for cell, width in zip(cells, cell_widths, strict=True)]
        lines.append("  ".join([label.ljust(label_width), *padded_cells]).rstrip())
    return "\n".join(lines)


def _format_html_row(cells: list[str], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _replace_unprintable(text: str) -> str:
    """Replace control characters, which a user's column names may contain, with spaces."""
    return "".join(character if character.isprintable() else " " for character in text)
