"""One metric's rows, laid out along the dimensions that a panel shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.analysis.rows import Column, Rows
from pipeline.stats.search import SIDES


@dataclass(frozen=True)
class Grid:
    """The arrays have an axis for each dimension, and NaN where there is no row."""

    labels: Mapping[str, Sequence[Any]]
    estimate: Column
    low: Column
    high: Column
    exact: Column
    is_searched: bool = False

    @property
    def has_estimates(self) -> bool:
        return not np.isnan(self.estimate).all()

    @property
    def values(self) -> Column:
        """The estimates, or the exact values of a run that has no trials."""
        return self.estimate if self.has_estimates else self.exact


def present_labels(rows: Rows, dimension: str) -> list[Any]:
    """The labels that the rows of one experiment have: numbers by size, others as swept."""
    present = set(rows[dimension].tolist())
    swept = rows.dimensions[rows["experiment"][0]][dimension]
    labels = [label for label in swept if label in present]
    return labels if isinstance(labels[0], str) else sorted(labels)


def grid_of(rows: Rows, labels: Mapping[str, Sequence[Any]]) -> Grid:
    fields = ("estimate", "low", "high", "exact")
    estimate, low, high, exact = (laid_out(rows, labels, rows[field]) for field in fields)
    is_searched = bool(np.isin(rows["stop_reason"], SIDES).any())
    return Grid(labels, estimate, low, high, exact, is_searched)


def laid_out(rows: Rows, labels: Mapping[str, Sequence[Any]], values: Column) -> Column:
    """A value for each row, at the place of that row's labels."""
    index = []
    for name, own in labels.items():
        places = {label: place for place, label in enumerate(own)}
        index.append([places[label] for label in rows[name].tolist()])
    array = np.full([len(own) for own in labels.values()], np.nan)
    array[tuple(index)] = values
    return array
