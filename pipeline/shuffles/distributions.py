"""Recognises procedures whose law is known. In doubt, the answer is no.

Types are compared exactly, because a plug-in that extends a built-in step may do anything.
"""

import math

from pipeline.components.shuffle import Steps, simplified_steps
from pipeline.shuffles.ideal import Uniform
from pipeline.shuffles.riffles import AShuffle, Riffle, Shelf
from pipeline.shuffles.swaps import TopToRandom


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
