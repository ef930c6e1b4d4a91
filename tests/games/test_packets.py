"""The non-transitive games that are played with cards."""

import re
from fractions import Fraction

import numpy as np
import pytest

from pipeline.components.cards import usual_deck
from pipeline.games.nontransitive.ace_two_three import AceTwoThree
from pipeline.games.nontransitive.magic_square import MagicSquare
from pipeline.games.nontransitive.packets import Packets
from pipeline.shuffles import SHUFFLES
from pipeline.simulation.setting import Setting
from pipeline.simulation.simulation import Simulation
from tests.exact.sampling import assert_exact_hooks_hold, assert_mean, histograms

UNIFORM = (SHUFFLES["uniform"](),)
RIFFLE = (SHUFFLES["riffle"](),)
CUT_ONE = (SHUFFLES["cut"](cards=1),)

GAMES = [
    Packets(player="cards.green", opponent="cards.red"),
    Packets(player="cards.red", opponent="cards.green", copies=2, rounds=12),
    Packets(player=["K"], opponent=[10**9, -5, "A", 13], copies=3, rounds=3),
    Packets(player=list(range(100)), opponent=[60, 40, 50], copies=2, rounds=2),
    MagicSquare(),
    MagicSquare(gathers=1, rounds=12),
    MagicSquare(gathers=4, rounds=3),
    AceTwoThree(rounds=20),
    AceTwoThree(pick="random"),
    AceTwoThree(pick="random", rounds=35),
]


def simulation(game, steps=UNIFORM):
    return Simulation(Setting(game, steps, usual_deck(0)), seed=6)


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
@pytest.mark.parametrize("steps", [UNIFORM, RIFFLE + CUT_ONE], ids=["uniform", "poor"])
def test_the_literal_game_tells_the_trials_that_were_counted(game, steps):
    played = simulation(game, steps)
    # A replay plays the trial both ways, and raises if they differ.
    rounds = [
        [line for line in played.replay(trial) if line.startswith("Round ")] for trial in range(30)
    ]
    assert {len(told) for told in rounds} == {game.rounds}
    won = [sum(line.endswith("the player wins.") for line in told) for told in rounds]
    counted = histograms(played, 30)["rounds_won"]
    assert counted.tolist() == np.bincount(won, minlength=game.rounds + 1).tolist()


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
def test_uniform_mixing_follows_the_exact_laws(game):
    assert assert_exact_hooks_hold(simulation(game), 1 << 17) == {"margin", "rounds_won"}


@pytest.mark.parametrize(
    ("game", "win", "tie"),
    [
        (Packets(player="cards.green", opponent="cards.red"), "7/12", 0),
        (Packets(player="cards.red", opponent="cards.green", copies=2), "247/432", "1/54"),
        (MagicSquare(gathers=0), "5/9", 0),
        (MagicSquare(gathers=3), "5/9", 0),
        (AceTwoThree(pick="rule"), 1, 0),
        (AceTwoThree(pick="random"), "1/2", 0),
    ],
)
def test_the_odds_of_a_round(game, win, tie):
    assert game.odds(UNIFORM)[:2] == (Fraction(win), Fraction(tie))


def test_a_packet_is_mixed_as_it_lies_and_keeps_its_top_card():
    game = Packets(player=[1, "J", 5], opponent=[4, 6], rounds=4)
    story = "\n".join(simulation(game, CUT_ONE).replay(0))
    assert re.findall(r"(\d+) against (\d+)", story) == [
        ("11", "6"),
        ("5", "4"),
        ("1", "6"),
        ("11", "4"),
    ]


def test_a_poor_shuffle_favours_the_card_on_top():
    # One riffle leaves the top of two cards in place three times in four.
    counts = histograms(simulation(Packets(player=[9, 1], opponent=[5]), RIFFLE), 1 << 16)
    assert_mean(counts["rounds_won"], 0, 3 / 4)


def test_the_order_written_matters_only_under_a_poor_shuffle():
    games = [Packets(player=cards, opponent=[5]) for cards in ([9, 1], ["A", 9])]
    assert len({simulation(game).key for game in games}) == 1
    assert len({simulation(game, RIFFLE).key for game in games}) == 2


@pytest.mark.parametrize("gathers", range(5))
def test_every_redeal_gives_the_rows_or_the_columns_of_the_square(gathers):
    expected = ["159", "267", "348"] if gathers % 2 else ["168", "249", "357"]
    deals, taken = set(), set()
    for trial in range(100):
        story = simulation(MagicSquare(gathers=gathers)).replay(trial)
        piles = re.findall(r"\[(.*?)\]", story[gathers])[-3:]
        assert sorted("".join(sorted(pile.split())) for pile in piles) == expected
        deals.add(tuple(piles))
        taken.add(tuple(min(pile.split()) for pile in re.findall(r"\[(.*?)\]", story[gathers + 1])))
    assert taken == {("1", "2"), ("2", "3"), ("3", "1")}
    if gathers < 2:
        assert len(deals) == 6**gathers


@pytest.mark.parametrize(
    ("game", "step", "message"),
    [
        (MagicSquare(), SHUFFLES["faro"](), "piles of three cards.*even number of cards, not 3"),
        (MagicSquare(), SHUFFLES["strip"](), "cannot strip 3 cards into 4 packets"),
        (GAMES[2], SHUFFLES["swaps"](distinct=True), "the player's packet.*at least 2 cards"),
        (GAMES[3], SHUFFLES["cut"](cards=4), "the opponent's packet.*cannot cut 4 cards"),
    ],
)
def test_a_shuffle_that_does_not_fit_the_packets_is_named(game, step, message):
    with pytest.raises(ValueError, match=message):
        game.check(0, (step,))


def test_too_many_cards_are_refused():
    with pytest.raises(ValueError, match="8,400 cards in all, but the limit is 8,192"):
        Packets(player="cards.red", opponent="cards.blue", copies=700)


@pytest.mark.parametrize(
    "name",
    ["riffle", "cut", "swaps", "overhand", "top_to_random", "shelf", "naive_swap", "uniform"],
)
def test_packets_of_one_card_can_be_mixed(name):
    played = simulation(Packets(player=[2], opponent=[1], rounds=2), (SHUFFLES[name](),))
    assert histograms(played, 100)["rounds_won"].tolist() == [0, 0, 100]
