"""What a game is handed to play many trials at once."""

from dataclasses import dataclass

from pipeline.components.decks import Decks
from pipeline.components.randomness import Random, Streams, Tap
from pipeline.components.shuffle import Steps
from pipeline.components.shuffling import shuffle_decks


@dataclass(frozen=True)
class Table:
    """The decks and the randomness for some blocks of trials, out of a game's sight."""

    deck_size: int
    shuffle: Steps
    streams: Streams
    vetting: bool = False

    def shuffled(self, decks: Decks | None, steps: Steps | None) -> Decks:
        if decks is None:
            if not self.deck_size:
                raise ValueError("a game with uses_deck_size = False must say what to shuffle")
            decks = Decks.new(self.deck_size, self.streams.size)
        steps = self.shuffle if steps is None else steps
        return shuffle_decks(decks, steps, self.streams, vetting=self.vetting)


class Batch:
    """`size` trials, with decks of `deck_size` cards, the experiment's `shuffle`, and `random`."""

    def __init__(self, table: Table, draws: Tap | None = None, cards: Tap | None = None) -> None:
        self.size = table.streams.size
        self.deck_size = table.deck_size
        self.shuffle = table.shuffle
        self.random = Random(table.streams, draws)
        self._table, self._tap = table, cards

    def shuffled(self, decks: Decks | None = None, steps: Steps | None = None) -> Decks:
        """New decks, or these as they lie, after the experiment's shuffle or these steps.

        Every call shuffles afresh. For packets of another size, pass `Decks.new(cards, size)`.
        """
        if decks is not None and not (isinstance(decks, Decks) and decks.size == self.size):
            raise TypeError("only Decks with a column for each trial of the batch can be shuffled")
        decks = self._table.shuffled(decks, steps)
        return Decks.unchecked("cards", self._tap(decks.cards)) if self._tap else decks
