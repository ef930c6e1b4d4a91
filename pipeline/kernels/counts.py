"""Kernels that count: down each trial's column, and across trials into histograms."""

from typing import cast

import numpy as np
from numpy import uintp

from pipeline.kernels.arrays import Rows, new_rows, rows_like
from pipeline.kernels.blocks import LANES
from pipeline.kernels.decorators import inline, kernel
from pipeline.kernels.lanes import count_lanes, like, load, set_bits, store

_MOST_BYTES_COMPARED = 64
_TRIALS_IN_CACHE = 4096
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def equal_rows(first: Rows, second: Rows) -> Rows:
    """Return, for each trial, the number of rows in which the two arrays are equal."""
    counts = new_rows(1, first.shape[1], first.dtype)
    _count_equal(first, second, counts)
    return cast(Rows, counts[0])


def rows_in_place(values: Rows) -> Rows:
    """Return, for each trial, the number of rows that hold their own index."""
    counts = new_rows(1, values.shape[1], values.dtype)
    _count_in_place(values, counts)
    return cast(Rows, counts[0])


def plus_set_bits(counts: Rows, words: Rows) -> Rows:
    """Return a row of counts, each raised by the number of 1 bits in its trial's word."""
    result = rows_like(counts)
    _add_set_bits(counts, words, result)
    return result


@kernel
def add_contests(first: Rows, second: Rows, scores: Rows) -> None:
    """Add how many rows of `first` are higher to `scores[0]`, and how many lower to `scores[1]`."""
    for trial in range(0, first.shape[1], LANES):
        higher, lower = load(scores, 0, trial), load(scores, 1, trial)
        for row in range(first.shape[0]):
            a, b = load(first, row, trial), load(second, row, trial)
            higher, lower = higher + (a > b), lower + (a < b)
        store(scores, 0, trial, higher)
        store(scores, 1, trial, lower)


@inline
def _slot_of(slots: Rows, first: int, second: int) -> int:
    """Return the hash table's row for this pair of values, or the empty row where it belongs."""
    mixed = (uintp(first) * _GOLDEN_RATIO + uintp(second)) * _GOLDEN_RATIO
    mask = uintp(len(slots) - 1)
    slot = ((mixed ^ mixed >> uintp(32)) * _GOLDEN_RATIO) >> uintp(40) & mask
    while slots[slot, 2] and (slots[slot, 0] != first or slots[slot, 1] != second):
        slot = (slot + uintp(1)) & mask
    return slot  # type: ignore[return-value]


@kernel
def count_in_slots(first: Rows, second: Rows, slots: Rows, room: int) -> tuple[int, int]:
    """Count pairs of values in a hash table of rows (first, second, count), a power of 2 long.

    Stop before more than `room` new rows are filled. Return the trials counted and the room left.
    """
    for trial in range(len(first)):
        slot = _slot_of(slots, first[trial], second[trial])
        if not slots[slot, 2]:
            if not room:
                return trial, 0
            slots[slot, 0], slots[slot, 1] = first[trial], second[trial]
            room -= 1
        slots[slot, 2] += 1
    return len(first), room


@kernel
def move_to_slots(rows: Rows, slots: Rows) -> None:
    """Insert rows of (first, second, count) into an empty hash table."""
    for row in range(len(rows)):
        slot = _slot_of(slots, rows[row, 0], rows[row, 1])
        for column in range(3):
            slots[slot, column] = rows[row, column]


@kernel
def count_values(values: Rows, trials: int, low: int, counts: Rows) -> bool:
    """Add each row's first `trials` values to that row of `counts`, whose first bin is `low`.

    Return False, with the counts unfinished, if a value has no bin. Where few values occur, one
    vector pass for each value is faster than an increment for each trial.
    """
    for row in range(values.shape[0]):
        for start in range(0, trials, _TRIALS_IN_CACHE):
            stop = min(start + _TRIALS_IN_CACHE, trials)
            least = most = values[row, start]
            for trial in range(start, stop):
                least, most = (
                    min(least, values[row, uintp(trial)]),
                    max(most, values[row, uintp(trial)]),
                )
            if least < low or most >= low + counts.shape[1]:
                return False
            compared = start
            if (most - least) * values.itemsize < _MOST_BYTES_COMPARED:
                compared += (stop - start) // LANES * LANES
                for value in range(least, most + 1):
                    count = 0
                    for trial in range(start, compared, LANES):
                        count += count_lanes(load(values, row, trial) == value)
                    counts[row, value - low] += count
            for trial in range(compared, stop):
                counts[row, uintp(values[row, uintp(trial)] - low)] += 1
    return True


@kernel
def _count_equal(first: Rows, second: Rows, counts: Rows) -> None:
    for trial in range(0, first.shape[1], LANES):
        store(counts, 0, trial, like(counts, 0))
    for row in range(first.shape[0]):
        for trial in range(0, first.shape[1], LANES):
            is_equal = load(first, row, trial) == load(second, row, trial)
            store(counts, 0, trial, load(counts, 0, trial) + is_equal)


@kernel
def _count_in_place(values: Rows, counts: Rows) -> None:
    for trial in range(0, values.shape[1], LANES):
        store(counts, 0, trial, load(values, 0, trial) == 0)
    for row in range(1, values.shape[0]):
        for trial in range(0, values.shape[1], LANES):
            store(counts, 0, trial, load(counts, 0, trial) + (load(values, row, trial) == row))


@kernel
def _add_set_bits(counts: Rows, words: Rows, result: Rows) -> None:
    for trial in range(0, counts.shape[1], LANES):
        store(result, 0, trial, load(counts, 0, trial) + set_bits(load(words, 0, trial)))
