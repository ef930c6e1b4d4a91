"""What a game records about each trial, and how the histograms of it are laid out."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import NDArray

Tally = NDArray[np.int64]
"""The histograms of all of a cell's observables, end to end in the order declared. Tallies add."""


@dataclass(frozen=True)
class Observable:
    """An integer from `low` to `high`, both included, that a game gives for every trial.

    With `cards`, the game gives one such integer for each of that many cards.
    """

    low: int
    high: int
    _: KW_ONLY
    cards: int | None = None

    def __post_init__(self) -> None:
        if self.low > self.high:
            raise ValueError(f"an observable cannot range from {self.low} down to {self.high}")

    @property
    def width(self) -> int:
        """How many values it can take."""
        return self.high - self.low + 1

    @property
    def bins(self) -> int:
        """Its length in a tally: card by card, then value by value."""
        return self.width * (self.cards or 1)


def tally_slices(observables: Mapping[str, Observable]) -> dict[str, slice]:
    """Where each observable's histogram lies in a tally."""
    slices, start = {}, 0
    for name, observable in observables.items():
        slices[name] = slice(start, start + observable.bins)
        start += observable.bins
    return slices
