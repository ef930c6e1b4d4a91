"""Exact distributions of the statistics that the game `mixing` takes of a deck of n cards."""

import functools
import math
from typing import Any

import numpy as np

from pipeline.exact import fixed_points
from pipeline.exact.distributions import CACHE_SIZE, Floats, as_distribution

MAX_SHELF_CARDS = 520
MAX_SHELVES = 10**12

_RESUME_EVERY = 512
_LARGEST_EXPONENT = 700


@functools.lru_cache(CACHE_SIZE)
def neighbours_distribution(n: int) -> Floats:
    """Return the distribution of cards right after their predecessor in a uniform deck.

    As many orders have k such pairs as have k fixed points among their first n - 1 positions.
    """
    fixed = fixed_points.uniform_distribution(n)
    last_is_fixed = fixed * np.arange(n + 1) / n
    return as_distribution((fixed - last_is_fixed)[:-1] + last_is_fixed[1:])


@functools.lru_cache(CACHE_SIZE)
def colour_changes_distribution(n: int) -> Floats:
    """Return the distribution of colour changes in a uniform deck with n // 2 reds, from 0 up."""
    reds, blacks = _ways_to_split(n // 2, n), _ways_to_split(n - n // 2, n)
    ways = []
    for runs in range(1, n + 1):
        fewer, more = runs // 2, runs - runs // 2
        ways.append(reds[more] * blacks[fewer] + blacks[more] * reds[fewer])
    total = sum(ways)
    return as_distribution(np.array([count / total for count in ways]))


def _ways_to_split(cards: int, most_runs: int) -> list[int]:
    """Return C(cards - 1, runs - 1) for runs = 0..most_runs."""
    ways = [0, 1]
    for runs in range(1, most_runs):
        ways.append(ways[-1] * (cards - runs) // runs)
    return ways


@functools.lru_cache(CACHE_SIZE)
def bottom_run_distribution(n: int) -> Floats:
    """Return the distribution of how many last cards lie in order in a uniform deck, over 1..n."""
    return as_distribution(np.exp(_log_bottom_run_distribution(n)))


def bottom_run_after_top_to_random(n: int, moves: int) -> tuple[Floats, float]:
    """Return the bottom run's distribution, and the whole deck's distance from uniform.

    The u cards never moved keep their order, and the others are uniform. So an order has its
    uniform chance times the sum of P(u) u! over the u that its bottom run allows.
    """
    unmoved = _unmoved_distribution(n, moves)
    with np.errstate(divide="ignore"):
        terms = np.log(unmoved) + np.append(0, _log_factorials(n))
    chances = np.exp(_log_bottom_run_distribution(n) + np.logaddexp.accumulate(terms)[1:])
    # One less that sum, in a form that keeps its digits near 0.
    longer = np.append(np.cumsum(unmoved[::-1])[::-1][2:], 0)
    surplus = np.exp(np.minimum(terms[2:], _LARGEST_EXPONENT)) - unmoved[2:]
    shortfalls = np.maximum(longer - np.append(0, np.cumsum(surplus)), 0)
    return as_distribution(chances), min(float(bottom_run_distribution(n) @ shortfalls), 1.0)


def _log_factorials(n: int) -> Floats:
    return np.cumsum(np.log(np.arange(1.0, n + 1)))


def _log_bottom_run_distribution(n: int) -> Floats:
    """Return the logarithms of the chances. A run of at least r has the chance 1/r!."""
    runs = np.arange(1, n)
    chances: Floats = np.append(np.log(runs / (runs + 1)), 0) - _log_factorials(n)
    return chances


@functools.lru_cache(CACHE_SIZE)
def _unmoved_distribution(n: int, moves: int) -> Floats:
    """Return the distribution of cards never moved, over 0..n, as in the occupancy problem."""
    start = max(moves - 1, 0) // _RESUME_EVERY * _RESUME_EVERY
    chances = _unmoved_distribution(n, start) if start else np.eye(1, n + 1, n)[0]
    hit = np.arange(n + 1) / n
    for _ in range(moves - start):
        chances = chances * (1 - hit) + np.append((chances * hit)[1:], 0)
    return chances


@functools.lru_cache(CACHE_SIZE)
def valleys_distribution(n: int) -> Floats:
    """Return the distribution of cards between two higher ones in a uniform deck, from 0 up."""
    chances = np.zeros((n + 1) // 2)
    chances[0], valleys = 1, np.arange(len(chances))
    for size in range(3, n + 1):
        chances = (_insert_lowest_card(chances, valleys, size) / size).astype(np.float64)
    return as_distribution(chances)


@functools.lru_cache(CACHE_SIZE)
def valleys_after_shelves(n: int, shelves: int) -> tuple[Floats, float] | None:
    """Return the valleys' distribution after a shelf machine, and the distance from uniform.

    Diaconis, Fulman and Holmes: an order with v valleys has the chance 4^(v+1) / (2 (2m)^n) times
    the sum over a = v..m-1 of C(n+m-a-1, n) C(n-1-2v, a-v). None past the limits.
    """
    if n > MAX_SHELF_CARDS or shelves > MAX_SHELVES:
        return None
    orders = np.zeros((n + 1) // 2, object)
    orders[0], valleys = 2, np.arange(len(orders)).astype(object)
    for size in range(3, n + 1):
        orders = _insert_lowest_card(orders, valleys, size)
    choices = [math.comb(n + shelves - a - 1, n) for a in range(min(shelves, n))]
    sums = [
        sum(each * math.comb(n - 1 - 2 * v, more) for more, each in enumerate(choices[v:]))
        for v in valleys
    ]
    ways = 2 * 4**valleys * np.array(sums, object)
    throws, every = (2 * shelves) ** n, math.factorial(n)
    shortfall = (orders * np.maximum(throws - every * ways, 0)).sum()
    return as_distribution((orders * ways / throws).astype(np.float64)), shortfall / (
        throws * every
    )


def _insert_lowest_card(orders: Any, valleys: Any, size: int) -> Any:
    """Add a lowest card to every order. It makes a new valley, except at an end or beside one."""
    return (2 * valleys + 2) * orders + (size - 2 * valleys) * np.append(0, orders[:-1])
