"""A server's memory budget, and its quota for uploads."""

from ensemble_lab.exceptions import InputError
from ensemble_lab_app.execution.executor import VIEW_CACHE_BYTES

_LIBRARY_BYTES = 400e6  # used by the server and its workers before any job
_MIN_AVAILABLE_BYTES = 80e6


class MemoryBudget:
    """Divides a server's memory: 5% for rendered views, 20% for uploads and 55% for workers' model caches.

    The remaining 20% is left for sessions and running jobs.
    """

    def __init__(self, total_bytes: float, core_count: int) -> None:
        available_bytes = max(total_bytes - _LIBRARY_BYTES, _MIN_AVAILABLE_BYTES)
        self.view_cache_bytes = min(0.05 * available_bytes, VIEW_CACHE_BYTES)
        self.upload_bytes = 0.2 * available_bytes
        # The cache sizes of one worker in each priority class: for public datasets, and for uploads.
        bytes_per_core = available_bytes / core_count
        self.public_cache_bytes = [fraction * bytes_per_core for fraction in (0.08, 0.1, 0.07)]
        self.table_cache_bytes = [fraction * bytes_per_core for fraction in (0.04, 0.04, 0.22)]


class UploadQuota:
    """Limits the total size of all owners' uploads to `max_bytes`."""

    def __init__(self, max_bytes: float) -> None:
        self._max_bytes = max_bytes
        self._bytes_by_owner: dict[str, float] = {}

    def reserve(self, owner: str, nbytes: float) -> None:
        """Replace the reservation of `owner` with `nbytes`, or raise InputError if that does not fit."""
        if nbytes > self._max_bytes:
            raise InputError("This server has too little memory for a table of this size. Use fewer rows.")
        increase = nbytes - self._bytes_by_owner.get(owner, 0)
        if increase > 0 and sum(self._bytes_by_owner.values()) + increase > self._max_bytes:
            raise InputError(
                "Other visitors' tables fill this server's memory. Try again later, or use fewer rows."
            )
        self._bytes_by_owner[owner] = nbytes

    def release(self, owner: str) -> None:
        self._bytes_by_owner.pop(owner, None)
