"""Moves each trial's cards to places of its own, which vector instructions cannot do.

These loops are scalar. They work on a copy of `LANES` trials at a time, which stays in the cache.
"""

from numpy import uintp

from pipeline.kernels.arrays import Rows, new_rows, rows_like
from pipeline.kernels.blocks import LANES
from pipeline.kernels.compiling import inline, kernel
from pipeline.kernels.lanes import copy_lanes, like, store


def gathered(values: Rows, rows: Rows) -> Rows:
    """`result[i, trial] = values[rows[i, trial], trial]`"""
    result = rows_like(rows, values.dtype)
    _gather(values, rows, _tile(values), result)
    return result


def scattered(values: Rows, rows: Rows) -> Rows:
    """`result[rows[i, trial], trial] = values[i, trial]`"""
    result = rows_like(values)
    _scatter(values, rows, _tile(values), result)
    return result


def inverted(rows: Rows) -> Rows:
    """`result[rows[i, trial], trial] = i`"""
    result = rows_like(rows)
    _invert(rows, _tile(rows), result)
    return result


def swapped(values: Rows, first: Rows, second: Rows) -> Rows:
    """A copy in which, for each i in turn, rows `first[i, trial]` and `second[i, trial]` swap."""
    result = rows_like(values)
    _swap(values, first, second, _tile(values), result)
    return result


def first_broken(rows: Rows) -> int | None:
    """The first trial whose column, of values that are all row numbers, is no permutation."""
    trial = _find_repeat(rows, _tile(rows))
    return None if trial < 0 else trial


def _tile(values: Rows) -> Rows:
    return new_rows(len(values), LANES, values.dtype)


@inline
def _at(row: int, lane: int) -> uintp:
    """The index into a flat tile. Being unsigned, it is not tested for counting from the end."""
    return uintp(row * LANES + lane)


@kernel
def _gather(values: Rows, rows: Rows, tile: Rows, result: Rows) -> None:
    flat = tile.reshape(tile.size)
    for trial in range(0, rows.shape[1], LANES):
        copy_lanes(values, trial, tile, 0)
        for i in range(rows.shape[0]):
            for lane in range(LANES):
                column = uintp(trial + lane)
                result[i, column] = flat[_at(rows[i, column], lane)]


@kernel
def _scatter(values: Rows, rows: Rows, tile: Rows, result: Rows) -> None:
    flat = tile.reshape(tile.size)
    for trial in range(0, rows.shape[1], LANES):
        for i in range(rows.shape[0]):
            for lane in range(LANES):
                column = uintp(trial + lane)
                flat[_at(rows[i, column], lane)] = values[i, column]
        copy_lanes(tile, 0, result, trial)


@kernel
def _invert(rows: Rows, tile: Rows, result: Rows) -> None:
    flat = tile.reshape(tile.size)
    for trial in range(0, rows.shape[1], LANES):
        for i in range(rows.shape[0]):
            for lane in range(LANES):
                flat[_at(rows[i, uintp(trial + lane)], lane)] = i
        copy_lanes(tile, 0, result, trial)


@kernel
def _swap(values: Rows, first: Rows, second: Rows, tile: Rows, result: Rows) -> None:
    flat = tile.reshape(tile.size)
    for trial in range(0, values.shape[1], LANES):
        copy_lanes(values, trial, tile, 0)
        for i in range(first.shape[0]):
            for lane in range(LANES):
                column = uintp(trial + lane)
                a, b = _at(first[i, column], lane), _at(second[i, column], lane)
                flat[a], flat[b] = flat[b], flat[a]
        copy_lanes(tile, 0, result, trial)


@kernel
def _find_repeat(rows: Rows, seen: Rows) -> int:
    for trial in range(0, rows.shape[1], LANES):
        for i in range(rows.shape[0]):
            store(seen, i, 0, like(seen, 0))
        for i in range(rows.shape[0]):
            for lane in range(LANES):
                row = uintp(rows[i, uintp(trial + lane)])
                if seen[row, lane]:
                    return trial + lane
                seen[row, lane] = 1
    return -1
