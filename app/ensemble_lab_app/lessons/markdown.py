"""Render Markdown with formulas and pictures as HTML that runs no script and makes no request."""

import base64
import html
import io
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from PIL import Image, ImageOps

from ensemble_lab.exceptions import InputError
from ensemble_lab.utils.formatting import quote_text
from ensemble_lab_app.lessons.text import BACKSLASH_ADVICE, PlainTextRenderer, RenderedText

_MAX_PICTURE_PIXELS = 1400  # per side; a step's pictures are sent again with every evaluation
_MAX_VERBATIM_BYTES = 2**20
_MAX_EMBEDDED_MEGABYTES = 100
_VERBATIM_MEDIA_TYPES = {".svg": "image/svg+xml", ".gif": "image/gif"}
_UNSAFE_ATTRIBUTES = ("href", "style", "class", "id")  # LaTeX has commands that set them
# What \frac, \beta, \rho or \times become between TOML's double quotes.
_LOST_BACKSLASH = re.compile(r"[\f\x08\r]|\t(imes|ext|heta|au|ilde)")
_MULTIPLICATION = re.compile(r"(?<=[A-Za-z0-9)])\*\*?(?=[A-Za-z0-9(])")


class MarkdownRenderer(PlainTextRenderer):
    """Render Markdown, embedding pictures from `directory`."""

    def __init__(self, directory: Path) -> None:
        super().__init__()
        self.directory = directory
        self._data_urls: dict[str, str] = {}
        self._embedded_length = 0

    def embed_picture(self, name: str) -> str:
        """Return the picture as a data URL. Raise InputError if it is unusable or over the size limit."""
        if urlsplit(name).scheme or not _is_within(self.directory / name, self.directory):
            raise InputError("is not in the lesson's folder. Save a copy there, and give that file's name.")
        if name not in self._data_urls:
            self.dependencies.append(name)
            media_type, content = _read_picture(self.directory / name)
            self._data_urls[name] = f"data:{media_type};base64,{base64.b64encode(content).decode()}"
        self._embedded_length += len(self._data_urls[name])
        if self._embedded_length > _MAX_EMBEDDED_MEGABYTES * 2**20:
            raise InputError(f"takes the lesson's pictures over the limit of {_MAX_EMBEDDED_MEGABYTES} MB.")
        return self._data_urls[name]

    def render_inline(self, source: str) -> RenderedText:
        return self._render_text(source, _get_parser().renderInline)

    def render_paragraphs(self, source: str) -> RenderedText:
        return self._render_text(source, _get_parser().render)

    def _render_text(self, source: str, render: Callable[[str, dict[str, Any]], str]) -> RenderedText:
        if _LOST_BACKSLASH.search(source):
            self.errors.append(f"a formula has lost a backslash. {BACKSLASH_ADVICE}")
        pictures: list[str] = []
        rendered = render(source, {"markdown": self, "pictures": pictures})
        return RenderedText.from_source(source, rendered, tuple(pictures))


@cache
def _get_parser() -> MarkdownIt:
    # Text in a TOML file is often indented, which must not make it code.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("code")
    # With these options “$5 and $10” are prices.
    parser.use(
        dollarmath_plugin, allow_labels=False, allow_space=False, allow_digits=False, double_inline=True
    )
    parser.inline.ruler.before("emphasis", "product", _parse_multiplication)
    for name in ("math_inline", "math_inline_double", "math_block"):
        parser.add_render_rule(name, _render_formula)
    for name in ("heading_open", "heading_close"):
        parser.add_render_rule(name, _render_heading)
    parser.add_render_rule("image", _render_picture)
    parser.add_render_rule("link_open", _render_link)
    return parser


def _parse_multiplication(state: StateInline, is_silent: bool) -> bool:
    """Consume the asterisks of 2*3*4 and x**2 as text, so that they do not start emphasis."""
    match = _MULTIPLICATION.match(state.src, state.pos, state.posMax)
    if match:
        if not is_silent:
            state.pending += match[0]
        state.pos = match.end()
    return bool(match)


def _render_heading(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, _env: Any) -> str:
    """Render every heading as h3, one level below the step's title."""
    return "<h3>" if tokens[index].nesting > 0 else "</h3>"


def _render_link(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    tokens[index].attrs.update(target="_blank", rel="noopener noreferrer")
    return str(renderer.renderToken(tokens, index, options, env))


def _render_formula(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, env: Any) -> str:
    source = tokens[index].content.strip()
    try:
        return _convert_to_mathml(source, "inline" if tokens[index].type == "math_inline" else "block")
    except InputError as error:
        env["markdown"].errors.append(f"the formula {quote_text(source)} {error}")
        return f"<code>{html.escape(source)}</code>"


def _convert_to_mathml(source: str, display: str) -> str:
    """Convert LaTeX to MathML. latex2mathml's serializer would leave markup in \\text{…} unescaped."""
    try:
        math = convert_to_element(source.replace("{aligned}", "{align*}"), display=display)
    except Exception:  # latex2mathml's exceptions have no common base class
        raise InputError("is incomplete, or its braces do not match.") from None
    for element in math.iter():
        element.text = html.unescape(element.text or "")
        if element.tag == "mi" and re.fullmatch(r"\\\w+", element.text):
            raise InputError(f"has the unknown command {element.text}.")
        for name in _UNSAFE_ATTRIBUTES:
            element.attrib.pop(name, None)
    return ElementTree.tostring(math, encoding="unicode")


def _render_picture(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    markdown = env["markdown"]
    name = unquote(str(tokens[index].attrs["src"]))
    alt_text = html.escape(renderer.renderInlineAsText(tokens[index].children, options, env))
    try:
        data_url = markdown.embed_picture(name)
    except (InputError, ValueError, OSError) as error:
        markdown.errors.append(f"the picture {quote_text(name)} {error}")
        return alt_text
    env["pictures"].append(name)
    return f'<img src="{data_url}" alt="{alt_text}">'


def _is_within(path: Path, directory: Path) -> bool:
    return path.resolve().is_relative_to(directory.resolve())


def export_picture(path: Path) -> bytes:
    """Return a copy that renders identically, without a photograph's metadata or full resolution.

    A raster picture becomes a lossless PNG, whatever the suffix of `path`.
    """
    if path.suffix.lower() in _VERBATIM_MEDIA_TYPES:
        return path.read_bytes()
    output = io.BytesIO()
    _load_thumbnail(path).save(output, "PNG")
    return output.getvalue()


def _read_picture(path: Path) -> tuple[str, bytes]:
    """Return the media type and the content to embed."""
    if not path.is_file():
        raise InputError("does not exist.")
    output = io.BytesIO()
    try:
        if media_type := _VERBATIM_MEDIA_TYPES.get(path.suffix.lower()):
            if path.stat().st_size > _MAX_VERBATIM_BYTES:
                raise InputError("is over 1 MB. Save it as PNG.")
            return media_type, path.read_bytes()
        _load_thumbnail(path).save(output, "WEBP", quality=90)
    except OSError, Image.DecompressionBombError:
        raise InputError("cannot be read as PNG, JPEG, WebP, GIF or SVG.") from None
    return "image/webp", output.getvalue()


def _load_thumbnail(path: Path) -> Image.Image:
    """Return the picture upright and shrunk, without metadata such as where and when it was taken."""
    with Image.open(path, formats=("PNG", "JPEG", "WEBP")) as original:
        picture = ImageOps.exif_transpose(original).convert("RGBA")
    picture.thumbnail((_MAX_PICTURE_PIXELS, _MAX_PICTURE_PIXELS))
    picture.info = {}
    return picture
