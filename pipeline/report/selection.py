"""Choosing rows by their labels and by their results."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from pipeline.errors import InputError
from pipeline.names import known_name, plain_name
from pipeline.report.distributions import distribution_rows, observing_cells
from pipeline.report.filters import Filter
from pipeline.report.rows import STORED_FIELDS, Rows, names_in, run_rows

_NUMERIC_RESULTS = (*STORED_FIELDS, "z", "count", "trials")
_STOP_REASONS = ("trials", "precision", "max", "unfinished")


@dataclass(frozen=True, kw_only=True)
class Selection:
    """What `query` and `plot` are asked about. No experiments or metrics means all of them."""

    experiments: Sequence[str] = ()
    metrics: Sequence[str] = ()
    distribution: str | None = None
    filters: Sequence[Filter] = ()

    def __post_init__(self) -> None:
        if self.distribution is not None and self.metrics:
            raise InputError("--distribution shows an observable's values: leave out --metric.")


def labelled_rows(tree: xr.DataTree, selection: Selection) -> Rows:
    """The rows whose labels pass. Filters on results wait until the intervals are settled."""
    if selection.distribution is None:
        rows = _of_experiments(run_rows(tree), selection.experiments)
        rows = _of_metrics(tree, rows, selection.metrics)
        _refuse_metric_filters(tree, rows, selection.filters)
    else:
        rows = _distribution_rows(tree, selection, selection.distribution)
    return passing(rows, [test for test in selection.filters if not tests_result(rows, test)])


def tests_result(rows: Rows, test: Filter) -> bool:
    return column_name(rows, test.name) in (*_NUMERIC_RESULTS, "stop_reason")


def passing(rows: Rows, filters: Sequence[Filter]) -> Rows:
    return rows.take(passes(rows, filters))


def passes(rows: Rows, filters: Sequence[Filter]) -> NDArray[np.bool_]:
    """Which rows pass every filter. A row whose experiment lacks the dimension does not."""
    passed = np.ones(len(rows), bool)
    for test in filters:
        name = column_name(rows, test.name)
        if name in _NUMERIC_RESULTS:
            passed &= test.accepts_numbers(rows[name])
        elif len(rows) or rows.has_dimension(name):
            passed &= _label_passes(rows, name, test)
    return passed


def column_name(rows: Rows, name: str) -> str:
    return known_name("dimension or field", name, list(rows.columns))


def _label_passes(rows: Rows, name: str, test: Filter) -> NDArray[np.bool_]:
    column = rows[name].tolist()
    if rows.has_dimension(name):
        known = [label for own in rows.dimensions.values() for label in own.get(name, ())]
    else:
        known = list(_STOP_REASONS) if name == "stop_reason" else column
    # Python holds True equal to 1, and two experiments may have one each.
    typed = list(dict.fromkeys((type(label), label) for label in known if label is not None))
    verdicts = dict(zip(typed, test.accepts([label for _, label in typed]), strict=True))
    return np.array([verdicts.get((type(label), label), False) for label in column], dtype=bool)


def _of_experiments(rows: Rows, names: Sequence[str]) -> Rows:
    wanted = {known_name("experiment", name, list(rows.dimensions)) for name in names}
    return rows.of_experiments(wanted) if wanted else rows


def _of_metrics(tree: xr.DataTree, rows: Rows, names: Sequence[str]) -> Rows:
    known = names_in(tree, rows.dimensions, "metrics")
    wanted = {known_name("metric", name, known) for name in names}
    return rows.where("metric", wanted) if wanted else rows


def _refuse_metric_filters(tree: xr.DataTree, rows: Rows, filters: Sequence[Filter]) -> None:
    metrics = names_in(tree, rows.dimensions, "metrics")
    for test in filters:
        if test.name in metrics and test.name not in rows.columns:
            raise InputError(
                f"{test.name} is a metric, not a column. Write "
                f"--metric {test.name} --where 'estimate{test.operator}{test.operand}'."
            )


def _distribution_rows(tree: xr.DataTree, selection: Selection, name: str) -> Rows:
    every = tree.attrs["experiments"]
    wanted = {known_name("experiment", each, every) for each in selection.experiments}
    experiments = [each for each in every if each in wanted or not wanted]
    observable = known_name("observable", name, names_in(tree, experiments, "observables"))
    cells = observing_cells(tree, experiments, observable)
    # Cells are chosen before their counts are read, so one cell of a huge run is cheap.
    swept = {plain_name(name) for own in cells.dimensions.values() for name in own}
    chosen = passing(cells, [test for test in selection.filters if plain_name(test.name) in swept])
    # With no cell chosen, the filters will leave nothing of any one cell but its columns.
    return distribution_rows(tree, observable, chosen if len(chosen) else cells.take(slice(1)))
