"""Blackjack for one player, over one round or a whole shoe."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, Field

from pipeline.components.base import KeyedOffDefault
from pipeline.components.cards import Deck
from pipeline.components.game import Game
from pipeline.components.shuffle import Steps
from pipeline.components.trial import Shoe, Trial, compiled
from pipeline.games.blackjack import charts
from pipeline.stats.metrics import Mean, Metric, Probability, Ratio, StandardDeviation
from pipeline.stats.observables import Observable

UNIT = 20
"""Gains are counted in twentieths of the least stake."""
MOST_HANDS = 4
MOST_STAKE = FURTHEST_COUNT = 100
_COUNT_0 = FURTHEST_COUNT + 1

POINTS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10)
"""A card's points, indexed by its rank."""
HI_LO = (0, -1, 1, 1, 1, 1, 1, 0, 0, 0, -1)
"""A card's Hi-Lo count, indexed by its points."""


class _Hand(NamedTuple):
    points: int
    """With each ace as 1."""
    has_ace: bool
    hi_lo: int


def _in_twentieths(pays: float) -> float:
    if not math.isclose(pays * UNIT, round(pays * UNIT)):
        raise ValueError("it must be a multiple of 0.05")
    return round(pays * UNIT) / UNIT


def _read_bets(written: Any) -> Any:
    if isinstance(written, Mapping):
        return tuple(written.items())
    if isinstance(written, tuple) and all(isinstance(step, tuple) for step in written):
        return written
    raise ValueError("it maps true counts to stakes, as in {2: 4, 4: 8}")


def _sorted_bets(bets: tuple[tuple[int, int], ...]) -> tuple[tuple[int, int], ...]:
    if len(dict(bets)) < len(bets):
        raise ValueError("it has two stakes for one count")
    if not all(abs(count) <= FURTHEST_COUNT and 1 <= stake <= MOST_STAKE for count, stake in bets):
        raise ValueError(f"a stake is 1 to {MOST_STAKE}, from a count within {FURTHEST_COUNT} of 0")
    return tuple(sorted(bets))


Strategy = Annotated[
    Literal["basic", "mimic", "never_bust"] | charts.ChartRows,
    BeforeValidator(charts.read_strategy, json_schema_input_type=str | dict[str, dict[str, str]]),
]
Bets = Annotated[
    tuple[tuple[int, int], ...],
    BeforeValidator(_read_bets, json_schema_input_type=dict[str, int | str]),
    AfterValidator(_sorted_bets),
]


class Blackjack(Game):
    """One player against a dealer who peeks, with doubles, splits, and bets by the Hi-Lo count.

    Any two cards may be doubled, and pairs split to four hands. Aces are split once, and get one
    card each. There is no insurance. A trial is one shoe.
    """

    name = "blackjack"
    default_deck: ClassVar[Mapping[str, Any]] = {"packs": 6}

    strategy: Annotated[Strategy, KeyedOffDefault] = Field(
        default="basic", description="basic, mimic, never_bust, or rows of a chart."
    )
    hits_soft_17: Annotated[bool, KeyedOffDefault] = Field(
        default=False, description="Whether the dealer hits a soft 17."
    )
    natural_pays: Annotated[float, AfterValidator(_in_twentieths), KeyedOffDefault] = Field(
        default=1.5, ge=0, le=2 * MOST_HANDS, description="A natural's odds, in steps of 0.05."
    )
    double_after_split: Annotated[bool, KeyedOffDefault] = Field(
        default=True, description="Whether a split hand may be doubled."
    )
    surrender: Annotated[bool, KeyedOffDefault] = Field(
        default=False, description="Whether late surrender is allowed."
    )
    penetration: Annotated[float, KeyedOffDefault] = Field(
        default=0, ge=0, le=1, description="The share of the shoe that is dealt; 0 is one round."
    )
    bets: Annotated[Bets, KeyedOffDefault] = Field(
        default=(), description="The stake from each true count up, as in {2: 4}."
    )

    def check(self, deck_size: int, shuffle: Steps, *, deck: Deck | None = None) -> None:
        super().check(deck_size, shuffle)
        if deck is None:
            return
        if not 1 <= deck.ranks.min() <= deck.ranks.max() < len(POINTS):
            raise ValueError("blackjack needs cards from ace to king, as in deck: {packs: 6}")
        needed = self._longest_round(deck)
        if deck_size - self.cut_card(deck) + 1 < needed:
            most = (deck_size - needed + 1) * 100 // deck_size / 100
            advice = f"Keep penetration to {most:g}, or use" if needed <= deck_size else "Use"
            raise ValueError(
                f"the shoe of {deck_size} could run out in mid-round, as a round may take up to "
                f"{needed} cards. {advice} a larger deck"
            )

    def observables(self, deck_size: int) -> Mapping[str, Observable]:
        if self.penetration:
            return {
                "net": Observable(None, None),
                "staked": Observable(1, None),
                "rounds": Observable(1, deck_size // 4),
            }
        stake = int(self.stakes[_COUNT_0])
        most = 2 * MOST_HANDS * UNIT * stake
        return {
            "net": Observable(-most, most),
            "staked": Observable(stake, stake),
            "rounds": Observable(1, 1),
        }

    def metrics(self, deck_size: int) -> Mapping[str, Metric]:
        return {
            "profit": Ratio("net", "staked", scale=1 / UNIT),
            "rounds": Mean("rounds"),
            "stake": Ratio("staked", "rounds"),
            "gain": Mean("net", scale=1 / UNIT),
            "spread": StandardDeviation("net", scale=1 / UNIT),
            "win": Probability("net", at_least=1),
            "lose": Probability("net", at_most=-1),
        }

    @property
    def chart(self) -> NDArray[np.int64]:
        return charts.chart_of(
            self.strategy,
            hits_soft_17=self.hits_soft_17,
            double_after_split=self.double_after_split,
            surrender=self.surrender,
        )

    @property
    def stakes(self) -> NDArray[np.int64]:
        """The stake for each true count, at the index `_COUNT_0` + count."""
        stakes = np.ones(2 * _COUNT_0, np.int64)
        for count, stake in self.bets:
            stakes[_COUNT_0 + count :] = stake
        return stakes

    def cut_card(self, deck: Deck) -> int:
        """Return the number of dealt cards after which no round begins."""
        return max(math.ceil(Fraction(repr(self.penetration)) * deck.size), 1)

    @compiled
    def play_one(self, trial: Trial) -> Mapping[str, int]:
        shoe = trial.shoe()
        net = staked = rounds = count = 0
        while trial.deck_size - len(shoe) < self.cut_card(trial.deck):
            true_count = count * 52 // len(shoe) if count else 0
            stake = self.stakes[min(max(true_count + _COUNT_0, 0), len(self.stakes) - 1)]
            trial.say(f"Round {rounds + 1}: the true count is {true_count}, and the stake {stake}.")
            gain, seen = self._play_round(trial, shoe)
            trial.say(f"The player's gain is {gain * stake / UNIT:g}.")
            net, staked = net + stake * gain, staked + stake
            rounds, count = rounds + 1, count + seen
        return {"net": net, "staked": staked, "rounds": rounds}

    def _play_round(self, trial: Trial, shoe: Shoe) -> tuple[int, int]:
        """Play a round. Return the gain on a stake of `UNIT`, and its cards' Hi-Lo count."""
        first, up = _draw(trial, shoe), _draw(trial, shoe)
        second, hole = _draw(trial, shoe), _draw(trial, shoe)
        hand, dealer = _two_cards(first, second), _two_cards(up, hole)
        trial.say(f"The player has {_named(first)} and {_named(second)}, against {_named(up)}.")
        if _total(dealer) == 21:
            trial.say("The dealer has a natural.")
            return 0 if _total(hand) == 21 else -UNIT, hand.hi_lo + dealer.hi_lo
        if _total(hand) == 21:
            trial.say("It is a natural.")
            return round(self.natural_pays * UNIT), hand.hi_lo + dealer.hi_lo

        standing, lost, count = self._play_hands(trial, shoe, first, second, up)
        while standing and _total(dealer) < 17 + (self.hits_soft_17 and _is_soft(dealer)):
            dealer = _add_card(dealer, _draw(trial, shoe))
        theirs, gain = _total(dealer), -lost
        trial.say(f"The dealer's hole card is {_named(hole)}, and the hand ends at {theirs}.")
        while standing:
            ours, stake = standing & 31, (standing >> 5 & 7) * UNIT
            gain += stake if theirs > 21 else stake * (int(ours > theirs) - int(ours < theirs))
            standing >>= 8
        return gain, count + dealer.hi_lo

    def _play_hands(
        self, trial: Trial, shoe: Shoe, first: int, second: int, up: int
    ) -> tuple[int, int, int]:
        """Play the player's hands. Return those standing, the stakes lost and the Hi-Lo count.

        Making a list would take as long as the round, so the standing hands are packed into an
        integer, a byte each: the stake above the total.
        """
        hands, played = 1, 0
        standing = lost = count = 0
        while played < hands:
            if hands > 1:
                second = _draw(trial, shoe)
                trial.say(f"Hand {played + 1} has {_named(first)} and {_named(second)}.")
            letter = self.chart[charts.PAIRS, first, up] if first == second else charts.AS_TOTAL
            if letter == charts.SPLIT and hands < (2 if first == 1 else MOST_HANDS):
                trial.say("The player splits.")
                hands += 1
                continue
            hand, stake = _two_cards(first, second), UNIT
            if hands == 1 or first != 1:
                hand, stake = self._play_out(trial, shoe, hand, up, letter, hands > 1)
            played, count = played + 1, count + hand.hi_lo
            if hand.points > 21 or stake < UNIT:
                lost += stake
            else:
                standing = standing << 8 | stake // UNIT << 5 | _total(hand)
        return standing, lost, count

    def _play_out(
        self, trial: Trial, shoe: Shoe, hand: _Hand, up: int, letter: int, is_split: bool
    ) -> tuple[_Hand, int]:
        """Finish a hand. Return it and its stake, halved on surrender. `letter` is for a pair."""
        if letter in (charts.AS_TOTAL, charts.SPLIT):
            letter = self.chart[int(_is_soft(hand)), _total(hand), up]
        if letter in charts.SURRENDERS and self.surrender and not is_split:
            trial.say("The player surrenders.")
            return hand, UNIT // 2
        if letter in charts.DOUBLES and (self.double_after_split or not is_split):
            hand = _add_card(hand, _draw(trial, shoe))
            trial.say(f"The player doubles, and has {_total(hand)}.")
            return hand, 2 * UNIT
        while letter not in charts.STANDS:
            hand = _add_card(hand, _draw(trial, shoe))
            trial.say(f"The player hits, and has {_total(hand)}.")
            if hand.points > 21:
                break
            letter = self.chart[int(_is_soft(hand)), _total(hand), up]
        return hand, UNIT

    def _longest_round(self, deck: Deck) -> int:
        """Return a bound on a round's cards: the deck's lowest, and a last one for each hand."""
        hands, points = charts.most_hands_and_points(self.chart, MOST_HANDS)
        lowest = np.sort(np.take(POINTS, deck.ranks)).cumsum()
        return int(np.searchsorted(lowest, hands * points + 16, "right")) + hands + 1


def _draw(trial: Trial, shoe: Shoe) -> int:
    return POINTS[trial.ranks[shoe.deal()]]


def _two_cards(first: int, second: int) -> _Hand:
    return _add_card(_Hand(first, first == 1, HI_LO[first]), second)


def _add_card(hand: _Hand, card: int) -> _Hand:
    return _Hand(hand.points + card, hand.has_ace | (card == 1), hand.hi_lo + HI_LO[card])


def _is_soft(hand: _Hand) -> bool:
    return hand.has_ace & (hand.points <= 11)


def _total(hand: _Hand) -> int:
    return hand.points + 10 * _is_soft(hand)


def _named(card: int) -> str:
    return "an ace" if card == 1 else str(card)
