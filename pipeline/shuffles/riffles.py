"""Shuffles that split the deck into packets and interleave them at random."""

from typing import Self

from pydantic import Field, model_validator

from pipeline.components.decks import Decks
from pipeline.components.randomness import Random, in_chunks
from pipeline.components.shuffle import FusedShuffle, Shuffle, Times

_FAIR = 0.5
_MOST_PACKETS = 10**15
_KEY_BITS = 32


class AShuffle(Shuffle):
    """Cuts the deck into that many packets and riffles them all together."""

    name = "a_shuffle"

    packets: int = Field(
        ge=1, le=_MOST_PACKETS, description="How many packets; 2^k equal k riffles."
    )

    def simplified(self, deck_size: int | None) -> Shuffle | None:
        if self.packets.bit_count() > 1:
            return super().simplified(deck_size)
        riffles = (self.packets.bit_length() - 1) * self.times
        return Riffle().model_copy(update={"times": riffles}).simplified(deck_size)

    def shuffle(self, decks: Decks, random: Random) -> Decks:
        return _a_shuffle(decks, self.packets, random)


class Riffle(FusedShuffle):
    """The Gilbert-Shannon-Reeds riffle, or one with an uneven cut or a clumpy dealer."""

    name = "riffle"

    times: Times = 1
    bias: float = Field(
        default=_FAIR, ge=0, le=1, description="The chance that a card is from the top packet."
    )
    stick: float = Field(
        default=_FAIR, ge=0, le=1, description="The chance of the same packet as the card before."
    )

    @model_validator(mode="after")
    def _bias_or_stick(self) -> Self:
        if self.bias != _FAIR and self.stick != _FAIR:
            raise ValueError("a riffle takes bias or stick, not both")
        return self

    @property
    def is_plain(self) -> bool:
        return self.bias == self.stick == _FAIR

    def simplified(self, deck_size: int | None) -> Shuffle | None:
        one_packet = self.bias in (0, 1) or self.stick == 1
        return None if one_packet else super().simplified(deck_size)

    def repeat(self, decks: Decks, random: Random, times: int) -> Decks:
        """Do as many riffles at once as a sort key holds: k riffles are one 2^k-shuffle."""
        most = _KEY_BITS - (decks.deck_size - 1).bit_length() if self.is_plain else 1
        for fused in in_chunks(times, most):
            decks = (
                _a_shuffle(decks, 1 << fused, random) if fused > 1 else self._once(decks, random)
            )
        return decks

    def _once(self, decks: Decks, random: Random) -> Decks:
        from pipeline.kernels.moves import interleaved, repeated

        if self.stick == _FAIR:
            from_top = random.chances(self.bias, decks.deck_size)
        else:
            from_top = repeated(
                random.chances(_FAIR), random.chances(self.stick, decks.deck_size - 1)
            )
        return decks.then(Decks.unchecked("cards", interleaved(from_top)))


class Shelf(Shuffle):
    """A casino's shelf machine: each card goes above or below the pile on a random shelf."""

    name = "shelf"
    bare_number_is_ambiguous = True

    shelves: int = Field(default=10, ge=1, le=10**6, description="How many shelves it has.")

    def shuffle(self, decks: Decks, random: Random) -> Decks:
        """Sort the cards by a random side of a shelf. Those put below a pile end up reversed."""
        from pipeline.kernels.sorts import stable_order

        sides = 2 * self.shelves
        rolls = random.small_integers(sides, decks.deck_size)
        return decks.then(Decks.unchecked("cards", stable_order(rolls, sides, reverse_odd=True)))


class Thorp(Shuffle):
    """Cuts exactly in half, and lets a coin order each pair of cards."""

    name = "thorp"

    times: Times = 1

    def check(self, deck_size: int) -> None:
        require_halves(self, deck_size)

    def shuffle(self, decks: Decks, random: Random) -> Decks:
        from pipeline.kernels.moves import paired_off

        coins = random.small_integers(2, decks.deck_size // 2)
        return Decks.unchecked("cards", paired_off(decks.cards, coins))


def require_halves(step: Shuffle, deck_size: int) -> None:
    if deck_size % 2:
        raise ValueError(
            f"{step.name} cuts the deck exactly in half, so it needs an even number of cards, "
            f"not {deck_size}"
        )


def _a_shuffle(decks: Decks, packets: int, random: Random) -> Decks:
    """Roll a die for each position, and move card c to the position with the c-th lowest roll."""
    from pipeline.kernels.sorts import stable_order

    rolls = random.small_integers(packets, decks.deck_size)
    return decks.then(Decks.unchecked("position", stable_order(rolls, packets)))
