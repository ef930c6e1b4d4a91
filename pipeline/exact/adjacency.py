"""Laws of what lies next to what in a uniform deck, over 0..n-1."""

import functools

import numpy as np

from pipeline.exact import fixed_points
from pipeline.exact.distributions import LAWS_KEPT, Floats, as_law


@functools.lru_cache(LAWS_KEPT)
def neighbours_law(n: int) -> Floats:
    """How often card c + 1 lies right after card c.

    As many orders have k such pairs as have k fixed points among their first n - 1 positions.
    """
    fixed = fixed_points.uniform_law(n)
    last_is_fixed = fixed * np.arange(n + 1) / n
    return as_law((fixed - last_is_fixed)[:-1] + last_is_fixed[1:])


@functools.lru_cache(LAWS_KEPT)
def colour_changes_law(n: int) -> Floats:
    """How often the colour changes, when n // 2 cards are of one colour and the rest another."""
    reds, blacks = _ways_to_split(n // 2, n), _ways_to_split(n - n // 2, n)
    ways = []
    for runs in range(1, n + 1):
        fewer, more = runs // 2, runs - runs // 2
        ways.append(reds[more] * blacks[fewer] + blacks[more] * reds[fewer])
    total = sum(ways)
    return as_law(np.array([count / total for count in ways]))


def _ways_to_split(cards: int, most_runs: int) -> list[int]:
    """C(cards - 1, runs - 1) for runs = 0..most_runs."""
    ways = [0, 1]
    for runs in range(1, most_runs):
        ways.append(ways[-1] * (cards - runs) // runs)
    return ways
