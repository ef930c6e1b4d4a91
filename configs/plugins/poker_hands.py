"""Ranks five-card poker hands. A helper that poker.py declares."""

from itertools import combinations
from math import comb

import numpy as np

HANDS = (
    "high_card",
    "pair",
    "two_pair",
    "three_of_a_kind",
    "straight",
    "flush",
    "full_house",
    "four_of_a_kind",
    "straight_flush",
)
# The number of pairs of equal rank among five cards names the hand; five cannot occur.
BY_EQUAL_PAIRS = np.array([0, 1, 2, 3, 6, -1, 7])
ACE_HIGH = np.array([[0], [9], [10], [11], [12]])


def hand_ranks(cards):
    """For `cards[5, trial]`, each trial's index into HANDS."""
    suits, places = np.divmod(cards, 13)
    # A new deck runs from ace to king in its first two suits, and back in the other two.
    ranks = np.sort(np.where(suits < 2, places, 12 - places), axis=0)
    equal_pairs = sum(first == second for first, second in combinations(ranks, 2))
    in_a_row = (ranks[4] - ranks[0] == 4) | (ranks == ACE_HIGH).all(axis=0)
    straight = in_a_row & (equal_pairs == 0)
    flush = (suits == suits[0]).all(axis=0)
    special = [HANDS.index(hand) for hand in ("straight_flush", "flush", "straight")]
    return np.select([straight & flush, flush, straight], special, BY_EQUAL_PAIRS[equal_pairs])


def hand_counts():
    """How many of all the hands are of each kind."""
    runs, others = 10, comb(13, 5) - 10
    suited, unsuited = 4, 4**5 - 4
    return [
        others * unsuited,
        13 * comb(4, 2) * comb(12, 3) * 4**3,
        comb(13, 2) * comb(4, 2) ** 2 * 44,
        13 * comb(4, 3) * comb(12, 2) * 4**2,
        runs * unsuited,
        others * suited,
        13 * comb(4, 3) * 12 * comb(4, 2),
        13 * 48,
        runs * suited,
    ]
