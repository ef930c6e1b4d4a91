"""Recognises procedures whose law is known. In doubt, the answer is no.

Types are compared exactly, because a plug-in that extends a built-in step may do anything.
"""

import contextlib
import math

import numpy as np

from pipeline.components.decks import Decks
from pipeline.components.randomness import Streams
from pipeline.components.shuffle import Shuffle, Steps, simplified_steps
from pipeline.shuffles.cuts import Cut, Overhand
from pipeline.shuffles.fixed import FixedShuffle
from pipeline.shuffles.ideal import Uniform
from pipeline.shuffles.riffles import AShuffle, Riffle, Shelf
from pipeline.shuffles.swaps import TopToRandom
from pipeline.simulation.dealer import shuffle_decks


def is_uniform(steps: Steps) -> bool:
    """Whether every order is equally likely.

    A uniform deck stays so under built-in steps, but a plug-in may look at the cards.
    """
    for step in reversed(simplified_steps(steps, None)):
        if type(step) is Uniform:
            return True
        if not step.is_built_in():
            break
    return False


def as_a_shuffle(steps: Steps) -> int | None:
    """The packets of the one a-shuffle that has the law of these steps, if there is one."""
    packets = 1
    for step in simplified_steps(steps, None):
        if type(step) is AShuffle:
            packets *= step.packets**step.times
        elif type(step) is Riffle and step.is_plain:
            packets <<= step.times
        else:
            return None
    return packets


def as_shelves(steps: Steps) -> int | None:
    """The shelves of the machine whose one pass has the law of these steps, if there is one.

    A pass with m shelves and then one with k is as one with 2mk.
    """
    steps = simplified_steps(steps, None)
    machines = [step for step in steps if type(step) is Shelf]
    if not machines or len(machines) < len(steps):
        return None
    return int(math.prod((2 * each.shelves) ** each.times for each in machines)) // 2


def as_top_to_random(steps: Steps) -> int | None:
    """How many such moves these steps are, if they are nothing else."""
    match simplified_steps(steps, None):
        case (step,) if type(step) is TopToRandom:
            return step.times
    return None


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
