"""The charts of a `SweepResult`: errors, their terms and the correlation against one parameter."""

from dataclasses import replace
from functools import partial
from itertools import chain, compress
from typing import cast

import numpy as np

from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.experiments.decomposition import describe_scope, describe_training_sets, get_bias_label
from ensemble_lab.experiments.results import Summary
from ensemble_lab.experiments.sweep import SweepResult, format_sweep_value
from ensemble_lab.metrics.scoring import Estimate
from ensemble_lab.plotting import theme
from ensemble_lab.plotting.builders.labels import (
    capitalize_first,
    describe_models,
    get_parameter_label,
    lowercase_first,
)
from ensemble_lab.plotting.chart import Chart, ChartSet
from ensemble_lab.plotting.curves import (
    Series,
    create_current_markers,
    create_line_figure,
    create_ordinal_axis,
)
from ensemble_lab.plotting.estimates import (
    create_band,
    create_bound_markers,
    describe_unresolved,
    get_resolved_values,
)
from ensemble_lab.plotting.figure import Figure, create_value_axis, format_percent, format_tick_label
from ensemble_lab.plotting.headline import Headline, format_headline
from ensemble_lab.plotting.legend import Legend
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_count

_MAX_ERROR_RATIO = 8  # the y axis ends at this multiple of the lowest error, so that the minimum is visible
_ERROR_KEYS = ("test_error", "test_error_low", "test_error_high", "train_error")


def build_sweep_charts(result: SweepResult, current_index: int | None = None) -> ChartSet:
    """Return the error chart, then one chart per term. `current_index` marks one of `result.values`."""
    builder, noun = _SweepBuilder(result, current_index), result.config.member_noun
    headline = builder.build_headline()
    bias_key = "bias2" if result.data.generator else "bias2_plus_noise"
    terms = [
        ("bias", bias_key, "How far off is the average fit?", get_bias_label(result.data)),
        ("variance", "variance", "How much do the fits differ?", "Variance"),
    ]
    if any(model.is_average for model in builder.line_labels):
        terms.append(("rho", "rho", f"How alike are the {noun}s?", "Correlation ρ"))
        terms.append(("member", "sigma2", f"How much does one {noun} vary?", f"One {noun}'s variance, σ²"))
    charts = [builder.build_error_chart(str(headline)), *(builder.build_term_chart(*term) for term in terms)]
    return ChartSet(headline, charts, data_name=result.data.name, headline_groups=("error",))


class _SweepBuilder:
    def __init__(self, result: SweepResult, current_index: int | None) -> None:
        self._result = result
        self._current_index = current_index
        self._summary = result.summary()
        self._tick_labels = [format_sweep_value(value) for value in result.values]
        self._positions = range(len(result.values))
        self._sizes = {decomposition.trees for decomposition in result.decompositions}
        label = get_parameter_label(result.parameter)
        self._parameter_phrase = label if label == result.parameter else lowercase_first(label)
        self.line_labels = _get_line_labels(result)

    def build_headline(self) -> Headline:
        result, parameter = self._result, self._parameter_phrase
        best_model = min(self.line_labels, key=lambda model: self._get_column(model, "test_error").min())
        errors = self._get_column(best_model, "test_error")
        best_value = result.values[int(errors.argmin())]
        if not np.ptp(errors):
            condition = format_headline("which {} does not affect", parameter)
        elif best_value is None:
            condition = format_headline("**with no limit on {}**", parameter)
        else:
            condition = format_headline("**with {} at {}**", parameter, format_sweep_value(best_value))
        return format_headline(
            "Of these, the lowest test error is **{}**: {}, {}.",
            result.data.task.format_score(errors.min()),
            best_model.format_phrase(result.config.learner),
            condition,
        )

    def build_error_chart(self, summary: str) -> Chart:
        result, positions, display = self._result, self._positions, self._result.data.task.error_display
        series: list[Series] = []
        columns: Summary = {result.parameter: self._tick_labels}
        for model, label in self.line_labels.items():
            test, low, high, train = (self._get_column(model, key) for key in _ERROR_KEYS)
            series.append(Series(model.name, positions, test, model.color, label, band=(low, high)))
            series.append(Series(f"{model.name} training", positions, train, model.color, "", "dotted", 2))
            columns |= {f"{model.name} {key}": self._get_column(model, key) for key in _ERROR_KEYS}
        if result.data.truth is not None:
            errors = _compute_irreducible_errors(result)
            series.append(
                Series(
                    "best",
                    positions,
                    errors,
                    theme.TEXT_COLOR,
                    result.data.task.bayes_label,
                    "dashed",
                    1.6,
                    is_reference_line=True,
                )
            )
        note = capitalize_first(describe_training_sets(result.data, result.n_replicates))
        if len(self._sizes) == 1 and result.config.ensemble_models:
            note += f", {format_count(max(self._sizes), result.config.member_noun)}"
        entries = [
            ("━", theme.TEXT_COLOR, "test error"),
            ("┈", theme.TEXT_COLOR, "training error"),
            ("■", theme.BORDER_COLOR, "middle 80% of the sets"),
        ]
        max_y = 1 if display.is_proportion else self._get_axis_limit("test_error")
        curve_name = "Learning curve" if result.parameter == "n" else "Validation curve"
        return Chart(
            "sweep-error",
            f"{curve_name}: how does the error change with {self._parameter_phrase}?",
            note,
            group="error",
            models=self._describe_models("test_error"),
            figure=self._create_figure(series, display.label, max_y, display.is_proportion),
            legend=Legend(entries, describe_scope(result.data)),
            summary=summary,
            numbers=partial(dict, columns),
        )

    def build_term_chart(self, group: str, key: str, title: str, axis_label: str) -> Chart:
        """`key` names a column of the result's summary that has a standard error."""
        estimates_by_model = {
            model: list(map(Estimate, columns[key], columns[f"{key}_se"], strict=True))
            for model in self.line_labels
            if key in (columns := self._summary[model.name])
        }
        series, minima = [], []
        table: Summary = {self._result.parameter: self._tick_labels}
        for model, estimates in estimates_by_model.items():
            values, label = get_resolved_values(estimates), self.line_labels[model]
            series.append(create_band(f"{model.name} error", estimates, model.color))
            series.append(Series(model.name, self._positions, values, model.color, label))
            table[f"{model.name} {key}"] = values
            table[f"{model.name} {key}_se"] = self._get_column(model, f"{key}_se")
            minima.append(f"{label}: {self._describe_minimum(values)}.")
        figure = self._create_figure(series, axis_label, 1 if key == "rho" else self._get_axis_limit("error"))
        markers = {
            f"{model.name} bounds": create_bound_markers(self._positions, estimates, model.color, figure.y)
            for model, estimates in estimates_by_model.items()
        }
        return Chart(
            f"sweep-{group}",
            title,
            "Band: ± one standard error." + describe_unresolved(chain(*estimates_by_model.values())),
            group=group,
            models=self._describe_models(key),
            figure=replace(figure, layers=figure.layers | markers),
            summary=f"{axis_label} against {self._result.parameter}. {' '.join(minima)}",
            numbers=partial(dict, table),
        )

    def _get_column(self, model: EnsembleMethod, key: str) -> Array:
        return np.array(self._summary[model.name][key], dtype=float)

    def _get_axis_limit(self, key: str) -> float:
        highest_minimum = max(self._get_column(model, key).min() for model in self.line_labels)
        return _MAX_ERROR_RATIO * highest_minimum or np.inf

    def _create_figure(
        self, all_series: list[Series], y_label: str, max_y: float, is_proportion: bool = False
    ) -> Figure:
        x_axis = create_ordinal_axis(self._tick_labels, get_parameter_label(self._result.parameter))
        heights = [
            np.minimum(values, max_y) for series in all_series for values in (series.y, *(series.band or ()))
        ]
        y_axis = create_value_axis(
            [0, *heights], y_label, 5, format_percent if is_proportion else format_tick_label
        )
        markers = [
            replace(series, name=f"{series.name} dots", label="", band=None, as_dots=True)
            for series in all_series
            if series.label and not series.is_reference_line
        ]
        marks = None if self._current_index is None else create_current_markers(self._current_index, y_axis)
        return create_line_figure(x_axis, y_axis, [*all_series, *markers], marks)

    def _describe_models(self, key: str) -> tuple[str, ...]:
        config = self._result.config
        models = [model for model in config.shown_models if key in self._summary[model.name]]
        return describe_models(config, models, *self._sizes)

    def _describe_minimum(self, values: Array) -> str:
        unresolved = ", ".join(compress(self._tick_labels, np.isnan(values)))
        if np.isnan(values).all():
            return f"not measurable at {unresolved}"
        minimum = f"lowest at {self._tick_labels[int(np.nanargmin(values))]}"
        return f"not measurable at {unresolved}, and otherwise {minimum}" if unresolved else minimum


def _get_line_labels(result: SweepResult) -> dict[EnsembleMethod, str]:
    """Return the models that get a line, with labels. Those identical at every value share one line."""
    models_by_recipes: dict[object, list[EnsembleMethod]] = {}
    for model in result.config.shown_models:
        recipes = tuple(
            decomposition.config.create_ensemble_config(model) for decomposition in result.decompositions
        )
        models_by_recipes.setdefault(recipes, []).append(model)
    return {
        models[0]: " = ".join(model.format_short_title(result.config.learner) for model in models)
        for models in models_by_recipes.values()
    }


def _compute_irreducible_errors(result: SweepResult) -> list[float]:
    """Return the true rule's test error at each value of the parameter."""
    datasets = [decomposition.data for decomposition in result.decompositions]
    return [float(data.task.compute_losses(cast(Array, data.truth), data.test.y).mean()) for data in datasets]
