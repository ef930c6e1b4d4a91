"""Chooses a config's cells by their labels."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from pipeline.analysis.filters import Filter
from pipeline.config.model import Config, Experiment
from pipeline.util.errors import InputError
from pipeline.util.names import known_name
from pipeline.util.text import label_text


def find_cells(
    config: Config, experiment: str | None, filters: Sequence[Filter]
) -> list[tuple[Experiment, int]]:
    """Return the place of each cell that passes every filter, with its experiment.

    An experiment that lacks a filter's dimension has no such cell.
    """
    by_name = {each.name: each for each in config.experiments}
    names = by_name if experiment is None else [known_name("experiment", experiment, by_name)]
    experiments = [by_name[name] for name in names]
    places = [each.places() for each in experiments]
    dimensions = {name: None for each in experiments for name in each.dimensions}
    for test in filters:
        name = known_name("dimension", test.name, dimensions)
        known = [label for each in experiments for label in each.dimensions.get(name, ())]
        accepted = set(map(label_text, compress(known, test.accepts(known))))
        for number, each in enumerate(experiments):
            if name in each.dimensions:
                passed = np.array([label_text(own) in accepted for own in each.dimensions[name]])
                indices = np.unravel_index(places[number], each.shape)
                places[number] = places[number][passed[indices[list(each.dimensions).index(name)]]]
            else:
                places[number] = places[number][:0]
    cells = [(each, p) for each, own in zip(experiments, places, strict=True) for p in own.tolist()]
    if not cells:
        wanted = " and ".join(map(str, filters))
        raise InputError(f"no cell has {wanted}, or all that do are excluded.")
    return cells
