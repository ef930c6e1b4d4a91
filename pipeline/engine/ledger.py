"""What each cell has, and what it still needs. Pure: no store, no clock and no cluster."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from pipeline.components.simulation import Simulation
from pipeline.config.model import Cell, Experiment
from pipeline.kernels.blocks import BLOCK
from pipeline.stats.metrics import Metric
from pipeline.stats.observables import Observable, tally_slices
from pipeline.stats.precision import is_precise
from pipeline.stats.trials import Trials
from pipeline.store.entries import add_tallies, cover, tidy, unpack_record, unpack_tally
from pipeline.store.outline import CellResult
from pipeline.store.status import Progress

_STREAMS_AT_ONCE = 1000
_UNTIDY_BYTES = 4096


@dataclass(slots=True)
class Wish:
    """A cell that is not finished. It is next looked at when it has `checkpoint` trials."""

    experiment: int
    place: int
    cell: Cell
    checkpoint: int


@dataclass(slots=True, eq=False)
class Stream:
    """The trials of one cell key. Cells that differ only in metrics or trial count share one.

    It works towards `goal`, the nearest of its wishes' checkpoints, and lacks `missing` of those.
    """

    simulation: Simulation
    experiment: int
    wishes: list[Wish] = field(default_factory=list)
    record: bytes = b""
    tidy_length: int = 0
    goal: int = 0
    missing: int = 0
    wanted: int = 0
    pace: float | None = None
    """Seconds for each card dealt, once it has been timed."""


Gap = tuple[Stream, int, int]
"""Trials of a stream, from a start to a stop, that have to be simulated."""


class Ledger:
    def __init__(self, experiments: Sequence[Experiment], confidence: float) -> None:
        self._experiments = experiments
        self._confidence = confidence
        self.streams: dict[str, Stream] = {}
        """The streams that are unfinished."""
        self._results: list[dict[int, CellResult]] = [{} for _ in experiments]
        self.trials_done = self.trials_wanted = self.cells_done = self._open_targets = 0
        self.cells = sum(len(experiment.cells) for experiment in experiments)
        for number, experiment in enumerate(experiments):
            for place, cell in enumerate(experiment.cells):
                most = cell.trials.maximum
                checkpoint = min(BLOCK, most) if cell.trials.has_target else most
                self._open_targets += cell.trials.has_target
                stream = Stream(cell.simulation, number)
                stream = self.streams.setdefault(cell.simulation.key, stream)
                stream.wishes.append(Wish(number, place, cell, checkpoint))

    def load(self, stored: Iterable[tuple[str, bytes]]) -> list[Gap]:
        """Take in the stored record of every key, and say what is needed first."""
        gaps: list[Gap] = []
        stored = iter(stored)
        while some := list(itertools.islice(stored, _STREAMS_AT_ONCE)):
            for key, record in some:
                self.streams[key].record = record
            gaps += self._advance([self.streams[key] for key, _ in some])
        return sorted(gaps, key=lambda gap: (gap[0].experiment, gap[0].wishes[0].place))

    def add(self, played: Iterable[tuple[Stream, bytes, int]]) -> list[Gap]:
        """Take in new records, each with its number of trials, and say what is needed next."""
        arrived = []
        for stream, record, trials in played:
            stream.record += record
            if len(stream.record) > 2 * stream.tidy_length + _UNTIDY_BYTES:
                stream.record = tidy(stream.record)
                stream.tidy_length = len(stream.record)
            stream.missing -= trials
            self.trials_done += trials
            if trials and not stream.missing:
                arrived.append(stream)
        return self._advance(arrived)

    def result(self, experiment: int, place: int) -> CellResult | None:
        return self._results[experiment].get(place)

    def results(self) -> list[list[CellResult]]:
        """Every cell's result, by experiment, once no stream is unfinished."""
        return [[each[place] for place in range(len(each))] for each in self._results]

    def progress(self) -> Progress:
        return Progress(
            trials=self.trials_done,
            trials_wanted=self.trials_wanted,
            cells_done=self.cells_done,
            cells=self.cells,
            is_open_ended=self._open_targets > 0,
        )

    def describe(self, stream: Stream) -> str:
        wish = stream.wishes[0]
        return describe_cell(self._experiments[wish.experiment], wish.cell)

    def _advance(self, streams: list[Stream]) -> list[Gap]:
        """Take each stream through as many checkpoints as its record reaches."""
        gaps: list[Gap] = []
        while streams:
            due: list[tuple[Wish, bytes]] = []
            for stream in streams:
                counts = self._aim(stream, gaps)
                if not stream.missing:
                    wishes = (wish for wish in stream.wishes if wish.checkpoint == stream.goal)
                    due += [(wish, counts) for wish in wishes]
            for (wish, counts), precise in zip(due, self._are_precise(due), strict=True):
                self._decide(wish, counts, precise)
            streams = [each for each in streams if not each.missing and self._goes_on(each)]
        return gaps

    def _aim(self, stream: Stream, gaps: list[Gap]) -> bytes:
        """Set the next goal, and give its tally if the record reaches it, or add to `gaps`."""
        checkpoints = [wish.checkpoint for wish in stream.wishes]
        self.trials_done -= stream.goal
        self.trials_wanted += max(checkpoints) - stream.wanted
        stream.goal, stream.wanted = min(checkpoints), max(checkpoints)
        used, spans = cover(unpack_record(stream.record), stream.goal)
        stream.missing = sum(stop - start for start, stop in spans)
        self.trials_done += stream.goal - stream.missing
        gaps += [(stream, start, stop) for start, stop in spans]
        return b"" if spans else add_tallies(used)

    def _are_precise(self, due: list[tuple[Wish, bytes]]) -> list[bool]:
        alike: dict[tuple[Trials, Metric, Observable], dict[int, np.ndarray]] = defaultdict(dict)
        for number, (wish, counts) in enumerate(due):
            trials, simulation = wish.cell.trials, wish.cell.simulation
            if trials.has_target and trials.metric and counts:
                metric, observables = simulation.metrics[trials.metric], simulation.observables
                histogram = unpack_tally(counts)[tally_slices(observables)[metric.observable]]
                alike[trials, metric, observables[metric.observable]][number] = histogram
        precise = np.zeros(len(due), np.bool_)
        for (trials, metric, observable), histograms in alike.items():
            rows = np.array(list(histograms.values()))
            precise[list(histograms)] = is_precise(
                trials, metric, observable, rows, confidence=self._confidence
            )
        return list(precise)

    def _decide(self, wish: Wish, counts: bytes, precise: bool) -> None:
        trials = wish.cell.trials
        if not precise and wish.checkpoint < trials.maximum:
            wish.checkpoint = min(2 * wish.checkpoint, trials.maximum)
            return
        reason = "precision" if precise else "max" if trials.has_target else "trials"
        self._results[wish.experiment][wish.place] = CellResult(wish.checkpoint, reason, counts)
        self.cells_done += 1
        self._open_targets -= trials.has_target

    def _goes_on(self, stream: Stream) -> bool:
        stream.wishes = [wish for wish in stream.wishes if wish.checkpoint > stream.goal]
        if not stream.wishes:
            del self.streams[stream.simulation.key]
        return bool(stream.wishes)


def describe_cell(experiment: Experiment, cell: Cell) -> str:
    labels = ", ".join(f"{name}={label}" for name, label in experiment.labels(cell).items())
    return f"{experiment.name} ({labels})" if labels else experiment.name
