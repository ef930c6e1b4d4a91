"""The largest of several observables' distances, each from a distribution of its own."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.stats.estimates import Counts, Estimates, Flags, Floats
from pipeline.stats.metrics.base import Evidence, Metric
from pipeline.stats.metrics.distance import Distance
from pipeline.stats.observables import Observable
from pipeline.stats.tallies import CellCounts


@dataclass(frozen=True, kw_only=True)
class LargestDistance(Metric):
    """The largest `Distance` among `laws`, which pairs observables' names with distributions.

    `observable` is the one that plots show.
    """

    laws: Sequence[tuple[str, Sequence[float]]]

    kind, unit = "largest_distance", "total variation"
    is_biased = True
    reads_a_histogram = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "laws", tuple((name, tuple(each)) for name, each in self.laws))

    def evidence(self, cell: CellCounts) -> tuple[Observable, Evidence]:
        """Return the histograms of all the observables, end to end."""
        counts = np.concatenate([cell.histogram(name)[1] for name, _ in self.laws])
        return cell.layout.observables[self.observable], counts

    def trials_in(self, counts: Evidence) -> Counts:
        return super().trials_in(counts) // len(self.laws)

    def sources(self, counts: Evidence) -> list[str]:
        """Return the name of the observable that gives each row's estimate."""
        distances = [
            each.value_under(observable, own / own.sum(axis=1, keepdims=True))
            for each, observable, own in self._parts(counts)
        ]
        return [self.laws[place][0] for place in np.argmax(distances, axis=0)]

    def value_from(self, distributions: Mapping[str, tuple[Observable, Floats]]) -> float:
        if any(name not in distributions for name, _ in self.laws):
            return math.nan
        joined = np.concatenate([distributions[name][1] for name, _ in self.laws])
        parts = self._parts(joined[None])
        return float(np.max([each.value_under(own, part) for each, own, part in parts]))

    def value_under(self, observable: Observable, distribution: Floats) -> Floats:
        return np.full(len(distribution), np.nan)

    def _inputs(self) -> list[str]:
        return [name for name, _ in self.laws]

    def _estimate(
        self, observable: Observable, counts: Floats, tail: float, stopped: Flags, exact: Flags
    ) -> Estimates:
        """Return the largest estimate. The lower bounds share one tail, since any can miss."""
        shared, whole = (
            [
                each._estimate(own, part, level, stopped, exact)
                for each, own, part in self._parts(counts)
            ]
            for level in (tail / len(self.laws), tail)
        )
        estimates = np.array([each.estimate for each in whole])
        largest = estimates.argmax(axis=0), np.arange(len(counts))
        return Estimates(
            estimates[largest],
            np.max([each.low for each in shared], axis=0),
            np.max([each.high for each in whole], axis=0),
            np.array([each.stderr for each in whole])[largest],
        )

    def _parts(self, rows: Floats) -> Iterator[tuple[Distance, Observable, Floats]]:
        start = 0
        for name, reference in self.laws:
            end = start + len(reference)
            yield Distance(name, law=reference), Observable(1, len(reference)), rows[:, start:end]
            start = end
