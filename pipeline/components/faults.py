"""Turns what a plug-in does wrong into a message that names the plug-in and the cause."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath

from pipeline.components.base import Component
from pipeline.components.shuffle import Shuffle
from pipeline.errors import SimulationError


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
        place = _place(error, type(component).__module__)
        problem = f"raised {type(error).__name__}{place}: {error}".removesuffix(": ")
        if "read-only" in problem:
            problem += ". Change a .copy() of the decks' array instead"
        raise fault(component, problem) from error


def _place(error: BaseException, module: str) -> str:
    """The innermost line within the package that holds `module`."""
    package = module.partition(".")[0]
    places = [
        f" at {PurePath(frame.f_code.co_filename).name}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] == package
    ]
    return places[-1] if places else ""
