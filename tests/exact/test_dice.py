import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from pipeline.exact.dice import Odds, margin_distribution, round_odds, rounds_won_distribution
from pipeline.exact.tournaments import Tournament
from pipeline.util.errors import InputError


def odds(win, tie=0):
    return Odds(Fraction(win), Fraction(tie), 1 - Fraction(win) - Fraction(tie))


@pytest.mark.parametrize("copies", [1, 2, 3])
def test_a_round_by_enumeration(copies):
    player, opponent = [-2, 3, 3, 7], [0, 3, 5]
    signs = [
        np.sign(sum(throw[:copies]) - sum(throw[copies:]))
        for throw in itertools.product(*[player] * copies, *[opponent] * copies)
    ]
    expected = [Fraction(signs.count(sign), len(signs)) for sign in (1, 0, -1)]
    assert list(round_odds(player, opponent, copies)) == expected


def test_a_thousand_copies():
    heads = Fraction(math.comb(1000, 500), 2**1000)
    assert round_odds([1, 1, 7, 7], [4], 1000) == ((1 - heads) / 2, heads, (1 - heads) / 2)
    even = round_odds(range(1, 7), range(1, 7), 1000)
    assert even.win == even.lose
    assert float(even.tie) == pytest.approx((2 * math.pi * 2000 * 35 / 12) ** -0.5, rel=1e-3)


def test_too_many_totals_give_no_odds():
    sparse = [1000**k for k in range(40)]
    assert round_odds(sparse, [1], 6) is None
    with pytest.raises(InputError, match="too many different totals"):
        Tournament.between({"a": sparse, "b": [1]}, 6)


@pytest.mark.parametrize("rounds", range(1, 7))
def test_a_match_by_enumeration(rounds):
    chances = {1: 1 / 2, 0: 1 / 6, -1: 1 / 3}
    margins, won = np.zeros(2 * rounds + 1), np.zeros(rounds + 1)
    for results in itertools.product(chances, repeat=rounds):
        chance = np.prod([chances[result] for result in results])
        margins[sum(results) + rounds] += chance
        won[results.count(1)] += chance
    assert margin_distribution(odds("1/2", "1/6"), rounds) == pytest.approx(margins, abs=1e-14)
    assert rounds_won_distribution(odds("1/2", "1/6"), rounds) == pytest.approx(won, abs=1e-14)


@pytest.mark.parametrize(
    ("win", "ahead", "level"), [("7/12", 0.620231, 0.190505), ("5/9", 0.542650, 0.209383)]
)
def test_twelve_rounds(win, ahead, level):
    law = margin_distribution(odds(win), 12)
    assert (law[13:].sum(), law[12]) == pytest.approx((ahead, level), abs=5e-7)


def test_the_longest_match():
    margins = np.arange(-10_000, 10_001)
    assert margin_distribution(odds("17/36", "1/12"), 10_000) @ margins == pytest.approx(
        1e4 / 36, rel=1e-12
    )
    assert margin_distribution(odds(1), 10_000)[-1] == 1


def test_cycles_against_trying_every_ring():
    faces = np.random.default_rng(3).permuted(np.tile(np.arange(-6, 6), (7, 1)), axis=1)[:, :4]
    dice = {name: [*row, -sum(row)] for name, row in zip("abcdefg", faces.tolist(), strict=True)}
    tournament = Tournament.between(dice, 1)
    rings = [
        ring
        for length in range(3, 8)
        for ring in itertools.permutations(dice, length)
        if ring[0] == min(ring)
        and all(tournament.edge(*pair) > 0 for pair in itertools.pairwise(ring + ring[:1]))
    ]
    assert rings
    assert list(tournament.cycles()) == rings


def test_a_large_ranked_set_has_no_cycle():
    assert not list(Tournament.between({f"d{k}": [-k] for k in range(40)}, 1).cycles())


def test_equally_good_replies_are_all_given():
    tournament = Tournament.between({"a": [1, 4], "b": [5], "c": [6], "d": [2]}, 1)
    assert tournament.best_replies("a") == ["b", "c"]
    assert tournament.best_replies("a", "b") == ["c"]
