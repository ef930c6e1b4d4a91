"""Tells the story of one trial: the very one that was counted."""

import random
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np

from pipeline.components.batch import Batch
from pipeline.components.decks import Decks
from pipeline.components.faults import fault
from pipeline.components.game import Game
from pipeline.components.playing import (
    Observables,
    Outcomes,
    play,
    play_trials,
    takes_batches,
    takes_trials,
)
from pipeline.components.randomness import Bounds, Random
from pipeline.components.shuffle import Steps
from pipeline.components.trial import BlockDealer, Dealer, Trial
from pipeline.kernels.arrays import Rows


def numbered(cards: Iterable[int]) -> str:
    """Cards as people count them, from 1."""
    return " ".join(str(card + 1) for card in cards)


def replay(game: Game, observables: Observables, batch: Batch, column: int) -> list[str]:
    """What happened in one trial of a batch that is a single, unplayed block."""
    lines: list[str] = []
    if takes_batches(game):
        recording = _RecordingBatch(batch, column)
        result = _result(play(game, observables, recording, column + 1), column)
        decks = list(recording.decks)
        if takes_trials(game):
            told = play_trials(game, observables, [Trial(batch, _Playback(recording), lines)])
            if _result(told, 0) != result:
                problem = f"gave {result} from play, but {_result(told, 0)} from play_one"
                raise fault(game, f"{problem} with the same decks and draws")
    else:
        dealer = BlockDealer(batch)
        witness = _Witness(dealer)
        trials = [Trial(batch, dealer)] * column + [Trial(batch, witness, lines)]
        result, decks = _result(play_trials(game, observables, trials), column), witness.decks
    return [*(lines or [f"Deck: {numbered(deck)}" for deck in decks]), f"Counted: {result}"]


def _result(outcomes: Outcomes, column: int) -> str:
    values = {name: " ".join(map(str, rows[:, column])) for name, rows in outcomes.items()}
    return ", ".join(f"{name} = {value}" for name, value in values.items())


class _RecordingRandom(Random):
    """Draws from another source, and keeps what one trial got."""

    def __init__(self, source: Random, column: int) -> None:
        vars(self).update(vars(source))
        self._column = column
        self.draws: deque[Any] = deque()

    def small_integers(self, bound: Bounds, rows: int | None = None) -> Rows:
        draws = super().small_integers(bound, rows)
        self.draws.extend(np.ravel(draws[..., self._column]).tolist())
        return draws


class _RecordingBatch(Batch):
    """Keeps the decks and the game's own draws, but not the shuffles', of one trial."""

    random: _RecordingRandom

    def __init__(self, batch: Batch, column: int) -> None:
        super().__init__(batch.deck_size, batch.shuffle, _RecordingRandom(batch.random, column))
        self._batch, self._column = batch, column
        self.decks: deque[list[int]] = deque()

    def shuffled(self, decks: Decks | None = None, steps: Steps | None = None) -> Decks:
        result = self._batch.shuffled(decks, steps)
        self.decks.append(result.cards[:, self._column].tolist())
        return result


class _RecordedDraws(random.Random):
    def __init__(self, draws: deque[int]) -> None:
        super().__init__(0)
        self._draws = draws

    def _randbelow(self, bound: int) -> int:
        """What `randrange`, `randint` and `choice` call."""
        if not self._draws or self._draws[0] >= bound:
            raise LookupError(f"play drew no integer below {bound} at this point")
        return self._draws.popleft()

    def random(self) -> float:
        return self._randbelow(1 << 53) * 2.0**-53


class _Playback:
    """Deals what was recorded. Decks beyond that, which `play` had no need to see, are new."""

    def __init__(self, recording: _RecordingBatch) -> None:
        self.random: random.Random = _RecordedDraws(recording.random.draws)
        self._recording = recording

    def shuffled(self, deck: list[int] | None, steps: Steps | None) -> list[int]:
        if not self._recording.decks:
            return BlockDealer(self._recording._batch).shuffled(deck, steps)
        recorded = self._recording.decks.popleft()
        if deck is None:
            return recorded
        names = sorted(deck)
        return [names[card] for card in recorded]


class _Witness:
    """Passes on another dealer's decks, and keeps them."""

    def __init__(self, dealer: Dealer) -> None:
        self.random = dealer.random
        self._dealer = dealer
        self.decks: list[list[int]] = []

    def shuffled(self, deck: list[int] | None, steps: Steps | None) -> list[int]:
        self.decks.append(self._dealer.shuffled(deck, steps))
        return list(self.decks[-1])
