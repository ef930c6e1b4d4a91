"""The distribution of the number of cards that a shuffle leaves in place, over 0..n."""

import functools
import math

import numpy as np

from pipeline.exact.distributions import (
    CACHE_SIZE,
    ApproximateDistribution,
    Floats,
    as_distribution,
    binomial_distribution,
)
from pipeline.exact.swaps import MAX_WHOLE_DECK, inclusion_exclusion, swap_tables
from pipeline.exact.tables import cached_tables

MAX_ROOK_CARDS = 520

_SWAPS_TOLERANCE = 1e-10
_ROUNDING = 2e-15


@functools.lru_cache(CACHE_SIZE)
def uniform_distribution(n: int) -> Floats:
    """Return the rencontres distribution."""
    return _closed_form(n, 0.0)


@functools.lru_cache(CACHE_SIZE)
def a_shuffle_distribution(n: int, packets: int) -> Floats:
    return _closed_form(n, 1 / packets)


@functools.lru_cache(CACHE_SIZE)
def rook_distribution(sizes: tuple[int, ...]) -> Floats | None:
    """Return the distribution of matches at a uniform deck with classes of these sizes.

    If r[k] ways place k rooks on the matching squares, the orders with j matches are the
    coefficient of x^j in the sum of r[k] (n-k)! (x-1)^k. None past `MAX_ROOK_CARDS`.
    """
    if (n := sum(sizes)) > MAX_ROOK_CARDS:
        return None
    rooks = np.ones(1, object)
    for size in sizes:
        block = [math.comb(size, k) ** 2 * math.factorial(k) for k in range(size + 1)]
        rooks = np.convolve(rooks, np.array(block, object))
    orders = np.zeros(n + 1, object)
    for k in range(n, -1, -1):
        orders = np.roll(orders, 1) - orders
        orders[0] += rooks[k] * math.factorial(n - k)
    return as_distribution((orders / math.factorial(n)).astype(np.float64))


def _closed_form(n: int, per_packet: float) -> Floats:
    """Return the distribution after an a-shuffle, where `per_packet` is 1/a, or 0 for uniform.

    P(j) = C(a+j-1, j) a^-j times the sum over i <= n-j of C(a, i) (-1/a)^i.
    """
    k = np.arange(n)
    fixed = np.cumprod(np.append(1.0, (1 + k * per_packet) / (k + 1)))
    terms = np.cumprod(np.append(1.0, (k * per_packet - 1) / (k + 1)))
    return as_distribution(fixed * np.cumsum(terms)[::-1])


@functools.lru_cache(CACHE_SIZE)
def swaps_distribution(
    n: int, swaps: int, *, distinct: bool
) -> Floats | ApproximateDistribution | None:
    """Return the distribution after swaps of two `distinct` or two independent positions.

    A deck of over `MAX_WHOLE_DECK` cards has only its first moments summed. It gets None until it
    is mixed so well that the others cannot matter, which takes (n/2) ln(n/4) swaps.
    """
    if swaps == 0:
        return a_shuffle_distribution(n, 1)
    if n > MAX_WHOLE_DECK and swaps < n / 2 * math.log(n / 4):
        return None
    early, contents, moment_terms = cached_tables(swap_tables, n)
    if swaps < len(early):
        if distinct:
            return as_distribution(early[swaps])
        # A swap that picks one position twice does nothing.
        return as_distribution(binomial_distribution(swaps, 1 - 1 / n) @ early[: swaps + 1])
    if distinct:
        powers = _powers(contents, math.comb(n, 2), swaps)
    else:
        powers = _powers(n + 2 * contents, n * n, swaps)
    # With every swap a real one, the cards that moved cannot be 2 after an even number of swaps,
    # nor 0 or 3 after an odd number.
    impossible = ((0, 3) if swaps % 2 else (2,)) if distinct else ()
    # Not `@`, whose threads stall while workers keep the cores busy.
    return _distribution_from_moments(n, np.einsum("mc,c", moment_terms, powers), impossible)


def _powers(numerators: Floats, denominator: int, exponent: int) -> Floats:
    """Return (numerators / denominator)^exponent, keeping the digits of quotients near 1."""
    with np.errstate(divide="ignore"):
        sizes: Floats = np.exp(exponent * np.log1p((abs(numerators) - denominator) / denominator))
    return np.copysign(sizes, numerators) if exponent % 2 else sizes


def _distribution_from_moments(
    n: int, moments: Floats, impossible: tuple[int, ...] = ()
) -> Floats | ApproximateDistribution | None:
    """Invert the binomial moments, or return None if too few of them are given.

    `impossible` lists numbers of cards that cannot be out of place, besides 1.
    """
    order = len(moments) - 1
    terms = np.ldexp(moments, np.arange(order + 1))
    # By Bonferroni's inequalities, all that is left out is smaller than the last terms kept.
    if order < n and terms[order] + _ROUNDING * terms.sum() > _SWAPS_TOLERANCE:
        return None
    chances, errors = np.zeros(n + 1), np.full(n + 1, moments[order])
    chances[: order + 1] = np.maximum(inclusion_exclusion(order, float) @ moments, 0.0)
    errors[: order + 1] *= np.abs(inclusion_exclusion(order, float)[:, order])
    never = [n - moved for moved in (1, *impossible) if moved <= n]
    chances[never] = errors[never] = 0.0  # Whatever the rounding says.
    chances = as_distribution(chances)
    return chances if order == n else ApproximateDistribution(chances, errors)
