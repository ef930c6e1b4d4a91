"""Settings of the whole process: Python's hash seed, and hints to glibc's allocator.

Where there is no glibc, the hints do nothing.
"""

import contextlib
import ctypes
import functools
import os
import subprocess
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGEST_FROM_HEAP = 32 << 20

FIXED_HASHES = {"PYTHONHASHSEED": "0"}
"""Gives a set of text the same order in every process that plays a user's game."""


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
    _call_glibc("mallopt", _M_MMAP_THRESHOLD, _LARGEST_FROM_HEAP)
    _call_glibc("mallopt", _M_TRIM_THRESHOLD, 2 * _LARGEST_FROM_HEAP)


def share_one_heap() -> None:
    """Let all threads reuse each other's freed memory, which lowers a large run's peak by 10%.

    It changes the whole process, so only the command line may call it.
    """
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    """Hand freed memory back to the system, so that the peaks of a run's stages do not add up."""
    _call_glibc("malloc_trim", 0)


def restart_with_fixed_hashes() -> None:
    """Run this process's command again in its place, unless its hashes are fixed already."""
    if FIXED_HASHES.items() <= os.environ.items():
        return
    command, environment = [sys.executable, *sys.orig_argv[1:]], os.environ | FIXED_HASHES
    if sys.platform == "win32":  # There, `exec` gives the prompt back before the command ends.
        sys.exit(subprocess.call(command, env=environment))
    os.execve(sys.executable, command, environment)


def _call_glibc(function: str, *arguments: int) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(AttributeError, OSError):
            getattr(ctypes.CDLL(None), function)(*arguments)
