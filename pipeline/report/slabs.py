"""An experiment's samples, read a slab of cells at a time so that memory stays small."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from pipeline.store.samples import Sample

_Sample = TypeVar("_Sample", bound=Sample)

_MOST_BINS = 1 << 20


def samples_in_slabs(
    read: Callable[[xr.Dataset, str], Iterator[_Sample]],
    dataset: xr.Dataset,
    name: str,
    wanted: NDArray[np.intp],
) -> Iterator[_Sample]:
    """What `read(dataset, name)` gives, but only for the slabs that hold a `wanted` cell."""
    is_wanted = np.zeros(dataset["trials"].size, bool)
    is_wanted[wanted] = True
    first = 0
    for slab in _slabs(dataset):
        stop = first + slab["trials"].size
        if is_wanted[first:stop].any():
            yield from (replace(each, cells=each.cells + first) for each in read(slab, name))
        first = stop


def _slabs(dataset: xr.Dataset) -> Iterator[xr.Dataset]:
    """Parts that follow each other in C order: whole trailing axes, and a slice of the next."""
    grid = dataset["trials"]
    bins = max(variable.size for variable in dataset.variables.values()) // grid.size
    most_cells = max(1, _MOST_BINS // bins)
    if grid.size <= most_cells:
        yield dataset
        return
    axis = next(k for k in range(grid.ndim) if math.prod(grid.shape[k + 1 :]) <= most_cells)
    step = most_cells // math.prod(grid.shape[axis + 1 :])
    for outer in np.ndindex(grid.shape[:axis]):
        for start in range(0, grid.shape[axis], step):
            parts = [*(slice(place, place + 1) for place in outer), slice(start, start + step)]
            yield dataset.isel(dict(zip(grid.dims, parts, strict=False)))
