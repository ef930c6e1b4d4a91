"""An experiment's labelled arrays, made from its outline and its cells' results."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.stats.estimates import estimate, value_under
from pipeline.stats.metrics import IntervalMethod
from pipeline.stats.observables import tally_slices
from pipeline.store.entries import unpack_tally
from pipeline.store.outline import CellResult, ExperimentOutline
from pipeline.store.samples import CellRules, Histograms, had_target

_METRIC_SUFFIXES = ("", "_low", "_high", "_stderr", "_exact")


class Variable(NamedTuple):
    name: str
    dimensions: tuple[str, ...]
    values: NDArray[Any]


class ExperimentVariables:
    """Yields the arrays one observable at a time, so that only one's counts are ever in memory."""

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
        self._rules = CellRules(outline.rule_sets, self._rule_set)
        self._stop_reason = self._per_cell([each.stop_reason for each in results], "excluded")
        rule_sets = outline.rule_sets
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

        fields = {name: self._blank_fields(name) for name in self._metrics}
        for name in self._observables:
            histograms = self._histograms(name)
            yield from self._distribution(name, histograms)
            for metric_name in self._metrics:
                self._estimate(metric_name, name, histograms, fields[metric_name])
            del histograms
        for name, rows in fields.items():
            for suffix, row in zip(_METRIC_SUFFIXES, rows, strict=True):
                yield self._on_grid(name + suffix, row)

    def _per_cell(self, values: Sequence[Any], excluded: Any, dtype: Any = object) -> NDArray[Any]:
        grid = np.full(self._size, excluded, dtype)
        grid[self._outline.places] = values
        return grid

    def _on_grid(self, name: str, values: NDArray[Any], *inner: str) -> Variable:
        dimensions = (*self._outline.dimensions, *inner)
        return Variable(name, dimensions, values.reshape(self._shape + values.shape[1:]))

    def _histograms(self, name: str) -> Histograms:
        outline = self._outline
        ranges = self._rules.by_observable(name)
        low, high = min(each.low for each in ranges), max(each.high for each in ranges)
        cards = max(each.cards or 0 for each in ranges)
        counts = np.zeros((self._size, cards or 1, high - low + 1), np.int64)
        known = any(name in exact.laws for exact in outline.exacts)
        laws = np.full(counts.shape, np.nan) if known else None
        slices = [tally_slices(each.observables).get(name) for each in outline.rule_sets]
        for place, rules, exact, result in zip(
            outline.places,
            outline.rule_set_indices,
            outline.exact_indices,
            self._results,
            strict=True,
        ):
            if (part := slices[rules]) is None:
                continue
            each = outline.rule_sets[rules].observables[name]
            own = (place, slice(each.cards or 1), slice(each.low - low, each.high - low + 1))
            if result.counts:
                counts[own] = unpack_tally(result.counts)[part].reshape(-1, each.width)
            if laws is not None and name in outline.exacts[exact].laws:
                laws[own[:2]] = 0
                laws[own] = outline.exacts[exact].laws[name].reshape(-1, each.width)
        if not cards:
            counts, laws = counts[:, 0], None if laws is None else laws[:, 0]
        return Histograms(low, counts, laws, had_target(self._stop_reason))

    def _distribution(self, name: str, histograms: Histograms) -> Iterator[Variable]:
        *cards, width = histograms.counts.shape[1:]
        axes = {f"{name}_card": np.arange(1, count + 1) for count in cards}
        axes[f"{name}_value"] = np.arange(width) + histograms.low
        for axis, labels in axes.items():
            yield Variable(axis, (axis,), labels)
        yield self._on_grid(f"{name}_counts", histograms.counts, *axes)
        if histograms.laws is not None:
            yield self._on_grid(f"{name}_exact_law", histograms.laws, *axes)

    def _blank_fields(self, name: str) -> NDArray[np.float64]:
        """A row per suffix, holding only the exact values that the game gave directly."""
        fields = np.full((len(_METRIC_SUFFIXES), self._size), np.nan)
        given = np.array([exact.values.get(name, np.nan) for exact in self._outline.exacts])
        fields[-1, self._outline.places] = given[self._outline.exact_indices]
        return fields

    def _estimate(
        self, name: str, observable_name: str, histograms: Histograms, fields: NDArray[np.float64]
    ) -> None:
        for (metric, observable), cells in self._rules.by_metric(name).items():
            if metric.observable != observable_name:
                continue
            for sample in histograms.samples(observable, cells):
                found = estimate(
                    metric,
                    observable,
                    sample.counts,
                    confidence=self._confidence,
                    method=self._method,
                    stopped=sample.stopped,
                )
                given = fields[-1, sample.cells]
                exact = np.where(
                    np.isnan(given), value_under(metric, observable, sample.law), given
                )
                fields[:, sample.cells] = found.estimate, found.low, found.high, found.stderr, exact
