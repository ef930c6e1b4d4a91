"""Mistakes in a file, each with its place, gathered so that all are reported at once."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pipeline.util.errors import ConfigError

_MOST_SHOWN = 50
_NUMBER = re.compile(r"(?<![\w'])-?\d[\d,.]*")


class Place(NamedTuple):
    """Where a value was written: a file and line, an option, or a path into a Python mapping."""

    source: str
    line: int = 0

    def __str__(self) -> str:
        return f"{self.source}:{self.line}" if self.line else self.source

    def below(self, lines: int) -> "Place":
        """Return the place that many lines further down, if the source has lines."""
        return Place(self.source, self.line + lines) if self.line else self


STORED = Place("the stored config")
"""Where the values of a run's own config are said to be."""


class Problem(NamedTuple):
    """One mistake. `cell` says where in a sweep it arose, if the place alone does not show that."""

    place: Place
    message: str
    cell: str = ""

    def __str__(self) -> str:
        """Return the problem on one line, with control characters written as escapes."""
        text = f"{self.place}: {self.cell}{self.message}"
        return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


class LocatedError(ConfigError):
    """A ConfigError whose `args` are its problems."""

    args: tuple[Problem, ...]

    def __str__(self) -> str:
        lines = [_with_count(alike) for alike in self._grouped()]
        if len(lines) == 1:
            return lines[0]
        rest = [f"and {len(lines) - _MOST_SHOWN:,} more."] if len(lines) > _MOST_SHOWN else []
        return "\n  ".join([f"{len(lines):,} problems:", *lines[:_MOST_SHOWN], *rest])

    def _grouped(self) -> list[list[Problem]]:
        """Group problems that differ only in numbers, since a bad range fails for each value."""
        groups: dict[tuple[Place, str], list[Problem]] = {}
        for problem in sorted(dict.fromkeys(self.args), key=lambda problem: problem.place):
            groups.setdefault((problem.place, _NUMBER.sub("", problem.message)), []).append(problem)
        return list(groups.values())


def _with_count(alike: list[Problem]) -> str:
    return f"{alike[0]} (There are more like this.)" if len(alike) > 1 else str(alike[0])


def mistake(place: Place, message: str) -> LocatedError:
    return LocatedError(Problem(place, message))


def refuse_doubtful(place: Place, message: str) -> None:
    """Refuse what is likely to mislead. A stored config passes: its run must stay reproducible."""
    if place.line or not place.source.startswith(STORED.source):
        raise mistake(place, message)


class Problems:
    """Gathers problems: `with problems:` notes a LocatedError and goes on after the block."""

    def __init__(self) -> None:
        self._found: dict[Problem, None] = {}

    def __len__(self) -> int:
        return len(self._found)

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if not isinstance(error, LocatedError):
            return False
        self._found.update(dict.fromkeys(error.args))
        return True

    def add(self, place: Place, message: str) -> None:
        self._found[Problem(place, message)] = None

    def check(self) -> None:
        """Raise all that was gathered, if anything was."""
        if self._found:
            raise LocatedError(*self._found) from None


@contextmanager
def gathering() -> Iterator[Problems]:
    """Gather problems in a block, and raise them at its end, with any that cut it short."""
    problems = Problems()
    with problems:
        yield problems
    problems.check()
