"""The two extremes: no shuffle at all, and a perfect one."""

from pipeline.components.decks import Decks
from pipeline.components.randomness import Random
from pipeline.components.shuffle import Shuffle

_LARGEST_BY_INSERTION = 512


class NoShuffle(Shuffle):
    """Leaves the deck alone."""

    name = "none"

    def simplified(self, deck_size: int | None) -> None:
        return None

    def shuffle(self, decks: Decks, random: Random) -> Decks:
        return decks


class Uniform(Shuffle):
    """Makes every order equally likely."""

    name = "uniform"

    def simplified(self, deck_size: int | None) -> Shuffle | None:
        return self.model_copy(update={"times": 1}) if self.times > 1 else super().simplified(None)

    def shuffle(self, decks: Decks, random: Random) -> Decks:
        """Replace the decks with uniform ones: each of the n! draws gives a different order."""
        from pipeline.kernels.moves import inserted
        from pipeline.kernels.permutations import exchanged_upward

        places = random.small_integers(range(1, decks.deck_size + 1))
        if decks.deck_size <= _LARGEST_BY_INSERTION:  # Quadratic, but on all lanes at once.
            return Decks.unchecked("position", inserted(places))
        return Decks.unchecked("cards", exchanged_upward(places))
