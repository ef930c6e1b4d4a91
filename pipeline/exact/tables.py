"""Keeps costly tables on disk, so that each is computed once on a machine."""

import contextlib
import functools
import hashlib
import io
import uuid
from collections.abc import Callable
from pathlib import Path

import numpy as np

from pipeline.cache import cache_folder
from pipeline.exact import REVISION
from pipeline.exact.laws import Floats

Tables = tuple[Floats, ...]

_DIGEST_SIZE = hashlib.sha256().digest_size
_TABLES_KEPT = 32


@functools.lru_cache(_TABLES_KEPT)
def cached_tables(compute: Callable[..., Tables], *arguments: int) -> Tables:
    """`compute(*arguments)`, from memory or an intact cache file where there is one."""
    name = "-".join([compute.__name__.strip("_"), *map(str, arguments)])
    path = cache_folder() / f"exact-{REVISION}" / name
    tables = _read(path)
    if tables is None:
        tables = compute(*arguments)
        _write(path, tables)
    return tables


def _digest(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def _read(path: Path) -> Tables | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    digest, content = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
    if digest != _digest(path, content):
        return None
    with np.load(io.BytesIO(content)) as archive:
        return tuple(archive.values())


def _write(path: Path, tables: Tables) -> None:
    archive = io.BytesIO()
    np.savez_compressed(archive, *tables)
    content = archive.getvalue()
    draft = path.with_name(f"{uuid.uuid4().hex}.draft")
    try:
        path.parent.mkdir(exist_ok=True)
        draft.write_bytes(_digest(path, content) + content)
        draft.replace(path)
    except OSError:
        # A full or read-only cache costs only the time to compute the tables again.
        with contextlib.suppress(OSError):
            draft.unlink()
