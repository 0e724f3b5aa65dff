"""Time key press to new pixels in Chromium, lab against baseline: `python tests/benchmarks/latency.py`.

probe.js measures every page from inside: from the keydown's timestamp until the forest's map has been
repainted with a new image, and then to the next animation frame. No settings repeat, so none are cached.
"""

import argparse
import shutil
from collections import defaultdict
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright
from reporting import print_comparison, print_environment, print_header
from servers import build_and_serve_site, serve_baseline, serve_lab

PROBE_PATH = Path(__file__).with_name("probe.js")
INITIAL_TREE_COUNT = 35  # nine steps up from here have their median at the default, 60, on both pages
_PAUSE_MILLISECONDS = 150
_LOAD_TIMEOUT_MILLISECONDS = 120_000
_SLIDER_SELECTORS = {
    "server": {"Trees": "#input-trees", "Noise": "#input-noise"},
    "site": {"Trees": "#input-trees", "Noise": "#input-noise"},
    "baseline": {"Trees": "[role=slider] >> nth=0", "Noise": "[role=slider] >> nth=2"},
}
_LABELS = {
    "Trees": "Trees: key press to new pixels",
    "Noise": "Noise, uncached: key press to new pixels",
    "load": "First load to the forest's map",
}


def measure_page(browser, url, slider_selector, press_count):
    """Return the seconds of the first load, with an empty browser cache, and of each key press."""
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.add_init_script(path=PROBE_PATH)
        page = context.new_page()
        page.goto(url, wait_until="commit")
        page.wait_for_function("window.probe?.loadTime", polling=100, timeout=_LOAD_TIMEOUT_MILLISECONDS)
        # The site has this class until its Python is running.
        page.locator(".lab.starting").wait_for(state="detached", timeout=_LOAD_TIMEOUT_MILLISECONDS)
        page.wait_for_timeout(4 * _PAUSE_MILLISECONDS)
        page.locator(slider_selector).focus()
        latencies = []
        for _ in range(press_count):
            previous_pixels = page.evaluate("probe.getPixels()")
            page.wait_for_timeout(_PAUSE_MILLISECONDS)
            page.keyboard.press("ArrowRight")
            latencies.append(page.evaluate("probe.latency") / 1000)
            if page.evaluate("probe.getPixels()") == previous_pixels:
                raise RuntimeError(f"A key press on {slider_selector!r} left the map of {url} unchanged.")
        return page.evaluate("probe.loadTime") / 1000, latencies


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2, help="page loads per slider and page")
    parser.add_argument("--presses", type=int, default=9, help="key presses per page load")
    parser.add_argument("--runtime", metavar="DIRECTORY_OR_URL", help="a mirror of Pyodide, for the site")
    args = parser.parse_args()
    print_environment()
    samples = defaultdict(list)  # seconds, by host and key of _LABELS
    with (
        build_and_serve_site(args.runtime) as site_url,
        serve_lab() as server,
        serve_baseline() as baseline,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        print(f"Chromium {browser.version}, headless")
        urls = {"baseline": baseline.url, "server": server.url, "site": site_url}
        for round_index in range(args.rounds):
            seed = 2 * round_index
            links = {"Trees": f"seed={seed}&trees={INITIAL_TREE_COUNT}", "Noise": f"seed={seed + 1}"}
            for control, link in links.items():
                for host, url in urls.items():
                    selector = _SLIDER_SELECTORS[host][control]
                    load_seconds, latencies = measure_page(browser, f"{url}?{link}", selector, args.presses)
                    samples[host, "load"].append(load_seconds)
                    samples[host, control] += latencies
        browser.close()
    print_header("Work", "Baseline", "Lab", "Ratio")
    for key, label in _LABELS.items():
        for host in ("server", "site"):
            print_comparison(
                f"{label}, {host}, median of {len(samples[host, key])}",
                median(samples["baseline", key]),
                median(samples[host, key]),
            )


if __name__ == "__main__":
    main()
