"""Kernels that look values up in small tables, such as the faces of dice."""

from numpy import uintp

from pipeline.kernels.arrays import Rows, rows_like
from pipeline.kernels.blocks import LANES
from pipeline.kernels.decorators import inline, kernel
from pipeline.kernels.lanes import like, load, store, where

_MOST_COMPARED = 32


def looked_up(tables: Rows, indices: Rows) -> Rows:
    """Return each index's entry in a row of `tables`.

    The rows of `indices` take the tables in turn, and come out grouped by table.
    """
    result = rows_like(indices, tables.dtype)
    (_compare if tables.shape[1] <= _MOST_COMPARED else _look_up)(tables, indices, result)
    return result


@kernel
def _compare(tables: Rows, indices: Rows, result: Rows) -> None:
    for row in range(result.shape[0]):
        table, source = _origin(tables, indices, row)
        for trial in range(0, indices.shape[1], LANES):
            index, value = load(indices, source, trial), like(result, tables[table, 0])
            for entry in range(1, tables.shape[1]):
                value = where(index == entry, tables[table, entry], value)
            store(result, row, trial, value)


@kernel
def _look_up(tables: Rows, indices: Rows, result: Rows) -> None:
    for row in range(result.shape[0]):
        table, source = _origin(tables, indices, row)
        for trial in range(indices.shape[1]):
            result[row, trial] = tables[table, uintp(indices[source, trial])]


@inline
def _origin(tables: Rows, indices: Rows, row: int) -> tuple[int, int]:
    """Return which table and which row of indices give this row of the result."""
    table, turn = divmod(row, indices.shape[0] // tables.shape[0])
    return table, turn * tables.shape[0] + table
