"""Bias² and variance at each point of the plane, with one chart per model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.experiments.decomposition import Decomposition, PointwiseDecomposition, format_estimate
from ensemble_lab.metrics.bias_variance import compute_point_variance
from ensemble_lab.metrics.scoring import to_class_probabilities
from ensemble_lab.plotting import maps, spread
from ensemble_lab.plotting.builders.labels import describe_models
from ensemble_lab.plotting.chart import Chart
from ensemble_lab.plotting.figure import Layer, choose_tick_step, create_text_layer, create_value_axis
from ensemble_lab.plotting.legend import Legend
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_number

_MAX_SHARED_SCALE_RATIO = 50
_GROUP_TITLES = {
    "fan": "How do the fits differ between training sets?",
    "where": "Where does each model's error arise?",
    "darts": "How do predictions scatter between training sets?",
}


@dataclass(frozen=True)
class LocalTermsBuilder:
    result: Decomposition
    local_terms: Mapping[EnsembleMethod, PointwiseDecomposition]
    query_point: tuple[float, float]  # point A, as fractions of the plane's width and height
    marks_query_points: bool = True

    def build_fan_charts(self) -> list[Chart]:
        """Return each model's fitted curves, for data with one feature."""
        data, marks = self.result.data, self._create_query_marks()
        note = "Thin: one training set each. Thick: their mean."
        if data.generator:
            note += " Dashed: the truth."
        charts = []
        for model, terms in self.local_terms.items():
            curves = terms.predictions[:, 0, 0]
            variance = format_estimate(self.result.terms[model.name].variance, below="below")
            columns = maps.tabulate_grid(data, curves.shape[1])
            columns |= {f"set {number}": curve for number, curve in enumerate(curves, start=1)}
            chart = replace(
                self._create_chart("fan", model, "how do its fits differ?", note),
                figure=spread.create_fan_figure(data, curves, model.color, marks),
                summary=f"{len(curves)} fitted curves, with variance {variance}.",
                numbers=partial(dict, columns),
            )
            charts.append(chart)
        return charts

    def build_area_charts(self) -> list[Chart]:
        """Return each model's terms as stacked areas along x, for data with one feature."""
        data, biases = self.result.data, self._get_biases()
        noise = next(iter(self.result.terms.values())).noise
        totals = {
            model: terms.variance + np.nan_to_num(biases.get(model, 0)) + (noise or 0)
            for model, terms in self.local_terms.items()
        }
        axis_limits = _compute_axis_limits(totals)
        note = "Variance only: bias needs the truth"
        if data.generator:
            note = "Noise (grey), bias² where measurable (red) and variance (gold)"
        charts = []
        for model, terms in self.local_terms.items():
            x, _ = data.projection.create_grid(terms.variance.shape[1])
            columns = {"variance": terms.variance[0]}
            if model in biases:
                columns = {"noise": np.full(len(x), noise), "bias2": biases[model][0], **columns}
            heights = {name: np.nan_to_num(values) for name, values in columns.items()}
            y_axis = create_value_axis([0, axis_limits[model]], "Squared error", 4)
            chart = replace(
                self._create_chart("where", model, "where is its error?", note),
                figure=spread.create_stacked_area_figure(data, y_axis, x, heights),
                summary=f"Variance peaks at {maps.format_position(data, x[terms.variance.argmax()], 0)}.",
                numbers=partial(dict, maps.tabulate_grid(data, len(x)) | columns),
            )
            charts.append(chart)
        return charts

    def build_heat_maps(self) -> list[Chart]:
        """Return each model's map of variance and, if the truth is known, of bias²."""
        variances = {model: terms.variance for model, terms in self.local_terms.items()}
        charts = self._build_term_maps("variance", "Variance", "where does it vary?", "0", variances)
        if biases := self._get_biases():
            zero_label = "0 or not measurable"
            charts += self._build_term_maps("bias2", "Bias²", "where is it biased?", zero_label, biases)
        return charts

    def build_dartboards(self) -> list[Chart]:
        """Return each model's errors at the two query points, followed by their shared legend."""
        data = self.result.data
        row_indices, column_indices = self._get_query_cells()
        truth = self._first_terms.truth
        predictions = {  # shape (n_replicates, n_outputs, 2)
            model: terms.predictions[..., row_indices, column_indices]
            for model, terms in self.local_terms.items()
        }
        if truth is None:
            target = np.mean([values.mean(axis=0) for values in predictions.values()], axis=0)
        else:
            target = truth[:, row_indices, column_indices]
        output = int(to_class_probabilities(target)[:, 0].argmax()) if data.task.is_multiclass else 0
        errors = {model: values[:, output] - target[output] for model, values in predictions.items()}
        if data.task.is_classification:
            radii = dict.fromkeys(errors, 1.0)
        else:
            radii = _compute_axis_limits({model: np.abs(values) for model, values in errors.items()})
        charts = [self._build_dartboard(model, values, radii[model]) for model, values in errors.items()]
        note = _explain_dartboard(maps.list_output_names(data)[output], is_truth_known=truth is not None)
        return [*charts, Chart("aim", group="darts", legend=Legend(note=note))]

    @property
    def _first_terms(self) -> PointwiseDecomposition:
        return next(iter(self.local_terms.values()))

    def _create_chart(self, group: str, model: EnsembleMethod, question: str, note: str) -> Chart:
        config = self.result.config
        return Chart(
            f"{group}-{model.name}",
            f"{model.format_title(config.learner)}: {question}",
            note,
            group=group,
            group_title=_GROUP_TITLES[group],
            models=describe_models(config, [model], self.result.trees),
            tone=model.color,
        )

    def _build_term_maps(
        self,
        term: str,
        label: str,
        question: str,
        zero_label: str,
        values_by_model: dict[EnsembleMethod, Array],
    ) -> list[Chart]:
        data, marks = self.result.data, self._create_query_marks()
        drawn = {model: np.nan_to_num(values) for model, values in values_by_model.items()}
        max_value = max(_compute_axis_limits(drawn, quantile=0.99).values())
        note = f"{label}, from {zero_label} (white) to {max_value:g} or more"
        return [
            replace(
                self._create_chart("where", model, question, note),
                name=f"{term}-{model.name}",
                figure=spread.create_heat_map_figure(data, drawn[model], max_value, term, marks),
                summary=f"A map of {label.lower()}: at most {format_number(drawn[model].max())}.",
                numbers=partial(maps.tabulate_map, data, values[None], term),
            )
            for model, values in values_by_model.items()
        ]

    def _build_dartboard(self, model: EnsembleMethod, errors: Array, radius: float) -> Chart:
        data, (errors_at_a, errors_at_b) = self.result.data, errors.T
        standard_deviation = float(compute_point_variance(errors_at_a, data.uses_halves)) ** 0.5
        columns = {"set": range(1, len(errors) + 1), "miss at A": errors_at_a, "miss at B": errors_at_b}
        note = "A dart per training set. The red cross is their mean."
        return replace(
            self._create_chart("darts", model, "on target?", note),
            figure=spread.create_dartboard_figure(errors, radius, model.color),
            summary=f"At point A the darts miss by {data.format_target(errors_at_a.mean())} on average, "
            f"with a spread of {data.format_target(standard_deviation)}.",
            numbers=partial(dict, columns),
        )

    def _get_biases(self) -> dict[EnsembleMethod, Array]:
        """Return each model's map of bias², NaN where it is unresolved. Empty if the truth is unknown."""
        biases = {model: terms.resolved_bias2 for model, terms in self.local_terms.items()}
        return {model: bias2 for model, bias2 in biases.items() if bias2 is not None}

    def _get_query_cells(self) -> tuple[Array, Array]:
        """Return the grid rows and columns of point A and of B, a tenth of the width to its side."""
        height, width = self._first_terms.variance.shape
        column = min(int(self.query_point[0] * width), width - 1)
        row = min(int(self.query_point[1] * height), height - 1)
        offset = width // 10
        neighbor_column = column - offset if column >= offset else column + offset
        return np.array([row, row]), np.array([column, neighbor_column])

    def _create_query_marks(self) -> dict[str, Layer]:
        if not self.marks_query_points:
            return {}
        projection = self.result.data.projection
        terms = self._first_terms
        row_indices, column_indices = self._get_query_cells()
        grid_x, grid_y = projection.create_grid(terms.variance.shape[1])
        x, y = grid_x[column_indices], grid_y[row_indices]
        if projection.is_curve:
            curve = terms.predictions.mean(axis=0) if terms.truth is None else terms.truth
            y = np.clip(curve[0][row_indices, column_indices], *projection.y_range)
        return {
            "spots": maps.create_query_layer(x.tolist(), y.tolist()),
            "spot-names": create_text_layer(
                x, y, ["A", "B"], y_offset=-19, text_align="center", text_font_style="bold"
            ),
        }


def _compute_axis_limits(
    values_by_model: dict[EnsembleMethod, Array], quantile: float = 0.95
) -> dict[EnsembleMethod, float]:
    """Return a round limit that the models share. One far above the first model's gets its own limit."""
    quantiles = {
        model: max(float(np.quantile(values, quantile)), 0.0) for model, values in values_by_model.items()
    }
    first = next(iter(quantiles.values()))
    shared = max(
        value for value in quantiles.values() if value <= _MAX_SHARED_SCALE_RATIO * first or not first
    )
    limits = {}
    for model, value in quantiles.items():
        limit = max(value, shared)
        step = choose_tick_step(limit, 3)
        limits[model] = max(1, int(np.ceil(limit / step))) * step
    return limits


def _explain_dartboard(output_name: str, is_truth_known: bool) -> str:
    if is_truth_known:
        target, bias_note = "the truth", "Off centre is bias. "
    else:
        target, bias_note = "the models' common mean (the truth is unknown, so bias cannot show)", ""
    return (
        f"Each dart is one training set: its {output_name} minus {target}, at query point A (across) "
        f"and at its neighbour B (up). {bias_note}Scatter is variance. A larger dart is several in one place."
    )
