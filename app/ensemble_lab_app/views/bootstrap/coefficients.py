"""A linear model's explanation of one prediction, for comparison with a forest's decision paths."""

import numpy as np

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.ensemble.base import Ensemble
from ensemble_lab.estimators.linear import FittedLinearModel
from ensemble_lab.experiments.linear_contributions import FeatureContributions, compute_contributions
from ensemble_lab.plotting.builders.labels import format_prediction
from ensemble_lab.plotting.maps import truncate_label
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_number, quote_text
from ensemble_lab_app.assets import render_macro
from ensemble_lab_app.views.common.view_model import Card

_MAX_FEATURES = 5


def build_linear_model_card(linear_model: Ensemble, row_number: int) -> Card:
    """`row_number` counts the training rows from 1."""
    data = linear_model.data
    estimator = linear_model.members[0]
    sample = data.train.take(slice(row_number - 1, row_number))
    body = render_macro(
        "prediction_sentence", "It says", format_prediction(data, estimator.predict(sample.inputs)), ""
    )
    if isinstance(estimator, FittedLinearModel):
        contributions = compute_contributions(data, estimator, sample.inputs)
        body += render_macro(
            "table",
            _tabulate_contributions(data, contributions, sample.X[0]),
            "The linear model's coefficients",
        )
        body += render_macro("legend", [], _explain_columns(data, contributions))
    name = "logistic regression" if data.task.is_classification else "linear regression"
    title = f"What would {name} predict for row {row_number:,}?"
    return Card("line", title, "Fitted to every training row", group="row", body=body)


def _tabulate_contributions(
    data: Dataset, contributions: FeatureContributions, values: Array
) -> list[list[str]]:
    rows = [["", "Coefficient", "Contribution"]]
    for index in np.argsort(-np.abs(contributions.contributions), kind="stable")[:_MAX_FEATURES]:
        feature, value = data.features[index], values[index]
        is_exact = feature.levels or feature.is_date or np.isnan(value) or float(value).is_integer()
        text = (feature.format_value(value) or "missing") if is_exact else format_number(float(value))
        coefficient, contribution = contributions.coefficients[index], contributions.contributions[index]
        label = f"{truncate_label(feature.name, 18)} = {truncate_label(text, 12)}"
        rows.append([label, _format_signed(coefficient), _format_signed(contribution)])
    return rows


def _format_signed(value: float) -> str:
    return ("−" if value < 0 else "+") + format_number(abs(value), 2)


def _explain_columns(data: Dataset, contributions: FeatureContributions) -> str:
    if data.task.is_classification:
        response = f"the log-odds of {quote_text(data.classes[contributions.class_index])}"
    else:
        response = quote_text(data.target)
    note = (
        f"A coefficient is what one standard deviation, or this level, adds to {response}. "
        "A contribution is what this row's value adds, against the average row."
    )
    if len(data.features) > _MAX_FEATURES:
        note += f" The {_MAX_FEATURES} largest of {len(data.features):,}."
    return note
