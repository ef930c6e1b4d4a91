"""Intervals for the mean of a bounded variable."""

from dataclasses import dataclass

import numpy as np

from pipeline.stats.estimates import Estimates, Floats, ratio, row_dot
from pipeline.stats.special import beta_cutoff

Ends = tuple[Floats, Floats]
"""For each row, the least and the greatest value that a trial can have."""


@dataclass(frozen=True)
class Moments:
    """Weighted moments, taken about the commonest value so that nothing cancels.

    The mean is `mode + shift`; `deviations[cell, value]` is each value less that mean.
    """

    total: Floats
    mode: Floats
    shift: Floats
    deviations: Floats
    variance: Floats

    @property
    def stderr(self) -> Floats:
        """The standard error of the mean, if the weights are counts."""
        return np.sqrt(ratio(self.variance, self.total - 1))


def moments(values: Floats, weights: Floats) -> Moments:
    """Return the weighted moments of `values`: one row for all cells, or a row for each."""
    total = weights.sum(axis=1)
    mode = np.broadcast_to(values, weights.shape)[np.arange(len(weights)), weights.argmax(axis=1)]
    from_mode = values - mode[:, None]
    shift = row_dot(weights, from_mode) / total
    deviations = from_mode - shift[:, None]
    return Moments(total, mode, shift, deviations, row_dot(weights, deviations**2) / total)


def mean(values: Floats, counts: Floats, ends: Ends, tail: float) -> Estimates:
    """Estimate the mean, with an interval that allows for unseen values between the ends."""
    sample = moments(values, counts)
    bottom, top = (end - sample.mode - sample.shift for end in ends)
    below = _upper_arm(-sample.deviations, counts, -bottom, tail)
    above = _upper_arm(sample.deviations, counts, top, tail)
    low, estimate, high = (
        np.clip(sample.mode + shift, *ends)
        for shift in (sample.shift - below, sample.shift, sample.shift + above)
    )
    return Estimates(estimate, low, high, sample.stderr)


def _upper_arm(deviations: Floats, counts: Floats, top: Floats, tail: float) -> Floats:
    """Return how far above the sample's mean the true mean may lie.

    Clopper and Pearson's upper bound is a quantile of the mean, under flat Dirichlet weights, of
    the sample and one more success. This does the same with one more trial at the top of the
    range, fitting a beta distribution by two moments. With two values the fit is exact.
    """
    bottom = np.where(counts > 0, deviations, np.inf).min(axis=1)
    total = counts.sum(axis=1) + 1
    centre = top / total
    variance = (row_dot(counts, deviations**2) + top * (top - centre)) / total / (total + 1)
    rise, room = centre - bottom, top - centre
    concentration = ratio(rise * room, variance) - 1
    a, b = (concentration * ratio(part, top - bottom) for part in (rise, room))
    # Measure from the nearer end, where an arm of 1e-15 of the range is not rounded away.
    arm, span = np.zeros_like(top), top - bottom
    up, down = (top > 0) & (a <= b), (top > 0) & (a > b)
    arm[up] = bottom[up] + span[up] * beta_cutoff(a[up], b[up], tail, upper=True)
    arm[down] = top[down] - span[down] * beta_cutoff(b[down], a[down], tail, upper=False)
    return np.where(arm > 0, arm, 0)


def upper_arm_from_moments(trials: Floats, variance: Floats, top: Floats, tail: float) -> Floats:
    """Return `_upper_arm` without a histogram, for values at most `top` above their mean.

    It is Clopper and Pearson's bound for the most skewed sample that has this variance: the one
    of just two values, of which the higher is the top.
    """
    arm = np.zeros_like(top)
    chance, rest = (ratio(part, variance + top**2) for part in (variance, top**2))
    wins, losses = trials * chance + 1, trials * rest
    up, down = (top > 0) & (chance <= rest), (top > 0) & (chance > rest)
    arm[up] = beta_cutoff(wins[up], losses[up], tail, upper=True) - chance[up]
    arm[down] = rest[down] - beta_cutoff(losses[down], wins[down], tail, upper=False)
    return np.where(arm > 0, ratio(top * arm, rest), 0)
