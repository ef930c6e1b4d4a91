"""Blackjack strategy charts: a letter for each hand against each up card of the dealer's."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.components.cards import RANKS_BY_NAME
from pipeline.util.names import find_name, unknown_name

HARD, SOFT, PAIRS = range(3)
HIT, STAND, SPLIT, DOUBLE, DOUBLE_OR_STAND, SURRENDER, SURRENDER_OR_STAND, AS_TOTAL = b"HSPDBRr."
"""The last two occur only in the built-in strategies."""
DOUBLES, SURRENDERS = (DOUBLE, DOUBLE_OR_STAND), (SURRENDER, SURRENDER_OR_STAND)
STANDS = (STAND, DOUBLE_OR_STAND, SURRENDER_OR_STAND)
"""The letters that mean stand when a hand may neither double nor surrender."""

ChartRows = tuple[tuple[str, int, str], ...]
"""A section, a total or a pair's card, and letters for the dealer's 2 to 10 and ace."""

_SECTIONS = {"hard": range(4, 22), "soft": range(12, 22), "pairs": range(1, 11)}
_UP_CARDS = [*range(2, 11), 1]
_EXAMPLE = "{hard: {16: SSSSSHHHHH}, soft: {18: SBBBBSSHHH}, pairs: {A: PPPPPPPPPP}}"

# The usual chart for four to eight packs. Elsewhere it hits below hard 17 and soft 18.
_BASIC: dict[str, dict[int, str]] = {
    "hard": {9: "HDDDDHHHHH", 10: "DDDDDDDDHH", 11: "DDDDDDDDDH", 12: "HHSSSHHHHH"}
    | {13: "SSSSSHHHHH", 14: "SSSSSHHHHH", 15: "SSSSSHHHRH", 16: "SSSSSHHRRR"},
    "soft": {13: "HHHDDHHHHH", 14: "HHHDDHHHHH", 15: "HHDDDHHHHH", 16: "HHDDDHHHHH"}
    | {17: "HDDDDHHHHH", 18: "SBBBBSSHHH"},
    "pairs": {1: "PPPPPPPPPP", 2: "..PPPP....", 3: "..PPPP....", 6: ".PPPP....."}
    | {7: "PPPPPP....", 8: "PPPPPPPPPP", 9: "PPPPP.PP.."},
}
_IF_SOFT_17_IS_HIT = {
    "hard": {11: "DDDDDDDDDD", 15: "SSSSSHHHRR", 17: "SSSSSSSSSr"},
    "soft": {18: "BBBBBSSHHH", 19: "SSSSBSSSSS"},
}
_IF_DOUBLE_AFTER_SPLIT = {
    "pairs": {2: "PPPPPP....", 3: "PPPPPP....", 4: "...PP.....", 6: "PPPPP....."}
}
_IF_ALSO_SURRENDER = {"pairs": {8: "PPPPPPPPPR"}}


def read_strategy(written: Any) -> Any:
    """Parse a strategy into its name, or into the sorted rows of a chart."""
    if isinstance(written, str):
        names = ("basic", "mimic", "never_bust")
        if name := find_name(written, names):
            return name
        raise ValueError(f"{unknown_name('strategy', written, names)} Or write a chart: {_EXAMPLE}")
    if isinstance(written, tuple) and written and all(isinstance(row, tuple) for row in written):
        return written
    if not isinstance(written, Mapping) or not all(
        isinstance(v, Mapping) for v in written.values()
    ):
        raise ValueError(f"a chart is written like {_EXAMPLE}")
    rows = sorted(_read_row(name, *row) for name, own in written.items() for row in own.items())
    if len({row[:2] for row in rows}) < len(rows):
        raise ValueError("the chart has two rows for one hand. J, Q and K are the pair 10")
    return tuple(rows) or "basic"


@functools.lru_cache(64)
def chart_of(
    strategy: str | ChartRows, *, hits_soft_17: bool, double_after_split: bool, surrender: bool
) -> NDArray[np.int64]:
    """Return the full chart as `letters[section, total, dealer's card]`, where an ace is 1."""
    plain = {"mimic": (17, 17 + hits_soft_17), "never_bust": (12, 17)}
    hard, soft = plain.get(str(strategy), (17, 18))
    chart = np.full((3, 22, 11), STAND)
    chart[HARD, :hard], chart[SOFT, :soft], chart[PAIRS] = HIT, HIT, AS_TOTAL
    if strategy not in plain:
        parts = [_BASIC, *[_IF_SOFT_17_IS_HIT] * hits_soft_17]
        parts += [_IF_DOUBLE_AFTER_SPLIT] * double_after_split
        parts += [_IF_ALSO_SURRENDER] * (hits_soft_17 and surrender)
        rows = [(name, *row) for part in parts for name, own in part.items() for row in own.items()]
        for section, total, letters in (*rows, *(() if isinstance(strategy, str) else strategy)):
            chart[list(_SECTIONS).index(section), total, _UP_CARDS] = list(letters.encode())
    return chart


def most_hands_and_points(chart: NDArray[np.int64], most_hands: int) -> tuple[int, int]:
    """Return the most hands in a round, and the most points (aces as 1) on which a hand draws."""
    draws = ~np.isin(chart, (STAND, SURRENDER_OR_STAND, SPLIT, AS_TOTAL))
    hard, pairs = (np.flatnonzero(draws[section, :, 1:].any(axis=1)) for section in (HARD, PAIRS))
    # A soft hand has up to 11.
    points = max(11, hard.max(initial=0), 2 * pairs.max(initial=0))
    return most_hands if (chart == SPLIT).any() else 1, int(points)


def _read_row(typed: str, hand: object, written: object) -> tuple[str, int, str]:
    if (section := find_name(typed, _SECTIONS)) is None:
        raise ValueError(unknown_name("part of a chart", typed, _SECTIONS))
    name, letters = str(hand).upper(), "".join(str(written).upper().split())
    if section == "pairs":
        total = 0 if name in ("11", "12", "13") else min(RANKS_BY_NAME.get(name, 0), 10)
    else:
        total = int(name) if name.isascii() and name.isdigit() and len(name) < 3 else 0
    if total not in (totals := _SECTIONS[section]):
        known = "A and 2 to 10" if section == "pairs" else f"{totals[0]} to {totals[-1]}"
        raise ValueError(f"a chart has no row {section} {hand}, but only {known}")
    allowed = "HSDBR" + "P" * (section == "pairs")
    if wrong := next((letter for letter in letters if letter not in allowed), None):
        raise ValueError(
            f"the row {section} {hand} has {wrong!r}, but takes only {', '.join(allowed)}"
        )
    if len(letters) != 10:
        raise ValueError(
            f"the row {section} {hand} has {len(letters)} letters, but needs 10: for the dealer's "
            "2 to 10 and ace"
        )
    return section, total, letters
