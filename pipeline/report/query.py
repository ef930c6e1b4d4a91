"""Answers from a stored run: its rows selected, reduced to thresholds, sorted and limited."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from pipeline.errors import InputError
from pipeline.names import known_name
from pipeline.report.filters import label_number
from pipeline.report.intervals import with_intervals
from pipeline.report.rows import Column, Rows
from pipeline.report.selection import Selection, column_name, labelled_rows, passes, tests_result
from pipeline.stats.metrics import IntervalMethod
from pipeline.text import label_text


@dataclass(frozen=True)
class Threshold:
    """Asks, for each group of the other labels, for the smallest or largest label that passes."""

    dimension: str
    largest: bool = False


@dataclass(frozen=True, kw_only=True)
class Query(Selection):
    """`confidence` and `method` default to the run's. A `-` before a sort key reverses it."""

    confidence: float | None = None
    method: IntervalMethod | None = None
    simultaneous: bool = False
    threshold: Threshold | None = None
    sort: Sequence[str] = ()
    limit: int | None = None


def answer(tree: xr.DataTree, query: Query) -> Rows:
    rows = labelled_rows(tree, query)
    # Rows that a filter on results or a limit leaves out still count among the simultaneous
    # intervals: to pick a row for its result is to have looked at the others.
    rows = with_intervals(
        tree,
        rows,
        confidence=query.confidence or rows.confidence,
        method=query.method or rows.method,
        simultaneous=query.simultaneous,
    )
    conditions = [test for test in query.filters if tests_result(rows, test)]
    passed = passes(rows, conditions)
    if query.threshold is None:
        rows = rows.take(passed)
    elif conditions:
        rows = _thresholds(rows, passed, query.threshold)
    else:
        raise InputError("a threshold needs a condition on results, such as --where 'high<0.51'.")
    return _sorted(rows, query.sort).take(slice(query.limit))


def _thresholds(rows: Rows, passed: NDArray[np.bool_], threshold: Threshold) -> Rows:
    known = [name for name in rows.columns if rows.has_dimension(name)]
    name = known_name("dimension", threshold.dimension, known)
    swept = np.not_equal(rows[name], np.array(None))
    rows, passed = rows.take(swept), passed[swept]
    if len(rows) and all(label_number(label) is None for label in set(rows[name].tolist())):
        raise InputError(f"a threshold needs a dimension of numbers, and {name} is not one.")
    ranks = _ranks(rows[name]) * (-1 if threshold.largest else 1)
    ranks[~passed] = np.inf
    groups = rows.groups([label for label in rows.label_names if label != name])
    best = np.array([places[np.argmin(ranks[places])] for places in groups.values()], np.intp)
    return _blanked(rows.take(best), ~passed[best], name)


def _blanked(rows: Rows, never: NDArray[np.bool_], dimension: str) -> Rows:
    """The groups that never pass keep their other labels, and nothing else."""
    columns = dict(rows.columns)
    for name in columns.keys() - set(rows.label_names) | {dimension}:
        blank = np.array(np.nan if columns[name].dtype.kind == "f" else None)
        columns[name] = np.where(never, blank, columns[name])
    return replace(rows, columns=columns, gaps=rows.gaps & ~never)


def _sorted(rows: Rows, keys: Sequence[str]) -> Rows:
    """A stable sort, with unknown values last in either direction."""
    ranks = [
        _ranks(rows[column_name(rows, key.removeprefix("-"))]) * (-1 if key.startswith("-") else 1)
        for key in keys
    ]
    return rows.take(np.lexsort(ranks[::-1])) if ranks else rows


def _ranks(column: Column) -> NDArray[np.float64]:
    """Numbers that sort as the column does: numbers before text, and NaN for what is missing."""
    if column.dtype != object:
        return column.astype(float)
    labels = column.tolist()
    in_order = sorted(set(labels) - {None}, key=_label_order)
    ranks = {label: rank for rank, label in enumerate(in_order)}
    return np.array([ranks.get(label, np.nan) for label in labels], dtype=float)


def _label_order(label: object) -> tuple[bool, Fraction, str, str]:
    number, text = label_number(label), label_text(label)
    return number is None, number or Fraction(0), text.casefold(), text
