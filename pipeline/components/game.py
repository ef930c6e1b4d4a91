"""The base class of games."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Self

from numpy.typing import ArrayLike

from pipeline.components.base import Component
from pipeline.components.shuffle import Steps
from pipeline.stats.metrics import Metric
from pipeline.stats.observables import Observable

if TYPE_CHECKING:
    from pipeline.components.batch import Batch
    from pipeline.components.trial import Trial

_CARDS_IN_SMALL_PACKETS = 64


class Game(Component):
    """A game: what it observes in each trial, the metrics made from that, and how it is played.

    A subclass defines `play`, `play_one` or both. With both, `play` is counted, and `play_one`
    narrates a replay: it is dealt that trial's decks and draws, in the order `play` drew them.
    """

    uses_deck_size: ClassVar[bool] = True
    """If false, a config may not set `deck_size`, and the methods here are given 0."""
    uses_shuffle: ClassVar[bool] = True
    """If false, a config may not set `shuffle`, and the methods here are given no steps."""

    @abstractmethod
    def observables(self, deck_size: int) -> Mapping[str, Observable]:
        """The integers that each trial gives, with their ranges."""

    @abstractmethod
    def metrics(self, deck_size: int) -> Mapping[str, Metric]:
        """The numbers to estimate. The first is the one that a precision target defaults to."""

    def play(self, batch: Batch) -> Mapping[str, ArrayLike]:
        """Each observable of each trial: `array[trial]`, or `array[card, trial]` with `cards`."""
        raise NotImplementedError

    def play_one(self, trial: Trial) -> Mapping[str, int | Sequence[int]]:
        """Each observable of one trial: an integer, or a list of them with `cards`."""
        raise NotImplementedError

    def check(self, deck_size: int, shuffle: Steps) -> None:
        """Raise `ValueError`, naming the cause, if the game cannot use this deck or shuffle."""
        for step in shuffle:
            step.check(deck_size)

    def cards_in_play(self, deck_size: int) -> int:
        """About how many cards one trial holds at once. It sizes batches, and changes no count."""
        return deck_size or (_CARDS_IN_SMALL_PACKETS if self.uses_shuffle else 1)

    def simplified(self, deck_size: int, shuffle: Steps) -> Self:
        """The one spelling of this game that goes into a cell's key."""
        return self

    def exact_laws(self, deck_size: int, shuffle: Steps) -> Mapping[str, ArrayLike]:
        """For each observable whose law is known, the chance of each value in its range."""
        return {}

    def exact_values(self, deck_size: int, shuffle: Steps) -> Mapping[str, float]:
        """Exact values of metrics, where they are known although the observable's law is not."""
        return {}
