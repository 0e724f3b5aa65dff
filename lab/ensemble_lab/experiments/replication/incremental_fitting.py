"""Fit several `Replicates` in this process, one training set at a time."""

from collections.abc import Iterable, Iterator

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.experiments.replication.replicates import Replicates


def round_up_to_pairs(data: Dataset, n_replicates: int) -> int:
    """Round up to an even number if the training sets are complementary halves of a table."""
    return n_replicates + n_replicates % 2 if data.uses_halves else n_replicates


def fit_replicates(runs: Iterable[Replicates], n_replicates: int, n_trees: int) -> Iterator[int]:
    """Fit all runs on one training set before the next, so that partial results cover every model.

    After each batch of members, yield the number of training sets that are complete and, for halves, paired.
    """
    runs = list(dict.fromkeys(runs))
    data = runs[0].data
    for replicate_index in range(round_up_to_pairs(data, n_replicates)):
        usable_count = replicate_index - replicate_index % 2 if data.uses_halves else replicate_index
        for run in runs:
            for _ in run.fit_replicate(replicate_index, n_trees):
                yield usable_count


def compute_fitted_fraction(runs: Iterable[Replicates], n_replicates: int, n_trees: int) -> float:
    """Return the fraction of the work of `fit_replicates` that is done, weighting each run by its cost."""
    costs = {run: run.estimate_replicate_seconds(n_trees) for run in runs}
    completed_cost = sum(
        cost * run.compute_fitted_fraction(n_replicates, n_trees) for run, cost in costs.items()
    )
    return completed_cost / sum(costs.values())
