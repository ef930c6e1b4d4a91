"""Intervals at another level, or by another method, than a run was published with."""

from dataclasses import replace

import numpy as np
import xarray as xr

from pipeline.analysis.distributions import interval_columns, trials_counted, value_chances
from pipeline.analysis.late_stops import stored_divisors
from pipeline.analysis.rows import MET, Column, Rows, is_given
from pipeline.stats.estimates import IntervalMethod, shared_level, stricter_levels
from pipeline.stats.search import looks_at
from pipeline.store.samples import metric_samples, search_of
from pipeline.util.dataset_names import TRIALS
from pipeline.util.errors import InputError


def with_intervals(
    tree: xr.DataTree, rows: Rows, *, confidence: float, method: IntervalMethod, simultaneous: bool
) -> Rows:
    """`rows` with new bounds from the stored counts.

    Simultaneous intervals are Bonferroni's, which hold however the rows depend on each other.
    """
    family, level = family_and_level(rows, confidence, simultaneous=simultaneous)
    if (level, method) == (rows.confidence, rows.method):
        return rows
    if "metric" in rows.columns:
        bounds = _metric_bounds(tree, rows, level, method)
    else:
        counts, trials, stopped = rows["count"], trials_counted(rows), rows.stopped
        if (met := rows.field(MET)) is not None:  # Under a condition it is Clopper-Pearson's.
            stopped = stopped | is_given(met)
        levels = np.empty(len(rows))
        for (experiment,), places in rows.groups(["experiment"]).items():
            divisors = stored_divisors(tree[experiment].dataset)[rows.cells[places]]
            levels[places] = stricter_levels(level, divisors)
        found = value_chances(counts, trials, stopped, confidence=levels, method=method)
        bounds = interval_columns(found)
    columns = {**rows.columns, **bounds}
    return replace(rows, columns=columns, confidence=confidence, method=method, family=family)


def family_and_level(rows: Rows, confidence: float, *, simultaneous: bool) -> tuple[int, float]:
    """How many intervals hold at once with that confidence, and the level that each one needs."""
    family = max(1, int(np.sum(rows["trials"] > 0))) if simultaneous else 1
    if (level := shared_level(confidence, family)) >= 1:
        raise InputError(f"a level of {confidence} is too close to 1 for {family:,} rows at once.")
    return family, level


def _metric_bounds(
    tree: xr.DataTree, rows: Rows, level: float, method: IntervalMethod
) -> dict[str, Column]:
    bounds = np.full((2, len(rows)), np.nan)
    for (experiment, metric), places in rows.groups(["experiment", "metric"]).items():
        dataset, cells = tree[experiment].dataset, rows.cells[places]
        by_cell = np.full((2, dataset[TRIALS].size), np.nan)
        looks = looks_at(search_of(dataset), metric)
        levels = stricter_levels(level, looks * stored_divisors(dataset))
        for sample in metric_samples(dataset, metric, cells):
            found = sample.metric.estimate(
                sample.observable,
                sample.counts,
                confidence=levels[sample.cells],
                method=method,
                stopped=sample.stopped,
            )
            by_cell[:, sample.cells] = found.low, found.high
        bounds[:, places] = by_cell[:, cells]
    return {"low": bounds[0], "high": bounds[1]}
