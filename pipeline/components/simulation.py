"""What one cell simulates."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from pipeline.components.base import Component
from pipeline.components.batch import Batch
from pipeline.components.faults import blaming, check_repeatable
from pipeline.components.game import Game
from pipeline.components.keys import cell_key
from pipeline.components.playing import add_to_tally, play
from pipeline.components.randomness import Random
from pipeline.components.replay import replay
from pipeline.components.shuffle import Steps, simplified_steps
from pipeline.kernels.arrays import Rows, keep_freed_memory
from pipeline.kernels.blocks import BLOCK
from pipeline.stats.metrics import Metric
from pipeline.stats.observables import Observable, Tally

_CARDS_IN_A_BATCH = 1 << 21
_MOST_BLOCKS_IN_A_BATCH = 48


@dataclass(frozen=True, slots=True, eq=False)
class Simulation:
    """A game, a shuffle, a deck size and a seed, each in its simplest spelling.

    Simulations with the same `key` play the same trials. They are equal if their metrics agree too.
    """

    game: Game
    shuffle: Steps
    deck_size: int
    seed: int
    key: str = field(init=False)

    def __post_init__(self) -> None:
        deck_size = self.deck_size if self.game.uses_deck_size else 0
        steps = simplified_steps(self.shuffle, deck_size or None) if self.game.uses_shuffle else ()
        game = self.game.simplified(deck_size, steps)
        object.__setattr__(self, "game", game)
        object.__setattr__(self, "shuffle", steps)
        object.__setattr__(self, "deck_size", deck_size)
        object.__setattr__(self, "key", cell_key(game, steps, deck_size, self.seed))

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Simulation) and (self.key, self.game) == (other.key, other.game)

    def __reduce__(self) -> tuple[object, ...]:
        """Leaves the key out, so that a process with other revisions arrives at another."""
        return Simulation, (self.game, self.shuffle, self.deck_size, self.seed)

    @property
    def components(self) -> tuple[Component, ...]:
        """The game, its steps, and any steps among their parameters, such as a dealer's."""
        return tuple(_components_in((self.game, *self.shuffle)))

    @property
    def observables(self) -> Mapping[str, Observable]:
        with blaming(self.game):
            return self.game.observables(self.deck_size)

    @property
    def metrics(self) -> Mapping[str, Metric]:
        with blaming(self.game):
            return self.game.metrics(self.deck_size)

    def tally(self, start: int, stop: int) -> Tally:
        """Play and count the trials from `start`, a multiple of `BLOCK`, up to `stop`."""
        if start % BLOCK or not 0 <= start <= stop:
            raise ValueError(f"trials {start} to {stop} do not run on from the start of a block")
        keep_freed_memory()
        observables = self.observables
        tally = np.zeros(sum(observable.bins for observable in observables.values()), np.int64)
        if all(component.is_built_in() for component in self.components):
            blocks = _CARDS_IN_A_BATCH // (BLOCK * max(self.deck_size, 1))
            size = BLOCK * min(max(blocks, 1), _MOST_BLOCKS_IN_A_BATCH)
        else:
            size = BLOCK  # So that nothing a plug-in does can depend on how trials are batched.
            _vet(self)
        for first in range(start, stop, size):
            trials = min(size, stop - first)
            batch = Batch(self.deck_size, self.shuffle, self._random(first, trials))
            outcomes = play(self.game, observables, batch, trials)
            add_to_tally(tally, self.game, observables, outcomes, trials)
        return tally

    def replay(self, trial: int) -> list[str]:
        """The story of one trial, counted from 0. Its last line gives what was counted."""
        batch = Batch(self.deck_size, self.shuffle, self._random(trial, 1))
        return replay(self.game, self.observables, batch, trial % BLOCK)

    def _random(self, first: int, trials: int) -> Random:
        blocks = range(first // BLOCK, (first + trials - 1) // BLOCK + 1)
        return Random(int(self.key, 16), blocks)


def _components_in(values: tuple[object, ...] | list[object]) -> Iterator[Component]:
    for value in values:
        if isinstance(value, Component):
            yield value
            yield from _components_in(list(vars(value).values()))
        elif isinstance(value, tuple | list):
            yield from _components_in(value)


@functools.lru_cache(maxsize=4096)
def _vet(simulation: Simulation) -> None:
    """Once in each process, see that plug-ins give the first block the same way twice."""

    def run(random: Random) -> list[Rows]:
        batch = Batch(simulation.deck_size, simulation.shuffle, random, vetting=True)
        return list(play(simulation.game, simulation.observables, batch, BLOCK).values())

    check_repeatable(simulation.game, run, simulation._random(0, BLOCK), varied=False)
