"""An experiment's counts, grouped by the rule that reads them, in the form that `stats` takes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pipeline.stats.metrics import Metric
from pipeline.stats.observables import Observable
from pipeline.store.outline import RuleSet

if TYPE_CHECKING:
    import xarray as xr

_MOST_BINS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Sample:
    """Cells in which an observable has the same range.

    `cells` are flat indices into the experiment's grid, in C order. `counts` and `law` are
    [cell, value] over the observable's own range, or [cell, card, value]; `law` is NaN where
    unknown. `stopped` marks the cells that had a precision target.
    """

    observable: Observable
    cells: NDArray[np.intp]
    counts: NDArray[np.int64]
    law: NDArray[np.float64]
    stopped: NDArray[np.bool_]


@dataclass(frozen=True)
class MetricSample(Sample):
    """Cells in which a metric also has the same rule."""

    metric: Metric


class CellRules:
    """Which cells of an experiment follow which rules."""

    def __init__(self, rule_sets: Sequence[RuleSet], indices: NDArray[np.int64]) -> None:
        self.rule_sets = rule_sets
        order = np.argsort(indices, kind="stable")
        bounds = np.searchsorted(indices[order], np.arange(len(rule_sets) + 1))
        self._members = [order[bounds[each] : bounds[each + 1]] for each in range(len(rule_sets))]

    def by_observable(self, name: str) -> dict[Observable, NDArray[np.intp]]:
        groups = defaultdict(list)
        for rules, cells in zip(self.rule_sets, self._members, strict=True):
            if name in rules.observables:
                groups[rules.observables[name]].append(cells)
        return {observable: np.concatenate(cells) for observable, cells in groups.items()}

    def by_metric(self, name: str) -> dict[tuple[Metric, Observable], NDArray[np.intp]]:
        groups = defaultdict(list)
        for rules, cells in zip(self.rule_sets, self._members, strict=True):
            if metric := rules.metrics.get(name):
                groups[metric, rules.observables[metric.observable]].append(cells)
        return {rule: np.concatenate(cells) for rule, cells in groups.items()}


@dataclass(frozen=True)
class Histograms:
    """One observable's counts and laws for every cell, on values that begin at `low`."""

    low: int
    counts: NDArray[np.int64]
    laws: NDArray[np.float64] | None
    stopped: NDArray[np.bool_]

    def samples(self, observable: Observable, cells: NDArray[np.intp]) -> Iterator[Sample]:
        """These cells, in parts small enough that work on them takes little memory."""
        own = [slice(observable.cards)] if observable.cards else []
        own.append(slice(observable.low - self.low, observable.high - self.low + 1))
        step = max(1, _MOST_BINS_AT_ONCE // observable.bins)
        for first in range(0, len(cells), step):
            part = cells[first : first + step]
            index: tuple[Any, ...] = (part, *own)
            counts = self.counts[index]
            law = np.full(counts.shape, np.nan) if self.laws is None else self.laws[index]
            yield Sample(observable, part, counts, law, self.stopped[part])


def had_target(stop_reasons: NDArray[np.object_]) -> NDArray[np.bool_]:
    stopped: NDArray[np.bool_] = (stop_reasons == "precision") | (stop_reasons == "max")
    return stopped


def observable_samples(dataset: xr.Dataset, name: str) -> Iterator[Sample]:
    histograms = _histograms(dataset, name)
    for observable, cells in _cell_rules(dataset).by_observable(name).items():
        yield from histograms.samples(observable, cells)


def metric_samples(dataset: xr.Dataset, name: str) -> Iterator[MetricSample]:
    loaded: dict[str, Histograms] = {}
    for (metric, observable), cells in _cell_rules(dataset).by_metric(name).items():
        if metric.observable not in loaded:
            loaded[metric.observable] = _histograms(dataset, metric.observable)
        for sample in loaded[metric.observable].samples(observable, cells):
            yield MetricSample(**vars(sample), metric=metric)


def _cell_rules(dataset: xr.Dataset) -> CellRules:
    rule_sets = [RuleSet.from_json(data) for data in dataset.attrs["rule_sets"]]
    return CellRules(rule_sets, dataset["rule_set"].to_numpy().ravel())


def _histograms(dataset: xr.Dataset, name: str) -> Histograms:
    cells = dataset["rule_set"]
    shape = (cells.size, *dataset[f"{name}_counts"].shape[cells.ndim :])
    laws = dataset.get(f"{name}_exact_law")
    return Histograms(
        low=int(dataset[f"{name}_value"].to_numpy()[0]),
        counts=dataset[f"{name}_counts"].to_numpy().reshape(shape),
        laws=None if laws is None else laws.to_numpy().reshape(shape),
        stopped=had_target(dataset["stop_reason"].to_numpy().ravel()),
    )
