"""Shuffles that move one or two cards at a time."""

from pydantic import Field

from pipeline.components.decks import Decks
from pipeline.components.randomness import Random, in_chunks
from pipeline.components.shuffle import FusedShuffle, Shuffle, Times
from pipeline.kernels.arrays import Rows

_MOVES_AT_ONCE = 32
_MOST_CARDS_TESTED = 64


class Swaps(FusedShuffle):
    """Picks two positions at random and swaps their cards."""

    name = "swaps"

    times: Times = 1
    distinct: bool = Field(default=False, description="Never pick the same position twice.")

    def check(self, deck_size: int) -> None:
        if self.distinct and deck_size < 2:
            raise ValueError("swaps of distinct positions need at least 2 cards")

    def repeat(self, decks: Decks, random: Random, times: int) -> Decks:
        from pipeline.kernels.moves import skipping

        deck_size = decks.deck_size
        for swaps in in_chunks(times, max(deck_size, _MOVES_AT_ONCE)):
            first = random.small_integers(deck_size, swaps)
            second = random.small_integers(deck_size - self.distinct, swaps)
            if self.distinct:
                second = skipping(second, first)
            decks = _swap(decks, first, second)
        return decks


class NaiveSwap(Shuffle):
    """Swaps each position in turn with any position: the well-known wrong shuffle."""

    name = "naive_swap"

    def shuffle(self, decks: Decks, random: Random) -> Decks:
        partners = random.small_integers(decks.deck_size, decks.deck_size)
        return _swap(decks, Decks.new(decks.deck_size, decks.size).cards, partners)


class TopToRandom(FusedShuffle):
    """Puts the top card back in any of the deck's places."""

    name = "top_to_random"

    times: Times = 1

    def repeat(self, decks: Decks, random: Random, times: int) -> Decks:
        from pipeline.kernels.moves import top_moved

        position = decks.position
        for moves in in_chunks(times, _MOVES_AT_ONCE):
            position = top_moved(position, random.small_integers(decks.deck_size, moves))
        return Decks.unchecked("position", position)


def _swap(decks: Decks, first: Rows, second: Rows) -> Decks:
    """Swap the cards at positions `first` and `second`, row by row."""
    from pipeline.kernels.moves import exchanged
    from pipeline.kernels.permutations import swapped

    if decks.deck_size <= _MOST_CARDS_TESTED:  # Tests every card, but on all lanes at once.
        return Decks.unchecked("position", exchanged(decks.position, first, second))
    return Decks.unchecked("cards", swapped(decks.cards, first, second))
