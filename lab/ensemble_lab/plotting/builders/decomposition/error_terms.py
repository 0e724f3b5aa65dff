"""Each model's error as a stacked bar of noise, bias² and variance."""

from functools import partial

import numpy as np

from ensemble_lab.experiments.decomposition import (
    Decomposition,
    format_estimate,
    format_estimate_with_error,
    get_bias_label,
)
from ensemble_lab.metrics.scoring import Estimate
from ensemble_lab.plotting import theme
from ensemble_lab.plotting.bars import create_stacked_bar_figure
from ensemble_lab.plotting.builders.labels import capitalize_first, describe_models
from ensemble_lab.plotting.chart import Chart, Columns
from ensemble_lab.plotting.estimates import get_resolved_values
from ensemble_lab.plotting.legend import Legend
from ensemble_lab.utils.arrays import Array

_MIN_VISIBLE_FRACTION = 0.05  # of the longest bar


def build_terms_chart(result: Decomposition, shows_details: bool = True) -> Chart:
    """With `shows_details`, the bars have error bars and a marker at the directly measured error."""
    data, models = result.data, result.config.shown_models
    names = [model.format_title(result.config.learner) for model in models]
    all_terms = [result.terms[model.name] for model in models]
    segments, entries, measured_errors = {}, [], None
    if data.generator:
        noise = np.array([terms.noise for terms in all_terms])
        segments[theme.TERM_COLORS["noise"]] = noise, np.zeros(len(models))
        entries.append(("■", theme.TERM_COLORS["noise"], "Noise"))
    for key, label in (("bias2", get_bias_label(data)), ("variance", "Variance")):
        segments[theme.TERM_COLORS[key]] = _get_lengths_and_errors(
            [getattr(terms, key) for terms in all_terms]
        )
        entries.append(("■", theme.TERM_COLORS[key], label))
    if shows_details:
        measured_errors = get_resolved_values(terms.error for terms in all_terms)
        entries.append(
            ("◆", theme.TEXT_COLOR, "Error on fresh labels" if data.generator else "Error on held-out rows")
        )
    longest_bar = float(np.sum([lengths for lengths, _ in segments.values()], axis=0).max())
    descriptions = [
        f"{name}: {get_bias_label(data)} {format_estimate_with_error(terms.bias2)}, "
        f"variance {format_estimate_with_error(terms.variance)}."
        for name, terms in zip(names, all_terms, strict=True)
    ]
    return Chart(
        "bars",
        "Where does each model's error come from?",
        models=describe_models(result.config, models, result.trees),
        figure=create_stacked_bar_figure(names, segments, measured_errors, capitalize_first(result.loss)),
        legend=Legend(entries, _describe_omitted_terms(result, _MIN_VISIBLE_FRACTION * longest_bar)),
        summary=" ".join(descriptions),
        numbers=partial(_tabulate_terms, result, names),
    )


def _get_lengths_and_errors(estimates: list[Estimate]) -> tuple[Array, Array]:
    """Return the values and the standard errors, both 0 for an unresolved estimate."""
    values = get_resolved_values(estimates)
    errors = np.where(np.isnan(values), 0, [estimate.standard_error for estimate in estimates])
    return np.nan_to_num(values), errors


def _tabulate_terms(result: Decomposition, names: list[str]) -> Columns:
    """Return the summary's columns for the shown models, with no value for an unresolved estimate."""
    summary = result.summary()
    rows = [summary[model.name] for model in result.config.shown_models]
    for row in rows:
        for key, value in row.items():
            if f"{key}_se" in row and not Estimate(value, row[f"{key}_se"]).is_resolved:
                row[key] = None
    keys = dict.fromkeys(key for row in rows for key in row)
    return {"model": names} | {key: [row.get(key) for row in rows] for key in keys}


def _describe_omitted_terms(result: Decomposition, min_bound: float) -> str:
    """Name the unresolved terms whose upper bound exceeds `min_bound`, which could lengthen a bar."""
    omitted = []
    for model in result.config.shown_models:
        terms, model_name = result.terms[model.name], model.format_phrase(result.config.learner)
        for name, estimate in (
            (get_bias_label(result.data).lower(), terms.bias2),
            ("variance", terms.variance),
        ):
            if not estimate.is_resolved and estimate.upper_bound > min_bound:
                omitted.append(f"the {name} of {model_name} ({format_estimate(estimate, below='below')})")
    return f"Too uncertain to draw: {', '.join(omitted)}." if omitted else ""
