import numpy as np
import pytest
from pydantic import ValidationError

from pipeline.components.cards import usual_deck
from pipeline.games.nontransitive.dice import Dice
from pipeline.simulation.setting import Setting
from pipeline.simulation.simulation import Simulation
from tests.components.playing import fits, histograms

GAMES = [
    Dice(player="rowett.green", opponent="rowett.red", rounds=12),
    Dice(player="cards.red", opponent="cards.green", copies=2, rounds=19),
    Dice(player="miwin.iii", opponent="miwin.iv", rounds=130),
    Dice(player=[-3, 0, 100, -100], opponent=[1], copies=35, rounds=2),
    Dice(player=[1, 2, 3, 4], opponent=[0, 1, 4, 5], copies=3),
    Dice(player=list(range(200)), opponent=[10**9, -(10**9)], copies=3),
]


@pytest.mark.parametrize("game", GAMES)
def test_the_fast_game_is_the_literal_one(game):
    simulation, margins = Simulation(Setting(game, (), usual_deck(0)), 0), []
    for trial in range(10):
        rounds = [line.split() for line in simulation.replay(trial) if line.startswith("Round ")]
        assert len(rounds) == game.rounds
        margins.append(sum(np.sign(int(words[2]) - int(words[4][:-1])) for words in rounds))
    expected = np.bincount(np.add(margins, game.rounds), minlength=2 * game.rounds + 1)
    assert np.array_equal(histograms(simulation, 10)["margin"], expected)


@pytest.mark.parametrize("game", GAMES)
def test_counts_follow_the_exact_laws(game):
    laws = game.exact_laws(0, ())
    for name, counts in histograms(
        Simulation(Setting(game, (), usual_deck(0)), 0), 200_000
    ).items():
        assert fits(counts, laws[name])


def test_a_dozen_rounds_at_seven_twelfths():
    law = GAMES[0].exact_laws(0, ())["margin"]
    assert (law[13:].sum(), law[12]) == pytest.approx((0.620231, 0.190505), abs=1e-6)


def test_names_and_court_cards_become_faces():
    game = Dice(player="Cards.Green", opponent=["a", "J", "Q", "K", 7])
    assert (game.player, game.opponent) == ((4, 4, 5, 10, 10, 11), (1, 11, 12, 13, 7))


@pytest.mark.parametrize(
    ("die", "message"),
    [
        ("rowett.gren", "unknown die 'rowett.gren'. Did you mean 'rowett.green'"),
        ("efron", "Choose from: efron.a, efron.b, efron.c, efron.d."),
        ([], "a die is a name such as"),
        (6, "a die is a name such as"),
        ([True], "a face is a whole number or one of A, J, Q, K, not True"),
        (["X"], "a face is a whole number or one of A, J, Q, K, not 'X'"),
        ([1.5], "fractional part"),
        ([10**10], "less than or equal to 1000000000"),
    ],
)
def test_bad_dice(die, message):
    with pytest.raises(ValidationError, match=message):
        Dice(player=die, opponent=[1])
