import base64
import io
import re
from html.parser import HTMLParser

import pytest
from PIL import Image

from ensemble_lab_app.lessons.catalog import read_catalog
from ensemble_lab_app.lessons.markdown import MarkdownRenderer
from helpers.sessions import Client

MARKUP_TEXT = "# of trees: *all* of them, 1. at $x$ & <b>_no_</b> more\n\n- 2*3*4 &amp; `m` [a](b)"


class ParsedHtml(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags = []
        self.attributes = []
        self.text = ""
        self.feed(text.html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_a_lesson_directory_defaults_to_plain_text(tmp_path):
    for name, header in (("plain", ""), ("markdown", "markdown = true")):
        content = f'{header}\ntitle="T"\n[[step]]\ntitle="S"\ntext="""{MARKUP_TEXT}"""'
        (tmp_path / f"{name}.toml").write_text(content)
    catalog = read_catalog([tmp_path])
    plain, markdown = (ParsedHtml(catalog.find_lesson(name).steps[0].text) for name in ("plain", "markdown"))
    assert (plain.tags, plain.text) == (["p", "p"], MARKUP_TEXT.replace("\n\n", ""))
    assert {"h3", "em", "math", "li", "code", "a"} <= set(markdown.tags)


@pytest.mark.parametrize(
    "text",
    [
        "It costs $5, or $10 at most.",
        "2*3*4, x**2 and y**2",
        "min_leaf and max_depth",
        "a < b & <c>",
        "    set in",
    ],
)
def test_markdown_preserves_plain_text(tmp_path, text):
    parsed = ParsedHtml(MarkdownRenderer(tmp_path).render_paragraphs(text))
    assert (parsed.tags, parsed.text.strip()) == (["p"], text.strip())


def test_markdown_preserves_the_text_of_built_in_steps(tmp_path):
    numbered_lessons = [lesson for lesson in read_catalog().lessons if lesson.number is not None]
    for step in (step for lesson in numbered_lessons for step in lesson.steps):
        for text in (step.text, step.explanation):
            assert ParsedHtml(MarkdownRenderer(tmp_path).render_paragraphs(text)).text.split() == text.split()


def test_a_formula_becomes_mathml_in_text_questions_and_choices(course):
    (course / "own.toml").write_text(
        "title='T'\n[[step]]\ntitle='S'\nlink='n=20&trees=1'\ntext='$$\\frac{a<b}{B}$$'\n"
        "question='Is $\\rho$ **large**?'\nchoices=['$\\sigma^2$', 'No']\nanswer=1"
    )
    html = Client("lesson=own", catalog=read_catalog(course=course)).slots["lesson"]
    for fragment in ("<mfrac>", "<mo>&lt;</mo>", "<mi>ρ</mi>", "<strong>large</strong>", "<msup><mi>σ</mi>"):
        assert fragment in html


@pytest.mark.parametrize(
    "text",
    [
        "<img src=x onerror=alert(1)><script>alert(1)</script>",
        "[press](javascript:alert(1))",
        "![far](https://example.org/a.png) ![far](//example.org/a.png)",
        r"$\text{<img/src=x>}$ $\text{&lt;img/src=x&gt;}$",
        r"$\href{javascript:alert(1)}{x} \style{background:url(//example.org/a)}{y}$",
    ],
)
def test_rendered_html_has_no_scripts_or_external_resources(tmp_path, text):
    parsed = ParsedHtml(MarkdownRenderer(tmp_path).render_paragraphs(text))
    assert set(parsed.tags) <= {"p", "math", "mrow", "mtext", "mi"}
    assert {name for name, _ in parsed.attributes} <= {"xmlns", "display"}


def test_a_photograph_is_resized_rotated_and_stripped_of_exif(tmp_path):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "A. Teacher"})  # orientation and artist
    Image.new("RGB", (2800, 700)).save(tmp_path / "my board.jpg", exif=exif)
    html = MarkdownRenderer(tmp_path).render_inline('![The "board"](my%20board.jpg)').html
    encoded = re.search('base64,([^"]*)', html)[1]
    embedded_image = Image.open(io.BytesIO(base64.b64decode(encoded)))
    assert (embedded_image.size, dict(embedded_image.getexif())) == ((350, 1400), {})
    assert 'alt="The &quot;board&quot;"' in html


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("text='![a](gone.png)'", "the picture “gone.png” does not exist"),
        ("text='![a](../outside.svg)'", "is not in the lesson's folder"),
        ("text='![a](2-week1.toml)'", "cannot be read as PNG"),
        pytest.param("text='$" + "{" * 5000 + "x" + "}" * 5000 + "$'", "the formula", id="deep nesting"),
        (r"text='$\sigmaa$'", r"the unknown command \sigmaa"),
        ("text='$x^$'", "the formula “x^” is incomplete"),
        (r'text="$\rho \times \beta$"', "single quotes"),
    ],
)
def test_a_rendering_error_is_reported_and_the_lesson_still_loads(course, line, expected_message):
    (course.parent / "outside.svg").write_text("<svg/>")
    (course / "own.toml").write_text(f"title='T'\n[[step]]\ntitle='S'\n{line}")
    catalog = read_catalog(course=course)
    assert (catalog.errors[0].file, catalog.errors[0].step) == ("own.toml", 1)
    assert expected_message in catalog.errors[0].message
    assert "<img" not in catalog.find_lesson("own").steps[0].text.html


def test_an_edited_picture_invalidates_the_cached_lesson(course):
    before = read_catalog(course=course).find_lesson("lecture").steps[0].text.html
    (course / "vote.svg").write_text("<svg/>")
    after = read_catalog(course=course).find_lesson("lecture").steps[0].text.html
    assert base64.b64encode(b"<svg/>").decode() in after and after != before
