"""Intervals for a probability, and for the metrics that are functions of one."""

import numpy as np

from pipeline.stats.arrays import Flags, Floats, ratio
from pipeline.stats.intervals import Estimates
from pipeline.stats.metrics import FairOdds, Probability, Profit
from pipeline.stats.observables import Observable
from pipeline.stats.special import beta_cutoff, normal_cutoff


def event_of(metric: Probability, observable: Observable) -> Flags:
    """Which of the observable's values the metric counts as a success."""
    start = 0 if metric.at_least is None else max(metric.at_least - observable.low, 0)
    stop = None if metric.at_most is None else max(metric.at_most - observable.low + 1, 0)
    event = np.zeros(observable.width, dtype=np.bool_)
    event[start:stop] = True
    return event


def proportion(successes: Floats, trials: Floats, tail: float, *, exact: Flags) -> Estimates:
    """Clopper and Pearson's interval for the cells marked `exact`, and Wilson's for the rest."""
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


def from_chance(metric: Probability, chance: Floats) -> Floats:
    """The metric's value when its event has this chance."""
    if isinstance(metric, Profit):
        return (metric.payout + 1) * chance - 1
    if isinstance(metric, FairOdds):
        return ratio(1 - chance, chance)
    return chance


def to_chance(metric: Probability, value: Floats) -> Floats:
    """The inverse of `from_chance`."""
    if isinstance(metric, Profit):
        return ratio(value + 1, np.full_like(value, metric.payout + 1))
    if isinstance(metric, FairOdds):
        return 1 / (value + 1)
    return value


def slope(metric: Probability, chance: Floats) -> Floats:
    """The derivative of `from_chance`."""
    if isinstance(metric, FairOdds):
        return ratio(-np.ones_like(chance), chance**2)
    return np.full_like(chance, metric.payout + 1 if isinstance(metric, Profit) else 1)


def transformed(metric: Probability, chance: Estimates) -> Estimates:
    """The metric's estimates from its event's: the interval is mapped, so it covers as often."""
    ends = from_chance(metric, chance.low), from_chance(metric, chance.high)
    with np.errstate(invalid="ignore"):  # Odds on an event never seen have no standard error.
        stderr = np.abs(slope(metric, chance.estimate)) * chance.stderr
    return Estimates(
        from_chance(metric, chance.estimate), np.minimum(*ends), np.maximum(*ends), stderr
    )
