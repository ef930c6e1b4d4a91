"""What a game is handed to play many trials at once."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from pipeline.components.cards import Deck
from pipeline.components.decks import Decks
from pipeline.components.randomness import Random, Streams, Tap
from pipeline.components.shuffle import Steps


class BatchSource(Protocol):
    """Where a batch's decks and draws come from."""

    deck: Deck
    shuffle: Steps
    streams: Streams

    def shuffled(self, decks: Decks | None, steps: Steps | None) -> Decks: ...


class Batch:
    """`size` trials, with decks of `deck_size` cards, the experiment's `shuffle`, and `random`.

    `ranks`, `suits`, `kinds` and `kind_names` say what the cards are, as in `Deck`.
    """

    def __init__(
        self, dealer: BatchSource, draws: Tap | None = None, cards: Tap | None = None
    ) -> None:
        self.size = dealer.streams.size
        self.deck, self.deck_size = dealer.deck, dealer.deck.size
        self.shuffle = dealer.shuffle
        self.random = Random(dealer.streams, draws)
        self._dealer, self._tap = dealer, cards

    @property
    def ranks(self) -> NDArray[np.int64]:
        return self.deck.ranks

    @property
    def suits(self) -> NDArray[np.int64]:
        return self.deck.suits

    @property
    def kinds(self) -> NDArray[np.int64]:
        return self.deck.kinds

    @property
    def kind_names(self) -> tuple[str, ...]:
        return self.deck.kind_names

    def shuffled(self, decks: Decks | None = None, steps: Steps | None = None) -> Decks:
        """Return new decks, or `decks`, after the experiment's shuffle or after `steps`.

        Every call shuffles afresh. For packets of another size, pass `Decks.new(cards, size)`.
        """
        if decks is not None and not (isinstance(decks, Decks) and decks.size == self.size):
            raise TypeError("only Decks with a column for each trial of the batch can be shuffled")
        decks = self._dealer.shuffled(decks, steps)
        return Decks.unchecked("cards", self._tap(decks.cards)) if self._tap else decks
