"""Presenting by keyboard, and tree diagrams that fit their cards."""

import pytest

_MEASURE_DIAGRAMS = """(lab) => [...lab.querySelectorAll(".diagram-room")].map((container) => ({
  overflow: Math.max(...[container, ...container.querySelectorAll(".node")]
    .flatMap((box) => [box.scrollWidth - box.clientWidth, box.scrollHeight - box.clientHeight])),
  bottom: container.getBoundingClientRect().bottom,
  fontSize: parseFloat(getComputedStyle(container.firstElementChild).fontSize),
}))"""
# Each move splits one point off the previous move's right child.
DEEP_SPLITS = ",".join(f"{2 * depth + 1}-1-1" for depth in range(12)) + "&cut=25-1-1"


def press_key(lab, key):
    lab.page.keyboard.press(key)
    lab.wait_until_idle()


@pytest.mark.parametrize(("choice_index", "key"), [(0, "Space"), (1, "PageDown"), (2, "ArrowRight")])
def test_the_clicker_works_after_any_answer_by_keyboard(lab, choice_index, key):
    lab.open("lesson=core&step=7&present=1").root.locator(".choice").nth(choice_index).focus()
    press_key(lab, "Enter")
    press_key(lab, key)
    assert lab.link["step"] == "8"


def test_leaving_present_shows_the_whole_view(lab):
    expected_charts = lab.open("trees=3").list_charts()
    lab.click("Present")
    press_key(lab, "PageDown")
    assert lab.list_charts() == ["curves"]
    press_key(lab, "Escape")
    assert (lab.list_charts(), lab.link) == (expected_charts, {"trees": "3"})


@pytest.mark.parametrize(
    ("link", "min_font_size"),
    [
        ("lesson=core&step=2&present=1&cuts=all", 17),
        ("lesson=core&step=13&present=1&cuts=all", 17),
        ("view=grow&dataset=moons&noise=0.3&seed=24&cuts=all", 12),
        ("view=grow&dataset=breast_cancer&sample=250&cuts=all", 11),
        ("view=grow&change=1", 11),
        (f"view=grow&cuts={DEEP_SPLITS}", 11),
    ],
)
def test_a_grown_trees_diagram_is_whole_and_legible(lab, link, min_font_size):
    lab.open(link)
    if lab.root.locator(".choice").count():
        press_key(lab, "PageDown")
    diagrams = lab.root.evaluate(_MEASURE_DIAGRAMS)
    assert diagrams
    for diagram in diagrams:
        assert diagram["overflow"] == 0
        assert diagram["bottom"] <= 768
        assert round(diagram["fontSize"], 1) >= min_font_size
