"""The splits of 1..3n into three dice of n faces, each of which beats the next (OEIS A121228).

The numbers are handed out from 1 upwards, so a new face beats just those that the next die already
has. Giving 1 to the first die counts each split once.
"""

import functools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

MAX_COUNTED = 12
MAX_LISTED = 6

Triple = tuple[int, ...]
Split = tuple[tuple[int, ...], ...]


def count_splits(n: int) -> int:
    """Count the splits, tracking the ways to each die's score as the faces are handed out."""
    needed = _majority(n)
    layer: dict[Triple, NDArray[np.int64]] = {(1, 0, 0): np.ones((1, 1, 1), np.int64)}
    for _ in range(3 * n - 1):
        before, layer = layer, {}
        while before:
            sizes, ways = before.popitem()
            for die, grown, gain in _moves(sizes, n):
                if grown not in layer:
                    shape = [min(grown[i] * grown[(i + 1) % 3], needed) + 1 for i in range(3)]
                    layer[grown] = np.zeros(shape, np.int64)
                _add_shifted(ways, layer[grown], die, gain)
    return int(layer[n, n, n][needed, needed, needed])


def list_splits(n: int) -> list[Split]:
    needed = _majority(n)

    @functools.cache
    def endings(sizes: Triple, scores: Triple) -> tuple[tuple[int, ...], ...]:
        """Return each way to finish the split, as the die that gets each further number."""
        if any(score + (n - size) * n < needed for size, score in zip(sizes, scores, strict=True)):
            return ()
        if sum(sizes) == 3 * n:
            return ((),)
        return tuple(
            (die, *rest)
            for die, grown, gain in _moves(sizes, n)
            for rest in endings(grown, _replaced(scores, die, min(scores[die] + gain, needed)))
        )

    return sorted(_as_dice((0, *ending)) for ending in endings((1, 0, 0), (0, 0, 0)))


def _majority(n: int) -> int:
    return n * n // 2 + 1


def _moves(sizes: Triple, n: int) -> Iterator[tuple[int, Triple, int]]:
    """Yield each die with room for the next number, the new sizes, and the faces that it beats."""
    for die, size in enumerate(sizes):
        if size < n:
            yield die, _replaced(sizes, die, size + 1), sizes[(die + 1) % 3]


def _replaced(values: Triple, place: int, value: int) -> Triple:
    return (*values[:place], value, *values[place + 1 :])


def _add_shifted(ways: NDArray[np.int64], total: NDArray[np.int64], die: int, gain: int) -> None:
    """Add `ways` to `total` with a die's score up by `gain`. The top score stands for any more."""
    ways, total = ways.swapaxes(0, die), total.swapaxes(0, die)
    total = total[:, : ways.shape[1], : ways.shape[2]]
    below_top = ways[: len(total) - 1 - gain]
    total[gain : gain + len(below_top)] += below_top
    total[-1] += ways[len(below_top) :].sum(axis=0)


def _as_dice(owners: tuple[int, ...]) -> Split:
    return tuple(
        tuple(number for number, owner in enumerate(owners, 1) if owner == die) for die in range(3)
    )
