"""The law of a deck's valleys: the cards that have a higher one both right above and below."""

import functools
import math
from typing import Any

import numpy as np

from pipeline.exact.distributions import LAWS_KEPT, Floats, as_law

MAX_SHELF_CARDS = 520
MAX_SHELVES = 10**12


@functools.lru_cache(LAWS_KEPT)
def uniform_law(n: int) -> Floats:
    """Over 0..(n-1)/2."""
    law = np.zeros((n + 1) // 2)
    law[0], valleys = 1, np.arange(len(law))
    for size in range(3, n + 1):
        law = (_with_one_more(law, valleys, size) / size).astype(np.float64)
    return as_law(law)


@functools.lru_cache(LAWS_KEPT)
def shelf_law_and_distance(n: int, shelves: int) -> tuple[Floats, float] | None:
    """After one pass of a shelf machine, with the whole deck's distance from uniform.

    Diaconis, Fulman and Holmes: an order with v valleys has the chance 4^(v+1) / (2 (2m)^n) times
    the sum over a = v..m-1 of C(n+m-a-1, n) C(n-1-2v, a-v). None past the limits.
    """
    if n > MAX_SHELF_CARDS or shelves > MAX_SHELVES:
        return None
    orders = np.zeros((n + 1) // 2, object)
    orders[0], valleys = 2, np.arange(len(orders)).astype(object)
    for size in range(3, n + 1):
        orders = _with_one_more(orders, valleys, size)
    choices = [math.comb(n + shelves - a - 1, n) for a in range(min(shelves, n))]
    ways = np.array(
        [
            2
            * 4**v
            * sum(each * math.comb(n - 1 - 2 * v, more) for more, each in enumerate(choices[v:]))
            for v in valleys
        ],
        object,
    )
    throws, every = (2 * shelves) ** n, math.factorial(n)
    shortfall = (orders * np.maximum(throws - every * ways, 0)).sum()
    return as_law((orders * ways / throws).astype(np.float64)), shortfall / (throws * every)


def _with_one_more(orders: Any, valleys: Any, size: int) -> Any:
    """The lowest card makes no new valley at an end or beside one, and one anywhere else."""
    return (2 * valleys + 2) * orders + (size - 2 * valleys) * np.append(0, orders[:-1])
