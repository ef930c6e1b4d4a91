"""How much memory each process that plays games may take."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import psutil

_PART_FOR_GAMES = 0.75
_LEAST_SHARE = 1_000_000_000
_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def memory_share(processes: int, job_limit: int | None = None) -> int:
    """Return the bytes for one of that many processes, within the machine's and job's limits."""
    limit = min(filter(None, [psutil.virtual_memory().total, job_limit, *_cgroup_limits()]))
    for_games = int(limit * _PART_FOR_GAMES)
    # On a machine with many cores an even share may be too little to compile a game in.
    return max(for_games // processes, min(for_games, _LEAST_SHARE))


def _cgroup_limits() -> Iterator[int]:
    """Yield the memory limits of this process's cgroup and its parents.

    dask reads only the topmost limit, and so misses a batch job's.
    """
    with contextlib.suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controller, name = line.split(":", 2)
            file = "memory.limit_in_bytes" if controller else "memory.max"
            group = Path(name.lstrip("/"))
            for folder in (group, *group.parents):
                with contextlib.suppress(OSError, ValueError):  # No limit reads "max".
                    yield int((_CGROUPS / controller / folder / file).read_text())
