"""What a game is handed to play many trials at once."""

from pipeline.components.decks import Decks
from pipeline.components.randomness import Random
from pipeline.components.shuffle import Steps
from pipeline.components.shuffling import shuffle_decks


class Batch:
    """`size` trials, with decks of `deck_size` cards and the source `random`."""

    def __init__(
        self, deck_size: int, shuffle: Steps, random: Random, *, vetting: bool = False
    ) -> None:
        self.size = random.size
        self.deck_size = deck_size
        self.shuffle = shuffle
        """The experiment's steps."""
        self.random = random
        self._vetting = vetting

    def shuffled(self, decks: Decks | None = None, steps: Steps | None = None) -> Decks:
        """New decks, or these as they lie, after the experiment's shuffle or these steps.

        Every call shuffles afresh. For packets of another size, pass `Decks.new(cards, size)`.
        """
        if decks is None:
            if not self.deck_size:
                raise ValueError("a game with uses_deck_size = False must say what to shuffle")
            decks = Decks.new(self.deck_size, self.size)
        elif not isinstance(decks, Decks) or decks.size != self.size:
            raise TypeError("only Decks with a column for each trial of the batch can be shuffled")
        steps = self.shuffle if steps is None else steps
        return shuffle_decks(decks, steps, self.random, vetting=self._vetting)
