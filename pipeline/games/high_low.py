"""High/Low solitaire: Peter Doyle's game that shows how far seven riffles are from random."""

import itertools
from collections.abc import Mapping
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from pipeline.components.batch import Batch
from pipeline.components.game import Game
from pipeline.components.replay import numbered
from pipeline.components.shuffle import Steps, simplified_steps
from pipeline.components.trial import Trial
from pipeline.games.card_names import SUITS, card_name
from pipeline.kernels.arrays import narrowest
from pipeline.shuffles.cuts import Cut
from pipeline.shuffles.laws import as_a_shuffle, is_uniform
from pipeline.stats.metrics import Mean, Metric, Probability
from pipeline.stats.observables import Observable


class HighLow(Game):
    """Go through the deck again and again, building piles up from the ace, until one side is done.

    The high piles take the top half of a new deck in order, and the low piles the bottom half in
    reverse. The player wins if the high piles are complete first.
    """

    name = "high_low"

    piles: Literal[4, 2] = Field(default=4, description="A pile for each suit, or for each half.")

    def observables(self, deck_size: int) -> Mapping[str, Observable]:
        return {"won": Observable(0, 1), "passes": Observable(1, deck_size // self.piles)}

    def metrics(self, deck_size: int) -> Mapping[str, Metric]:
        return {"win": Probability("won", at_least=1), "passes": Mean("passes")}

    def check(self, deck_size: int, shuffle: Steps) -> None:
        if deck_size % self.piles:
            raise ValueError(
                f"high_low with {self.piles} piles needs a deck size that is a multiple of "
                f"{self.piles}, not {deck_size}"
            )
        super().check(deck_size, shuffle)

    def play(self, batch: Batch) -> Mapping[str, ArrayLike]:
        """A pile waits for another pass exactly when its next card lies above the one before.

        With the position of its last card, that gives the turn on which it is complete.
        """
        from pipeline.kernels.counting import descents

        position, deck_size = batch.shuffled().position, batch.deck_size
        ranks, half = deck_size // self.piles, self.piles // 2
        falls = descents(position, self.piles).astype(narrowest(deck_size * ranks))
        high_turns = falls[:half] * deck_size + position[ranks - 1 :: ranks][:half]
        low_turns = (ranks - 1 - falls[half:]) * deck_size + position[::ranks][half:]
        highs_done, lows_done = high_turns.max(axis=0), low_turns.max(axis=0)
        passes = np.minimum(highs_done, lows_done) // deck_size + 1
        return {"won": highs_done < lows_done, "passes": passes}

    def play_one(self, trial: Trial) -> Mapping[str, int]:
        deck = trial.shuffled()
        piles = _Piles(trial.deck_size, self.piles)
        trial.say(f"Deck by number: {numbered(deck)}")
        if trial.deck_size % len(SUITS) == 0:
            trial.say(f"Deck by rank and suit: {' '.join(map(piles.name, deck))}")
        for passes in itertools.count(1):
            for card in deck:
                if (pile := piles.add(card)) is None:
                    continue
                if piles.has_a_complete_pile:
                    trial.say(f"  {piles.name(card)} goes to {piles.describe(pile)}")
                if (won := piles.highs_won) is not None:
                    trial.say(f"Pass {passes} ends the game: {piles.sizes()}")
                    trial.say(f"The {'high' if won else 'low'} side is complete first: {_END[won]}")
                    return {"won": won, "passes": passes}
            trial.say(f"After pass {passes}: {piles.sizes()}")
        raise AssertionError("every pass adds a card")

    def exact_laws(self, deck_size: int, shuffle: Steps) -> Mapping[str, ArrayLike]:
        chance = self._win_chance(deck_size, simplified_steps(shuffle, deck_size))
        return {} if chance is None else {"won": (1 - chance, chance)}

    def _win_chance(self, deck_size: int, steps: Steps) -> float | None:
        from pipeline.exact.high_low import win_chance

        if is_uniform(steps):
            return 1 / 2  # Numbering the cards from the bottom exchanges the sides.
        cut = steps[-1:] == (Cut(),)
        packets = as_a_shuffle(steps[:-1] if cut else steps)
        if packets is None:
            return None
        return win_chance(deck_size, piles=self.piles, packets=packets, cut=cut)


_END = {True: "the player wins.", False: "the player loses."}


class _Piles:
    """The piles of a game that is played card by card."""

    def __init__(self, deck_size: int, piles: int) -> None:
        self._deck_size = deck_size
        self._full = deck_size // piles
        self._heights = [0] * piles
        self._names = SUITS if piles == len(SUITS) else ("high", "low")

    def add(self, card: int) -> int | None:
        """Put a card on its pile, and give that pile, if it is the next one up."""
        pile, place = divmod(card, self._full)
        rank = place if card < self._deck_size // 2 else self._full - 1 - place
        if rank != self._heights[pile]:
            return None
        self._heights[pile] += 1
        return pile

    @property
    def has_a_complete_pile(self) -> bool:
        return self._full in self._heights

    @property
    def highs_won(self) -> bool | None:
        half = len(self._heights) // 2
        if min(self._heights[:half]) == self._full:
            return True
        return False if min(self._heights[half:]) == self._full else None

    def name(self, card: int) -> str:
        return str(card + 1) if self._deck_size % len(SUITS) else card_name(card, self._deck_size)

    def describe(self, pile: int) -> str:
        height = self._heights[pile]
        return f"{self._names[pile]} ({'complete' if height == self._full else height})"

    def sizes(self) -> str:
        piles = zip(self._names, self._heights, strict=True)
        return ", ".join(f"{name} {height}" for name, height in piles)
