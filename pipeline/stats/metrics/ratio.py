"""The ratio of two observables' means."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass

import numpy as np

from pipeline.stats.estimates import Counts, Estimates, Flags, Floats
from pipeline.stats.metrics.base import Evidence, Metric
from pipeline.stats.metrics.mean import Mean
from pipeline.stats.metrics.pay_tables import as_scale
from pipeline.stats.observables import Observable
from pipeline.stats.quotients import Terms, own_moments, quotients, summary
from pipeline.stats.tallies import CellCounts


@dataclass(frozen=True)
class Ratio(Metric):
    """One observable's mean over another's, as in `Ratio("net", "staked")`, times `scale`."""

    denominator: str
    _: KW_ONLY
    scale: float = 1

    kind = unit = "ratio"
    reads_a_histogram = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "scale", as_scale(self.scale))

    @property
    def products(self) -> list[tuple[str, str]]:
        first, second = sorted((self.observable, self.denominator))
        return [(first, second)] if first != second else []

    def evidence(self, cell: CellCounts) -> tuple[Observable, Evidence]:
        """Return a row for `quotients`, with whichever observable has an open range, if any."""
        ranges = [cell.layout.observables[name] for name in self._inputs()]
        row = summary(cell.trials, *own_moments(self.terms(), cell), [self.corners(cell)])
        return max(ranges, key=lambda each: each.is_open), row

    def trials_in(self, counts: Evidence) -> Counts:
        return counts[:, 0].astype(np.int64)

    def terms(self) -> Terms:
        return Terms(self.observable, self.denominator, self.scale)

    def corners(self, cell: CellCounts) -> Floats:
        ends = (
            np.ravel(observable.ends(counts[None].astype(np.float64)))
            for observable, counts in map(cell.histogram, self._inputs())
        )
        return np.array([(self.scale * x, y) for x, y in itertools.product(*ends)])

    def is_unbounded(self, observables: Mapping[str, Observable]) -> bool:
        return any(observables[name].is_open for name in self._inputs())

    def why_unknown(self) -> str:
        return f"the mean of {self.denominator} was 0"

    def problem(self, observable: Observable) -> str | None:
        return self.given and "cannot take given. Let both observables be 0 in the other trials"

    def value_from(self, distributions: Mapping[str, tuple[Observable, Floats]]) -> float:
        if not distributions.keys() >= set(self._inputs()):
            return math.nan
        (top,), (bottom,) = (
            Mean(name).value_under(distributions[name][0], distributions[name][1][None])
            for name in self._inputs()
        )
        return float(self.scale * top / bottom) if bottom else math.nan

    def value_under(self, observable: Observable, distribution: Floats) -> Floats:
        return np.full(len(distribution), np.nan)

    def _inputs(self) -> list[str]:
        return [*super()._inputs(), self.denominator]

    def _estimate(
        self, observable: Observable, counts: Floats, tail: float, stopped: Flags, exact: Flags
    ) -> Estimates:
        return quotients(counts, [1], tail)
