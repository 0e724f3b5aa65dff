"""Each model's predictions over the plane, with its test score."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ensemble_lab.ensemble.base import fit_single_estimator
from ensemble_lab.ensemble.grid_predictions import MAP_SIZE, sum_grid_predictions
from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.estimators.linear import LinearLearner
from ensemble_lab.experiments.compare import Comparison
from ensemble_lab.metrics.task import ScoreDisplay
from ensemble_lab.plotting import maps, theme
from ensemble_lab.plotting.builders.compare.boosting_stages import BoostingStages
from ensemble_lab.plotting.builders.labels import describe_models
from ensemble_lab.plotting.chart import Chart
from ensemble_lab.plotting.figure import Layer, create_line_layer
from ensemble_lab.plotting.legend import Legend
from ensemble_lab.utils.arrays import Array

_MIN_TEST_ROWS_WITHOUT_INTERVAL = 1000


@dataclass(frozen=True)
class MapBuilder:
    """Builds the charts of the group "maps", which share their points and their legend."""

    scored: Comparison
    mapped: Comparison  # `scored` itself, except for a drawing, whose maps are fitted to every point
    display: ScoreDisplay
    has_hard_regions: bool = False
    shows_test_points: bool = False
    train_point_size: float = 0  # in pixels; 0 chooses it from the number of points

    def build_model_map(self, model: EnsembleMethod) -> Chart:
        config, data, tree_count = self.scored.config, self.mapped.data, self.scored.trees
        overlay = self._overlay
        if self._marks_mistakes:
            losses = self.scored.run.compute_test_losses(model, tree_count)[: maps.MAX_DRAWN_POINTS]
            mistakes = data.test.take(np.flatnonzero(losses))
            overlay = overlay | {"mistakes": maps.create_error_layer(data, mistakes)}
        title, note = model.format_title(config.learner), config.describe_model(model, tree_count)
        chart = self._build_map(model, title, note, self.mapped.maps[model.name], overlay)
        if not config.data.hold_out:
            return chart
        scores = self.scored.curves[model.name].summarize_at(tree_count, self.scored.data)
        score = self.display.format_score(scores["test"])
        score_note = f"test {self.display.name}"
        if self._shows_interval:
            score_note += f" ({self._format_interval(scores['test_interval'])})"
        return replace(
            chart,
            score=score,
            score_note=score_note,
            summary=f"{chart.summary} Test {self.display.name} {score}.",
        )

    def build_member_map(self, model: EnsembleMethod, member_number: int) -> Chart:
        """Return the map of one member of an ensemble. `member_number` counts from 1."""
        ensemble, title = self.mapped.run.ensembles[model], model.format_title(self.scored.config.learner)
        if model.is_average:
            predictions = sum_grid_predictions(self.mapped.data, [ensemble.members[member_number - 1]])
            title = f"{title}: {ensemble.ensemble_config.learner.noun} {member_number}"
            return self._build_map(model, title, "one voter alone", predictions, self._overlay)
        predictions, overlay = BoostingStages(ensemble, member_number).map_last_stage()
        title = f"{title}: stage {member_number}"
        return self._build_map(
            model, title, "its contribution, and the mistakes it was given", predictions, overlay
        )

    def build_legend(self) -> Chart:
        data = self.mapped.data
        entries, notes = maps.create_map_legend(data), [data.projection.note]
        if self._marks_mistakes:
            entries.append(("✕", theme.TEXT_COLOR, "mistake or tie"))
        if self._shows_linear_fit:
            entries.append(("┈", theme.BOOSTING_COLOR, "a fitted line"))
        if data.generator is None and self.scored.config.data.hold_out:
            verb = "has an error of" if self.display.is_complement else "scores"
            baseline_score = self.display.format_score(self.scored.baseline_score)
            notes.append(f"Always guessing {data.task.baseline_name} {verb} {baseline_score}.")
            if self._shows_interval:
                notes.append("Under each score is its 95% interval.")
            notes += self.scored.data.list_split_notes()
        if self.display.is_complement:
            notes.append("Scores are misclassification rates.")
        if self.mapped is not self.scored:
            notes.append("The maps use every point; scores come from a refit with a quarter held out.")
        if len(data.train) > maps.MAX_DRAWN_POINTS:
            notes.append(f"The first {maps.MAX_DRAWN_POINTS:,} points are drawn.")
        return Chart("strip", group="maps", legend=Legend(entries, " ".join(notes)))

    @property
    def _marks_mistakes(self) -> bool:
        return self.shows_test_points and self.mapped.data.task.is_classification

    @property
    def _shows_interval(self) -> bool:
        return len(self.scored.data.test) < _MIN_TEST_ROWS_WITHOUT_INTERVAL

    @property
    def _shows_linear_fit(self) -> bool:
        """Where the plane extends past the data, a linear fit shows that trees cannot extrapolate."""
        return self.scored.data.projection.data_x_max is not None and self.scored.config.learner.is_tree

    @cached_property
    def _overlay(self) -> dict[str, Layer]:
        data = self.mapped.data
        if self.shows_test_points:
            layers = maps.create_point_layers(data, data.test, 4 if len(data.test) > 500 else 0)
        else:
            layers = maps.create_point_layers(data, data.train, self.train_point_size)
        if self._shows_linear_fit:
            predictions = sum_grid_predictions(data, [fit_single_estimator(data, LinearLearner())])[0, 0]
            layers["straight"] = create_line_layer(
                data.projection.create_grid(MAP_SIZE)[0], predictions, theme.BOOSTING_COLOR, 2, "dotted"
            )
        return layers | maps.create_truth_layers(data)

    def _build_map(
        self, model: EnsembleMethod, title: str, note: str, predictions: Array, overlay: dict[str, Layer]
    ) -> Chart:
        data = self.mapped.data
        return Chart(
            model.name,
            title,
            note,
            group="maps",
            group_title="What does each model predict?",
            models=describe_models(self.scored.config, [model], self.scored.trees),
            tone=model.color,
            figure=maps.create_prediction_figure(
                data, predictions, model.color, overlay, self.has_hard_regions
            ),
            summary=f"{title}, {note}: its predictions, with the points.",
            numbers=partial(maps.tabulate_map, data, predictions),
        )

    def _format_interval(self, score_bounds: list[float]) -> str:
        bounds = sorted(self.display.convert_score(bound) for bound in score_bounds)
        if self.display.is_proportion:
            return "–".join(f"{bound:.0%}" for bound in bounds)
        return "–".join(map(self.display.format_value, bounds))
