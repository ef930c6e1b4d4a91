"""Turns what a plug-in does wrong into a message that names the plug-in and the cause."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePath
from types import FrameType

import numpy as np

from pipeline.components.base import Component
from pipeline.components.randomness import Random
from pipeline.components.shuffle import Shuffle
from pipeline.errors import SimulationError
from pipeline.kernels.arrays import Rows


def fault(component: Component, problem: str) -> SimulationError:
    kind = "shuffle" if isinstance(component, Shuffle) else "game"
    return SimulationError(f"the {kind} {component.name!r} {problem}")


@contextmanager
def blaming(component: Component) -> Iterator[None]:
    """Report whatever a plug-in raises in this context, with its own file and line."""
    try:
        yield
    except SimulationError:
        raise
    except (Exception, SystemExit) as error:
        if component.is_built_in():
            raise
        problem = f"raised {type(error).__name__}{_place(error)}: {error}".removesuffix(": ")
        if "read-only" in problem:
            problem += ". Change a .copy() of the decks' array instead"
        raise fault(component, problem) from error


def _place(error: BaseException) -> str:
    """The innermost line in the folder of the code that this package called."""
    lines = [
        (PurePath(frame.f_code.co_filename), line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not _is_ours(frame)
    ]
    own = [(path, line) for path, line in lines if path.parent == lines[0][0].parent]
    return f" at {own[-1][0].name}, line {own[-1][1]}" if own else ""


def _is_ours(frame: FrameType) -> bool:
    return PurePath(frame.f_code.co_filename).is_relative_to(PurePath(__file__).parents[1])


def check_repeatable(
    component: Component, run: Callable[[Random], list[Rows]], random: Random, *, varied: bool
) -> None:
    """Refuse a plug-in whose results do not follow from `random`, which is left as it is.

    `run` calls it and gives arrays with a column for each trial. `varied` says whether it is
    given anything that differs between trials.
    """
    used = random._copy()
    first, second = run(used), run(random._copy())
    if not all(map(np.array_equal, first, second)):
        raise fault(
            component,
            "gave two different results from the same random source, so its counts could not be "
            "reproduced. It uses randomness of its own (such as the random module, numpy.random "
            "or the clock) or keeps state between calls. Draw only from the source it is handed",
        )
    drew_nothing = not varied and used._progress() == random._progress()
    if drew_nothing and any((rows != rows[..., :1]).any() for rows in first):
        raise fault(
            component,
            "drew nothing from the random source it is handed, yet its trials differ. With "
            "randomness of its own from a fixed seed, every block would repeat the same trials",
        )
