"""Raise InputError for an experiment that would exhaust this machine's memory, before it does."""

from collections.abc import Collection, Iterable, Iterator

from ensemble_lab.datasets.registry import get_dataset_info
from ensemble_lab.ensemble.base import Ensemble
from ensemble_lab.exceptions import InputError
from ensemble_lab.experiments.config import ExperimentConfig
from ensemble_lab.experiments.replication.replicates import Replicates
from ensemble_lab.utils.memory import get_usable_bytes

_BYTES_PER_VALUE = 24  # the peak while rows are generated or encoded
_BYTES_PER_GB = 1e9


def check_data_memory(config: ExperimentConfig, n_members: int = 0) -> None:
    """Check the memory for the data, and for `n_members` members of at least one byte per row."""
    info = get_dataset_info(config.data)
    bytes_per_row = _BYTES_PER_VALUE * info.n_features + n_members
    _check_memory(info.n_train_rows * bytes_per_row, "rows, features or trees")


def check_replicate_memory(runs: Iterable[Replicates], n_replicates: int, n_trees: int) -> None:
    bytes_per_replicate = sum(run.estimate_replicate_bytes(n_trees) for run in set(runs))
    _check_memory(n_replicates * bytes_per_replicate, "replicates or values")


def monitor_ensemble_memory(
    steps: Iterator[float], ensembles: Collection[Ensemble], n_trees: int
) -> Iterator[float]:
    """Yield from `steps`, and check the memory for `n_trees` members after the first step.

    A member's size depends on the data, so it is extrapolated from the first batch.
    """
    for step_index, progress in enumerate(steps):
        if step_index == 0:
            required_bytes = sum(_extrapolate_bytes(ensemble, n_trees) for ensemble in set(ensembles))
            _check_memory(required_bytes, "trees or rows")
        yield progress


def _extrapolate_bytes(ensemble: Ensemble, n_trees: int) -> float:
    bytes_per_member = ensemble.nbytes / len(ensemble.members)
    return bytes_per_member * ensemble.ensemble_config.count_members(n_trees)


def _check_memory(required_bytes: float, quantities_to_reduce: str) -> None:
    usable_bytes = get_usable_bytes()
    if required_bytes > usable_bytes:
        raise InputError(
            f"This needs at least {required_bytes / _BYTES_PER_GB:,.1f} GB of memory, and this machine can "
            f"spare {usable_bytes / _BYTES_PER_GB:,.1f} GB. Use fewer {quantities_to_reduce}."
        )
