"""The tables `results` and `counts` as DuckDB files in the cache, made from the index.

A file's name holds a hash of its runs, and its own checksum. Any other set of runs gets a new one.
"""

import contextlib
import functools
import hashlib
import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from pipeline.analysis.index import NUMBERS, Index, IndexedExperiment, IndexedRun
from pipeline.analysis.simulated import MAIN_FIELDS
from pipeline.analysis.sources import each_sound, finished_runs
from pipeline.analysis.stored_sweeps import Coded
from pipeline.store.status import Status
from pipeline.store.store import Store
from pipeline.util.cache import CACHE_VARIABLE
from pipeline.util.errors import PipelineError

_CELLS = {
    **dict.fromkeys(("run", "experiment", "game", "shuffle"), "VARCHAR"),
    "deck_size": "BIGINT",
    "deck": "VARCHAR",
    "seed": "UBIGINT",
    "trials": "BIGINT",
    "stop_reason": "VARCHAR",
    "cell_key": "VARCHAR",
    "labels": "JSON",
    "parameters": "JSON",
}
_ROWS = {
    "cell": "INTEGER",
    "metric": "VARCHAR",
    **dict.fromkeys(NUMBERS, "DOUBLE"),
    "met": "BIGINT",
}
_VALUES = {"cell": "INTEGER", "observable": "VARCHAR", "value": "BIGINT", "count": "BIGINT"}
RESULTS = (
    *("run", "experiment", *MAIN_FIELDS, "metric", *NUMBERS, "met"),
    *("trials", "stop_reason", "cell_key", "labels", "parameters"),
)
COUNTS = ("run", "experiment", "cell_key", "observable", "value", "count")
SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
}
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


Part = Mapping[str, Any]
"""Some of a table's rows, as an array for each column."""

_ROWS_AT_ONCE = 20_000
_WHILE_WRITING: dict[str, Any] = {"threads": 1, "checkpoint_threshold": "8MB"}


def table_file(table: str, store: Store, statuses: Sequence[Status]) -> Path:
    """A database with that table, over the finished runs among `statuses` that can be read."""
    index = Index(store.url)
    wanted = [each for each in statuses if each.has_dataset]
    is_whole = all(each.state == "finished" for each in wanted)
    if is_whole and (path := _found(index.table(table, [each.label for each in wanted]))):
        return path
    runs = finished_runs(store, statuses)
    if table == "counts":
        runs = list(each_sound(runs, _with_counts))
    stem = index.table(table, [run.label for run in runs])
    try:
        return _found(stem) or _made(stem, table, runs)
    except (OSError, duckdb.IOException) as error:
        raise PipelineError(
            f"cannot write to the cache {stem.parent}: {error}. Set {CACHE_VARIABLE} to a folder "
            "with room."
        ) from None


def _with_counts(run: IndexedRun) -> IndexedRun:
    run.counts()
    return run


def _found(stem: Path) -> Path | None:
    for path in stem.parent.glob(f"{stem.name}-*.duckdb"):
        with contextlib.suppress(OSError):
            if path == _named(stem, path):
                return path
    return None


def _named(stem: Path, file: Path) -> Path:
    with file.open("rb") as content:
        return Path(f"{stem}-{hashlib.file_digest(content, 'sha256').hexdigest()[:16]}.duckdb")


def _made(stem: Path, table: str, runs: Sequence[IndexedRun]) -> Path:
    stem.parent.mkdir(parents=True, exist_ok=True)
    older = list(stem.parent.glob(f"{table}-*.duckdb"))
    with tempfile.TemporaryDirectory(dir=stem.parent) as folder:
        draft = Path(folder, "draft.duckdb")
        with duckdb.connect(draft, config=SETTINGS | _WHILE_WRITING) as database:
            _load(database, "cells", {"cell": "INTEGER", **_CELLS}, _cell_columns(runs))
            if table == "results":
                _load(database, "rows", _ROWS, _row_columns(runs))
            else:
                _load(database, "rows", _VALUES, _count_columns(runs))
        path = draft.replace(_named(stem, draft))
    for each in older:
        with contextlib.suppress(OSError):
            if each != path:
                each.unlink()
    return path


def _load(
    database: duckdb.DuckDBPyConnection, table: str, types: Mapping[str, str], parts: Iterable[Part]
) -> None:
    """A little at a time, so that no table is ever held twice."""
    columns = ", ".join(f'"{name}" {kind}' for name, kind in types.items())
    database.execute(f'CREATE TABLE "{table}" ({columns})')
    for batch in _batches(parts):
        arrays = {name: np.concatenate([part[name] for part in batch]) for name in types}
        series = {name: pd.Series(each, dtype=each.dtype) for name, each in arrays.items()}
        database.register("batch", pd.DataFrame(series, copy=False))
        database.execute(f'INSERT INTO "{table}" SELECT * FROM batch')
        database.unregister("batch")


def _batches(parts: Iterable[Part]) -> Iterator[list[Part]]:
    batch, rows = [], 0
    for part in parts:
        batch.append(part)
        if (rows := rows + len(part["cell"])) >= _ROWS_AT_ONCE:
            yield batch
            batch, rows = [], 0
    if batch:
        yield batch


def _numbered(runs: Sequence[IndexedRun]) -> Iterator[tuple[IndexedRun, IndexedExperiment, int]]:
    """Each experiment with the number of its first cell."""
    first = 0
    for run in runs:
        for experiment in run.experiments:
            yield run, experiment, first
            first += len(experiment.places)


def _cell_columns(runs: Sequence[IndexedRun]) -> Iterator[Part]:
    for run, own, first in _numbered(runs):
        size = len(own.places)
        parameters = {name: each for name, each in own.simulated.items() if name not in MAIN_FIELDS}
        yield {
            "cell": np.arange(first, first + size),
            "run": np.full(size, run.label, object),
            "experiment": np.full(size, own.name, object),
            **{name: _texts(own.simulated[name]) for name in MAIN_FIELDS},
            "trials": own.trials,
            "stop_reason": own.stop_reason.at(slice(None)),
            "cell_key": own.keys.astype(str).astype(object),
            "labels": _objects(own.labels, size),
            "parameters": _objects(parameters, size),
        }


def _row_columns(runs: Sequence[IndexedRun]) -> Iterator[Part]:
    for _, own, first in _numbered(runs):
        met = np.full(len(own.cell_of), -1) if own.met is None else own.met
        yield {
            "cell": own.cell_of + first,
            "metric": own.metric.at(slice(None)),
            **dict(zip(NUMBERS, own.numbers, strict=True)),
            "met": np.where(met < 0, np.nan, met),
        }


def _count_columns(runs: Sequence[IndexedRun]) -> Iterator[Part]:
    every = (own for run in runs for own in run.counts())
    for (_, _, first), own in zip(_numbered(runs), every, strict=True):
        yield {
            "cell": own.cell_of + first,
            "observable": own.observable.at(slice(None)),
            "value": own.value,
            "count": own.number,
        }


def _texts(column: Coded) -> Any:
    """As text, since DuckDB guesses the type of a column of objects from a sample."""
    texts = [None if each is None else str(each) for each in column.values]
    return Coded(texts, column.codes).at(slice(None))


def _objects(columns: Mapping[str, Coded], size: int) -> Any:
    """For each cell, a JSON object of the values that it has."""
    members = np.full(size, "", object)
    for name, (values, codes) in columns.items():
        texts = [_member(name, each) for each in values]
        members += Coded(texts, codes).at(slice(None))
    return np.array([f"{{{each[1:]}}}" for each in members], object)


@functools.lru_cache(maxsize=1 << 14, typed=True)
def _member(name: str, value: object) -> str:
    return "" if value is None else f",{_encode(name)}:{_encode(value)}"
