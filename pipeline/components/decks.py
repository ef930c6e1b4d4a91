"""A deck for every trial of a batch."""

from __future__ import annotations

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from pipeline.kernels.arrays import Rows, card_type, constant, narrowest, rows_like
from pipeline.kernels.blocks import BLOCK
from pipeline.util.limits import MAX_DECK_SIZE

View = Literal["cards", "position"]


class Decks:
    """A deck for each trial, as `cards[position, trial]` and `position[card, trial]`.

    Both count from 0 at the top. Give either; the other is worked out if it is asked for. Both are
    read-only, and of the narrowest signed type that holds the sum of two cards.
    """

    __slots__ = ("_is_new", "_views", "deck_size", "size")

    def __init__(self, *, cards: ArrayLike | None = None, position: ArrayLike | None = None):
        if (cards is None) == (position is None):
            raise TypeError("Decks takes either cards= or position=")
        view: View = "position" if cards is None else "cards"
        self._set_view(view, _checked(view, np.asarray(position if cards is None else cards)))

    @classmethod
    def new(cls, deck_size: int, size: int) -> Self:
        """Return `size` decks in the order 0, 1, 2, ..."""
        _check_shape("a new deck", (deck_size, size))
        decks = cls.__new__(cls)
        decks.deck_size, decks.size, decks._views, decks._is_new = deck_size, size, {}, True
        return decks

    @classmethod
    def unchecked(cls, view: View, rows: Rows) -> Self:
        """Wrap a kernel's output, which is known to be whole decks of the right type."""
        decks = cls.__new__(cls)
        decks._set_view(view, rows)
        return decks

    def _set_view(self, view: View, rows: Rows) -> None:
        rows.flags.writeable = False
        self.deck_size, self.size = rows.shape
        self._views: dict[View, Rows] = {view: rows}
        self._is_new = False

    @property
    def cards(self) -> Rows:
        return self._view("cards")

    @property
    def position(self) -> Rows:
        return self._view("position")

    def _view(self, view: View) -> Rows:
        if view not in self._views:
            if self._is_new:
                numbers = np.arange(self.deck_size, dtype=card_type(self.deck_size))
                rows = constant(np.broadcast_to(numbers[:, None], (self.deck_size, self.size)))
                self._views = {"cards": rows, "position": rows}
            else:
                from pipeline.kernels.permutations import inverted

                self._views[view] = inverted(*self._views.values())
            self._views[view].flags.writeable = False
        return self._views[view]

    def then(self, moves: Decks) -> Decks:
        """Return these decks after the moves that turn new decks into `moves`."""
        if (moves.deck_size, moves.size) != (self.deck_size, self.size):
            raise ValueError(f"moves for {moves.deck_size} cards do not fit {self.deck_size}")
        if self._is_new:
            return moves
        from pipeline.kernels.permutations import gathered, scattered

        if "position" not in moves._views:
            return Decks.unchecked("cards", gathered(self.cards, moves.cards))
        if "position" in self._views:
            return Decks.unchecked("position", gathered(moves.position, self.position))
        return Decks.unchecked("cards", scattered(self.cards, moves.position))

    def matches(self, other: Decks) -> Rows:
        """Count, for each trial, the cards that lie at the same position here and in `other`."""
        from pipeline.kernels.counts import equal_rows, rows_in_place

        if self._is_new and not other._is_new:
            return other.matches(self)
        view: View = next(iter(self._views), "cards")
        if other._is_new:
            return rows_in_place(self._view(view))
        return equal_rows(self._view(view), other._view(view))


class _CutDecks(Decks):
    """Decks with a pending cut, which is made only when their cards are read."""

    __slots__ = ("cuts", "uncut")

    def __init__(self, uncut: Rows, cuts: Rows) -> None:
        self.uncut, self.cuts = uncut, cuts
        self.deck_size, self.size = uncut.shape
        self._is_new = False

    def __getattr__(self, name: str) -> Any:
        if name != "_views":
            raise AttributeError(f"'Decks' object has no attribute {name!r}")
        from pipeline.kernels.moves import rotated

        self._set_view("position", rotated(self.uncut, self.cuts))
        return self._views


def after_cut(decks: Decks, cuts: Rows) -> Decks:
    """Return the decks with `cuts[0, trial]` cards moved from the top to the bottom."""
    return _CutDecks(decks.position, cuts)


def before_cut(decks: Decks) -> tuple[Rows, Rows]:
    """Return the positions before any pending cut, and the cuts, for a game that applies them."""
    if isinstance(decks, _CutDecks):
        return decks.uncut, decks.cuts
    return decks.position, constant(np.zeros((1, decks.size)), card_type(decks.deck_size))


def count_rows(conditions: Rows) -> Rows:
    """Count the true rows for each trial, in a type that also holds one more."""
    counts: Rows = conditions.view(np.int8).sum(axis=0, dtype=narrowest(len(conditions) + 1))
    return counts


def _check_shape(what: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or not 1 <= shape[0] <= MAX_DECK_SIZE or not shape[1] or shape[1] % BLOCK:
        raise ValueError(
            f"{what} must have a row for each of 1 to {MAX_DECK_SIZE} cards and a column for each "
            f"trial of the batch, not the shape {shape}"
        )


def _checked(view: View, given: Rows) -> Rows:
    """Return a copy of `given`, or raise if a deck lacks a card: kernels check no index."""
    from pipeline.kernels.permutations import first_broken

    _check_shape(view, given.shape)
    if given.dtype.kind not in "iu":
        raise ValueError(f"{view} must be integers, not {given.dtype}")
    deck_size, noun = len(given), view.removesuffix("s")
    for extreme in (given.min(), given.max()):
        if not 0 <= extreme < deck_size:
            raise ValueError(f"a {noun} is {extreme}, but they go from 0 to {deck_size - 1}")
    rows = rows_like(given, card_type(deck_size))
    rows[:] = given
    if (trial := first_broken(rows)) is not None:
        counts = np.bincount(rows[:, trial], minlength=deck_size)
        raise ValueError(
            f"a deck has lost cards: {noun} {counts.argmin()} is missing "
            f"and {noun} {counts.argmax()} occurs {counts.max()} times"
        )
    return rows


def decks_by_trial(decks: Decks) -> Rows:
    """Return `cards[trial, position]` as int16, made from whichever view is at hand."""
    from pipeline.kernels.permutations import by_trial

    invert = decks._views.keys() == {"position"}
    return by_trial(decks.position if invert else decks.cards, invert=invert)
