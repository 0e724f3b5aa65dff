"""Time the static site against the server, in Chromium: `python tests/benchmarks/static_site.py DIRECTORY`.

DIRECTORY is the output of `ensemble-lab site`, and is served without compression. Each visit starts with
an empty browser cache, and no timed settings have been computed before.
"""

import argparse
import math
import shutil
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright
from reporting import format_duration, print_environment, print_header, print_row
from servers import QuietFileHandler, serve_lab

PROBE_PATH = Path(__file__).with_name("probe.js")
_PRESS_COUNT = 7
_PAUSE_MILLISECONDS = 150
_SECOND_WORKER_START_MILLISECONDS = 9000  # the site starts its second worker in a pause this long
_SLOW_BITS_PER_SECOND = 20e6
_CHUNK_BYTES = 32_768
_MAX_BURST_SECONDS = 0.01  # unused bandwidth that the next chunk may use, to make up for oversleeping
_LAB_ELEMENT = "document.getElementById('lab').shadowRoot?.querySelector('.lab')"
_LIVE_TIME_SCRIPT = f"{_LAB_ELEMENT}?.matches('.ready:not(.starting)') && performance.now()"
_MEASURE_CLICK_SCRIPT = """async (button) => {
  const lab = button.closest(".lab");
  const startTime = performance.now();
  button.click();
  while (lab.matches(".sending, .busy")) await new Promise((resolve) => setTimeout(resolve, 10));
  return performance.now() - startTime;
}"""


class ThrottledServer(ThreadingHTTPServer):
    """A file server whose responses share one bandwidth limit. It counts the `sent_bytes`."""

    def __init__(self, directory, bits_per_second):
        super().__init__(("127.0.0.1", 0), partial(_ThrottledHandler, directory=directory))
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.sent_bytes = 0
        self._bits_per_second = bits_per_second
        self._busy_until = 0.0
        self._lock = threading.Lock()

    def wait_for_bandwidth(self, byte_count):
        with self._lock:
            start_time = max(self._busy_until, time.monotonic() - _MAX_BURST_SECONDS)
            self._busy_until = start_time + 8 * byte_count / self._bits_per_second
            self.sent_bytes += byte_count
            delay = self._busy_until - time.monotonic()
        time.sleep(max(delay, 0))


class _ThrottledHandler(QuietFileHandler):
    def copyfile(self, source, target):
        with suppress(ConnectionError):
            while chunk := source.read(_CHUNK_BYTES):
                self.server.wait_for_bandwidth(len(chunk))
                target.write(chunk)


@contextmanager
def serve_directory(directory, bits_per_second=math.inf):
    with ThrottledServer(directory, bits_per_second) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield site
        site.shutdown()


@contextmanager
def create_page(browser):
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.add_init_script(path=PROBE_PATH)
        context.set_default_timeout(120_000)
        yield context.new_page()


def measure_first_render(page, url):
    page.goto(url, wait_until="commit")
    return page.wait_for_function("window.probe?.loadTime", polling=100).json_value() / 1000


def measure_click(page, button_name):
    return page.get_by_role("button", name=button_name, exact=True).evaluate(_MEASURE_CLICK_SCRIPT) / 1000


def record_site_load(page, site, samples):
    """Append the seconds to the first render and to a running Python, and the bytes sent, to `samples`."""
    site.sent_bytes = 0
    samples["render"].append(measure_first_render(page, site.url))
    samples["live"].append(page.wait_for_function(_LIVE_TIME_SCRIPT, polling=50).json_value() / 1000)
    page.wait_for_function("navigator.serviceWorker.controller", polling=100)
    samples["bytes"].append(site.sent_bytes)


def select_seed(page, round_index):
    """Advance from the default seed to one that no earlier round has used."""
    for _ in range(round_index + 1):
        measure_click(page, "New training set")


def record_interactions(page, samples, round_index):
    """Append the latencies of two sliders and of a tab to `samples`. Odd rounds pause before the tab."""
    select_seed(page, round_index)
    for control, key in (("Trees", "ArrowLeft"), ("Noise", "ArrowRight")):
        page.get_by_role("slider", name=control, exact=True).focus()
        for _ in range(_PRESS_COUNT):
            page.wait_for_timeout(_PAUSE_MILLISECONDS)
            page.keyboard.press(key)
            samples[control].append(page.evaluate("probe.latency") / 1000)
    measure_click(page, "Reset")
    select_seed(page, round_index)
    sample_key = "tab"
    if round_index % 2:
        page.wait_for_timeout(_SECOND_WORKER_START_MILLISECONDS)
        sample_key = "tab after pause"
    samples[sample_key].append(measure_click(page, "Bias and variance"))


def measure_first_render_bytes(browser, site):
    """Return the bytes that an iframe fetches. It starts no Python, so it needs them all to render."""
    with create_page(browser) as page:
        page.goto(f"{site.url}lab-licences.txt")
        site.sent_bytes = 0
        page.set_content(f'<iframe src="{site.url}" width=1400 height=880></iframe>')
        page.frames[1].wait_for_function("window.probe?.loadTime", polling=100)
    return site.sent_bytes


def print_latencies(server_samples, site_samples):
    print_header("Work", "Server", "Site", "Site / server", "Target")
    for key, label, max_ratio in (
        ("render", "First render", 1),
        ("Trees", "Trees: key press to new pixels", 1.5),
        ("Noise", "Noise: key press to new pixels", 1.5),
        ("tab", "Bias and variance, to its last number, straight after those", 1.5),
        ("tab after pause", "The same after a pause", 1.5),
    ):
        if key not in site_samples:  # with --rounds 1, no round pauses
            continue
        server_seconds = median(server_samples[key])
        site_seconds = median(site_samples[key])
        print_row(
            label,
            format_duration(server_seconds),
            format_duration(site_seconds),
            f"{site_seconds / server_seconds:.2f}",
            f"at most {max_ratio}",
        )


def print_site_loads(samples_by_visit):
    print_header("Visit", "First render", "Live", "Downloaded")
    for label, samples in samples_by_visit.items():
        print_row(
            label,
            format_duration(median(samples["render"])),
            format_duration(median(samples["live"])),
            f"{median(samples['bytes']) / 1e6:.1f} MB",
        )
    print_row("Target, on loopback", "the server's", "6 s", "28 MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory")
    parser.add_argument("--rounds", type=int, default=6)
    args = parser.parse_args()
    print_environment()
    server_samples, site_samples, slow_samples, revisit_samples = (defaultdict(list) for _ in range(4))
    with serve_lab() as server, serve_directory(args.directory) as site, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        print(f"Chromium {browser.version}, headless")
        first_render_bytes = measure_first_render_bytes(browser, site)
        for round_index in range(args.rounds):
            with create_page(browser) as page:
                server_samples["render"].append(measure_first_render(page, server.url))
                record_interactions(page, server_samples, round_index)
            server.wait_until_idle()
            with create_page(browser) as page:
                record_site_load(page, site, site_samples)
                record_interactions(page, site_samples, round_index)
        with (
            serve_directory(args.directory, _SLOW_BITS_PER_SECOND) as slow_site,
            create_page(browser) as page,
        ):
            record_site_load(page, slow_site, slow_samples)
            record_site_load(page, slow_site, revisit_samples)
        browser.close()
    print_latencies(server_samples, site_samples)
    print_site_loads(
        {"First, on loopback": site_samples, "First, at 20 Mbit/s": slow_samples, "Second": revisit_samples}
    )
    print(f"\nThe first render takes {first_render_bytes / 1e6:.2f} MB; the target is under 1 MB.")


if __name__ == "__main__":
    main()
