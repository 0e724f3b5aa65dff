"""The commands that compute one result: `run` and `export`."""

import argparse
import json
from collections.abc import Callable
from typing import Any

import ensemble_lab
from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab.exceptions import InputError
from ensemble_lab.experiments.replication.variants import has_sweep_values, list_sweepable_keys
from ensemble_lab.parameter_parsing import create_settings
from ensemble_lab.parameters import Settings
from ensemble_lab.plotting.builders import build_result_charts
from ensemble_lab.plotting.export import FILE_FORMATS, export_slide
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app.cli.arguments import open_output, read_data, read_query
from ensemble_lab_app.cli.parser import EXPERIMENTS
from ensemble_lab_app.environment import load_student_catalog
from ensemble_lab_app.execution import tasks
from ensemble_lab_app.file_output import BYTE_ORDER_MARK
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings import split_names
from ensemble_lab_app.settings.query_strings import is_link, parse_query_strictly
from ensemble_lab_app.standalone import render_offline_page
from ensemble_lab_app.views import VIEWS
from ensemble_lab_app.views.common.view_model import TaskContext, ViewRequest
lazy from ensemble_lab.answer_key import create_answer_key, parse_seeds


def run_experiment(arguments: argparse.Namespace, extra_arguments: list[str]) -> None:
    texts = arguments.settings + extra_arguments
    if arguments.experiment == "sweep":
        texts = _expand_sweep_shorthand(texts)
    file_format = arguments.output.suffix.lower().removeprefix(".") if arguments.output else ""
    if file_format in FILE_FORMATS:
        _write_slide(arguments, texts, file_format)
        return
    experiment, settings = _resolve_experiment(arguments.experiment, texts, bool(arguments.data))
    with open_output(arguments) as write:
        prints_table = not (arguments.seeds or arguments.json or arguments.output)
        settings["data"] = read_data(arguments, output_has_notes=prints_table)
        if arguments.seeds:
            # A course's tables are not registered in the worker processes, so pass the table itself.
            dataset = DATASETS.get(str(settings.get("dataset")).strip().lower())
            if dataset and dataset.table and not settings["data"]:
                settings |= {"dataset": "table", "data": dataset.table}
            write(BYTE_ORDER_MARK + create_answer_key(experiment, parse_seeds(arguments.seeds), **settings))
        else:
            result = experiment(**settings)
            text = json.dumps(result.summary(), indent=2) if arguments.json else repr(result)
            write(text + "\n")


def export_offline_page(arguments: argparse.Namespace, extra_arguments: list[str]) -> None:
    with open_output(arguments) as write:
        query = read_query(arguments.settings + extra_arguments)
        table = read_data(arguments, output_has_notes=False)
        state = SessionState.create_strict(query, table, load_student_catalog())
        page = render_offline_page(state)
        write(page)
    description = f"the lesson “{state.lesson.title}”" if state.lesson else state.resolved.view.label
    print(f"Wrote {description} to {arguments.output} ({len(page.encode()) / 1e6:.1f} MB)")


def _expand_sweep_shorthand(texts: list[str]) -> list[str]:
    """Rewrite `max_features=1,2,4`, or `max_features` alone, as the keys `sweep` and `sweep_values`."""
    sweep_texts = [
        text
        for text in texts
        if has_sweep_values(text.partition("=")[0]) and ("," in text or "=" not in text) and not is_link(text)
    ]
    if len(sweep_texts) > 1:
        raise InputError(f"A sweep varies one setting, not both “{sweep_texts[0]}” and “{sweep_texts[1]}”.")
    if not sweep_texts:
        return texts
    key, _, values = sweep_texts[0].partition("=")
    return [*(text for text in texts if text not in sweep_texts), f"sweep={key}", f"sweep_values={values}"]


def _write_slide(arguments: argparse.Namespace, texts: list[str], file_format: str) -> None:
    """Draw the result as `plot()` does or, given a link or a page key, the page's own charts."""
    if arguments.json or arguments.seeds:
        raise InputError(f"--json and --seeds write numbers, and “{arguments.output}” names a picture.")
    name = arguments.experiment
    experiment, settings = _resolve_experiment(name, texts, bool(arguments.data))
    with open_output(arguments) as write:
        table = read_data(arguments, output_has_notes=False)
        query = _get_page_query(name, texts)
        if query is None:
            chart_set = build_result_charts(experiment(data=table, **settings))
            write(export_slide(chart_set, chart_set.select_groups(), file_format))
        else:
            state = SessionState.create_strict(query, table, load_student_catalog())
            context = TaskContext(LRUCache(), state.resolved.data_config.table)
            payload = ViewRequest.from_settings(state.settings), state.settings.cards
            write(tasks.run_to_completion(tasks.export_group(context, payload, file_format)))


def _get_page_query(name: str, texts: list[str]) -> dict[str, str] | None:
    """Return the page query of the arguments, or None if they are an experiment and its own settings."""
    if name not in EXPERIMENTS:
        return read_query([name, *texts])
    query = read_query(texts)
    experiment_keys = set(Settings.schema)
    if name == "sweep":
        experiment_keys |= {"sweep", "sweep_values"}
    if set(query) <= experiment_keys:
        return None
    view_name = next(view.name for view in VIEWS.values() if view.call == name)
    return {"view": view_name} | query


def _resolve_experiment(
    name_or_link: str, texts: list[str], has_table: bool
) -> tuple[Callable[..., Any], dict[str, Any]]:
    """Return the function of `ensemble_lab` that the command line names, and its keyword arguments.

    Engine settings are parsed with the bounds of the Python API, which are wider than the page's.
    Among the page settings, only `student` changes a number.
    """
    is_name = name_or_link in EXPERIMENTS
    if not (is_name or "=" in name_or_link or is_link(name_or_link)):
        raise InputError(f"Name {', '.join(EXPERIMENTS)}, or paste a link, not “{name_or_link}”.")
    query = read_query(texts if is_name else [name_or_link, *texts])
    schema = Settings.schema
    page_values = parse_query_strictly({key: text for key, text in query.items() if key not in schema})
    state = _create_lesson_state(query)

    values = dict(state.step.values) if state.step else {}
    if has_table and state.step and state.step.any_table:
        values.pop("dataset", None)
    engine_values = {key: schema[key].parse(key, text) for key, text in query.items() if key in schema}
    values |= page_values | schema.expand_shorthands(engine_values, {**schema.defaults, **values})

    keywords = {key: value for key, value in values.items() if key in schema}
    settings = create_settings(keywords)
    if state.settings.student:
        keywords["seed"] = state.settings.seed
    name = name_or_link if is_name else VIEWS[values.get("view", state.settings.view)].call
    if name == "sweep":
        keywords["setting"] = values.get("sweep") or next(iter(list_sweepable_keys(settings)), "")
        keywords["values"] = split_names(values.get("sweep_values", "")) or None
    view_keys = {key for view in VIEWS.values() if view.call == name for key in view.arguments}
    keywords |= {key: values[key] for key in view_keys if key in values}
    return getattr(ensemble_lab, name), keywords


def _create_lesson_state(query: dict[str, str]) -> SessionState:
    """Return a state with only the lesson step of `query` and, if it has a student ID, that ID's seed."""
    keys = ["lesson", "step"]
    if "student" in query:
        keys += ["student", "seed"]
    lesson_query = {key: query[key] for key in keys if key in query}
    return SessionState.create_strict(lesson_query, catalog=load_student_catalog())
