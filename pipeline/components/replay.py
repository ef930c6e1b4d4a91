"""Tells the story of one trial: the very one that was counted."""

import random
from collections import deque
from collections.abc import Iterable

import numpy as np

from pipeline.components.batch import Batch, Table
from pipeline.components.faults import fault
from pipeline.components.game import Game
from pipeline.components.playing import (
    Outcomes,
    play_batch,
    play_trials,
    takes_batches,
    takes_trials,
)
from pipeline.components.randomness import FLOAT_BITS
from pipeline.components.shuffle import Steps
from pipeline.components.trial import BlockDealer, Trial
from pipeline.errors import SimulationError
from pipeline.kernels.arrays import Rows


def numbered(cards: Iterable[int]) -> str:
    """Cards as people count them, from 1."""
    return " ".join(str(card + 1) for card in cards)


def replay(game: Game, table: Table, column: int) -> list[str]:
    """What happened in one trial of an unplayed block. A silent game's decks are listed."""
    lines, decks, counted = (_of_batch if takes_batches(game) else _of_trial)(game, table, column)
    return [*(lines or [f"Deck: {numbered(deck)}" for deck in decks]), f"Counted: {counted}"]


def _of_trial(game: Game, table: Table, column: int) -> tuple[list[str], list[list[int]], str]:
    lines: list[str] = []
    dealer = _Witness(table)
    if column:
        play_trials(game, [Trial(dealer)] * column)
    dealer.decks.clear()
    return lines, dealer.decks, _counted(play_trials(game, [Trial(dealer, lines)]), 0)


def _of_batch(game: Game, table: Table, column: int) -> tuple[list[str], list[list[int]], str]:
    recording = _Recording(table, column)
    batch = Batch(table, recording.keep_draws, recording.keep_cards)
    counted = _counted(play_batch(game, batch), column)
    decks, lines = list(recording.decks), []
    if takes_trials(game):
        try:
            lines = _narrated(game, recording, counted)
        except SimulationError as error:
            if game.is_built_in():
                raise
            lines = [f"There is no story, because {error}."]
            lines += [f"Deck: {numbered(deck)}" for deck in decks]
    return lines, decks, counted


def _narrated(game: Game, recording: "_Recording", counted: str) -> list[str]:
    lines: list[str] = []
    told = _counted(play_trials(game, [Trial(recording, lines)]), 0)
    if told != counted:
        raise fault(game, f"gave {told} from play_one, with the decks and draws of play")
    return lines


def _counted(outcomes: Outcomes, column: int) -> str:
    values = {name: " ".join(map(str, rows[:, column])) for name, rows in outcomes.items()}
    return ", ".join(f"{name} = {value}" for name, value in values.items())


class _Witness(BlockDealer):
    """Keeps the decks that it deals."""

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.decks: list[list[int]] = []

    def shuffled(self, deck: list[int] | None, steps: Steps) -> list[int]:
        deck = super().shuffled(deck, steps)
        self.decks.append(list(deck))
        return deck


class _Recording:
    """Keeps the decks and the game's own draws of one trial of a batch, and deals them again."""

    def __init__(self, table: Table, column: int) -> None:
        self.table, self._column = table, column
        self.decks: deque[list[int]] = deque()
        self._draws: deque[int] = deque()
        self.random: random.Random = _RecordedDraws(self._draws)

    def keep_cards(self, cards: Rows) -> Rows:
        self.decks.append(cards[:, self._column].tolist())
        return cards

    def keep_draws(self, draws: Rows) -> Rows:
        kept = draws[:, self._column]
        if kept.dtype == np.bool_:  # So that `random() < chance` comes out the same.
            kept = np.where(kept, 0, 2**FLOAT_BITS - 1)
        self._draws.extend(kept.tolist())
        return draws

    def shuffled(self, deck: list[int] | None, steps: Steps) -> list[int]:
        """Decks beyond the recording, which `play` had no need to see, are shuffled afresh."""
        if not self.decks:
            return BlockDealer(self.table).shuffled(deck, steps)
        recorded = self.decks.popleft()
        cards = sorted(recorded if deck is None else deck)
        return [cards[card] for card in recorded]


class _RecordedDraws(random.Random):
    def __init__(self, draws: deque[int]) -> None:
        super().__init__(0)
        self._draws = draws

    def _randbelow(self, bound: int) -> int:
        """What `randrange`, `randint` and `choice` call."""
        if not self._draws or self._draws[0] >= bound:
            raise LookupError("play made no such draw at this point")
        return self._draws.popleft()

    def random(self) -> float:
        return self._randbelow(1 << FLOAT_BITS) * 2.0**-FLOAT_BITS
