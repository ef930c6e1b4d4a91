"""The chance of winning High/Low solitaire after an a-shuffle and, optionally, a binomial cut.

An a-shuffle makes all orders with the same number of rising sequences equally likely, so the
chance of a win given that number serves every number of packets.

For four piles, give each card an independent uniform place in [0, 1]; a binomial cut is then a cut
at 1/2. Call it a descent when a card lies above the one before it. A pile is complete at (lap,
place of its king), where the lap is its descents, plus one if its ace lies above the cut.

Fix the lap and the place t at which the last of the four piles is complete. The density of each
card's place in turn is a polynomial on each piece of [0, 1] between t and the cut. In the Bernstein
basis every term is positive, so even a chance of 1/n! keeps its digits. The result has degree
below n in t, which a Gauss rule of n/2 points integrates exactly.

A density is an array [..., piece, coefficient]. Between suits it is [last lap, descents, ...].
Matrix products are stacks of small ones: a large one would start BLAS threads, which make this ten
times slower while workers keep the cores busy.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pipeline.exact import rising_sequences
from pipeline.exact.distributions import CACHE_SIZE, Floats, as_distribution, binomial_distribution
from pipeline.exact.tables import cached_tables

MAX_FOUR_PILE_DECK = 104


def outcome_distribution(deck_size: int, *, piles: int, packets: int, cut: bool) -> Floats | None:
    """Return the chances of a loss and a win; None for four piles past `MAX_FOUR_PILE_DECK`."""
    if piles == 2:
        wins = _two_pile_wins(deck_size, cut)
    elif deck_size <= MAX_FOUR_PILE_DECK:
        (wins,) = cached_tables(four_pile_wins, deck_size, cut)
    else:
        return None
    # Numbering the cards from the other end exchanges the sides, so a rare loss keeps its digits.
    chances = rising_sequences.a_shuffle_distribution(deck_size, packets)
    return as_distribution(np.array([wins[::-1] @ chances, wins @ chances]))


@functools.lru_cache(CACHE_SIZE)
def _two_pile_wins(n: int, cut: bool) -> Floats:
    """Return the chance of a win with two piles, given r = 1..n rising sequences.

    With no cut the player wins when r <= n/2. A cut that moves card 1 to the bottom adds one to
    that count, and one that moves card n takes one off, so it can only turn r = n/2 and n/2 + 1.
    In a uniform deck, either happens with chance E[u(1 + Binomial(n-1, 1/2))] / 2, where u is the
    distribution of r: that is the two-scale relation of the B-spline whose values u are.
    """
    half = n // 2
    wins = np.repeat([1.0, 0.0], half)
    if cut:
        uniform = rising_sequences.uniform_distribution(n)
        turned = binomial_distribution(n - 1, 0.5) @ uniform / 2 / uniform[half]
        wins[half - 1 : half + 1] = 1 - turned, turned
    return wins


def four_pile_wins(n: int, cut: bool) -> tuple[Floats]:
    """Return the chance of a win with four piles, given 1..n rising sequences."""
    nodes, weights = np.polynomial.legendre.leggauss(n // 2)
    spans = 2 if cut else 1
    losses = np.zeros(n)
    for span in range(spans):
        for node, weight in zip((span + (nodes + 1) / 2) / spans, weights, strict=True):
            losses += weight * _highs_finish_last(n // 4, _Pieces.around(node, cut))
    wins = losses[::-1]  # Numbering the cards from the other end exchanges highs and lows.
    return (wins / (wins + losses),)


@dataclass(frozen=True)
class _Pieces:
    """[0, 1] split at t and at the cut: each piece's length, and its side of both points."""

    lengths: Floats
    above_t: NDArray[np.bool_]
    above_cut: NDArray[np.bool_]

    @classmethod
    def around(cls, t: float, cut: bool) -> "_Pieces":
        ends = np.sort([t, 0.5, 1.0] if cut else [t, 1.0])
        return cls(np.diff(ends, prepend=0.0), ends <= t, (ends <= 0.5) & cut)


def _highs_finish_last(ranks: int, pieces: _Pieces) -> Floats:
    """Return the density of a high suit finishing last and at t, by the deck's descents."""
    first, second = _suit(ranks, 1, pieces), _suit(ranks, ranks + 1, pieces)
    anywhere = np.ones((ranks + 1, 1, len(pieces.lengths), 1))
    after_early = _next_card(_early(anywhere, first, pieces), pieces)
    after_last = _after_last(anywhere, first, pieces)

    # The low suits, read from card n back, are a half just like the high ones with neither last.
    lows = _early(after_early, second, pieces)
    following = _next_card(_early(after_last, second, pieces), pieces)
    following += _after_last(after_early, second, pieces)
    products = following @ _bernstein_products(2 * ranks) * pieces.lengths[:, None]
    joint = (products.transpose(0, 2, 1, 3) @ lows.transpose(0, 2, 3, 1)).sum(axis=(0, 1))
    # Read back, the lows' descents are the deck's ascents: the total is 2 ranks - 1 + row - column.
    return np.array([joint.trace(2 * ranks - 1 - descents) for descents in range(4 * ranks)])


def _suit(ranks: int, coefficients: int, pieces: _Pieces) -> Floats:
    """Return what each ace coefficient adds to its king's density, [lap, piece, coefficient]."""
    count = len(pieces.lengths)
    basis = np.eye(count * coefficients).reshape(count, coefficients, 1, count, coefficients)
    laps = np.stack([~pieces.above_cut, pieces.above_cut], axis=1)
    density: Floats = basis * laps[:, None, :, None, None]
    for _ in range(ranks - 1):
        density = _next_card(density, pieces)
    return density.reshape(-1, *density.shape[2:])


def _early(aces: Floats, suit: Floats, pieces: _Pieces) -> Floats:
    """Return the density of the suit's king, when its pile is complete before (last lap, t)."""
    aces = _discount_cut(aces, pieces)
    laps, descents = aces.shape[:2]
    density = np.zeros((laps, len(pieces.lengths), descents + laps - 1, suit.shape[-1]))
    for lap in range(suit.shape[1]):
        kings = aces[lap:, None] @ suit[:, lap].swapaxes(0, 1)
        kings[0, ~pieces.above_t] = 0.0
        density[lap:, :, lap : lap + descents] += kings
    return density.swapaxes(1, 2)


def _after_last(aces: Floats, suit: Floats, pieces: _Pieces) -> Floats:
    """Return the density of the card after a king that completes its pile at (last lap, t)."""
    aces = _discount_cut(aces, pieces)
    laps, descents = aces.shape[:2]
    king_at_t = suit[..., pieces.above_t.sum() - 1, -1]
    density = np.zeros((laps, descents + laps - 1, 1, 1))
    for lap in range(suit.shape[1]):
        density[lap, lap : lap + descents, 0, 0] = aces[lap] @ king_at_t[:, lap]
    above_t = np.outer(pieces.above_t, np.ones(suit.shape[-1] + 1))
    return _add_descent(density * (1 - above_t), density * above_t)


def _discount_cut(aces: Floats, pieces: _Pieces) -> Floats:
    """Shift the aces' descents so that a pile's lap, which counts the cut too, can be added.

    Aces below the cut get one more. The excess, one a suit, cancels between highs and lows.
    """
    above_cut = aces * pieces.above_cut[:, None]
    discounted = _add_descent(above_cut, aces - above_cut)
    return discounted.reshape(*discounted.shape[:2], -1)


def _next_card(density: Floats, pieces: _Pieces) -> Floats:
    """Return the density of the next card: below this one, or above it with one more descent."""
    mass = density * (pieces.lengths[:, None] / density.shape[-1])
    return _add_descent(_integral(mass), _integral(mass[..., ::-1, ::-1])[..., ::-1, ::-1])


def _integral(mass: Floats) -> Floats:
    """Return the Bernstein coefficients of the integral from 0, which are running sums."""
    sums = np.zeros((*mass.shape[:-1], mass.shape[-1] + 1))
    sums[..., 1:] = mass
    return sums.reshape(*mass.shape[:-2], -1).cumsum(axis=-1).reshape(sums.shape)


def _add_descent(without: Floats, with_one: Floats) -> Floats:
    *outer, descents, count, coefficients = without.shape
    density = np.zeros((*outer, descents + 1, count, coefficients))
    density[..., :-1, :, :] = without
    density[..., 1:, :, :] += with_one
    return density


@functools.cache
def _bernstein_products(n: int) -> Floats:
    """Integrate over [0, 1] each basis polynomial of degree n times each of degree n - 1."""
    return np.array(
        [
            [
                math.comb(n, i) * math.comb(n - 1, j) / (2 * n * math.comb(2 * n - 1, i + j))
                for j in range(n)
            ]
            for i in range(n + 1)
        ]
    )
