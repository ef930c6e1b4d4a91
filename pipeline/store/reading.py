"""From what a user calls a run to its dataset."""

from __future__ import annotations

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.errors import InputError, StoreError
from pipeline.store import datasets
from pipeline.store.datasets import REPAIR_ADVICE
from pipeline.store.entries import add_tallies, cover, unpack_record
from pipeline.store.format import DamagedError
from pipeline.store.journal import Journal
from pipeline.store.outline import CellResult, Outline
from pipeline.store.status import Status
from pipeline.store.store import RUN_FILE, Store, StoreLocation, open_files, paths_of

if TYPE_CHECKING:
    import xarray as xr

Notify = Callable[[str], None]
RunReference = str | os.PathLike[str]


def is_path(reference: RunReference) -> bool:
    text = os.fspath(reference)
    return bool(re.search(r"[/\\]", text)) or (text.endswith(".zarr") and Path(text).is_dir())


def locate(reference: RunReference, location: StoreLocation) -> tuple[Store, str]:
    """The store that holds a run, and its name there. A dataset's path brings its own store."""
    text = os.fspath(reference)
    if not is_path(text):
        return Store(location), text
    *store, name, file = re.split(r"[/\\]", open_files(text).url)
    if not (match := RUN_FILE.fullmatch(file)) or not store:
        raise InputError(f"{text} is not the path of a run in a store, STORE/NAME/ID.zarr.")
    return Store("/".join(store) + "/"), f"{name}@{match['id']}"


def last_started(reference: RunReference, location: StoreLocation) -> tuple[Store, Status]:
    store, name = locate(reference, location)
    return store, store.find(name)[-1]


def fetch_finished(
    reference: RunReference, location: StoreLocation, notify: Notify
) -> datasets.Fetched:
    """The files of the run that was last finished or reused, whether they are sound or not."""
    if is_path(reference):
        parent, _, folder = open_files(os.fspath(reference)).url.replace("\\", "/").rpartition("/")
        files = open_files(parent + "/")
        if not any(files.list_folder(folder)):
            raise InputError(f"There is no dataset at {files.locate(folder)}.")
    else:
        store = Store(location)
        files = store.files
        folder = paths_of(_last_finished(store.find(os.fspath(reference)), notify)).dataset
    try:
        return datasets.fetch(files, folder)
    except DamagedError as error:
        raise DamagedError(f"{error} {REPAIR_ADVICE}") from None


def read_run(
    reference: RunReference, location: StoreLocation, *, partial: bool, notify: Notify
) -> xr.DataTree:
    if partial:
        store, status = last_started(reference, location)
        if status.state != "finished":
            return _read_partial(store, status, notify)
        reference, location = status.label, store.url
    fetched = fetch_finished(reference, location, notify)
    from pipeline.store.encoding import decode

    return decode(fetched.sound(), fetched.location)


def journal_beside(
    reference: RunReference, location: StoreLocation, notify: Notify
) -> Journal | None:
    """The journal of the store that a run is in; None for a dataset that stands alone."""
    try:
        return Journal(locate(reference, location)[0].files, notify)
    except InputError:
        return None


def read_outline(store: Store, status: Status) -> Outline:
    path = paths_of(status).file("outline")
    content = store.files.read(path)
    if content is None:
        raise StoreError(f"{status.label} is {status.state} and has no results so far.")
    try:
        return Outline.from_bytes(content)
    except zlib.error:
        raise DamagedError(f"{store.files.locate(path)} is damaged. {REPAIR_ADVICE}") from None


def _last_finished(runs: list[Status], notify: Notify) -> Status:
    finished = [run for run in runs if run.state in ("finished", "damaged")]
    newest = runs[-1]
    if not finished:
        raise StoreError(
            f"{newest.label} is not finished (it is {newest.state}). "
            "`query --partial` gives its estimates so far."
        )
    chosen = max(finished, key=lambda run: run.updated)
    if newest not in finished:
        notify(f"This is {chosen.label}. A newer run, {newest.label}, is {newest.state}.")
    return chosen


def _read_partial(store: Store, status: Status, notify: Notify) -> xr.DataTree:
    from pipeline.store.encoding import decode, encode

    outline = read_outline(store, status)
    wanted: dict[str, dict[int, CellResult]] = defaultdict(dict)
    for experiment in outline.experiments:
        for key, trials in zip(experiment.keys, experiment.most_trials, strict=True):
            wanted[key][trials] = CellResult(0, "unfinished", b"")
    for key, record in Journal(store.files, notify).read(wanted):
        for trials in wanted[key]:
            used, gaps = cover(unpack_record(record), trials)
            done = sum(entry.stop - entry.start for entry in used)
            reason = "unfinished" if gaps else "trials"
            wanted[key][trials] = CellResult(done, reason, add_tallies(used))
    results = [
        [wanted[key][trials] for key, trials in zip(each.keys, each.most_trials, strict=True)]
        for each in outline.experiments
    ]
    contents = encode(outline, results, status, state="partial")
    return decode(contents, store.files.locate(paths_of(status).dataset))
