"""Cuts a grid into parts, so that a huge dataset is never in memory whole."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from numpy.typing import NDArray

MOST_VALUES_PER_CHUNK = 1 << 19


class Slab(NamedTuple):
    """Cells that follow each other in C order, by their place in the grid and by flat index."""

    where: tuple[slice, ...]
    cells: range

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(part.stop - part.start for part in self.where)


def chunk_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return an array's chunks: whole trailing axes, and what fits of the axis before them."""
    chunks: list[int] = []
    room = MOST_VALUES_PER_CHUNK
    for length in reversed(shape):
        chunks.insert(0, max(1, min(room, length)))
        room //= length
    return tuple(chunks)


def slabs(grid: tuple[int, ...], per_cell: tuple[int, ...]) -> Iterator[Slab]:
    """Yield the cells of each chunk of an array that has the shape `per_cell` in every cell."""
    axes = [
        [slice(start, min(start + step, length)) for start in range(0, length, step)]
        for length, step in zip(grid, chunk_shape(grid + per_cell), strict=False)
    ]
    first = 0
    for index in itertools.product(*axes):
        size = math.prod(part.stop - part.start for part in index)
        yield Slab(index, range(first, first + size))
        first += size


class Variable(NamedTuple):
    """An array, or with `where` the part of an array of the shape `whole` that lies there."""

    name: str
    dimensions: tuple[str, ...]
    values: NDArray[Any]
    where: tuple[slice, ...] = ()
    whole: tuple[int, ...] | None = None
