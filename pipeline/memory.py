"""Hints to glibc's allocator. Elsewhere they do nothing."""

import contextlib
import ctypes
import functools
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGEST_FROM_HEAP = 32 << 20


@functools.cache
def keep_freed_memory() -> None:
    """Reuse a batch's arrays for the next, instead of paging new ones in each time.

    These are the thresholds that glibc would itself reach after freeing one large array.
    """
    _call("mallopt", _M_MMAP_THRESHOLD, _LARGEST_FROM_HEAP)
    _call("mallopt", _M_TRIM_THRESHOLD, 2 * _LARGEST_FROM_HEAP)


def share_one_heap() -> None:
    """Or each of zarr's and dask's threads would keep the memory that it has freed to itself."""
    _call("mallopt", _M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    """Between stages of a run, so that their peaks do not add up."""
    _call("malloc_trim", 0)


def _call(function: str, *arguments: int) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(AttributeError, OSError):
            getattr(ctypes.CDLL(None), function)(*arguments)
