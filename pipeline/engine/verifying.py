"""Simulating a stored run again, to see that its counts are the ones its config gives."""

import dataclasses
import random
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import xarray as xr

from pipeline.config.model import Cell, Config, Experiment
from pipeline.engine.driver import Driver, Keeper
from pipeline.engine.ledger import Ledger, describe_cell
from pipeline.engine.observer import Observer
from pipeline.engine.pool import PoolFactory
from pipeline.kernels.blocks import BLOCK
from pipeline.stats.trials import Trials
from pipeline.store.datasets import Fetched
from pipeline.store.encoding import decode
from pipeline.store.entries import (
    Entry,
    add_tallies,
    cover,
    pack_tally,
    unpack_record,
    unpack_tally,
)
from pipeline.store.journal import Journal
from pipeline.store.samples import observable_samples


@dataclass(frozen=True)
class Claim:
    """That `cell`, as it is set to be played, comes to this many trials and these counts."""

    experiment: Experiment
    cell: Cell
    trials: int
    counts: bytes


@dataclass(frozen=True)
class Verdict:
    trials: int
    differing: list[str]


def claims_of(config: Config, fetched: Fetched) -> list[Claim]:
    """A damaged dataset is read as far as it can be, so that the cells it misstates are named."""
    try:
        tree = decode(fetched.contents, fetched.location)
        return [
            claim
            for experiment in config.experiments
            for claim in _experiment_claims(experiment, tree[experiment.name].to_dataset())
        ]
    except Exception:
        fetched.sound()
        raise


def sampled(claims: list[Claim], size: int | Fraction, journal: Journal | None) -> list[Claim]:
    """`size` random cells, or random cells that make up that fraction of the trials.

    A cell too long for what is left of the fraction is cut to its first trials, if the journal
    has counts for those that are part of the published ones.
    """
    claims = random.sample(claims, len(claims))
    if isinstance(size, int):
        return claims[:size]
    room = size * sum(claim.trials for claim in claims)
    for count, claim in enumerate(claims):
        if claim.trials >= room:
            stored = journal.read([claim.cell.simulation.key]) if journal else ()
            entries = [entry for _, record in stored for entry in unpack_record(record)]
            return [*claims[:count], _first_trials(claim, int(room), entries)]
        room -= claim.trials
    return claims


def check_claims(
    config: Config, claims: list[Claim], start_pool: PoolFactory, observer: Observer
) -> Verdict:
    groups: dict[str, list[Claim]] = {experiment.name: [] for experiment in config.experiments}
    for claim in sorted(claims, key=lambda claim: claim.cell.index):
        groups[claim.experiment.name].append(claim)
    experiments = [
        dataclasses.replace(each, cells=tuple(claim.cell for claim in groups[each.name]))
        for each in config.experiments
    ]
    ledger = Ledger(experiments, config.confidence)
    if gaps := ledger.load((key, b"") for key in list(ledger.streams)):
        with start_pool() as pool:
            Driver(ledger, pool, Keeper(), observer).run(gaps)
    differing = [
        describe_cell(claim.experiment, claim.cell)
        for group, results in zip(groups.values(), ledger.results(), strict=True)
        for claim, result in zip(group, results, strict=True)
        if claim.trials != result.trials or not _are_equal(claim.counts, result.counts)
    ]
    return Verdict(ledger.trials_done, differing)


def _experiment_claims(experiment: Experiment, dataset: xr.Dataset) -> Iterator[Claim]:
    histograms = {
        (name, place): counts
        for name in dataset.attrs["observables"]
        for sample in observable_samples(dataset, name)
        for place, counts in zip(sample.cells.tolist(), sample.counts, strict=True)
    }
    trials = dataset["trials"].to_numpy()
    for cell in experiment.cells:
        place = int(np.ravel_multi_index(cell.index, trials.shape)) if cell.index else 0
        parts = [histograms.get((name, place), ()) for name in cell.simulation.observables]
        tally = np.concatenate([np.ravel(part) for part in parts])
        yield Claim(experiment, cell, int(trials[cell.index]), pack_tally(tally))


def _first_trials(claim: Claim, most: int, entries: list[Entry]) -> Claim:
    trials = BLOCK << max(0, (most // BLOCK).bit_length() - 1)
    whole, gaps = cover(entries, claim.trials)
    if trials >= claim.trials or gaps or not _are_equal(claim.counts, add_tallies(whole)):
        return claim
    first, gaps = cover(whole, trials)
    cell = dataclasses.replace(claim.cell, trials=Trials(trials))
    return claim if gaps else Claim(claim.experiment, cell, trials, add_tallies(first))


def _are_equal(stored: bytes, played: bytes) -> bool:
    if not played:
        return not unpack_tally(stored).any()
    return np.array_equal(unpack_tally(stored), unpack_tally(played))
