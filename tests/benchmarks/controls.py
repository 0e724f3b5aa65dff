"""Time every view and its main controls at three sizes: `python tests/benchmarks/controls.py [SECTION ...]`.

`page` times a websocket client, so it excludes the browser's drawing. Each control is changed once, to an
uncached value. If a view's first load exceeds --cap, its controls are timed to their first render only.
"""

import argparse
import asyncio
import subprocess
import sys
import time

from clients import LabClient
from reporting import (
    add_section_argument,
    format_duration,
    print_environment,
    print_header,
    print_row,
    select_sections,
)
from servers import LAB_COMMAND, serve_lab

from ensemble_lab.ensemble.methods import TREE_STOPS

SETTINGS_BY_SIZE = {
    "default": {"n": 250, "trees": 60},
    "tenfold": {"n": 2500, "trees": 60},
    "largest": {"n": 5000, "trees": 500, "features": 12, "replicates": 200},
}
# Changes that reuse the fitted models come first, because noise refits them all.
# `trees` moves to the slider's previous stop, which depends on the size.
CHANGES_BY_VIEW = {
    "compare": {"trees": None, "hard": 1, "test_points": 1, "oob": 1, "max_features": 2, "noise": 0.21},
    "decomposition": {"spot_x": 0.3, "trees": None, "noise": 0.21},
    "correlation": {"whatif_rho": 0.3, "trees": None, "noise": 0.21},
    "bootstrap": {"tree": 2, "row": 2, "spot_x": 0.3, "trees": None, "noise": 0.21},
    "importance": {"trees": None, "noise": 0.21},
}
EXPERIMENTS = ("compare", "decompose", "importance")
_MIN_PREVIEW_SECONDS = 0.05  # a first render that is replaced sooner is not reported
_TIMED_PROGRAM = """
import time, ensemble_lab as lab
lab.compare(n=20, trees=1)
print(flush=True)
start_time = time.perf_counter()
lab.{experiment}(**{settings})
print(time.perf_counter() - start_time)
"""


def format_assignments(size):
    return [f"{key}={value}" for key, value in SETTINGS_BY_SIZE[size].items()]


def format_size_titles(sizes):
    return [f"{size}: {' '.join(format_assignments(size))}" for size in sizes]


def format_duration_or_timeout(seconds, timeout):
    return f"> {timeout:g} s" if seconds is None else format_duration(seconds)


def format_latency(latency, timeout):
    if latency.first is None:
        return f"> {timeout:g} s, no render yet"
    final = format_duration_or_timeout(latency.final, timeout)
    if latency.final is not None and latency.final - latency.first < _MIN_PREVIEW_SECONDS:
        return final
    return f"{final}, first render {format_duration(latency.first)}"


def get_previous_stop(n_trees):
    return max(stop for stop in TREE_STOPS if stop < n_trees)


async def measure_view(server, view, size, seed, timeout):
    """Return one table cell for the first load, and one for each of the view's changes."""
    settings = SETTINGS_BY_SIZE[size]
    client = await LabClient().open_page(server.url, view=view, seed=seed, **settings)
    load_latency = await client.measure_latency(timeout)
    cells = [format_latency(load_latency, timeout)]
    first_only = load_latency.final is None
    for key, value in CHANGES_BY_VIEW[view].items():
        if load_latency.first is None:
            cells.append("not run")
            continue
        client.set_setting(key, get_previous_stop(settings["trees"]) if key == "trees" else value)
        latency = await client.measure_latency(timeout, first_only)
        if first_only and latency.first and not latency.final:
            cells.append(f"first render {format_duration(latency.first)}")
        else:
            cells.append(format_latency(latency, timeout))
    client.close()
    await asyncio.to_thread(server.wait_until_idle)
    return cells


def measure_call(experiment, size, timeout):
    """Return a table cell with the duration of one call in a new process, excluding imports."""
    program = _TIMED_PROGRAM.format(experiment=experiment, settings=SETTINGS_BY_SIZE[size])
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
        process.stdout.readline()  # the imports are done
        try:
            process.wait(timeout)
        except subprocess.TimeoutExpired:
            process.kill()
            return format_duration_or_timeout(None, timeout)
        return format_duration(float(process.stdout.read()))


def measure_command(command, timeout):
    """Return a table cell with the duration of `command`."""
    start_time = time.perf_counter()
    try:
        subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        return format_duration_or_timeout(None, timeout)
    return format_duration(time.perf_counter() - start_time)


def benchmark_page(args):
    with serve_lab() as server:
        print_header("Through the page", *format_size_titles(args.sizes))
        for seed, view in enumerate(args.views):  # distinct seeds, so that views share no cached trees
            columns = [asyncio.run(measure_view(server, view, size, seed, args.cap)) for size in args.sizes]
            labels = ("first load", *CHANGES_BY_VIEW[view])
            for label, *cells in zip(labels, *columns, strict=True):
                print_row(f"{view}: {label}", *cells)
        print(f"\nThe server starts in {format_duration(server.start_seconds)}, until /health answers.")


def benchmark_python(args):
    print_header("Through Python, after imports", *format_size_titles(args.sizes))
    for experiment in EXPERIMENTS:
        cells = [measure_call(experiment, size, args.cap) for size in args.sizes]
        print_row(f"lab.{experiment}()", *cells)
    import_duration = measure_command([sys.executable, "-c", "from ensemble_lab import compare"], args.cap)
    print(f"\nStarting Python and importing the lab takes {import_duration}.")


def benchmark_command(args):
    print_header("On the command line, with start-up", *format_size_titles(args.sizes))
    for experiment in EXPERIMENTS:
        commands = [[LAB_COMMAND, "run", experiment, *format_assignments(size)] for size in args.sizes]
        print_row(f"run {experiment}", *(measure_command(command, args.cap) for command in commands))
    help_duration = measure_command([LAB_COMMAND, "--help"], args.cap)
    print(f"\n`ensemble-lab --help` takes {help_duration}.")


SECTIONS = {"page": benchmark_page, "python": benchmark_python, "command": benchmark_command}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_section_argument(parser, SECTIONS)
    parser.add_argument("--sizes", nargs="+", choices=SETTINGS_BY_SIZE, default=list(SETTINGS_BY_SIZE))
    parser.add_argument("--views", nargs="+", choices=CHANGES_BY_VIEW, default=list(CHANGES_BY_VIEW))
    parser.add_argument("--cap", type=float, default=10, help="timeout of each measurement, in seconds")
    args = parser.parse_args()
    benchmarks = select_sections(parser, SECTIONS, args.sections)
    print_environment()
    for benchmark in benchmarks:
        benchmark(args)


if __name__ == "__main__":
    main()
