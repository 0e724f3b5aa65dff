"""The documentation's Python examples run, and its relative links and anchors resolve."""

import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
DOC_PAGES = sorted((ROOT / "docs").rglob("*.md"))
ALL_PAGES = [README, ROOT / "CHANGELOG.md", *DOC_PAGES]
EXAMPLE_TIMEOUT_SECONDS = 300


def find_nodes(page, *node_types):
    tokens = MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))
    return [node for node in SyntaxTreeNode(tokens).walk() if node.type in node_types]


def find_anchors(page):
    """Return the anchors that GitHub generates for the headings of `page`."""
    anchors = set()
    for heading in find_nodes(page, "heading"):
        text = "".join(node.content for node in heading.walk() if node.type in ("text", "code_inline"))
        anchors.add(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-"))
    return anchors


def find_relative_links(page):
    """Yield the absolute path and the anchor of each relative link and image in `page`."""
    for node in find_nodes(page, "link", "image"):
        url = urlsplit(node.attrs.get("href") or node.attrs["src"])
        if not url.scheme:
            path = page.parent / unquote(url.path) if url.path else page
            yield path.resolve(), unquote(url.fragment)


def find_broken_links(page):
    broken_links = []
    for path, anchor in find_relative_links(page):
        if not path.exists() or (anchor and anchor not in find_anchors(path)):
            broken_links.append((path, anchor))
    return broken_links


def format_page_id(page):
    return page.relative_to(ROOT).as_posix()


def collect_python_examples():
    return [
        pytest.param(node.content, id=f"{format_page_id(page)}:{node.map[0] + 1}")
        for page in ALL_PAGES
        for node in find_nodes(page, "fence")
        if node.info == "python"
    ]


@pytest.mark.slow
@pytest.mark.parametrize("source", collect_python_examples())
def test_python_example_runs_on_its_own(source, tmp_path):
    process = subprocess.run(
        [sys.executable, "-c", source],
        cwd=tmp_path,
        env=os.environ | {"MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
        timeout=EXAMPLE_TIMEOUT_SECONDS,
    )
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize("page", ALL_PAGES, ids=format_page_id)
def test_relative_links_resolve(page):
    assert find_broken_links(page) == []


def test_missing_files_and_anchors_are_reported(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# Bias, `variance` and noise\n\n"
        "[valid](#bias-variance-and-noise) [external](https://example.org/absent.md)\n"
        "[missing anchor](page.md#absent) ![missing file](absent.png)\n"
    )
    assert find_broken_links(page) == [(page, "absent"), (tmp_path / "absent.png", "")]


def test_readme_links_to_every_page():
    linked_paths = {path for path, _ in find_relative_links(README)}
    assert [page for page in DOC_PAGES if page.resolve() not in linked_paths] == []
