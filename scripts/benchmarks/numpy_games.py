"""Every game in plain batched NumPy. Each gives its first observable for every trial.

`decks` are new ones, `array[trial, position]`. Games without a deck use only their number.
"""

import numpy as np
from numpy.random import Generator

from benchmarks.numpy_shuffles import Array, Shuffle


def _positions(decks: Array, rng: Generator) -> Array:
    """Of the cards after seven riffles."""
    rolls = rng.integers(128, size=decks.shape, dtype=np.uint8)
    return np.argsort(rolls, axis=1, kind="stable").astype(np.int16)


def _cards(decks: Array, position: Array) -> Array:
    cards = np.empty_like(position)
    np.put_along_axis(cards, position, decks, axis=1)
    return cards


def high_low(decks: Array, rng: Generator) -> Array:
    trials, n = decks.shape
    position = _positions(decks, rng) - rng.binomial(n, 0.5, (trials, 1)).astype(np.int16)
    suits = np.where(position < 0, position + n, position).reshape(trials, 4, -1)
    highs, lows = (
        ((side[:, :, 1:] < side[:, :, :-1]).sum(axis=2) * n + side[:, :, -1]).max(axis=1)
        for side in (suits[:, :2], suits[:, 2:, ::-1])
    )
    return np.asarray(highs < lows)


def match(decks: Array, rng: Generator) -> Array:
    return np.asarray((_positions(decks, rng) == _positions(decks, rng)).sum(axis=1))


def fixed_points(decks: Array, rng: Generator, shuffle: Shuffle) -> Array:
    return np.asarray((shuffle(decks, rng) == decks).sum(axis=1))


def mixing(decks: Array, rng: Generator) -> Array:
    position = _positions(decks, rng)
    cards, steps = _cards(decks, position), np.diff(position, axis=1)
    colours = cards < decks.shape[1] // 2
    for others in (cards == decks, steps == 1, colours[:, 1:] != colours[:, :-1]):
        np.bincount(others.sum(axis=1))
    np.bincount(position[:, 0])
    return np.asarray((steps < 0).sum(axis=1) + 1)


def guess_by_runs(decks: Array, rng: Generator) -> Array:
    """From the bottom up, runs of unseen cards only grow; their lengths are kept at their ends."""
    trials, n = decks.shape
    lengths, offsets = np.zeros(trials * (n + 2), np.int16), np.arange(trials) * (n + 2) + 1
    best, right = np.zeros((2, trials), np.int64)
    for card in _cards(decks, _positions(decks, rng)).T[::-1]:
        at = offsets + card
        before, after = lengths[at - 1], lengths[at + 1]
        lengths[at - before] = lengths[at + after] = length = before + after + 1
        rank = length * np.int64(n) - (card - before)
        right += (rank > best) & (before == 0)
        best = np.maximum(best, rank)
    return np.asarray(right)


def guess_by_direction(decks: Array, rng: Generator) -> Array:
    """The unseen cards, from 1, form a linked list."""
    trials, n = decks.shape
    lower, higher = (np.tile(np.arange(n + 2, dtype=np.int16) + step, trials) for step in (-1, 1))
    offsets, right = np.arange(trials) * (n + 2), np.zeros(trials, np.int64)
    guess, last = np.ones(trials, np.int16), np.zeros(trials, np.int16)
    for card in _cards(decks, _positions(decks, rng)).T + 1:
        below, above = lower[offsets + card], higher[offsets + card]
        higher[offsets + below], lower[offsets + above] = above, below
        right += card == guess
        guess, last = np.where((card > last) & (above <= n) | (below == 0), above, below), card
    return right


def _margin(player: Array, opponent: Array) -> Array:
    return np.asarray(np.sign(player - opponent).sum(axis=0))


def _top_cards(packets: Array, rng: Generator, rounds: int) -> Array:
    return np.array(
        [rng.permuted(packets, axis=1, out=packets)[:, 0].copy() for _ in range(rounds)]
    )


def dice(decks: Array, rng: Generator, rounds: int) -> Array:
    faces = np.array([[2, 2, 2, 5, 5, 5], [1, 4, 4, 4, 4, 4]], np.int8)
    return _margin(*(rng.choice(die, (rounds, len(decks))) for die in faces))


def packets(decks: Array, rng: Generator, rounds: int) -> Array:
    cards = np.array([[4, 4, 5, 10, 10, 11], [2, 8, 8, 8, 9, 9]], np.int8)
    return _margin(*(_top_cards(np.tile(side, (len(decks), 1)), rng, rounds) for side in cards))


def magic_square(decks: Array, rng: Generator, gathers: int, rounds: int) -> Array:
    rows = np.arange(len(decks))
    stacks = np.tile(np.array([2, 7, 6, 9, 5, 1, 4, 3, 8], np.int8), (len(decks), 1))
    piles = stacks.reshape(-1, 3, 3)[:, ::-1].swapaxes(1, 2)
    for _ in range(gathers):
        order = rng.permuted(np.tile(np.arange(3), (len(decks), 1)), axis=1)
        piles = piles[rows[:, None], order][:, ::-1].swapaxes(1, 2)
    theirs = piles[rows, rng.integers(3, size=len(decks))]
    ours = piles[rows, (piles.min(axis=2) == theirs.min(axis=1)[:, None] % 3 + 1).argmax(axis=1)]
    return _margin(_top_cards(ours, rng, rounds), _top_cards(theirs, rng, rounds))


def ace_two_three(decks: Array, rng: Generator, rounds: int) -> Array:
    theirs = rng.integers(3, size=(rounds, len(decks)), dtype=np.int8)
    ours = (theirs + rng.integers(1, 3, theirs.shape, np.int8)) % 3
    return np.asarray(2 * (ours == (theirs + 1) % 3).sum(axis=0) - rounds)
