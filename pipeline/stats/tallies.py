"""Tallies: the counts from some trials, as exact integers that add in any order."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pipeline.stats.estimates import Counts
from pipeline.stats.observables import Observable
from pipeline.util.limits import MAX_DISTINCT_VALUES, MAX_JOINT_VALUES

UNMET = -(2**63)
"""In a joint histogram, the value of a trial that did not meet the condition."""


@dataclass(frozen=True, eq=False)
class Tally:
    """The counts of one cell, or of a pair of cells that play the same deals."""

    dense: Counts = field(default_factory=lambda: np.zeros(0, np.int64))
    """The histograms of closed ranges, end to end in the order declared."""
    sparse: Mapping[str, Counts] = field(default_factory=dict)
    """Rows of a value and its count, by rising value."""
    joint: Mapping[str, Counts | None] = field(default_factory=dict)
    """Rows of two cells' values and their count; None once there are too many to keep."""
    products: Mapping[str, int] = field(default_factory=dict)
    """Sums of products of two observables, by `product_name`."""
    joint_limit: int = MAX_JOINT_VALUES
    """The most rows that each of `joint` may have."""

    @property
    def is_dense(self) -> bool:
        return not (self.sparse or self.joint or self.products) and len(self.dense) > 0

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.dense + other.dense,
            {name: merged([rows, other.sparse[name]]) for name, rows in self.sparse.items()},
            {name: self._joined(rows, other.joint[name]) for name, rows in self.joint.items()},
            {name: total + other.products[name] for name, total in self.products.items()},
            self.joint_limit,
        )

    def _joined(self, first: Counts | None, second: Counts | None) -> Counts | None:
        # Distinct values only grow, so the order of adding cannot change whether they are too many.
        rows = None if first is None or second is None else merged([first, second])
        return rows if rows is not None and len(rows) <= self.joint_limit else None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tally) and self.plain() == other.plain()

    __hash__ = None  # type: ignore[assignment]

    def plain(self) -> list[object]:
        """Return the counts as little-endian bytes and decimal text, with names sorted."""

        def tables(each: Mapping[str, Counts | None]) -> dict[str, bytes | None]:
            # Column by column, which compresses far better.
            return {
                name: None if rows is None else rows.T.astype("<i8").tobytes()
                for name, rows in sorted(each.items())
            }

        products = {name: str(total) for name, total in sorted(self.products.items())}
        return [
            self.dense.astype("<i8").tobytes(),
            tables(self.sparse),
            tables(self.joint),
            products,
        ]

    def crowding(self) -> str | None:
        """Return the problem, in words that follow a game's name, if there are too many values."""
        for name, rows in self.sparse.items():
            if len(rows) > MAX_DISTINCT_VALUES:
                return (
                    f"gave {name!r} more than {MAX_DISTINCT_VALUES:,} distinct values, which is "
                    "the limit. Count in coarser units and give its metrics a scale, or cap it."
                )
        return None


def merged(tables: Sequence[Counts]) -> Counts:
    """Merge tables into one row for each distinct value, or pair of values, adding the counts."""
    rows = np.concatenate(tables)
    if not len(rows):
        return rows
    rows = rows[np.lexsort(rows.T[-2::-1])]
    starts = np.flatnonzero(np.append(True, (rows[1:, :-1] != rows[:-1, :-1]).any(axis=1)))
    return np.column_stack([rows[starts, :-1], np.add.reduceat(rows[:, -1], starts)])


def conditional_name(observable: str, given: str) -> str:
    return f"{observable}_given_{given}"


def product_name(first: str, second: str) -> str:
    return f"{first}_times_{second}"


@dataclass(frozen=True)
class TallyLayout:
    """What a cell's tally holds."""

    observables: Mapping[str, Observable]
    conditions: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """By name, each histogram of an observable in just the trials where another is 1."""
    products: Sequence[tuple[str, str]] = ()

    @functools.cached_property
    def histograms(self) -> Mapping[str, Observable]:
        conditional = {name: self.observables[of] for name, (of, _) in self.conditions.items()}
        return {**self.observables, **conditional}

    @property
    def sparse(self) -> list[str]:
        return [
            *(name for name, each in self.observables.items() if each.is_open),
            *self.conditions,
        ]

    @functools.cached_property
    def bins(self) -> int:
        """The length of `Tally.dense`."""
        return sum(each.bins for each in self.observables.values())

    @functools.cached_property
    def slices(self) -> dict[str, slice]:
        """Where the histogram of each closed range lies in `Tally.dense`."""
        slices, start = {}, 0
        for name, observable in self.observables.items():
            if bins := observable.bins:
                slices[name] = slice(start, start + bins)
                start += bins
        return slices

    def histogram(self, tally: Tally, name: str) -> tuple[Observable, Counts]:
        """Return the named histogram's observable, and a count for each of its `values`."""
        if name not in tally.sparse:
            return self.observables[name], tally.dense[self.slices[name]]
        observable, (values, seen) = self.histograms[name], tally.sparse[name].T
        observable = observable.over(values) if observable.is_open else observable
        counts = np.zeros(observable.width, np.int64)
        counts[np.searchsorted(observable.values, values)] = seen
        return observable, counts

    def tally(
        self, histograms: Mapping[str, tuple[Observable, Counts]], products: Mapping[str, int]
    ) -> Tally:
        """Build a tally from its histograms: the inverse of `histogram`."""
        dense = [np.zeros(0, np.int64), *(histograms[name][1].ravel() for name in self.slices)]
        sparse = {}
        for name in self.sparse:
            observable, counts = histograms[name]
            sparse[name] = np.column_stack([observable.values, counts])[counts > 0]
        return Tally(np.concatenate(dense), sparse, products=products)

    def paired_with(self, other: TallyLayout) -> tuple[list[str], list[tuple[str, str]]]:
        """Return what a pair's tally holds: joint histograms, and products across its cells."""
        ours, theirs = (
            {name for name, each in side.histograms.items() if not each.cards}
            for side in (self, other)
        )
        products = {(name, name) for name in ours}
        for side in (self, other):
            related = [*side.products, *((name, by) for name, (_, by) in side.conditions.items())]
            products |= {*related, *((second, first) for first, second in related)}
        both = ours & theirs
        return sorted(both), sorted(pair for pair in products if both.issuperset(pair))


@dataclass(frozen=True)
class CellCounts:
    """A cell's tally, with what is needed to read it."""

    layout: TallyLayout
    tally: Tally
    trials: int

    def histogram(self, name: str) -> tuple[Observable, Counts]:
        return self.layout.histogram(self.tally, name)

    def total(self, first: str | None, second: str | None = None) -> int:
        """Sum `first` times `second` over all trials. None is 1, and an unmet condition is 0."""
        if first is None or second is None or first == second:
            if (name := first or second) is None:
                return self.trials
            observable, counts = self.histogram(name)
            seen = np.column_stack([observable.values, counts])[counts > 0].tolist()
            return int(sum(value ** (1 + (first == second)) * count for value, count in seen))
        for one, other in ((first, second), (second, first)):
            if self.layout.conditions.get(one, ("", ""))[1] == other:
                return self.total(one)
        return self.tally.products[product_name(*sorted((first, second)))]
