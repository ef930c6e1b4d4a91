"""An observable's whole distribution as rows: one for each cell and value."""

from collections.abc import Iterable, Iterator

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from pipeline.errors import InputError
from pipeline.report.rows import Column, Rows, cell_rows, flat, join_rows, labels_at
from pipeline.stats.agreement import agreement
from pipeline.stats.estimates import Estimates, estimate
from pipeline.stats.metrics import IntervalMethod, Probability
from pipeline.stats.observables import Observable
from pipeline.store.samples import had_target, observable_samples

MOST_VALUES = 1_100_000
"""The most rows that distributions may take: enough for card by position with 1,024 cards."""

# The chance of each value is that of an event, which a trial shows (1) or does not (0).
_SHOWN = Observable(0, 1)
_CHANCE = Probability("shown", at_least=1)


def observing_cells(tree: xr.DataTree, experiments: Iterable[str], observable: str) -> Rows:
    """A row, with no results yet, for each cell that has `observable`. Some cell must."""
    parts = []
    for experiment in experiments:
        if observable not in tree[experiment].attrs["observables"]:
            continue
        cells = np.flatnonzero(_bins(tree[experiment].dataset, observable))
        parts.append(cell_rows(tree, experiment, cells, {}, np.full(len(cells), np.nan)))
    return join_rows(parts)


def distribution_rows(tree: xr.DataTree, observable: str, cells: Rows) -> Rows:
    """The chance of each value in `cells`, which are some of `observing_cells`, and not none."""
    wanted = {experiment: own.cells for experiment, own in cells.split("experiment")}
    size = sum(_bins(tree[name].dataset, observable)[own].sum() for name, own in wanted.items())
    if size > MOST_VALUES:
        raise InputError(
            f"the distributions of {observable} would take {size:,} rows, and the limit is "
            f"{MOST_VALUES:,}. Choose fewer cells with --where, or use `pipeline export`."
        )
    parts = []
    for experiment, own in wanted.items():
        rows = join_rows(list(_sample_rows(tree, experiment, observable, own)))
        parts.append(rows.take(np.argsort(rows.cells, kind="stable")))
    # The empty part brings the dimensions of the experiments in which no cell was chosen.
    return join_rows([*parts, cells.take(slice(0))])


def value_chances(
    counts: Column, trials: Column, reasons: Column, *, confidence: float, method: IntervalMethod
) -> Estimates:
    """Estimates for values that came up `counts` times in `trials`."""
    events = np.stack([trials - counts, counts], axis=1)
    stopped = had_target(reasons)
    return estimate(_CHANCE, _SHOWN, events, confidence=confidence, method=method, stopped=stopped)


def _bins(dataset: xr.Dataset, observable: str) -> NDArray[np.int64]:
    """How many values each cell's histogram has: 0 if it lacks the observable, or is excluded."""
    ranges = [rules["observables"].get(observable) for rules in dataset.attrs["rule_sets"]]
    bins = [Observable(**found).bins if found else 0 for found in ranges]
    per_cell: NDArray[np.int64] = np.array([*bins, 0])[flat(dataset, "rule_set")]
    return per_cell


def _sample_rows(
    tree: xr.DataTree, experiment: str, name: str, wanted: NDArray[np.intp]
) -> Iterator[Rows]:
    dataset = tree[experiment].dataset
    trials, reasons = flat(dataset, "trials"), flat(dataset, "stop_reason")
    for sample in observable_samples(dataset, name, wanted):
        chosen = np.isin(sample.cells, wanted)
        if not chosen.any():
            continue
        observable = sample.observable
        cells = np.repeat(sample.cells[chosen], observable.bins)
        cards, values = np.divmod(np.arange(len(cells)) % observable.bins, observable.width)
        counts, exact = sample.counts[chosen].reshape(-1), sample.law[chosen].reshape(-1)
        level, method = tree.attrs["confidence"], tree.attrs["interval"]
        found = value_chances(
            counts, trials[cells], reasons[cells], confidence=level, method=method
        )
        events = np.stack([trials[cells] - counts, counts], axis=1)
        gap = agreement(_CHANCE, _SHOWN, events, exact, np.stack([1 - exact, exact], axis=1))
        results = {"observable": labels_at([name], np.zeros_like(cells))}
        if observable.cards:
            results["card"] = labels_at(dataset[f"{name}_card"].values.tolist(), cards)
        results["value"] = labels_at(range(observable.low, observable.high + 1), values)
        results |= interval_columns(found) | {"exact": exact, "z": gap.z, "count": counts}
        yield cell_rows(tree, experiment, cells, results, gap.p_value)


def interval_columns(found: Estimates) -> dict[str, Column]:
    return {
        "estimate": found.estimate,
        "low": found.low,
        "high": found.high,
        "stderr": found.stderr,
    }
