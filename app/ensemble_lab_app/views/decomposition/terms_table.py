"""The terms of each model's error as an HTML table, with standard errors."""

from collections.abc import Mapping

from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.experiments.decomposition import (
    Decomposition,
    PointwiseDecomposition,
    describe_scope,
    format_estimate,
    format_estimate_with_error,
    get_bias_label,
)
from ensemble_lab.experiments.replication.replicates import CURVE_SIZE
from ensemble_lab.utils.formatting import format_number
from ensemble_lab_app.assets import render_macro
from ensemble_lab_app.views.common.view_model import Card


def build_table_card(
    result: Decomposition,
    local_terms: Mapping[EnsembleMethod, PointwiseDecomposition],
    replicates_description: str,
) -> Card:
    data = result.data
    models = result.config.shown_models
    all_terms = [result.terms[model.name] for model in models]
    rows = [["", *(model.format_title(result.config.learner) for model in models)]]
    rows.append([get_bias_label(data), *(format_estimate_with_error(terms.bias2) for terms in all_terms)])
    rows.append(["Variance", *(format_estimate_with_error(terms.variance) for terms in all_terms)])
    if data.generator:
        rows.append(["Noise", *(format_number(terms.noise) for terms in all_terms)])
    rows.append(["Error", *(format_estimate_with_error(terms.error) for terms in all_terms)])
    if data.projection.data_x_max is not None:
        is_extrapolated = data.projection.create_grid(CURVE_SIZE)[0][None] > data.projection.data_x_max
        biases = [terms.estimate_mean_bias2(is_extrapolated) for terms in local_terms.values()]
        rows.append(["Bias² past the points", *map(format_estimate, biases)])
    notes = [describe_scope(data)]
    if not all(terms.bias2.is_resolved and terms.variance.is_resolved for terms in all_terms):
        notes.append("An estimate below its own standard error is given as an upper bound.")
    if data.task.is_classification:
        rows.append(
            ["Misclassification rate", *(f"{terms.misclassification_rate:.1%}" for terms in all_terms)]
        )
    bayes_error = all_terms[0].bayes_rate
    if bayes_error is not None:
        reducible_errors = [(terms.misclassification_rate or 0) - bayes_error for terms in all_terms]
        rows.append(["Reducible error", *(f"{error:+.1%}" for error in reducible_errors)])
        notes.append(
            "The misclassification rate does not split this way. "
            f"Its irreducible part, the Bayes rate, is {bayes_error:.1%}."
        )
    body = render_macro("table", rows, "The terms of each model's error")
    body += render_macro("legend", [], " ".join(notes).strip())
    note = f"± one standard error, from {replicates_description}"
    return Card("terms", "How sure are we?", note, group="bars", span=3, body=body)
