"""Shuffles that break the deck into packets and change the order of the packets."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from pipeline.components.decks import Decks, after_cut
from pipeline.components.randomness import Random, in_chunks
from pipeline.components.shuffle import Shuffle, Times
from pipeline.kernels.arrays import Rows, card_type, constant
from pipeline.util.limits import MAX_DECK_SIZE

_TOSSES_IN_A_WORD = 63


class Cut(Shuffle):
    """Moves some cards from the top to the bottom."""

    name = "cut"
    bare_number_is_ambiguous = True

    kind: Literal["binomial", "uniform"] = Field(
        default="binomial", description="Near the middle, as by a coin per card, or anywhere."
    )
    cards: int | None = Field(
        default=None, ge=0, le=MAX_DECK_SIZE, description="Exactly this many, instead of a kind."
    )

    @model_validator(mode="after")
    def _kind_or_cards(self) -> Self:
        if self.cards is not None and "kind" in self.model_fields_set:
            raise ValueError("a cut takes kind or cards, not both")
        return self

    def check(self, deck_size: int) -> None:
        if self.cards is not None and self.cards > deck_size:
            raise ValueError(f"cannot cut {self.cards} cards from a deck of {deck_size}")

    def simplified(self, deck_size: int | None) -> Shuffle | None:
        return None if self.cards in (0, deck_size or 0) else super().simplified(deck_size)

    def shuffle(self, decks: Decks, random: Random) -> Decks:
        return after_cut(decks, self._cuts(decks.deck_size, random))

    def _cuts(self, deck_size: int, random: Random) -> Rows:
        from pipeline.kernels.counts import plus_set_bits

        if self.cards is None and self.kind == "uniform":
            return random.small_integers(deck_size, 1)
        cuts = constant(np.full((1, random.size), self.cards or 0), card_type(deck_size))
        for tosses in in_chunks(deck_size, _TOSSES_IN_A_WORD) if self.cards is None else ():
            cuts = plus_set_bits(cuts, random.small_integers(1 << tosses, 1))
        return cuts


class Overhand(Shuffle):
    """Breaks the deck into packets at random and reverses their order."""

    name = "overhand"

    times: Times = 1
    p: float = Field(default=0.2, ge=0, le=1, description="The chance of a break at each gap.")

    def simplified(self, deck_size: int | None) -> Shuffle | None:
        return super().simplified(deck_size) if self.p else None

    def shuffle(self, decks: Decks, random: Random) -> Decks:
        from pipeline.kernels.moves import packets_reversed

        breaks = random.chances(self.p, decks.deck_size - 1)
        return decks.then(Decks.unchecked("position", packets_reversed(breaks)))
