import itertools

import numpy as np
import pytest

from pipeline.components.batch import Batch
from pipeline.components.cards import usual_deck
from pipeline.components.randomness import Streams
from pipeline.games.high_low import HighLow
from pipeline.shuffles.cuts import Cut
from pipeline.shuffles.fixed import Strip
from pipeline.shuffles.ideal import Uniform
from pipeline.shuffles.riffles import AShuffle, Riffle
from pipeline.simulation.dealer import BatchDealer
from pipeline.simulation.setting import Setting
from pipeline.simulation.simulation import Simulation
from tests.components.playing import fits, histograms, shuffled


def literal(deck, piles):
    """Each pile is a list of the cards that it still needs."""
    suits = [suit.tolist() for suit in np.split(np.arange(len(deck)), piles)]
    highs, lows = suits[: piles // 2], [suit[::-1] for suit in suits[piles // 2 :]]
    for turn, card in enumerate(itertools.cycle(deck)):
        for needed in highs + lows:
            if needed[:1] == [card]:
                del needed[0]
        if not any(highs) or not any(lows):
            return not any(highs), turn // len(deck) + 1
    raise AssertionError


@pytest.mark.parametrize("steps", [(Riffle(times=7), Cut()), (Uniform(),), ()])
@pytest.mark.parametrize(
    ("deck_size", "piles"), [(2, 2), (4, 4), (6, 2), (20, 4), (52, 4), (52, 2), (64, 2), (368, 4)]
)
def test_the_fast_game_is_the_literal_one(deck_size, piles, steps):
    fast = HighLow(piles=piles).play(
        Batch(BatchDealer(usual_deck(deck_size), steps, Streams(1, range(1))))
    )
    decks = shuffled(steps, deck_size).cards.T.tolist()[: 4000 // deck_size]
    for trial, deck in enumerate(decks):
        assert (fast["won"][trial], fast["passes"][trial]) == literal(deck, piles)


def test_the_longest_game_of_the_largest_deck():
    """With the top half reversed and the bottom half in order, a pile gets one card a pass."""
    deck = np.r_[2047:-1:-1, 2048:4096].astype(np.int16)
    batch = Batch(
        BatchDealer(usual_deck(4096), (), Streams(1, range(1))),
        cards=lambda cards: 0 * cards + np.c_[deck],
    )
    outcome = HighLow(piles=2).play(batch)
    assert (outcome["won"][0], outcome["passes"][0]) == (True, 2048)


@pytest.mark.parametrize(
    ("piles", "steps", "chance"),
    [
        (4, (Riffle(times=7), Cut()), 0.7477344763),
        (4, (AShuffle(packets=128), Cut(kind="binomial")), 0.7477344763),
        (4, (Riffle(times=7),), 0.7610678415),
        (2, (Riffle(times=3), Riffle(times=4)), 0.8074134428),
        (2, (Riffle(times=10), Cut()), 0.5405206580),
        (4, (Uniform(), Cut(cards=3)), 0.5),
        (4, (), 1),
    ],
)
def test_exact_and_simulated_chances(piles, steps, chance):
    game = HighLow(piles=piles)
    assert game.exact_laws(52, steps)["won"] == pytest.approx((1 - chance, chance), abs=1e-10)
    assert fits(
        histograms(Simulation(Setting(game, steps, usual_deck(52)), 0), 10**6)["won"],
        (1 - chance, chance),
    )


@pytest.mark.parametrize("piles", [2, 4])
def test_a_cut_alone_has_its_exact_chance(piles):
    game, steps = HighLow(piles=piles), (Cut(),)
    counts = histograms(Simulation(Setting(game, steps, usual_deck(8)), 0), 10**5)["won"]
    assert fits(counts, game.exact_laws(8, steps)["won"])


@pytest.mark.parametrize(
    "steps",
    [
        (Cut(), Riffle(times=7)),
        (Riffle(times=7), Cut(), Cut()),
        (Riffle(times=7), Cut(kind="uniform")),
        (Riffle(times=7), Cut(cards=26)),
        (Riffle(times=7, bias=0.4),),
        (Riffle(times=7), Strip()),
    ],
)
def test_unusual_procedures_have_no_exact_value(steps):
    assert HighLow().exact_laws(52, steps) == {}


def test_a_deck_that_does_not_divide_into_piles():
    HighLow(piles=2).check(50, ())
    with pytest.raises(
        ValueError, match="4 piles needs a deck size that is a multiple of 4, not 50"
    ):
        HighLow().check(50, ())


def test_card_names_follow_a_new_deck():
    names = [usual_deck(52).named([card]) for card in (0, 12, 13, 25, 26, 38, 39, 42, 51)]
    assert names == ["AH", "KH", "AC", "KC", "KD", "AD", "KS", "10S", "AS"]
    assert usual_deck(56).named([13]) == "14H"


def test_the_story_of_a_game():
    assert Simulation(Setting(HighLow(), (Cut(cards=1),), usual_deck(8)), 0).replay(0) == [
        "Deck by number: 2 3 4 5 6 7 8 1",
        "Deck by rank and suit: 2H AC 2C 2D AD 2S AS AH",
        "  2C goes to clubs (complete)",
        "  AD goes to diamonds (1)",
        "  AS goes to spades (1)",
        "  AH goes to hearts (1)",
        "After pass 1: hearts 1, clubs 2, diamonds 1, spades 1",
        "  2H goes to hearts (complete)",
        "Pass 2 ends the game: hearts 2, clubs 2, diamonds 1, spades 1",
        "The high side is complete first: the player wins.",
        "Counted: won = 1, passes = 2",
    ]
