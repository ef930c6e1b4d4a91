"""The standard deviation of an observable."""

from dataclasses import dataclass

import numpy as np

from pipeline.stats.estimates import Estimates, Flags, Floats, ratio
from pipeline.stats.means import mean, moments
from pipeline.stats.metrics.pay_tables import Scored
from pipeline.stats.observables import Observable


@dataclass(frozen=True, kw_only=True)
class StandardDeviation(Scored):
    """The standard deviation of one trial, as in `StandardDeviation("net")`.

    It takes the same arguments as `Mean`.
    """

    kind, unit = "standard_deviation", "standard deviation"

    def value_under(self, observable: Observable, distribution: Floats) -> Floats:
        return np.sqrt(moments(self.worth(observable), distribution).variance)

    def _estimate(
        self, observable: Observable, counts: Floats, tail: float, stopped: Flags, exact: Flags
    ) -> Estimates:
        """Estimate the standard deviation, by bounding the mean square and the mean's error.

        Each has a guarded interval. The second is what matters for a fair coin, whose squares do
        not vary.
        """
        values, (least, most) = self.worth(observable), self.score_ends(observable, counts)
        centre = mean(values, counts, (least, most), tail)
        error = np.maximum(centre.high - centre.estimate, centre.estimate - centre.low)
        furthest = np.maximum(most - centre.estimate, centre.estimate - least)
        squares = moments(values, counts).deviations ** 2
        spread = mean(squares, counts, (np.zeros_like(least), furthest**2), tail)
        estimate = np.sqrt(spread.estimate)
        return Estimates(
            estimate,
            np.sqrt(np.maximum(spread.low - error**2, 0)),
            np.maximum(np.minimum(np.sqrt(spread.high), (most - least) / 2), estimate),
            np.where(estimate > 0, ratio(spread.stderr, 2 * estimate), spread.stderr),
        )
