"""Statistics that show how far a shuffled deck is from random."""

import functools
import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from pipeline.components.batch import Batch
from pipeline.components.decks import Decks, count_rows
from pipeline.components.game import Game
from pipeline.components.replay import numbered
from pipeline.components.shuffle import Steps
from pipeline.components.trial import Trial
from pipeline.games.match import Match
from pipeline.shuffles.laws import as_a_shuffle, is_uniform
from pipeline.stats.metrics import Distance, Mean, Metric
from pipeline.stats.observables import Observable

_DISTANCE_NOTE = (
    "It sees only the number of rising sequences. That gives the deck's whole distance from "
    "uniform after plain riffles or a-shuffles, and otherwise just a lower bound, which does not "
    "rank procedures: a strip after 5 riffles of 52 cards leaves the true distance at 0.924 and "
    "takes this to 0.23. Near 0 the estimate is biased upward, so go by its interval."
)


class Mixing(Game):
    """No game, but several measures of how much of a new deck's order survives the shuffle."""

    name = "mixing"

    positions: bool = Field(default=False, description="Also count each card by its position.")

    def observables(self, deck_size: int) -> Mapping[str, Observable]:
        observables = _measures(deck_size)
        if self.positions:
            observables["position"] = Observable(1, deck_size, cards=deck_size)
        return observables

    def metrics(self, deck_size: int) -> Mapping[str, Metric]:
        means = {name: Mean(name) for name in _measures(deck_size)}
        return {**means, "distance_at_least": _distance(deck_size)}

    def play(self, batch: Batch) -> Mapping[str, ArrayLike]:
        decks = batch.shuffled()
        steps = decks.position[1:] - decks.position[:-1]
        from_top_half = decks.cards < batch.deck_size // 2
        outcomes = {
            "rising_sequences": count_rows(steps < 0) + 1,
            "fixed_points": decks.matches(Decks.new(batch.deck_size, batch.size)),
            "neighbours": count_rows(steps == 1),
            "colour_changes": count_rows(from_top_half[1:] != from_top_half[:-1]),
            "top_card_position": decks.position[0] + 1,
        }
        if self.positions:
            outcomes["position"] = decks.position + 1
        return outcomes

    def play_one(self, trial: Trial) -> Mapping[str, int | Sequence[int]]:
        deck = trial.shuffled()
        sequences = _rising_sequences(deck)
        fixed = [card for place, card in enumerate(deck) if card == place]
        followers = [card for above, card in itertools.pairwise(deck) if card == above + 1]
        colours = "".join("T" if card < len(deck) // 2 else "b" for card in deck)
        trial.say(f"Deck: {numbered(deck)}")
        trial.say(f"Rising sequences: {' | '.join(map(numbered, sequences))}")
        trial.say(f"Still in place: {numbered(fixed) or 'none'}")
        trial.say(f"Still right after the card before: {numbered(followers) or 'none'}")
        trial.say(f"Colours (T from the top half, b from the bottom): {colours}")
        trial.say(f"Card 1 lies at position {deck.index(0) + 1}.")
        outcome: dict[str, int | Sequence[int]] = {
            "rising_sequences": len(sequences),
            "fixed_points": len(fixed),
            "neighbours": len(followers),
            "colour_changes": colours.count("Tb") + colours.count("bT"),
            "top_card_position": deck.index(0) + 1,
        }
        if self.positions:
            outcome["position"] = [deck.index(card) + 1 for card in sorted(deck)]
        return outcome

    def exact_laws(self, deck_size: int, shuffle: Steps) -> Mapping[str, ArrayLike]:
        from pipeline.exact import adjacency, rising_sequences

        # Fixed points are the matches with a new deck.
        matches = Match(dealer=()).exact_laws(deck_size, shuffle)
        laws = {"fixed_points": matches["matches"]} if matches else {}
        if is_uniform(shuffle):
            laws["rising_sequences"] = rising_sequences.uniform_law(deck_size)
            laws["neighbours"] = adjacency.neighbours_law(deck_size)
            laws["colour_changes"] = adjacency.colour_changes_law(deck_size)
            laws["top_card_position"] = np.full(deck_size, 1 / deck_size)
            if self.positions:
                laws["position"] = np.broadcast_to(1 / deck_size, (deck_size, deck_size))
        elif (packets := as_a_shuffle(shuffle)) is not None:
            laws["rising_sequences"] = rising_sequences.a_shuffle_law(deck_size, packets)
        return laws


def _measures(deck_size: int) -> dict[str, Observable]:
    return {
        "rising_sequences": Observable(1, deck_size),
        "fixed_points": Observable(0, deck_size),
        "neighbours": Observable(0, deck_size - 1),
        "colour_changes": Observable(0, deck_size - 1),
        "top_card_position": Observable(1, deck_size),
    }


@functools.lru_cache(maxsize=128)
def _distance(deck_size: int) -> Distance:
    from pipeline.exact.rising_sequences import uniform_law

    law = tuple(uniform_law(deck_size).tolist())
    return Distance("rising_sequences", law=law, note=_DISTANCE_NOTE)


def _rising_sequences(deck: list[int]) -> list[list[int]]:
    """Going down the deck, a card continues the sequence that ends with the card before it."""
    by_last_card: dict[int, list[int]] = {}
    for card in deck:
        by_last_card[card] = [*by_last_card.pop(card - 1, []), card]
    return sorted(by_last_card.values())
