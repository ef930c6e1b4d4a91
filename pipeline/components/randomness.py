"""The random source that games and shuffles are handed."""

from __future__ import annotations

import operator
import random
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray

from pipeline.kernels.arrays import Rows, constant, narrowest, new_rows
from pipeline.kernels.blocks import BLOCK

FLOAT_BITS = 53

Bounds = SupportsIndex | Iterable[SupportsIndex]
Tap = Callable[[Rows], Rows]
"""A hook that records or replaces draws or cards before a game or a shuffle gets them."""


class Streams:
    """The random streams of consecutive blocks. Each depends on the key and its index alone."""

    def __init__(self, key: int, blocks: range, states: Rows | None = None) -> None:
        """Seed the streams from `key`, unless their `states` are given."""
        from pipeline.kernels.streams import seeded

        self._key, self._blocks = key, blocks
        self.states = seeded(key, blocks) if states is None else states
        self.size = len(blocks) * BLOCK

    @cached_property
    def python(self) -> random.Random:
        """The generator for `play_one` and `shuffle_one`, which are run a block at a time."""
        (block,) = self._blocks
        return random.Random(self._key << 64 | block)


class Random:
    """Unbiased draws for `size` trials: `array[trial]`, or `array[row, trial]` given `rows`."""

    def __init__(self, streams: Streams, tap: Tap | None = None) -> None:
        self.size = streams.size
        self._states, self._tap = streams.states, tap

    def integers(self, bound: Bounds, rows: int | None = None) -> NDArray[np.int64]:
        """Draw integers from 0 to `bound` - 1. A sequence of bounds gives a row for each."""
        return self.small_integers(bound, rows).astype(np.int64)

    def small_integers(self, bound: Bounds, rows: int | None = None) -> Rows:
        """Draw as `integers` does, but faster, in the narrowest signed type that fits."""
        if not isinstance(bound, Iterable):
            return self._tapped(self._below([operator.index(bound)] * _row_count(rows)), rows)
        bounds = list(map(operator.index, bound))
        if rows not in (None, len(bounds)):
            raise ValueError(f"{rows} rows need as many bounds, not {len(bounds)}")
        return self._tapped(self._below(bounds), len(bounds))

    def chances(self, chance: float, rows: int | None = None) -> NDArray[np.bool_]:
        """Draw booleans that are true with exactly that chance."""
        from pipeline.kernels import streams

        if not 0 <= chance <= 1:
            raise ValueError(f"a chance lies from 0 to 1, unlike {chance}")
        draws = new_rows(_row_count(rows), self.size, np.int8)
        if chance == 1:
            draws.fill(1)
        elif chance == 0.5:
            streams.fill_bits(self._states, 1, draws)
        else:
            streams.fill_chances(self._states, float(chance), draws)
        return self._tapped(draws.view(np.bool_), rows)

    def floats(self, rows: int | None = None) -> NDArray[np.float64]:
        """Draw floats from 0 up to, but not including, 1."""
        return self.small_integers(1 << FLOAT_BITS, rows) * 2.0**-FLOAT_BITS

    def _below(self, bounds: list[int]) -> Rows:
        from pipeline.kernels import streams

        least, most = min(bounds, default=1), max(bounds, default=1)
        if least < 1 or most > 1 << 63:
            raise ValueError(f"a bound lies from 1 to 2**63, unlike {least if least < 1 else most}")
        draws = new_rows(len(bounds), self.size, narrowest(most - 1))
        if least == most and most.bit_count() == 1:
            streams.fill_bits(self._states, most.bit_length() - 1, draws)
        else:
            # Words well above the bound keep redraws rare.
            word = np.uint16 if most <= 1 << 12 else np.uint32 if most <= 1 << 28 else np.uint64
            streams.fill_below(self._states, constant(bounds, word), draws)
        return draws

    def _tapped(self, draws: Rows, rows: int | None) -> Rows:
        if self._tap:
            draws = self._tap(draws)
        return draws[0] if rows is None else draws


def in_chunks(count: int, most: int) -> Iterator[int]:
    """Split a count of steps into parts of at most `most`, whose draws are made together."""
    return (min(most, count - start) for start in range(0, count, most))


def _row_count(rows: int | None) -> int:
    if rows is not None and rows < 0:
        raise ValueError(f"cannot draw {rows} rows")
    return 1 if rows is None else rows
