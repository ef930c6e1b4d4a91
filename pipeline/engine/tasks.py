"""A worker's job: play some ranges of trials, and return their counts as journal records."""

import bisect
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pipeline.components.simulation import Simulation
from pipeline.errors import PipelineError
from pipeline.kernels.blocks import BLOCK
from pipeline.store.entries import Entry, aligned_spans, pack_record, pack_tally, tidy

_SECONDS_BETWEEN_LOOKS_AT_THE_CLOCK = 0.05


@dataclass(frozen=True, slots=True)
class Piece:
    """Trials `start` to `stop` of a cell, on the way to `goal` trials in all."""

    key: str
    simulation: Simulation
    start: int
    stop: int
    goal: int


@dataclass(frozen=True)
class Task:
    """Pieces to play in order. If they take far longer than expected, the rest is handed back.

    The clock decides only who plays a block, never what the block holds.
    """

    pieces: Sequence[Piece]
    expected_seconds: float
    most_seconds: float


@dataclass(frozen=True, slots=True)
class Played:
    """`record` holds the piece's trials up to `reached`. `failure` says why it cannot go on."""

    reached: int
    record: bytes
    seconds: float
    failure: str | None = None


def play(task: Task, should_stop: Callable[[], bool] = lambda: False) -> list[Played]:
    """The results of the task's first pieces; of at least one."""
    deadline = time.monotonic() + task.most_seconds

    def is_time_up() -> bool:
        return time.monotonic() > deadline or should_stop()

    results = []
    for piece in task.pieces:
        results.append(_play_piece(piece, is_time_up))
        if is_time_up():
            break
    return results


def _play_piece(piece: Piece, is_time_up: Callable[[], bool]) -> Played:
    tiles = list(aligned_spans(0, piece.goal))
    entries: list[Entry] = []
    reached, stride, failure = piece.start, BLOCK, None
    began = time.perf_counter()
    while reached < piece.stop and not (entries and is_time_up()):
        start, stop = next(aligned_spans(reached, min(reached + stride, piece.stop)))
        stride_began = time.perf_counter()
        try:
            counts = pack_tally(piece.simulation.tally(start, stop))
        except Exception as error:  # One cell's fault must not cost the other cells their work.
            failure = str(error) if isinstance(error, PipelineError) else repr(error)
            break
        if time.perf_counter() - stride_began < _SECONDS_BETWEEN_LOOKS_AT_THE_CLOCK:
            stride = max(stride, 2 * (stop - start) // BLOCK * BLOCK)
        tile_start, tile_stop = tiles[bisect.bisect(tiles, start, key=lambda tile: tile[0]) - 1]
        entries.append(Entry(start, stop, tile_stop - tile_start, counts))
        reached = stop
    return Played(reached, tidy(pack_record(entries)), time.perf_counter() - began, failure)
