"""Fit `Replicates` on joblib's workers. A replicate does not depend on which worker fits it."""

from collections.abc import Iterable, Iterator
from functools import partial

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.ensemble.base import EnsembleConfig
from ensemble_lab.experiments.replication.incremental_fitting import round_up_to_pairs
from ensemble_lab.experiments.replication.replicates import Replicate, Replicates
from ensemble_lab.utils.parallel import get_batch_size, run_tasks


def fit_training_sets(
    runs: Iterable[Replicates], n_replicates: int, n_trees: int, n_jobs: int | None = None
) -> Iterator[float]:
    """Fit every run on `n_replicates` training sets, and yield the fraction done."""
    runs = list(dict.fromkeys(runs))
    n_replicates = round_up_to_pairs(runs[0].data, n_replicates)
    batch_size = get_batch_size(n_replicates * len(runs), n_jobs)

    task_runs, tasks, costs = [], [], []
    for start in range(0, n_replicates, batch_size):
        replicate_indices = range(start, min(n_replicates, start + batch_size))
        for run in runs:
            task = partial(
                _fit_batch,
                run.data,
                run.ensemble_config,
                run.ensemble_sizes,
                run.skips_training_error,
                replicate_indices,
                n_trees,
            )
            task_runs.append(run)
            tasks.append(task)
            costs.append(len(replicate_indices) * run.estimate_replicate_seconds(n_trees))

    total_cost = sum(costs)
    completed_cost = 0.0
    for run, cost, replicates in zip(task_runs, costs, run_tasks(tasks, costs, n_jobs), strict=True):
        run.replicates |= replicates
        completed_cost += cost
        yield completed_cost / total_cost


def _fit_batch(
    data: Dataset,
    ensemble_config: EnsembleConfig,
    ensemble_sizes: frozenset[int],
    skips_training_error: bool,
    replicate_indices: range,
    n_trees: int,
) -> dict[int, Replicate]:
    """Fit the given training sets on a worker, and return their replicates by index."""
    run = Replicates(data, ensemble_config, ensemble_sizes, skips_training_error=skips_training_error)
    for replicate_index in replicate_indices:
        for _ in run.fit_replicate(replicate_index, n_trees):
            pass
    return run.replicates
