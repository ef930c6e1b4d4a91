"""One die against another."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import Field

from pipeline.components.batch import Batch
from pipeline.components.randomness import in_chunks
from pipeline.components.shuffle import Steps
from pipeline.components.trial import Trial
from pipeline.games.dice_sets import Faces
from pipeline.games.rounds import Copies, RoundsGame
from pipeline.kernels.arrays import Rows, narrowest

if TYPE_CHECKING:
    from pipeline.exact.dice import Odds

_THROWS_AT_ONCE = 16


class Dice(RoundsGame):
    """Player and opponent each throw their own die, and the higher total wins the round."""

    name = "dice"
    uses_shuffle = False

    player: Faces = Field(description="A name such as rowett.green, or a list of faces.")
    opponent: Faces = Field(description="A name such as rowett.red, or a list of faces.")
    copies: Copies = 1

    def simplified(self, deck_size: int, shuffle: Steps) -> Self:
        dice = {"player": tuple(sorted(self.player)), "opponent": tuple(sorted(self.opponent))}
        return self if tuple(dice.values()) == self._dice else self.model_copy(update=dice)

    def values(self, batch: Batch) -> Iterator[tuple[Rows, Rows]]:
        faces = self._face_table()
        for rounds in in_chunks(self.rounds, max(1, _THROWS_AT_ONCE // self.copies)):
            totals = (
                self._throw(batch, faces, rounds, copies)
                for copies in in_chunks(self.copies, _THROWS_AT_ONCE)
            )
            total = functools.reduce(np.add, totals)
            yield total[0], total[1]

    def values_of_one(self, trial: Trial) -> Iterator[tuple[int, int]]:
        trial.say(f"The player's die: {_listed(self.player)}")
        trial.say(f"The opponent's die: {_listed(self.opponent)}")
        for _ in range(self.rounds):
            throws = [[trial.random.choice(die) for die in self._dice] for _ in range(self.copies)]
            ours, theirs = zip(*throws, strict=True)
            if self.copies > 1:
                trial.say(f"The player throws {_listed(ours)}, the opponent {_listed(theirs)}.")
            yield sum(ours), sum(theirs)

    def odds(self, shuffle: Steps) -> Odds | None:
        from pipeline.exact.dice import round_odds

        return round_odds(self.player, self.opponent, self.copies)

    @property
    def _dice(self) -> tuple[Faces, Faces]:
        return self.player, self.opponent

    def _face_table(self) -> Rows:
        """A row of faces for each side, in the narrowest type that holds their totals."""
        largest = self.copies * max(map(abs, self.player + self.opponent))
        table = np.zeros((2, max(map(len, self._dice))), narrowest(largest))
        for row, die in zip(table, self._dice, strict=True):
            row[: len(die)] = die
        return table

    def _throw(self, batch: Batch, faces: Rows, rounds: int, copies: int) -> Rows:
        """`totals[side, round, trial]`"""
        from pipeline.kernels.tables import looked_up

        sides = batch.random.small_integers([len(die) for die in self._dice] * (rounds * copies))
        thrown = looked_up(faces, sides).reshape(2, rounds, copies, batch.size)
        totals: Rows = thrown.sum(axis=2, dtype=faces.dtype) if copies > 1 else thrown[:, :, 0]
        return totals


def _listed(faces: Iterable[int]) -> str:
    return " ".join(map(str, faces))
