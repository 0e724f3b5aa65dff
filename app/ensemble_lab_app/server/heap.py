"""Makes glibc return freed memory to the operating system. With any other C library, this does nothing."""

import ctypes
import platform

_M_MMAP_THRESHOLD = -3  # from malloc.h
_LARGE_BLOCK_BYTES = 2**20
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def set_mmap_threshold() -> None:
    """Unmap each large block when it is freed. An upload is copied into several, which glibc would retain."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)


def trim_heap() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
