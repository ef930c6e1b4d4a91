"""What a game is handed to play one trial in plain Python."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from typing import Protocol

from pipeline.components.batch import Batch
from pipeline.components.decks import Decks
from pipeline.components.shuffle import Steps
from pipeline.components.shuffling import shuffle_deck


class Dealer(Protocol):
    """Where a trial's decks and draws come from."""

    random: random.Random

    def shuffled(self, deck: list[int] | None, steps: Steps | None) -> list[int]: ...


class Trial:
    """One trial, with decks of `deck_size` cards and the source `random`."""

    def __init__(self, batch: Batch, dealer: Dealer, lines: list[str] | None = None) -> None:
        self.deck_size = batch.deck_size
        self.shuffle = batch.shuffle
        """The experiment's steps."""
        self.random = dealer.random
        self._dealer = dealer
        self._lines = lines

    def shuffled(self, deck: Sequence[int] | None = None, steps: Steps | None = None) -> list[int]:
        """A new deck, or these cards as they lie, after the experiment's shuffle or these steps.

        Decks are listed from the top, and a new one is 0, 1, 2, ... Every call shuffles afresh.
        """
        return self._dealer.shuffled(None if deck is None else list(deck), steps)

    def say(self, text: str) -> None:
        """Add a line to what `pipeline show` prints of this trial."""
        if self._lines is not None:
            self._lines.append(str(text))


class BlockDealer:
    """Deals to a block's trials in turn, from decks that are shuffled a batch at a time."""

    def __init__(self, batch: Batch) -> None:
        self.random = batch.random._python
        self._batch = batch
        self._supplies: dict[tuple[int, str], Iterator[list[int]]] = {}

    def shuffled(self, deck: list[int] | None, steps: Steps | None) -> list[int]:
        if deck is None:
            return self._next_new(self._batch.deck_size, steps)
        if len(deck) < 2:
            return deck
        chosen = self._batch.shuffle if steps is None else steps
        if all(step.is_built_in() for step in chosen):
            return [deck[place] for place in self._next_new(len(deck), steps)]
        for step in chosen:
            if step.is_built_in():
                deck = [deck[place] for place in self._next_new(len(deck), (step,))]
            else:
                # A plug-in may look at the cards, so it gets them, numbered from 0 in their order.
                names = sorted(range(len(deck)), key=deck.__getitem__)
                ranks = sorted(range(len(deck)), key=names.__getitem__)
                deck = [deck[names[rank]] for rank in shuffle_deck(ranks, step, self._batch.random)]
        return deck

    def _next_new(self, deck_size: int, steps: Steps | None) -> list[int]:
        kind = deck_size, repr(steps)
        if kind not in self._supplies:
            self._supplies[kind] = self._supply(deck_size, steps)
        return next(self._supplies[kind])

    def _supply(self, deck_size: int, steps: Steps | None) -> Iterator[list[int]]:
        while True:
            decks = Decks.new(deck_size, self._batch.size) if deck_size else None
            yield from (deck.tolist() for deck in self._batch.shuffled(decks, steps).cards.T)
