"""Quantiles and tails from `scipy.special`, which is imported on first use."""

import numpy as np

from pipeline.stats.estimates import Floats

_NEARLY_NORMAL = 1e9
"""With both shapes above this, one skewness term gives a beta quantile to 1e-7 of its spread."""
_TAIL_TOLERANCE = 1e-7


def normal_cutoff(tail: float) -> float:
    """Return the value that a standard normal variable exceeds with chance `tail`."""
    from scipy.special import ndtri

    return -float(ndtri(tail))


def normal_below(z: Floats) -> Floats:
    from scipy.special import ndtr

    return ndtr(z)


def binomial_at_least(successes: Floats, trials: Floats, chance: Floats) -> Floats:
    """Return the chance of `successes` or more, keeping its digits far into the tail."""
    from scipy.special import betainc

    inside = betainc(np.maximum(successes, 1), np.maximum(trials - successes + 1, 1), chance)
    return np.select([successes <= 0, successes > trials], [1.0, 0.0], inside)


def binomial_at_most(successes: Floats, trials: Floats, chance: Floats) -> Floats:
    """Return the chance of `successes` or fewer, keeping its digits far into the tail."""
    from scipy.special import betaincc

    inside = betaincc(np.maximum(successes + 1, 1), np.maximum(trials - successes, 1), chance)
    return np.select([successes < 0, successes >= trials], [0.0, 1.0], inside)


def beta_cutoff(a: Floats, b: Floats, tail: float, *, upper: bool) -> Floats:
    """Return the point with chance `tail` of Beta(a, b) above it if `upper`, else below it.

    A shape of 0 stands for the limit: all the mass at 0 for `a`, and at 1 for `b`.
    """
    cutoff = np.select([a == 0, b == 0], [0.0, 1.0], np.nan)
    smaller = np.minimum(a, b)
    normal = smaller > _NEARLY_NORMAL
    cutoff[normal] = _cornish_fisher(a[normal], b[normal], tail, upper=upper)
    # Floats are dense near 0 and sparse near 1, so solve on the side nearer 0.
    left = (smaller > 0) & ~normal & (a <= b)
    right = (smaller > 0) & ~normal & (a > b)
    cutoff[left] = _checked_inverse(a[left], b[left], tail, upper=upper)
    cutoff[right] = 1 - _checked_inverse(b[right], a[right], tail, upper=not upper)
    return cutoff


def _cornish_fisher(a: Floats, b: Floats, tail: float, *, upper: bool) -> Floats:
    z = normal_cutoff(tail) if upper else -normal_cutoff(tail)
    total = a + b
    spread = np.sqrt(a / total * b / total / (total + 1))
    skew_shift = (b - a) / total / (total + 2) * (z * z - 1) / 3
    return a / total + (z * spread + skew_shift)


def _checked_inverse(a: Floats, b: Floats, tail: float, *, upper: bool) -> Floats:
    """Return SciPy's beta quantile, or bisect where that is far off, as at 1,000 wins in 1e9."""
    from scipy.special import betainccinv, betaincinv

    cutoff = np.asarray((betainccinv if upper else betaincinv)(a, b, tail), dtype=np.float64)
    wrong = ~(np.abs(_beta_tail(a, b, cutoff, upper=upper) / tail - 1) < _TAIL_TOLERANCE)
    if wrong.any():
        cutoff[wrong] = _bisect(a[wrong], b[wrong], tail, upper=upper)
    return cutoff


def _bisect(a: Floats, b: Floats, tail: float, *, upper: bool) -> Floats:
    # Positive floats sort as their bit patterns do, so halving those finds a root of any size.
    below, above = np.zeros_like(a).view(np.int64), np.ones_like(a).view(np.int64)
    while (above - below > 1).any():
        middle = (below + above) // 2
        mass = _beta_tail(a, b, middle.view(np.float64), upper=upper)
        too_low = mass > tail if upper else mass < tail
        below, above = np.where(too_low, middle, below), np.where(too_low, above, middle)
    return (above if upper else below).view(np.float64)


def _beta_tail(a: Floats, b: Floats, x: Floats, *, upper: bool) -> Floats:
    from scipy.special import betainc, betaincc

    return np.asarray((betaincc if upper else betainc)(a, b, x), dtype=np.float64)
