"""Tells the steps that leave something to chance from those that always move the cards alike."""

import contextlib

import numpy as np

from pipeline.components.decks import Decks
from pipeline.components.randomness import Streams
from pipeline.components.shuffle import Shuffle
from pipeline.shuffles.cuts import Cut, Overhand
from pipeline.shuffles.fixed import FixedShuffle
from pipeline.simulation.dealer import shuffle_decks


def has_chance(step: Shuffle, deck_size: int) -> bool:
    if not step.is_built_in():
        return _draws(step, deck_size)
    if isinstance(step, Cut):
        return step.cards is None
    if isinstance(step, Overhand):
        return step.p < 1
    return not isinstance(step, FixedShuffle)


def _draws(step: Shuffle, deck_size: int) -> bool:
    """Whether a plug-in's step takes a random number. One that fails will say so once it plays."""
    used, unused = (Streams(0, range(1)) for _ in range(2))
    with contextlib.suppress(Exception):
        shuffle_decks(
            Decks.new(deck_size, used.size), (step.model_copy(update={"times": 1}),), used
        )
        is_unused = np.array_equal(used.states, unused.states)
        return not is_unused or used.python.getstate() != unused.python.getstate()
    return True
