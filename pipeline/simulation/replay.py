"""Tells the story of one trial: the very one that was counted."""

import random
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from pipeline.components.batch import Batch
from pipeline.components.cards import Deck, numbered
from pipeline.components.game import Game
from pipeline.components.randomness import FLOAT_BITS
from pipeline.components.shuffle import Steps
from pipeline.components.trial import Shoe, Trial, TrialSource
from pipeline.kernels.arrays import Rows
from pipeline.simulation.compiler import is_compiled_game
from pipeline.simulation.compiler.runner import CompiledCell
from pipeline.simulation.dealer import BatchDealer, TrialDealer
from pipeline.simulation.faults import TrialError, fault
from pipeline.simulation.plugin_contract import (
    Outcomes,
    play_batch,
    play_trials,
    takes_batches,
    takes_trials,
)
from pipeline.util.errors import SimulationError


def replay(game: Game, batches: BatchDealer, column: int) -> list[str]:
    """What happened in one trial of an unplayed block. Its last line gives what was counted."""
    story = _Story(game, batches.deck)
    counted = (_of_batch if takes_batches(game) else _of_trial)(story, batches, column)
    return [*story.told(), f"Counted: {counted}"]


def replay_compiled(cell: CompiledCell, trial: int) -> list[str]:
    """The same for a compiled game, as plain Python. A failure carries the story up to it."""
    story = _Story(cell.game, cell.deck)
    try:
        outcomes = cell.retell(trial, Trial(_Noted(cell.source(trial), story), story.lines))
    except SimulationError as error:
        raise TrialError(str(error), trial, story.told()) from error
    return [*story.told(), f"Counted: {_counted(outcomes, 0)}"]


@dataclass
class _Story:
    game: Game
    deck: Deck
    lines: list[str] = field(default_factory=list)
    cards: list[Shoe | list[int]] = field(default_factory=list)

    def told(self) -> list[str]:
        """The cards come first if the game says nothing, or if it may not know their names."""
        has_shoe = any(isinstance(each, Shoe) for each in self.cards)
        is_compiled = is_compiled_game(self.game)
        by_name = has_shoe or bool(self.deck.own_faces) or is_compiled
        if self.lines and not is_compiled and (self.game.is_built_in() or not by_name):
            return self.lines
        lines = []
        for cards in self.cards:
            if isinstance(cards, Shoe):
                lines.append(f"Dealt from a shoe: {self.deck.named(cards.dealt) or 'nothing'}")
            elif not by_name or (cards and sorted(cards) == list(range(self.deck.size))):
                # Any other list may hold values of the game's own, which have no names.
                lines.append(f"Deck: {self.deck.named(cards) if by_name else numbered(cards)}")
        return [*lines, *self.lines]


def _of_trial(story: _Story, batches: BatchDealer, column: int) -> str:
    dealer = TrialDealer(batches)
    if column:
        play_trials(story.game, story.deck, [Trial(dealer)] * column)
    return _counted(
        play_trials(story.game, story.deck, [Trial(_Noted(dealer, story), story.lines)]), 0
    )


def _of_batch(story: _Story, batches: BatchDealer, column: int) -> str:
    game, kept = story.game, _KeptTrial(batches, column)
    batch = Batch(batches, kept.keep_draws, kept.keep_cards)
    counted = _counted(play_batch(game, batch), column)
    story.cards += kept.decks
    if takes_trials(game):
        try:
            story.lines = _narrated(game, kept, counted)
        except SimulationError as error:
            if game.is_built_in():
                raise
            story.lines = [f"There is no story, because {error}.", *story.told()]
            story.cards.clear()
    return counted


def _narrated(game: Game, kept: "_KeptTrial", counted: str) -> list[str]:
    lines: list[str] = []
    told = _counted(play_trials(game, kept.deck, [Trial(kept, lines)]), 0)
    if told != counted:
        raise fault(game, f"gave {told} from play_one, with the decks and draws of play")
    return lines


def _counted(outcomes: Outcomes, column: int) -> str:
    values = {name: " ".join(map(str, rows[:, column])) for name, rows in outcomes.items()}
    return ", ".join(f"{name} = {value}" for name, value in values.items())


class _Noted:
    """Passes a source's decks and shoes on, and notes them in a story."""

    def __init__(self, source: TrialSource, story: _Story) -> None:
        self.deck, self.shuffle, self.random = source.deck, source.shuffle, source.random
        self._source, self._story = source, story

    def shuffled(self, deck: list[int] | None, steps: Steps) -> list[int]:
        cards = self._source.shuffled(deck, steps)
        self._story.cards.append(list(cards))
        return cards

    def shoe(self, cards: list[int] | None) -> Shoe:
        self._story.cards.append(shoe := self._source.shoe(cards))
        return shoe


class _KeptTrial:
    """Keeps the decks and the game's own draws of one trial of a batch, and deals them again."""

    def __init__(self, batches: BatchDealer, column: int) -> None:
        self._batches, self._column = batches, column
        self.deck, self.shuffle = batches.deck, batches.shuffle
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
        """Decks beyond those kept, which `play` had no need to see, are shuffled afresh."""
        if not self.decks:
            return TrialDealer(self._batches).shuffled(deck, steps)
        recorded = self.decks.popleft()
        cards = sorted(recorded if deck is None else deck)
        return [cards[card] for card in recorded]

    def shoe(self, cards: list[int] | None) -> Shoe:
        return Shoe(self.shuffled(cards, self.shuffle))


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
