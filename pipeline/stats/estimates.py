"""A metric's estimate and interval from counts, and its value under a known law."""

import numpy as np

from pipeline.stats.arrays import Counts, Flags, Floats
from pipeline.stats.distances import distance, total_variation
from pipeline.stats.intervals import Estimates, tail_of
from pipeline.stats.means import mean, moments, offsets_of
from pipeline.stats.metrics import Distance, IntervalMethod, Metric, Probability
from pipeline.stats.observables import Observable
from pipeline.stats.proportions import event_of, from_chance, proportion, transformed

__all__ = ["Estimates", "estimate", "value_under"]


def estimate(
    metric: Metric,
    observable: Observable,
    counts: Counts,
    *,
    confidence: float,
    method: IntervalMethod,
    stopped: Flags | bool,
) -> Estimates:
    """The metric for each row of `counts[cell, value]`; NaN for a cell with no trials.

    `stopped` marks the cells that had a precision target. Whatever the `method`, they get
    intervals that stay sound when the counts themselves decide the number of trials.
    """
    played = counts.sum(axis=1) > 0
    # Floats hold counts of up to 9e15 exactly, and their products do not overflow.
    sample, tail = counts[played].astype(np.float64), tail_of(confidence)
    guarded = np.broadcast_to(stopped, played.shape)[played]
    exact = guarded | (method == "exact")
    if isinstance(metric, Probability):
        successes = sample[:, event_of(metric, observable)].sum(axis=1)
        found = transformed(metric, proportion(successes, sample.sum(axis=1), tail, exact=exact))
    elif isinstance(metric, Distance):
        found = distance(np.array(metric.law), sample, tail, exact=exact)
    else:
        found = mean(offsets_of(observable), sample, tail, guarded=guarded, origin=observable.low)
    columns = np.full((4, len(counts)), np.nan)
    columns[:, played] = found.estimate, found.low, found.high, found.stderr
    return Estimates(*columns)


def value_under(metric: Metric, observable: Observable, law: Floats) -> Floats:
    """The metric's true value for each row of `law[cell, value]`; NaN where the row is NaN."""
    if isinstance(metric, Distance):
        return total_variation(law, np.array(metric.law))
    if isinstance(metric, Probability):
        # Dividing by the total makes a sure event exactly 1 and keeps an unknown law unknown.
        event = event_of(metric, observable)
        inside, outside = law[:, event].sum(axis=1), law[:, ~event].sum(axis=1)
        return from_chance(metric, inside / (inside + outside))
    truth = moments(offsets_of(observable), law)
    return observable.low + truth.mode + truth.shift
