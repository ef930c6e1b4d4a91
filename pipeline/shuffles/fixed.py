"""Shuffles that leave nothing to chance."""

from abc import abstractmethod
from typing import Literal

import numpy as np
from pydantic import Field

from pipeline.components.decks import Decks
from pipeline.components.randomness import Random
from pipeline.components.shuffle import FusedShuffle, Shuffle, Times
from pipeline.kernels.arrays import Rows
from pipeline.shuffles.riffles import require_halves
from pipeline.util.limits import MAX_DECK_SIZE


class FixedShuffle(FusedShuffle):
    """A step that moves the cards the same way every time."""

    @abstractmethod
    def order(self, deck_size: int) -> Rows:
        """Return the cards of a new deck, from the top, after one pass."""

    def repeat(self, decks: Decks, random: Random, times: int) -> Decks:
        """Raise the permutation to its power by squaring, and move the cards only once."""
        from pipeline.kernels.moves import in_order

        order, power = np.arange(decks.deck_size), self.order(decks.deck_size)
        for bit in range(times.bit_length()):
            if times >> bit & 1:
                order = order[power]
            power = power[power]
        return Decks.unchecked("cards", in_order(decks.cards, order))


class Strip(FixedShuffle):
    """Reverses the order of near-equal packets; any larger ones are taken from the top."""

    name = "strip"
    bare_number_is_ambiguous = True

    packets: int = Field(default=4, ge=1, le=MAX_DECK_SIZE, description="How many packets.")

    def check(self, deck_size: int) -> None:
        if self.packets > deck_size:
            raise ValueError(f"cannot strip {deck_size} cards into {self.packets} packets")

    def simplified(self, deck_size: int | None) -> Shuffle | None:
        return super().simplified(deck_size) if self.packets > 1 else None

    def order(self, deck_size: int) -> Rows:
        return np.concatenate(np.array_split(np.arange(deck_size), self.packets)[::-1])


class Faro(FixedShuffle):
    """Cuts exactly in half and interleaves perfectly."""

    name = "faro"

    times: Times = 1
    kind: Literal["out", "in"] = Field(default="out", description="Out keeps the top card on top.")

    def check(self, deck_size: int) -> None:
        require_halves(self, deck_size)

    def order(self, deck_size: int) -> Rows:
        halves = np.arange(deck_size).reshape(2, -1)
        return (halves if self.kind == "out" else halves[::-1]).T.ravel()


class Pile(FixedShuffle):
    """Deals the cards face down into piles and stacks them, the first pile on top."""

    name = "pile"
    bare_number_is_ambiguous = True

    piles: int = Field(ge=1, le=MAX_DECK_SIZE, description="How many piles.")

    def check(self, deck_size: int) -> None:
        if self.piles > deck_size:
            raise ValueError(f"cannot deal {deck_size} cards into {self.piles} piles")

    def order(self, deck_size: int) -> Rows:
        cards = np.arange(deck_size)
        return np.lexsort((-cards, cards % self.piles))
