"""Hints to glibc's allocator. Elsewhere they do nothing."""

import contextlib
import ctypes
import functools
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGEST_FROM_HEAP = 32 << 20


@functools.cache
def keep_freed_memory() -> None:
    """Make glibc reuse one batch's arrays for the next, instead of paging in new ones.

    Once glibc has freed one large block, it keeps blocks of up to that size. No setting changes.
    Without this, games that are not recorded take up to 1.7 times as long.
    """
    bytes(_LARGEST_FROM_HEAP - (1 << 16))


@functools.cache
def insist_on_keeping_freed_memory() -> None:
    """Do the same in a worker of dask's nanny, whose environment turns that behaviour off."""
    _call("mallopt", _M_MMAP_THRESHOLD, _LARGEST_FROM_HEAP)
    _call("mallopt", _M_TRIM_THRESHOLD, 2 * _LARGEST_FROM_HEAP)


def share_one_heap() -> None:
    """Let all threads reuse each other's freed memory, which lowers a large run's peak by 10%.

    It changes the whole process, so only the command line may call it.
    """
    _call("mallopt", _M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    """Between stages of a run, so that their peaks do not add up."""
    _call("malloc_trim", 0)


def _call(function: str, *arguments: int) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(AttributeError, OSError):
            getattr(ctypes.CDLL(None), function)(*arguments)
