"""How much the page will fit. Limits come from sizes, so a link gives the same result on any machine."""

from ensemble_lab.datasets.definition import DatasetInfo
from ensemble_lab.datasets.registry import N_TEST_POINTS
from ensemble_lab.ensemble.base import EnsembleConfig, draw_all_rows
from ensemble_lab.ensemble.grid_predictions import COARSE_MAP_SIZE
from ensemble_lab.ensemble.methods import TREE_STOPS, EnsembleParams
from ensemble_lab.exceptions import InputError
from ensemble_lab.experiments.config import get_method_parameters
from ensemble_lab.parameters import Settings

_ROWS_TIMES_TREES = 3_000_000
_NODE_BYTES = 64  # excluding its values
_ALL_ROWS_WEIGHT = 1.5  # relative size of a tree with random splits
_BOOTSTRAP_WEIGHT = 0.5  # relative size of a bagged tree
_LOADING_SECONDS = 3.5e-7  # per table cell
_ALL_MEMBERS_SECONDS = 60
_ONE_MEMBER_SECONDS = 10  # nothing can cancel one fit


def get_memory_tree_limit(n_train_rows: int, weight: float = 1) -> int:
    """Return the memory limit on B. Memory is proportional to rows times trees, times `weight`."""
    limit = int(_ROWS_TIMES_TREES / weight / max(n_train_rows, 1))
    if n_train_rows > 10_000:
        return max(10, limit // 10 * 10)
    return min(500, limit // 100 * 100) or 60


def get_max_members(settings: Settings, info: DatasetInfo) -> int:
    """Return the largest B that fits the page's memory and time limits."""
    configs = _create_ensemble_configs(settings, info)
    n_outputs = len(info.classes) if len(info.classes) > 3 else 1
    averaging_configs = [config for config in configs if config.learner.is_tree and not config.is_sequential]
    row_weight = sum(
        _ALL_ROWS_WEIGHT if config.row_sampler is draw_all_rows else _BOOTSTRAP_WEIGHT
        for config in averaging_configs
        if config.seed is not None
    )
    weight = max(1, row_weight * (_NODE_BYTES + 8 * n_outputs) / (_NODE_BYTES + 8))
    time_limit = max(2, _ALL_MEMBERS_SECONDS / _estimate_member_seconds(configs, info))
    return min(
        get_memory_tree_limit(info.n_train_rows, weight),
        max(stop for stop in TREE_STOPS if stop <= time_limit),
    )


def check_cost(settings: Settings, info: DatasetInfo) -> None:
    learner = settings.chosen_learner
    if (
        not learner.is_tree
        and _estimate_member_seconds([EnsembleConfig(learner)], info) > _ONE_MEMBER_SECONDS
    ):
        raise InputError(
            f"On {info.n_train_rows:,} training rows with these settings, one {learner.noun} takes longer "
            "than the page allows. Use fewer rows, or Python."
        )


def estimate_step_seconds(settings: Settings, info: DatasetInfo) -> float:
    """Estimate the duration of the longest uninterruptible step."""
    loading = _LOADING_SECONDS * info.n_train_rows * info.n_features
    return max(loading, _estimate_member_seconds(_create_ensemble_configs(settings, info), info))


def _create_ensemble_configs(settings: Settings, info: DatasetInfo) -> list[EnsembleConfig]:
    """Use every feature at every split, so that no limit depends on max_features."""
    params = EnsembleParams(info.n_features, info.n_features, 0, get_method_parameters(settings))
    return [model.create_config(settings.chosen_learner, params) for model in settings.chosen_models]


def _estimate_member_seconds(configs: list[EnsembleConfig], info: DatasetInfo) -> float:
    """Estimate the time to fit, score and map one member of the slowest model."""
    n_rows, n_features = info.n_train_rows, info.n_features
    n_points = n_rows + max(n_rows // 3, N_TEST_POINTS) + COARSE_MAP_SIZE**2
    return max(
        config.estimate_fit_seconds(n_rows, n_features, info.task)
        + n_points * config.learner.estimate_predict_seconds(n_rows, n_features)
        for config in configs
    )
