"""The lab on a projector, on a phone and in a narrow window."""

import pytest
from playwright.sync_api import expect

from browser.lab_page import MODELS
from ensemble_lab_app.lessons.catalog import read_catalog

TOUCH_OPTIONS = {"has_touch": True, "is_mobile": True}
_FIND_SMALLEST_TEXT_SCRIPT = """(lab) => {
  const texts = [...lab.querySelectorAll("main *, .lesson *, .sidebar *, header *")].filter((element) =>
    element.checkVisibility({visibilityProperty: true}) && element.offsetWidth > 1
    && [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim()));
  const sizes = texts.map((text) => [parseFloat(getComputedStyle(text).fontSize), text.textContent]);
  for (const {chart} of [...lab.querySelectorAll("[data-chart]")].filter((node) => node.offsetWidth)) {
    const {below, left, renderers} = chart.view.model;
    for (const axis of [...below, ...left]) sizes.push([parseFloat(axis.major_label_text_font_size), "axis"]);
    for (const {glyph, name} of renderers.filter(({glyph, visible}) => visible && glyph.type === "Text"))
      sizes.push([parseFloat(glyph.text_font_size.value), name]);
  }
  return sizes.sort((first, second) => first[0] - second[0])[0];
}"""
_MEASURE_OVERFLOW_SCRIPT = """(lab) => Math.max(...[...lab.querySelectorAll("main, main *, .lesson-body")]
  .filter((box) => box.clientHeight > 20 && box.checkVisibility({visibilityProperty: true}))
  .filter((box) => getComputedStyle(box).overflowY === "auto")
  .concat(document.documentElement)
  .flatMap((box) => [box.scrollHeight - box.clientHeight, box.scrollWidth - box.clientWidth]))"""
_IS_UNCOVERED_SCRIPT = """(element) => {
  const {left, top, right, bottom} = element.getBoundingClientRect();
  const getTopmost = (y) => element.getRootNode().elementFromPoint((left + right) / 2, y);
  return [top + 3, bottom - 3].every((y) => element.contains(getTopmost(y)));
}"""


def press_key(lab, key):
    lab.page.keyboard.press(key)
    lab.wait_until_idle()


def are_uncovered(*locators):
    return all(locator.evaluate(_IS_UNCOVERED_SCRIPT) for locator in locators)


@pytest.mark.parametrize("size", [(1366, 768), (1920, 1080)])
def test_every_presented_step_has_large_text_and_no_overflow(lab, size):
    lab.page.set_viewport_size({"width": size[0], "height": size[1]})
    lab.open("lesson=core").click("Present")
    animation_presses = {8: 11, 9: 5}  # by step number: ten draws, five votes
    failures = []
    for number, step in enumerate(read_catalog().find_lesson("core").steps, 1):
        press_count = 2 if step.choices else animation_presses.get(number, 1)
        for _ in range(press_count):
            assert (lab.link["lesson"], lab.link["step"]) == ("core", str(number))
            font_size, text = lab.root.evaluate(_FIND_SMALLEST_TEXT_SCRIPT)
            overflow = lab.root.evaluate(_MEASURE_OVERFLOW_SCRIPT)
            if font_size < 19.99 or overflow > 0:
                failures.append((number, font_size, text, overflow))
            press_key(lab, ("PageDown", "ArrowRight", "Space")[number % 3])
    assert failures == []
    press_key(lab, "PageUp")
    assert lab.link["step"] == str(number - 1)
    press_key(lab, "Escape")
    expect(lab.get_button("Present")).to_be_visible()


def test_a_step_shows_its_own_controls_and_the_rest_are_one_click_away(lab):
    lab.open("lesson=forests&step=4")
    expect(lab.root.get_by_role("slider")).to_have_count(1)
    lab.root.get_by_text("All controls").click()
    expect(lab.get_slider("Noise")).to_be_visible()
    lab.click("Next")
    expect(lab.get_slider("Noise")).to_be_hidden()


def test_a_single_card_fills_the_viewport(lab):
    assert lab.open("models=tree&cards=maps").get_chart("tree").bounding_box()["height"] > 550


@pytest.mark.parametrize("size", [(390, 720), (720, 390)])
def test_a_phone_shows_the_models_their_scores_and_the_sliders_without_scrolling(server, new_lab_page, size):
    phone = new_lab_page(
        server.origin, viewport={"width": size[0], "height": size[1]}, **TOUCH_OPTIONS
    ).open()
    assert are_uncovered(
        *map(phone.get_chart, MODELS), *(phone.get_card(name).locator(".score") for name in MODELS)
    )
    assert are_uncovered(*map(phone.get_slider, ("Trees", "Max features", "Noise")))
    assert phone.horizontal_overflow == 0


def test_in_a_narrow_window_the_maps_stay_in_view_with_whatever_has_the_focus(server, new_lab_page):
    lab = new_lab_page(server.origin, viewport={"width": 390, "height": 720}).open()
    lab.root.get_by_role("checkbox", name="Hard regions").focus()
    for _ in range(12):
        lab.page.keyboard.press("Tab")
        assert are_uncovered(lab.root.locator(":focus"), lab.get_chart("forest"))


def test_a_vertical_swipe_leaves_a_slider_unchanged_and_a_horizontal_one_moves_it(server, new_lab_page):
    phone = new_lab_page(server.origin, viewport={"width": 390, "height": 720}, **TOUCH_OPTIONS).open()
    phone.root.get_by_text("All controls").tap()
    session = phone.page.context.new_cdp_session(phone.page)

    def swipe_slider(name, dx, dy):
        phone.get_slider(name).evaluate("slider => slider.scrollIntoView({block: 'center'})")
        box = phone.get_slider(name).bounding_box()
        x, y = box["x"] + 0.15 * box["width"], box["y"] + box["height"] / 2
        moves = [("touchMove", index / 10) for index in range(1, 11)]
        for event_type, fraction in (("touchStart", 0), *moves):
            position = {"x": x + dx * fraction, "y": y + dy * fraction}
            session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": [position]})
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        phone.wait_until_idle()

    swipe_slider("Noise", 6, -70)
    assert phone.link == {}
    expect(phone.get_slider("Noise")).to_have_value("0.2")
    swipe_slider("Noise", 140, 0)
    assert float(phone.link["noise"]) > 0.4
