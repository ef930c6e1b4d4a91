"""Shares one budget among all the joint histograms of a config's paired cells."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from pipeline.config.model import Cell, Experiment
from pipeline.simulation.groups import PairedGroup
from pipeline.simulation.simulation import Simulation
from pipeline.util.limits import MAX_JOINT_ROWS, MAX_JOINT_VALUES


def affordable_joint_limit(experiments: Sequence[Experiment]) -> int:
    """The most rows that each histogram may have, if all are to fit the budget together.

    It is only ever halved, so that a slightly larger sweep mostly keeps its keys.
    """
    sizes: Counter[float] = Counter()
    for experiment in experiments:
        for group, cell in {cell.group: cell for cell in experiment.cells if cell.group}.items():
            for each in cell.simulation.setting.rules.layout.histograms.values():
                # One more value stands for a condition that is not met.
                size = math.inf if each.is_open else (each.width + 1) ** 2
                sizes[size] += 0 if each.cards else math.comb(len(group.cells), 2)
    limit = MAX_JOINT_VALUES
    while sum(min(size, limit) * count for size, count in sizes.items()) > MAX_JOINT_ROWS:
        limit //= 2
    return limit


def joint_limit_of(experiments: Sequence[Experiment]) -> int:
    return min(each.cells[0].simulation.setting.joint_limit for each in experiments)


def with_joint_limit(experiments: Sequence[Experiment], limit: int) -> tuple[Experiment, ...]:
    """The experiments, with that limit in their paired cells."""
    return tuple(
        replace(each, cells=_limited(each.cells, limit))
        if each.cells[0].group and joint_limit_of([each]) != limit
        else each
        for each in experiments
    )


def _limited(cells: Sequence[Cell], limit: int) -> tuple[Cell, ...]:
    simulations = [
        Simulation(replace(cell.simulation.setting, joint_limit=limit), cell.simulation.seed)
        for cell in cells
    ]
    members: dict[PairedGroup | None, list[Simulation]] = {}
    for cell, simulation in zip(cells, simulations, strict=True):
        members.setdefault(cell.group, []).append(simulation)
    groups = {old: PairedGroup(own) for old, own in members.items()}
    return tuple(
        replace(cell, simulation=simulation, group=groups[cell.group])
        for cell, simulation in zip(cells, simulations, strict=True)
    )
