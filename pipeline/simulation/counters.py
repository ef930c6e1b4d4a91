"""Counts trials' outcomes into a tally: of one cell, or of two cells on the same deals."""

from collections.abc import Iterable, Mapping

import numpy as np

from pipeline.components.game import Game
from pipeline.kernels.arrays import Rows
from pipeline.simulation.faults import fault
from pipeline.simulation.outcomes import Outcomes, out_of_range
from pipeline.stats.tallies import UNMET, Tally, TallyLayout, merged, product_name
from pipeline.util.limits import MAX_DISTINCT_VALUES

Columns = Mapping[str, Rows]
"""By a histogram's name, its value in each trial; `UNMET` where the condition is not met."""

_FIRST_SLOTS = 256


class CellCounter:
    """Adds up one cell's outcomes into a tally."""

    def __init__(self, game: Game, layout: TallyLayout, *, is_paired: bool = False) -> None:
        self.layout, self._game, self._slices = layout, game, layout.slices
        self.dense = np.zeros(layout.bins, np.int64)
        self._sparse = {name: _HashedCounts(MAX_DISTINCT_VALUES + 1) for name in layout.sparse}
        self._products = dict.fromkeys(layout.products, 0)
        related = {
            name for pair in (*layout.conditions.values(), *layout.products) for name in pair
        }
        self.by_trial = [
            name
            for name, each in layout.observables.items()
            if each.is_open or name in related or (is_paired and not each.cards)
        ]
        """The observables that `add` must be given. A game may count the others into `dense`."""

    def count(self, batches: Iterable[tuple[Outcomes, int]]) -> Tally:
        for outcomes, trials in batches:
            self.add(outcomes, trials)
        return self.tally()

    def add(self, outcomes: Outcomes, trials: int) -> Columns:
        """Count the first `trials` trials, and return their values for a `PairCounter`."""
        for name, values in outcomes.items():
            if not self._count_dense(name, values, trials):
                played = values[:, :trials].ravel().tolist()
                raise out_of_range(self._game, name, self.layout.observables[name], played)
        columns = {name: np.asarray(outcomes[name][0, :trials], np.int64) for name in self.by_trial}
        for name, (of, given) in self.layout.conditions.items():
            columns[name] = np.where(columns[given], columns[of], UNMET)
        for first, second in self._products:
            self._products[first, second] += exact_dot(columns[first], columns[second])
        for name, counts in self._sparse.items():
            counts.add(columns[name], columns[name])
            if counts.is_overfull:
                self.tally()  # This raises, and names the observable at fault.
        return columns

    def tally(self) -> Tally:
        sparse = {}
        for name, counts in self._sparse.items():
            rows = counts.rows()
            sparse[name] = rows[rows[:, 0] != UNMET, 1:]
        products = {product_name(*pair): total for pair, total in self._products.items()}
        tally = Tally(self.dense, sparse, products=products)
        if problem := tally.crowding():
            raise fault(self._game, problem)
        return tally

    def _count_dense(self, name: str, values: Rows, trials: int) -> bool:
        """Count the values if their range is closed. Return whether all lie in their range."""
        from pipeline.kernels.counts import count_values

        each = self.layout.observables[name]
        if each.is_open:
            played = values[:, :trials]
            return each.least <= int(played.min()) and int(played.max()) <= each.most
        counts = self.dense[self._slices[name]].reshape(-1, each.width)
        return count_values(values, trials, each.least, counts)


class PairCounter:
    """Adds up the joint histograms and the products of two cells that play the same deals."""

    def __init__(self, first: TallyLayout, second: TallyLayout, joint_limit: int) -> None:
        names, products = first.paired_with(second)
        self._joint_limit = joint_limit
        self._joint = {name: _HashedCounts(joint_limit) for name in names}
        self._products = dict.fromkeys(products, 0)
        self._conditional = first.conditions.keys()

    def add(self, first: Columns, second: Columns) -> None:
        for name, counts in self._joint.items():
            counts.add(first[name], second[name])
        for own, other in self._products:
            self._products[own, other] += exact_dot(
                self._summable(first, own), self._summable(second, other)
            )

    def tally(self) -> Tally:
        joint = {
            name: None if each.is_overfull else each.rows() for name, each in self._joint.items()
        }
        products = {product_name(*pair): total for pair, total in self._products.items()}
        return Tally(joint=joint, products=products, joint_limit=self._joint_limit)

    def _summable(self, columns: Columns, name: str) -> Rows:
        values = columns[name]
        return np.where(values == UNMET, 0, values) if name in self._conditional else values


class _HashedCounts:
    """Counts how often each pair of values occurs, until there are more than `most` pairs."""

    def __init__(self, most: int) -> None:
        self._most, self._used = most, 0
        self._slots = np.zeros((_FIRST_SLOTS, 3), np.int64)

    @property
    def is_overfull(self) -> bool:
        return self._used > self._most

    def add(self, first: Rows, second: Rows) -> None:
        from pipeline.kernels.counts import count_in_slots, move_to_slots

        while len(first) and not self.is_overfull:
            # A table that is mostly empty has few collisions.
            room = len(self._slots) // 4 - self._used
            counted, left = count_in_slots(first, second, self._slots, room)
            self._used += room - left
            first, second = first[counted:], second[counted:]
            if len(first):
                rows, self._slots = self.rows(), np.zeros((2 * len(self._slots), 3), np.int64)
                move_to_slots(rows, self._slots)

    def rows(self) -> Rows:
        return merged([self._slots[self._slots[:, 2] > 0]])


def exact_dot(first: Rows, second: Rows) -> int:
    """Return the exact sum of products. Values that could overflow are split into halves."""
    sizes = [max(int(each.max()), -int(each.min())) for each in (first, second)]
    if sizes[0] * sizes[1] * len(first) < 2**63:
        return int(first @ second)
    large, small = (first, second) if sizes[0] >= sizes[1] else (second, first)
    bits = max(sizes).bit_length() // 2
    return (exact_dot(large >> bits, small) << bits) + exact_dot(large & (1 << bits) - 1, small)
