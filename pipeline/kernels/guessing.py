"""Counts the right guesses of each strategy, in constant time for each card.

These loops are scalar. They advance `LANES` trials in turn, so that none waits for its last store.
Their tables have a row for each card, from 1, and one more at either end.
"""

import numpy as np
from numpy import intp, uintp

from pipeline.kernels.arrays import Rows, new_rows
from pipeline.kernels.blocks import LANES
from pipeline.kernels.compiling import kernel
from pipeline.kernels.lanes import like, store

_CARD_BITS = 16


def right_by_longest_run(cards: Rows) -> Rows:
    """For each trial, how often a card is the first of the earliest longest run of unseen cards."""
    right = np.zeros(cards.shape[1], np.int16)
    _by_longest_run(cards, _table(cards), np.empty(LANES, np.int32), right)
    return right


def right_by_direction(cards: Rows) -> Rows:
    """For each trial, how often a card is the nearest unseen one in the last step's direction."""
    right = np.zeros(cards.shape[1], np.int16)
    _by_direction(cards, _table(cards), _table(cards), np.empty((2, LANES), np.int16), right)
    return right


def _table(cards: Rows) -> Rows:
    return new_rows(len(cards) + 2, LANES, np.int16)


@kernel
def _by_longest_run(cards: Rows, lengths: Rows, best: Rows, right: Rows) -> None:
    """From the bottom of the deck up, runs only grow, so the best is the best that there has been.

    A run's length is kept at both of its ends. A card was guessed if it starts a new best run.
    """
    for start in range(0, cards.shape[1], LANES):
        for row in range(lengths.shape[0]):
            store(lengths, row, 0, like(lengths, 0))
        best[:] = 0
        for place in range(cards.shape[0] - 1, -1, -1):
            for lane in range(LANES):
                trial = uintp(start + lane)
                card = cards[place, trial] + 1
                before, after = lengths[uintp(card - 1), lane], lengths[uintp(card + 1), lane]
                length = before + 1 + after
                lengths[uintp(card - before), lane] = lengths[uintp(card + after), lane] = length
                rank = (length << _CARD_BITS) - (card - before)
                right[trial] += (rank > best[lane]) & (before == 0)
                best[lane] = max(best[lane], rank)


@kernel
def _by_direction(cards: Rows, lower: Rows, higher: Rows, state: Rows, right: Rows) -> None:
    """The unseen cards form a linked list, so the next guess is a neighbour of the card removed."""
    end = cards.shape[0] + 1
    guesses, last = state[0], state[1]
    for start in range(0, cards.shape[1], LANES):
        for row in range(end + 1):
            store(lower, row, 0, like(lower, row - 1))
            store(higher, row, 0, like(higher, row + 1))
        guesses[:], last[:] = 1, 0
        for place in range(cards.shape[0]):
            for lane in range(LANES):
                trial = uintp(start + lane)
                card = cards[place, trial] + 1
                below, above = intp(lower[uintp(card), lane]), intp(higher[uintp(card), lane])
                higher[uintp(below), lane], lower[uintp(above), lane] = above, below
                right[trial] += card == guesses[lane]
                goes_up = (card > last[lane]) & (above != end) | (below == 0)
                guesses[lane], last[lane] = below + goes_up * (above - below), card
