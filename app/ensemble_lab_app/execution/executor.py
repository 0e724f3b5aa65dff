"""The interface between a session and the executor that runs its jobs."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ensemble_lab.datasets.table import Table
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app.settings.limits import estimate_step_seconds
from ensemble_lab_app.settings.validation import ResolvedSettings
from ensemble_lab_app.views.common.view_model import TaskContext, ViewRequest

VIEW_CACHE_BYTES = 48e6
_MAX_QUICK_JOB_CELLS = 20_000  # training rows times features

# A generator function that yields (progress, value or None) after each short step, and ends at progress 1.
# It must be defined at module level, so that it can be pickled for a worker.
Task = Callable[[TaskContext, Any], Iterator[tuple[float, Any]]]


@dataclass(frozen=True)
class Job:
    """A task, its argument, and the information needed to schedule it."""

    task: Task
    payload: Any = None
    is_long: bool = False  # long jobs have a lower priority than quick ones
    step_seconds: float = 0.0  # the estimated duration of the longest step, which blocks its worker
    affinity: Hashable = None  # jobs with equal values go to the same worker, and so share its cache
    table: Table | None = None  # an uploaded table, whose results are cached separately for `owner`
    owner: str = ""  # the ID of the session
    is_public: bool = False  # whether sessions that submit an equal task and payload may share one run

    @classmethod
    def from_resolved_settings(
        cls, resolved: ResolvedSettings, task: Task, payload: Any, owner: str, is_long: bool = False
    ) -> Job:
        """Create a job that is scheduled according to the size of the data and models in `resolved`.

        Scheduling ignores the number of trees, so that changing it reaches the worker that has cached them.
        """
        table = resolved.data_config.table
        cell_count = resolved.info.n_train_rows * resolved.info.n_features
        is_long = is_long or resolved.is_applicable("replicates") or cell_count > _MAX_QUICK_JOB_CELLS
        return cls(
            task,
            payload,
            is_long=is_long,
            step_seconds=estimate_step_seconds(resolved.settings, resolved.info) if is_long else 0.0,
            affinity=resolved.data_config if table is None else owner,
            table=table,
            owner=owner,
            is_public=table is None and isinstance(payload, ViewRequest),
        )


class JobUpdate(NamedTuple):
    """A job's progress from 0 to 1, with an optional result, or an error message for the user."""

    progress: float
    value: Any = None
    error: str = ""
    retry_cost: float = 0.0  # if the worker exited: how many of the job's attempts that has used

    @property
    def is_final(self) -> bool:
        return self.progress >= 1


Listener = Callable[[JobUpdate], None]
Cancel = Callable[[], None]


class Executor(Protocol):
    """Implemented by `InlineExecutor` and `Pool`. Neither is thread-safe."""

    view_cache: LRUCache  # final rendered views by request, shared by all sessions

    def submit(self, job: Job, listener: Listener) -> Cancel:
        """Schedule `job`, and return a function that cancels it.

        `listener` is never called before this method returns, or after the job is cancelled.
        """

    def reserve_upload_memory(self, owner: str, nbytes: float) -> None:
        """Set the total reserved for the uploads of `owner`. Raise InputError if it is not available."""

    def release_owner(self, owner: str) -> None:
        """Discard the table of `owner`, the models fitted on it, and its memory reservation."""
