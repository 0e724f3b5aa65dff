"""Tables that summarize the fitted models: parameters, confusion matrix, scores and sizes."""

from typing import cast

from markupsafe import Markup

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.estimators.tree.fitted_tree import FittedTree
from ensemble_lab.experiments.bootstrap import OutOfBagPredictions
from ensemble_lab.experiments.compare import Comparison
from ensemble_lab.metrics.task import ScoreDisplay
from ensemble_lab.plotting.maps import truncate_label
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_number, format_proportion
from ensemble_lab_app.assets import render_macro
from ensemble_lab_app.views.common.view_model import Card


def build_model_card(result: Comparison, model: EnsembleMethod, oob_predictions: OutOfBagPredictions) -> Card:
    data, config, task = result.data, result.config, result.data.task
    oob_error = task.score_to_error(result.curves[model.name].oob[result.trees - 1])
    max_features = config.max_features if "max_features" in model.settings else config.n_features
    statistics = {
        "Type of forest": task.name,
        "Number of trees": str(result.trees),
        "Features tried at each split": str(max_features),
    }
    confusion_matrix = Markup()
    if task.is_classification:
        statistics["Out-of-bag error rate"] = task.format_score(oob_error)
        confusion_matrix = _render_confusion_matrix(
            data, oob_predictions.compute_confusion_matrix(result.trees)
        )
    else:
        statistics["Out-of-bag squared error"] = task.format_score(oob_error)
        if target_variance := data.train.y.var():
            statistics["Variance explained"] = format_proportion(1 - oob_error / target_variance)
    title = f"Model card: {model.format_title(config.learner).lower()}"
    return Card(
        "facts",
        title,
        group="card",
        tone=model.color,
        span=3,
        body=render_macro("definition_list", statistics) + confusion_matrix,
    )


def _render_confusion_matrix(data: Dataset, matrix: Array) -> Markup:
    """`matrix` has a row per true class, a column per predicted class, and a last column for ties."""
    names = [truncate_label(name, 14) for name in data.classes]
    has_ties = matrix[:, -1].any()
    columns = [*names, "Tied"] if has_ties else names
    rows = [["Actual ↓  predicted →", *columns, "Error rate"]]
    for index, counts in enumerate(matrix):
        error_count = counts[:-1].sum() - counts[index]
        error_rate = f"{error_count / counts.sum():.1%}" if counts.sum() else "–"
        rows.append([names[index], *(f"{count:,}" for count in counts[: len(columns)]), error_rate])
    note = "The confusion matrix of the out-of-bag predictions."
    if has_ties:
        note += " In the error rate, a tie counts as a fair draw."
    return render_macro("table", rows, "Out-of-bag confusion matrix") + render_macro("legend", [], note)


def build_size_card(result: Comparison, display: ScoreDisplay) -> Card:
    rows = [["", "Training", "Test", "Nodes", "Megabytes"]]
    for model in result.config.shown_models:
        trees = cast(list[FittedTree], result.run.ensembles[model].members[: result.trees])
        scores = result.curves[model.name].summarize_at(result.trees, result.data)
        train, test = display.format_score(scores["train"]), display.format_score(scores["test"])
        node_count = sum(tree.n_nodes for tree in trees)
        megabytes = sum(tree.nbytes for tree in trees) / 1e6
        model_title = model.format_title(result.config.learner)
        rows.append([model_title, train, test, f"{node_count:,}", format_number(megabytes, 2)])
    title = "How well does each fit, and at what size?"
    note = f"{display.name.capitalize()}, and memory"
    body = render_macro("table", rows, "Scores and sizes")
    return Card("sizes", title, note, group="card", span=3, body=body)
