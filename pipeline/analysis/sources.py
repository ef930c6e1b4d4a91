"""From what a user names to the runs that a query reads."""

import functools
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import xarray as xr

from pipeline.analysis.index import Index, IndexedRun
from pipeline.runs.open import RunReference, is_path, last_finished, read_run
from pipeline.store import datasets
from pipeline.store.status import Status
from pipeline.store.store import Store, StoreLocation, paths_of
from pipeline.util.errors import InputError, StoreError
from pipeline.util.text import counted

_log = logging.getLogger(__name__)

Run = RunReference | xr.DataTree

_Run = TypeVar("_Run", Status, IndexedRun)
_Read = TypeVar("_Read")
_RUNS_WORTH_A_NOTE = 20


def opened(run: Run, location: StoreLocation, *, partial: bool) -> xr.DataTree:
    if isinstance(run, xr.DataTree) and "config_resolved" in run.attrs:
        return run
    if not isinstance(run, str | os.PathLike):
        raise InputError(
            "a run is a name, a path, or the whole tree that `run` and `open_run` return, "
            f"not this {type(run).__name__}."
        )
    return read_run(run, location, partial=partial)


def label_of(tree: xr.DataTree) -> str:
    return f"{tree.attrs['name']}@{tree.attrs['id']}"


def named_runs(runs: Sequence[Run], location: StoreLocation, *, partial: bool) -> list[IndexedRun]:
    """Each once, however often and in whatever way it is named."""
    found = {}
    for run in runs:
        if partial or not isinstance(run, str) or is_path(run):
            tree = opened(run, location, partial=partial)
            found[label_of(tree)] = IndexedRun(
                label_of(tree), functools.partial(tree.copy, deep=False)
            )
        else:
            store = Store(location)
            status = last_finished(store.find(run))
            found[status.label] = _indexed(store, status, Index(store.url))
    return list(found.values())


def finished_runs(store: Store, statuses: Sequence[Status]) -> list[IndexedRun]:
    """`statuses` are of all the store's runs. One that cannot be read is named, and left out."""
    index = Index(store.url)
    wanted = [status for status in statuses if status.has_dataset]
    index.keep_only([status.label for status in wanted if status.state == "finished"])
    if (new := sum(not index.has(status.label) for status in wanted)) >= _RUNS_WORTH_A_NOTE:
        _log.info(f"Indexing {counted(new, 'run')}. Later queries reuse that.")
    return list(each_sound(wanted, lambda status: _indexed(store, status, index)))


def each_sound(runs: Sequence[_Run], read: Callable[[_Run], _Read]) -> Iterator[_Read]:
    for run in runs:
        try:
            yield read(run)
        except StoreError as error:
            _log.warning(f"{run.label} is left out. {error}")


def _indexed(store: Store, status: Status, index: Index) -> IndexedRun:
    def open_dataset() -> xr.DataTree:
        from pipeline.store.zarr_files import decode  # Slow to import, and seldom needed.

        fetched = datasets.fetch(store.files, paths_of(status).dataset)
        return decode(fetched.sound(), fetched.location)

    is_whole = status.state == "finished"
    return IndexedRun(status.label, open_dataset, index.entry(status.label) if is_whole else None)
