"""The chance of an event, and the metrics of a bet on it, which are functions of that chance."""

from dataclasses import InitVar, dataclass

import numpy as np

from pipeline.stats.agreement import ROUNDING, Agreement, standardised
from pipeline.stats.estimates import Counts, Differences, Estimates, Flags, Floats, ratio, tail_of
from pipeline.stats.means import Ends, mean
from pipeline.stats.metrics.base import Metric, ends_of
from pipeline.stats.observables import Observable, is_bound
from pipeline.stats.proportions import proportion
from pipeline.stats.special import binomial_at_least, binomial_at_most


@dataclass(frozen=True, kw_only=True)
class Probability(Metric):
    """The chance that the observable lies between the bounds, both included.

    For example `Probability("matches", equals=0)`, or
    `Probability("points", at_least=25, given="opens")`. A bound may be one of its labels.
    """

    at_least: int | str | None = None
    at_most: int | str | None = None
    equals: InitVar[int | str | None] = None

    kind = unit = "probability"

    def __post_init__(self, equals: int | str | None) -> None:
        if equals is not None:
            if (self.at_least, self.at_most) != (None, None):
                raise ValueError("a probability takes equals or bounds, not both")
            object.__setattr__(self, "at_least", equals)
            object.__setattr__(self, "at_most", equals)

    def event(self, observable: Observable) -> Flags:
        """Return which of the observable's values count as a success."""
        (low, high), values = observable.span(self.at_least, self.at_most), observable.values
        return (low <= values) & (values <= high)

    def scores(self, observable: Observable) -> Floats | None:
        happens = self.event(observable).astype(np.float64)
        return self._value(happens, 1 - happens)

    def score_ends(self, observable: Observable, counts: Floats) -> Ends:
        return ends_of(self._value(np.array([0.0, 1.0]), np.array([1.0, 0.0])), counts)

    def problem(self, observable: Observable) -> str | None:
        bounds = [bound for bound in (self.at_least, self.at_most) if bound is not None]
        if problem := observable.lacks_label(*bounds):
            return problem
        numbers = [observable.span(b, b)[0] if isinstance(b, str) else b for b in bounds]
        if numbers and all(map(is_bound, numbers)) and numbers == sorted(numbers):
            return None
        return (
            "needs equals, or at_least, at_most or both, as Python ints in that order, "
            f"not at_least={self.at_least!r} and at_most={self.at_most!r}"
        )

    def value_under(self, observable: Observable, distribution: Floats) -> Floats:
        # Dividing by the total makes a sure event exactly 1 and keeps a row of NaNs unknown.
        event = self.event(observable)
        inside, outside = distribution[:, event].sum(axis=1), distribution[:, ~event].sum(axis=1)
        return self._value(inside / (inside + outside), outside / (inside + outside))

    def _value(self, chance: Floats, against: Floats) -> Floats:
        """Return the metric at this chance. `against` is 1 - `chance`, with all its digits."""
        return chance

    def _chance(self, value: Floats) -> Floats:
        """Return the chance at which the metric has this value: the inverse of `_value`."""
        return value

    def _slope(self, chance: Floats) -> Floats:
        """Return the derivative of `_value`."""
        return np.ones_like(chance)

    def _estimate(
        self, observable: Observable, counts: Floats, tail: float, stopped: Flags, exact: Flags
    ) -> Estimates:
        """Map the chance's interval through `_value`, which keeps its coverage."""
        successes = counts[:, self.event(observable)].sum(axis=1)
        chance = proportion(successes, counts.sum(axis=1), tail, exact=exact | bool(self.given))
        value, *ends = (self._value(p, 1 - p) for p in (chance.estimate, chance.low, chance.high))
        with np.errstate(invalid="ignore"):  # Odds on an event never seen have no standard error.
            stderr = np.abs(self._slope(chance.estimate)) * chance.stderr
        return Estimates(value, np.minimum(*ends), np.maximum(*ends), stderr)

    def _agreement(
        self, observable: Observable, counts: Floats, exact: Floats, chances: Floats
    ) -> Agreement:
        trials, successes = counts.sum(axis=1), counts[:, self.event(observable)].sum(axis=1)
        share, chance = successes / trials, np.clip(self._chance(exact), 0, 1)
        variance = np.maximum(share * (1 - share), chance * (1 - chance))
        z = standardised(share - chance, np.sqrt(variance / trials), ROUNDING)
        too_many = binomial_at_least(successes, trials, np.minimum(chance + ROUNDING, 1))
        too_few = binomial_at_most(successes, trials, np.maximum(chance - ROUNDING, 0))
        # A known distribution tells a chance of 1 from a chance that was rounded to 1.
        impossible = np.isnan(chances[:, 0]) & np.isin(chance, (0, 1)) & (share != chance)
        p_value = np.where(impossible, 0, 2 * np.minimum(too_many, too_few))
        return Agreement(np.where(z == 0, 0, z * np.sign(self._slope(chance))), p_value)


@dataclass(frozen=True, kw_only=True)
class Profit(Probability):
    """The mean gain per unit staked, when the event pays `payout` and any other outcome loses."""

    payout: float

    kind, unit = "profit", "per unit staked"
    breaks_even_at_zero = True

    def _value(self, chance: Floats, against: Floats) -> Floats:
        return (self.payout + 1) * chance - 1

    def _chance(self, value: Floats) -> Floats:
        return ratio(value + 1, self._slope(value))

    def _slope(self, chance: Floats) -> Floats:
        return np.full_like(chance, self.payout + 1)


@dataclass(frozen=True, kw_only=True)
class FairOdds(Probability):
    """The payout at which a bet on the event breaks even."""

    kind, unit = "fair_odds", "to 1"

    def scores(self, observable: Observable) -> None:
        return None

    def less(
        self, baseline: Metric, observable: Observable, counts: Counts, confidence: float
    ) -> Differences | None:
        """Bound the difference of two odds, (q - p) / pq, by bounding each of its factors."""
        if not isinstance(baseline, FairOdds) or observable.is_open:
            return None
        ours, theirs = (metric.event(observable).astype(float) for metric in (self, baseline))
        sample, tail = counts.astype(np.float64), tail_of(confidence) / 3
        p, q, gap = (
            mean(score, sample, ends_of(score, sample), tail)
            for score in (ours, theirs, theirs - ours)
        )

        def divided(numerator: Floats, denominator: Floats) -> Floats:
            return np.where(numerator == 0, 0, ratio(numerator, denominator))

        least, most = p.low * q.low, p.high * q.high
        return Differences(
            divided(gap.estimate, p.estimate * q.estimate),
            divided(gap.low, np.where(gap.low < 0, least, most)),
            divided(gap.high, np.where(gap.high > 0, least, most)),
        )

    def _value(self, chance: Floats, against: Floats) -> Floats:
        return ratio(against, chance)

    def _chance(self, value: Floats) -> Floats:
        return 1 / (value + 1)

    def _slope(self, chance: Floats) -> Floats:
        return ratio(-np.ones_like(chance), chance**2)
