"""The memory that is available for experiments."""

from contextlib import suppress
from pathlib import Path

_CGROUP_LIMIT_PATH = Path("/sys/fs/cgroup/memory.max")
_USABLE_FRACTION = 0.75


def get_usable_bytes() -> float:
    """Return 75% of the physical memory, or the container's memory limit if that is lower."""
    import psutil  # not installed on the static site, which never calls this function

    usable_bytes = _USABLE_FRACTION * psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # there is no such file, or it contains "max"
        usable_bytes = min(usable_bytes, float(_CGROUP_LIMIT_PATH.read_text()))
    return float(usable_bytes)
