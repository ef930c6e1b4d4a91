"""Holds a game's machine code against plain Python, trial by trial."""

import warnings
from typing import NamedTuple

import numpy as np

from pipeline import SimulationError
from pipeline.simulation.compiler.machine import Machine
from pipeline.simulation.counters import CellCounter


class Comparison(NamedTuple):
    by_machine: int
    """How many trials the machine code played to their end."""
    differences: list[str]


def compared(simulation, trials):
    """For a game whose one observable is `x`, with an open range.

    A trial that the machine code leaves to Python cannot differ, and is not played at all.
    """
    own, runner = simulation.setting, simulation.runner
    left, supply = set(), runner._supply(trials)

    def leave(start, stop):
        left.update(range(start, stop))
        return iter(())

    machine = Machine(own.game, CellCounter(own.game, own.rules.layout), supply, leave)
    results = np.concatenate([each["x"][0, :size] for each, size in machine.play(0, trials)])
    differences = []
    for trial in sorted(set(range(trials)) - left):
        try:
            with warnings.catch_warnings(action="ignore"):
                expected = next(runner._in_python(supply, trial, trial + 1))[0]["x"].item()
        except SimulationError as error:
            expected = str(error)
        if results[trial] != expected:
            differences.append(f"trial {trial}: {results[trial]} compiled, but {expected}")
    return Comparison(trials - len(left), differences)
