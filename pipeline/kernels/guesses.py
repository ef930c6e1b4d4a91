"""Kernels that count the right guesses of each strategy of the game `guess`.

For a few cards it is fastest to compare every two positions, on all lanes at once. For more, scalar
loops take constant time for each card. They advance `LANES` trials in turn, so that none waits for
its last store. Their tables have a row for each card, from 1, and one more at either end.
"""

import numpy as np
from numpy import intp, uintp

from pipeline.kernels.arrays import Rows, new_rows
from pipeline.kernels.blocks import LANES
from pipeline.kernels.decorators import kernel
from pipeline.kernels.lanes import copy_lanes, larger, like, load, store, where

_CARD_BITS = 16


def right_by_comparing(position: Rows, *, by_runs: bool) -> Rows:
    """Return what `right_by_longest_run` or else `right_by_direction` does, in quadratic time."""
    deck_size, trials = position.shape
    right, tile = new_rows(1, trials, position.dtype), new_rows(deck_size, LANES, position.dtype)
    (_compare_runs if by_runs else _compare_neighbours)(position, tile, right)
    return right


def right_by_longest_run(cards: Rows) -> Rows:
    """Count, for each trial, the cards that begin the earliest longest run of unseen cards."""
    right = new_rows(1, cards.shape[1], np.int16)
    _by_longest_run(cards, _table(cards), new_rows(1, LANES, np.int32)[0], right[0])
    return right


def right_by_direction(cards: Rows) -> Rows:
    """Count, for each trial, the cards that are the nearest unseen in the last step's direction."""
    right = new_rows(1, cards.shape[1], np.int16)
    _by_direction(cards, _table(cards), _table(cards), new_rows(2, LANES, np.int16), right[0])
    return right


def _table(cards: Rows) -> Rows:
    return new_rows(len(cards) + 2, LANES, np.int16)


@kernel
def _compare_runs(position: Rows, tile: Rows, right: Rows) -> None:
    """Count the cards that begin the earliest longest run of unseen cards.

    At a card's turn, the unseen cards are those that lie below it. So the card is guessed if no run
    that starts later is longer than its own, and no earlier run is as long.
    """
    deck_size = position.shape[0]
    for trial in range(0, position.shape[1], LANES):
        copy_lanes(position, trial, tile, 0)
        count = zero = like(tile, 0)
        for card in range(deck_size):
            turn, run, longest = load(tile, card, 0), zero, zero
            for other in range(deck_size - 1, card, -1):
                run = where(load(tile, other, 0) > turn, run + 1, zero)
                longest = larger(run, longest)
            own = run = run + 1
            longest = longest - 1
            for other in range(card - 1, -1, -1):
                run = where(load(tile, other, 0) > turn, run + 1, zero)
                longest = larger(run, longest)
            count = count + (own > longest)
        store(right, 0, trial, count)


@kernel
def _compare_neighbours(position: Rows, tile: Rows, right: Rows) -> None:
    """Count the cards that are the nearest unseen one in the last step's direction.

    For each card, find the positions of the nearest unseen cards below and above it, or 0 for none.
    The guess is right if the chosen position is the next. The first guess of all is card 0.
    """
    deck_size = position.shape[0]
    for trial in range(0, position.shape[1], LANES):
        copy_lanes(position, trial, tile, 0)
        zero = like(tile, 0)
        count = zero + (load(tile, 0, 0) == 0)
        for card in range(deck_size):
            turn, below, above = load(tile, card, 0), zero, zero
            for other in range(card):
                place = load(tile, other, 0)
                below = where(place > turn, place, below)
            came_down = zero
            for other in range(deck_size - 1, card, -1):
                place = load(tile, other, 0)
                above = where(place > turn, place, above)
                came_down = came_down + (place == turn - 1)
            goes_down = ((came_down != 0) | (above == 0)) & (below != 0)
            count = count + (where(goes_down, below, above) == turn + 1)
        store(right, 0, trial, count)


@kernel
def _by_longest_run(cards: Rows, lengths: Rows, best: Rows, right: Rows) -> None:
    """Count the right guesses by putting the cards back, from the bottom of the deck up.

    Runs then only grow, so the best run is the best so far, and a card was guessed if it begins a
    new best run. A run's length is kept at both of its ends.
    """
    for start in range(0, cards.shape[1], LANES):
        for row in range(lengths.shape[0]):
            store(lengths, row, 0, like(lengths, 0))
        best[:], right[start : start + LANES] = 0, 0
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
    """Count right guesses with a linked list of the unseen cards: each guess is a neighbour."""
    end = cards.shape[0] + 1
    guesses, last = state[0], state[1]
    for start in range(0, cards.shape[1], LANES):
        for row in range(end + 1):
            store(lower, row, 0, like(lower, row - 1))
            store(higher, row, 0, like(higher, row + 1))
        guesses[:], last[:], right[start : start + LANES] = 1, 0, 0
        for place in range(cards.shape[0]):
            for lane in range(LANES):
                trial = uintp(start + lane)
                card = cards[place, trial] + 1
                below, above = intp(lower[uintp(card), lane]), intp(higher[uintp(card), lane])
                higher[uintp(below), lane], lower[uintp(above), lane] = above, below
                right[trial] += card == guesses[lane]
                goes_up = (card > last[lane]) & (above != end) | (below == 0)
                guesses[lane], last[lane] = below + goes_up * (above - below), card
