"""Export of every chart as a slide, from the page and from the command line."""

import base64
import io
import re
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from PIL import Image

import ensemble_lab as lab
from ensemble_lab.plotting.builders import build_result_charts
from ensemble_lab.plotting.export import export_slide
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app.cli import main
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.views import VIEWS
from helpers.sessions import Client
from helpers.slide_checks import (
    MARKUP_TEXTS,
    assert_legible,
    draw_chart,
    find_svg_elements,
    get_svg_text,
    make_markup_frame,
)
from helpers.view_checks import (
    compute_final_view_model,
)

SMALL = {"n": "40", "trees": "4", "replicates": "5"}
CACHE = LRUCache()


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@cache
def collect_charts(view, dataset):
    """Return each drawable card with its chart set. Some cards appear only when `cards=` names them."""
    charts, seen_groups = {}, set()
    for group in ["", *VIEWS[view].groups]:
        if group in seen_groups:
            continue
        settings = SessionState(SMALL | {"view": view, "dataset": dataset, "cards": group}).settings
        chart_set = compute_final_view_model(settings, CACHE).to_chart_set("ours")
        for card in chart_set.charts:
            seen_groups.add(card.group_name)
            if card.is_drawable:
                charts.setdefault(card.name, (chart_set, card))
    return list(charts.values())


def download_svg(client, name, key="svg"):
    file = client.send_action("download", key=key, value=name).downloads.pop()
    assert file["name"].endswith(".svg")
    return base64.b64decode(file["base64"])


@pytest.mark.parametrize("dataset", ["circles", "sine", "wine"])
@pytest.mark.parametrize("view", VIEWS)
def test_every_slide_contains_the_text_of_its_card(view, dataset):
    for chart_set, card in collect_charts(view, dataset):
        svg = export_slide(chart_set, [card], "svg").decode()
        slide_text = get_svg_text(svg)
        assert ("Data: ours" in slide_text) == (card.figure is None or card.figure.shows_data)
        expected = [card.title, card.score]
        expected += [label for _, _, label in card.legend.entries] if card.legend else []
        expected += [card.figure.x.label, card.figure.y.label] if card.figure else []
        assert [text for text in expected if text not in slide_text] == []
        assert not re.search("Point at|Press a", slide_text)
        assert not re.search(r"\b(nan|inf)\b", re.sub('href="[^"]*"', "", svg))
        styles = [element.get("style") for element in find_svg_elements(svg, "text")]
        assert min(float(re.search(r"([\d.]+)px", style)[1]) for style in styles) >= 12, card.name
        assert "data-sign" not in card.body, "a legend in `body` never reaches a slide"


@pytest.mark.parametrize("view", VIEWS)
def test_no_text_is_clipped_or_overlaps(view):
    charts = collect_charts(view, "wine")
    assert charts
    for chart_set, card in charts:
        assert_legible(draw_chart(chart_set, card.name))


@pytest.mark.parametrize("view", VIEWS)
def test_share_dialog_lists_every_chart_above_the_embed_options(view):
    client = Client(f"n=40&trees=4&replicates=5&view={view}").send_action("dialog", value="share")
    dialog = client.slots["dialog"]
    buttons = re.findall(r'data-key="((?:group-)?svg)" value="([^"]+)"', dialog)
    assert {name for key, name in buttons if key == "svg"} >= set(client.charts)
    assert dialog.rindex('data-do="download"') < dialog.index('type="checkbox"')
    for key, name in [buttons[0], *(button for button in buttons[1:] if button[0] == "group-svg")]:
        assert f"Data: {client.state.settings.dataset}" in get_svg_text(download_svg(client, name, key))


def test_png_download_is_rendered_in_python():
    (file,) = Client("n=40&trees=4").send_action("download", key="group-png", value="maps").downloads
    image = Image.open(io.BytesIO(base64.b64decode(file["base64"])))
    assert (file["name"], image.format, image.size) == ("ensemble-lab-maps-all.png", "PNG", (1920, 1080))


def test_map_slide_includes_its_score_and_the_shared_legend():
    score = lab.compare(dataset="iris", trees=4).summary()["forest"]["test"]
    svg = download_svg(Client("dataset=iris&trees=4"), "forest")
    for text in (
        "Random forest",
        f"{score:.1%}",
        "setosa",
        "virginica",
        "petal length",
        "iris, 113 training rows",
    ):
        assert text in get_svg_text(svg)


@pytest.mark.parametrize("call", sorted({view.call for view in VIEWS.values()}))
def test_every_result_can_be_plotted(call):
    sweep_arguments = ("min_leaf", [1, 5]) if call == "sweep" else ()
    figure = getattr(lab, call)(*sweep_arguments, n=30, trees=2, replicates=3).plot()
    assert figure.axes
    assert all(axes.has_data() for axes in figure.axes)
    assert_legible(figure)


def test_long_names_and_many_classes_stay_legible():
    rng = np.random.default_rng(0)
    rows = np.arange(280)
    frame = pd.DataFrame(
        {
            "A very long name that a survey tool wrote for question 12": rng.normal(1000 * (rows % 28)),
            "region": rng.choice([f"North-{'WMW' * k}" for k in range(7)], len(rows)),
            "kind": [f"{row % 28} is a segment of customers" for row in rows],
        }
    )
    result = lab.compare(data=frame, target="kind", trees=2, map_x="region")
    assert_legible(result.plot())
    assert_legible(draw_chart(build_result_charts(result), "forest"))


def test_user_text_is_escaped():
    frame = make_markup_frame()
    for experiment in (lab.compare, lab.importance):
        chart_set = build_result_charts(experiment(data=frame, target="y", trees=3))
        assert MARKUP_TEXTS[0] in get_svg_text(export_slide(chart_set, chart_set.select_groups(), "svg"))
    client = Client("trees=3").upload(frame.to_csv(index=False).replace("\x07", "").encode(), name="<b>&.csv")
    svg = download_svg(client, "forest")
    expected = [*MARKUP_TEXTS[:2], "]]>", "$a^$", "<b>&.csv"]
    assert [text for text in expected if text not in get_svg_text(svg)] == []
    assert not find_svg_elements(svg, "script")


@pytest.fixture
def run_command(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run_and_capture(command_line):
        """Run `ensemble-lab run` with the arguments in `command_line`, and return its stderr."""
        monkeypatch.setattr(sys, "argv", ["ensemble-lab", "run", *command_line.split()])
        try:
            main()
        except SystemExit as exit_error:
            assert exit_error.code == 2
        return capsys.readouterr().err

    return run_and_capture


def test_run_infers_the_image_format_from_the_extension(run_command):
    for name in ("a.svg", "a.PNG", "a.pdf"):
        assert run_command(f"compare n=40 trees=4 -o {name}") == ""
    assert f"{lab.compare(n=40, trees=4).summary()['forest']['test']:.1%}" in get_svg_text(
        Path("a.svg").read_bytes()
    )
    assert Image.open("a.PNG").size == (1920, 1080)
    assert b"/MediaBox [ 0 0 960 540 ]" in Path("a.pdf").read_bytes()


@pytest.mark.parametrize("command_line", ["compare n=40 trees=4 cards=curves", "?n=40&trees=4&cards=curves"])
def test_run_with_a_link_or_a_page_key_matches_the_page_download(run_command, command_line):
    assert run_command(f"{command_line} -o a.svg") == ""
    assert Path("a.svg").read_bytes() == download_svg(Client("n=40&trees=4"), "curves")


@pytest.mark.parametrize(
    ("command_line", "expected_error"),
    [
        ("compare max_features=3", "only 2"),
        ("compare --json", "names a picture"),
        ("view=bootstrap&n=40&trees=3&cards=card", "no chart “card”"),
    ],
)
def test_failed_export_preserves_the_existing_file(run_command, command_line, expected_error):
    Path("a.png").write_text("old")
    assert expected_error in run_command(f"{command_line} -o a.png")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("a.png", "old")]


def test_json_output_does_not_need_matplotlib(run_command, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert run_command("compare n=40 trees=2 --json -o a.json") == ""
    assert [path.name for path in Path().iterdir()] == ["a.json"]
