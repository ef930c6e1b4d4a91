"""The law of the margin of tricks in Penney's card game, from a uniform deck."""

import functools

import numpy as np

from pipeline.exact.distributions import LAWS_KEPT, Floats, as_law

MAX_STEPS = 10**8
"""The most that the cards, the red ones, the margins and the runs' beginnings may multiply to."""


@functools.lru_cache(LAWS_KEPT)
def margin_law(player: str, opponent: str, reds: int, blacks: int) -> Floats | None:
    """Over -most..most tricks. The cards turned matter only by the run that they have begun."""
    cards, most = reds + blacks, (reds + blacks) // len(player)
    begun = sorted({run[:length] for run in (player, opponent) for length in range(len(player))})
    if cards * reds * 2 * most * len(begun) > MAX_STEPS:
        return None
    # chances[beginning, reds left, margin]
    chances = np.zeros((len(begun), reds + 1, 2 * most + 1))
    chances[0, reds, most] = 1
    reds_left = np.arange(reds + 1)[:, None]
    for left in range(cards, 0, -1):
        after = np.zeros_like(chances)
        for colour, count in (("R", reds_left), ("B", left - reds_left)):
            drawn = np.roll(chances * (count / left), -(colour == "R"), axis=1)
            for before, own in zip(begun, drawn, strict=True):
                seen = before + colour
                trick = (seen == player) - (seen == opponent)
                ends = (seen[start:] for start in range(len(seen) + 1))
                now = "" if trick else next(end for end in ends if end in begun)
                after[begun.index(now)] += np.roll(own, trick, axis=1)
        chances = after
    return as_law(chances.sum(axis=(0, 1)))
