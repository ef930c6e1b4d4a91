"""Joins kernels into one sequence that can be run again and again, on arrays that stay in cache.

While a `Recording` is open, `new_rows` gives placeholders, and a kernel is noted instead of run.
So the code of a shuffle or a game is written once, and serves both ways. Code that looks at a
placeholder's values cannot be repeated without Python, and raises `NotRecordableError`.
"""

import contextlib
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

_MOST_CALLS = 5000
_LAYOUT = ("shape", "ndim", "dtype", "itemsize", "flags")


class NotRecordableError(Exception):
    """The code does something besides calling kernels, or calls too many."""


class _Lease:
    """Once no placeholder refers to it, its memory may serve another array."""


class Placeholder(NDArrayOperatorsMixin):
    """An array that has no values yet. It can be viewed, but not read or written."""

    def __init__(self, array: NDArray[Any], lease: _Lease) -> None:
        self.array, self._lease = array, lease

    def __len__(self) -> int:
        return len(self.array)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.array, name) if name in _LAYOUT else self._refuse()

    def __getitem__(self, rows: object) -> "Placeholder":
        if not (isinstance(rows, slice) or (isinstance(rows, int) and self.array.ndim > 1)):
            self._refuse()
        return Placeholder(self.array[rows], self._lease)

    def view(self, dtype: Any) -> "Placeholder":
        return Placeholder(self.array.view(dtype), self._lease)

    def reshape(self, *shape: int) -> "Placeholder":
        if not self.array.flags.c_contiguous:
            self._refuse()
        return Placeholder(self.array.reshape(shape), self._lease)

    def _refuse(self, *arguments: object, **options: object) -> NoReturn:
        raise NotRecordableError

    __array__ = __array_ufunc__ = __array_function__ = __setitem__ = __bool__ = _refuse


class Recording:
    def __init__(self) -> None:
        self._calls: list[Callable[[], object]] = []
        self._free: dict[int, list[NDArray[np.uint8]]] = defaultdict(list)

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        token = current.set(self)
        try:
            yield
        finally:
            current.reset(token)

    def run(self) -> None:
        for call in self._calls:
            call()

    def placeholder(self, size: int, allocate: Callable[[int], NDArray[np.uint8]]) -> Placeholder:
        """For that many bytes: those that were given up last, since the cache still holds them."""
        free, lease = self._free[size], _Lease()
        memory = free.pop() if free else allocate(size)
        weakref.finalize(lease, free.append, memory)
        return Placeholder(memory, lease)

    def note(self, kernel: Callable[..., object], arguments: tuple[object, ...]) -> None:
        # An array that is no placeholder must be constant: Python could not see a change to it.
        has_variable = any(isinstance(a, np.ndarray) and a.flags.writeable for a in arguments)
        if has_variable or len(self._calls) == _MOST_CALLS:
            raise NotRecordableError
        given = (a.array.view() if isinstance(a, Placeholder) else a for a in arguments)
        self._calls.append(partial(kernel, *given))


current: ContextVar[Recording | None] = ContextVar("recording", default=None)
