"""An experiment's labelled arrays, made from its outline and its cells' results."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.stats.estimates import estimate, value_under
from pipeline.stats.metrics import IntervalMethod
from pipeline.stats.observables import Observable, tally_slices
from pipeline.store.entries import unpack_tally
from pipeline.store.outline import CellResult, ExperimentOutline
from pipeline.store.samples import CellRules, Histograms
from pipeline.store.slabs import slabs

_METRIC_SUFFIXES = ("", "_low", "_high", "_stderr", "_exact")

Fields = NDArray[np.float64]
"""A metric's results: a row for each suffix, and a column for each cell."""


class Variable(NamedTuple):
    """An array, or with `where` the part of an array of the shape `whole` that lies there."""

    name: str
    dimensions: tuple[str, ...]
    values: NDArray[Any]
    where: tuple[slice, ...] = ()
    whole: tuple[int, ...] | None = None


class ExperimentVariables:
    """Yields the arrays, and the counts among them a slab at a time."""

    def __init__(
        self,
        outline: ExperimentOutline,
        results: Sequence[CellResult],
        confidence: float,
        method: IntervalMethod,
    ) -> None:
        self._outline = outline
        self._results = results
        self._confidence = confidence
        self._method = method
        self._shape = tuple(map(len, outline.dimensions.values()))
        self._size = math.prod(self._shape)
        self._rule_set = self._per_cell(outline.rule_set_indices, -1, np.int64)
        self._stop_reason = self._per_cell([each.stop_reason for each in results], "excluded")
        self._numbers = self._per_cell(range(len(results)), -1, np.intp)
        rule_sets = outline.rule_sets
        self._rules = CellRules(rule_sets, self._rule_set, self._stop_reason)
        self._observables = list({name: 0 for each in rule_sets for name in each.observables})
        self._metrics = list({name: 0 for each in rule_sets for name in each.metrics})

    def attributes(self) -> dict[str, Any]:
        return {
            "game": self._outline.game,
            "shuffles": self._outline.shuffles,
            "dimensions": list(self._outline.dimensions),
            "metrics": self._metrics,
            "observables": self._observables,
            "rule_sets": [each.to_json() for each in self._outline.rule_sets],
        }

    def __iter__(self) -> Iterator[Variable]:
        for name, labels in self._outline.dimensions.items():
            dtype = object if isinstance(labels[0], str) else None
            yield Variable(name, (name,), np.array(labels, dtype))
        trials = self._per_cell([each.trials for each in self._results], 0, np.int64)
        yield self._on_grid("trials", trials)
        yield self._on_grid("cell_key", self._per_cell(self._outline.keys, ""))
        yield self._on_grid("stop_reason", self._stop_reason)
        yield self._on_grid("rule_set", self._rule_set)

        awaited = {metric: self._rules.observables_of(metric) for metric in self._metrics}
        fields: dict[str, Fields] = {}
        for name in self._observables:
            own = [metric for metric, observables in awaited.items() if name in observables]
            fields |= {metric: self._blank_fields(metric) for metric in own if metric not in fields}
            yield from self._distribution(name, {metric: fields[metric] for metric in own})
            for metric in own:
                awaited[metric].remove(name)
                if not awaited[metric]:
                    rows = zip(_METRIC_SUFFIXES, fields.pop(metric), strict=True)
                    yield from (self._on_grid(metric + suffix, row) for suffix, row in rows)

    def _per_cell(self, values: Sequence[Any], excluded: Any, dtype: Any = object) -> NDArray[Any]:
        grid = np.full(self._size, excluded, dtype)
        grid[self._outline.places] = values
        return grid

    def _on_grid(self, name: str, values: NDArray[Any]) -> Variable:
        return Variable(name, tuple(self._outline.dimensions), values.reshape(self._shape))

    def _distribution(self, name: str, fields: dict[str, Fields]) -> Iterator[Variable]:
        """An observable's arrays. The `fields` of its metrics are filled in on the way."""
        rule_sets = self._outline.rule_sets
        ranges = {each.observables[name] for each in rule_sets if name in each.observables}
        span = Observable(
            min(each.low for each in ranges),
            max(each.high for each in ranges),
            cards=max(each.cards or 0 for each in ranges) or None,
        )
        axes = {f"{name}_card": np.arange(1, span.cards + 1)} if span.cards else {}
        axes[f"{name}_value"] = np.arange(span.width) + span.low
        yield from (Variable(axis, (axis,), labels) for axis, labels in axes.items())

        dimensions, per_cell = (*self._outline.dimensions, *axes), tuple(map(len, axes.values()))
        has_laws = any(name in exact.laws for exact in self._outline.exacts)
        for slab in slabs(self._shape, per_cell):
            histograms = self._histograms(name, span, slab.cells, has_laws=has_laws)
            for metric, own in fields.items():
                self._estimate(histograms, metric, own)
            for suffix, values in (("_counts", histograms.counts), ("_exact_law", histograms.laws)):
                if values is not None:
                    part = values.reshape(slab.shape + per_cell)
                    yield Variable(
                        name + suffix, dimensions, part, slab.where, self._shape + per_cell
                    )

    def _histograms(
        self, name: str, span: Observable, cells: range, *, has_laws: bool
    ) -> Histograms:
        outline = self._outline
        counts = np.zeros((len(cells), span.cards or 1, span.width), np.int64)
        laws = np.full(counts.shape, np.nan) if has_laws else None
        for row, number in enumerate(self._numbers[cells.start : cells.stop].tolist()):
            observables = outline.rule_sets[outline.rule_set_indices[number]].observables
            if number < 0 or (each := observables.get(name)) is None:
                continue
            own = (
                row,
                slice(each.cards or 1),
                slice(each.low - span.low, each.high - span.low + 1),
            )
            if packed := self._results[number].counts:
                histogram = unpack_tally(packed)[tally_slices(observables)[name]]
                counts[own] = histogram.reshape(-1, each.width)
            law = outline.exacts[outline.exact_indices[number]].laws.get(name)
            if laws is not None and law is not None:
                laws[own[:2]] = 0
                laws[own] = law.reshape(-1, each.width)
        if not span.cards:
            counts, laws = counts[:, 0], None if laws is None else laws[:, 0]
        return Histograms(name, span.low, cells, counts, laws)

    def _blank_fields(self, name: str) -> Fields:
        """Holding only the exact values that the game gave directly."""
        fields = np.full((len(_METRIC_SUFFIXES), self._size), np.nan)
        given = np.array([exact.values.get(name, np.nan) for exact in self._outline.exacts])
        fields[-1, self._outline.places] = given[self._outline.exact_indices]
        return fields

    def _estimate(self, histograms: Histograms, name: str, fields: Fields) -> None:
        for sample in self._rules.metric_samples(histograms, name):
            found = estimate(
                sample.metric,
                sample.observable,
                sample.counts,
                confidence=self._confidence,
                method=self._method,
                stopped=sample.stopped,
            )
            given = fields[-1, sample.cells]
            derived = value_under(sample.metric, sample.observable, sample.law)
            exact = np.where(np.isnan(given), derived, given)
            fields[:, sample.cells] = found.estimate, found.low, found.high, found.stderr, exact
