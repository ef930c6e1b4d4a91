"""Whether estimates agree with exact values as well as chance allows."""

from dataclasses import dataclass

import numpy as np

from pipeline.stats.arrays import Counts, Flags, Floats, ratio
from pipeline.stats.distances import sampling_error, total_variation
from pipeline.stats.means import moments, offsets_of
from pipeline.stats.metrics import Distance, Metric, Probability
from pipeline.stats.observables import Observable
from pipeline.stats.proportions import event_of, slope, to_chance
from pipeline.stats.special import binomial_at_least, binomial_at_most
from pipeline.stats.tails import betting_bound, chernoff_bound

FALSE_ALARM = 1e-4
"""The chance, at most, that a correct sweep of any size has a gap called unexplained."""

_ROUNDING = 1e-12
"""The error allowed in an exact value, as a fraction of the metric's range."""
_ORDINARY = 2
"""A mean within this many standard errors gets a p-value of 1 without the costly bound."""


@dataclass(frozen=True)
class Agreement:
    """For each cell; NaN where it has no trials or no exact value.

    `z` is the gap in standard errors: the sample's or the exact value's, whichever is larger, so
    that one rare event does not look like a large gap. `p_value` is two-sided and never too small.
    """

    z: Floats
    p_value: Floats


def agreement(
    metric: Metric, observable: Observable, counts: Counts, exact: Floats, law: Floats | None
) -> Agreement:
    """Hold each row of `counts` against the metric's `exact` value, and `law` where not NaN."""
    checked = (counts.sum(axis=1) > 0) & ~np.isnan(exact)
    sample, exact = counts[checked].astype(np.float64), exact[checked]
    laws = np.full_like(sample, np.nan) if law is None else law[checked]
    if isinstance(metric, Probability):
        found = _of_probability(metric, event_of(metric, observable), sample, exact, laws)
    elif isinstance(metric, Distance):
        found = _of_distance(np.array(metric.law), sample, exact, laws)
    else:
        found = _of_mean(observable, sample, exact, laws)
    impossible = ((laws == 0) & (sample > 0)).any(axis=1)
    columns = np.full((2, len(counts)), np.nan)
    columns[:, checked] = found.z, np.where(impossible, 0, np.minimum(found.p_value, 1))
    return Agreement(*columns)


def unexplained(p_values: Floats) -> Flags:
    """Which of a whole sweep's gaps chance cannot explain (Bonferroni). NaNs are not counted."""
    return p_values * np.count_nonzero(~np.isnan(p_values)) < FALSE_ALARM


def _of_probability(
    metric: Probability, event: Flags, counts: Floats, exact: Floats, laws: Floats
) -> Agreement:
    trials, successes = counts.sum(axis=1), counts[:, event].sum(axis=1)
    share, chance = successes / trials, np.clip(to_chance(metric, exact), 0, 1)
    variance = np.maximum(share * (1 - share), chance * (1 - chance))
    z = _standardised(share - chance, np.sqrt(variance / trials), _ROUNDING)
    too_many = binomial_at_least(successes, trials, np.minimum(chance + _ROUNDING, 1))
    too_few = binomial_at_most(successes, trials, np.maximum(chance - _ROUNDING, 0))
    # A law, where there is one, tells a chance of 1 from a chance that was rounded to 1.
    impossible = np.isnan(laws[:, 0]) & np.isin(chance, (0, 1)) & (share != chance)
    p_value = np.where(impossible, 0, 2 * np.minimum(too_many, too_few))
    return Agreement(np.where(z == 0, 0, z * np.sign(slope(metric, chance))), p_value)


def _of_mean(observable: Observable, counts: Floats, exact: Floats, laws: Floats) -> Agreement:
    values = offsets_of(observable)
    sample, truth = moments(values, counts), moments(values, laws)
    trials, has_law = sample.total, ~np.isnan(truth.variance)
    gap = (observable.low + sample.mode - exact) + sample.shift
    # With no law, take the sample's spread about the exact mean, or the least an integer can have.
    guessed = np.maximum(sample.variance + gap**2, (exact % 1) * (-exact % 1))
    variance = np.where(has_law, truth.variance, guessed)
    stderr = np.fmax(sample.stderr, np.sqrt(variance / trials))
    rounding = _ROUNDING * observable.width + 4 * np.spacing(np.abs(exact))
    side, excess = np.sign(gap)[:, None], np.abs(gap) - rounding

    one_sided = np.ones_like(gap)
    far = has_law & (excess > _ORDINARY * np.sqrt(variance / trials))
    one_sided[far] = chernoff_bound(
        (side * truth.deviations)[far], laws[far], excess[far], trials[far]
    )
    impossible = ~has_law & (gap != 0) & ((exact <= observable.low) | (exact >= observable.high))
    far = ~has_law & ~impossible & (excess > _ORDINARY * np.nan_to_num(sample.stderr))
    deviations = (side * sample.deviations + excess[:, None])[far]
    one_sided[far] = betting_bound(deviations, counts[far])
    return Agreement(_standardised(gap, stderr, rounding), np.where(impossible, 0, 2 * one_sided))


def _of_distance(reference: Floats, counts: Floats, exact: Floats, laws: Floats) -> Agreement:
    trials, has_law = counts.sum(axis=1), ~np.isnan(laws[:, 0])
    gap = total_variation(counts / trials[:, None], reference) - exact
    # With no law the bias lies anywhere from 0 to its size at the reference law itself.
    bias, spread = sampling_error(reference, np.where(has_law[:, None], laws, reference), trials)
    gap -= np.where(has_law, bias, np.clip(gap, 0, bias))
    # One trial moves the estimate by 1 / trials at most, so McDiarmid's inequality holds.
    p_value = 2 * np.exp(-2 * trials * np.maximum(np.abs(gap) - _ROUNDING, 0) ** 2)
    stderr = np.where(has_law, np.maximum(spread, 1 / trials), 0.5 / np.sqrt(trials))
    return Agreement(_standardised(gap, stderr, _ROUNDING), p_value)


def _standardised(gap: Floats, stderr: Floats, rounding: Floats | float) -> Floats:
    return np.where(np.abs(gap) <= rounding, 0, ratio(gap, stderr))
