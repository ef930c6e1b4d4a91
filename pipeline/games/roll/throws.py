"""Throws the dice of a notation, and computes the exact distribution of their total."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.components.trial import Trial
from pipeline.games.roll.notation import DicePool, pools_of

MAX_EXACT_SPAN = 1000
"""The limit on a sum's greatest total less its least, with the explosions that are followed."""
MAX_EXACT_FACES = 10_000
MAX_EXACT_POOL = 3_000_000
"""The limit on (dice * faces)^2 * dice kept, for a pool that drops dice."""
LEFT_OUT = 1e-18
"""An exact distribution leaves out runs of explosions that are less likely than this."""

# The columns of a pool's row, in the order of its fields.
_SIGN, _DICE, _LOW, _HIGH, _KEEP_FROM, _KEEP_TO, _EXPLODES = range(7)
_REROLL_LOW, _REROLL_HIGH, _SUCCESS_LOW, _SUCCESS_HIGH = range(7, 11)


def table_of(notation: str) -> NDArray[np.int64]:
    """Return the table that `thrown` reads, with a row for each pool."""
    return np.array(pools_of(notation), np.int64)


def thrown(trial: Trial, table: NDArray[np.int64]) -> int:
    """Throw the table's dice and return their total, in a compiled game."""
    total = 0
    for row in range(len(table)):
        sign, dice = table[row, _SIGN], table[row, _DICE]
        keep_from, keep_to = table[row, _KEEP_FROM], table[row, _KEEP_TO]
        if keep_to - keep_from == dice:
            for _ in range(dice):
                total += sign * _worth(table, row, _die(trial, table, row))
            continue
        faces = np.empty(dice, np.int64)
        for die in range(dice):
            face, place = _die(trial, table, row), die
            while place and faces[place - 1] > face:
                faces[place], place = faces[place - 1], place - 1
            faces[place] = face
        trial.say(f"Kept: {' '.join(map(str, faces[keep_from:keep_to]))}.")
        for place in range(keep_from, keep_to):
            total += sign * _worth(table, row, faces[place])
    return total


def _die(trial: Trial, table: NDArray[np.int64], row: int) -> int:
    """Throw one die of a pool, and return its value with any reroll and explosions."""
    low, high, total = table[row, _LOW], table[row, _HIGH], 0
    while low < high:
        face = trial.random.randint(low, high)
        if table[row, _REROLL_LOW] <= face <= table[row, _REROLL_HIGH]:
            trial.say(f"A die shows {face}, and is thrown again.")
            face = trial.random.randint(low, high)
        total += face
        if not table[row, _EXPLODES] or face < high:
            trial.say(f"A die shows {face}.")
            return total
        trial.say(f"A die shows {face}, and explodes.")
    return int(low)


def _worth(table: NDArray[np.int64], row: int, face: int) -> int:
    low, high = table[row, _SUCCESS_LOW], table[row, _SUCCESS_HIGH]
    return int(low <= face <= high) if low <= high else int(face)


@functools.lru_cache(256)
def ways_of(notation: str) -> dict[int, int] | None:
    """Return the number of ways to throw each total, or None if that is too costly."""
    import icepool

    pools = pools_of(notation)
    if _is_too_costly(pools):
        return None
    total: Any = icepool.Die([0])
    for pool in pools:
        faces = range(pool.low, pool.high + 1)
        rerolled = range(pool.reroll_low, pool.reroll_high + 1)
        die = icepool.Die(faces)
        # To throw every face again changes nothing, and icepool fails on it.
        if 0 < len(rerolled) < len(faces):
            die = die.reroll(set(rerolled), depth=1)
        total += pool.sign * _sum_of(pool, die.explode(depth=_depth(pool)).simplify())
    return {int(value): int(ways) for value, ways in total.simplify().items()}


def _is_too_costly(pools: tuple[DicePool, ...]) -> bool:
    span, thrown = 0, [pool for pool in pools if pool.low < pool.high]
    for pool in thrown:
        faces, kept = (pool.high - pool.low + 1) * (1 + _depth(pool)), pool.keep_to - pool.keep_from
        # A counted die adds one total, but lengthens every number of ways by its bits.
        span += max(
            (pool.ends[1] - pool.ends[0]) * (1 + _depth(pool)), kept * (faces - 1).bit_length()
        )
        if faces > MAX_EXACT_FACES or (
            kept < pool.dice and (pool.dice * faces) ** 2 * kept > MAX_EXACT_POOL
        ):
            return True
    return span > MAX_EXACT_SPAN and sum(pool.dice for pool in thrown) > 1


def _sum_of(pool: DicePool, die: Any) -> Any:
    hits = range(pool.success_low, pool.success_high + 1)
    if pool.keep_to - pool.keep_from == pool.dice:
        return _copies(
            die.map(lambda face: int(face in hits)).simplify() if hits else die, pool.dice
        )
    kept = die.pool(pool.dice)[pool.keep_from : pool.keep_to]
    return kept.keep_outcomes(list(hits)).size() if hits else kept.sum()


def _copies(die: Any, count: int) -> Any:
    """Return the sum of `count` dice, by doubling: icepool's own sum recurses for each die."""
    if count == 1:
        return die
    half = _copies(die, count // 2)
    return half + half + die if count % 2 else half + half


def _depth(pool: DicePool) -> int:
    """Return how many explosions in a row an exact distribution follows."""
    if not pool.explodes:
        return 0
    sides, rerolled = pool.high - pool.low + 1, max(pool.reroll_high - pool.reroll_low + 1, 0)
    chance = (rerolled / sides + (pool.reroll_high < pool.high)) / sides
    return math.ceil(math.log(LEFT_OUT / pool.dice, chance))
