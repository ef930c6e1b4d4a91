"""The Thorp shuffle, which pairs off the two halves of the deck."""

import numpy as np

from pipeline.components.decks import Decks
from pipeline.components.randomness import Random
from pipeline.components.shuffle import Shuffle, Times
from pipeline.kernels.arrays import new_rows


class Thorp(Shuffle):
    """Cuts exactly in half, and lets a coin order each pair of cards."""

    name = "thorp"

    times: Times = 1

    def check(self, deck_size: int) -> None:
        require_halves(self, deck_size)

    def shuffle(self, decks: Decks, random: Random) -> Decks:
        half = decks.deck_size // 2
        upper, lower = decks.cards[:half], decks.cards[half:]
        exchange = (lower - upper) * random.small_integers(2, half)
        cards = new_rows(decks.deck_size, decks.size, upper.dtype)
        np.add(upper, exchange, out=cards[::2])
        np.subtract(lower, exchange, out=cards[1::2])
        return Decks.unchecked("cards", cards)


def require_halves(step: Shuffle, deck_size: int) -> None:
    if deck_size % 2:
        raise ValueError(
            f"{step.name} cuts the deck exactly in half, so it needs an even number of cards, "
            f"not {deck_size}"
        )
