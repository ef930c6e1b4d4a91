"""Simulating a stored run again, to see that its counts are the ones its config gives."""

import dataclasses
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import xarray as xr

from pipeline.config.model import Cell, Config, Experiment
from pipeline.engine.driver import Driver, WorkSink
from pipeline.engine.pool import PoolFactory
from pipeline.kernels.blocks import BLOCK
from pipeline.runs.open import RunReference, fetch_finished, journal_beside
from pipeline.runs.reuse import open_ledger
from pipeline.runs.stored_config import restore_config
from pipeline.stats.trials import Trials
from pipeline.store.datasets import Fetched
from pipeline.store.entries import Entry, add_tallies, cover, unpack_record
from pipeline.store.journal import Journal
from pipeline.store.manifest import CellResult
from pipeline.store.packed_tallies import NO_TALLY, PackedTally, pack_tally, unpack_tally
from pipeline.store.samples import cell_counts, flat
from pipeline.store.status import ProgressCallback
from pipeline.store.store import StoreLocation
from pipeline.store.sums import StoredPairs
from pipeline.store.zarr_files import decode
from pipeline.util.dataset_names import RULE_SET
from pipeline.util.errors import StoreError
from pipeline.util.text import counted


@dataclass(frozen=True)
class StoredCounts:
    """What a dataset says of one cell: that it has this many trials, with these counts."""

    experiment: Experiment
    cell: Cell
    trials: int
    counts: PackedTally
    pairs: Mapping[str, PackedTally] = dataclasses.field(default_factory=dict)

    def agrees_with(self, result: CellResult) -> bool:
        new_pairs = result.pairs or {}
        return (
            self.trials == result.trials
            and _are_equal(self.counts, result.counts)
            and all(_are_equal(counts, new_pairs[key]) for key, counts in self.pairs.items())
        )


@dataclass(frozen=True)
class Verification:
    """How much of a run was played again."""

    cells_checked: int
    cells: int
    trials: int

    def __str__(self) -> str:
        return f"{self.cells_checked:,} of {counted(self.cells, 'cell')}, {self.trials:,} trials"


class CountsDifferError(StoreError):
    """A run's stored counts are not those that its config gives. `cells` names where."""

    def __init__(self, message: str, cells: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.cells = list(cells)


def verify_run(
    reference: RunReference,
    location: StoreLocation,
    start_pool: PoolFactory,
    on_progress: ProgressCallback | None,
    *,
    sample: int | Fraction | None = None,
    trust_plugins: bool = False,
) -> Verification:
    """Play a run again, and raise if any count differs or its dataset is damaged.

    A `sample` limits that to a number of cells, or to a share of the trials.
    """
    fetched = fetch_finished(reference, location)
    config = restore_config(fetched.attributes, trust_plugins=trust_plugins)
    to_check = every = _stored_counts(config, fetched)
    if sample is not None:
        to_check = _sampled(every, sample, journal_beside(reference, location))
    trials, differing = _check(config, to_check, start_pool, on_progress)
    checked = Verification(len(to_check), len(every), trials)
    if differing:
        damage = f" {fetched.damage()}" if fetched.damaged else ""
        raise CountsDifferError(
            f"The counts of {counted(len(differing), 'cell')} differ, first {differing[0]} "
            f"(checked: {checked}).{damage}",
            differing,
        )
    fetched.sound()
    return checked


def _stored_counts(config: Config, fetched: Fetched) -> list[StoredCounts]:
    """Return what the dataset says of each cell.

    A damaged dataset is read as far as it can be, so that the cells it misstates are named.
    """
    try:
        tree = decode(fetched.contents, fetched.location)
        return [
            stored
            for experiment in config.experiments
            for stored in _stored_counts_of(experiment, tree[experiment.name].to_dataset())
        ]
    except Exception:
        fetched.sound()
        raise


def _sampled(
    to_check: list[StoredCounts], size: int | Fraction, journal: Journal | None
) -> list[StoredCounts]:
    """Return `size` random cells, or random cells that make up that fraction of the trials.

    A cell too long for what is left of the fraction is cut to its first trials, if the journal has
    counts for those that are part of the published ones.
    """
    to_check = [_on_its_own(stored) for stored in random.sample(to_check, len(to_check))]
    if isinstance(size, int):
        return to_check[:size]
    room = size * sum(stored.trials for stored in to_check)
    for count, stored in enumerate(to_check):
        if stored.trials >= room:
            records = journal.read([stored.cell.key]) if journal else ()
            entries = [entry for _, record in records for entry in unpack_record(record)]
            return [*to_check[:count], _first_trials(stored, int(room), entries)]
        room -= stored.trials
    return to_check


def _check(
    config: Config,
    to_check: list[StoredCounts],
    start_pool: PoolFactory,
    on_progress: ProgressCallback | None,
) -> tuple[int, list[str]]:
    """Play the cells again. Return the number of trials, and the names of the cells that differ."""
    groups: dict[str, list[StoredCounts]] = {
        experiment.name: [] for experiment in config.experiments
    }
    for stored in sorted(to_check, key=lambda stored: stored.cell.index):
        groups[stored.experiment.name].append(stored)
    experiments = [
        dataclasses.replace(
            each, cells=tuple(stored.cell for stored in groups[each.name]), search=None
        )
        for each in config.experiments
    ]
    ledger, gaps = open_ledger(dataclasses.replace(config, experiments=tuple(experiments)))
    if ledger.in_progress:
        with start_pool(config) as pool:
            Driver(experiments, ledger, pool, WorkSink(), on_progress).run(gaps)
    differing = [
        stored.experiment.describe(stored.cell)
        for group, results in zip(groups.values(), ledger.results(), strict=True)
        for stored, result in zip(group, results, strict=True)
        if not stored.agrees_with(result)
    ]
    return ledger.trials_done, differing


def _on_its_own(stored: StoredCounts) -> StoredCounts:
    """Fix a paired cell's trials: where it stops depends on cells that may not be checked."""
    if not stored.cell.group:
        return stored
    return dataclasses.replace(
        stored, cell=dataclasses.replace(stored.cell, trials=Trials(stored.trials))
    )


def _stored_counts_of(experiment: Experiment, dataset: xr.Dataset) -> Iterator[StoredCounts]:
    built, pairs = experiment.cells, StoredPairs(dataset)
    if experiment.search:
        built = tuple(
            map(experiment.cell_at, np.flatnonzero(flat(dataset, RULE_SET) >= 0).tolist())
        )
    places = experiment.places_of(built)
    by_place = cell_counts(dataset, np.array(places))
    cells = list(zip(built, map(by_place.get, places), strict=True))
    layouts = {cell.key: own.layout for cell, own in cells if own}
    for cell, own in cells:
        if own is None:
            yield StoredCounts(experiment, cell, 0, NO_TALLY)
            continue
        joint = {}
        for other in cell.group.cells if cell.group else ():
            if other > cell.key:
                both = {cell.key: own.layout, other: layouts.get(other, own.layout)}
                tally = pairs.tally(both, own.trials)
                joint[other] = NO_TALLY if tally is None else pack_tally(tally)
        yield StoredCounts(experiment, cell, own.trials, pack_tally(own.tally), joint)


def _first_trials(stored: StoredCounts, most: int, entries: list[Entry]) -> StoredCounts:
    """Cut a cell to at most `most` trials, if the journal's entries add up to its counts."""
    trials = BLOCK << max(0, (most // BLOCK).bit_length() - 1)
    whole, gaps = cover(entries, stored.trials)
    if trials >= stored.trials or gaps or not _are_equal(stored.counts, add_tallies(whole)):
        return stored
    first, gaps = cover(whole, trials)
    cell = dataclasses.replace(stored.cell, trials=Trials(trials))
    return stored if gaps else StoredCounts(stored.experiment, cell, trials, add_tallies(first))


def _are_equal(stored: PackedTally, new: PackedTally) -> bool:
    return unpack_tally(stored) == unpack_tally(new) if stored and new else stored == new
