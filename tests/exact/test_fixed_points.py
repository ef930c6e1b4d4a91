import math

import numpy as np
import pytest

from pipeline.exact import swaps as swaps_module
from pipeline.exact.fixed_points import (
    _distribution_from_moments,
    a_shuffle_distribution,
    swaps_distribution,
    uniform_distribution,
)
from tests.exact import enumeration


def enumerated(decks, n):
    return pytest.approx(enumeration.law_of(enumeration.fixed_points, decks, 0, n), abs=1e-13)


def mean_after_swaps(n, swaps, distinct):
    return 1 + (n - 1) * (1 - 2 / (n - distinct)) ** swaps


def test_the_values_for_52_cards():
    law = uniform_distribution(52)
    assert law[0] == pytest.approx(0.3678794412, abs=5e-11)
    assert 1 / law[0] - 1 == pytest.approx(1.7182818, abs=5e-8)
    assert 3 * law[0] - 1 == pytest.approx(0.1036383, abs=5e-8)
    assert law[:3].sum() == pytest.approx(0.9196986, abs=5e-8)
    assert a_shuffle_distribution(52, 2**7)[0] == pytest.approx(0.3664377, abs=5e-8)


@pytest.mark.parametrize("n", range(2, 7))
def test_small_decks_by_enumeration(n):
    assert uniform_distribution(n) == enumerated(enumeration.uniform(n), n)
    for packets in (1, 2, 3, 5):
        assert a_shuffle_distribution(n, packets) == enumerated(
            enumeration.a_shuffled(n, packets), n
        )


@pytest.mark.parametrize("n", [52, 1000, 4096])
def test_the_extremes_of_mixing(n):
    assert a_shuffle_distribution(n, 1).tolist() == [0] * n + [1]
    assert a_shuffle_distribution(n, 2**100_000).tolist() == uniform_distribution(n).tolist()
    for packets in (2, 49, 1000):
        mean = sum(packets**-j for j in range(n))
        assert a_shuffle_distribution(n, packets) @ np.arange(n + 1) == pytest.approx(
            mean, abs=1e-13
        )


@pytest.mark.parametrize("distinct", [False, True])
@pytest.mark.parametrize("n", range(2, 7))
def test_swaps_of_small_decks_by_enumeration(n, distinct):
    decks = {tuple(range(n)): 1.0}
    for swaps in range(14):
        assert swaps_distribution(n, swaps, distinct=distinct) == enumerated(decks, n)
        decks = enumeration.swapped(decks, distinct)


@pytest.mark.parametrize(
    ("swaps", "distinct", "win", "digits"),
    [
        (52, False, 0.0000627107, 10),
        (100, False, 0.12728586, 8),
        (200, False, 0.36058591, 8),
        (52, True, 0.0000896231, 10),
        (100, True, 0.13813288, 8),
        (200, True, 0.36163709, 8),
    ],
)
def test_wins_after_swaps_of_52_cards(swaps, distinct, win, digits):
    assert round(swaps_distribution(52, swaps, distinct=distinct)[0], digits) == win


def test_the_bet_first_pays_at_160_swaps():
    assert (
        next(k for k in range(500) if swaps_distribution(52, k, distinct=False)[0] > 1 / 3) == 160
    )


def test_few_swaps_leave_impossible_counts_at_zero_and_rare_ones_accurate():
    assert swaps_distribution(52, 25, distinct=True)[:2].tolist() == [0, 0]
    matchings = math.factorial(52) / 2**26 / math.comb(52, 2) ** 26
    assert swaps_distribution(52, 26, distinct=True)[0] == pytest.approx(
        matchings, rel=1e-13, abs=0
    )


@pytest.mark.parametrize("distinct", [False, True])
@pytest.mark.parametrize(("n", "first"), [(52, 0), (104, 170), (4096, 14_196)])
def test_the_mean_after_swaps(n, first, distinct):
    for swaps in [*range(first, first + 250), 200_000]:
        law = np.asarray(swaps_distribution(n, swaps, distinct=distinct))
        assert law.min() >= 0
        mean = mean_after_swaps(n, swaps, distinct)
        assert law @ np.arange(n + 1) == pytest.approx(mean, abs=1e-9)


def test_a_large_deck_has_no_law_until_it_is_well_mixed():
    assert swaps_distribution(104, 169, distinct=False) is None
    assert swaps_distribution(104, 0, distinct=False)[104] == 1


def test_the_first_moments_give_the_whole_sum_or_nothing(monkeypatch):
    whole = [swaps_distribution(52, swaps, distinct=True) for swaps in range(300)]
    monkeypatch.setattr(swaps_module, "MAX_WHOLE_DECK", 10)
    monkeypatch.setattr(swaps_module, "_MOMENTS_OF_LARGER_DECKS", 24)
    _, contents, terms = swaps_module.swap_tables(52)
    laws = [
        _distribution_from_moments(52, terms @ (contents / 1326) ** swaps) for swaps in range(300)
    ]
    assert laws[60] is None
    assert laws[150] is not None
    for law, expected in zip(laws, whole, strict=True):
        assert law is None or abs(law - expected).sum() < 1e-10
        assert law is None or (abs(law - expected) <= law.errors + 1e-11 * expected + 1e-70).all()
