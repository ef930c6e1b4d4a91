"""Every observable at the ends of its range, on both sides of the edge of each integer type."""

from types import SimpleNamespace

import numpy as np
import pytest

from pipeline import Decks
from pipeline.components.cards import usual_deck
from pipeline.games import GAMES
from pipeline.kernels.blocks import BLOCK
from pipeline.shuffles import SHUFFLES
from pipeline.simulation.setting import Setting
from pipeline.simulation.simulation import Simulation
from tests.exact.sampling import histograms

UNTOUCHED, REVERSED = (), (SHUFFLES["overhand"](p=1),)
SIZES = [63, 64, 65, 126, 127, 128, 129, 255, 256, 257, 4096]


def outcome(game, steps=(), deck_size=52, **parameters):
    """The value of each observable, in a game that leaves nothing to chance."""
    simulation = Simulation(Setting(GAMES[game](**parameters), steps, usual_deck(deck_size)), 0)
    values = {}
    for name, counts in histograms(simulation, 64).items():
        rows = counts.reshape(-1, simulation.setting.rules.observables[name].width)
        assert (rows.max(axis=1) == 64).all()
        found = (rows.argmax(axis=1) + simulation.setting.rules.observables[name].low).tolist()
        values[name] = found if len(found) > 1 else found[0]
    return values


@pytest.mark.parametrize("n", SIZES)
def test_mixing(n):
    assert list(outcome("mixing", UNTOUCHED, n).values()) == [1, n, n - 1, 1, 1, 0, n]
    assert list(outcome("mixing", REVERSED, n).values()) == [n, n % 2, 0, 1, n, 0, 1]
    if n % 2 == 0:
        assert outcome("mixing", (SHUFFLES["faro"](),), n)["colour_changes"] == n - 1
    if n < 300:
        assert outcome("mixing", REVERSED, n, positions=True)["position"] == list(range(n, 0, -1))


@pytest.mark.parametrize("n", SIZES)
def test_match_and_guess(n):
    assert outcome("match", UNTOUCHED, n) == outcome("match", REVERSED, n) == {"matches": n}
    assert outcome("match", REVERSED, n, dealer=()) == {"matches": n % 2}
    for strategy in ("riffle", "shelf"):
        assert outcome("guess", UNTOUCHED, n, strategy=strategy) == {"correct": n}
    assert outcome("guess", REVERSED, n) == {"correct": 1}


@pytest.mark.parametrize("n", [12, 16, 20, 24, 64, 128, 252, 256, 260, 360, 364, 512, 4096])
@pytest.mark.parametrize("piles", [2, 4])
def test_high_low(n, piles):
    assert outcome("high_low", UNTOUCHED, n, piles=piles) == {"won": 1, "passes": 1}
    assert outcome("high_low", REVERSED, n, piles=piles) == {"won": 0, "passes": 1}
    # With the top half reversed, every pile gains one card a pass, and the high side's lie first.
    top_reversed = np.r_[np.arange(n // 2)[::-1], n // 2 : n][:, None].repeat(BLOCK, axis=1)
    batch = SimpleNamespace(deck_size=n, shuffled=lambda: Decks(cards=top_reversed))
    slowest = GAMES["high_low"](piles=piles).play(batch)
    assert (set(slowest["won"]), set(slowest["passes"])) == ({True}, {n // piles})


@pytest.mark.parametrize("rounds", [127, 128, 129, 10_000])
def test_rounds(rounds):
    won, lost = {"margin": rounds, "rounds_won": rounds}, {"margin": -rounds, "rounds_won": 0}
    assert outcome("ace_two_three", rounds=rounds) == won
    for game in ("dice", "packets"):
        assert outcome(game, player=[2], opponent=[1], rounds=rounds) == won
        assert outcome(game, player=[1], opponent=[2], rounds=rounds) == lost


@pytest.mark.parametrize("game", ["dice", "packets"])
@pytest.mark.parametrize(("face", "copies"), [(127, 1), (128, 1), (64, 2), (2**14, 2), (2**29, 4)])
def test_totals(game, face, copies):
    for player, opponent in ((face, face - 1), (face, -face), (1 - face, -face)):
        assert outcome(game, player=[player], opponent=[opponent], copies=copies)["margin"] == 1
