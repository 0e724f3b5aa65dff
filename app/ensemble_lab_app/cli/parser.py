"""The argument parser of all commands. It imports nothing slow."""

import argparse
from pathlib import Path
from typing import Any

EXPERIMENTS = ("compare", "decompose", "grow", "importance", "sweep")


def create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "ensemble-lab", description="Bias, variance, bagging and forests, measured."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    serve = commands.add_parser(
        "serve", help="serve the lab at /app", epilog="Other flags go to `panel serve`.", allow_abbrev=False
    )
    serve.add_argument(
        "--max-visitors", dest="max_clients", type=int, metavar="N", help="show a “full” page past this many"
    )
    site = commands.add_parser("site", help="write the whole lab as a folder for any static host")
    site.add_argument("output_directory", type=Path, metavar="FOLDER")
    site.add_argument("--runtime", metavar="FOLDER_OR_URL", help="take Pyodide from this mirror")
    site.add_argument(
        "--link",
        dest="links",
        metavar="LINK",
        action="append",
        default=[],
        help="compute this link's screen beforehand too; repeatable",
    )
    run = commands.add_parser(
        "run", help="print an experiment's numbers, or with -o FILE.svg (.png, .pdf) draw them"
    )
    run.add_argument("experiment", help=f"{', '.join(EXPERIMENTS)}, or a link, whose view then decides")
    output_format = run.add_mutually_exclusive_group()
    output_format.add_argument("--json", action="store_true", help="print JSON instead of a table")
    output_format.add_argument("--seeds", metavar="1-200", help="write an answer key as CSV, a row per seed")
    export = commands.add_parser(
        "export", help="write a view or lesson as one HTML file that needs no server"
    )
    for command in (serve, site, run, export, *_add_course_commands(commands)):
        command.add_argument(
            "--course",
            metavar="FOLDER",
            help="add this folder's lessons; its tables and pictures are published",
        )
        command.add_argument("--lessons", metavar="FOLDER", help="add the lessons in this folder")
    for command in (run, export):
        command.add_argument("settings", nargs="*", metavar="key=value", help="settings, or a link in quotes")
        command.add_argument("--data", metavar="FILE", help="a CSV, TSV, TXT, ARFF or xlsx table")
        command.add_argument("--target", metavar="COLUMN", help="the column to predict")
        command.add_argument(
            "--read",
            metavar="KEY=VALUE",
            action="append",
            default=[],
            help="overrule a guess about the table, such as decimal=comma",
        )
        command.add_argument("-o", "--output", metavar="FILE", type=Path, required=command is export)
    return parser


def _add_course_commands(commands: Any) -> list[argparse.ArgumentParser]:
    """Add the commands for a course, and return those that still need --course and --lessons."""
    new = commands.add_parser("new", help="start a course's folder from a working example")
    new.add_argument("output_directory", type=Path, metavar="FOLDER")
    new.set_defaults(course=None, lessons=None)
    check = commands.add_parser("check", help="open every step of a course, and try to win its challenges")
    check.add_argument(
        "--students",
        dest="student_count",
        type=int,
        default=20,
        metavar="N",
        help="try homework on this many IDs",
    )
    edition = commands.add_parser(
        "student-edition", help="copy a course without its answer keys and excluded columns, for publishing"
    )
    edition.add_argument("-o", "--output", metavar="FOLDER", type=Path, required=True)
    for command in (check, edition):
        course_group = command.add_mutually_exclusive_group(required=True)
        course_group.add_argument("course", nargs="?", default=argparse.SUPPRESS, metavar="FOLDER")
        course_group.add_argument(
            "--course", metavar="FOLDER", help="the same, as the other commands take it"
        )
        command.set_defaults(lessons=None)
    mark = commands.add_parser("mark", help="mark students' homework files, and write a row for each")
    mark.add_argument(
        "answers_path", type=Path, metavar="ANSWERS", help="a folder, or a course platform's zip"
    )
    mark.add_argument("--homework", metavar="NAME", help="if not the one that most files answer")
    mark.add_argument("-o", "--output", metavar="FILE.csv", type=Path, required=True)
    sheet = commands.add_parser("sheet", help="write the lessons' questions and answers as a page to print")
    sheet.add_argument("lesson_names", nargs="*", metavar="LESSON", help="by default, all but homework")
    sheet.add_argument("-o", "--output", metavar="FILE.html", type=Path, required=True)
    return [mark, sheet]
