"""Differences between paired rows, with intervals that hold for all of them at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from pipeline.report.comparison_pairs import Pairs
from pipeline.report.rows import Column, Rows, flat
from pipeline.stats.differences import Side, difference
from pipeline.store.samples import MetricSample, metric_samples

_MOST_BINS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class _Counts:
    """Where each of some rows has its counts: in which of `samples`, and at which place there."""

    samples: list[MetricSample]
    sample: NDArray[np.intp]
    place: NDArray[np.intp]
    cell_keys: Column

    def side(self, rows: NDArray[np.intp]) -> Side:
        """These rows, which all lie in one sample."""
        sample = self.samples[self.sample[rows[0]]]
        return Side(sample.metric, sample.observable, sample.counts[self.place[rows]])


def compared(pairs: Pairs, confidence: float) -> Rows:
    """A row for each pair. Bonferroni's intervals hold however the pairs depend on each other."""
    rows, baselines = pairs.rows, pairs.baseline_rows
    level = 1 - (1 - confidence) / len(rows)
    gap, low, high = found = np.empty((3, len(rows)))
    shared = np.empty(len(rows), dtype=bool)
    for places in rows.groups(["experiment", "metric"]).values():
        own = _counts(pairs.tree, rows.take(places))
        other = _counts(pairs.baseline_tree, baselines.take(places))
        shared[places] = own.cell_keys == other.cell_keys
        for part in _alike(own, other, shared[places]):
            is_shared = bool(shared[places[part[0]]])
            result = difference(
                own.side(part), other.side(part), shared=is_shared, confidence=level
            )
            found[:, places[part]] = result.difference, result.low, result.high
    results = {
        **({"baseline": baselines[pairs.across]} if pairs.across else {}),
        "metric": rows["metric"],
        "estimate": rows["estimate"],
        "baseline_estimate": baselines["estimate"],
        "difference": gap,
        "low": low,
        "high": high,
        "shared_trials": np.where(shared, np.minimum(rows["trials"], baselines["trials"]), 0),
        "verdict": _verdicts(low, high),
    }
    return replace(_with_labels(pairs, results), confidence=confidence, family=len(rows))


def _counts(tree: xr.DataTree, rows: Rows) -> _Counts:
    """The counts of rows that have one experiment and one metric."""
    dataset = tree[rows["experiment"][0]].dataset
    samples = list(metric_samples(dataset, rows["metric"][0]))
    keys = flat(dataset, "cell_key")
    sample, place = np.zeros((2, len(keys)), dtype=np.intp)
    for number, each in enumerate(samples):
        sample[each.cells], place[each.cells] = number, np.arange(len(each.cells))
    return _Counts(samples, sample[rows.cells], place[rows.cells], keys[rows.cells])


def _alike(own: _Counts, other: _Counts, shared: NDArray[np.bool_]) -> Iterator[NDArray[np.intp]]:
    """Pairs that can be worked out together, in parts that take little memory."""
    kinds = (own.sample * len(other.samples) + other.sample) * 2 + shared
    order = np.argsort(kinds, kind="stable")
    widest = max(sample.observable.width for sample in (*own.samples, *other.samples))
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
