"""The base class of shuffles."""

from __future__ import annotations

from typing import ClassVar

from pydantic import Field

from pipeline.components.base import Component
from pipeline.limits import MAX_TIMES


class Shuffle(Component):
    """One step of a shuffling procedure, done `times` times."""

    times: int = Field(default=1, ge=0, le=MAX_TIMES, description="How often it is done.")

    bare_number_is_ambiguous: ClassVar[bool] = False
    """Whether `{name: 3}` is refused because a reader could take the 3 for `times`."""

    def check(self, deck_size: int) -> None:
        """Raise `ValueError`, naming the cause, if a deck of this size cannot be shuffled so."""

    def simplified(self, deck_size: int | None) -> Shuffle | None:
        """The one spelling of this step that goes into a cell's key; None if it does nothing.

        `deck_size` is None when the game shuffles packets of its own sizes.
        """
        return self if self.times else None


Steps = tuple[Shuffle, ...]
"""A shuffling procedure. A game's parameter of this type is written like `shuffle` in a config."""
