"""Time and memory budgets of a page.

Costs are estimated from sizes, not measured, so that a link gives the same result on any machine.
"""

from collections.abc import Iterable

from ensemble_lab.ensemble.methods import TREE_STOPS
from ensemble_lab.experiments.decomposition import MIN_REPLICATES
from ensemble_lab.experiments.replication.incremental_fitting import round_up_to_pairs
from ensemble_lab.experiments.replication.replicates import Replicates

REPLICATE_SECONDS = 90
FIRST_RENDER_SECONDS = 1.0  # a slower first result is preceded by previews with fewer members
SWEEP_SECONDS = 30
MAX_SWEEP_REPLICATES = 30
MAX_SWEEP_TREES = 60
_MAX_REPLICATE_BYTES = 220e6


def estimate_total_seconds(runs: Iterable[Replicates], tree_count: int) -> float:
    """Estimate the time to fit one replicate of each distinct run with `tree_count` members."""
    return sum(run.estimate_replicate_seconds(tree_count) for run in set(runs))


def limit_tree_count(runs: Iterable[Replicates], requested_count: int, max_seconds: float) -> int:
    """Reduce `requested_count` along TREE_STOPS until MIN_REPLICATES replicates fit in `max_seconds`."""
    distinct_runs = set(runs)
    sizes = [requested_count, *(stop for stop in reversed(TREE_STOPS) if 2 <= stop < requested_count)]
    for size in sizes:
        if MIN_REPLICATES * estimate_total_seconds(distinct_runs, size) <= max_seconds:
            return size
    return sizes[-1]


def limit_replicate_count(
    runs: Iterable[Replicates], requested_count: int, tree_count: int, max_seconds: float
) -> int:
    """Reduce `requested_count` to fit `max_seconds` and the memory budget, but not below MIN_REPLICATES."""
    distinct_runs = set(runs)
    replicate_bytes = sum(run.estimate_replicate_bytes(tree_count) for run in distinct_runs)
    max_by_time = max_seconds / estimate_total_seconds(distinct_runs, tree_count)
    max_by_memory = _MAX_REPLICATE_BYTES / replicate_bytes
    allowed_count = int(min(requested_count, max_by_time, max_by_memory))
    data = next(iter(distinct_runs)).data
    return round_up_to_pairs(data, max(MIN_REPLICATES, allowed_count))
