"""Lesson text, as its source string and as HTML."""

from markupsafe import Markup, escape

BACKSLASH_ADVICE = "Put text that holds a backslash between single quotes: '…' or '''…'''."


class RenderedText(str):
    """A source string with its `html`, which templates insert.

    The HTML is rendered when the file is read, so the static site needs no Markdown library.
    """

    html = ""
    pictures: tuple[str, ...] = ()  # the files that `html` embeds

    @classmethod
    def from_source(cls, source: str, html: str, pictures: tuple[str, ...] = ()) -> RenderedText:
        text = cls(source)
        text.html = str(html)
        text.pictures = pictures
        return text

    @property
    def source(self) -> str:
        return self[:]  # a plain str, which templates escape

    def __html__(self) -> str:
        return self.html


class PlainTextRenderer:
    """Render text with every character escaped. A blank line starts a paragraph."""

    def __init__(self) -> None:
        self.errors: list[str] = []  # formulas and pictures that could not be rendered
        self.dependencies: list[str] = []  # the picture files that the text names, even missing ones

    def render_inline(self, source: str) -> RenderedText:
        return RenderedText.from_source(source, escape(source))

    def render_paragraphs(self, source: str) -> RenderedText:
        paragraphs = filter(None, source.strip().split("\n\n"))
        return RenderedText.from_source(
            source, "".join(Markup("<p>{}</p>").format(paragraph) for paragraph in paragraphs)
        )
