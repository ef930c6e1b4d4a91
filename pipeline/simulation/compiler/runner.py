"""Plays a compiled game's cell, as machine code or in plain Python."""

import functools
import inspect
import itertools
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import FrameType

import numpy as np

from pipeline.components.cards import Deck
from pipeline.components.game import Game
from pipeline.components.randomness import in_chunks
from pipeline.components.shuffle import Steps
from pipeline.components.trial import Trial
from pipeline.kernels.blocks import BLOCK
from pipeline.simulation.compiler import is_compiling_off, is_left_to_python
from pipeline.simulation.compiler.errors import SourceLine
from pipeline.simulation.compiler.in_python import SeededTrial, seeded_trials
from pipeline.simulation.compiler.supply import Supply
from pipeline.simulation.compiler.translation import translation_of
from pipeline.simulation.faults import TrialError, fault
from pipeline.simulation.outcomes import CellCounter
from pipeline.simulation.plugin_contract import Outcomes, play_trials
from pipeline.stats.tallies import TallyLayout
from pipeline.util.errors import SimulationError
from pipeline.util.identity_cache import by_identity

_TRIALS_VETTED = 32
_ADVICE = "Draw only from trial, and keep what changes in local variables"
_is_left_to_python = by_identity(is_left_to_python)


@dataclass(frozen=True)
class CompiledCell:
    deal_key: str
    game: Game
    deck: Deck
    shuffle: Steps
    layout: TallyLayout

    def play(self, counter: CellCounter, start: int, stop: int) -> Iterator[tuple[Outcomes, int]]:
        """Batches for `counter` to add. Their sizes do not depend on the game."""
        self._require_playable()
        in_python = functools.partial(self._in_python, self._supply(stop))
        if is_compiling_off() or _is_left_to_python(self.game, self.deck):
            return in_python(start, stop)
        from pipeline.simulation.compiler.machine import Machine

        return Machine(self.game, counter, self._supply(stop), in_python).play(start, stop)

    def vet(self) -> None:
        """Try out the shuffle's plug-ins, which are plain Python, on the first trials' decks."""
        supply = Supply(self.deal_key, self.deck, self.shuffle, _TRIALS_VETTED, vetting=True)
        if not supply.is_blind:
            next(self._in_python(supply, 0, _TRIALS_VETTED))

    def source(self, trial: int) -> SeededTrial:
        return next(seeded_trials(self._supply(trial + 1), trial, trial + 1))

    def retell(self, trial: int, told: Trial) -> Outcomes:
        """Play `told`, which draws from `source(trial)`. It fails wherever a run would."""
        self._require_playable()
        try:
            return _play_in_python(self.game, self.deck, [told])
        except SimulationError as error:
            raise self._in_trial(trial, error) from error

    def _require_playable(self) -> None:
        translation = translation_of(type(self.game))
        if translation.reads_faces:
            self.deck.require_faces()
        for impurity in translation.impurities:
            raise fault(self.game, f"{impurity}, so its counts could not be reproduced. {_ADVICE}.")

    def _supply(self, stop: int) -> Supply:
        return Supply(self.deal_key, self.deck, self.shuffle, stop)

    def _in_python(self, supply: Supply, start: int, stop: int) -> Iterator[tuple[Outcomes, int]]:
        number = start
        sources = enumerate(seeded_trials(supply, start, stop), start)

        def trials(count: int) -> Iterator[Trial]:
            nonlocal number
            for number, source in itertools.islice(sources, count):  # noqa: B007
                yield Trial(source)

        try:
            for count in in_chunks(stop - start, BLOCK):
                yield _play_in_python(self.game, self.deck, trials(count)), count
        except SimulationError as error:
            raise self._in_trial(number, error) from error

    def _in_trial(self, trial: int, error: SimulationError) -> TrialError:
        return TrialError(f"{error}{'' if error.__cause__ else self._return_of(trial)}", trial)

    def _return_of(self, trial: int) -> str:
        """Where a trial returns. A wrong observable is found only after that, with no traceback."""
        body, lines = inspect.unwrap(type(self.game).play_one).__code__, []

        def note_return(frame: FrameType, event: str, _: object) -> None:
            if event == "return" and frame.f_code is body:
                lines.append(SourceLine(body.co_filename, frame.f_lineno))

        profiler = sys.getprofile()
        sys.setprofile(note_return)
        try:
            self.game.play_one(Trial(self.source(trial)))
        except SimulationError:  # A shuffle failed, and the message says where.
            return ""
        finally:
            sys.setprofile(profiler)
        return f", at {lines[-1]}."


def _play_in_python(game: Game, deck: Deck, trials: Iterable[Trial]) -> Outcomes:
    """Where NumPy would only warn that a number overflows or is divided by zero, it raises."""
    with np.errstate(divide="raise", over="raise"):
        return play_trials(game, deck, trials)
