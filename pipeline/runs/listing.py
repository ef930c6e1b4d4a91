"""Which runs a store holds, and how each stands."""

import logging
from fnmatch import fnmatchcase
from typing import Any

from pipeline.runs.open import RunReference, locate
from pipeline.runs.status import with_queue_state
from pipeline.store.datasets import ROOT, recorded_files
from pipeline.store.status import Status, iso_time
from pipeline.store.store import Store, StoreLocation, paths_of, without_twins
from pipeline.util.errors import InputError
from pipeline.util.names import find_name, plain_name, unknown_name

_log = logging.getLogger(__name__)


def stored_runs(store: Store, names: list[str] | None = None) -> list[Status]:
    """Return the runs of those names, or all runs, in the order in which they were started."""
    return without_twins(_with_damage(store, store.runs(names)))


def _with_damage(store: Store, runs: list[Status]) -> list[Status]:
    """Return `runs`, of which each whose dataset has lost an experiment's folder is damaged."""

    def checked(status: Status) -> Status:
        if status.state != "finished":
            return status
        dataset = paths_of(status).dataset
        # A status need not list the experiments, and the dataset's root takes longer to read.
        paths = status.experiments or recorded_files(store.files, dataset) or ()
        expected = {path.partition("/")[0] for path in paths} - {ROOT}
        is_whole = expected.issubset(store.files.list_folder(dataset).folders)
        return status if is_whole else status.model_copy(update={"state": "damaged"})

    return list(store.files.spread(checked, runs))


def list_runs(store: Store, name: str, game: str | None, shuffle: str | None) -> list[Status]:
    """Return the runs that fit, latest first. `name` is part of a name, or has * and ?."""
    pattern = plain_name(name) if set(name) & set("*?") else f"*{plain_name(name)}*"
    names = [each for each in store.names() if fnmatchcase(plain_name(each), pattern)]
    runs = stored_runs(store, names)
    for kind, wanted in (("game", game), ("shuffle", shuffle)):
        if wanted and runs:
            used = [run.games if kind == "game" else run.shuffles for run in runs]
            runs = [run for run, own in zip(runs, used, strict=True) if find_name(wanted, own)]
            if not runs:
                _log.warning(
                    f"Among these runs: {unknown_name(kind, wanted, sorted(set().union(*used)))}"
                )
    return sorted(map(with_queue_state, reversed(runs)), key=lambda run: -run.updated)


def current_runs(
    reference: RunReference | None, location: StoreLocation
) -> tuple[Store, list[Status]]:
    """Return the named run last started. With no name: all unfinished runs, or else the newest."""
    if reference is None:
        store = Store(location)
        every = store.runs()
        runs = [run for run in every if run.state != "finished"] or every[-1:]
    else:
        store, name = locate(reference, location)
        runs = store.find(name)[-1:]
    return store, list(map(with_queue_state, _with_damage(store, runs)))


def only_run(reference: RunReference, location: StoreLocation) -> tuple[Store, list[Status]]:
    """Return the run to delete, with any twins. Refuse a name that fits several other runs."""
    store, name = locate(reference, location)
    runs = store.find(name)
    if len(distinct := without_twins(runs)) > 1:
        labels = ", ".join(f"{each.label} ({each.state})" for each in distinct)
        raise InputError(f"{name!r} could be any of {labels}. Say which to delete.")
    return store, list(map(with_queue_state, runs))


def run_record(store: Store, status: Status) -> dict[str, Any]:
    """Return the fields that `ls`, `status` and the SQL table `runs` give for a run."""
    progress, is_running = status.progress, status.state == "running"
    done = progress.trials / progress.trials_wanted if progress.trials_wanted else 0.0
    return {
        "name": status.name,
        "id": status.id,
        "state": status.state,
        "progress": 1.0 if status.state == "finished" else done,
        "trials": progress.trials,
        "trials_wanted": progress.trials_wanted,
        "cells": progress.cells,
        "cells_done": progress.cells_done,
        "workers": progress.workers if is_running else None,
        "trials_per_second": progress.trials_per_second if is_running else None,
        "seconds_left": progress.seconds_left if is_running else None,
        "failures": status.failures,
        "waiting": progress.waiting if status.is_live else [],
        "date": iso_time(status.updated) if status.updated else None,
        "path": store.files.locate(paths_of(status).dataset) if status.has_dataset else None,
        "games": status.games,
        "shuffles": status.shuffles,
        "description": status.description,
    }
