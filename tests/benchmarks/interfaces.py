"""Time each feature in Python, on the command line, on a server and on the site: `interfaces.py DIRECTORY`.

The command line draws the view as SVG, in a new process. A page is timed in Chromium from a new link to its
first and final renders. It also computes maps and trade-off curves that the Python call does not.
"""

import argparse
import itertools
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright
from reporting import format_duration, measure_seconds, print_environment, print_header, print_row
from servers import LAB_COMMAND, serve_lab
from static_site import serve_directory

import ensemble_lab as lab
from ensemble_lab_app.settings.query_strings import parse_link

ROW_COUNT = 20_000
TABLE = "dataset=table"
# By feature: its Python function if it has one, its link, and the settings for small and for large data.
FEATURES = {
    "Five models": ("compare", "models=tree,bagging,forest,extra,boosting&trees=20", "dataset=wine", TABLE),
    "Bagged SVM": ("compare", "learner=svm&trees=10", "dataset=xor", "dataset=moons&n=2000"),
    "Decomposition": ("decompose", "trees=10&replicates=6", "dataset=friedman", TABLE),
    "Sweep": ("sweep", "models=tree&replicates=6", "dataset=diabetes", TABLE),
    "Importance": ("importance", "trees=20", "dataset=churn", TABLE),
    "Grow": ("grow", "cuts=all", "dataset=iris", f"{TABLE}&sample=1000"),
    "Underfit to overfit": (None, "view=decomposition&cards=fit", "dataset=spirals", TABLE),
    "Five trees vote": (None, "view=bootstrap&cards=votes", "dataset=blobs", TABLE),
}
_VIEWS_BY_FUNCTION = {"decompose": "decomposition"}  # the other views have their function's name
_SECOND_WORKER_START_MILLISECONDS = 10_000
# Opens a link as the Back button does, and returns the seconds to the first and to the final render.
_MEASURE_LINK_SCRIPT = """async (lab, link) => {
  const startTime = performance.now();
  const getElapsedSeconds = () => (performance.now() - startTime) / 1000;
  const waitUntil = async (condition) => {
    do await new Promise((resolve) => setTimeout(resolve, 20)); while (!condition());
  };
  const listCharts = () => [...lab.querySelectorAll("[data-chart]")];
  const isPainted = () => listCharts().length && listCharts().every(({chart}) => chart?.view?.has_finished());
  history.replaceState({...history.state, memo: {link}}, "");
  dispatchEvent(new PopStateEvent("popstate"));
  await waitUntil(() => !lab.matches(".sending, .stale") && (isPainted() || !lab.matches(".busy")));
  const firstSeconds = getElapsedSeconds();
  await waitUntil(() => !lab.matches(".busy"));
  if (!listCharts().length) throw new Error(lab.querySelector(".view").textContent);
  return [firstSeconds, getElapsedSeconds()];
}"""


@dataclass(frozen=True)
class Case:
    feature: str
    data_settings: str
    function_name: str | None
    link: str


def list_cases():
    """Return two cases for each feature. Their seeds differ, so that they share no cached results."""
    cases = []
    seeds = itertools.count(100)
    for feature, (function_name, link, *data_variants) in FEATURES.items():
        if function_name:
            link = f"view={_VIEWS_BY_FUNCTION.get(function_name, function_name)}&{link}"
        for data_settings in data_variants:
            cases.append(
                Case(feature, data_settings, function_name, f"{link}&{data_settings}&seed={next(seeds)}")
            )
    return cases


def write_survey_csv(path):
    """Write twelve features with missing values and text, and five classes, unlike the other benchmarks."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.gamma(2, size=(ROW_COUNT, 9)).round(3)).add_prefix("dose")
    for name, level_count in (("clinic", 25), ("shift", 3), ("brand", 8)):
        table[name] = [f"{name} {level}" for level in rng.integers(level_count, size=ROW_COUNT)]
    shift_effect = np.where(table["shift"] == "shift 0", 3, 0)
    risk = table.dose0 * table.dose1 + shift_effect + rng.normal(size=ROW_COUNT)
    table.loc[rng.random(ROW_COUNT) < 0.1, "dose2"] = np.nan
    table["outcome"] = pd.qcut(risk, 5, labels=list("ABCDE"))
    table.to_csv(path, index=False)


def measure_python_call(case, table_path):
    keywords = {key: text for key, text in parse_link(case.link).items() if key != "view"}
    if TABLE in case.link:
        keywords |= {"data": table_path, "target": "outcome"}
    if "sample" in keywords:
        keywords["sample"] = int(keywords["sample"])
    if case.function_name != "grow":
        keywords["progress"] = False
    arguments = ["max_depth"] if case.function_name == "sweep" else []
    function = getattr(lab, case.function_name)
    return measure_seconds(lambda: function(*arguments, **keywords).summary())


def measure_command(case, table_path):
    data_flags = ["--data", table_path, "--target", "outcome"] if TABLE in case.link else []
    command = [LAB_COMMAND, "run", f"?{case.link}", *data_flags, "-o", table_path.with_name("figure.svg")]
    return measure_seconds(lambda: subprocess.run(command, check=True, capture_output=True))


def measure_page(browser, url, cases, table_path):
    """Return the seconds to read the table, and each case's seconds to its first and final renders."""
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(300_000)
        page = context.new_page()
        page.goto(url)
        root = page.locator(".lab.ready:not(.starting):not(.busy):not(.sending)").element_handle()
        page.wait_for_timeout(_SECOND_WORKER_START_MILLISECONDS)
        page.get_by_role("button", name="Your table").click()
        page.locator("input[type=file]").set_input_files(table_path)
        read_seconds = measure_seconds(page.get_by_role("button", name="Show the models").click)
        return read_seconds, [root.evaluate(_MEASURE_LINK_SCRIPT, case.link) for case in cases]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", help="the output of `ensemble-lab site`")
    args = parser.parse_args()
    cases = list_cases()
    print_environment()
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        table_path = Path(directory, "survey.csv")
        write_survey_csv(table_path)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with serve_lab() as server, serve_directory(args.directory) as site:
            server_read_seconds, server_latencies = measure_page(browser, server.url, cases, table_path)
            site_read_seconds, site_latencies = measure_page(browser, site.url, cases, table_path)
        lab.load(data=table_path, target="outcome")  # pays for imports
        python_read_seconds = measure_seconds(lambda: lab.load(data=table_path))

        print_header("Feature", "Data", "Python", "Command line", "Server: first, last", "Site: first, last")
        print_row(
            "Reading",
            f"{ROW_COUNT:,} x 12",
            format_duration(python_read_seconds),
            "",
            format_duration(server_read_seconds),
            format_duration(site_read_seconds),
        )
        for case, server_latency, site_latency in zip(cases, server_latencies, site_latencies, strict=True):
            print_row(
                case.feature,
                case.data_settings,
                format_duration(measure_python_call(case, table_path)) if case.function_name else "",
                format_duration(measure_command(case, table_path)),
                ", ".join(map(format_duration, server_latency)),
                ", ".join(map(format_duration, site_latency)),
            )


if __name__ == "__main__":
    main()
