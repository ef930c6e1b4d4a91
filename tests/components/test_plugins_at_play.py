"""Games and shuffles that are not built in: the forms they can take, and their faults."""

import inspect
import itertools
import random
import sys

import numpy as np
import pytest

from pipeline.components.cards import usual_deck
from pipeline.components.decks import Decks
from pipeline.components.game import Game
from pipeline.components.shuffle import Shuffle
from pipeline.games.match import Match
from pipeline.kernels.blocks import BLOCK
from pipeline.shuffles.cuts import Cut
from pipeline.shuffles.fixed import Faro
from pipeline.shuffles.ideal import Uniform
from pipeline.simulation.setting import Setting
from pipeline.simulation.simulation import Simulation
from pipeline.stats.metrics import Mean
from pipeline.stats.observables import Observable
from pipeline.util.errors import SimulationError
from tests.components.playing import fits

SEEDS = itertools.count()
GAP = Observable(-3, 3)
GAP_LAW = np.array([1, 2, 3, 4, 3, 2, 1]) / 16


def game(*steps, observable=GAP, **methods):
    """A simulation of four cards. Its seed is new, as a plug-in's digest would make its key."""
    declared = {
        "observables": lambda self, deck_size: {"gap": observable},
        "metrics": lambda self, deck_size: {"gap": Mean("gap")},
    }
    kind = type("Mine", (Game,), {"__module__": __name__, "name": "mine", **declared, **methods})
    return Simulation(Setting(kind(), steps or (Uniform(),), usual_deck(4)), next(SEEDS))


def step(times=1, **methods):
    return type("Step", (Shuffle,), {"__module__": __name__, "name": "step", **methods})(
        times=times
    )


def match_after(*steps):
    return Simulation(Setting(Match(dealer=()), steps, usual_deck(4)), next(SEEDS))


def two_tops(self, batch):
    return {"gap": batch.shuffled().cards[0] - batch.shuffled().cards[0]}


def two_tops_of_one(self, trial):
    return {"gap": trial.shuffled()[0] - trial.shuffled()[0]}


def rotate(self, decks, random):
    return Decks(position=(decks.position + random.integers(decks.deck_size)) % decks.deck_size)


def mix_one(self, deck, random):
    random.shuffle(deck)
    return deck


def sort(self, decks, random):
    return Decks(cards=np.sort(decks.cards, axis=0))


def sort_one(self, deck, random):
    return sorted(deck)


@pytest.mark.parametrize("shuffle", [Uniform(), step(shuffle=rotate), step(shuffle_one=mix_one)])
@pytest.mark.parametrize("form", [{"play": two_tops}, {"play_one": two_tops_of_one}])
def test_every_form_plays_the_same_law_however_it_is_split(form, shuffle):
    simulation = game(shuffle, **form)
    whole = simulation.tally(0, 4000).dense
    assert fits(whole, GAP_LAW)
    assert np.array_equal(
        simulation.tally(0, BLOCK).dense + simulation.tally(BLOCK, 4000).dense, whole
    )


@pytest.mark.parametrize("form", [{"play": two_tops}, {"play_one": two_tops_of_one}])
@pytest.mark.parametrize("trial", [0, 700, BLOCK + 3])
def test_a_silent_games_replay_lists_its_decks(form, trial):
    simulation = game(**form)
    first, second, counted = simulation.replay(trial)
    gap = int(first.split()[1]) - int(second.split()[1])
    assert counted == f"Counted: gap = {gap}"
    assert (simulation.tally(0, trial + 1).dense - simulation.tally(0, trial).dense)[gap + 3] == 1


def test_play_one_tells_the_story_of_play():
    def play(self, batch):
        return {"gap": batch.random.integers(4) * np.where(batch.random.chances(0.3), 1, -1)}

    def play_one(self, trial):
        gap = trial.random.randrange(4) * (1 if trial.random.random() < 0.3 else -1)
        trial.say(f"It is {gap}")
        return {"gap": gap}

    simulation = game(play=play, play_one=play_one)
    for trial in range(20):
        told, counted = simulation.replay(trial)
        assert told.split()[-1] == counted.split()[-1]


def test_a_story_that_differs_from_play_is_not_told():
    simulation = game(Cut(cards=1), play=two_tops, play_one=lambda self, trial: {"gap": 3})
    assert simulation.replay(0) == [
        "There is no story, because the game 'mine' gave gap = 3 from play_one, "
        "with the decks and draws of play.",
        "Deck: 2 3 4 1",
        "Deck: 2 3 4 1",
        "Counted: gap = 0",
    ]


def test_as_many_decks_as_each_trial_asks_for():
    def play_one(self, trial):
        redeals = 0
        while redeals < 3 and trial.shuffled()[0] < 2:
            redeals += 1
        return {"gap": -redeals}

    assert fits(game(play_one=play_one).tally(0, 5000).dense, [1 / 8, 1 / 8, 1 / 4, 1 / 2, 0, 0, 0])


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ((Cut(cards=1),), [9, 7, 7, 30]),
        ((Uniform(), step(shuffle=sort), Cut(cards=1)), [7, 9, 30, 7]),
        ((Uniform(), step(shuffle_one=sort_one), Cut(cards=1)), [7, 9, 30, 7]),
    ],
)
def test_any_cards_can_be_shuffled_as_they_lie(steps, expected):
    def play_one(self, trial):
        assert trial.shuffled([], steps) == []
        return {"gap": trial.shuffled([30, 9, 7, 7], steps) == expected}

    assert game(play_one=play_one).tally(0, 5).dense[3 + 1] == 5


def test_a_step_is_done_times_times():
    down_one = step(3, shuffle_one=lambda self, deck, random: deck[1:] + deck[:1])
    assert match_after(down_one).replay(0)[0] == "The player's deck: 4 1 2 3"


@pytest.mark.parametrize(
    "form",
    [
        {"play": lambda self, batch: {"gap": batch.shuffled().position[:2] - 3}},
        {"play_one": lambda self, trial: {"gap": [trial.shuffled().index(c) - 3 for c in (0, 1)]}},
    ],
)
def test_a_value_for_each_card(form):
    simulation = game(Cut(cards=1), observable=Observable(-3, 0, cards=2), **form)
    assert simulation.tally(0, 9).dense.tolist() == [0, 0, 0, 9, 9, 0, 0, 0]


def test_a_plugin_is_only_ever_handed_one_block():
    sizes = set()
    game(play=lambda self, batch: sizes.add(batch.size) or two_tops(self, batch)).tally(0, 50_000)
    assert sizes == {BLOCK}


def refusal(simulation, trials=100):
    with pytest.raises(SimulationError) as caught:
        simulation.tally(0, trials)
    return str(caught.value)


def divide(*_):
    return 1 // 0


def test_an_exception_comes_with_its_file_and_line():
    line = inspect.getsourcelines(divide)[1] + 1
    problem = f"raised ZeroDivisionError at test_plugins_at_play.py:{line}: integer division"
    for form in ("play", "play_one"):
        assert refusal(game(**{form: divide})).startswith(f"the game 'mine' {problem}")
    for form in ("shuffle", "shuffle_one"):
        simulation = game(step(**{form: divide}), play=two_tops)
        assert refusal(simulation).startswith(f"the shuffle 'step' {problem}")


def zeros(batch, dtype=int):
    return np.zeros(batch.size, dtype)


@pytest.mark.parametrize(
    ("play", "message"),
    [
        (zeros, "returned ndarray, not a dict of its observables ['gap']"),
        (lambda b: {"gaps": zeros(b)}, "returned ['gaps'], but its observables are ['gap']"),
        (lambda b: {"gap": zeros(b), "x": 0}, "returned ['gap', 'x'], but"),
        (lambda b: {"gap": 0}, "returned the shape () for 'gap', not (1024,): one value per trial"),
        (lambda b: {"gap": b.shuffled().cards}, "returned the shape (4, 1024) for 'gap'"),
        (lambda b: {"gap": [[1], [1, 2]]}, "rows of unequal lengths"),
        (lambda b: {"gap": zeros(b, float)}, "returned float64 (0.0) for 'gap', not integers"),
        (lambda b: {"gap": zeros(b) + 4}, "returned 4 for 'gap', outside its declared range of -3"),
        (lambda b: {"gap": zeros(b) - 4}, "returned -4 for 'gap', outside"),
        (lambda b: {"gap": zeros(b, np.uint64) - 1}, f"returned {2**64 - 1} for 'gap', outside"),
        (lambda b: b.shuffled(Decks.new(3, b.size), (Faro(),)), "even number of cards, not 3"),
        (lambda b: b.shuffled([1, 2]), "only Decks with a column for each trial"),
        (lambda b: b.shuffled().cards.sort(), "Change a .copy() of the decks' array instead"),
        (lambda b: sys.exit(3), "raised SystemExit"),
    ],
)
def test_faults_of_play(play, message):
    assert message in refusal(game(play=lambda self, batch: play(batch)))


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "returned NoneType, not a dict"),
        ({}, "returned [], but its observables are ['gap']"),
        ({"gap": 0.5}, "returned float64 (0.5) for 'gap', not integers"),
        ({"gap": None}, "(None) for 'gap', not integers"),
        ({"gap": [1, 2]}, "returned the shape (2,) for 'gap'"),
        ({"gap": 10**30}, f"returned {10**30} for 'gap', outside its declared range"),
    ],
)
def test_faults_of_play_one(result, message):
    assert message in refusal(game(play_one=lambda self, trial: result))


@pytest.mark.parametrize(
    ("form", "change", "message"),
    [
        ("shuffle", lambda decks: decks.cards, "returned ndarray, not Decks(cards=...)"),
        ("shuffle", lambda decks: Decks(cards=decks.cards[[0, 0, 2, 3]]), "lost cards: card 1 is"),
        ("shuffle", lambda decks: Decks(position=decks.cards + 1), "a position is 4, but they go"),
        ("shuffle", lambda decks: Decks(cards=decks.cards.T), "not the shape (1024, 4)"),
        ("shuffle", lambda decks: Decks(cards=decks.cards / 1), "must be integers, not float64"),
        ("shuffle", lambda decks: Decks(cards=decks.cards[:3]), "4 cards, but returned 1024 of 3"),
        ("shuffle_one", lambda deck: deck.reverse(), "returned None, not a list of cards"),
        ("shuffle_one", lambda deck: deck[1:], "lost cards: card 0 is missing"),
        ("shuffle_one", lambda deck: [*deck, 0], "was given 4 cards, but returned 5"),
    ],
)
def test_faults_of_a_shuffle(form, change, message):
    problem = refusal(match_after(step(**{form: lambda self, given, random: change(given)})))
    assert problem.startswith("the shuffle 'step' ")
    assert message in problem


CALLS = itertools.count()
OWN_DRAWS = {
    "numpy": lambda size: np.random.default_rng().integers(4, size=size),
    "random": lambda size: np.array([random.randrange(4) for _ in range(size)]),
    "fixed seed": lambda size: np.random.default_rng(42).integers(4, size=size),
    "state": lambda size: np.full(size, next(CALLS) % 4),
}


@pytest.mark.parametrize("own", OWN_DRAWS.values(), ids=OWN_DRAWS)
def test_randomness_of_its_own(own):
    def play(self, batch):
        return {"gap": batch.shuffled().cards[0] - own(batch.size)}

    def shuffle(self, decks, random):
        return Decks(position=(decks.position + own(decks.size)) % 4)

    for simulation, culprit in [
        (game(play=play), "the game 'mine'"),
        (game(Uniform(), step(shuffle=shuffle), play=two_tops), "the shuffle 'step'"),
    ]:
        problem = refusal(simulation)
        assert problem.startswith(culprit)
        assert "randomness of its own" in problem


def test_randomness_of_its_own_one_deck_at_a_time():
    playing = game(play_one=lambda self, trial: {"gap": random.randrange(4)})
    shuffling = match_after(step(shuffle_one=lambda self, deck, _: random.sample(deck, 4)))
    assert "randomness of its own" in refusal(playing)
    assert "randomness of its own" in refusal(shuffling)
    with pytest.raises(SimulationError, match="randomness of its own"):
        playing.replay(0)


def test_state_that_shows_only_later():
    calls = itertools.count()
    simulation = game(play=lambda self, batch: {"gap": zeros(batch) + (next(calls) > 10)})
    assert "keeps state between calls" in refusal(simulation, 20 * BLOCK)
