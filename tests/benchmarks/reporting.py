"""Command-line sections, timing, and Markdown tables that are printed one row at a time."""

import os
import platform
import time
from importlib.metadata import version


def add_section_argument(parser, sections):
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(sections)}; default: all")


def select_sections(parser, sections, names):
    """Return the values of `sections` for `names`, or all of them if `names` is empty."""
    unknown_names = sorted(set(names) - set(sections))
    if unknown_names:
        parser.error(f"invalid SECTION: expected one of {list(sections)}, got {unknown_names}")
    return [sections[name] for name in names or sections]


def measure_seconds(function):
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def print_environment():
    libraries = ", ".join(f"{name} {version(name)}" for name in ("panel", "bokeh", "scikit-learn"))
    cores = f"{len(os.sched_getaffinity(0))} {platform.machine()} cores"
    print(f"Python {platform.python_version()}, {libraries}, {cores}; load {os.getloadavg()[0]:.1f}")


def print_header(*titles):
    print()
    print_row(*titles)
    print("|" + "---|" * len(titles))


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_comparison(label, baseline_seconds, lab_seconds):
    speedup = baseline_seconds / lab_seconds
    print_row(label, format_duration(baseline_seconds), format_duration(lab_seconds), f"{speedup:.1f}x")


def format_duration(seconds):
    milliseconds = round(1000 * seconds)
    return f"{milliseconds} ms" if milliseconds < 1000 else f"{seconds:.1f} s"
