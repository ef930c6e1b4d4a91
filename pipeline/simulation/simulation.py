"""What one cell simulates."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from pipeline.components.base import Component
from pipeline.components.batch import Batch
from pipeline.components.game import Game
from pipeline.components.randomness import Streams
from pipeline.kernels.arrays import Rows
from pipeline.kernels.blocks import BLOCK
from pipeline.simulation.batches import CellTrials, play_batches
from pipeline.simulation.compiler import is_compiled_game
from pipeline.simulation.compiler.runner import CompiledCell
from pipeline.simulation.dealer import BatchDealer
from pipeline.simulation.determinism import check_echoes, check_repeats, echo, require_same
from pipeline.simulation.outcomes import CellCounter
from pipeline.simulation.plugin_contract import Outcomes, play, play_batch, takes_batches
from pipeline.simulation.replay import replay, replay_compiled
from pipeline.simulation.setting import Setting
from pipeline.stats.tallies import Tally
from pipeline.util.memory import keep_freed_memory

_BLOCKS_WORTH_A_RECHECK = 16

_vetted: dict[str, int] = {}
"""By a cell's key, how many of its trials this process has tried out."""


@dataclass(frozen=True, slots=True)
class Simulation:
    """Simulations with the same `key` play the same trials."""

    setting: Setting
    seed: int
    key: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "key", self.setting.key_text.key(self.seed))

    def __hash__(self) -> int:
        return hash(self.key)

    def __reduce__(self) -> tuple[object, ...]:
        return Simulation, (self.setting, self.seed)

    @property
    def deal_key(self) -> str:
        """What seeds its trials."""
        own = self.setting
        return self.key if own.deal_text is own.key_text else own.deal_text.key(self.seed)

    @property
    def plugins(self) -> tuple[Component, ...]:
        return self.setting.plugins

    def tally(self, start: int, stop: int) -> Tally:
        """Play and count the trials from `start`, a multiple of `BLOCK`, up to `stop`."""
        counter = CellCounter(self.setting.game, self.setting.rules.layout)
        return counter.count(self.play(counter, start, stop))

    def play(self, counter: CellCounter, start: int, stop: int) -> Iterator[tuple[Outcomes, int]]:
        """Batches of outcomes for `counter` to add, each with its number of trials."""
        if start % BLOCK or not 0 <= start <= stop:
            raise ValueError(f"trials {start} to {stop} do not run on from the start of a block")
        keep_freed_memory()
        if is_compiled_game(self.setting.game):
            self._vet(BLOCK)
            return self._compiled.play(counter, start, stop)
        if self.plugins:
            return self._blocks(start, stop)
        return play_batches(self.setting, CellTrials(self.key, start, stop))

    def replay(self, trial: int) -> list[str]:
        """The story of one trial, counted from 0. Its last line gives what was counted."""
        if is_compiled_game(self.setting.game):
            return replay_compiled(self._compiled, trial)
        if self.plugins:
            self._vet(BLOCK)
        return replay(self.setting.game, self._dealer(trial), trial % BLOCK)

    @property
    def _compiled(self) -> CompiledCell:
        own = self.setting
        return CompiledCell(self.deal_key, own.game, own.deck, own.shuffle, own.rules.layout)

    def _blocks(self, start: int, stop: int) -> Iterator[tuple[Outcomes, int]]:
        """A block at a time, so that nothing a plug-in does can depend on the size of a batch."""
        self._vet(stop - start)
        played = (self._play(at, min(BLOCK, stop - at)) for at in range(start, stop, BLOCK))
        if stop - start < _BLOCKS_WORTH_A_RECHECK * BLOCK:
            yield from played
            return
        first, _ = opening = next(played)
        yield opening
        yield from played
        require_same(self.plugins[0], first.values(), self._play(start, BLOCK)[0].values())

    def _play(self, first: int, trials: int) -> tuple[Outcomes, int]:
        return play(self.setting.game, self._dealer(first), trials), trials

    def _dealer(self, trial: int) -> BatchDealer:
        """For the block that this trial is in."""
        streams = Streams(int(self.deal_key, 16), range(trial // BLOCK, trial // BLOCK + 1))
        return BatchDealer(self.setting.deck, self.setting.shuffle, streams)

    def _vet(self, trials: int) -> None:
        """Try its plug-ins out on up to a block of its first trials, once in each process."""
        trials = BLOCK if takes_batches(self.setting.game) else min(trials, BLOCK)
        if _vetted.get(self.key, 0) >= trials:
            return
        if is_compiled_game(self.setting.game):
            self._compiled.vet()
        else:
            _vet_first_trials(self.setting.game, self._dealer(0), trials)
        _vetted[self.key] = trials


def _vet_first_trials(game: Game, dealer: BatchDealer, trials: int) -> None:
    def run(streams: Streams) -> Iterable[Rows]:
        return play(game, replace(dealer, streams=streams, vetting=True), trials).values()

    def run_alike(streams: Streams) -> Iterable[Rows]:
        return play_batch(game, Batch(replace(dealer, streams=streams), echo, echo)).values()

    check_repeats(game, run, dealer.streams)
    if takes_batches(game):
        check_echoes(game, run_alike, dealer.streams)
