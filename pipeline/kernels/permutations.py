"""Kernels that move each trial's cards to places of its own, which vector instructions cannot do.

These loops are scalar. They work on a tile, a copy of `LANES` trials that stays in the CPU's cache.
"""

from numpy import int16, uintp

from pipeline.kernels.arrays import Rows, card_type, new_rows, rows_like
from pipeline.kernels.blocks import LANES
from pipeline.kernels.decorators import inline, kernel
from pipeline.kernels.lanes import copy_lanes, like, store
from pipeline.kernels.sorts import stable_order

_DECKS_AT_ONCE = 8
_MOST_CARDS_SORTED = 256


def gathered(values: Rows, rows: Rows) -> Rows:
    """Return `result` with `result[i, trial] = values[rows[i, trial], trial]`."""
    result = rows_like(rows, values.dtype)
    _gather(values, rows, _tile(values), result)
    return result


def scattered(values: Rows, rows: Rows) -> Rows:
    """Return `result` with `result[rows[i, trial], trial] = values[i, trial]`."""
    result = rows_like(values)
    _scatter(values, rows, _tile(values), result)
    return result


def inverted(rows: Rows) -> Rows:
    """Return each trial's inverse permutation. For a few cards, sorting is the faster way."""
    if len(rows) <= _MOST_CARDS_SORTED:
        return stable_order(rows, len(rows))
    result = rows_like(rows)
    _invert(rows, _tile(rows), result)
    return result


def by_trial(rows: Rows, *, invert: bool) -> Rows:
    """Return the transpose of `rows`, or of `inverted(rows)`, as int16: a row for each trial."""
    result = new_rows(rows.shape[1], len(rows), int16)
    _transpose(rows, invert, _tile(rows), result)
    return result


def swapped(values: Rows, first: Rows, second: Rows) -> Rows:
    """Return a copy with rows `first[i, trial]` and `second[i, trial]` swapped, for each i."""
    result = rows_like(values)
    _swap(values, first, second, _tile(values), result)
    return result


def exchanged_upward(places: Rows) -> Rows:
    """Return new decks after each card in turn has swapped with the one at `places[card]`."""
    result = rows_like(places, card_type(len(places)))
    _exchange_upward(places, _tile(result), result)
    return result


def first_broken(rows: Rows) -> int | None:
    """Return the first trial whose column repeats a value, or None. Values must be row indices."""
    trial = _find_repeat(rows, _tile(rows))
    return None if trial < 0 else trial


def _tile(values: Rows) -> Rows:
    return new_rows(len(values), LANES, values.dtype)


@inline
def _index(row: int, lane: int) -> uintp:
    """Return the index into a flat tile: unsigned, so that Numba skips its test for a negative."""
    return uintp(row * LANES + lane)


@kernel
def _gather(values: Rows, rows: Rows, tile: Rows, result: Rows) -> None:
    flat = tile.reshape(tile.size)
    for trial in range(0, rows.shape[1], LANES):
        copy_lanes(values, trial, tile, 0)
        for i in range(rows.shape[0]):
            for lane in range(LANES):
                column = uintp(trial + lane)
                result[i, column] = flat[_index(rows[i, column], lane)]


@kernel
def _scatter(values: Rows, rows: Rows, tile: Rows, result: Rows) -> None:
    flat = tile.reshape(tile.size)
    for trial in range(0, rows.shape[1], LANES):
        for i in range(rows.shape[0]):
            for lane in range(LANES):
                column = uintp(trial + lane)
                flat[_index(rows[i, column], lane)] = values[i, column]
        copy_lanes(tile, 0, result, trial)


@kernel
def _invert(rows: Rows, tile: Rows, result: Rows) -> None:
    flat = tile.reshape(tile.size)
    for trial in range(0, rows.shape[1], LANES):
        for i in range(rows.shape[0]):
            for lane in range(LANES):
                flat[_index(rows[i, uintp(trial + lane)], lane)] = i
        copy_lanes(tile, 0, result, trial)


@kernel
def _transpose(rows: Rows, invert: bool, tile: Rows, result: Rows) -> None:
    size, flat, cards = uintp(rows.shape[0]), result.reshape(result.size), tile.reshape(tile.size)
    for trial in range(0, rows.shape[1], LANES):
        copy_lanes(rows, trial, tile, 0)
        for lane in range(0, LANES, _DECKS_AT_ONCE):
            start = uintp(trial + lane) * size
            for i in range(rows.shape[0]):
                if invert:
                    for deck in range(_DECKS_AT_ONCE):
                        flat[start + uintp(deck) * size + uintp(cards[_index(i, lane + deck)])] = i
                else:
                    for deck in range(_DECKS_AT_ONCE):
                        flat[start + uintp(deck) * size + uintp(i)] = cards[_index(i, lane + deck)]


@kernel
def _swap(values: Rows, first: Rows, second: Rows, tile: Rows, result: Rows) -> None:
    flat = tile.reshape(tile.size)
    for trial in range(0, values.shape[1], LANES):
        copy_lanes(values, trial, tile, 0)
        for i in range(first.shape[0]):
            for lane in range(LANES):
                column = uintp(trial + lane)
                a, b = _index(first[i, column], lane), _index(second[i, column], lane)
                flat[a], flat[b] = flat[b], flat[a]
        copy_lanes(tile, 0, result, trial)


@kernel
def _exchange_upward(places: Rows, tile: Rows, result: Rows) -> None:
    """Run the Fisher-Yates shuffle. A row is unused until its turn, so it first holds its draws."""
    flat = tile.reshape(tile.size)
    for trial in range(0, places.shape[1], LANES):
        copy_lanes(places, trial, tile, 0)
        for card in range(places.shape[0]):
            for lane in range(LANES):
                own = _index(card, lane)
                other = _index(flat[own], lane)
                flat[own] = flat[other]
                flat[other] = card
        copy_lanes(tile, 0, result, trial)


@kernel
def _find_repeat(rows: Rows, seen: Rows) -> int:
    for trial in range(0, rows.shape[1], LANES):
        for i in range(rows.shape[0]):
            store(seen, i, 0, like(seen, 0))
        for i in range(rows.shape[0]):
            for lane in range(LANES):
                row = uintp(rows[i, uintp(trial + lane)])
                if seen[row, lane]:
                    return trial + lane
                seen[row, lane] = 1
    return -1
