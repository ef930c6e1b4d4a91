"""Rock, paper, scissors with three cards, in which the opponent has to choose first."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Literal

import numpy as np
from pydantic import Field

from pipeline.components.batch import Batch
from pipeline.components.randomness import in_chunks
from pipeline.components.shuffle import Steps
from pipeline.components.trial import Trial
from pipeline.exact.dice import Odds
from pipeline.games.nontransitive.rounds import RoundsGame
from pipeline.kernels.arrays import Rows

_CARDS = {1: "ace", 2: "2", 3: "3"}
_HIGH_ACE = 4
_ROUNDS_AT_ONCE = 16


class AceTwoThree(RoundsGame):
    """The opponent takes the ace, 2 or 3 at random, and the player takes one of the other two.

    The 2 beats the ace, the 3 beats the 2, and the ace beats the 3. Both choose anew each round.
    """

    name = "ace_two_three"
    uses_shuffle = False

    pick: Literal["rule", "random"] = Field(
        default="rule", description="Take the next card in the ring, or either at random."
    )

    def values(self, batch: Batch) -> Iterator[tuple[Rows, Rows]]:
        for rounds in in_chunks(self.rounds, _ROUNDS_AT_ONCE):
            if self.pick == "rule":
                theirs = batch.random.small_integers(3, rounds) + 1
                ours = theirs + 1
            else:
                draws = batch.random.small_integers([3, 2] * rounds)
                theirs = draws[::2] + 1
                ours = theirs + 1 + draws[1::2]
            ours -= np.int8(3) * (ours > 3)
            yield _worths(ours, theirs), _worths(theirs, ours)

    def values_of_one(self, trial: Trial) -> Iterator[tuple[int, int]]:
        trial.say(f"The ace counts as {_HIGH_ACE} against the 3, and as 1 against the 2.")
        for _ in range(self.rounds):
            theirs = trial.random.choice(list(_CARDS))
            replies = self._replies(theirs)
            ours = trial.random.choice(replies) if len(replies) > 1 else replies[0]
            trial.say(f"  The opponent takes the {_CARDS[theirs]}, the player the {_CARDS[ours]}.")
            yield _worth(ours, theirs), _worth(theirs, ours)

    def odds(self, shuffle: Steps) -> Odds:
        wins = [
            _worth(ours, theirs) > _worth(theirs, ours)
            for theirs in _CARDS
            for ours in self._replies(theirs)
        ]
        win = Fraction(sum(wins), len(wins))
        return Odds(win, Fraction(0), 1 - win)

    def _replies(self, theirs: int) -> list[int]:
        """Return the cards that the player picks from, in order round the ring."""
        others = [theirs % 3 + 1, (theirs + 1) % 3 + 1]
        return others[:1] if self.pick == "rule" else others


def _worth(card: int, against: int) -> int:
    return _HIGH_ACE if (card, against) == (1, 3) else card


def _worths(cards: Rows, against: Rows) -> Rows:
    worths: Rows = cards + np.int8(_HIGH_ACE - 1) * (against - cards == 2)
    return worths
