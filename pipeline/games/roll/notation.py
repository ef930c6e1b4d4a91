"""Reads dice notation, such as 4d6kh3+2."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.util.names import shortened

MAX_DICE = 1000
MAX_SPAN = 100_000
"""The limit on the greatest total less the least, before any die explodes."""

_COMPARISON = r"(?:<=|>=|<|>|=)"
_TERM = re.compile(
    r"(?P<sign>[-+])(?:(?P<count>\d*)d(?P<sides>\d+|%|f)|(?P<constant>\d+))", re.ASCII
)
_MODIFIER = re.compile(
    rf"(?P<explode>!)|ro(?P<reroll>{_COMPARISON}?\d+)|(?P<keep>(?:kh|kl|dh|dl|k)\d*)"
    rf"|(?P<success>{_COMPARISON}-?\d+)",
    re.ASCII,
)
_EXAMPLES = "Write it like d20, 2d6+1d4-1, d%, 4dF, 4d6kh3, 3d6!, 2d6ro1 or 10d10>=8"
_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "≥": ">=", "≤": "<="})


class DicePool(NamedTuple):
    """A term of the notation: `dice` dice with the faces `low` to `high`.

    A constant is one die with one face. A throw in the `reroll` span is made once more. Of the dice
    in rising order, those from `keep_from` up to `keep_to` count: by their faces, or 1 each if in a
    `success` span.
    """

    sign: int
    dice: int
    low: int
    high: int
    keep_from: int
    keep_to: int
    explodes: int = 0
    reroll_low: int = 1
    reroll_high: int = 0
    success_low: int = 1
    success_high: int = 0

    @property
    def ends(self) -> list[int]:
        """The pool's least and greatest contribution, if no die explodes."""
        faces = (0, 1) if self.success_low <= self.success_high else (self.low, self.high)
        return sorted(self.sign * (self.keep_to - self.keep_from) * face for face in faces)


def spelling(written: object) -> str:
    """Return the notation in lower case without spaces. Raise `ValueError` if it is not valid."""
    text = str(written).translate(_SIGNS).lower()
    if re.search(r"\d\s+\d", text):
        raise ValueError(f"{shortened(str(written))!r} lacks a + between two numbers. {_EXAMPLES}")
    pools_of(text := "".join(text.split()))
    return text


@functools.lru_cache(256)
def pools_of(notation: str) -> tuple[DicePool, ...]:
    if re.search(r"\d{10}", notation):
        raise ValueError("a number in dice notation has at most nine digits")
    pools = tuple(_pools(notation if notation.startswith(("+", "-")) else f"+{notation}"))
    if "d" not in notation:
        raise ValueError(f"{shortened(notation)!r} throws no dice. {_EXAMPLES}")
    if (dice := sum(pool.dice for pool in pools)) > MAX_DICE:
        raise ValueError(f"{dice:,} dice are past the limit of {MAX_DICE:,}")
    if sum(pool.ends[1] - pool.ends[0] for pool in pools) >= MAX_SPAN:
        raise ValueError(f"its totals span more than the limit of {MAX_SPAN:,} values")
    return pools


def range_of(notation: str) -> tuple[int | None, int | None]:
    """Return the least and the greatest total; None where explosions leave no bound."""
    pools = pools_of(notation)
    exploding = {pool.sign for pool in pools if pool.explodes}
    low, high = map(sum, zip(*(pool.ends for pool in pools), strict=True))
    return None if -1 in exploding else low, None if 1 in exploding else high


def _pools(text: str) -> Iterator[DicePool]:
    at = 0
    while at < len(text):
        if not (term := _TERM.match(text, at)):
            rest = shortened(text[at or 1 :])
            raise ValueError(f"dice notation cannot go on with {rest!r}. {_EXAMPLES}")
        sign, at = int(f"{term['sign']}1"), term.end()
        if term["constant"]:
            yield DicePool(sign, 1, int(term["constant"]), int(term["constant"]), 0, 1)
            continue
        modifiers: dict[str, str] = {}
        while (modifier := _MODIFIER.match(text, at)) and (kind := modifier.lastgroup):
            if kind in modifiers:
                written = shortened(text[term.start() + 1 : modifier.end()])
                raise ValueError(f"{written!r} has two rules of a kind")
            modifiers[kind], at = modifier[kind], modifier.end()
        yield _pool(sign, int(term["count"] or 1), term["sides"], modifiers)


def _pool(sign: int, dice: int, sides: str, modifiers: dict[str, str]) -> DicePool:
    low, high = (-1, 1) if sides == "f" else (1, 100 if sides == "%" else int(sides))
    if not dice or high < low:
        raise ValueError(f"{dice}d{sides} needs at least one die, with at least one side")
    pool = DicePool(sign, dice, low, high, 0, dice, explodes=int("explode" in modifiers))
    if pool.explodes and low == high:
        raise ValueError("a die with one side would explode for ever")
    if pool.explodes and (sides == "f" or "success" in modifiers):
        raise ValueError("tables differ on what ! means with dF or a comparison. Leave one out")
    if rule := modifiers.get("keep"):
        kind, count = rule.rstrip("0123456789"), int(rule.lstrip("khld") or 1)
        kept = count if kind[0] == "k" else dice - count
        if not 0 < kept <= dice:
            raise ValueError(f"{rule} would keep {kept} of {dice} dice")
        first = dice - kept if kind in ("k", "kh", "dl") else 0
        pool = pool._replace(keep_from=first, keep_to=first + kept)
    if rule := modifiers.get("reroll"):
        first, last = _faces(rule, low, high)
        pool = pool._replace(reroll_low=first, reroll_high=last)
    if rule := modifiers.get("success"):
        first, last = _faces(rule, low, high)
        pool = pool._replace(success_low=first, success_high=last)
    return pool


def _faces(rule: str, low: int, high: int) -> tuple[int, int]:
    number = int(rule.lstrip("<>="))
    first, last = {
        "<": (low, number - 1),
        "<=": (low, number),
        ">": (number + 1, high),
        ">=": (number, high),
    }.get(rule.rstrip("-0123456789"), (number, number))
    if max(first, low) > min(last, high):
        raise ValueError(f"no face from {low} to {high} is {rule}")
    return max(first, low), min(last, high)
