"""Callbacks for when a kernel is about to be compiled. Importing this does not load Numba."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listeners: list[Callable[[], object]] = []


@contextmanager
def on_compile(callback: Callable[[], object]) -> Iterator[None]:
    """Within this context, call `callback` before each kernel that the disk cache lacks."""
    _listeners.append(callback)
    try:
        yield
    finally:
        _listeners.remove(callback)


def announce_compiling() -> None:
    for callback in tuple(_listeners):
        callback()
