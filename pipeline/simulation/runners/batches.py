"""The runner of built-in games and shuffles, which plays many blocks at a time.

If they only call kernels, those calls are recorded for a few blocks and run over and over, in the
CPU's cache. Otherwise batches are large, to spread Python's share of the work.
"""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pipeline.components.batch import Batch
from pipeline.components.game import with_deck
from pipeline.components.randomness import Streams
from pipeline.kernels.arrays import Rows, new_rows
from pipeline.kernels.blocks import BLOCK, GENERATORS
from pipeline.kernels.recorder import NotRecordableError, Placeholder, Recording
from pipeline.simulation.counters import CellCounter
from pipeline.simulation.dealer import BatchDealer
from pipeline.simulation.outcomes import Batches, Outcomes, play_batch
from pipeline.simulation.runners.base import Runner
from pipeline.simulation.runners.stories import replay_in_batch
from pipeline.simulation.setting import Setting
from pipeline.stats.tallies import Tally
from pipeline.util.process import keep_freed_memory

_CARDS_IN_A_BATCH = 1 << 21
_MOST_BLOCKS_IN_A_BATCH = 95
_CARDS_IN_A_RECORDING = 3 << 17
_OUTCOMES_IN_A_BATCH = 1 << 21
_RUNS_WORTH_A_RECORDING = 4


class CellTrials(NamedTuple):
    """Trials of the cell with this key, from the start of a block."""

    key: str
    start: int
    stop: int

    @property
    def blocks(self) -> range:
        return range(self.start // BLOCK, -(-self.stop // BLOCK))


class BatchRunner(Runner):
    """Calls a built-in game's `play`, after built-in shuffles."""

    def play(self, counter: CellCounter, start: int, stop: int) -> Batches:
        from pipeline.kernels.streams import seeded

        blocks = CellTrials(self.deal_key, start, stop).blocks
        play_blocks, size = _batch_function(self.setting, len(blocks))
        for first in range(0, len(blocks), size):
            batch = blocks[first : first + size]
            trials = min(batch.stop * BLOCK, stop) - batch.start * BLOCK
            yield play_blocks(seeded(int(self.deal_key, 16), batch)), trials

    def replay(self, trial: int) -> list[str]:
        return replay_in_batch(self.game, self._dealer(trial), trial % BLOCK)

    def check(self, trials: int) -> None:
        """Do nothing, since the cell has no plug-ins."""

    @property
    def blocks_in_a_stack(self) -> int:
        return 0 if self.setting.is_bulky else _batch_size(self.setting)


def tally_stacked(setting: Setting, spans: Sequence[CellTrials]) -> list[Tally]:
    """Return each span's tally. The spans are played in one batch, to share the cost of Python."""
    from pipeline.kernels.streams import seeded

    keep_freed_memory()
    states = np.concatenate([seeded(int(span.key, 16), span.blocks) for span in spans])
    outcomes, layout = _play_directly(setting, states), setting.rules.layout
    tallies, first = [], 0
    for span in spans:
        last = first + len(span.blocks) * BLOCK
        own = {name: np.ascontiguousarray(rows[:, first:last]) for name, rows in outcomes.items()}
        tallies.append(CellCounter(setting.game, layout).count([(own, span.stop - span.start)]))
        first = last
    return tallies


def _batch_function(setting: Setting, blocks: int) -> tuple[Callable[[Rows], Outcomes], int]:
    """Return a function from blocks' random states to outcomes, and how many blocks to give it."""
    # An even width, as streams are drawn in pairs; but rows 4 KiB apart would clash in the cache.
    fitting = _CARDS_IN_A_RECORDING // _cards_in_a_block(setting)
    width = max(fitting - (fitting - 2) % 4, 1)
    if blocks >= _RUNS_WORTH_A_RECORDING * width:
        with contextlib.suppress(NotRecordableError):
            game = RecordedGame(setting, width)
            outcomes = sum(rows.size for rows in game.outcomes.values())
            return game.play, max(_OUTCOMES_IN_A_BATCH // outcomes, 1) * width
    return partial(_play_directly, setting), _batch_size(setting)


def _batch_size(setting: Setting) -> int:
    return min(max(_CARDS_IN_A_BATCH // _cards_in_a_block(setting), 1), _MOST_BLOCKS_IN_A_BATCH)


def _cards_in_a_block(setting: Setting) -> int:
    return BLOCK * with_deck(setting.game.cards_in_play, setting.deck)


def _play_directly(setting: Setting, states: Rows) -> Outcomes:
    return play_batch(setting.game, _batch(setting, states))


class RecordedGame:
    """A recording that turns the random `states` of `width` blocks into their `outcomes`."""

    def __init__(self, setting: Setting, width: int) -> None:
        self.recording = Recording()
        with self.recording.opened():
            states = new_rows(width, 4 * GENERATORS, np.uint64)
            result = setting.game.play(_batch(setting, states))
        self.states = _memory_of(states)
        self.outcomes = {
            name: _memory_of(values).reshape(-1, width * BLOCK) for name, values in result.items()
        }

    def play(self, states: Rows) -> Outcomes:
        runs = -(-len(states) // len(self.states))
        outcomes, copies = {}, []
        for name, rows in self.outcomes.items():
            outcomes[name] = new_rows(len(rows), runs * rows.shape[1], rows.dtype)
            copies.append((rows, outcomes[name].reshape(len(rows), runs, -1).swapaxes(0, 1)))
        # The last run is filled up with repeated blocks, which are not counted.
        for run, own_states in enumerate(np.resize(states, (runs, *self.states.shape))):
            self.states[:] = own_states
            self.recording.run()
            for rows, by_run in copies:
                by_run[run] = rows
        return outcomes


def _batch(setting: Setting, states: Rows) -> Batch:
    return Batch(BatchDealer(setting.deck, setting.shuffle, Streams(0, range(len(states)), states)))


def _memory_of(values: object) -> Rows:
    if not isinstance(values, Placeholder):
        raise NotRecordableError
    return values.array.view(np.int8) if values.dtype == np.bool_ else values.array
