"""Reading from small tables, and counting into them."""

from numpy import uintp

from pipeline.kernels.arrays import Rows, new_rows
from pipeline.kernels.blocks import LANES
from pipeline.kernels.compiling import kernel
from pipeline.kernels.lanes import like, load, store, where

_MOST_COMPARED = 32


def looked_up(tables: Rows, indices: Rows) -> Rows:
    """Each index's entry in a row of `tables`. The rows of `indices` take the tables in turn."""
    result = new_rows(*indices.shape, tables.dtype)
    (_compare if tables.shape[1] <= _MOST_COMPARED else _look_up)(tables, indices, result)
    return result


@kernel
def _compare(tables: Rows, indices: Rows, result: Rows) -> None:
    for row in range(indices.shape[0]):
        table = row % tables.shape[0]
        for trial in range(0, indices.shape[1], LANES):
            index, value = load(indices, row, trial), like(result, tables[table, 0])
            for entry in range(1, tables.shape[1]):
                value = where(index == entry, tables[table, entry], value)
            store(result, row, trial, value)


@kernel
def _look_up(tables: Rows, indices: Rows, result: Rows) -> None:
    for row in range(indices.shape[0]):
        table = row % tables.shape[0]
        for trial in range(indices.shape[1]):
            result[row, trial] = tables[table, uintp(indices[row, trial])]


@kernel
def count_values(values: Rows, trials: int, low: int, counts: Rows) -> bool:
    """Add each row's first `trials` values to that row of `counts`, whose first bin is `low`.

    Gives False as soon as a value has no bin.
    """
    width = uintp(counts.shape[1])
    for row in range(values.shape[0]):
        for trial in range(trials):
            place = uintp(values[row, trial] - low)
            if place >= width:
                return False
            counts[row, place] += 1
    return True
