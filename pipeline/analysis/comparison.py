"""Differences between paired rows, with intervals that hold for all of them at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from pipeline.analysis.comparison_pairs import Pairs
from pipeline.analysis.late_stops import stored_divisors
from pipeline.analysis.rows import Column, Rows
from pipeline.stats.differences import (
    ComparedCells,
    by_extremes,
    difference,
    pair_summary,
    paired_differences,
)
from pipeline.stats.estimates import Floats, shared_level, stricter_levels
from pipeline.store.samples import MetricSample, cell_counts, deal_keys, flat, metric_samples
from pipeline.store.sums import StoredPairs
from pipeline.util.dataset_names import CELL_KEY

PAIRING = "pairing"
"""The column, where any cells played the same deals, that has one of the next four."""
INDEPENDENT, SHARED, PAIRED, BOUNDED = "independent", "shared", "paired", "bounded"

_MOST_BINS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class _Counts:
    """The counts of some rows. Row i's are `samples[sample[i]].counts[place[i]]`."""

    samples: list[MetricSample]
    sample: NDArray[np.intp]
    place: NDArray[np.intp]
    cell_keys: Column
    deal_keys: Column
    dataset: xr.Dataset
    cells: NDArray[np.intp]

    def side(self, rows: NDArray[np.intp]) -> ComparedCells:
        """These rows, which all lie in one sample."""
        sample = self.samples[self.sample[rows[0]]]
        return ComparedCells(sample.metric, sample.observable, sample.counts[self.place[rows]])


def compared(pairs: Pairs, confidence: float) -> Rows:
    """A row for each pair. Bonferroni's intervals hold however the pairs depend on each other."""
    rows, baselines = pairs.rows, pairs.baseline_rows
    level = shared_level(confidence, len(rows))
    gap, low, high = found = np.empty((3, len(rows)))
    pairing = np.full(len(rows), INDEPENDENT, object)
    for places in rows.groups(["experiment", "metric"]).values():
        own = _counts(pairs.tree, rows.take(places))
        other = _counts(pairs.baseline_tree, baselines.take(places))
        found[:, places], pairing[places] = _differences(own, other, level)
    fewer_trials = np.minimum(rows["trials"], baselines["trials"])
    results = {
        **({"baseline": baselines[pairs.across]} if pairs.across else {}),
        "metric": rows["metric"],
        "estimate": rows["estimate"],
        "baseline_estimate": baselines["estimate"],
        "difference": gap,
        "low": low,
        "high": high,
        "shared_trials": np.where(pairing == INDEPENDENT, 0, fewer_trials),
        **({PAIRING: pairing} if {PAIRED, BOUNDED} & set(pairing) else {}),
        "verdict": _verdicts(low, high),
    }
    return replace(_with_labels(pairs, results), confidence=confidence, family=len(rows))


def _differences(own: _Counts, other: _Counts, confidence: float) -> tuple[Column, Column]:
    """Each pair's difference and bounds, and how its sides depend on each other."""
    shared, same_deals = own.cell_keys == other.cell_keys, own.deal_keys == other.deal_keys
    pairing = np.select([shared, same_deals], [SHARED, BOUNDED], INDEPENDENT).astype(object)
    found = np.empty((3, len(shared)))
    divisors = (stored_divisors(side.dataset)[side.cells] for side in (own, other))
    levels = stricter_levels(confidence, np.maximum(*divisors))
    for part in _alike(own, other, shared.astype(np.intp) + same_deals, levels):
        sides, level = (own.side(part), other.side(part)), levels[part[0]]
        if pairing[part[0]] == BOUNDED:
            result = by_extremes(*sides, level)
        else:
            result = difference(*sides, shared=bool(shared[part[0]]), confidence=level)
        found[:, part] = result.difference, result.low, result.high
    summaries = _pair_summaries(own, other, np.flatnonzero(pairing == BOUNDED))
    for level in set(levels[list(summaries)]):
        places = np.array([place for place in summaries if levels[place] == level])
        result = paired_differences(np.array([summaries[place] for place in places]), level)
        # A joint tally has the cell with the lower key first.
        found[:, places] = np.where(
            own.cell_keys[places] < other.cell_keys[places],
            [result.difference, result.low, result.high],
            [0 - result.difference, -result.high, -result.low],
        )
        pairing[places] = PAIRED
    return found, pairing


def _pair_summaries(own: _Counts, other: _Counts, places: NDArray[np.intp]) -> dict[int, Column]:
    """For those of these pairs that were played together, and whose metrics can use that."""
    if not len(places):
        return {}
    sides = [(each, cell_counts(each.dataset, each.cells[places])) for each in (own, other)]
    stored = [StoredPairs(each.dataset) for each in (own, other)]
    summaries = {}
    for place in places.tolist():
        cells = {
            side.cell_keys[place]: (
                side.samples[side.sample[place]].metric,
                counts[side.cells[place]],
            )
            for side, counts in sides
        }
        first, second = (cells[key] for key in sorted(cells))
        layouts = {key: cell.layout for key, (_, cell) in cells.items()}
        tallies = (each.tally(layouts, first[1].trials) for each in stored)
        joint = next(filter(None, tallies), None) if first[1].trials == second[1].trials else None
        if joint and (summary := pair_summary(first, second, joint)) is not None:
            summaries[place] = summary
    return summaries


def _counts(tree: xr.DataTree, rows: Rows) -> _Counts:
    """The counts of rows that have one experiment and one metric."""
    dataset = tree[rows["experiment"][0]].dataset
    samples = list(metric_samples(dataset, rows["metric"][0]))
    keys = flat(dataset, CELL_KEY)
    sample, place = np.zeros((2, len(keys)), dtype=np.intp)
    for number, each in enumerate(samples):
        sample[each.cells], place[each.cells] = number, np.arange(len(each.cells))
    deals = deal_keys(dataset)
    cells = rows.cells
    return _Counts(samples, sample[cells], place[cells], keys[cells], deals[cells], dataset, cells)


def _alike(
    own: _Counts, other: _Counts, relation: NDArray[np.intp], levels: Floats
) -> Iterator[NDArray[np.intp]]:
    """Pairs that can be worked out together, in parts that take little memory."""
    kinds = (own.sample * len(other.samples) + other.sample) * 3 + relation
    distinct, level_numbers = np.unique(levels, return_inverse=True)
    kinds = kinds * len(distinct) + level_numbers
    order = np.argsort(kinds, kind="stable")
    widest = max(sample.counts.shape[1] for sample in (*own.samples, *other.samples))
    step = max(1, _MOST_BINS_AT_ONCE // widest)
    for kind in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
        yield from np.split(kind, range(step, len(kind), step))


def _verdicts(low: Column, high: Column) -> Column:
    cases = [low > 0, high < 0, (low == 0) & (high == 0)]
    return np.select(cases, ["higher", "lower", "same"], "unclear").astype(object)


def _with_labels(pairs: Pairs, results: dict[str, Column]) -> Rows:
    """`results`, after the labels of every dimension that either side has."""
    rows, baselines = pairs.rows, pairs.baseline_rows
    matched = dict(zip(rows["experiment"].tolist(), baselines["experiment"].tolist(), strict=True))
    dimensions = {
        new: {**baselines.dimensions[old], **rows.dimensions[new]} for new, old in matched.items()
    }
    names = list(dict.fromkeys(name for own in dimensions.values() for name in own))
    names.sort(key=lambda name: name == pairs.across)
    # A sweep may have a dimension called `baseline` or `verdict`.
    headers = {name: f"sweep.{name}" if name in results else name for name in names}
    missing = np.full(len(rows), None)
    labels = {}
    for name, header in headers.items():
        own, other = (side.columns.get(name, missing) for side in (rows, baselines))
        labels[header] = np.where(np.equal(own, missing), other, own)
    return replace(
        rows,
        columns={"experiment": rows["experiment"], **labels, **results},
        dimensions={
            experiment: {headers[name]: values for name, values in own.items()}
            for experiment, own in dimensions.items()
        },
    )
