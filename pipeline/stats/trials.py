"""How many trials a cell gets, and whether it has met its target."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipeline.stats.agreement import ROUNDING
from pipeline.stats.estimates import Flags, Floats, ratio, shared_level
from pipeline.stats.metrics import Metric
from pipeline.stats.metrics.base import Evidence
from pipeline.stats.observables import Observable
from pipeline.stats.search import Side

_EQUAL_WITHIN = 1e-10
"""The relative error of an exact value, within which it counts as equal to a threshold."""


class Threshold(NamedTuple):
    """A search's target for one cell. `looks` intervals share the error rate.

    A cell that has no trials goes by `exact`, its metric's exact value.
    """

    value: float
    looks: int = 1
    exact: float | None = None

    def exact_side(self, metric: Metric) -> Side | None:
        noise = ROUNDING * metric.breaks_even_at_zero
        if self.exact is None or math.isclose(
            self.exact, self.value, rel_tol=_EQUAL_WITHIN, abs_tol=noise
        ):
            return None
        return "above" if self.exact > self.value else "below"


@dataclass(frozen=True)
class Trials:
    """How long a cell plays: `maximum` trials, or fewer once `metric` meets a target.

    A target is a `half_width`, a `relative` precision, or to lie surely on one side of `threshold`.
    """

    maximum: int
    half_width: float | None = None
    relative: float | None = None
    metric: str | None = None
    threshold: Threshold | None = None

    @property
    def has_precision_target(self) -> bool:
        return self.half_width is not None or self.relative is not None

    @property
    def has_target(self) -> bool:
        return self.has_precision_target or self.threshold is not None


def targets_met(
    trials: Trials, metric: Metric, observable: Observable, counts: Evidence, *, confidence: float
) -> list[str]:
    """Return the stop reason that each cell's counts give; empty if they meet no target."""
    if (threshold := trials.threshold) is None:
        precise = is_precise(trials, metric, observable, counts, confidence=confidence)
        return ["precision" if each else "" for each in precise]
    level = shared_level(confidence, threshold.looks)
    found = metric.estimate(observable, counts, confidence=level, method="exact", stopped=True)
    sure = [found.low > threshold.value, found.high < threshold.value]
    return list(map(str, np.select(sure, ["above", "below"], "")))


def is_precise(
    trials: Trials, metric: Metric, observable: Observable, counts: Evidence, *, confidence: float
) -> Flags:
    """Return whether each cell's interval at that level meets either precision target."""
    return room_in_target(trials, metric, observable, counts, confidence=confidence) >= 1


def room_in_target(
    trials: Trials, metric: Metric, observable: Observable, counts: Evidence, *, confidence: float
) -> Floats:
    """Return how many times as wide each interval could be, and still meet a precision target."""
    found = metric.estimate(observable, counts, confidence=confidence, method="exact", stopped=True)
    half_width = (found.high - found.low) / 2
    allowed = np.full(len(counts), trials.half_width or 0.0)
    if trials.relative is not None:
        allowed = np.fmax(allowed, trials.relative * np.abs(found.estimate))
    room = np.where(half_width == 0, np.inf, ratio(allowed, half_width))
    # Infinite odds are within any fraction of themselves, but are not known at all.
    return np.where(np.isfinite(half_width) & trials.has_precision_target, room, 0)
