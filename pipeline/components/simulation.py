"""What one cell simulates."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from pipeline.components.base import Component
from pipeline.components.batch import Batch, Table
from pipeline.components.faults import blaming
from pipeline.components.game import Game
from pipeline.components.keys import cell_key
from pipeline.components.playing import Outcomes, add_to_tally, play, play_batch, takes_batches
from pipeline.components.randomness import Streams
from pipeline.components.replay import replay
from pipeline.components.shuffle import Steps, simplified_steps
from pipeline.components.vetting import check_echoes, check_repeats, echo, require_same
from pipeline.kernels.arrays import Rows
from pipeline.kernels.blocks import BLOCK
from pipeline.memory import keep_freed_memory
from pipeline.stats.metrics import Metric
from pipeline.stats.observables import Observable, Tally

_CARDS_IN_A_BATCH = 1 << 21
_MOST_BLOCKS_IN_A_BATCH = 95
_BLOCKS_WORTH_A_RECHECK = 16

_vetted: set[str] = set()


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
        if not isinstance(other, Simulation) or self.key != other.key:
            return False
        names = self.game.metric_parameters
        return all(getattr(self.game, name) == getattr(other.game, name) for name in names)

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
        for outcomes, trials in (self._blocks if self._plugins else self._batches)(start, stop):
            add_to_tally(tally, self.game, observables, outcomes, trials)
        return tally

    def replay(self, trial: int) -> list[str]:
        """The story of one trial, counted from 0. Its last line gives what was counted."""
        if self._plugins:
            _vet(self)
        return replay(self.game, self._table(trial, 1), trial % BLOCK)

    @property
    def _plugins(self) -> list[Component]:
        return [component for component in self.components if not component.is_built_in()]

    def _batches(self, start: int, stop: int) -> Iterator[tuple[Outcomes, int]]:
        """Many blocks at a time, to spread Python's share of the work."""
        cards = self.game.cards_in_play(self.deck_size)
        size = BLOCK * min(max(_CARDS_IN_A_BATCH // (BLOCK * cards), 1), _MOST_BLOCKS_IN_A_BATCH)
        return (self._play(first, min(size, stop - first)) for first in range(start, stop, size))

    def _blocks(self, start: int, stop: int) -> Iterator[tuple[Outcomes, int]]:
        """A block at a time, so that nothing a plug-in does can depend on the size of a batch."""
        _vet(self)
        played = (self._play(at, min(BLOCK, stop - at)) for at in range(start, stop, BLOCK))
        if stop - start < _BLOCKS_WORTH_A_RECHECK * BLOCK:
            yield from played
            return
        first, _ = opening = next(played)
        yield opening
        yield from played
        require_same(self._plugins[0], first.values(), self._play(start, BLOCK)[0].values())

    def _play(self, first: int, trials: int) -> tuple[Outcomes, int]:
        return play(self.game, self._table(first, trials), trials), trials

    def _table(self, first: int, trials: int) -> Table:
        blocks = range(first // BLOCK, (first + trials - 1) // BLOCK + 1)
        return Table(self.deck_size, self.shuffle, Streams(int(self.key, 16), blocks))


def _components_in(values: tuple[object, ...] | list[object]) -> Iterator[Component]:
    for value in values:
        if isinstance(value, Component):
            yield value
            yield from _components_in(list(vars(value).values()))
        elif isinstance(value, tuple | list):
            yield from _components_in(value)


def _vet(simulation: Simulation) -> None:
    """Try a simulation's plug-ins out on its first block, once in each process."""
    if simulation.key in _vetted:
        return
    game, table = simulation.game, simulation._table(0, BLOCK)

    def run(streams: Streams) -> Iterable[Rows]:
        return play(game, replace(table, streams=streams, vetting=True), BLOCK).values()

    def run_alike(streams: Streams) -> Iterable[Rows]:
        return play_batch(game, Batch(replace(table, streams=streams), echo, echo)).values()

    check_repeats(game, run, table.streams)
    if takes_batches(game):
        check_echoes(game, run_alike, table.streams)
    _vetted.add(simulation.key)
