"""Tables for the fixed points after any number of random swaps, from the characters of S_n.

Diaconis and Shahshahani: a swap of distinct positions multiplies the representation of a partition
L of n by content(L) / C(n, 2). So after k swaps the binomial moment E[C(fixed points, m)] is

    the sum over L of  dim(L) dim(L / (n-m)) / m!  times  (content(L) / C(n, 2))^k,

in which only partitions with at most m cells outside their first row take part. Inclusion and
exclusion turns the moments into the distribution. That cancels some 1.6 n bits while few cards have
moved, so the early distributions are worked out in whole numbers.

A partition is held as the lengths of its arms and legs, in Frobenius's notation.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.exact.distributions import Floats

MAX_WHOLE_DECK = 60
"""The largest deck for which every partition is summed: there are 966,467 of 60."""

_MOMENTS_OF_LARGER_DECKS = 44

Integers = NDArray[Any]
"""An array of Python's unbounded integers, wherever they can outgrow 64 bits."""


def swap_tables(n: int) -> tuple[Floats, Floats, Floats]:
    """Return the early distributions by swaps, the contents, and moment terms [m, content]."""
    order = n if n <= MAX_WHOLE_DECK else _MOMENTS_OF_LARGER_DECKS
    contents, traces = _traces(n, order)
    early = _early_distributions(n, contents, traces) if order == n else np.zeros((0, n + 1))
    terms = traces / _factorials(order)[:, None]
    return early, contents.astype(float), terms.astype(float)


@functools.cache
def inclusion_exclusion(order: int, number: type) -> NDArray[Any]:
    """Return the matrix that takes the binomial moments 0..order to the chances of 0..order."""
    sizes = range(order + 1)
    return np.array([[(-1) ** (m + j) * math.comb(m, j) for m in sizes] for j in sizes], number)


def _early_distributions(n: int, contents: Integers, traces: Integers) -> Floats:
    """Return the distributions until about two cards stay in place. After that, floats will do."""
    ways = inclusion_exclusion(n, object) * (math.factorial(n) // _factorials(n))
    distributions = []
    for swaps in range(math.ceil(n / 2 * math.log(n)) + 1):
        orders = math.factorial(n) * math.comb(n, 2) ** swaps
        distributions.append(ways @ (traces @ contents.astype(object) ** swaps) / orders)
    return np.array(distributions, float)


def _traces(n: int, order: int) -> tuple[Integers, Integers]:
    """Return the contents that occur, and the sums of dim(L) dim(L / (n-m)) by m and content.

    Expanding Aitken's determinant along its first column, dim(L / (n-m)) is the sum over L's arms
    of C(m, s) times the signed dimension of the partition of s that is left without that arm.
    """
    groups = list(_partitions(n, min(order, n - 1)))
    contents = np.unique(np.concatenate([_contents(*group).ravel() for group in groups]))
    sums = np.zeros((order + 1, len(contents)), object)
    for arms, legs in groups:
        columns = np.searchsorted(contents, _contents(arms, legs))
        for rows, sizes, products in _dimension_products(n, order, arms, legs):
            np.add.at(sums, (sizes[:, None], columns[rows]), products)
    for m in range(order):  # Pascal's triangle, in place.
        sums[m + 1 :] += sums[m:-1].copy()
    if order == n:
        sums[n] = sums[n - 1]  # With all cards but one in place, so is the last.
    return contents, sums


def _dimension_products(
    n: int, order: int, arms: Integers, legs: Integers
) -> Iterator[tuple[Integers, Integers, Integers]]:
    """Yield for each arm the rows of `arms` that matter, s, and dim(L) times that dimension."""
    rank = arms.shape[1]
    factorials = _factorials(order)
    hooks = (arms[:, None, :, None] + legs[None, :, None, :] + 1).prod(axis=-1, dtype=object)
    # Frobenius's formula, with n! already divided by the factorial of the first arm.
    top = np.array([math.perm(n, n - int(arm)) for arm in arms[:, 0]], object)
    numerators = np.outer(top * _vandermonde(arms), _vandermonde(legs))
    denominators = np.outer(factorials[arms[:, 1:]].prod(axis=1), factorials[legs].prod(axis=1))
    squares = (numerators // (denominators * hooks.prod(axis=-1))) ** 2
    for i in range(rank):
        (rows,) = np.nonzero(n - 1 - arms[:, i] <= order)
        sizes = n - 1 - arms[rows, i]
        gaps = (arms[rows, i, None] - np.delete(arms[rows], i, axis=1)).prod(axis=1, dtype=object)
        ways = np.array([n * math.comb(n - 1, size) for size in sizes.tolist()], object)
        yield rows, sizes, squares[rows] * hooks[rows, :, i] // (gaps * ways)[:, None]


def _partitions(n: int, outside: int) -> Iterator[tuple[Integers, Integers]]:
    """Yield the partitions with at most `outside` cells below row one, as arms times legs."""
    for rank in range(1, math.isqrt(n) + 1):
        for in_legs in range(math.comb(rank, 2), outside - math.comb(rank, 2) + 1):
            in_arms = n - rank - in_legs
            arms = [
                (in_arms - in_others, *others)
                for in_others in range(outside - in_legs - rank + 2)
                for others in _decreasing(rank - 1, in_others)
                if in_arms - in_others > max(others, default=-1)
            ]
            if arms:
                yield np.array(arms), np.array(_decreasing(rank, in_legs))


@functools.cache
def _decreasing(count: int, total: int) -> tuple[tuple[int, ...], ...]:
    """Return all strictly decreasing sequences of `count` whole numbers that add up to `total`."""
    if count == 0:
        return () if total else ((),)
    return tuple(
        (*(part + last + 1 for part in rest), last)
        for last in range(total // count + 1)
        if (left := total - last * count - (count - 1)) >= 0
        for rest in _decreasing(count - 1, left)
    )


def _contents(arms: Integers, legs: Integers) -> Integers:
    twice: Integers = np.subtract.outer((arms * (arms + 1)).sum(1), (legs * (legs + 1)).sum(1))
    return twice // 2


def _vandermonde(rows: Integers) -> Integers:
    pairs = (itertools.combinations(row, 2) for row in rows.tolist())
    return np.array([math.prod(a - b for a, b in row) for row in pairs], object)


def _factorials(largest: int) -> Integers:
    return np.array([math.factorial(k) for k in range(largest + 1)], object)
