"""The strength of the best five of seven cards, by a few small tables.

Seven cards' codes add up to a key. It holds the counts of the low ranks and of the high ranks, each
in base 5, which index the strength of the hand if it is no flush, and a counter for each suit.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.components.cards import usual_deck
from pipeline.exact.tables import cached_tables

CATEGORIES = (
    *("high card", "pair", "two pair", "three of a kind", "straight", "flush"),
    *("full house", "four of a kind", "straight flush"),
)
CATEGORY_SHIFT = 20
"""A strength is its category, and below that four bits for each rank that breaks a tie."""


class Tables(NamedTuple):
    codes: NDArray[np.int64]
    """Each card's term of a key, by its number in a new pack."""
    low_places: NDArray[np.int32]
    high_places: NDArray[np.int32]
    strengths: NDArray[np.int32]
    flushes: NDArray[np.int32]
    """A flush's strength, by its suit's 13 bits: first for hearts and clubs, then the others."""


_LOW_RANKS, _HIGH_SHIFT, _SUIT_SHIFT = 7, 17, 32
_LOW_MASK, _HIGH_MASK = (1 << _HIGH_SHIFT) - 1, (1 << _SUIT_SHIFT - _HIGH_SHIFT) - 1


@functools.cache
def tables() -> Tables:
    stored: tuple[Any, ...] = cached_tables(_seven_card_tables)
    return Tables(*stored)


def strength(tables: Tables, key: int, bits: int) -> int:
    """Return the strength of seven cards, from their key and a bit for each. The greater wins."""
    # Adding 3 sets a suit counter's top bit only if the suit has five cards or more.
    suits = (key >> _SUIT_SHIFT) + 0x3333 & 0x8888
    if suits:
        suit = int(suits > 0x8) + int(suits > 0x80) + int(suits > 0x800)
        return int(tables.flushes[suit // 2 << 13 | bits >> 13 * suit & 0x1FFF])
    place = tables.low_places[key & _LOW_MASK] + tables.high_places[key >> _HIGH_SHIFT & _HIGH_MASK]
    return int(tables.strengths[place])


def strengths_of(keys: NDArray[np.int64], bits: NDArray[np.int64]) -> NDArray[Any]:
    """Return the `strength` of each of many hands."""
    _, low_places, high_places, strengths, flushes = tables()
    found = strengths[low_places[keys & _LOW_MASK] + high_places[keys >> _HIGH_SHIFT & _HIGH_MASK]]
    flush = np.flatnonzero((keys >> _SUIT_SHIFT) + 0x3333 & 0x8888)
    by_suit = [flushes[suit // 2 << 13 | bits[flush] >> 13 * suit & 0x1FFF] for suit in range(4)]
    found[flush] = np.max(by_suit, axis=0)
    return np.asarray(found)


def _code(rank: int) -> int:
    return int(5**rank if rank < _LOW_RANKS else 5 ** (rank - _LOW_RANKS) << _HIGH_SHIFT)


def _seven_card_tables() -> tuple[NDArray[Any], ...]:
    pack = usual_deck(52)
    ranks = ((pack.ranks - 2) % 13).tolist()
    codes = np.array(list(map(_code, ranks))) + (1 << _SUIT_SHIFT + 4 * pack.suits)
    low_places, high_places = np.zeros((2, 5**_LOW_RANKS), np.int32)
    strengths: list[int] = []
    for count in range(8):
        lows = list(_holdings(range(_LOW_RANKS), 7 - count))
        low_places[[sum(map(_code, low)) for low in lows]] = range(len(lows))
        for high in _holdings(range(_LOW_RANKS, 13), count):
            high_places[sum(map(_code, high)) >> _HIGH_SHIFT] = len(strengths)
            strengths += [_rank_strength(low + high) for low in lows]
    flushes = [
        _flush_strength([rank for place, rank in enumerate(suit) if bits >> place & 1])
        for suit in (ranks[:13], ranks[-13:])
        for bits in range(1 << 13)
    ]
    return (
        codes,
        low_places,
        high_places,
        np.array(strengths, np.int32),
        np.array(flushes, np.int32),
    )


def _holdings(ranks: range, cards: int) -> Iterable[tuple[int, ...]]:
    every = itertools.combinations_with_replacement(ranks, cards)
    return (each for each in every if all(each[at] != each[at + 4] for at in range(cards - 4)))


def _rank_strength(cards: Sequence[int]) -> int:
    held = Counter(cards)
    groups = sorted(held, key=lambda rank: (held[rank], rank), reverse=True)
    most, next_most = held[groups[0]], held[groups[1]]

    def ranked(category: str, sets: int, kickers: int) -> int:
        return _ranked(category, [*groups[:sets], *sorted(groups[sets:], reverse=True)[:kickers]])

    if most == 4:
        return ranked("four of a kind", 1, 1)
    if most == 3 and next_most >= 2:
        return ranked("full house", 2, 0)
    if top := _straight(groups):
        return _ranked("straight", [top])
    if most == 3:
        return ranked("three of a kind", 1, 2)
    if most == 2:
        return ranked("two pair", 2, 1) if next_most == 2 else ranked("pair", 1, 3)
    return ranked("high card", 0, 5)


def _flush_strength(ranks: Sequence[int]) -> int:
    if top := _straight(ranks):
        return _ranked("straight flush", [top])
    return _ranked("flush", sorted(ranks, reverse=True)[:5]) if len(ranks) >= 5 else 0


def _straight(ranks: Sequence[int]) -> int:
    """Return the top rank of the best straight, or 0. An ace also counts below the two."""
    bits = sum(2 << rank for rank in ranks) | (12 in ranks)
    runs = bits & bits >> 1 & bits >> 2 & bits >> 3 & bits >> 4
    return runs and runs.bit_length() + 2


def _ranked(category: str, ranks: Sequence[int]) -> int:
    digits = sum(rank << CATEGORY_SHIFT - 4 * place for place, rank in enumerate(ranks, 1))
    return CATEGORIES.index(category) << CATEGORY_SHIFT | digits
