"""A quantile of an observable, with an interval between two order statistics."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pipeline.kernels.blocks import most_checkpoints
from pipeline.stats.agreement import ROUNDING
from pipeline.stats.estimates import Estimates, Flags, Floats
from pipeline.stats.metrics.base import Metric
from pipeline.stats.observables import Observable
from pipeline.stats.special import binomial_at_least, binomial_at_most
from pipeline.util.limits import MAX_TRIALS

_CHECKPOINTS = most_checkpoints(MAX_TRIALS)
_ONE_SIGMA = 0.1587
_FLOAT_ERROR = 4e-16


@dataclass(frozen=True)
class Quantile(Metric):
    """The least value whose cumulative chance reaches `at`, as in `Quantile("battles", 0.5)`."""

    at: float

    kind = unit = "quantile"
    is_biased = True
    feels_outliers = False

    def __post_init__(self) -> None:
        if not isinstance(self.at, numbers.Real) or not 0 < self.at < 1:
            raise ValueError(f"a quantile is at a chance between 0 and 1, not at {self.at!r}")
        object.__setattr__(self, "at", float(self.at))

    def value_under(self, observable: Observable, distribution: Floats) -> Floats:
        cumulative = distribution.cumsum(axis=1)
        reached = cumulative >= self.at * cumulative[:, -1:] * (1 - ROUNDING)
        return np.where(reached[:, -1], observable.values[reached.argmax(axis=1)], np.nan)

    def _estimate(
        self, observable: Observable, counts: Floats, tail: float, stopped: Flags, exact: Flags
    ) -> Estimates:
        cumulative, trials = counts.cumsum(axis=1), counts.sum(axis=1)
        low = -np.inf if observable.low is None else observable.low
        high = np.inf if observable.high is None else observable.high
        values = np.concatenate([observable.values, [high]], dtype=np.float64)

        def in_order(rank: Floats) -> Floats:
            """Return the value of that rank, from 1; past the sample, the end of the range."""
            return np.where(rank > 0, values[(cumulative < rank[:, None]).sum(axis=1)], low)

        near, far = map(in_order, _ranks(trials, self.at, np.full_like(trials, _ONE_SIGMA)))
        # Where `at` is just a value's cumulative chance, as for the median of a die, the interval
        # shrinks only by luck, which every checkpoint gives another try. So they share the error.
        lowest, highest = _ranks(trials, self.at, np.where(stopped, tail / _CHECKPOINTS, tail))
        estimate = in_order(self.at * trials * (1 - _FLOAT_ERROR))
        return Estimates(estimate, in_order(lowest), in_order(highest), (far - near) / 2)


def _ranks(trials: Floats, at: float, tails: Floats) -> tuple[Floats, Floats]:
    """Return the ranks that bracket the quantile, each failing with chance <= `tails`."""
    distinct, rows = np.unique([trials, tails], axis=1, return_inverse=True)
    (n, tail), chance = distinct, np.full(distinct.shape[1], at)

    def least(passes: Callable[[Floats], Flags]) -> Floats:
        low, high = np.zeros_like(n), n + 1
        while (low < high).any():
            passed = passes(middle := (low + high) // 2)
            low, high = np.where(passed, low, middle + 1), np.where(passed, middle, high)
        return np.take(low, rows.ravel())

    return (
        least(lambda rank: binomial_at_most(rank, n, chance) > tail),
        least(lambda rank: binomial_at_least(rank, n, chance) <= tail),
    )
