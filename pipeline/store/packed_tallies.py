"""Tallies as bytes. The first byte tells the three forms apart."""

import functools
import operator
import zlib
from collections.abc import Collection, Mapping, Sequence
from typing import NewType

import msgpack
import numpy as np

from pipeline.stats.estimates import Counts
from pipeline.stats.tallies import Tally
from pipeline.util.limits import MAX_JOINT_VALUES

PackedTally = NewType("PackedTally", bytes)
"""A compressed tally, or a paired group's tallies by key; empty if there were no trials."""

NO_TALLY = PackedTally(b"")

# A dense tally is a bare zlib stream, which begins with neither of these.
_GENERAL, _GROUP = b"2", b"G"


def pack_tally(tally: Tally | Mapping[str, Tally]) -> PackedTally:
    if not isinstance(tally, Tally):
        return pack_parts({key: pack_tally(each) for key, each in tally.items()})
    if tally.is_dense:
        return PackedTally(zlib.compress(tally.dense.astype("<i8", copy=False).tobytes(), 1))
    limit = [] if tally.joint_limit == MAX_JOINT_VALUES else [tally.joint_limit]
    return PackedTally(_GENERAL + zlib.compress(msgpack.packb(tally.plain() + limit), 1))


def unpack_tally(counts: PackedTally) -> Tally:
    if is_dense(counts):
        return Tally(np.frombuffer(zlib.decompress(counts), "<i8"))
    dense, sparse, joint, products, *limit = msgpack.unpackb(zlib.decompress(counts[1:]))
    return Tally(
        np.frombuffer(dense, "<i8"),
        {name: _rows(columns, 2) for name, columns in sparse.items()},
        {name: None if columns is None else _rows(columns, 3) for name, columns in joint.items()},
        {name: int(total) for name, total in products.items()},
        *limit,
    )


def dense_parts(tallies: Collection[PackedTally], part: slice) -> Counts:
    """Return a row for each tally, with that part of its `dense` counts."""
    if not is_dense(next(iter(tallies))):
        return np.array([unpack_tally(each).dense[part] for each in tallies])
    start, stop = 8 * part.start, 8 * part.stop
    content = b"".join([zlib.decompress(each)[start:stop] for each in tallies])
    return np.frombuffer(content, "<i8").reshape(len(tallies), -1)


def is_dense(counts: PackedTally) -> bool:
    """Return whether this is one cell's tally, of nothing but histograms of closed ranges."""
    return counts[:1] not in (_GENERAL, _GROUP)


def pack_parts(parts: Mapping[str, PackedTally]) -> PackedTally:
    """Pack a group's tallies as one, to travel. Each is stored under its own key."""
    return PackedTally(_GROUP + msgpack.packb(parts))


def parts_of(key: str, counts: PackedTally) -> dict[str, PackedTally]:
    """Return a group's tallies by key, or else the one tally under `key`."""
    return msgpack.unpackb(counts[1:]) if counts[:1] == _GROUP else {key: counts}


def add_packed(tallies: Sequence[PackedTally]) -> PackedTally:
    if len(tallies) < 2:
        return tallies[0] if tallies else NO_TALLY
    if tallies[0][:1] == _GROUP:
        groups = [parts_of("", each) for each in tallies]
        return pack_parts({key: add_packed([each[key] for each in groups]) for key in groups[0]})
    return pack_tally(functools.reduce(operator.add, map(unpack_tally, tallies)))


def _rows(columns: bytes, width: int) -> Counts:
    return np.frombuffer(columns, "<i8").reshape(width, -1).T
