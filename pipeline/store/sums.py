"""The arrays that are no cell's histogram: sums of products, and pairs' tallies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pipeline.simulation.keys import pair_key
from pipeline.stats.estimates import Counts
from pipeline.stats.tallies import Tally, TallyLayout, product_name
from pipeline.store.slabs import Variable
from pipeline.util import dataset_names as names

if TYPE_CHECKING:
    import xarray as xr

_WORDS, _BITS = 3, 62
"""Enough for 1e15 products of two values of 2^53."""
_JOINT_COLUMNS = ("pair", "first", "second", "count")


def as_words(totals: Sequence[int]) -> Counts:
    """Return each total's digits in base 2^62, the lowest first, all with the total's sign."""
    rows = [
        [
            (abs(total) >> _BITS * word) % 2**_BITS * (-1 if total < 0 else 1)
            for word in range(_WORDS)
        ]
        for total in totals
    ]
    return np.array(rows, np.int64).reshape(-1, _WORDS)


def from_words(words: Counts) -> int:
    return sum(word << _BITS * place for place, word in enumerate(words.tolist()))


def pair_variables(pairs: Mapping[tuple[str, int], Tally]) -> Iterator[Variable]:
    """Yield the arrays of joint tallies, which are given by key and number of trials."""
    if not pairs:
        return
    keys, trials = zip(*pairs, strict=True)
    yield Variable(names.PAIR_KEY, (names.PAIR,), np.array(keys, object))
    yield Variable(names.PAIR_TRIALS, (names.PAIR,), np.array(trials, np.int64))
    for product in sorted({name for tally in pairs.values() for name in tally.products}):
        words = as_words([tally.products.get(product, 0) for tally in pairs.values()])
        yield Variable(names.pair_product_name(product), (names.PAIR, names.WORD), words)
    joint = defaultdict(list)
    for number, tally in enumerate(pairs.values()):
        for histogram, rows in tally.joint.items():
            if rows is not None:
                joint[histogram].append(np.column_stack([np.full(len(rows), number), rows]))
    if joint:
        yield Variable(names.JOINT_COLUMN, (names.JOINT_COLUMN,), np.array(_JOINT_COLUMNS, object))
    for histogram, tables in joint.items():
        name, axis = names.joint_names(histogram)
        yield Variable(name, (axis, names.JOINT_COLUMN), np.concatenate(tables))


class StoredPairs:
    """Reads what `pair_variables` wrote."""

    def __init__(self, dataset: xr.Dataset) -> None:
        self._dataset = dataset
        self._arrays: dict[str, Counts | None] = {}
        if not dataset.attrs.get(names.IS_PAIRED):  # The names are then free for other uses.
            self._arrays[names.PAIR_KEY] = None
        keys, trials = map(self._array, (names.PAIR_KEY, names.PAIR_TRIALS))
        rows = () if keys is None or trials is None else zip(keys, trials.tolist(), strict=True)
        self._numbers = {row: number for number, row in enumerate(rows)}

    def tally(self, layouts: Mapping[str, TallyLayout], trials: int) -> Tally | None:
        """Return the joint tally of two cells, by key, or None if they were not paired."""
        number = self._numbers.get((pair_key(*layouts), trials))
        if number is None:
            return None
        first, second = (layouts[key] for key in sorted(layouts))
        histograms, products = first.paired_with(second)
        sums = {}
        for product in (product_name(*pair) for pair in products):
            if (words := self._array(names.pair_product_name(product))) is not None:
                sums[product] = from_words(words[number])
        return Tally(joint={name: self._joint(name, number) for name in histograms}, products=sums)

    def _joint(self, histogram: str, number: int) -> Counts | None:
        if (rows := self._array(names.joint_names(histogram)[0])) is None:
            return None
        start, stop = np.searchsorted(rows[:, 0], [number, number + 1])
        return rows[start:stop, 1:] if stop > start else None

    def _array(self, name: str) -> Counts | None:
        if name not in self._arrays:
            variable = self._dataset.variables.get(name)
            self._arrays[name] = None if variable is None else np.asfortranarray(variable.values)
        return self._arrays[name]
