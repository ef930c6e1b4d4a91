"""The stopping rule for precision targets."""

import numpy as np

from pipeline.stats.arrays import Counts, Flags
from pipeline.stats.estimates import estimate
from pipeline.stats.metrics import Metric
from pipeline.stats.observables import Observable
from pipeline.stats.trials import Trials


def is_precise(
    trials: Trials, metric: Metric, observable: Observable, counts: Counts, *, confidence: float
) -> Flags:
    """Whether the interval that each cell would report meets either of the targets."""
    found = estimate(
        metric, observable, counts, confidence=confidence, method="exact", stopped=True
    )
    half_width = (found.high - found.low) / 2
    precise = np.zeros(len(counts), dtype=np.bool_)
    if trials.half_width is not None:
        precise |= half_width <= trials.half_width
    if trials.relative is not None:
        precise |= half_width <= trials.relative * np.abs(found.estimate)
    # Infinite odds are within any fraction of themselves, but are not known at all.
    return precise & np.isfinite(half_width)
