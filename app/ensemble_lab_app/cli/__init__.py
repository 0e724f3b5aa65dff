"""The `ensemble-lab` commands. Their modules are imported lazily, so `--help` is instant."""

import argparse
import io
import os
import signal
import sys
from types import FrameType

from ensemble_lab_app.cli.parser import create_parser
lazy import ensemble_lab_app.cli.hosting as hosting
lazy import ensemble_lab_app.cli.running as running
lazy from ensemble_lab.exceptions import InputError
lazy from ensemble_lab_app.cli.course import COMMANDS
lazy from ensemble_lab_app.environment import COURSE_VARIABLE, LESSONS_VARIABLE, get_course_directory

_COMMANDS_WITH_EXTRA_ARGUMENTS = ("serve", "site", "run", "export")
_TERMINATION_SIGNALS = [member for member in signal.Signals if member.name in ("SIGTERM", "SIGHUP")]
_INPUT_ERROR_STATUS = 2
_SIGNAL_STATUS_OFFSET = 128  # shells report a process that signal N ended with the exit status 128 + N


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8")  # Windows redirects in a code page that lacks ρ
    parser = create_parser()
    arguments, extra_arguments = parser.parse_known_args()
    if extra_arguments and arguments.command not in _COMMANDS_WITH_EXTRA_ARGUMENTS:
        parser.error(f"unrecognized arguments: {' '.join(extra_arguments)}")
    if arguments.command != "serve":  # `panel serve` parses its own flags and handles signals itself
        unknown_flags = [argument for argument in extra_arguments if argument.startswith("-")]
        if unknown_flags:
            parser.error(f"unrecognized arguments: {' '.join(unknown_flags)}")
        _install_signal_handlers()
    try:
        _dispatch_command(parser, arguments, extra_arguments)
    except KeyboardInterrupt:
        parser.exit(_SIGNAL_STATUS_OFFSET + signal.SIGINT, "\nensemble-lab: stopped.\n")


def _install_signal_handlers() -> None:
    """Turn termination signals into SystemExit, so that temporary files are removed and workers stopped."""
    for signal_number in _TERMINATION_SIGNALS:
        if signal.getsignal(signal_number) == signal.SIG_DFL:  # nohup ignores SIGHUP
            signal.signal(signal_number, _exit_on_signal)


def _exit_on_signal(signal_number: int, _frame: FrameType | None) -> None:
    for ignored_signal in _TERMINATION_SIGNALS:
        signal.signal(ignored_signal, signal.SIG_IGN)  # a second signal must not interrupt the cleanup
    sys.exit(_SIGNAL_STATUS_OFFSET + signal_number)


def _dispatch_command(
    parser: argparse.ArgumentParser, arguments: argparse.Namespace, extra_arguments: list[str]
) -> None:
    if arguments.lessons:
        os.environ[LESSONS_VARIABLE] = os.path.abspath(arguments.lessons)
    if arguments.course:
        os.environ[COURSE_VARIABLE] = os.path.abspath(os.path.expanduser(arguments.course))
    try:
        course = get_course_directory()
        if course and not course.is_dir() and arguments.command != "new":
            raise InputError(f"There is no folder “{course}”. `ensemble-lab new FOLDER` starts a course.")
        match arguments.command:
            case "serve":
                hosting.run_server(arguments, extra_arguments)
            case "site":
                hosting.write_site(arguments, extra_arguments)
            case "run":
                running.run_experiment(arguments, extra_arguments)
            case "export":
                running.export_offline_page(arguments, extra_arguments)
            case command:
                COMMANDS[command](arguments)
    except (InputError, OSError, ImportError) as error:
        parser.exit(_INPUT_ERROR_STATUS, f"ensemble-lab: {error}\n")
