"""Cards that explain the ensemble's prediction at the query point, and one row's out-of-bag prediction."""

import numpy as np
from markupsafe import Markup

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.experiments.bootstrap import collect_member_predictions, find_oob_members
from ensemble_lab.metrics.scoring import compute_decision_probabilities
from ensemble_lab.plotting import maps
from ensemble_lab.plotting.builders.bootstrap import Selection
from ensemble_lab.plotting.builders.labels import format_prediction
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_count
from ensemble_lab_app.assets import render_macro
from ensemble_lab_app.views.common.explanations import render_decision_path, render_tally
from ensemble_lab_app.views.common.view_model import Card

_MAX_LISTED_TREES = 30


def build_query_card(selection: Selection) -> Card:
    data = selection.data
    point = selection.query_features
    tree_count = selection.result.trees
    votes = collect_member_predictions(
        selection.ensemble, np.arange(tree_count), data.encoder.transform(point)
    )
    note = maps.format_position(data, *selection.query_point)
    if data.projection.note:
        note += ", on the map"
    subject = f"Together the {tree_count} trees say" if tree_count > 1 else "The one tree says"
    body = render_macro("prediction_sentence", subject, format_prediction(data, votes.mean), "")
    body += render_tally(data, votes)
    body += render_decision_path(data, selection.tree, selection.tree_number, point)
    return Card(
        "spot", "Why this answer at the query point ⊕?", note, body=body, controls=("spot_x", "spot_y")
    )


def build_row_card(selection: Selection) -> Card:
    data = selection.data
    index = selection.row_number - 1
    target = data.train.y[index]
    label = (
        maps.truncate_label(data.classes[int(target)])
        if data.task.is_classification
        else data.format_target(target)
    )
    body = _render_oob_prediction(selection, index)
    body += render_decision_path(data, selection.tree, selection.tree_number, data.train.X[index : index + 1])
    title = f"Who can judge row {selection.row_number:,} □?"
    return Card(
        "row", title, f"Its out-of-bag prediction. Its label is {label}", body=body, controls=("row",)
    )


def _render_oob_prediction(selection: Selection, row_index: int) -> Markup:
    data = selection.data
    tree_count = selection.result.trees
    tree_indices = find_oob_members(selection.ensemble, tree_count, row_index)
    if not len(tree_indices):
        return render_macro(
            "paragraph", "Every tree drew this row, so it has no out-of-bag vote yet. Add trees."
        )
    votes = collect_member_predictions(
        selection.ensemble, tree_indices, data.train.inputs[row_index : row_index + 1]
    )
    tree_numbers = ", ".join(map(str, tree_indices[:_MAX_LISTED_TREES] + 1))
    if len(tree_indices) > _MAX_LISTED_TREES:
        tree_numbers += ", …"
    verb, list_label = ("They say", "Their numbers") if len(tree_indices) > 1 else ("It says", "Its number")
    subject = f"{len(tree_indices)} of {format_count(tree_count, 'tree')} never saw it. {verb}"
    outcome = _describe_outcome(data, votes.mean, data.train.y[row_index])
    sentence = render_macro("prediction_sentence", subject, format_prediction(data, votes.mean), outcome)
    return sentence + render_tally(data, votes) + render_macro("legend", [], f"{list_label}: {tree_numbers}")


def _describe_outcome(data: Dataset, prediction: Array, target: float) -> str:
    """Return a clause that compares `prediction` with `target`, or "" for a tied vote."""
    if not data.task.is_classification:
        return f", which is off by {data.format_target(abs(prediction[0, 0] - target))}"
    class_weights = compute_decision_probabilities(prediction)[:, 0]
    if class_weights.max() < 1:
        return ""
    return ", which is right" if class_weights[int(target)] else ", which is wrong"
