"""Moves each trial's cards to places of its own, which vector instructions cannot do.

These loops are scalar. They work on a copy of `LANES` trials at a time, which stays in the cache.
"""

from numpy import uintp

from pipeline.kernels.arrays import Rows, new_rows
from pipeline.kernels.blocks import LANES
from pipeline.kernels.compiling import inline, kernel
from pipeline.kernels.lanes import like, load, store


def gathered(values: Rows, rows: Rows) -> Rows:
    """`result[i, trial] = values[rows[i, trial], trial]`"""
    result = new_rows(*rows.shape, values.dtype)
    _gather(values, rows, _tile(values), result)
    return result


def scattered(values: Rows, rows: Rows) -> Rows:
    """`result[rows[i, trial], trial] = values[i, trial]`"""
    result = new_rows(*values.shape, values.dtype)
    _scatter(values, rows, _tile(values), result)
    return result


def inverted(rows: Rows) -> Rows:
    """`result[rows[i, trial], trial] = i`"""
    result = new_rows(*rows.shape, rows.dtype)
    _invert(rows, _tile(rows), result)
    return result


def swapped(values: Rows, first: Rows, second: Rows) -> Rows:
    """A copy in which, for each i in turn, rows `first[i, trial]` and `second[i, trial]` swap."""
    result = new_rows(*values.shape, values.dtype)
    _swap(values, first, second, _tile(values), result)
    return result


def first_broken(rows: Rows) -> int | None:
    """The first trial whose column, of values that are all row numbers, is no permutation."""
    trial = _find_repeat(rows, _tile(rows))
    return None if trial < 0 else trial


def _tile(values: Rows) -> Rows:
    return new_rows(len(values), LANES, values.dtype)


@inline
def _copy_lanes(source: Rows, source_trial: int, target: Rows, target_trial: int) -> None:
    for row in range(source.shape[0]):
        store(target, row, target_trial, load(source, row, source_trial))


@kernel
def _gather(values: Rows, rows: Rows, tile: Rows, result: Rows) -> None:
    for trial in range(0, rows.shape[1], LANES):
        _copy_lanes(values, trial, tile, 0)
        for i in range(rows.shape[0]):
            for lane in range(LANES):
                column = uintp(trial + lane)
                result[i, column] = tile[uintp(rows[i, column]), lane]


@kernel
def _scatter(values: Rows, rows: Rows, tile: Rows, result: Rows) -> None:
    for trial in range(0, rows.shape[1], LANES):
        for i in range(rows.shape[0]):
            for lane in range(LANES):
                column = uintp(trial + lane)
                tile[uintp(rows[i, column]), lane] = values[i, column]
        _copy_lanes(tile, 0, result, trial)


@kernel
def _invert(rows: Rows, tile: Rows, result: Rows) -> None:
    for trial in range(0, rows.shape[1], LANES):
        for i in range(rows.shape[0]):
            for lane in range(LANES):
                tile[uintp(rows[i, uintp(trial + lane)]), lane] = i
        _copy_lanes(tile, 0, result, trial)


@kernel
def _swap(values: Rows, first: Rows, second: Rows, tile: Rows, result: Rows) -> None:
    for trial in range(0, values.shape[1], LANES):
        _copy_lanes(values, trial, tile, 0)
        for i in range(first.shape[0]):
            for lane in range(LANES):
                column = uintp(trial + lane)
                a, b = uintp(first[i, column]), uintp(second[i, column])
                tile[a, lane], tile[b, lane] = tile[b, lane], tile[a, lane]
        _copy_lanes(tile, 0, result, trial)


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
