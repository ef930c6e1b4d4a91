"""Intervals for the difference between two cells' metrics."""

from dataclasses import dataclass

import numpy as np

from pipeline.stats.arrays import Counts, Floats, ratio
from pipeline.stats.estimates import estimate
from pipeline.stats.intervals import Estimates, tail_of
from pipeline.stats.means import mean, offsets_of
from pipeline.stats.metrics import Distance, FairOdds, Mean, Metric, Probability
from pipeline.stats.observables import Observable
from pipeline.stats.proportions import event_of, from_chance


@dataclass(frozen=True)
class Side:
    """One side of some comparisons: a rule, and `counts[pair, value]` with trials in every row."""

    metric: Metric
    observable: Observable
    counts: Counts


@dataclass(frozen=True)
class Differences:
    """For each pair, a cell's metric less its baseline's. A known zero has bounds of 0 and 0."""

    difference: Floats
    low: Floats
    high: Floats


def difference(cell: Side, baseline: Side, *, shared: bool, confidence: float) -> Differences:
    """With `shared`, each pair is one simulation: the shorter side's trials begin the longer's."""
    if shared and _same_histogram(cell, baseline):
        return _paired(cell, baseline, confidence)
    if shared or isinstance(cell.metric, Distance) or isinstance(baseline.metric, Distance):
        return _by_extremes(cell, baseline, confidence)
    return _independent(_guarded(cell, confidence), _guarded(baseline, confidence))


def _same_histogram(cell: Side, baseline: Side) -> bool:
    same_name = cell.metric.observable == baseline.metric.observable
    return same_name and cell.observable == baseline.observable


def _guarded(side: Side, confidence: float) -> Estimates:
    """The intervals that hold for rare events and far into the tails."""
    return estimate(
        side.metric,
        side.observable,
        side.counts,
        confidence=confidence,
        method="exact",
        stopped=True,
    )


def _independent(cell: Estimates, baseline: Estimates) -> Differences:
    """Newcombe's method: add the facing arms of the two intervals in quadrature."""
    extremes = _extremes(cell, baseline)
    with np.errstate(invalid="ignore"):
        below = np.hypot(cell.estimate - cell.low, baseline.high - baseline.estimate)
        above = np.hypot(cell.high - cell.estimate, baseline.estimate - baseline.low)
        # Infinite odds have no arms; the extremes, which are never narrower, then stand.
        low = np.fmax(extremes.difference - below, extremes.low)
        high = np.fmin(extremes.difference + above, extremes.high)
    return Differences(extremes.difference, low, high)


def _by_extremes(cell: Side, baseline: Side, confidence: float) -> Differences:
    """Sound under any dependence or bias, since it holds whenever both intervals do."""
    each = 1 - (1 - confidence) / 2
    return _extremes(_guarded(cell, each), _guarded(baseline, each))


def _extremes(cell: Estimates, baseline: Estimates) -> Differences:
    with np.errstate(invalid="ignore"):
        gap = cell.estimate - baseline.estimate
    return Differences(gap, cell.low - baseline.high, cell.high - baseline.low)


def _paired(cell: Side, baseline: Side, confidence: float) -> Differences:
    """Apply both rules to the longer side's trials, which include all of the shorter's."""
    longer = cell.counts.sum(axis=1) >= baseline.counts.sum(axis=1)
    counts, observable = np.where(longer[:, None], cell.counts, baseline.counts), cell.observable
    first, second = cell.metric, baseline.metric
    if isinstance(first, FairOdds) and isinstance(second, FairOdds):
        events = event_of(first, observable), event_of(second, observable)
        return _paired_odds(events[0].astype(float), events[1].astype(float), counts, confidence)
    if first == second:
        return Differences(*np.zeros((3, len(counts))))
    scores, baseline_scores = _scores(first, observable), _scores(second, observable)
    if scores is None or baseline_scores is None:
        return _by_extremes(cell, baseline, confidence)
    gain = _mean_score(scores - baseline_scores, counts, confidence)
    return Differences(gain.estimate, gain.low, gain.high)


def _paired_odds(event: Floats, baseline: Floats, counts: Counts, confidence: float) -> Differences:
    """Odds on chances p and q differ by (q - p) / pq; bound each of the three factors."""
    each = 1 - (1 - confidence) / 3
    p, q, gap = (_mean_score(score, counts, each) for score in (event, baseline, baseline - event))

    def divided(numerator: Floats, denominator: Floats) -> Floats:
        return np.where(numerator == 0, 0, ratio(numerator, denominator))

    least, most = p.low * q.low, p.high * q.high
    return Differences(
        divided(gap.estimate, p.estimate * q.estimate),
        divided(gap.low, np.where(gap.low < 0, least, most)),
        divided(gap.high, np.where(gap.high > 0, least, most)),
    )


def _scores(metric: Metric, observable: Observable) -> Floats | None:
    """What each value is worth, if the metric is the mean of such a score."""
    if isinstance(metric, Mean):
        return observable.low + offsets_of(observable)
    if isinstance(metric, Probability) and not isinstance(metric, FairOdds):
        return from_chance(metric, event_of(metric, observable).astype(np.float64))
    return None


def _mean_score(scores: Floats, counts: Counts, confidence: float) -> Estimates:
    guarded = np.ones(len(counts), dtype=np.bool_)
    return mean(scores, counts.astype(np.float64), tail_of(confidence), guarded=guarded)
