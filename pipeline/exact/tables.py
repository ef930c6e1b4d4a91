"""Keeps costly tables on disk, so that each is computed once on a machine."""

import functools
import io
from collections.abc import Callable

import numpy as np

from pipeline.exact import REVISION
from pipeline.exact.distributions import Floats
from pipeline.util.cache import cache_folder, read_cached, write_cached

Tables = tuple[Floats, ...]

_TABLES_KEPT = 32


@functools.lru_cache(_TABLES_KEPT)
def cached_tables(compute: Callable[..., Tables], *arguments: int) -> Tables:
    """Return `compute(*arguments)`, from memory or an intact cache file where there is one."""
    name = "-".join([compute.__name__.strip("_"), *map(str, arguments)])
    path = cache_folder() / f"exact-{REVISION}" / name
    if content := read_cached(path):
        with np.load(io.BytesIO(content)) as stored:
            return tuple(stored.values())
    tables, archive = compute(*arguments), io.BytesIO()
    np.savez_compressed(archive, *tables)
    write_cached(path, archive.getvalue())
    return tables
