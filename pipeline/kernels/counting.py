"""Counts down each trial's column, and across trials into histograms."""

import numpy as np
from numpy import uintp

from pipeline.kernels.arrays import Rows, new_rows
from pipeline.kernels.blocks import LANES
from pipeline.kernels.compiling import kernel
from pipeline.kernels.lanes import count_lanes, like, load, store

_MOST_BYTES_COMPARED = 32


def count_values(values: Rows, trials: int, low: int, counts: Rows) -> bool:
    """Add each row's first `trials` values to that row of `counts`, whose first bin is `low`.

    Gives False, and leaves the counts unfinished, if a value has no bin.
    """
    width, limits = counts.shape[1], np.iinfo(values.dtype)
    fits = limits.min <= low and low + width - 1 <= limits.max
    if trials % LANES or width * values.itemsize > _MOST_BYTES_COMPARED or not fits:
        return _count(values, trials, low, counts)
    before = counts.sum()
    _count_by_comparing(values, trials, low, counts)
    return bool(counts.sum() - before == len(values) * trials)


def descents(values: Rows, groups: int) -> Rows:
    """In each of that many equal groups of rows, how many are less than the row before."""
    result = new_rows(groups, values.shape[1], values.dtype)
    _count_descents(values, result)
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


@kernel
def _count(values: Rows, trials: int, low: int, counts: Rows) -> bool:
    for row in range(values.shape[0]):
        for trial in range(trials):
            place = uintp(values[row, trial] - low)
            if place >= uintp(counts.shape[1]):
                return False
            counts[row, place] += 1
    return True


@kernel
def _count_by_comparing(values: Rows, trials: int, low: int, counts: Rows) -> None:
    """For a narrow range, a pass of all lanes for each value beats an increment for each trial."""
    for row in range(values.shape[0]):
        for place in range(counts.shape[1]):
            value, count = like(values, low + place), 0
            for trial in range(0, trials, LANES):
                count += count_lanes(load(values, row, trial) == value)
            counts[row, place] += count


@kernel
def _count_descents(values: Rows, result: Rows) -> None:
    length = values.shape[0] // result.shape[0]
    for group in range(result.shape[0]):
        first = group * length
        for trial in range(0, values.shape[1], LANES):
            count = like(result, 0)
            for row in range(first + 1, first + length):
                count = count + (load(values, row, trial) < load(values, row - 1, trial))
            store(result, group, trial, count)
