"""HTML that explains one prediction: an ensemble's vote tally, and one tree's decision path."""

from markupsafe import Markup

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.estimators.tree.fitted_tree import FittedTree
from ensemble_lab.estimators.tree.rules import RuleFormatter
from ensemble_lab.experiments.bootstrap import MemberPredictions
from ensemble_lab.metrics.scoring import to_class_probabilities
from ensemble_lab.plotting import theme
from ensemble_lab.plotting.builders.labels import (
    format_prediction,
    format_prediction_with_probability,
    format_probabilities,
)
from ensemble_lab.plotting.maps import truncate_label
from ensemble_lab.utils.arrays import Array
from ensemble_lab_app.assets import render_macro

_MIN_SHOWN_VOTES = 1e-9  # a smaller total is rounding error


def render_tally(data: Dataset, votes: MemberPredictions) -> Markup:
    """Render vote counts if every leaf is pure, else mean class proportions; for regression, the range."""
    if not data.task.is_classification:
        values = votes.predictions[0]
        low, high, mean = map(data.format_target, (values.min(), values.max(), values.mean()))
        if low == high:
            return Markup()
        return render_macro("paragraph", f"From {low} to {high}, with a mean of {mean}.")
    counts = votes.class_votes
    if votes.has_whole_votes:
        heading = "Votes"
        texts = [f"{count:.0f}" for count in counts]
    else:
        heading = "A mixed leaf splits its tree's vote. The average of the shares"
        texts = format_probabilities(counts / counts.sum())
    entries = [
        (theme.lighten_color(color), truncate_label(name), text, count)
        for color, name, text, count in zip(theme.CLASS_COLORS, data.classes, texts, counts, strict=False)
        if count > _MIN_SHOWN_VOTES
    ]
    return render_macro("vote_tally", heading, entries)


def render_decision_path(data: Dataset, tree: FittedTree, tree_number: int, point: Array) -> Markup:
    """Render the rules that `point`, of shape (1, n_features), follows in `tree`, and the prediction."""
    formatter = RuleFormatter(data, tree, point)
    leaf_value = tree.values[:, formatter.path_nodes[-1], None]
    is_mixed = data.task.is_classification and to_class_probabilities(leaf_value).max() != 1
    prediction = (
        format_prediction_with_probability(data, leaf_value)
        if is_mixed
        else format_prediction(data, leaf_value)
    )
    return render_macro("decision_path", tree_number, formatter.list_path_steps(), prediction)
