"""Whether estimates agree with exact values as well as chance allows."""

from dataclasses import dataclass

import numpy as np

from pipeline.stats.estimates import Flags, Floats, ratio

FALSE_ALARM = 1e-4
"""The chance, at most, that a correct sweep of any size has a gap called unexplained."""

ROUNDING = 1e-12
"""The error allowed in an exact value, as a fraction of the metric's range."""


@dataclass(frozen=True)
class Agreement:
    """How far each cell's estimate is from its exact value; NaN if it lacks either.

    `z` is the gap in standard errors: the sample's or the exact value's, whichever is larger, so
    that one rare event does not look like a large gap. `p_value` is two-sided and never too small.
    """

    z: Floats
    p_value: Floats


def unexplained(p_values: Floats) -> Flags:
    """Mark the gaps of a sweep that chance cannot explain (Bonferroni). NaNs are not counted."""
    return p_values * np.count_nonzero(~np.isnan(p_values)) < FALSE_ALARM


def standardised(gap: Floats, stderr: Floats, rounding: Floats | float) -> Floats:
    """Return the gap in standard errors; 0 where rounding alone explains it."""
    return np.where(np.abs(gap) <= rounding, 0, ratio(gap, stderr))
