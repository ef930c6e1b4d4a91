"""Distributions as arrays of chances, and sums of independent draws."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]

CACHE_SIZE = 512
"""How many results each memoised function of exact values keeps."""


@dataclass(frozen=True)
class ApproximateDistribution:
    """A distribution from a truncated series. Each chance is off by at most its error."""

    chances: Floats
    errors: Floats

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Floats:
        return np.array(self.chances, dtype, copy=copy)


def as_distribution(weights: Floats) -> Floats:
    """Return `weights` scaled to add up to 1, and read-only, since memoised results are shared."""
    distribution: Floats = weights / weights.sum()
    distribution.flags.writeable = False
    return distribution


@functools.lru_cache(CACHE_SIZE)
def sum_distribution(chances: tuple[float, ...], draws: int) -> Floats:
    """Return the distribution of a sum of independent draws, each i with chance `chances[i]`."""
    if draws == 0:
        return as_distribution(np.ones(1))
    half = sum_distribution(chances, draws // 2)
    whole = np.convolve(half, half)
    return as_distribution(np.convolve(whole, chances) if draws % 2 else whole)


def binomial_distribution(draws: int, chance: float) -> Floats:
    return sum_distribution((1 - chance, chance), draws)
