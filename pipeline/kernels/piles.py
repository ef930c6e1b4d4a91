"""The kernel of High/Low solitaire, which finds the result from the cards' positions alone."""

import numpy as np

from pipeline.kernels.arrays import Rows, narrowest, new_rows
from pipeline.kernels.blocks import LANES
from pipeline.kernels.decorators import inline, kernel
from pipeline.kernels.lanes import Vector, larger, like, load, store, where


def wins_and_passes(position: Rows, cuts: Rows, piles: int) -> tuple[Rows, Rows]:
    """Return whether the high piles are complete first, and the pass in which the game ends.

    The decks are first cut: `cuts[0, trial]` cards go from the top to the bottom.
    """
    deck_size, trials = position.shape
    shift = (deck_size - 1).bit_length()
    turns = new_rows(1, LANES, narrowest(deck_size // piles << shift))
    wins, passes = new_rows(1, trials, np.int8), new_rows(1, trials, position.dtype)
    _play(position, cuts, piles, shift, turns, wins, passes)
    return wins.view(np.bool_)[0], passes[0]


@kernel
def _play(
    position: Rows, cuts: Rows, piles: int, shift: int, turns: Rows, wins: Rows, passes: Rows
) -> None:
    """Find the turn on which each side is complete, without playing any pass.

    A pile waits for another pass exactly when its next card lies above the one before. So its last
    turn is the pair (waits, position of its last card), packed into an integer of `turns`' type.
    """
    ranks = position.shape[0] // piles
    for trial in range(0, position.shape[1], LANES):
        highs_done, lows_done = like(turns, 0), like(turns, 0)
        cut = like(position, load(cuts, 0, trial))
        for pile in range(piles // 2):
            high, low = pile * ranks, (piles - pile) * ranks - 1
            waits, last = _waits_and_last(position, cut, trial, high, ranks, 1)
            highs_done = larger(like(turns, waits) << shift | last, highs_done)
            waits, last = _waits_and_last(position, cut, trial, low, ranks, -1)
            lows_done = larger(like(turns, waits) << shift | last, lows_done)
        won = highs_done < lows_done
        store(wins, 0, trial, won)
        store(passes, 0, trial, (where(won, highs_done, lows_done) >> shift) + 1)


@inline
def _waits_and_last(
    position: Rows, cut: Vector, trial: int, ace: int, ranks: int, step: int
) -> tuple[Vector, Vector]:
    """Return how often one pile waits for another pass, and its last card's position after the cut.

    A cut adds a wait for each step out of the top packet, and saves one for each step into it. All
    but those at the pile's two ends cancel.
    """
    last = load(position, ace, trial)
    waits = like(position, 0) + (last < cut)
    for rank in range(1, ranks):
        place = load(position, ace + rank * step, trial)
        waits, last = waits + (place < last), place
    return waits - (last < cut), where(last < cut, last + position.shape[0], last) - cut
