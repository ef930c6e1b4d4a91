import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from pipeline.exact import mixing
from pipeline.exact.rising_sequences import a_shuffle_distribution, uniform_distribution
from pipeline.games import guess
from tests.exact import enumeration


def enumerated(*arguments):
    return pytest.approx(enumeration.law_of(*arguments), abs=1e-13)


def mean(law, low):
    return law @ np.arange(low, low + len(law))


@pytest.mark.parametrize("n", range(2, 8))
def test_small_uniform_decks_by_enumeration(n):
    def neighbours(deck):
        return sum(b == a + 1 for a, b in itertools.pairwise(deck))

    def colour_changes(deck):
        return sum((a < n // 2) != (b < n // 2) for a, b in itertools.pairwise(deck))

    def lowest_unseen_is_right(deck):
        return sum(card == min(deck[place:]) for place, card in enumerate(deck))

    decks = enumeration.uniform(n)
    assert uniform_distribution(n) == enumerated(enumeration.rising_sequences, decks, 1, n)
    assert mixing.neighbours_distribution(n) == enumerated(neighbours, decks, 0, n - 1)
    assert mixing.colour_changes_distribution(n) == enumerated(colour_changes, decks, 0, n - 1)
    assert guess.uniform_distribution(n) == enumerated(lowest_unseen_is_right, decks, 1, n)


@pytest.mark.parametrize("n", range(2, 7))
@pytest.mark.parametrize("packets", [1, 2, 3, 6])
def test_small_a_shuffled_decks_by_enumeration(n, packets):
    decks = enumeration.a_shuffled(n, packets)
    assert a_shuffle_distribution(n, packets) == enumerated(
        enumeration.rising_sequences, decks, 1, n
    )


def test_the_values_for_52_cards():
    distances = [
        abs(a_shuffle_distribution(52, 2**k) - uniform_distribution(52)).sum() / 2
        for k in range(5, 11)
    ]
    table = [0.923733, 0.613550, 0.334061, 0.167159, 0.085420, 0.042946]
    assert distances == pytest.approx(table, abs=5e-7)
    assert mean(a_shuffle_distribution(52, 2**7), 1) == pytest.approx(24.71037, abs=5e-6)
    assert mean(mixing.colour_changes_distribution(52), 0) == pytest.approx(26, abs=1e-12)
    assert mean(guess.uniform_distribution(52), 1) == pytest.approx(4.538044, abs=5e-7)
    assert guess.one_riffle_mean(52) == pytest.approx(31.169506, abs=5e-7)


@pytest.mark.parametrize("n", [1000, 4095, 4096])
def test_large_uniform_decks(n):
    deviations = np.arange(1, n + 1) - (n + 1) / 2
    assert uniform_distribution(n) @ deviations**2 == pytest.approx((n + 1) / 12, rel=1e-11)
    assert mean(mixing.neighbours_distribution(n), 0) == pytest.approx(1 - 1 / n, rel=1e-12)
    changes = 2 * (n // 2) * (n - n // 2) / n
    assert mean(mixing.colour_changes_distribution(n), 0) == pytest.approx(changes, rel=1e-12)
    harmonic = math.fsum(1 / k for k in range(1, n + 1))
    assert mean(guess.uniform_distribution(n), 1) == pytest.approx(harmonic, rel=1e-12)


@pytest.mark.parametrize("n", [52, 1000, 4096])
def test_the_extremes_of_mixing(n):
    assert a_shuffle_distribution(n, 1).tolist() == [1] + [0] * (n - 1)
    assert a_shuffle_distribution(n, 2)[:3] == pytest.approx(
        [(n + 1) / 2**n, 1, 0], rel=1e-9, abs=0
    )
    assert a_shuffle_distribution(n, 2**100_000).tolist() == uniform_distribution(n).tolist()


@pytest.mark.parametrize(("n", "packets"), [(1000, 256), (1000, 2**13), (4096, 300)])
def test_mean_rising_sequences_of_large_decks(n, packets):
    # Bayer and Diaconis give this closed form.
    expected = packets - Fraction((n + 1) * sum(r**n for r in range(packets)), packets**n)
    assert mean(a_shuffle_distribution(n, packets), 1) == pytest.approx(float(expected), abs=1e-9)


def test_shared_results_cannot_be_changed():
    with pytest.raises(ValueError, match="read-only"):
        uniform_distribution(5)[0] = 1
