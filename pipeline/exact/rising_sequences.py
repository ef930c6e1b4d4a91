"""The distribution of the number of rising sequences, over 1..n."""

import functools
import math

import numpy as np

from pipeline.exact.distributions import CACHE_SIZE, Floats, as_distribution

_RESUME_EVERY = 32


@functools.lru_cache(CACHE_SIZE)
def uniform_distribution(n: int) -> Floats:
    """Return the Eulerian numbers over n!."""
    return as_distribution(np.exp(_log_uniform_distribution(n)))


@functools.lru_cache(CACHE_SIZE)
def a_shuffle_distribution(n: int, packets: int) -> Floats:
    """Return the distribution after an a-shuffle, by Bayer and Diaconis's formula.

    An order with r rising sequences has chance C(a+n-r, n) / a^n: its uniform chance times the
    product of 1 + j/a over j = 1-r .. n-r. In logarithms, neither a thousand cards nor 2^100000
    packets overflow.
    """
    return as_distribution(np.exp(_log_uniform_distribution(n) + _log_ratios(n, packets)))


def a_shuffle_distance(n: int, packets: int) -> float:
    """Return the total variation distance from uniform, keeping its digits near 0."""
    shortfalls = -np.expm1(np.minimum(_log_ratios(n, packets), 0))
    return min(float(uniform_distribution(n) @ shortfalls), 1.0)


def _log_ratios(n: int, packets: int) -> Floats:
    possible = min(n, packets)
    j = np.arange(n) * (1 / packets)
    ratios = np.full(n, -np.inf)
    ratios[:possible] = np.cumsum(np.log1p(j))[::-1][:possible] + np.cumsum(np.log1p(-j[:possible]))
    return ratios


@functools.lru_cache(CACHE_SIZE)
def _log_uniform_distribution(n: int) -> Floats:
    """Apply A(n, r) = r A(n-1, r) + (n+1-r) A(n-1, r-1), from a memoised smaller deck on."""
    start = (n - 1) // _RESUME_EVERY * _RESUME_EVERY
    row = _log_uniform_distribution(start) if start else np.zeros(1)
    for size in range(len(row) + 1, n + 1):
        same_count = np.append(row + np.log(np.arange(1, size)) - math.log(size), -np.inf)
        row = np.logaddexp(same_count, same_count[::-1])  # The other term, by symmetry.
    return row
