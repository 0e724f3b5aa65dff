"""The sentence that summarizes a `Decomposition`."""

import numpy as np

from ensemble_lab.experiments.decomposition import Decomposition, format_estimate
from ensemble_lab.metrics.scoring import Estimate
from ensemble_lab.plotting.builders.labels import capitalize_first
from ensemble_lab.plotting.headline import Headline, format_headline, join_headlines

_UNKNOWN_TRUTH_NOTE = "With no known truth, bias and noise cannot be told apart."


def build_decomposition_headline(result: Decomposition) -> Headline:
    """Name the first model's larger term, and state how the second model changes it."""
    learner, models = result.config.learner, result.config.shown_models
    terms, name = result.terms[models[0].name], models[0].format_phrase(learner)
    if terms.noise is None:
        return join_headlines([_describe_variance(result), _UNKNOWN_TRUTH_NOTE])
    subject = capitalize_first(name)
    if result.data.projection.data_x_max is not None:
        subject = f"Where the points are, {name}"
    larger_term = max(terms.variance, terms.bias2, key=lambda estimate: estimate.value)
    if not larger_term.is_resolved:
        template = "{}'s bias and variance are **too uncertain to compare** on these training sets."
        return format_headline(template, subject)
    if larger_term.value <= 0:
        return format_headline("{} has **no reducible error**.", subject)
    larger_name = "variance" if terms.variance.value > terms.bias2.value else "bias"
    sentence = format_headline("{}'s reducible error is mostly **{}**.", subject, larger_name)
    if len(models) == 1:
        return sentence
    second_terms = result.terms[models[1].name]
    if larger_name == "bias" and not models[1].is_average:
        change = _describe_change(terms.bias2, second_terms.bias2, "bias²")
    else:
        change = _describe_change(terms.variance, second_terms.variance, "variance")
    return format_headline("{} {} {}.", sentence, capitalize_first(models[1].format_phrase(learner)), change)


def _describe_variance(result: Decomposition) -> Headline:
    names = [model.format_phrase(result.config.learner) for model in result.config.shown_models]
    variances = [result.terms[model.name].variance for model in result.config.shown_models]
    if len(names) == 1:
        variance = format_estimate(variances[0], 2, "less than")
        return format_headline("The variance of {} is **{}**.", names[0], variance)
    change = _describe_change(variances[0], variances[1], "variance")
    return format_headline("Against {}, {} {}.", names[0], names[1], change)


def _describe_change(before: Estimate, after: Estimate, term_name: str) -> Headline:
    old, new = (format_estimate(estimate, 2, "less than") for estimate in (before, after))
    lower, higher = sorted((before, after), key=lambda estimate: estimate.value)
    if not higher.is_resolved:
        return format_headline("has an effect on its {} that is **too uncertain to measure**", term_name)
    # A few outlying fits can make the standard error as large as the change, so a tenfold ratio also counts.
    lower_bound = lower.value if lower.is_resolved else lower.upper_bound
    is_tenfold = higher.value > 10 * lower_bound > 0
    if is_tenfold or higher.value - lower.value > 2 * np.hypot(before.standard_error, after.standard_error):
        verb = "cuts" if after.value < before.value else "raises"
        return format_headline("**{} its {}** from {} to {}", verb, term_name, old, new)
    return format_headline("makes **no clear difference** to its {} ({} against {})", term_name, new, old)
