"""Answers from a stored run: its rows selected, reduced to thresholds, sorted and limited."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from numbers import Integral
from typing import Any, get_args

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from pipeline.analysis.filters import Texts, Where, as_texts, label_number, parse_filters
from pipeline.analysis.intervals import with_intervals
from pipeline.analysis.rows import Column, Rows, blank_where, is_given
from pipeline.analysis.selection import Selection, column_name, labelled_rows, passes, tests_result
from pipeline.stats.estimates import IntervalMethod, low_level_problem
from pipeline.util.errors import InputError
from pipeline.util.names import known_name
from pipeline.util.numbers import parse_exact
from pipeline.util.option_names import option
from pipeline.util.text import label_text


@dataclass(frozen=True)
class FirstPassing:
    """Asks, for each group of the other labels, for the smallest or largest label that passes."""

    dimension: str
    largest: bool = False


@dataclass(frozen=True, kw_only=True)
class Query(Selection):
    """`confidence` and `method` default to the run's. A `-` before a sort key reverses it."""

    confidence: float | None = None
    method: IntervalMethod | None = None
    simultaneous: bool = False
    threshold: FirstPassing | None = None
    sort: Sequence[str] = ()
    limit: int | None = None
    pool: bool = False
    columns: Sequence[str] = ()
    pivot: str | None = None

    @property
    def names(self) -> list[str]:
        sort = (key.removeprefix("-") for key in self.sort)
        return [*super().names, *sort, *self.columns, *filter(None, [self.pivot])]

    @property
    def changes_intervals(self) -> bool:
        return bool(self.confidence or self.method or self.simultaneous or self.pool)


def read_query(
    *,
    experiment: Texts = None,
    metric: Texts = None,
    where: Where = None,
    distribution: str | None = None,
    smallest: str | None = None,
    largest: str | None = None,
    sort: Texts = None,
    limit: int | None = None,
    confidence: str | float | None = None,
    interval: str | None = None,
    simultaneous: bool = False,
    pool: bool = False,
    columns: Texts = None,
    pivot: str | None = None,
) -> Query:
    """From the options of a command, or the keywords of a function."""
    if smallest is not None and largest is not None:
        raise InputError(f"give {option('smallest')} or {option('largest')}, not both.")
    if limit is not None and not (isinstance(limit, Integral) and limit >= 1):
        raise InputError(f"{option('limit')} is a whole number, 1 or more, not {limit!r}.")
    dimension = smallest if largest is None else largest
    method: Any = interval and known_name("interval", interval, get_args(IntervalMethod))
    return Query(
        experiments=as_texts(experiment, "experiment"),
        metrics=as_texts(metric, "metric"),
        distribution=distribution,
        filters=parse_filters(where),
        confidence=None if confidence is None else _level(str(confidence)),
        method=method,
        simultaneous=simultaneous,
        threshold=None if dimension is None else FirstPassing(dimension, largest is not None),
        sort=_between_commas(as_texts(sort, "sort")),
        limit=limit,
        pool=pool,
        columns=_between_commas(as_texts(columns, "columns")),
        pivot=pivot,
    )


def _between_commas(texts: list[str]) -> list[str]:
    return [name.strip() for text in texts for name in text.split(",")]


def _level(text: str) -> float:
    try:
        level = float(parse_exact(text))
    except ValueError as error:
        raise InputError(f"{option('confidence')}: {error}") from None
    if not 0 < level < 1:
        raise InputError(
            f"{option('confidence')} lies between 0 and 1, such as 0.99 or 99%, not at {text}."
        )
    if problem := low_level_problem(level):
        raise InputError(f"{option('confidence')} {problem}")
    return level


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
    return narrowed(rows, query)


def narrowed(rows: Rows, query: Query) -> Rows:
    """Rows whose intervals are settled: filtered by their results, reduced, sorted and limited."""
    conditions = [test for test in query.filters if tests_result(rows, test)]
    passed = passes(rows, conditions)
    if any(test.name in ("estimate", "low", "high") for test in conditions):
        rows = replace(rows, unplayed=int(np.sum((rows["trials"] == 0) & ~np.isnan(rows["exact"]))))
    if query.threshold is None:
        rows = rows.take(passed)
    elif conditions:
        rows = _thresholds(rows, passed, query.threshold)
    else:
        example = option("where", "high<0.51")
        raise InputError(f"a threshold needs a condition on results, such as {example}.")
    return _sorted(rows, query.sort).take(slice(query.limit))


def _thresholds(rows: Rows, passed: NDArray[np.bool_], threshold: FirstPassing) -> Rows:
    name = known_name("dimension", threshold.dimension, rows.dimension_names)
    swept = is_given(rows[name])
    rows, passed = rows.take(swept), passed[swept]
    if len(rows) and all(label_number(label) is None for label in set(rows[name].tolist())):
        raise InputError(f"a threshold needs a dimension of numbers, and {name} is not one.")
    ranks = ranks_of(rows[name]) * (-1 if threshold.largest else 1)
    ranks[~passed] = np.inf
    groups = rows.groups([label for label in rows.key_names if label != name])
    best = np.array([places[np.argmin(ranks[places])] for places in groups.values()], np.intp)
    return _blanked(rows.take(best), ~passed[best], name)


def _blanked(rows: Rows, never: NDArray[np.bool_], dimension: str) -> Rows:
    """The groups that never pass keep their other labels, and nothing else."""
    columns = dict(rows.columns)
    for name in columns.keys() - set(rows.key_names) | {dimension}:
        columns[name] = blank_where(never, columns[name])
    return replace(rows, columns=columns, gaps=rows.gaps & ~never)


def _sorted(rows: Rows, keys: Sequence[str]) -> Rows:
    """A stable sort, with unknown values last in either direction."""
    ranks = [
        ranks_of(rows[column_name(rows, key.removeprefix("-"))])
        * (-1 if key.startswith("-") else 1)
        for key in keys
    ]
    return rows.take(np.lexsort(ranks[::-1])) if ranks else rows


def ranks_of(column: Column) -> NDArray[np.float64]:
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
