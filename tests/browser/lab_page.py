"""A page object for the lab: its locators, and actions that wait until the lab is idle again."""

import csv
import hashlib
import io
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import Frame, Locator, Page

VIEWS = ("Compare", "Grow", "Bias and variance", "Correlation", "Inside the forest", "Importance")
MODELS = ("tree", "bagging", "forest")
_IDLE_SELECTOR = ".lab.ready:not(.busy):not(.sending)"
_WAIT_UNTIL_PAINTED_SCRIPT = """async (lab) => {
  const deadline = Date.now() + 60000;
  const waitForFrame = () => new Promise(requestAnimationFrame);
  const listContainers = () => [...lab.querySelectorAll("[data-chart]")];
  const isPainted = () => listContainers().every(({chart}) => chart?.view?.has_finished());
  do { await waitForFrame(); await waitForFrame(); } while (!isPainted() && Date.now() < deadline);
  return isPainted();
}"""
_EXPORT_PIXELS_SCRIPT = "({chart}) => chart.view.export('png').canvas.toDataURL()"
_LOCATE_SCRIPT = """({chart}, [xFraction, yFraction]) => {
  const {left, top, width, height} = chart.view.frame.bbox;
  return [left + xFraction * width, top + (1 - yFraction) * height];
}"""


class LabPage:
    def __init__(self, page: Page, origin: str, frame: Frame | None = None, nth: int = 0) -> None:
        self.page = page
        self.origin = origin
        self.frame = frame or page.main_frame
        self.root = self.frame.locator(".lab:has(> main)").nth(nth)
        self.dialog = self.root.get_by_role("dialog")
        self.headline = self.root.locator(".sentence")
        self.notices = self.root.locator("[data-slot=notices]")
        self.lesson = self.root.get_by_role("complementary", name="Lesson")

    def open(self, query: str = "") -> LabPage:
        self.page.goto(f"{self.origin}/app?{query}")
        self.wait_until_idle()
        return self

    def reload(self) -> None:
        self.page.reload()
        self.wait_until_idle()

    def wait_until_idle(self) -> None:
        """Wait until every action is acknowledged and every chart is painted."""
        self.root.and_(self.frame.locator(_IDLE_SELECTOR)).wait_for(state="attached")
        self.wait_until_painted()

    def wait_until_painted(self) -> None:
        assert self.root.evaluate(_WAIT_UNTIL_PAINTED_SCRIPT)

    @property
    def link(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.frame.evaluate("location.href")).query))

    @property
    def horizontal_overflow(self) -> int:
        return self.root.evaluate(
            """lab => Math.max(...[document.documentElement, ...lab.querySelectorAll("main, dialog[open]")]
                 .map((box) => box.scrollWidth - box.clientWidth))"""
        )

    def get_button(self, name: str) -> Locator:
        return self.root.get_by_role("button", name=name, exact=True)

    def get_slider(self, name: str) -> Locator:
        return self.root.get_by_role("slider", name=name, exact=True)

    def get_card(self, name: str) -> Locator:
        return self.root.locator(f"#card-{name}")

    def get_chart(self, name: str) -> Locator:
        return self.root.locator(f"[data-chart='{name}']")

    def click(self, name: str) -> None:
        self.get_button(name).click()
        self.wait_until_idle()

    def move_slider(self, name: str, key: str) -> None:
        self.get_slider(name).press(key)
        self.wait_until_idle()

    def toggle_switch(self, name: str) -> None:
        self.root.get_by_role("checkbox", name=name, exact=True).press("Space")
        self.wait_until_idle()

    def select_option(self, menu: str, option: str) -> None:
        self.root.get_by_role("combobox", name=menu, exact=True).select_option(label=option)
        self.wait_until_idle()

    def list_charts(self) -> list[str]:
        return self.root.locator("[data-chart]").evaluate_all(
            "(nodes) => nodes.map((node) => node.dataset.chart)"
        )

    def hash_chart(self, name: str) -> str:
        """Return a digest of the pixels on a chart's canvas."""
        return hashlib.sha1(self.get_chart(name).evaluate(_EXPORT_PIXELS_SCRIPT).encode()).hexdigest()

    def hash_charts(self) -> dict[str, str]:
        return {name: self.hash_chart(name) for name in self.list_charts()}

    def list_blank_charts(self) -> list[str]:
        count_colors = """({chart}) => {
          const {canvas} = chart.view.export("png");
          const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
          return new Set(new Uint32Array(data.buffer)).size;
        }"""
        return [name for name in self.list_charts() if self.get_chart(name).evaluate(count_colors) < 3]

    def locate_in_chart(self, name: str, x_fraction: float, y_fraction: float) -> tuple[float, float]:
        """Return the viewport position of fractional coordinates, from the plot area's bottom left."""
        self.get_chart(name).evaluate("chart => chart.scrollIntoView({block: 'nearest'})")
        box = self.get_chart(name).bounding_box()
        x, y = self.get_chart(name).evaluate(_LOCATE_SCRIPT, [x_fraction, y_fraction])
        return box["x"] + x, box["y"] + y

    def click_chart(self, name: str, x_fraction: float, y_fraction: float) -> None:
        self.page.mouse.click(*self.locate_in_chart(name, x_fraction, y_fraction))
        self.wait_until_idle()

    def upload(self, name: str, content: bytes) -> None:
        if not self.dialog.is_visible():
            self.click("Your table")
        self.dialog.locator("[type=file]").set_input_files(
            {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        )
        self.wait_until_idle()

    def download(self, name: str) -> Path:
        if not self.dialog.is_visible():
            self.click("Share and export")
        with self.page.expect_download() as download_info:
            self.get_button(name).click()
        return download_info.value.path()

    def download_rows(self, name: str) -> list[list[str]]:
        return list(csv.reader(io.StringIO(self.download(name).read_text(encoding="utf-8-sig"))))
