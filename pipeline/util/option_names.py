"""Options in messages, spelt as the reader would type them: as flags, or as Python's keywords."""

import contextlib
import shlex
from collections.abc import Iterator
from contextvars import ContextVar

_in_python = ContextVar[bool]("in_python")


@contextlib.contextmanager
def spelling_options(*, in_python: bool) -> Iterator[None]:
    """Spell options as keywords or as flags. The outermost block, nearest to the user, decides."""
    token = _in_python.set(_in_python.get(in_python))
    try:
        yield
    finally:
        _in_python.reset(token)


def option(name: str, value: str | bool | None = None) -> str:
    """Return `--where 'high<0.5'` or `where='high<0.5'`. The value True stands for a switch."""
    if _in_python.get(False):
        return f"{name}=" if value is None else f"{name}={value!r}"
    flag = "--set" if name == "overrides" else f"--{name.replace('_', '-')}"
    return f"{flag} {shlex.quote(value)}" if isinstance(value, str) else flag
