"""What the non-transitive games share: rounds that the higher value wins."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from pipeline.components.batch import Batch
from pipeline.components.game import Game
from pipeline.components.shuffle import Steps
from pipeline.components.trial import Trial
from pipeline.exact.dice import Odds, margin_distribution, rounds_won_distribution
from pipeline.kernels.arrays import Rows, narrowest
from pipeline.stats.metrics import Mean, Metric, Probability
from pipeline.stats.observables import Observable
from pipeline.util.limits import MAX_ROUNDS

Copies = Annotated[int, Field(ge=1, le=1000, description="How many of each are summed.")]


class RoundsGame(Game):
    """A match of several rounds. A tied round counts for nobody."""

    uses_deck_size = False

    rounds: int = Field(default=1, ge=1, le=MAX_ROUNDS, description="Rounds in a match.")

    @abstractmethod
    def values(self, batch: Batch) -> Iterator[tuple[Rows, Rows]]:
        """Yield the player's and the opponent's `array[round, trial]`, some rounds at a time."""

    @abstractmethod
    def values_of_one(self, trial: Trial) -> Iterator[tuple[int, int]]:
        """Yield both sides' values in each round, from the same draws as `values`."""

    @abstractmethod
    def odds(self, shuffle: Steps) -> Odds | None:
        """Return the chances in one round, or None if unknown or if rounds are dependent."""

    def observables(self, deck_size: int) -> Mapping[str, Observable]:
        return {
            "margin": Observable(-self.rounds, self.rounds),
            "rounds_won": Observable(0, self.rounds),
        }

    def metrics(self, deck_size: int) -> Mapping[str, Metric]:
        return {
            "win": Probability("margin", at_least=1),
            "tie": Probability("margin", at_least=0, at_most=0),
            "lose": Probability("margin", at_most=-1),
            "rounds_won": Mean("rounds_won"),
            "margin": Mean("margin"),
        }

    def play(self, batch: Batch) -> Mapping[str, ArrayLike]:
        from pipeline.kernels.counts import add_contests

        won, lost = scores = np.zeros((2, batch.size), narrowest(self.rounds))
        for values in self.values(batch):
            common = np.result_type(*values)
            player, opponent = (np.ascontiguousarray(side, common) for side in values)
            add_contests(player, opponent, scores)
        return {"margin": won - lost, "rounds_won": won}

    def play_one(self, trial: Trial) -> Mapping[str, int]:
        won = lost = 0
        for number, (player, opponent) in enumerate(self.values_of_one(trial), start=1):
            won += player > opponent
            lost += player < opponent
            trial.say(f"Round {number}: {player} against {opponent}, {verdict(player, opponent)}.")
        trial.say(f"Rounds won: {won}, lost: {lost}. Over the match, {verdict(won, lost)}.")
        return {"margin": won - lost, "rounds_won": won}

    def exact_laws(self, deck_size: int, shuffle: Steps) -> Mapping[str, ArrayLike]:
        if (odds := self.odds(shuffle)) is None:
            return {}
        return {
            "margin": margin_distribution(odds, self.rounds),
            "rounds_won": rounds_won_distribution(odds, self.rounds),
        }


def verdict(player: int, opponent: int) -> str:
    if player == opponent:
        return "a tie"
    return "the player wins" if player > opponent else "the opponent wins"
