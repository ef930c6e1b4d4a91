"""Records a sequence of kernel calls, to repeat it on arrays that stay in the CPU's cache.

While a `Recording` is open, `new_rows` returns placeholders, and a kernel call is recorded instead
of run. So the code of a shuffle or a game is written once, and serves both ways. Code that reads a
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
    """A claim on some memory, which is free for reuse once no placeholder refers to the claim."""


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
    """The kernel calls made while it was open, which `run` repeats."""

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
        """Return a placeholder of `size` bytes, in the memory freed last, which is still cached."""
        free, lease = self._free[size], _Lease()
        memory = free.pop() if free else allocate(size)
        weakref.finalize(lease, free.append, memory)
        return Placeholder(memory, lease)

    def add_call(self, kernel: Callable[..., object], arguments: tuple[object, ...]) -> None:
        # Any other array must be constant, since a repeat would skip the Python that fills it.
        has_variable = any(isinstance(a, np.ndarray) and a.flags.writeable for a in arguments)
        if has_variable or len(self._calls) == _MOST_CALLS:
            raise NotRecordableError
        given = (a.array.view() if isinstance(a, Placeholder) else a for a in arguments)
        self._calls.append(partial(kernel, *given))


current: ContextVar[Recording | None] = ContextVar("recording", default=None)
