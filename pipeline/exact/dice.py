"""Exact odds of one die against another, in a round and over a match."""

import functools
import heapq
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from pipeline.exact.distributions import CACHE_SIZE, Floats, sum_distribution

MAX_ADDITIONS = 1_000_000
"""The limit on a die's distinct faces times the possible totals of its copies."""
_BITS_OF_A_DIE = 13


class Odds(NamedTuple):
    """The player's chances in one round."""

    win: Fraction
    tie: Fraction
    lose: Fraction


Throws = Sequence[int] | Mapping[int, int]
"""A die's faces, or the number of ways to each of its totals."""
_Ways = tuple[tuple[int, int], ...]


def round_odds(player: Throws, opponent: Throws, copies: int) -> Odds | None:
    """Return the odds when each side sums `copies` throws; None past `MAX_ADDITIONS`."""
    ours, theirs = (tuple(sorted(Counter(die).items())) for die in (player, opponent))
    return _round_odds(ours, theirs, copies)


def margin_distribution(odds: Odds, rounds: int) -> Floats:
    """Return the distribution of rounds won less rounds lost, over -rounds..rounds."""
    return sum_distribution((float(odds.lose), float(odds.tie), float(odds.win)), rounds)


def rounds_won_distribution(odds: Odds, rounds: int) -> Floats:
    """Return the distribution of rounds won, over 0..rounds."""
    return sum_distribution((float(1 - odds.win), float(odds.win)), rounds)


@functools.lru_cache(CACHE_SIZE)
def _round_odds(player: _Ways, opponent: _Ways, copies: int) -> Odds | None:
    ours, theirs = _totals(player, copies), _totals(opponent, copies)
    if ours is None or theirs is None:
        return None
    wins = ties = below = 0
    for total in sorted(ours.keys() | theirs.keys()):
        wins += ours[total] * below
        ties += ours[total] * theirs[total]
        below += theirs[total]
    throws = ours.total() * theirs.total()
    return Odds(*(Fraction(ways, throws) for ways in (wins, ties, throws - wins - ties)))


@functools.lru_cache(32)
def _totals(throws: _Ways, copies: int) -> Counter[int] | None:
    """Return the ways to throw each total: the coefficients a of the die's polynomial p^copies.

    J. C. P. Miller's recurrence gives each from those before, however many copies there are:
    k p[0] a[k] is the sum over j > 0 of (copies j - (k - j)) p[j] a[k - j].
    """
    if copies == 1:
        return Counter(dict(throws))
    faces, bits = tuple(face for face, _ in throws), sum(ways for _, ways in throws).bit_length()
    # Multiplying large numbers of ways costs the square of their length.
    cost = math.ceil(bits / _BITS_OF_A_DIE) ** 2
    if _most_totals(faces, copies) * len(faces) * cost > MAX_ADDITIONS:
        return None
    lowest = min(faces)
    die = {face - lowest: ways for face, ways in throws}
    at_lowest = die.pop(0)
    totals: Counter[int] = Counter()
    sums, waiting = {0: 0}, [0]
    while waiting:
        k = heapq.heappop(waiting)
        ways = sums.pop(k) // (k * at_lowest) if k else at_lowest**copies
        if not ways:
            continue
        totals[copies * lowest + k] = ways
        for j, repeats in die.items():
            if k + j not in sums:
                heapq.heappush(waiting, k + j)
            sums[k + j] = sums.get(k + j, 0) + (copies * j - k) * repeats * ways
    return totals


def _most_totals(faces: tuple[int, ...], copies: int) -> int:
    """Return a bound on the number of distinct totals of `copies` throws."""
    step = math.gcd(*(face - faces[0] for face in faces)) or 1
    choices = math.comb(len(set(faces)) + copies - 1, copies)
    return min(choices, copies * (max(faces) - min(faces)) // step + 1)
