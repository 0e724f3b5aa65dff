"""The serialized view cache. tests/browser tests the script that reads it."""

import gzip
import json
from dataclasses import dataclass

from ensemble_lab.plotting.serialization import FigurePart
from ensemble_lab_app.session.messages import ClientStateCache
from ensemble_lab_app.session.view_cache import ViewCacheBuilder

SHARED_PART = FigurePart('"shared"', b"shared bytes")
EMPTY_PART = FigurePart("[]", b"")


@dataclass
class FakePage:
    html: str
    unique_part: FigurePart

    def render(self):
        parts = {"map": {"unique": self.unique_part, "empty": EMPTY_PART, "shared": SHARED_PART}}
        message = ClientStateCache().compute_changes({"header": "Header", "view": self.html}, parts)
        return message | {"classes": []}

    def render_reply(self, action):
        html = '<button data-do="dialog" value=""><button data-do="set" data-key="lesson" value="core">'
        return {"slots": {action.do: html}, "classes": []}

    def get_target_key(self, action):
        return f"{action.key}={action.value}"


def serialize_pages(pages, views_per_pack):
    builder = ViewCacheBuilder()
    for key, page in pages.items():
        builder.add_page(key, page)
    packs = []

    def store_pack(pack):
        packs.append(pack)
        return len(packs) - 1

    return builder.serialize(store_pack, views_per_pack), packs


def read_chart_pack(pack):
    header, _, body = gzip.decompress(pack).partition(b"\n")
    json_size = dict(json.loads(header))["charts"]
    return json.loads(body[:json_size]), body[json_size:]


def test_html_and_chart_parts_are_stored_once_and_read_back():
    pages = {
        "trees=1": FakePage("One", FigurePart("1", b"one")),
        "trees=2": FakePage("Two", FigurePart("2", b"two!")),
    }
    index, (pack,) = serialize_pages(pages, views_per_pack=2)
    charts, data = read_chart_pack(pack)
    assert index["html"] == ["Header", "One", "Two"]
    assert data.count(SHARED_PART.data) == 1
    for key, page in pages.items():
        view = index["views"][key]
        assert index["html"][view["message"]["slots"]["view"]] == page.html
        _, layout_index = view["charts"]
        for name, expected in {
            "unique": page.unique_part,
            "empty": EMPTY_PART,
            "shared": SHARED_PART,
        }.items():
            text, start = charts["parts"][charts["layouts"][layout_index]["map"][name]]
            assert FigurePart(text, data[start : start + len(expected.data)]) == expected


def test_views_with_identical_charts_share_a_pack():
    texts = {"embed=1": "1", "present=1": "1", "trees=2": "2"}
    pages = {key: FakePage(key, FigurePart(text, b"")) for key, text in texts.items()}
    index, _ = serialize_pages(pages, views_per_pack=1)
    assert [view["charts"] for view in index["views"].values()] == [(0, 0), (0, 0), (1, 0)]


def test_only_enabled_buttons_with_a_cached_result_are_recorded():
    html = """
        <button data-do="dialog" value="lessons"><button data-do="dialog" value="share">
        <button data-do="answer" value="1"><button data-do="answer" value="2" disabled>
        <button data-do="set" data-key="view" value="uncached"><button data-do="reseed" data-key="seed">
    """
    pages = {"": FakePage(html, EMPTY_PART), "lesson=core": FakePage("", EMPTY_PART)}
    index, _ = serialize_pages(pages, views_per_pack=1)
    assert list(index["views"][""]["replies"]) == ["dialog  lessons", "answer  1"]
    assert index["views"][""]["targets"] == {"set lesson core": "lesson=core"}  # from inside the dialog
