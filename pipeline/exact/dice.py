"""Exact odds of one die against another, in a round and over a match."""

import functools
import heapq
import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from pipeline.exact.laws import LAWS_KEPT, Floats, sum_law

MAX_ADDITIONS = 1_000_000
"""The most that a die's different faces times the possible totals of its copies may come to."""


class Odds(NamedTuple):
    """The player's chances in one round."""

    win: Fraction
    tie: Fraction
    lose: Fraction


def round_odds(player: Sequence[int], opponent: Sequence[int], copies: int) -> Odds | None:
    """Each sums `copies` throws of their die. None if that takes over `MAX_ADDITIONS`."""
    return _round_odds(tuple(player), tuple(opponent), copies)


def margin_law(odds: Odds, rounds: int) -> Floats:
    """The law of rounds won less rounds lost, over -rounds..rounds."""
    return sum_law((float(odds.lose), float(odds.tie), float(odds.win)), rounds)


def rounds_won_law(odds: Odds, rounds: int) -> Floats:
    """The law of rounds won, over 0..rounds."""
    return sum_law((float(1 - odds.win), float(odds.win)), rounds)


@functools.lru_cache(LAWS_KEPT)
def _round_odds(player: tuple[int, ...], opponent: tuple[int, ...], copies: int) -> Odds | None:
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
def _totals(faces: tuple[int, ...], copies: int) -> Counter[int] | None:
    """The number of ways to throw each total: the coefficients a of the die's polynomial p, raised.

    J. C. P. Miller's recurrence gives each from those before, however many copies there are:
    k p[0] a[k] is the sum over j > 0 of (copies j - (k - j)) p[j] a[k - j].
    """
    if copies == 1:
        return Counter(faces)
    if _most_totals(faces, copies) * len(set(faces)) > MAX_ADDITIONS:
        return None
    lowest = min(faces)
    die = Counter(face - lowest for face in faces)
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
    """There are no more than the choices of faces, nor than the steps from least to greatest."""
    step = math.gcd(*(face - faces[0] for face in faces)) or 1
    choices = math.comb(len(set(faces)) + copies - 1, copies)
    return min(choices, copies * (max(faces) - min(faces)) // step + 1)
