"""The arrays that kernels work on: a row for each card or draw, a column for each trial."""

import ctypes
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from pipeline.kernels import recorder

Rows = NDArray[Any]
"""A C-contiguous array, as a rule `array[row, trial]` for a whole number of blocks of trials."""

_CACHE_LINE = 64


def new_rows(rows: int, columns: int, dtype: DTypeLike) -> Rows:
    """Return an unfilled array, aligned so that no vector straddles two cache lines."""
    size, recording = rows * columns * np.dtype(dtype).itemsize, recorder.current.get()
    memory: Any = recording.placeholder(size, _aligned) if recording else _aligned(size)
    return cast(Rows, memory.view(dtype).reshape(rows, columns))


def _aligned(size: int) -> NDArray[np.uint8]:
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    offset = -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) % _CACHE_LINE
    return memory[offset : offset + size]


def constant(values: ArrayLike, dtype: DTypeLike | None = None) -> Rows:
    """Return a read-only copy, which is the only array of Python's that a recording accepts."""
    given = np.asarray(values, dtype)
    array = _aligned(given.nbytes).view(given.dtype).reshape(given.shape)
    array[...] = given
    array.flags.writeable = False
    return array


def rows_like(model: Rows, dtype: DTypeLike | None = None) -> Rows:
    rows, columns = model.shape
    return new_rows(rows, columns, model.dtype if dtype is None else dtype)


def narrowest(largest: int) -> type[np.signedinteger[Any]]:
    """Return the smallest signed type that holds every integer from -largest to largest."""
    if largest < 1 << 15:
        return np.int8 if largest < 1 << 7 else np.int16
    return np.int32 if largest < 1 << 31 else np.int64


def card_type(deck_size: int) -> type[np.signedinteger[Any]]:
    """Return the type for cards and positions. The sum or difference of any two fits in it."""
    return narrowest(2 * deck_size - 1)
