"""An example game: the poker hand that the first player is dealt."""

from poker_hands import HANDS, hand_counts, hand_ranks
from pydantic import Field

from pipeline import Batch, Game, Observable, Probability

PLUGIN_FILES = ["poker_hands.py"]


class Poker(Game):
    """Five cards are dealt round the table to each player; the first player's hand is ranked."""

    name = "poker"

    players: int = Field(default=4, ge=1, le=10, description="How many hands are dealt.")

    def check(self, deck_size, shuffle):
        super().check(deck_size, shuffle)
        if deck_size != 52:
            raise ValueError(f"poker needs 52 cards, not {deck_size}")

    def observables(self, deck_size):
        return {"hand": Observable(0, len(HANDS) - 1)}

    def metrics(self, deck_size):
        return {
            name: Probability("hand", at_least=rank, at_most=rank)
            for rank, name in enumerate(HANDS)
        }

    def play(self, batch: Batch):
        cards = batch.shuffled().cards  # cards[position, trial]
        return {"hand": hand_ranks(cards[: 5 * self.players : self.players])}

    def exact_laws(self, deck_size, shuffle):
        if not shuffle or shuffle[-1].name != "uniform":
            return {}
        counts = hand_counts()
        return {"hand": [count / sum(counts) for count in counts]}
