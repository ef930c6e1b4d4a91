"""Every random shuffle in plain batched NumPy. Decks are `array[trial, position]`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]
Shuffle = Callable[[Array, Generator], Array]


def _moved(decks: Array, targets: Array) -> Array:
    result = np.empty_like(decks)
    np.put_along_axis(result, targets, decks, axis=1)
    return result


def _handed_out(decks: Array, rolls: Array) -> Array:
    """NumPy's stable sort of small integers is a radix sort."""
    return _moved(decks, np.argsort(rolls, axis=1, kind="stable"))


def _places(decks: Array) -> Array:
    return np.arange(decks.shape[1], dtype=np.int16)


def uniform(decks: Array, rng: Generator) -> Array:
    return rng.permuted(decks, axis=1)


def a_shuffle(decks: Array, rng: Generator, packets: int) -> Array:
    return _handed_out(decks, rng.integers(packets, size=decks.shape, dtype=_roll_type(packets)))


def _roll_type(sides: int) -> Any:
    return np.min_scalar_type(sides - 1)


def biased_riffle(decks: Array, rng: Generator, bias: float) -> Array:
    return _handed_out(decks, rng.random(decks.shape, np.float32) >= bias)


def clumpy_riffle(decks: Array, rng: Generator, stick: float) -> Array:
    changes = rng.random(decks.shape, np.float32) >= stick
    changes[:, 0] = rng.integers(2, size=len(decks))
    return _handed_out(decks, np.logical_xor.accumulate(changes, axis=1))


def cut(decks: Array, rng: Generator) -> Array:
    trials, n = decks.shape
    windows = np.lib.stride_tricks.sliding_window_view(np.hstack([decks, decks]), n, axis=1)
    return np.asarray(windows[np.arange(trials), rng.binomial(n, 0.5, trials)])


def swaps(decks: Array, rng: Generator, times: int) -> Array:
    decks, rows = decks.copy(), np.arange(len(decks))
    for i, j in rng.integers(decks.shape[1], size=(times, 2, len(decks))):
        decks[rows, i], decks[rows, j] = decks[rows, j], decks[rows, i]
    return decks


def naive_swap(decks: Array, rng: Generator) -> Array:
    decks, rows = decks.copy(), np.arange(len(decks))
    for i, j in enumerate(rng.integers(decks.shape[1], size=decks.shape[::-1])):
        decks[rows, j], decks[:, i] = decks[:, i].copy(), decks[rows, j]
    return decks


def overhand(decks: Array, rng: Generator, p: float) -> Array:
    packets = np.cumsum(rng.random(decks.shape, np.float32) < p, axis=1, dtype=np.int16)
    return np.take_along_axis(decks, np.argsort(-packets, axis=1, kind="stable"), axis=1)


def top_to_random(decks: Array, rng: Generator, times: int) -> Array:
    rows = np.arange(len(decks))
    for target in rng.integers(decks.shape[1], size=(times, len(decks)), dtype=np.int16):
        tops = decks[:, 0]
        decks = np.where(_places(decks) < target[:, None], np.roll(decks, -1, axis=1), decks)
        decks[rows, target] = tops
    return decks


def shelf(decks: Array, rng: Generator, shelves: int) -> Array:
    rolls = rng.integers(2 * shelves, size=decks.shape, dtype=np.int32)
    keys = rolls * 2 * decks.shape[1] + np.where(rolls & 1, -_places(decks), _places(decks))
    return np.take_along_axis(decks, np.argsort(keys, axis=1), axis=1)


def thorp(decks: Array, rng: Generator, times: int) -> Array:
    for _ in range(times):
        upper, lower = np.hsplit(decks, 2)
        coins = rng.integers(2, size=upper.shape, dtype=bool)
        pairs = np.where(coins, lower, upper), np.where(coins, upper, lower)
        decks = np.stack(pairs, axis=2).reshape(decks.shape)
    return decks
