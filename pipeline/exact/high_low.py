"""The chance of winning High/Low solitaire after an a-shuffle and, optionally, a binomial cut.

An a-shuffle makes all orders with the same number of rising sequences equally likely, so the
chance of a win given that number serves every number of packets.
"""

import functools

import numpy as np

from pipeline.exact import rising_sequences
from pipeline.exact.distributions import LAWS_KEPT, Floats, as_law, binomial_law
from pipeline.exact.four_piles import four_pile_wins
from pipeline.exact.tables import cached_tables

MAX_FOUR_PILE_DECK = 104


def outcome_law(deck_size: int, *, piles: int, packets: int, cut: bool) -> Floats | None:
    """The chances of a loss and a win. None for four piles of over `MAX_FOUR_PILE_DECK` cards."""
    if piles == 2:
        wins = _two_pile_wins(deck_size, cut)
    elif deck_size <= MAX_FOUR_PILE_DECK:
        (wins,) = cached_tables(four_pile_wins, deck_size, cut)
    else:
        return None
    # Numbering the cards from the other end exchanges the sides, so a rare loss keeps its digits.
    law = rising_sequences.a_shuffle_law(deck_size, packets)
    return as_law(np.array([wins[::-1] @ law, wins @ law]))


@functools.lru_cache(LAWS_KEPT)
def _two_pile_wins(n: int, cut: bool) -> Floats:
    """The chance of a win given r = 1..n rising sequences.

    With no cut the player wins when r <= n/2. A cut that moves card 1 to the bottom adds one to
    that count, and one that moves card n takes one off, so it can only turn r = n/2 and n/2 + 1.
    In a uniform deck, either happens with chance E[u(1 + Binomial(n-1, 1/2))] / 2, where u is the
    law of r: that is the two-scale relation of the B-spline whose values u are.
    """
    half = n // 2
    wins = np.repeat([1.0, 0.0], half)
    if cut:
        uniform = rising_sequences.uniform_law(n)
        turned = binomial_law(n - 1, 0.5) @ uniform / 2 / uniform[half]
        wins[half - 1 : half + 1] = 1 - turned, turned
    return wins
