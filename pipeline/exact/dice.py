"""Exact odds of one die against another, in a round and over a match."""

import functools
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from pipeline.exact.laws import LAWS_KEPT, Floats, sum_law

MAX_ADDITIONS = 2_000_000
"""The most (total so far, face) pairs worked through to sum the copies of a die."""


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


@functools.lru_cache(64)
def _totals(faces: tuple[int, ...], copies: int) -> Counter[int] | None:
    """The number of ways to throw each total."""
    die, totals, additions = Counter(faces), Counter([0]), 0
    for _ in range(copies):
        additions += len(totals) * len(die)
        if additions > MAX_ADDITIONS:
            return None
        before, totals = totals, Counter()
        for face, repeats in die.items():
            for total, ways in before.items():
                totals[total + face] += ways * repeats
    return totals
