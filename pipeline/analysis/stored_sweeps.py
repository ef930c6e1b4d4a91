"""An experiment of a stored run's config, read without any plug-in's code."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from pipeline.config.dimensions import read_dimension
from pipeline.config.reading.nodes import Node
from pipeline.config.reading.problems import STORED, Problems
from pipeline.config.reading.python_reader import read_python
from pipeline.config.sections import SETTINGS
from pipeline.config.variables import Variables
from pipeline.store.migrations.configs import upgraded_config


class Coded(NamedTuple):
    """A column with few distinct values: item i is `values[codes[i]]`."""

    values: Sequence[Any]
    codes: NDArray[Any]

    def at(self, index: NDArray[Any] | slice) -> NDArray[Any]:
        return np.fromiter(self.values, object, len(self.values)).take(self.codes[index])


def coded(column: Iterable[Any]) -> Coded:
    # Python holds True equal to 1, and that to 1.0.
    numbers: dict[tuple[type, Any], int] = {}
    items = column.tolist() if isinstance(column, np.ndarray) else column
    codes = [numbers.setdefault((type(each), each), len(numbers)) for each in items]
    return Coded([each for _, each in numbers], np.array(codes, np.min_scalar_type(len(numbers))))


class StoredSweep:
    def __init__(self, tree: xr.DataTree, experiment: str) -> None:
        resolved = upgraded_config(tree.attrs)["experiments"][experiment]
        self.dimensions = {
            name: read_dimension(name, read_python(resolved["sweep"][name], Problems(), STORED))
            for name in tree[experiment].attrs["dimensions"]
        }
        self.shape = tuple(each.size for each in self.dimensions.values())
        self.settings = {
            key: read_python(resolved[key], Problems(), STORED)
            for key in SETTINGS
            if key in resolved
        }
        self.variables = Variables(self.dimensions)

    def distinct(self, keys: Sequence[str], cells: NDArray[np.intp]) -> Coded:
        """For each cell, those of these settings that it has, with their variables filled in."""
        nodes = {key: self.settings[key] for key in keys if key in self.settings}
        needed = {name for node in nodes.values() for name in self.variables.needs(node)}
        indices = dict(zip(self.dimensions, self.indices(cells), strict=True))
        joined = np.zeros(len(cells), np.intp)
        for name in needed:
            joined = joined * self.dimensions[name].size + indices[name]
        _, firsts, codes = np.unique(joined, return_index=True, return_inverse=True)

        def filled() -> Iterator[dict[str, Node]]:
            for first in firsts:
                choice = {name: int(own[first]) for name, own in indices.items()}
                yield {key: self.variables.fill(node, choice) for key, node in nodes.items()}

        return Coded(list(filled()), codes.astype(np.min_scalar_type(len(firsts))))

    def indices(self, cells: NDArray[np.intp]) -> tuple[NDArray[np.intp], ...]:
        return np.unravel_index(cells, self.shape) if self.shape else ()
