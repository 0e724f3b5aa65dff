"""The test score against the number of ensemble members, B."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.experiments.compare import Comparison
from ensemble_lab.experiments.decomposition import DecompositionRun
from ensemble_lab.experiments.replication.error_decomposition import compute_score_band
from ensemble_lab.metrics.task import ScoreDisplay
from ensemble_lab.plotting import theme
from ensemble_lab.plotting.builders.labels import describe_models, get_ensemble_labels
from ensemble_lab.plotting.chart import Chart, Columns
from ensemble_lab.plotting.curves import (
    Series,
    create_current_markers,
    create_line_figure,
    create_reference_line,
    create_score_axis,
    create_size_axis,
)
from ensemble_lab.plotting.figure import Axis


class ScoreBand(NamedTuple):
    """Refits on `set_count` training sets, drawn as a mean curve with a band."""

    run: DecompositionRun
    set_count: int
    description: str  # of the training sets


@dataclass(frozen=True)
class CurveBuilder:
    result: Comparison
    display: ScoreDisplay
    max_tree_count: int  # the end of the x axis
    shows_oob: bool = False
    band: ScoreBand | None = None
    line_labels: Mapping[EnsembleMethod, str] = field(
        default_factory=dict
    )  # these replace the default labels
    extra_series: Sequence[Series] = ()  # scores of other runs, before conversion by `display`

    def build_chart(self) -> Chart:
        config, tree_count = self.result.config, self.result.trees
        score_series = [*self._create_levels(), *self._create_ensemble_curves(), *self.extra_series]
        all_series = [self._convert_scores(series) for series in score_series]
        ensemble_names = {model.name for model in config.ensemble_models}
        test_curves = [series for series in all_series if series.name in ensemble_names]
        current_scores = [float(series.y[tree_count - 1]) for series in test_curves]
        y_axis = self._create_score_axis(all_series)
        marks = create_current_markers(
            tree_count, y_axis, current_scores, [series.color for series in test_curves]
        )
        changes = [
            f"{series.name.capitalize()}: {self.display.format_value(series.y[0])} at B = 1, "
            f"{self.display.format_value(score)} at B = {tree_count}."
            for series, score in zip(test_curves, current_scores, strict=True)
        ]
        note = ""
        if self.band:
            note = f"Thick: the mean of {self.band.description}. Band: their middle 80%. Thin: this one."
        curve_length = len(test_curves[0].y)
        return Chart(
            "curves",
            f"Does adding {config.member_noun}s help?",
            note,
            models=describe_models(config, config.shown_models, 1, curve_length),
            figure=create_line_figure(
                create_size_axis(self.max_tree_count, config.member_noun), y_axis, all_series, marks
            ),
            summary=f"Test {self.display.name} against B. {' '.join(changes)}",
            numbers=partial(_tabulate_series, all_series, curve_length),
        )

    def _create_levels(self) -> list[Series]:
        """Return horizontal lines for the single model and for the true rule."""
        result, x_axis = self.result, create_size_axis(self.max_tree_count)
        levels = []
        for model in result.config.shown_models:
            if model.is_ensemble:
                continue
            score = float(result.curves[model.name].test[0])
            if self.band:
                _, score, _ = compute_score_band(self.band.run.runs[model], self.band.set_count, 1)
            levels.append(
                create_reference_line(
                    model.name, x_axis, score, model.color, model.format_title(result.config.learner)
                )
            )
        if result.bayes_score is not None:
            levels.append(
                create_reference_line(
                    "best",
                    x_axis,
                    result.bayes_score,
                    theme.TEXT_COLOR,
                    result.data.task.bayes_label,
                    "dashed",
                )
            )
        return levels

    def _create_ensemble_curves(self) -> list[Series]:
        default_labels = get_ensemble_labels(self.result.config)
        curves = []
        for model, default_label in default_labels.items():
            scores, label = self.result.curves[model.name], self.line_labels.get(model, default_label)
            sizes = np.arange(1, len(scores.test) + 1)
            if self.band:
                curves.append(Series(model.name, sizes, scores.test, model.color, width=1))
                curves.append(_create_mean_curve(self.band, model, label))
            else:
                curves.append(Series(model.name, sizes, scores.test, model.color, label))
            if self.shows_oob and model.has_out_of_bag:
                oob_label = f"{default_label}, out-of-bag" if len(default_labels) > 1 else "out-of-bag"
                name = f"{model.name} out-of-bag"
                curves.append(Series(name, sizes, scores.oob, model.color, oob_label, "dotted", 2))
        return curves

    def _convert_scores(self, series: Series) -> Series:
        series = replace(series, y=self.display.convert_score(np.asarray(series.y)))
        if series.band is None:
            return series
        low, high = np.sort(self.display.convert_score(np.asarray(series.band)), axis=0)
        return replace(series, band=(low, high))

    def _create_score_axis(self, all_series: list[Series]) -> Axis:
        """Cover the scores, except an additive model's first stages, which would flatten the rest."""
        additive_names = tuple(
            model.name for model in MODELS.values() if model.is_ensemble and not model.is_average
        )
        covered = [
            replace(series, y=series.y[len(series.y) // 6 :], band=None)
            if series.name.startswith(additive_names)
            else series
            for series in all_series
        ]
        return create_score_axis(covered, f"Test {self.display.name}", self.display.is_proportion)


def _create_mean_curve(band: ScoreBand, model: EnsembleMethod, label: str) -> Series:
    sizes = band.run.list_ensemble_sizes()
    low, mean, high = np.array(
        [compute_score_band(band.run.runs[model], band.set_count, size) for size in sizes]
    ).T
    return Series(f"{model.name} mean", sizes, mean, model.color, label, width=3, band=(low, high))


def _tabulate_series(all_series: list[Series], max_size: int) -> Columns:
    sizes = range(1, max_size + 1)
    columns: dict[str, list[float | None]] = {"B": list(sizes)}
    for series in all_series:
        values_by_name = {series.name: series.y}
        if series.band is not None:
            values_by_name[f"{series.name} 10%"], values_by_name[f"{series.name} 90%"] = series.band
        for name, values in values_by_name.items():
            if series.is_reference_line:
                columns[name] = [values[0]] * max_size
            else:
                values_by_size = dict(zip(series.x, values, strict=True))
                columns[name] = [values_by_size.get(size) for size in sizes]
    return columns
