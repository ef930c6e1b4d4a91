"""Intervals for the mean of a bounded variable, from its histogram."""

from dataclasses import dataclass

import numpy as np

from pipeline.stats.arrays import Flags, Floats, ratio, row_dot
from pipeline.stats.intervals import Estimates
from pipeline.stats.observables import Observable
from pipeline.stats.special import beta_cutoff, student_cutoff

# A sample barely varied if its exceptions to the commonest value are both this few and this rare.
_FEW_EXCEPTIONS = 50
_RARE_EXCEPTIONS = 0.05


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


def offsets_of(observable: Observable) -> Floats:
    """The observable's values less the lowest, which floats hold exactly whatever that is."""
    return np.arange(observable.width, dtype=np.float64)


def moments(values: Floats, weights: Floats) -> Moments:
    total = weights.sum(axis=1)
    mode = values[weights.argmax(axis=1)]
    from_mode = values - mode[:, None]
    shift = row_dot(weights, from_mode) / total
    deviations = from_mode - shift[:, None]
    return Moments(total, mode, shift, deviations, row_dot(weights, deviations**2) / total)


def mean(
    values: Floats, counts: Floats, tail: float, *, guarded: Flags, origin: float = 0
) -> Estimates:
    """The mean of `origin + values`, by Student's t, kept within the range of the values.

    Cells marked `guarded`, and those that barely varied, allow for values not yet seen instead.
    """
    sample = moments(values, counts)
    below = student_cutoff(sample.total - 1, tail) * sample.stderr
    above = below.copy()
    exceptions = sample.total - counts.max(axis=1)
    guarded = guarded | (exceptions < np.minimum(_FEW_EXCEPTIONS, _RARE_EXCEPTIONS * sample.total))
    if guarded.any():
        below[guarded] = _reach(-sample.deviations[guarded], counts[guarded], tail)
        above[guarded] = _reach(sample.deviations[guarded], counts[guarded], tail)
    low, estimate, high = (
        np.clip(origin + sample.mode + shift, origin + values.min(), origin + values.max())
        for shift in (sample.shift - below, sample.shift, sample.shift + above)
    )
    return Estimates(estimate, low, high, sample.stderr)


def _reach(deviations: Floats, counts: Floats, tail: float) -> Floats:
    """How far above the sample's mean the true mean may lie.

    Clopper and Pearson's upper bound is a quantile of the mean, under flat Dirichlet weights, of
    the sample and one more success. This does the same with one more trial at the top of the
    range, fitting a beta law by two moments. With two values the fit is exact.
    """
    bottom = np.where(counts > 0, deviations, np.inf).min(axis=1)
    top = deviations.max(axis=1)
    total = counts.sum(axis=1) + 1
    centre = top / total
    variance = (row_dot(counts, deviations**2) + top * (top - centre)) / total / (total + 1)
    rise, room = centre - bottom, top - centre
    concentration = ratio(rise * room, variance) - 1
    a, b = (concentration * ratio(part, top - bottom) for part in (rise, room))
    # Measure from the nearer end, where a reach of 1e-15 of the range is not rounded away.
    reach, span = np.zeros_like(top), top - bottom
    up, down = (top > 0) & (a <= b), (top > 0) & (a > b)
    reach[up] = bottom[up] + span[up] * beta_cutoff(a[up], b[up], tail, upper=True)
    reach[down] = top[down] - span[down] * beta_cutoff(b[down], a[down], tail, upper=False)
    return np.where(reach > 0, reach, 0)
