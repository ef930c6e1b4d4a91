"""The total variation distance from a given distribution. Its estimate is biased upward."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.stats.agreement import ROUNDING, Agreement, standardised
from pipeline.stats.estimates import Estimates, Flags, Floats, ratio, row_dot
from pipeline.stats.metrics.base import Metric
from pipeline.stats.observables import Observable
from pipeline.stats.proportions import proportion
from pipeline.stats.special import binomial_at_least, binomial_at_most, normal_below

_SETTLED = 6
"""A share this many standard errors from its reference is taken to lie on its true side of it."""
_NEARLY_NORMAL = 1e4
"""The variance of a count above which its mean overshoot uses the normal approximation."""


@dataclass(frozen=True, kw_only=True)
class Distance(Metric):
    """The total variation distance from `law`, which gives a chance for each value in range."""

    law: Sequence[float]

    kind, unit = "distance", "total variation"
    is_biased = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "law", tuple(map(float, self.law)))

    def problem(self, observable: Observable) -> str | None:
        if observable.is_open:
            return "needs an observable with a closed range"
        is_valid = math.isclose(sum(self.law), 1) and min(self.law) >= 0
        if len(self.law) == observable.width and is_valid:
            return None
        return f"needs a law of {observable.width} chances that add up to 1"

    def value_under(self, observable: Observable, distribution: Floats) -> Floats:
        distance: Floats = np.minimum(np.abs(distribution - np.array(self.law)).sum(axis=1) / 2, 1)
        return distance

    def _estimate(
        self, observable: Observable, counts: Floats, tail: float, stopped: Flags, exact: Flags
    ) -> Estimates:
        """Return the plain estimate, with a lower bound moved down by its largest bias."""
        reference, trials = np.array(self.law), counts.sum(axis=1)
        shares = counts / trials[:, None]
        estimate = self.value_under(observable, shares)
        # The distance is the share of one set of values less its reference chance. That share is at
        # least the distance, so it varies no more than a proportion of max(distance, 1/2) does.
        noise = proportion(np.maximum(estimate, 0.5) * trials, trials, tail, exact=exact)
        low = estimate - (noise.estimate - noise.low) - _largest_bias(reference, shares, trials)
        high = estimate + (noise.high - noise.estimate)
        excess = np.where(shares > reference, counts, 0).sum(axis=1) / trials
        stderr = np.sqrt(excess * (1 - excess) / trials)
        return Estimates(estimate, np.maximum(low, 0), np.minimum(high, 1), stderr)

    def _agreement(
        self, observable: Observable, counts: Floats, exact: Floats, chances: Floats
    ) -> Agreement:
        reference = np.array(self.law)
        trials, is_known = counts.sum(axis=1), ~np.isnan(chances[:, 0])
        gap = self.value_under(observable, counts / trials[:, None]) - exact
        # With unknown chances, the bias lies anywhere from 0 to its size at the reference itself.
        bias, spread = sampling_error(
            reference, np.where(is_known[:, None], chances, reference), trials
        )
        gap -= np.where(is_known, bias, np.clip(gap, 0, bias))
        # One trial moves the estimate by 1 / trials at most, so McDiarmid's inequality holds.
        p_value = 2 * np.exp(-2 * trials * np.maximum(np.abs(gap) - ROUNDING, 0) ** 2)
        stderr = np.where(is_known, np.maximum(spread, 1 / trials), 0.5 / np.sqrt(trials))
        return Agreement(standardised(gap, stderr, ROUNDING), p_value)


def _largest_bias(reference: Floats, shares: Floats, trials: Floats) -> Floats:
    """Return a bound on the estimate's upward bias.

    A value adds most when its chance equals its reference: half its mean absolute error.
    """
    variance = reference * (1 - reference)
    error = np.minimum(np.sqrt(variance / trials[:, None]), 2 * variance)
    spread = np.sqrt(np.maximum(shares, reference) / trials[:, None])
    bias: Floats = np.where(np.abs(shares - reference) > _SETTLED * spread, 0, error).sum(axis=1)
    return bias / 2


def sampling_error(reference: Floats, chances: Floats, trials: Floats) -> tuple[Floats, Floats]:
    """Return the estimate's bias and approximate standard deviation, given the true `chances`."""
    gap, variance = chances - reference, chances * (1 - chances) / trials[:, None]
    overshoot = _overshoot(reference, chances, trials)
    # Split each |share - reference| into a part linear in the share and an uncorrelated rest.
    slope = 2 * normal_below(np.nan_to_num(ratio(gap, np.sqrt(variance)))) - 1
    linear = row_dot(chances, (slope - row_dot(chances, slope)[:, None]) ** 2) / trials
    rest = variance * (1 - slope**2) - 4 * overshoot * (np.abs(gap) + overshoot)
    return overshoot.sum(axis=1), np.sqrt(linear + np.maximum(rest, 0).sum(axis=1)) / 2


def _overshoot(reference: Floats, chances: Floats, trials: Floats) -> Floats:
    """Return the mean amount by which each share lands on the wrong side of its reference."""
    q, p, n = np.broadcast_arrays(reference, chances, trials[:, None])
    spread = np.sqrt(p * (1 - p) / n)
    z = np.minimum(np.nan_to_num(ratio(np.abs(p - q), spread)), 40)  # Both terms are 0 by then.
    overshoot = spread * (np.exp(-z * z / 2) / np.sqrt(2 * np.pi) - z * normal_below(-z))
    small = n * p * (1 - p) < _NEARLY_NORMAL
    q, p, n = q[small], p[small], n[small]
    edge = np.floor(n * q)
    under = q * binomial_at_most(edge, n, p) - p * binomial_at_most(edge - 1, n - 1, p)
    over = p * binomial_at_least(edge, n - 1, p) - q * binomial_at_least(edge + 1, n, p)
    overshoot[small] = np.where(p >= q, under, over)
    return np.where(overshoot > 0, overshoot, 0)
