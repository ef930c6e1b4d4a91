import numpy as np
import pytest

from pipeline.components.simulation import Simulation
from pipeline.games.mixing import Mixing
from pipeline.shuffles import SHUFFLES
from tests.exact.sampling import assert_exact_hooks_hold, assert_mean, histograms

MEANS = ["rising_sequences", "fixed_points", "neighbours", "colour_changes", "top_card_position"]


def mixing(*steps, deck_size=52, positions=False):
    return Simulation(Mixing(positions=positions), steps, deck_size, seed=4)


def distance(simulation, law):
    return abs(law - simulation.metrics["distance_at_least"].law).sum() / 2


@pytest.mark.parametrize("deck_size", [2, 7, 52, 64, 65, 127, 128, 300])
@pytest.mark.parametrize("shuffle", ["none", "riffle", "overhand", "uniform"])
def test_fast_and_literal_agree(deck_size, shuffle):
    simulation = mixing(SHUFFLES[shuffle](), deck_size=deck_size, positions=True)
    # A replay plays the trial both ways, and raises if they differ.
    decks = [simulation.replay(trial)[0].split()[1:] for trial in range(8)]
    placed = np.zeros((deck_size, deck_size))
    for deck in decks:
        placed[np.array(deck, int) - 1, range(deck_size)] += 1
    assert histograms(simulation, 8)["position"].tolist() == placed.ravel().tolist()


def test_the_story_of_a_known_deck():
    assert mixing(SHUFFLES["strip"](packets=3), deck_size=6).replay(0) == [
        "Deck: 5 6 3 4 1 2",
        "Rising sequences: 1 2 | 3 4 | 5 6",
        "Still in place: 3 4",
        "Still right after the card before: 6 4 2",
        "Colours (T from the top half, b from the bottom): bbTbTT",
        "Card 1 lies at position 5.",
        "Counted: rising_sequences = 3, fixed_points = 2, neighbours = 3, colour_changes = 3, "
        "top_card_position = 5",
    ]


@pytest.mark.parametrize(
    ("step", "deck_size", "known"),
    [
        (SHUFFLES["uniform"](), 52, MEANS),
        (SHUFFLES["uniform"](), 6, MEANS),
        (SHUFFLES["uniform"](), 7, MEANS),
        (SHUFFLES["riffle"](times=7), 52, MEANS[:2]),
        (SHUFFLES["a_shuffle"](packets=1000), 416, MEANS[:2]),
        (SHUFFLES["swaps"](times=20), 24, ["fixed_points"]),
        (SHUFFLES["overhand"](), 52, []),
    ],
)
def test_the_exact_laws(step, deck_size, known):
    assert assert_exact_hooks_hold(mixing(step, deck_size=deck_size), 1 << 17) == set(known)


def test_the_distance_after_seven_riffles():
    simulation = mixing(SHUFFLES["riffle"](times=7))
    law = simulation.game.exact_laws(52, simulation.shuffle)["rising_sequences"]
    assert distance(simulation, law) == pytest.approx(0.334061, abs=5e-7)


def test_colour_changes_after_a_shelf_machine():
    counts = histograms(mixing(SHUFFLES["shelf"](shelves=10)), 1 << 20)
    assert_mean(counts["colour_changes"], 0, 17.196, 0.003)


def test_a_strip_hides_the_distance_as_the_note_says():
    simulation = mixing(SHUFFLES["riffle"](times=5), SHUFFLES["strip"]())
    counts = histograms(simulation, 1 << 20)["rising_sequences"]
    seen = distance(simulation, counts / counts.sum())
    assert seen == pytest.approx(0.23, abs=0.007)
    note = simulation.metrics["distance_at_least"].note
    assert "lower bound" in note
    assert "at 0.924 and takes this to 0.23" in note
    assert list(simulation.metrics) == [*MEANS, "distance_at_least"]
