"""Journal entries: the tallies of runs of trials, and how they are fitted together.

An entry covers an aligned power-of-two run of blocks, or the first trials of one block, so any
two entries are nested or disjoint. A *record* is one cell's entries as bytes; records concatenate.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pipeline.kernels.blocks import BLOCK
from pipeline.stats.observables import Tally

Span = tuple[int, int]
"""Trials from a start up to, but not including, a stop."""

_HEADER = struct.Struct("<qqqI")


class Entry(NamedTuple):
    """`tile` is the length of the span, among those of the run that wanted it, that this is in.

    Entries are merged up to their tile and no further, so the trial count of every run that was
    ever made can still be put together exactly.
    """

    start: int
    stop: int
    tile: int
    counts: bytes


def pack_tally(tally: Tally) -> bytes:
    return zlib.compress(tally.astype("<i8", copy=False).tobytes(), 1)


def unpack_tally(counts: bytes) -> Tally:
    return np.frombuffer(zlib.decompress(counts), "<i8")


def add_tallies(entries: list[Entry]) -> bytes:
    """The packed sum of the entries' tallies; empty if there are none."""
    if len(entries) < 2:
        return entries[0].counts if entries else b""
    total = unpack_tally(entries[0].counts).copy()
    for entry in entries[1:]:
        total += unpack_tally(entry.counts)
    return pack_tally(total)


def pack_record(entries: Iterable[Entry]) -> bytes:
    return b"".join(
        _HEADER.pack(start, stop, tile, len(counts)) + counts
        for start, stop, tile, counts in entries
    )


def unpack_record(record: bytes) -> list[Entry]:
    entries, offset = [], 0
    while offset < len(record):
        start, stop, tile, length = _HEADER.unpack_from(record, offset)
        offset += _HEADER.size + length
        entries.append(Entry(start, stop, tile, record[offset - length : offset]))
    return entries


def aligned_spans(start: int, stop: int) -> Iterator[Span]:
    """Split trials into the fewest spans that entries may cover. `start` begins a block.

    From 0 these are blocks [0,1), [1,2), [2,4), ..., which keeps every 2^j-block prefix at hand.
    """
    while start < stop:
        length = start & -start or BLOCK
        while length > BLOCK and start + length > stop:
            length //= 2
        yield start, min(start + length, stop)
        start += length


def cover(entries: Iterable[Entry], trials: int) -> tuple[list[Entry], list[Span]]:
    """The largest entries that fit in the first `trials` without overlap, and the gaps left."""
    used: list[Entry] = []
    gaps: list[Span] = []
    reached = 0
    for entry in sorted(entries, key=_outermost_first):
        fits = entry.stop == trials or (entry.stop < trials and entry.stop % BLOCK == 0)
        if fits and entry.start >= reached:
            if entry.start > reached:
                gaps.append((reached, entry.start))
            used.append(entry)
            reached = entry.stop
    if reached < trials:
        gaps.append((reached, trials))
    return used, gaps


def tidy(record: bytes) -> bytes:
    """An equal record with fewer entries: repeats dropped, and halves joined within a tile."""
    by_tile: dict[int, list[Entry]] = {}
    for entry in sorted(unpack_record(record), key=_outermost_first):
        kept = by_tile.setdefault(entry.tile, [])
        if kept and entry.stop <= kept[-1].stop:
            continue
        while kept and _are_halves(kept[-1], entry):
            first = kept.pop()
            entry = entry._replace(start=first.start, counts=add_tallies([first, entry]))
        kept.append(entry)
    return pack_record(entry for kept in by_tile.values() for entry in kept)


def _outermost_first(entry: Entry) -> tuple[int, int]:
    return entry.start, -entry.stop


def _are_halves(first: Entry, second: Entry) -> bool:
    whole = 2 * (first.stop - first.start)
    return (
        whole <= first.tile
        and first.start % whole == 0
        and (second.start, second.stop) == (first.stop, first.start + whole)
    )
