"""Laws of small decks, found by trying every roll. Cards and positions count from 0."""

import itertools
import math
from collections import Counter

import numpy as np


def uniform(n):
    return dict.fromkeys(itertools.permutations(range(n)), 1 / math.factorial(n))


def a_shuffled(n, packets):
    decks = Counter()
    for rolls in itertools.product(range(packets), repeat=n):
        positions = sorted(range(n), key=rolls.__getitem__)
        decks[tuple(positions.index(place) for place in range(n))] += packets**-n
    return decks


def cut(decks):
    after = Counter()
    for deck, chance in decks.items():
        n = len(deck)
        for cards in range(n + 1):
            after[deck[cards:] + deck[:cards]] += chance * math.comb(n, cards) / 2**n
    return after


def swapped(decks, distinct):
    n = len(next(iter(decks)))
    pairs = [(i, j) for i in range(n) for j in range(n) if i != j or not distinct]
    after = Counter()
    for deck, chance in decks.items():
        for i, j in pairs:
            cards = list(deck)
            cards[i], cards[j] = cards[j], cards[i]
            after[tuple(cards)] += chance / len(pairs)
    return after


def law_of(observe, decks, low, high):
    law = np.zeros(high - low + 1)
    for deck, chance in decks.items():
        law[observe(deck) - low] += chance
    return law


def fixed_points(deck):
    return sum(card == place for place, card in enumerate(deck))


def rising_sequences(deck):
    return 1 + sum(deck.index(card) < deck.index(card - 1) for card in range(1, len(deck)))
