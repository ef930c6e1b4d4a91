"""A worker's job: play some ranges of trials, and return their counts as journal records."""

import contextlib
import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from pipeline.kernels.blocks import BLOCK
from pipeline.simulation.faults import GroupError, TrialError
from pipeline.simulation.groups import PairedGroup
from pipeline.simulation.runners.batches import CellTrials, tally_stacked
from pipeline.simulation.setting import Setting
from pipeline.simulation.simulation import Simulation
from pipeline.store.entries import Entry, PackedRecord, aligned_spans, pack_record, tidy
from pipeline.store.packed_tallies import pack_tally
from pipeline.util.errors import ClusterError, PipelineError

_SECONDS_BETWEEN_LOOKS_AT_THE_CLOCK = 0.05


class TrialRange(NamedTuple):
    """Trials `start` to `stop` of a cell or a paired group, on the way to `goal` trials in all."""

    key: str
    simulation: Simulation | PairedGroup
    start: int
    stop: int
    goal: int

    @property
    def blocks(self) -> int:
        return -(-(self.stop - self.start) // BLOCK)


@dataclass(frozen=True, eq=False)
class Task:
    """Pieces to play in order. If they take far longer than expected, the rest is handed back.

    The clock decides only who plays a block, never what the block holds. A plug-in that spends
    more than `patience` seconds on one block is stopped, and that block is handed back too.
    """

    pieces: Sequence[TrialRange]
    expected_seconds: float
    most_seconds: float
    patience: float = math.inf

    @cached_property
    def has_plugins(self) -> bool:
        return any(piece.simulation.plugins for piece in self.pieces)

    def check_revisions(self) -> None:
        """Raise if unpickling, which makes each key from this process's revisions, changed one."""
        if any(piece.simulation.key != piece.key for piece in self.pieces):
            raise ClusterError("the worker has other revisions of the game or its shuffles")


class RangeResult(NamedTuple):
    """`record` holds the piece's trials up to `reached`. `failure` says why it cannot go on."""

    reached: int
    record: PackedRecord
    seconds: float
    failure: str | None = None
    failed_trial: int | None = None
    failed_key: str | None = None
    """Which of a group's cells failed."""
    crash: str | None = None
    """How its process ended at `reached`. Whether the cell is to blame, only another try tells."""
    is_stuck: bool = False
    """Whether the task's patience ran out at `reached`."""


class PartialResult(NamedTuple):
    """More trials of the piece with this number, or its failure; neither as the piece begins."""

    number: int
    reached: int
    entry: Entry | None = None
    seconds: float = 0
    failure: tuple[str, int | None, str | None] | None = None


def play(task: Task, should_stop: Callable[[], bool] = lambda: False) -> list[RangeResult]:
    """The results of the task's first pieces; of at least one."""
    return results_of(strides(task, should_stop))


def strides(task: Task, should_stop: Callable[[], bool] = lambda: False) -> Iterator[PartialResult]:
    deadline = time.monotonic() + task.most_seconds
    for _, alike in itertools.groupby(enumerate(task.pieces), lambda each: _likeness(each[1])):
        for stride in _alike_strides(deque(alike)):
            yield stride
            if (stride.entry or stride.failure) and (time.monotonic() > deadline or should_stop()):
                return


def results_of(every: Iterable[PartialResult]) -> list[RangeResult]:
    results = []
    for _, of_a_piece in itertools.groupby(every, attrgetter("number")):
        own = list(of_a_piece)
        record = pack_record([stride.entry for stride in own if stride.entry])
        seconds = sum([stride.seconds for stride in own])
        last = own[-1]
        tidied = tidy(record) if sum([bool(stride.entry) for stride in own]) > 1 else record
        results.append(RangeResult(last.reached, tidied, seconds, *(last.failure or ())))
    return results


def _setting_of(piece: TrialRange) -> Setting | None:
    return piece.simulation.setting if isinstance(piece.simulation, Simulation) else None


def _likeness(piece: TrialRange) -> Hashable:
    """Text, since a plug-in's parameters need not be comparable."""
    return (setting := _setting_of(piece)) and setting.fingerprint


def _alike_strides(pieces: deque[tuple[int, TrialRange]]) -> Iterator[PartialResult]:
    """Of pieces with one setting. Small ones are stacked, more and more if it is quick."""
    setting, first = _setting_of(pieces[0][1]), pieces[0][1].simulation
    room, are_many = 0, len(pieces) > 1
    most = first.runner.blocks_in_a_stack if isinstance(first, Simulation) and are_many else 0
    while pieces:
        stack, began = [pieces.popleft()], time.perf_counter()
        blocks = stack[0][1].blocks
        while pieces and blocks + pieces[0][1].blocks <= room:
            blocks += pieces[0][1].blocks
            stack.append(pieces.popleft())
        stacked = _stack_strides(setting, stack) if setting and len(stack) > 1 else None
        yield from stacked or (stride for each in stack for stride in _piece_strides(*each))
        if time.perf_counter() - began < _SECONDS_BETWEEN_LOOKS_AT_THE_CLOCK:
            room = min(max(room, 2 * blocks), most)


def _stack_strides(
    setting: Setting, stack: list[tuple[int, TrialRange]]
) -> list[PartialResult] | None:
    """None if it fails. Played alone, the pieces then show which is at fault."""
    parts = [
        (number, piece.goal, CellTrials(piece.key, *span))
        for number, piece in stack
        for span in aligned_spans(piece.start, piece.stop)
    ]
    began = time.perf_counter()
    try:
        counts = list(map(pack_tally, tally_stacked(setting, [span for _, _, span in parts])))
    except Exception:
        return None
    seconds = (time.perf_counter() - began) / len(parts)
    return [
        PartialResult(number, stop, Entry(start, stop, _tile(start, goal), own), seconds)
        for (number, goal, (_, start, stop)), own in zip(parts, counts, strict=True)
    ]


def _piece_strides(number: int, piece: TrialRange) -> Iterator[PartialResult]:
    yield PartialResult(number, piece.start)
    setting = _setting_of(piece)
    reached, length, coarse = piece.start, BLOCK, False
    with contextlib.suppress(PipelineError):  # A plug-in that cannot say will fail below too.
        if setting and (coarse := setting.is_bulky):
            length *= setting.least_blocks
    while reached < piece.stop:
        start, stop = next(aligned_spans(reached, min(reached + length, piece.stop), coarse=coarse))
        began = time.perf_counter()
        try:
            counts = pack_tally(piece.simulation.tally(start, stop))
        except Exception as error:  # One cell's fault must not cost the other cells their work.
            failure = str(error) if isinstance(error, PipelineError) else repr(error)
            trial = error.trial if isinstance(error, TrialError | GroupError) else None
            key = error.key if isinstance(error, GroupError) else None
            yield PartialResult(number, reached, failure=(failure, trial, key))
            return
        if (seconds := time.perf_counter() - began) < _SECONDS_BETWEEN_LOOKS_AT_THE_CLOCK:
            length = max(length, 2 * (stop - start) // BLOCK * BLOCK)
        reached = stop
        tile = _tile(start, piece.goal, coarse=coarse)
        yield PartialResult(number, stop, Entry(start, stop, tile, counts), seconds)


def _tile(trial: int, goal: int, *, coarse: bool = False) -> int:
    """The length of the aligned span that this trial lies in, on the way to that goal."""
    spans = aligned_spans(0, goal, coarse=coarse)
    return next(stop - start for start, stop in spans if trial < stop)
