"""Intervals for a proportion."""

import numpy as np

from pipeline.stats.estimates import Estimates, Flags, Floats
from pipeline.stats.special import beta_cutoff, normal_cutoff


def proportion(successes: Floats, trials: Floats, tail: float, *, exact: Flags) -> Estimates:
    """Estimate proportions, with Clopper-Pearson intervals where `exact`, and else Wilson's."""
    low, high = _wilson(successes, trials, tail)
    if exact.any():
        wins, losses = successes[exact], (trials - successes)[exact]
        low[exact] = beta_cutoff(wins, losses + 1, tail, upper=False)
        high[exact] = beta_cutoff(wins + 1, losses, tail, upper=True)
    chance = successes / trials
    stderr = np.sqrt(chance * ((trials - successes) / trials) / trials)
    return Estimates(chance, np.minimum(low, chance), np.maximum(high, chance), stderr)


def _wilson(successes: Floats, trials: Floats, tail: float) -> tuple[Floats, Floats]:
    z = normal_cutoff(tail)
    rarer = np.minimum(successes, trials - successes)
    far = (rarer + z * z / 2 + z * np.sqrt(rarer * (1 - rarer / trials) + z * z / 4)) / (
        trials + z * z
    )
    # The near root comes from the product of the two, since their difference would cancel.
    near = rarer / trials * rarer / (trials + z * z) / far
    mirrored = rarer < successes
    return np.where(mirrored, 1 - far, near), np.where(mirrored, 1 - near, far)
