"""An example shuffle: the cards are spread on the table, stirred and gathered."""

import numpy as np
from pydantic import Field

from pipeline import Decks, Random, Shuffle


class Wash(Shuffle):
    """Each card drifts a random way along the spread deck."""

    name = "wash"
    bare_number_is_ambiguous = True  # {wash: 3} could be three washes

    reach: float = Field(default=10, ge=0, description="The farthest drift, in cards.")

    def shuffle(self, decks: Decks, random: Random) -> Decks:
        drift = self.reach * random.floats(rows=decks.deck_size)  # drift[position, trial]
        order = np.argsort(np.arange(decks.deck_size)[:, None] + drift, axis=0, kind="stable")
        return Decks(cards=np.take_along_axis(decks.cards, order, axis=0))
