"""A compiled game's trial in plain Python, with the same draws as `runtime.trials` makes."""

import operator
import random
from collections import Counter
from collections.abc import Iterator, MutableSequence, Sequence
from typing import Any, TypeVar, cast

from pipeline.components.shuffle import Steps
from pipeline.components.trial import Shoe
from pipeline.kernels.blocks import BLOCK
from pipeline.simulation.compiler.runtime.trial_memory import SEED_WORDS
from pipeline.simulation.compiler.supply import Supply
from pipeline.util.limits import MAX_CARDS_IN_A_TRIAL, MAX_DECK_SIZE

_Item = TypeVar("_Item")
_ALL_BITS = 2**64 - 1


class Generator:
    """SFC64, with those methods of `random.Random` that a compiled game may call."""

    def __init__(self, seed: Sequence[int]) -> None:
        self._state = (*(word & _ALL_BITS for word in seed), 1)

    def word(self) -> int:
        a, b, c, counter = self._state
        word = (a + b + counter) & _ALL_BITS
        rotated = c << 24 | c >> 40
        self._state = b ^ b >> 11, 9 * c & _ALL_BITS, (rotated + word) & _ALL_BITS, counter + 1
        return word

    def below(self, bound: int) -> int:
        if not 0 < bound < 2**63:
            raise ValueError(f"there are {max(bound, 0):,} values to draw from")
        while (product := self.word() * bound) & _ALL_BITS < 2**64 % bound:
            pass
        return product >> 64

    def randint(self, a: int, b: int) -> int:
        return operator.index(a) + self.below(operator.index(b) - operator.index(a) + 1)

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> int:
        return self.choice(range(start) if stop is None else range(start, stop, step))

    def random(self) -> float:
        return (self.word() >> 11) * 2.0**-53

    def choice(self, seq: Sequence[_Item]) -> _Item:
        return seq[self.below(len(seq))]

    def shuffle(self, x: MutableSequence[Any]) -> None:
        for card in range(len(x)):
            place = self.below(card + 1)
            x[card], x[place] = x[place], x[card]


class SeededTrial:
    """The source of one trial's decks and draws."""

    def __init__(self, supply: Supply, number: int, seeds: Sequence[int]) -> None:
        self.deck, self.shuffle = supply.deck, supply.shuffle
        self.random = cast(random.Random, Generator(seeds[:SEED_WORDS]))
        self._supply, self._number = supply, number
        self._deck_seeder = Generator(seeds[SEED_WORDS:])
        self._sizes: Counter[int] = Counter()
        self._cards_held = 0

    def shuffled(self, deck: list[int] | None, steps: Steps) -> list[int]:
        if steps != self.shuffle:
            raise ValueError("a compiled game has only the experiment's shuffle")
        if deck is None and not self.deck.size:
            raise ValueError("a game with uses_deck_size = False must say what to shuffle")
        cards = list(range(self.deck.size)) if deck is None else deck
        if len(cards) < 2:
            return cards
        if self._supply.is_uniform:
            self._deck_generator().shuffle(cards)
            return cards
        nth = self._count_deck(len(cards))
        if deck is None or self._supply.is_blind:
            self._supply.evict()
            start, _, made = self._supply.shuffled(self._number, len(cards), nth)
            order = made[self._number - start].tolist()
        else:
            order = self._supply.order_of(self._number, nth, cards)
        return [cards[place] for place in order]

    def shoe(self, cards: list[int] | None = None) -> Shoe:
        if not self._supply.is_uniform:
            return Shoe(self.shuffled(cards, self.shuffle))
        self._count_deck(self.deck.size)
        return Shoe(range(self.deck.size) if cards is None else cards, self._deck_generator().below)

    def _deck_generator(self) -> Generator:
        return Generator([self._deck_seeder.word() for _ in range(SEED_WORDS)])

    def _count_deck(self, size: int) -> int:
        """Count another deck of this size, and return how many the trial had before it."""
        self._cards_held += size
        if size > MAX_DECK_SIZE:
            raise ValueError(f"{size:,} cards are past the limit of {MAX_DECK_SIZE:,} in a deck")
        if self._cards_held > MAX_CARDS_IN_A_TRIAL:
            raise ValueError(f"one trial may shuffle {MAX_CARDS_IN_A_TRIAL:,} cards in all")
        self._sizes[size] += 1
        return self._sizes[size] - 1


def seeded_trials(supply: Supply, start: int, stop: int) -> Iterator[SeededTrial]:
    for block in range(start // BLOCK, -(-stop // BLOCK)):
        seeds = supply.seeds(range(block, block + 1))
        for number in range(max(start, block * BLOCK), min(stop, (block + 1) * BLOCK)):
            yield SeededTrial(supply, number, seeds[number % BLOCK].tolist())
