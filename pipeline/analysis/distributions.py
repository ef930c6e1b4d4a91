"""An observable's whole distribution as rows: one for each cell and value."""

from collections.abc import Iterable, Iterator

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from pipeline.analysis.late_stops import stored_divisors
from pipeline.analysis.rows import MET, Column, Rows, cell_rows, is_given, join_rows, labels_at
from pipeline.stats.agreement import Agreement
from pipeline.stats.estimates import Estimates, Floats, IntervalMethod, stricter_levels
from pipeline.stats.metrics import Probability
from pipeline.stats.observables import Observable
from pipeline.store.samples import Sample, cells_with_targets, flat, observable_samples, rule_sets
from pipeline.util.dataset_names import RULE_SET
from pipeline.util.errors import InputError
from pipeline.util.option_names import option

MOST_VALUES = 1_100_000
"""The most rows that distributions may take: enough for card by position with 1,024 cards."""

LABEL = "label"

# The chance of each value is that of an event, which a trial shows (1) or does not (0).
_SHOWN = Observable(0, 1)
_CHANCE = Probability("shown", at_least=1)


def observing_cells(tree: xr.DataTree, experiments: Iterable[str], observable: str) -> Rows:
    """A row, with no results yet, for each cell that has `observable`. Some cell must."""
    parts = []
    for experiment in experiments:
        if observable not in tree[experiment].attrs["observables"]:
            continue
        cells = np.flatnonzero(_bins(tree[experiment].dataset, observable) >= 0)
        parts.append(cell_rows(tree, experiment, cells, {}, np.full(len(cells), np.nan)))
    return join_rows(parts)


def distribution_rows(tree: xr.DataTree, observable: str, cells: Rows) -> Rows:
    """The chance of each value in `cells`: one or more of the rows of `observing_cells`."""
    wanted = {experiment: own.cells for experiment, own in cells.split("experiment")}
    size = sum(_size(tree[name].dataset, observable, own) for name, own in wanted.items())
    if size > MOST_VALUES:
        raise InputError(
            f"the distributions of {observable} would take {size:,} rows, and the limit is "
            f"{MOST_VALUES:,}. Choose fewer cells with {option('where')}, or export the dataset."
        )
    parts = []
    for experiment, own in wanted.items():
        rows = join_rows(list(_sample_rows(tree, experiment, observable, own)))
        parts.append(rows.take(np.argsort(rows.cells, kind="stable")))
    # The empty part brings the dimensions of the experiments in which no cell was chosen.
    return join_rows([*parts, cells.take(slice(0))])


def value_chances(
    counts: Column, trials: Column, stopped: Column, *, confidence: Floats, method: IntervalMethod
) -> Estimates:
    """Estimates for values that came up `counts` times in `trials`."""
    events = np.stack([trials - counts, counts], axis=1)
    return _CHANCE.estimate(_SHOWN, events, confidence=confidence, method=method, stopped=stopped)


def value_agreement(counts: Column, trials: Column, exact: Column) -> Agreement:
    events = np.stack([trials - counts, counts], axis=1)
    return _CHANCE.agreement(_SHOWN, events, exact, np.stack([1 - exact, exact], axis=1))


def trials_counted(rows: Rows) -> Column:
    """For each row of a distribution, the trials that its count is out of."""
    met = rows.field(MET)
    if met is None:
        return rows["trials"]
    return np.where(is_given(met), met, rows["trials"]).astype(np.int64)


def has_condition(dataset: xr.Dataset, histogram: str) -> bool:
    """Whether it counts only the trials that met one."""
    return any(histogram in rules.layout.conditions for rules in rule_sets(dataset))


def _bins(dataset: xr.Dataset, observable: str) -> NDArray[np.int64]:
    """For each cell: 0 for an open range, and -1 if it lacks the observable or is excluded."""
    ranges = [rules.layout.histograms.get(observable) for rules in rule_sets(dataset)]
    bins = [found.bins if found else -1 for found in ranges]
    per_cell: NDArray[np.int64] = np.array([*bins, -1])[flat(dataset, RULE_SET)]
    return per_cell


def _size(dataset: xr.Dataset, observable: str, cells: NDArray[np.intp]) -> int:
    """How many rows these cells' distributions take."""
    bins = _bins(dataset, observable)[cells]
    open_ended = cells[bins == 0]
    samples = observable_samples(dataset, observable, open_ended)
    return int(
        bins.sum() + sum(_listed(each)[np.isin(each.cells, open_ended)].sum() for each in samples)
    )


def _listed(sample: Sample) -> NDArray[np.bool_]:
    """Which bins get a row. In an open range, those that occurred or can; at least the first."""
    listed = (sample.counts > 0) | (sample.law > 0) | (not sample.observable.is_open)
    listed[..., 0] |= ~listed.any(axis=-1)
    return np.asarray(listed)


def _sample_rows(
    tree: xr.DataTree, experiment: str, name: str, wanted: NDArray[np.intp]
) -> Iterator[Rows]:
    dataset = tree[experiment].dataset
    stopped = cells_with_targets(dataset)
    levels = stricter_levels(tree.attrs["confidence"], stored_divisors(dataset))
    is_conditional = has_condition(dataset, name)
    for sample in observable_samples(dataset, name, wanted):
        chosen = np.isin(sample.cells, wanted)
        if not chosen.any():
            continue
        observable, listed = sample.observable, _listed(sample)
        listed[~chosen] = False
        own, *cards, values = np.nonzero(listed)
        cells, counts, exact = sample.cells[own], sample.counts[listed], sample.law[listed]
        trials = sample.counts.sum(axis=-1)[own, *cards]
        found = value_chances(
            counts,
            trials,
            stopped[cells],
            confidence=levels[cells],
            method="exact" if is_conditional else tree.attrs["interval"],
        )
        gap = value_agreement(counts, trials, exact)
        results = {"observable": labels_at([name], np.zeros_like(cells))}
        if observable.cards:
            results["card"] = labels_at(range(1, observable.cards + 1), cards[0])
        results["value"] = labels_at(observable.values.tolist(), values)
        if observable.labels:
            results[LABEL] = labels_at(observable.labels, values)
        results |= interval_columns(found) | {"exact": exact, "z": gap.z, "count": counts}
        if is_conditional:
            results[MET] = trials.astype(object)
        yield cell_rows(tree, experiment, cells, results, gap.p_value)


def interval_columns(found: Estimates) -> dict[str, Column]:
    return {
        "estimate": found.estimate,
        "low": found.low,
        "high": found.high,
        "stderr": found.stderr,
    }
