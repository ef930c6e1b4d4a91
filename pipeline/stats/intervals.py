"""What the estimators have in common."""

from dataclasses import dataclass

from pipeline.errors import InputError
from pipeline.stats.arrays import Floats


@dataclass(frozen=True)
class Estimates:
    """For each cell, an estimate with its confidence interval and standard error."""

    estimate: Floats
    low: Floats
    high: Floats
    stderr: Floats


def tail_of(confidence: float) -> float:
    """The chance that a two-sided interval may leave on each side."""
    if not 0 < confidence < 1:
        raise InputError(
            f"each interval needs a level between 0 and 1, and would have {confidence}. "
            "Simultaneous intervals round a level that is very near 1 up to it."
        )
    return (1 - confidence) / 2
