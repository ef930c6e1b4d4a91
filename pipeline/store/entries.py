"""Journal entries: the tallies of runs of trials, and how they are fitted together.

An entry covers an aligned power-of-two run of blocks, or the first trials of one block, so any
two entries are nested or disjoint.
"""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, NewType

from pipeline.kernels.blocks import BLOCK
from pipeline.store.packed_tallies import PackedTally, add_packed, is_dense, pack_parts, parts_of

Span = tuple[int, int]
"""Trials from a start up to, but not including, a stop."""

PackedRecord = NewType("PackedRecord", bytes)
"""Any number of one cell key's entries, end to end."""

NO_RECORD = PackedRecord(b"")

_HEADER = struct.Struct("<qqqI")


class Entry(NamedTuple):
    """The tally of trials `start` to `stop`, which lie in a span of `tile` trials.

    That span is one of the `aligned_spans` of the run that asked for these trials. Entries are
    merged up to their tile and no further, so the trial count of every run that was ever made
    can still be put together exactly.
    """

    start: int
    stop: int
    tile: int
    counts: PackedTally


def add_tallies(entries: list[Entry]) -> PackedTally:
    """Return the packed sum of the entries' tallies, which is empty if there are none."""
    return add_packed([entry.counts for entry in entries])


def pack_record(entries: Iterable[Entry]) -> PackedRecord:
    parts = (_HEADER.pack(*span, len(counts)) + counts for *span, counts in entries)
    return PackedRecord(b"".join(parts))


def joined(records: Iterable[PackedRecord]) -> PackedRecord:
    return PackedRecord(b"".join(records))


def unpack_record(record: PackedRecord) -> list[Entry]:
    entries, offset = [], 0
    while offset < len(record):
        start, stop, tile, length = _HEADER.unpack_from(record, offset)
        offset += _HEADER.size + length
        entries.append(Entry(start, stop, tile, PackedTally(record[offset - length : offset])))
    return entries


def aligned_spans(start: int, stop: int, *, coarse: bool = False) -> Iterator[Span]:
    """Split trials into the fewest spans that entries may cover. `start` begins a block.

    From 0 these are blocks [0,1), [1,2), [2,4), ..., which keeps every 2^j-block prefix at hand.
    If `coarse`, those are one span.
    """
    while start < stop:
        length = start & -start or (max(1 << stop.bit_length(), BLOCK) if coarse else BLOCK)
        while length > BLOCK and start + length > stop:
            length //= 2
        yield start, min(start + length, stop)
        start += length


def cover(entries: Iterable[Entry], trials: int, start: int = 0) -> tuple[list[Entry], list[Span]]:
    """Return the largest entries that fit side by side in `start` to `trials`, and the gaps."""
    used: list[Entry] = []
    gaps: list[Span] = []
    reached = start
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


def tidy(record: PackedRecord) -> PackedRecord:
    """Return an equal record with fewer entries: no repeats, and halves joined within a tile."""
    if not record or _HEADER.size + _HEADER.unpack_from(record)[-1] == len(record):
        return record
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


def split_record(key: str, record: PackedRecord) -> dict[str, PackedRecord]:
    """Split a group's record into one for each cell and pair. Any other record stays whole."""
    if is_dense(PackedTally(record[_HEADER.size : _HEADER.size + 1])):
        return {key: record}
    parts = defaultdict(list)
    for entry in unpack_record(record):
        for part, counts in parts_of(key, entry.counts).items():
            parts[part].append(entry._replace(counts=counts))
    return {part: pack_record(entries) for part, entries in parts.items()}


def group_record(parts: Mapping[str, PackedRecord]) -> PackedRecord:
    """Join records of a group's cells and pairs, over the trials that all of them have."""
    stored = {key: unpack_record(tidy(record)) for key, record in parts.items()}
    entries = []
    for start, stop, tile in {entry[:3] for own in stored.values() for entry in own}:
        covers = {key: cover(own, stop, start) for key, own in stored.items()}
        if not any(gaps for _, gaps in covers.values()):
            counts = pack_parts({key: add_tallies(used) for key, (used, _) in covers.items()})
            entries.append(Entry(start, stop, tile, counts))
    return pack_record(entries)


def trials_in(spans: Iterable[Span]) -> int:
    return sum([stop - start for start, stop in spans])


def _outermost_first(entry: Entry) -> tuple[int, int]:
    return entry.start, -entry.stop


def _are_halves(first: Entry, second: Entry) -> bool:
    whole = 2 * (first.stop - first.start)
    return (
        whole <= first.tile
        and first.start % whole == 0
        and (second.start, second.stop) == (first.stop, first.start + whole)
    )
