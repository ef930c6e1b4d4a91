"""An experiment's counts, grouped by the rule that reads them, in the form that `stats` takes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pipeline.stats.metrics import Metric
from pipeline.stats.observables import Observable
from pipeline.store.outline import RuleSet
from pipeline.store.slabs import slabs

if TYPE_CHECKING:
    import xarray as xr

Cells = NDArray[np.intp]
"""Flat indices into an experiment's grid, in C order."""

_MOST_BINS_PER_SAMPLE = 1 << 16  # The statistics make a dozen arrays of this size.
_Rule = TypeVar("_Rule")


@dataclass(frozen=True)
class Sample:
    """Cells in which an observable has the same range.

    `counts` and `law` are [cell, value] over the observable's own range, or [cell, card, value];
    `law` is NaN where unknown. `stopped` marks the cells that had a precision target.
    """

    observable: Observable
    cells: Cells
    counts: NDArray[np.int64]
    law: NDArray[np.float64]
    stopped: NDArray[np.bool_]


@dataclass(frozen=True)
class MetricSample(Sample):
    """Cells in which a metric also has the same rule."""

    metric: Metric


@dataclass(frozen=True)
class Histograms:
    """One observable's counts and laws in a slab of cells, on values that begin at `low`."""

    name: str
    low: int
    cells: range
    counts: NDArray[np.int64]
    laws: NDArray[np.float64] | None


def had_target(stop_reasons: NDArray[Any]) -> NDArray[np.bool_]:
    stopped: NDArray[np.bool_] = (stop_reasons == "precision") | (stop_reasons == "max")
    return stopped


class CellRules:
    """Which rules each cell of an experiment follows. `indices` is -1 for an excluded cell."""

    def __init__(
        self, rule_sets: Sequence[RuleSet], indices: NDArray[np.int64], stop_reasons: NDArray[Any]
    ) -> None:
        self.rule_sets = rule_sets
        self._indices = indices
        self._stopped = had_target(stop_reasons)

    def observable_samples(self, histograms: Histograms) -> Iterator[Sample]:
        groups = self._groups(histograms.cells, lambda each: each.observables.get(histograms.name))
        for observable, cells in groups.items():
            yield from self._samples(histograms, observable, cells)

    def metric_samples(self, histograms: Histograms, name: str) -> Iterator[MetricSample]:
        def rule_of(rules: RuleSet) -> tuple[Metric, Observable] | None:
            metric = rules.metrics.get(name)
            if metric is None or metric.observable != histograms.name:
                return None
            return metric, rules.observables[metric.observable]

        for (metric, observable), cells in self._groups(histograms.cells, rule_of).items():
            for sample in self._samples(histograms, observable, cells):
                yield MetricSample(**vars(sample), metric=metric)

    def observables_of(self, metric: str) -> set[str]:
        return {
            each.metrics[metric].observable for each in self.rule_sets if metric in each.metrics
        }

    def _groups(
        self, cells: range, rule_of: Callable[[RuleSet], _Rule | None]
    ) -> dict[_Rule, Cells]:
        indices = self._indices[cells.start : cells.stop]
        order = np.argsort(indices, kind="stable")
        present, starts = np.unique(indices[order], return_index=True)
        groups = defaultdict(list)
        for index, members in zip(present, np.split(order + cells.start, starts[1:]), strict=True):
            if index >= 0 and (rule := rule_of(self.rule_sets[index])) is not None:
                groups[rule].append(members)
        return {rule: np.concatenate(members) for rule, members in groups.items()}

    def _samples(
        self, histograms: Histograms, observable: Observable, cells: Cells
    ) -> Iterator[Sample]:
        cards = [slice(observable.cards)] if observable.cards else []
        values = slice(observable.low - histograms.low, observable.high - histograms.low + 1)
        step = max(1, _MOST_BINS_PER_SAMPLE // observable.bins)
        for part in np.split(cells, range(step, len(cells), step)):
            index: tuple[Any, ...] = (part - histograms.cells.start, *cards, values)
            counts, laws = histograms.counts[index], histograms.laws
            law = np.full(counts.shape, np.nan) if laws is None else laws[index]
            yield Sample(observable, part, counts, law, self._stopped[part])


def observable_samples(
    dataset: xr.Dataset, name: str, wanted: Cells | None = None
) -> Iterator[Sample]:
    """Given `wanted`, slabs that hold none of those cells are not read."""
    rules = _cell_rules(dataset)
    for histograms in _histograms(dataset, name, wanted):
        yield from rules.observable_samples(histograms)


def metric_samples(
    dataset: xr.Dataset, name: str, wanted: Cells | None = None
) -> Iterator[MetricSample]:
    rules = _cell_rules(dataset)
    for observable in sorted(rules.observables_of(name)):
        for histograms in _histograms(dataset, observable, wanted):
            yield from rules.metric_samples(histograms, name)


def _cell_rules(dataset: xr.Dataset) -> CellRules:
    rule_sets = [RuleSet.from_json(data) for data in dataset.attrs["rule_sets"]]
    indices, reasons = (dataset[name].to_numpy().ravel() for name in ("rule_set", "stop_reason"))
    return CellRules(rule_sets, indices, reasons)


def _histograms(dataset: xr.Dataset, name: str, wanted: Cells | None) -> Iterator[Histograms]:
    grid, counts = dataset["rule_set"], dataset[f"{name}_counts"].variable
    laws = dataset.variables.get(f"{name}_exact_law")
    low, per_cell = int(dataset[f"{name}_value"].to_numpy()[0]), counts.shape[grid.ndim :]
    is_wanted = np.zeros(grid.size, np.bool_)
    is_wanted[slice(None) if wanted is None else wanted] = True

    def read(variable: xr.Variable, index: tuple[slice, ...]) -> NDArray[Any]:
        # Only if need be, since any index makes xarray spend half a second importing dask.array.
        is_whole = all(part == slice(0, size) for part, size in zip(index, grid.shape, strict=True))
        return (variable if is_whole else variable[index]).to_numpy().reshape(-1, *per_cell)

    for index, cells in slabs(grid.shape, per_cell):
        if is_wanted[cells.start : cells.stop].any():
            law = None if laws is None else read(laws, index)
            yield Histograms(name, low, cells, read(counts, index), law)
