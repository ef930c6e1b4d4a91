"""Reads hold'em cards, hands and ranges, such as AhKh and `QQ+ AK`."""

import functools
import itertools
import re
from collections.abc import Iterator

from pipeline.components.cards import card_named, usual_deck
from pipeline.util.names import shortened

RANDOM = "random"

Holding = tuple[int, int]
"""Two cards by their numbers in a new pack, the lower first."""

_ORDER = "23456789TJQKA"
_CARD = r"[2-9TJQKA][HCDS♥♣♦♠♡♧♢♤]"
_CLASS = r"([2-9TJQKA])([2-9TJQKA])([SO]?)"
_SPAN = re.compile(rf"{_CLASS}(?:(\+)|-{_CLASS})?")
_EXAMPLES = "Write two cards such as AhKh, random, or a range such as QQ+ AKs A5s-A2s"


def cards_in(text: str) -> tuple[int, ...]:
    """Parse cards that are written one after another, as in `Ah 7d 10c`, into their numbers."""
    packed = "".join(_words(text))
    if not re.fullmatch(f"(?:{_CARD})*", packed):
        raise ValueError(f"{shortened(text)!r} is not cards. Write them like Ah 7d Tc")
    cards = tuple(map(_number, re.findall(_CARD, packed)))
    if twice := [card for card in cards if cards.count(card) > 1]:
        raise ValueError(f"the card {names_of(twice[0])} is dealt twice")
    return cards


def names_of(*cards: int) -> str:
    return usual_deck(52).named(cards)


@functools.lru_cache(256)
def holdings_in(text: str) -> tuple[Holding, ...]:
    """Parse a hand or a range into its sorted holdings. `random` gives none."""
    words = _words(text)
    if words == [RANDOM.upper()]:
        return ()
    if len(words) == 2 and all(re.fullmatch(_CARD, word) for word in words):
        words = ["".join(words)]
    if not words:
        raise ValueError(f"a hand cannot be empty. {_EXAMPLES}")
    return tuple(sorted({(min(each), max(each)) for word in words for each in _holdings(word)}))


def canonical_range(text: str) -> str:
    """Return a hand or a range in canonical form: all its holdings, written out."""
    return " ".join(names_of(*each).replace(" ", "") for each in holdings_in(text)) or RANDOM


def _words(text: str) -> list[str]:
    plain = text.upper().replace("10", "T").replace("\N{EN DASH}", "-").replace("\ufe0f", "")
    return re.sub(r"\s*-\s*", "-", plain).replace(",", " ").split()


def _number(name: str) -> int:
    return usual_deck(52).faces.index(card_named(name))


def _holdings(word: str) -> Iterator[tuple[int, ...]]:
    if re.fullmatch(_CARD * 2, word):
        yield cards_in(word)
        return
    for high, low, suits in _classes(word):
        for first, second in itertools.product("HCDS", repeat=2):
            is_suited = first == second
            if suits != ("O" if is_suited else "S") and not (is_suited and high == low):
                yield _number(_ORDER[high] + first), _number(_ORDER[low] + second)


def _classes(word: str) -> list[tuple[int, int, str]]:
    """Expand a word such as `A2s+` into (higher rank, lower rank, S or O or nothing)."""
    if not (span := _SPAN.fullmatch(word)):
        raise ValueError(f"{shortened(word)!r} is no hand. {_EXAMPLES}")
    (low, high), suits = sorted(map(_ORDER.index, span.group(1, 2))), span[3]
    if high == low and suits:
        raise ValueError(f"the pair {word} cannot be suited or offsuit")
    if span[5]:
        last_low, last_high = sorted(map(_ORDER.index, span.group(5, 6)))
    elif span[4]:
        last_high, last_low = (12, 12) if high == low else (high, high - 1)
    else:
        last_high, last_low = high, low
    lows = range(min(low, last_low), max(low, last_low) + 1)
    if span[7] in (None, suits):
        if high - low == last_high - last_low:
            return [(each + high - low, each, suits) for each in lows]
        if high == last_high and high not in lows:
            return [(high, each, suits) for each in lows]
    raise ValueError(f"the ends of {word} must be alike, as in 22-55, A2s-A5s or 65s-T9s")
