"""Intervals at another level, or by another method, than a run was published with."""

from dataclasses import replace

import numpy as np
import xarray as xr

from pipeline.errors import InputError
from pipeline.report.distributions import interval_columns, value_chances
from pipeline.report.rows import Column, Rows
from pipeline.stats.estimates import estimate
from pipeline.stats.metrics import IntervalMethod
from pipeline.store.samples import metric_samples


def with_intervals(
    tree: xr.DataTree, rows: Rows, *, confidence: float, method: IntervalMethod, simultaneous: bool
) -> Rows:
    """`rows` with new bounds from the stored counts.

    Simultaneous intervals are Bonferroni's, which hold however the rows depend on each other.
    """
    family = max(1, int(np.sum(rows["trials"] > 0))) if simultaneous else 1
    level = 1 - (1 - confidence) / family if family > 1 else confidence
    if level >= 1:
        raise InputError(f"a level of {confidence} is too close to 1 for {family:,} rows at once.")
    if (level, method) == (rows.confidence, rows.method):
        return rows
    if "metric" in rows.columns:
        bounds = _metric_bounds(tree, rows, level, method)
    else:
        counts, trials, reasons = rows["count"], rows["trials"], rows["stop_reason"]
        found = value_chances(counts, trials, reasons, confidence=level, method=method)
        bounds = interval_columns(found)
    columns = {**rows.columns, **bounds}
    return replace(rows, columns=columns, confidence=confidence, method=method, family=family)


def _metric_bounds(
    tree: xr.DataTree, rows: Rows, level: float, method: IntervalMethod
) -> dict[str, Column]:
    bounds = np.full((2, len(rows)), np.nan)
    for (experiment, metric), places in rows.groups(["experiment", "metric"]).items():
        dataset, cells = tree[experiment].dataset, rows.cells[places]
        by_cell = np.full((2, dataset["trials"].size), np.nan)
        for sample in metric_samples(dataset, metric, cells):
            found = estimate(
                sample.metric,
                sample.observable,
                sample.counts,
                confidence=level,
                method=method,
                stopped=sample.stopped,
            )
            by_cell[:, sample.cells] = found.low, found.high
        bounds[:, places] = by_cell[:, cells]
    return {"low": bounds[0], "high": bounds[1]}
