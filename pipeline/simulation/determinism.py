"""Checks that a plug-in's result for a trial follows from that trial's draws, and nothing else."""

import copy
from collections.abc import Callable, Iterable

import numpy as np

from pipeline.components.base import Component
from pipeline.components.randomness import Streams
from pipeline.kernels.arrays import Rows, rows_like
from pipeline.simulation.faults import fault

Computation = Callable[[Streams], Iterable[Rows]]
"""Calls a plug-in, and returns its results as arrays with a column for each trial."""

_ADVICE = "Draw only from the random source that it is handed"


def echo(rows: Rows) -> Rows:
    """Return a copy in which every trial has the first trial's column."""
    echoed = rows_like(rows)
    echoed[:] = rows[:, :1]
    return echoed


def check_repeats(component: Component, run: Computation, streams: Streams) -> None:
    """Fail unless two runs on the same draws give the same results."""
    first, second = (list(run(copy.deepcopy(streams))) for _ in range(2))
    require_same(component, first, second)


def require_same(component: Component, first: Iterable[Rows], second: Iterable[Rows]) -> None:
    if not all(map(np.array_equal, first, second)):
        raise fault(
            component,
            "gave two different results from the same draws, so its counts could not be "
            "reproduced. It uses randomness of its own (such as the random module, numpy.random "
            f"or the clock) or keeps state between calls. {_ADVICE}",
        )


def check_echoes(component: Component, run: Computation, streams: Streams) -> None:
    """Fail if trials differ although `run` gives all of them the same decks and draws."""
    if not all(np.array_equal(rows, echo(rows)) for rows in run(copy.deepcopy(streams))):
        raise fault(
            component,
            "gave different results for trials that had the same decks and draws. It uses "
            f"randomness of its own, or lets one trial depend on another. {_ADVICE}",
        )
