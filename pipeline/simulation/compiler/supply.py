"""The seeds and shuffled decks of a compiled game's trials, for machine code and Python alike.

A trial's n-th deck of a size comes from a stream of its own, so it is the same whatever else that
trial, or any other, has drawn.
"""

import hashlib
from typing import NamedTuple

import numpy as np

from pipeline.components.cards import Deck
from pipeline.components.decks import Decks, decks_by_trial
from pipeline.components.randomness import Streams
from pipeline.components.shuffle import Steps
from pipeline.kernels.arrays import Rows, new_rows
from pipeline.kernels.blocks import BLOCK
from pipeline.simulation.compiler.runtime.trial_memory import SEED_WORDS
from pipeline.simulation.dealer import (
    BatchDealer,
    TrialDealer,
    is_just_uniform,
    places_and_ranks,
    shuffle_decks,
)
from pipeline.simulation.determinism import require_same
from pipeline.util.limits import MAX_CARDS_IN_A_TRIAL

_CARDS_AT_ONCE = 1 << 20
_CARDS_IN_A_GROUP = 256
"""Like `BLOCK`, this fixes which random numbers a trial gets. Changing it changes counts."""


class ShuffledDecks(NamedTuple):
    """`cards[trial - start, position]` for the trials from `start` up to `stop`."""

    start: int
    stop: int
    cards: Rows


class Supply:
    """Makes and caches the seeds and decks of a cell's trials up to `stop`, played in order."""

    def __init__(
        self, key: str, deck: Deck, shuffle: Steps, stop: int, *, checks_plugins: bool = False
    ) -> None:
        self.deck, self.shuffle = deck, shuffle
        self.is_uniform = is_just_uniform(shuffle)
        self.is_blind = all(step.is_built_in() for step in shuffle)
        """Whether no step looks at the cards, so that a new deck's moves serve for any cards."""
        self._key, self._blocks, self._checks_plugins = key, -(-stop // BLOCK), checks_plugins
        self._cache: dict[tuple[int, int], ShuffledDecks] = {}
        self._cards_per_trial = 0

    def seeds(self, blocks: range) -> Rows:
        """Return `words[trial, word]`: seeds for `trial.random`, then for the uniform decks."""
        from pipeline.kernels.streams import fill_bits

        streams = Streams(int(self._key, 16), blocks)
        words = new_rows(1, 2 * SEED_WORDS * streams.size, np.int64)
        fill_bits(streams.states, 64, words)
        return words.reshape(streams.size, -1)

    def shuffled(self, trial: int, size: int, nth: int) -> ShuffledDecks:
        """Return the n-th deck of this size, for this trial and as many more as memory allows."""
        made = self._cache.get((size, nth))
        if made and made.start <= trial < made.stop:
            return made
        group = self._group_of(size, nth)
        self._cards_per_trial += 0 if made else size * len(group)
        # A plug-in gets one block at a time, so that nothing it does can depend on a batch's size.
        count = max(_CARDS_AT_ONCE // (BLOCK * self._cards_per_trial), 1) if self.is_blind else 1
        first, last = trial // BLOCK, min(trial // BLOCK + count, self._blocks)
        streams = Streams(
            self._key_of(size, group.start), range(first * len(group), last * len(group))
        )
        decks = Decks.new(size, streams.size)
        decks = shuffle_decks(decks, self.shuffle, streams, checks_plugins=self._checks_plugins)
        by_block = decks_by_trial(decks).reshape(-1, len(group), BLOCK, size)
        for place, each in enumerate(group):
            cards = np.ascontiguousarray(by_block[:, place]).reshape(-1, size)
            self._cache[size, each] = ShuffledDecks(first * BLOCK, last * BLOCK, cards)
        return self._cache[size, nth]

    def evict(self) -> list[ShuffledDecks]:
        """Empty the cache if it is too large, and return its decks, which may still be in use."""
        if self._cards_per_trial <= MAX_CARDS_IN_A_TRIAL:
            return []
        evicted, self._cache, self._cards_per_trial = list(self._cache.values()), {}, 0
        return evicted

    def order_of(self, trial: int, nth: int, cards: list[int]) -> list[int]:
        """Return the places of these cards, in their order after a shuffle that may read them."""
        places, ranks = places_and_ranks(cards)

        def order() -> list[int]:
            streams = Streams(self._key_of(len(cards), nth, trial), range(1))
            dealer = TrialDealer(BatchDealer(self.deck, self.shuffle, streams))
            return [places[rank] for rank in dealer.shuffled(ranks, self.shuffle)]

        if self._checks_plugins:
            plugin = next(step for step in self.shuffle if not step.is_built_in())
            require_same(plugin, [np.array(order())], [np.array(order())])
        return order()

    def _group_of(self, size: int, nth: int) -> range:
        """Return which of a trial's decks are shuffled with its n-th. The groups double in size."""
        most = max(_CARDS_IN_A_GROUP // size, 1) if self.is_blind else 1
        length = 1 << min(max(nth, 1), most).bit_length() - 1
        return range(nth - nth % length, nth - nth % length + length)

    def _key_of(self, *numbers: int) -> int:
        text = " ".join([self._key, *map(str, numbers)])
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:16])
