"""The commands that host the app: `serve` and `site`."""

import argparse
import os
import sys

lazy from panel.command import main as panel_main

from ensemble_lab.exceptions import InputError
from ensemble_lab_app.assets import APP_DIRECTORY
from ensemble_lab_app.cli.arguments import read_query
from ensemble_lab_app.environment import (
    MAX_CLIENTS_VARIABLE,
    describe_published,
    get_course_directory,
    load_teacher_catalog,
)
from ensemble_lab_app.lessons.errors import raise_errors
lazy from ensemble_lab_app.static_site.build import build_site
lazy from ensemble_lab_app.static_site.runtime import Runtime

# Sessions of closed pages are destroyed within seconds, and keep-alive pings stop proxies from closing idle
# connections. Bokeh writes a message as several frames, and without TCP_NODELAY the last ones would wait for
# the first to be acknowledged.
_SERVE_FLAGS = ("--check-unused-sessions", "5000", "--keep-alive", "25000", "--websocket-nodelay")


def run_server(arguments: argparse.Namespace, flags: list[str]) -> None:
    if arguments.max_clients is not None:
        os.environ[MAX_CLIENTS_VARIABLE] = str(arguments.max_clients)
    sys.argv = [
        "panel",
        "serve",
        str(APP_DIRECTORY),
        "--port",
        os.environ.get("PORT", "5006"),
        *_SERVE_FLAGS,
        *flags,
    ]
    panel_main()


def write_site(arguments: argparse.Namespace, extra_arguments: list[str]) -> None:
    if extra_arguments:
        raise InputError(f"site takes one folder, and not also “{extra_arguments[0]}”.")
    course = get_course_directory()
    if course and course.resolve() == arguments.output_directory.resolve():
        raise InputError("The site would publish the course's own files. Name another folder for it.")
    catalog = load_teacher_catalog()
    raise_errors(catalog.errors)
    runtime = Runtime(arguments.runtime)
    queries = [read_query([link]) for link in arguments.links]
    site_summary = build_site(arguments.output_directory, runtime, queries)
    for line in describe_published(catalog):
        print(line)
    print(
        f"Wrote the lab to {arguments.output_directory}. "
        f"A first visit downloads {site_summary.initial_bytes / 1e6:.1f} MB, "
        f"and up to {site_summary.on_demand_bytes / 1e6:.1f} MB more on demand.\n"
        f'To try it: python -m http.server --directory "{arguments.output_directory}", '
        "then open http://localhost:8000"
    )
    if site_summary.compilation_error:
        print(
            f"Python will start more slowly than it could: {site_summary.compilation_error}.", file=sys.stderr
        )
