"""Laws as arrays of chances, and sums of independent draws."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]

LAWS_KEPT = 512
"""How many results each function here remembers."""


@dataclass(frozen=True)
class ApproximateLaw:
    """A law from a series that was cut short. Each chance is off by its error at most."""

    chances: Floats
    errors: Floats

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Floats:
        return np.array(self.chances, dtype, copy=copy)


def as_law(weights: Floats) -> Floats:
    """`weights` scaled to add up to 1, and read-only, since memoised results are shared."""
    law: Floats = weights / weights.sum()
    law.flags.writeable = False
    return law


@functools.lru_cache(LAWS_KEPT)
def sum_law(chances: tuple[float, ...], draws: int) -> Floats:
    """The law of a sum of independent draws, each of which is i with chance `chances[i]`."""
    if draws == 0:
        return as_law(np.ones(1))
    half = sum_law(chances, draws // 2)
    whole = np.convolve(half, half)
    return as_law(np.convolve(whole, chances) if draws % 2 else whole)


def binomial_law(draws: int, chance: float) -> Floats:
    return sum_law((1 - chance, chance), draws)
