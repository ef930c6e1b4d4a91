"""Choosing a config's cells by their labels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pipeline.analysis.filters import Filter
from pipeline.config.model import Config, Experiment
from pipeline.util.errors import InputError
from pipeline.util.names import known_name


def find_cells(
    config: Config, experiment: str | None, filters: Sequence[Filter]
) -> list[tuple[Experiment, int]]:
    """The places of the cells that pass every filter, each with its experiment.

    An experiment that lacks a filter's dimension has none.
    """
    by_name = {each.name: each for each in config.experiments}
    names = by_name if experiment is None else [known_name("experiment", experiment, by_name)]
    experiments = [by_name[name] for name in names]
    places = [each.places() for each in experiments]
    dimensions = {name: None for each in experiments for name in each.dimensions}
    for test in filters:
        name = known_name("dimension", test.name, dimensions)
        known = [label for each in experiments for label in each.dimensions.get(name, ())]
        verdicts = iter(test.passes(known, known))
        for number, each in enumerate(experiments):
            passed = np.fromiter(verdicts, bool, len(each.dimensions.get(name, ())))
            places[number] = _passing(each, name, places[number], passed)
    cells = [(each, p) for each, own in zip(experiments, places, strict=True) for p in own.tolist()]
    if not cells:
        wanted = " and ".join(map(str, filters))
        raise InputError(f"no cell has {wanted}, or all that do are excluded.")
    return cells


def _passing(
    experiment: Experiment, name: str, places: NDArray[np.intp], passed: NDArray[np.bool_]
) -> NDArray[np.intp]:
    if name not in experiment.dimensions:
        return places[:0]
    along = np.unravel_index(places, experiment.shape)[list(experiment.dimensions).index(name)]
    return places[passed[along]]
