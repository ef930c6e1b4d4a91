"""A validated config: experiments, expanded into cells."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pipeline.stats.metrics import IntervalMethod
from pipeline.stats.trials import Trials

if TYPE_CHECKING:
    from pipeline.components.simulation import Simulation
    from pipeline.plugins.sources import PluginSource

Label = bool | int | float | str


@dataclass(frozen=True, slots=True)
class Cell:
    """One point of a sweep. `index` gives its place along each of the experiment's dimensions."""

    index: tuple[int, ...]
    simulation: Simulation
    trials: Trials


@dataclass(frozen=True)
class Experiment:
    """One game, swept. A dimension's labels are of one type; excluded cells are left out."""

    name: str
    dimensions: Mapping[str, tuple[Label, ...]]
    cells: tuple[Cell, ...]

    def labels(self, cell: Cell) -> dict[str, Label]:
        places = zip(self.dimensions.items(), cell.index, strict=True)
        return {name: labels[place] for (name, labels), place in places}


@dataclass(frozen=True)
class Config:
    """`text` is the config as written, before the `overrides` of `--set`.

    `resolved` is plain JSON data, with overrides and defaults applied, that loads to these same
    cells, labels and order when it is given `plugins`, with no other file at hand.
    """

    name: str
    description: str
    confidence: float
    interval: IntervalMethod
    experiments: tuple[Experiment, ...]
    plugins: tuple[PluginSource, ...]
    text: str
    overrides: tuple[str, ...]
    resolved: Mapping[str, Any]
