"""The base class of shuffles."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field

from pipeline.components.base import Component
from pipeline.util.limits import MAX_TIMES

if TYPE_CHECKING:
    import random

    from pipeline.components.decks import Decks
    from pipeline.components.randomness import Random

Times = Annotated[int, Field(ge=0, le=MAX_TIMES, description="How often it is done.")]
"""A step declares `times: Times = 1` first if `{name: 3}` is to mean three times."""


class Shuffle(Component):
    """One step of a shuffling procedure, done `times` times.

    A subclass defines `shuffle` or `shuffle_one`, which does the step once.
    """

    times: Times = 1

    bare_number_is_ambiguous: ClassVar[bool] = False
    """Whether `{name: 3}` is refused because a reader could take the 3 for `times`."""

    def check(self, deck_size: int) -> None:
        """Raise `ValueError`, naming the cause, if a deck of this size cannot be shuffled so."""

    def simplified(self, deck_size: int | None) -> Shuffle | None:
        """Return the step in canonical form, for a cell's key, or None if it does nothing.

        `deck_size` is None when the game shuffles packets of its own sizes.
        """
        return self if self.times else None

    def shuffle(self, decks: Decks, random: Random) -> Decks:
        """Shuffle every deck of a batch once."""
        raise NotImplementedError

    def shuffle_one(self, deck: list[int], random: random.Random) -> list[int]:
        """Shuffle one deck, listed from the top, once. Used only if there is no `shuffle`."""
        raise NotImplementedError


class FusedShuffle(Shuffle):
    """A built-in step that is faster done many times in one go than once at a time."""

    @abstractmethod
    def repeat(self, decks: Decks, random: Random, times: int) -> Decks:
        """Shuffle every deck of a batch that many times."""

    def shuffle(self, decks: Decks, random: Random) -> Decks:
        return self.repeat(decks, random, 1)


Steps = tuple[Shuffle, ...]
"""A shuffling procedure. A game's parameter of this type is written like `shuffle` in a config."""


def simplified_steps(steps: Steps, deck_size: int | None) -> Steps:
    """Return the steps in canonical form: idle steps dropped, and equal neighbours merged."""
    result: list[Shuffle] = []
    for written in steps:
        step = written.simplified(deck_size)
        if step is not None and result and _same_but_for_times(result[-1], step):
            merged = step.model_copy(update={"times": result.pop().times + step.times})
            step = merged.simplified(deck_size)
        if step is not None:
            result.append(step)
    return tuple(result)


def _same_but_for_times(first: Shuffle, second: Shuffle) -> bool:
    return type(first) is type(second) and vars(first) | {"times": 0} == vars(second) | {"times": 0}
