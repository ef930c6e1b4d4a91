import pickle

import numpy as np
import pytest

from pipeline.components.cards import usual_deck
from pipeline.components.shuffle import Shuffle
from pipeline.games import GAMES
from pipeline.games.high_low import HighLow
from pipeline.games.match import Match
from pipeline.games.nontransitive.dice import Dice
from pipeline.kernels.blocks import BLOCK
from pipeline.shuffles.cuts import Cut, Overhand
from pipeline.shuffles.fixed import Strip
from pipeline.shuffles.ideal import NoShuffle, Uniform
from pipeline.shuffles.riffles import AShuffle, Riffle
from pipeline.shuffles.swaps import Swaps
from pipeline.simulation.runners import batches as module
from pipeline.simulation.setting import Setting
from pipeline.simulation.simulation import Simulation
from tests.components.cases import CASES

IDLE = (
    NoShuffle(),
    Swaps(times=0),
    AShuffle(packets=1),
    Cut(cards=0),
    Cut(cards=52),
    Strip(packets=1),
    Overhand(p=0),
    Riffle(bias=1),
    Riffle(stick=1),
)


def cell(*steps, game=None, deck_size=52, seed=0):
    return Simulation(Setting(game or Match(), steps, usual_deck(deck_size)), seed)


@pytest.mark.parametrize(
    "spellings",
    [
        [
            cell(Riffle(times=7)),
            cell(*[Riffle()] * 7),
            cell(AShuffle(packets=128)),
            cell(AShuffle(packets=4, times=3), Riffle(bias=0.5)),
            cell(Riffle(times=7.0, stick=0.5)),
            cell(Riffle(times=3), *IDLE, Riffle(times=4)),
            cell(Riffle(times=7), game=Match(dealer=(AShuffle(packets=128), NoShuffle()))),
        ],
        [cell(Uniform()), cell(Uniform(times=3)), cell(Uniform(), Uniform())],
        [cell(Cut()), cell(Cut(kind="binomial")), cell(Cut(), game=Match(dealer=(Cut(times=1),)))],
        [cell(), cell(*IDLE), cell(game=Match(dealer=IDLE))],
        [
            cell(game=Dice(player="efron.a", opponent="efron.b")),
            cell(Cut(), game=Dice(player=[0, 4, 4, 0, 4, 4], opponent=[3] * 6), deck_size=9),
        ],
    ],
)
def test_spellings_of_one_cell_share_a_key(spellings):
    assert len({simulation.key for simulation in spellings}) == len(set(spellings)) == 1


def test_parameters_of_metrics_share_trials_but_not_metrics():
    plain, other = cell(Uniform()), cell(Uniform(), game=Match(lose_at=3, payout=5))
    assert plain.key == other.key
    assert plain != other


def test_all_that_is_simulated_is_in_the_key():
    cells = [
        cell(Riffle(), Cut()),
        cell(Cut(), Riffle()),
        cell(Riffle(times=2), Cut()),
        cell(Riffle(bias=0.4), Cut()),
        cell(Riffle(stick=0.4), Cut()),
        cell(Riffle(), Cut(), seed=1),
        cell(Riffle(), Cut(), seed=2**64 - 1),
        cell(Riffle(), Cut(), deck_size=48),
        cell(Riffle(), Cut(), game=Match(dealer=())),
        cell(Riffle(), Cut(), game=HighLow()),
        cell(Riffle(), Cut(), game=HighLow(piles=2)),
    ]
    assert len({simulation.key for simulation in cells}) == len(cells)


@pytest.mark.parametrize(("attribute", "value"), [("revision", 2), ("source_digest", "edited")])
def test_unpickling_takes_the_revisions_of_this_process(monkeypatch, attribute, value):
    simulation = cell(Uniform(), game=Match(dealer=(Cut(),)))
    sent = pickle.dumps(simulation)
    assert pickle.loads(sent) == simulation
    assert [component.name for component in simulation.setting.components] == [
        "match",
        "cut",
        "uniform",
    ]
    monkeypatch.setattr(Cut, attribute, value)
    assert pickle.loads(sent).key != simulation.key


def test_keys_of_a_plugins_parameters():
    class Odd(Shuffle):
        name = "odd"
        weights: dict[str, float | int] | set[str] | list[bool | int]

    def key(weights):
        return cell(Odd(weights=weights)).key

    assert key({"a": 7}) == key({"a": 7.0}) != key({"a": 7.5})
    assert key(set("abcdefgh")) == key(set("hgfedcba"))
    assert key([True]) != key([1])


@pytest.mark.parametrize("name", CASES)
def test_counts_do_not_depend_on_how_trials_are_split(name, monkeypatch):
    simulation, stop = CASES[name], 3 * BLOCK + 100
    whole = simulation.tally(0, stop).dense
    assert np.array_equal(
        simulation.tally(0, BLOCK).dense + simulation.tally(BLOCK, stop).dense, whole
    )
    monkeypatch.setattr(module, "_MOST_BLOCKS_IN_A_BATCH", 1)
    assert np.array_equal(simulation.tally(0, stop).dense, whole)


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize("trial", [0, 63, 1023, 10**12 + 5])
def test_a_replay_is_of_the_trial_that_was_counted(name, trial):
    simulation, start = CASES[name], trial // BLOCK * BLOCK
    added = simulation.tally(start, trial + 1).dense - simulation.tally(start, trial).dense
    counted = []
    for observable_name, observable in simulation.setting.rules.observables.items():
        counts, added = np.split(added, [observable.bins])
        values = counts.reshape(-1, observable.width).argmax(axis=1) + observable.low
        counted.append(f"{observable_name} = {' '.join(map(str, values))}")
    assert simulation.replay(trial)[-1] == f"Counted: {', '.join(counted)}"


def test_a_tally_starts_on_a_block():
    assert not cell().tally(BLOCK, BLOCK).dense.any()
    with pytest.raises(ValueError, match="start of a block"):
        cell().tally(5, 10)
