"""What a game is handed to play one trial in plain Python."""

import random
from collections.abc import Iterator, Sequence
from typing import Protocol

from pipeline.components.batch import Table
from pipeline.components.decks import Decks
from pipeline.components.shuffle import Shuffle, Steps
from pipeline.components.shuffling import shuffle_deck


class Dealer(Protocol):
    """Where a trial's decks and draws come from."""

    table: Table
    random: random.Random

    def shuffled(self, deck: list[int] | None, steps: Steps) -> list[int]: ...


class Trial:
    """One trial, with decks of `deck_size` cards, the experiment's `shuffle`, and `random`."""

    def __init__(self, dealer: Dealer, lines: list[str] | None = None) -> None:
        self.deck_size = dealer.table.deck_size
        self.shuffle = dealer.table.shuffle
        self.random = dealer.random
        self._dealer, self._lines = dealer, lines

    def shuffled(self, deck: Sequence[int] | None = None, steps: Steps | None = None) -> list[int]:
        """A new deck, or these cards as they lie, after the experiment's shuffle or these steps.

        Decks are listed from the top, and a new one is 0, 1, 2, ... Every call shuffles afresh.
        """
        steps = self.shuffle if steps is None else steps
        return self._dealer.shuffled(None if deck is None else list(deck), steps)

    def say(self, text: str) -> None:
        """Add a line to what `pipeline show` prints of this trial."""
        if self._lines is not None:
            self._lines.append(str(text))


class BlockDealer:
    """Deals to a block's trials in turn, from decks that are shuffled a batch at a time."""

    def __init__(self, table: Table) -> None:
        self.table, self.random = table, table.streams.python
        self._supplies: dict[tuple[int | None, str], Iterator[list[int]]] = {}

    def shuffled(self, deck: list[int] | None, steps: Steps) -> list[int]:
        if deck is None:
            return self._next_new(None, steps)
        if len(deck) < 2:
            return deck
        if all(step.is_built_in() for step in steps):
            return [deck[place] for place in self._next_new(len(deck), steps)]
        for step in steps:
            deck = self.shuffled(deck, (step,)) if step.is_built_in() else self._shown(deck, step)
        return deck

    def _shown(self, deck: list[int], step: Shuffle) -> list[int]:
        """A plug-in may look at the cards, so it gets them, numbered from 0 up in their order."""
        places = sorted(range(len(deck)), key=deck.__getitem__)
        ranks = sorted(range(len(deck)), key=places.__getitem__)
        return [deck[places[rank]] for rank in shuffle_deck(ranks, step, self.table.streams)]

    def _next_new(self, deck_size: int | None, steps: Steps) -> list[int]:
        kind = deck_size, "" if steps == self.table.shuffle else repr(steps)
        if kind not in self._supplies:
            self._supplies[kind] = self._supply(deck_size, steps)
        return next(self._supplies[kind])

    def _supply(self, deck_size: int | None, steps: Steps) -> Iterator[list[int]]:
        while True:
            decks = Decks.new(deck_size, self.table.streams.size) if deck_size else None
            yield from (deck.tolist() for deck in self.table.shuffled(decks, steps).cards.T)
