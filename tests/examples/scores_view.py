"""An example of a new view with one setting.

To add it to the lab, put this file in `app/ensemble_lab_app/views/` and list `VIEW` in `VIEWS`, in
`__init__.py` there. Then run `PYTHONPATH=tests python -m helpers.settings_page`, which updates the
reference tables and the typed keywords. `tests/app/test_examples.py` exercises this example.
"""

from collections.abc import Iterator
from functools import partial

from ensemble_lab.experiments.compare import CompareRun, Comparison
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.parameter_parsing import Values
from ensemble_lab.plotting.figure import Axis, Figure, create_line_layer, create_scatter_layer
from ensemble_lab.utils.code import Code, combine_code
from ensemble_lab.utils.setting import Number
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.views.common.script_context import ScriptContext
from ensemble_lab_app.views.common.view_model import (
    Card,
    Gesture,
    RenderedView,
    TaskContext,
    View,
    ViewModel,
    ViewRequest,
    ViewStep,
)


def compute_steps(context: TaskContext, request: ViewRequest) -> Iterator[ViewStep]:
    """Fit the models in short steps, between which the page can cancel the work."""
    settings = request.to_settings()
    config = create_experiment_config(settings, context.table)
    run = CompareRun.from_cache(context.cache, config)
    for _ in run.fit_incrementally(settings.trees):
        yield ViewStep(progress=0)
    result = run.create_result(settings.trees)
    yield ViewStep(progress=1, build_view_model=partial(build_view_model, result, settings.benchmark))


def build_view_model(result: Comparison, benchmark: float) -> ViewModel:
    """Return the headline and the cards: a chart of the test scores, and the benchmark's slider."""
    summary = result.summary()
    model_names = [model.name for model in result.config.shown_models]
    scores = [summary[name]["test"] for name in model_names]
    layers = {
        "scores": create_scatter_layer(scores, range(len(scores)), "black"),
        "benchmark": create_line_layer([benchmark, benchmark], [-1, len(scores)], "red"),
    }
    chart = Card(
        "scores",
        "How do the models score on the test set?",
        figure=Figure(Axis((0, 1)), Axis((-1, len(scores))), layers),
        pointer="drag",  # `move_benchmark` receives the gestures
        numbers=lambda: {"model": model_names, "score": scores},  # the CSV download
    )
    slider = Card("benchmark", "Which score should they reach?", controls=("benchmark",))
    passing_count = sum(1 for score in scores if score >= benchmark)
    return ViewModel(f"{passing_count} of {len(scores)} models score at least {benchmark}.", [chart, slider])


def move_benchmark(settings: PageSettings, rendered_view: RenderedView, gesture: Gesture) -> Values:
    """Return the settings to change. A drag can leave the chart, so `x` may be outside [0, 1]."""
    benchmark = min(max(gesture.x, 0.0), 1.0)
    return {"benchmark": round(benchmark, 2)}


def write_script(context: ScriptContext) -> Code:
    """Write the scikit-learn script of "Show the code". Its preamble defines `data` and `prepare`."""
    metric = "accuracy_score" if context.resolved.info.task.is_classification else "mean_squared_error"
    models = context.write_models(context.config.shown_models)
    lines = [
        "X, X_test = (prepare(rows.inputs, data.train) for rows in (data.train, data.test))",
        "scores = {}",
    ]
    for name, model in models.items():
        lines.append(f"model = {model}.fit(X, data.train.y)")
        lines.append(f"scores[{name!r}] = {metric}(data.test.y, model.predict(X_test))")
    lines.append("print(scores)")
    body = combine_code("\n".join(lines), models.values(), imports=[f"sklearn.metrics.{metric}"])
    return context.write_script(body)


VIEW = View(
    name="scores",  # in links: view=scores
    label="Test scores",  # on the tab
    groups={"scores": "Scores", "benchmark": "Benchmark"},  # the names that cards= accepts
    settings={"benchmark": Number(default=0.8, bounds=(0, 1), label="Benchmark", help="The score to reach")},
    compute_steps=compute_steps,
    handle_gesture=move_benchmark,
    call="compare",  # the `ensemble_lab` function that returns its numbers
    write_script=write_script,
)
