"""Sorts each trial's rolls with a network, which does the same to every lane and never branches.

Wires come in bundles of eight, each kept sorted. A network for n wires also sorts n such bundles
if a merge stands in for each comparison (Knuth, TAOCP 5.3.4, exercise 38). A merge fits in the
CPU's registers, and one compiled loop over a table of merges serves every deck size.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from pipeline.kernels.arrays import Rows, card_type, new_rows
from pipeline.kernels.blocks import LANES
from pipeline.kernels.compiling import inline, kernel
from pipeline.kernels.lanes import Vector, address, intrinsic, like, load, store

_BUNDLE = 8
_REGISTER_BITS = 256

Comparison = tuple[int, int]


def stable_order(rolls: Rows, sides: int, *, reverse_odd: bool = False) -> Rows:
    """For each trial, the rows in the order of their rolls, which are below `sides`.

    Rows that tie keep their order, or with `reverse_odd` reverse it if their roll is odd.
    """
    rows, trials = rolls.shape
    shift = (rows - 1).bit_length()
    key_type = np.promote_types(np.min_scalar_type((sides << shift) - 1), np.uint16)
    bundles = -(-rows // _BUNDLE)
    order = new_rows(rows, trials, card_type(rows))
    keys = new_rows(bundles * _BUNDLE, LANES, key_type)
    _sort(rolls, shift, reverse_odd, _merge_table(bundles), keys, order)
    return order


def sorting_network(wires: Sequence[int]) -> Iterator[Comparison]:
    """Batcher's odd-even merge sort."""
    if len(wires) > 1:
        half = (len(wires) + 1) // 2
        yield from sorting_network(wires[:half])
        yield from sorting_network(wires[half:])
        yield from _merging_network(wires[:half], wires[half:])


def _merging_network(upper: Sequence[int], lower: Sequence[int]) -> Iterator[Comparison]:
    """Merge two sorted runs, of any lengths, as if the first were padded with the smallest keys."""
    size = 1 << (max(len(upper), len(lower)) - 1).bit_length()
    wires = [None] * (size - len(upper)) + [*upper, *lower] + [None] * (size - len(lower))
    return ((a, b) for a, b in _odd_even_merge(wires) if a is not None and b is not None)


def _odd_even_merge(wires: Sequence[int | None]) -> Iterator[tuple[int | None, int | None]]:
    if len(wires) == 2:
        yield wires[0], wires[1]
    else:
        yield from _odd_even_merge(wires[::2])
        yield from _odd_even_merge(wires[1::2])
        yield from zip(wires[1:-1:2], wires[2::2], strict=True)


@functools.cache
def _merge_table(bundles: int) -> Rows:
    """The first wires of each two bundles to merge."""
    return np.array(list(sorting_network(range(bundles))), np.intp).reshape(-1, 2) * _BUNDLE


def _compare_in_registers(
    builder: Any, keys: Any, starts: Sequence[Any], network: Sequence[Comparison]
) -> None:
    """Run a network on the bundles at these addresses, one register's worth of lanes at a time."""
    width = _REGISTER_BITS // keys.dtype.bitwidth
    vector, parts = ir.VectorType(ir.IntType(keys.dtype.bitwidth), width), LANES // width
    bundles = [builder.bitcast(start, vector.as_pointer()) for start in starts]
    offsets = [ir.IntType(64)(wire * parts) for wire in range(_BUNDLE)]
    with cgutils.for_range(builder, ir.IntType(64)(parts)) as part:
        places = [
            builder.gep(bundle, [builder.add(offset, part.index)])
            for bundle in bundles
            for offset in offsets
        ]
        wires = [builder.load(place, align=1) for place in places]
        for i, j in network:
            a, b = wires[i], wires[j]
            in_order = builder.icmp_unsigned("<", a, b)
            wires[i], wires[j] = builder.select(in_order, a, b), builder.select(in_order, b, a)
        for wire, place in zip(wires, places, strict=True):
            builder.store(wire, place, align=1)


def _bundle_network(network: Iterator[Comparison]) -> Any:
    """The function `run(keys, first_wires)`, which runs a network on those bundles of `keys`."""
    comparisons = list(network)

    @intrinsic
    def run(_: Any, keys: Any, first_wires: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            place, zero = (
                types.void(keys, types.intp, types.intp),
                context.get_constant(types.intp, 0),
            )
            rows = cgutils.unpack_tuple(builder, arguments[1])
            starts = [address(context, builder, place, (arguments[0], row, zero)) for row in rows]
            _compare_in_registers(builder, keys, starts, comparisons)

        return types.void(keys, first_wires), generate

    return run


_sort_bundle = _bundle_network(sorting_network(range(_BUNDLE)))
_merge_bundles = _bundle_network(_merging_network(range(_BUNDLE), range(_BUNDLE, 2 * _BUNDLE)))


@inline
def _flip_odd(key: Vector, shift: int) -> Vector:
    return key ^ (key >> shift & 1) * ((1 << shift) - 1)


@kernel
def _sort(
    rolls: Rows, shift: int, reverse_odd: bool, merges: Rows, keys: Rows, order: Rows
) -> None:
    """A key is a roll followed by its row, so keys never tie and their low bits are the answer."""
    rows, low_bits = rolls.shape[0], (1 << shift) - 1
    for trial in range(0, rolls.shape[1], LANES):
        for row in range(rows):
            key = like(keys, load(rolls, row, trial)) << shift | row
            store(keys, row, 0, _flip_odd(key, shift) if reverse_odd else key)
        for row in range(rows, keys.shape[0]):
            store(keys, row, 0, like(keys, -1))
        for wire in range(0, keys.shape[0], _BUNDLE):
            _sort_bundle(keys, (wire,))
        for merge in range(merges.shape[0]):
            _merge_bundles(keys, (merges[merge, 0], merges[merge, 1]))
        for row in range(rows):
            key = load(keys, row, 0)
            store(order, row, trial, (_flip_odd(key, shift) if reverse_odd else key) & low_bits)
