"""Plays built-in games and shuffles on many blocks at a time, of one cell or of several.

If they only call kernels, those calls are recorded for a few blocks and run over and over, in the
CPU's cache. Otherwise batches are large, to spread Python's share of the work.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pipeline.components.batch import Batch
from pipeline.components.game import with_deck
from pipeline.components.randomness import Streams
from pipeline.kernels.arrays import Rows, new_rows
from pipeline.kernels.blocks import BLOCK, GENERATORS
from pipeline.kernels.recorder import NotRecordableError, Placeholder, Recording
from pipeline.simulation.dealer import BatchDealer
from pipeline.simulation.outcomes import CellCounter
from pipeline.simulation.plugin_contract import Outcomes, play_batch, takes_batches
from pipeline.simulation.setting import Setting
from pipeline.stats.tallies import Tally
from pipeline.util.memory import keep_freed_memory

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


def play_batches(setting: Setting, span: CellTrials) -> Iterator[tuple[Outcomes, int]]:
    """Batches of outcomes, each with its number of trials."""
    from pipeline.kernels.streams import seeded

    play_blocks, size = _player(setting, len(span.blocks))
    for first in range(0, len(span.blocks), size):
        blocks = span.blocks[first : first + size]
        trials = min(blocks.stop * BLOCK, span.stop) - blocks.start * BLOCK
        yield play_blocks(seeded(int(span.key, 16), blocks)), trials


def blocks_in_a_stack(setting: Setting) -> int:
    """The most that `tally_stacked` may be given. It is 0 for a setting that it cannot take."""
    is_stackable = not (setting.plugins or setting.is_bulky) and takes_batches(setting.game)
    return _batch_size(setting) if is_stackable else 0


def tally_stacked(setting: Setting, spans: Sequence[CellTrials]) -> list[Tally]:
    """Each span's tally. Played in one batch, small cells share the cost of Python."""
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


def _player(setting: Setting, blocks: int) -> tuple[Callable[[Rows], Outcomes], int]:
    """What turns blocks' states into their outcomes, and how many to give it at a time."""
    # Even, as streams are drawn in pairs. Rows that lie 4 KiB apart would clash in the cache.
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
    """Each run of the recording turns the `states` of `width` blocks into their `outcomes`."""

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
        # The last run is filled up with repeats, which nobody counts.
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
