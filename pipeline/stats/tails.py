"""Bounds on the chance of a sample mean so far from the truth, valid however far or skewed.

The normal approximation is useless here: a large sweep asks about chances of 1e-9.
"""

import numpy as np

from pipeline.stats.arrays import Floats, row_dot

_LARGEST_EXPONENT = 700.0
_SMALLEST_TILT = 1e-12
_BISECTIONS = 16
_STAKES = 2 ** (-np.arange(1, 51) / 2)
"""Fractions of the largest safe stake, down to the best one at 1e15 trials."""


def chernoff_bound(deviations: Floats, laws: Floats, gap: Floats, trials: Floats) -> Floats:
    """A bound on the chance that the mean of `trials` draws from a law is `gap` or more too high.

    `deviations[cell, value]` are from the law's mean. Any tilt gives a valid bound; the best one
    moves the law's mean by `gap`, and is found by bisection.
    """
    deviations = np.where(laws > 0, deviations, 0)
    largest = _LARGEST_EXPONENT / np.maximum(deviations.max(axis=1), 1)
    below, above = np.full_like(gap, _SMALLEST_TILT), largest
    for _ in range(_BISECTIONS):
        tilt = np.sqrt(below * above)
        short = row_dot(laws * np.exp(tilt[:, None] * deviations), deviations - gap[:, None]) < 0
        below, above = np.where(short, tilt, below), np.where(short, above, tilt)
    exponents = below[:, None] * deviations
    # The linear terms have mean 0. Leaving them out keeps their rounding out too.
    log_growth = np.log1p(row_dot(laws, np.expm1(exponents) - exponents))
    return np.exp(np.minimum(trials * (log_growth - below * gap), 0))


def betting_bound(deviations: Floats, counts: Floats) -> Floats:
    """A p-value against a mean above the one that `deviations` are from, given only their range.

    Bet a fixed fraction of your wealth on every trial's deviation. If the mean is right the bet
    is fair, so by Ville's inequality wealth ever grows w-fold with chance at most 1/w. This
    spreads the wealth evenly over many fractions.
    """
    returns = deviations / -deviations.min(axis=1, keepdims=True)
    log_wealth = [row_dot(counts, np.log1p(stake * returns)) for stake in _STAKES]
    log_growth: Floats = np.logaddexp.reduce(log_wealth) - np.log(len(_STAKES))
    return np.exp(-np.maximum(log_growth, 0))
