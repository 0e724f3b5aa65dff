"""The text of models, parameters and predictions on charts."""

from collections.abc import Iterable

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.ensemble.base import EnsembleConfig
from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.experiments.config import ExperimentConfig
from ensemble_lab.metrics.scoring import compute_decision_probabilities, to_class_probabilities
from ensemble_lab.parameters import Settings
from ensemble_lab.plotting.maps import truncate_label
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_count, join_with_and


def get_shown_ensembles(config: ExperimentConfig) -> tuple[EnsembleMethod, ...]:
    return tuple(model for model in config.shown_models if model.is_ensemble)


def select_model(models: tuple[EnsembleMethod, ...], name: str) -> EnsembleMethod:
    """Return the model called `name`, or the last of `models` if there is none."""
    return next((model for model in models if model.name == name), models[-1])


def get_ensemble_labels(config: ExperimentConfig) -> dict[EnsembleMethod, str]:
    """Return the ensembles that get a line, each with its label. Identical ensembles share one line."""
    models_by_config: dict[EnsembleConfig, list[EnsembleMethod]] = {}
    for model in get_shown_ensembles(config):
        models_by_config.setdefault(config.create_ensemble_config(model), []).append(model)
    return {
        models[0]: " = ".join(model.format_short_title(config.learner) for model in models).capitalize()
        for models in models_by_config.values()
    }


def describe_models(
    config: ExperimentConfig, models: Iterable[EnsembleMethod], *sizes: int
) -> tuple[str, ...]:
    """Name `models` for an exported figure. An ensemble is given with the range of `sizes`."""
    descriptions = []
    for model in models:
        description = lowercase_first(model.format_title(config.learner))
        if model.is_ensemble:
            size = format_count(max(sizes), config.create_ensemble_config(model).learner.noun)
            if min(sizes) < max(sizes):
                size = f"{min(sizes):,} to {size}"
            description += f" ({size})"
        descriptions.append(description)
    return tuple(descriptions)


def get_parameter_label(key: str) -> str:
    """Return a setting's label, or `key` itself for a parameter of the user's estimator."""
    return Settings.schema[key].label if key in Settings.schema else key


def format_prediction(data: Dataset, prediction: Array) -> str:
    """Return the predicted class or value. `prediction` has shape (outputs, 1)."""
    if not data.task.is_classification:
        return data.format_target(float(prediction[0, 0]))
    class_weights = compute_decision_probabilities(prediction)[:, 0]
    return truncate_label(data.classes[int(class_weights.argmax())]) if class_weights.max() == 1 else "a tie"


def format_prediction_with_probability(data: Dataset, prediction: Array) -> str:
    """Return the prediction, preceded by the predicted class's probability if there is one."""
    text = format_prediction(data, prediction)
    if not data.task.is_classification or compute_decision_probabilities(prediction).max() < 1:
        return text
    probabilities = to_class_probabilities(prediction)[:, 0]
    return f"{format_probabilities(probabilities)[probabilities.argmax()]} {text}"


def format_probabilities(probabilities: Array) -> list[str]:
    """Format as percentages, with enough decimals to tell the largest from the second and from 100%."""
    second, largest = sorted(probabilities)[-2:]
    for decimals in range(4):
        rounded_largest, rounded_second = round(100 * largest, decimals), round(100 * second, decimals)
        is_rank_clear = rounded_largest != rounded_second or largest - second < 1e-9
        if is_rank_clear and (rounded_largest < 100 or second == 0):
            break
    return [f"{probability:.{decimals}%}" for probability in probabilities]


def capitalize_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def lowercase_first(text: str) -> str:
    return text[:1].lower() + text[1:]


def format_percentage_points(*differences: float) -> str:
    """List differences of proportions, with their unit. A positive one is never rounded to zero."""
    numbers = ["under 0.1" if 0 < value < 0.0005 else f"{100 * value:.1f}" for value in differences]
    return f"{join_with_and(numbers)} percentage points"
