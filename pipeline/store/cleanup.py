"""Freeing space. Only files that this package wrote, known by their names, are ever deleted."""

import logging
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from pipeline.store import datasets, journal
from pipeline.store.journal import Journal
from pipeline.store.status import Status
from pipeline.store.store import RUN_FILE, Store, paths_of
from pipeline.util.atomic_writes import DRAFT_SUFFIX
from pipeline.util.errors import InputError, StoreError
from pipeline.util.text import counted

_log = logging.getLogger(__name__)

_SIDE_FILES = ("outline", "job", "cancel")
_TEMPORARY = re.compile(rf"(?P<target>.+)\.[0-9a-f]{{8}}{re.escape(DRAFT_SUFFIX)}")
_ZARR_FILE = re.compile(r"([^/]+/){0,2}zarr\.json|[^/]+/[^/]+/c(/\d+)*")
_SECONDS_UNTIL_ABANDONED = 600

ClearUp = Callable[[Status], None]
"""Removes what a run has left outside the store."""


@dataclass(frozen=True)
class Deletion:
    """Something to delete, which can be shown to the user before `carry_out` is called."""

    what: str
    size: int
    carry_out: Callable[[], None] = field(repr=False)


def delete_run(store: Store, status: Status) -> None:
    # A kill between making a folder and writing to it leaves the folder empty.
    store.files.prune(paths_of(status).dataset)
    store.files.delete(_run_files(store, status))


def _run_files(store: Store, status: Status) -> dict[str, int]:
    """Return a run's files with their sizes, in an order that is safe to delete them in.

    The dataset's root goes first, so that nothing half-deleted opens, and the status last, so
    that what is left can still be found.
    """
    paths = paths_of(status)
    recorded = datasets.recorded_files(store.files, paths.dataset)
    is_ours = _ZARR_FILE.fullmatch if recorded is None else recorded.__contains__
    sizes = {
        path: info.size
        for path, info in store.files.walk(paths.dataset).items()
        if is_ours(_target_of(path).removeprefix(f"{paths.dataset}/"))
    }
    beside = store.files.list_folder(status.name).files
    for path in map(paths.file, (*_SIDE_FILES, "status")):
        if info := beside.get(path.rpartition("/")[2]):
            sizes[path] = info.size
    root = f"{paths.dataset}/{datasets.ROOT}"
    return dict(sorted(sizes.items(), key=lambda item: item[0] != root))


def removal(store: Store, status: Status, clear_up: ClearUp = lambda run: None) -> Deletion:
    if status.is_live:
        raise InputError(
            f"{status.label} is {status.state}. Stop it first: pipeline cancel {status.label}"
        )
    what, size = f"the {status.state} run {status.label}", sum(_run_files(store, status).values())

    def carry_out() -> None:
        if not status.has_dataset:
            clear_up(status)
        delete_run(store, status)

    return Deletion(what, size, carry_out)


def garbage(
    store: Store,
    may_go_on: Callable[[Status], bool] = lambda run: False,
    clear_up: ClearUp = lambda run: None,
) -> list[Deletion]:
    """Return what no run needs. Unfinished runs keep their work until they are removed."""
    # Listed before the runs are, so that no work of a run that starts meanwhile is among them.
    store_journal = Journal(store.files)
    objects = store_journal.objects()
    runs = store.runs()
    finished = {(run.name, run.digest) for run in runs if run.state == "finished"}
    superseded = [
        run
        for run in runs
        if (run.name, run.digest) in finished
        and run.state != "finished"
        and not (run.is_live or may_go_on(run))
    ]
    deletions = [removal(store, run, clear_up) for run in superseded]
    if leftovers := _leftovers(store, runs):
        deletions.append(_of_files(store, counted(len(leftovers), "half-written file"), leftovers))
    try:
        needed = _keys_of(store, (run for run in runs if run not in superseded))
    except StoreError as error:
        _log.warning(
            f"The journal is left alone, since it is not known what one run needs. {error}"
        )
        return deletions
    known = {run.label for run in runs}
    return deletions + _unneeded_work(store, store_journal, objects, needed, known)


def _unneeded_work(
    store: Store,
    store_journal: Journal,
    objects: dict[str, dict[str, int]],
    needed: set[str],
    known_runs: set[str],
) -> list[Deletion]:
    unneeded: set[str] = set()
    size, prefixes = 0, []
    for prefix, paths in objects.items():
        records = store_journal.merged(paths) or {}
        if extra := records.keys() - needed:
            unneeded |= extra
            size += sum(len(key) + len(records[key]) for key in extra)
            prefixes.append(prefix)

    def carry_out() -> None:
        newer = (run for run in store.runs() if run.label not in known_runs)
        dropped = unneeded - _keys_of(store, newer)
        # What can go without a write goes first, since the disk may be full.
        for paths in map(objects.__getitem__, prefixes):
            for path in list(paths):
                if (own := store_journal.merged([path])) and own.keys() <= dropped:
                    store.files.delete([path])
                    del paths[path]
        for prefix in prefixes:
            if (records := store_journal.merged(objects[prefix])) and records.keys() & dropped:
                kept = {key: record for key, record in records.items() if key not in dropped}
                store.create()
                store_journal.rewrite(prefix, objects[prefix], kept)

    deletions = []
    if unneeded:
        what = f"the journal's counts for {counted(len(unneeded), 'cell')} that no run has"
        deletions.append(Deletion(what, size, carry_out))
    sizes = {path: size for paths in objects.values() for path, size in paths.items()}
    if damaged := {path: sizes[path] for path in store_journal.damaged}:
        deletions.insert(
            0, _of_files(store, counted(len(damaged), "damaged journal object"), damaged)
        )
    return deletions


def _keys_of(store: Store, runs: Iterable[Status]) -> set[str]:
    from pipeline.store.zarr_files import journal_keys

    keys: set[str] = set()
    for run in runs:
        if run.has_dataset:
            keys.update(journal_keys(datasets.fetch(store.files, paths_of(run).dataset).sound()))
        elif run.is_live or store.files.exists(paths_of(run).file("outline")):
            keys.update(
                key for each in store.read_manifest(run).experiments for key in each.journal_keys()
            )
    return keys


def _leftovers(store: Store, runs: list[Status]) -> dict[str, int]:
    """Return the sizes of half-written files, and of side files that outlived their run."""
    in_use = {(run.name, run.id) for run in runs if run.state != "finished"}
    found = {}
    for folder in (*journal.FOLDERS, *store.names()):
        for name, info in store.files.list_folder(folder).files.items():
            target = _target_of(name)
            run_file = RUN_FILE.fullmatch(target)
            cut_off = target != name and bool(run_file or journal.OBJECT_NAME.fullmatch(target))
            outlived = (
                run_file is not None
                and run_file["kind"] in _SIDE_FILES
                and (folder, run_file["id"]) not in in_use
            )
            if (cut_off or outlived) and time.time() - info.modified > _SECONDS_UNTIL_ABANDONED:
                found[f"{folder}/{name}"] = info.size
    return found


def _target_of(path: str) -> str:
    match = _TEMPORARY.fullmatch(path)
    return match["target"] if match else path


def _of_files(store: Store, what: str, sizes: dict[str, int]) -> Deletion:
    return Deletion(what, sum(sizes.values()), lambda: store.files.delete(sizes))
