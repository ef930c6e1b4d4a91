"""Choosing rows by their labels and by their results."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from pipeline.analysis.distributions import distribution_rows, observing_cells
from pipeline.analysis.filters import Filter
from pipeline.analysis.rows import MET, Rows, names_in, run_rows
from pipeline.analysis.simulated import simplest_shuffle, simulated_fields
from pipeline.stats.search import SIDES
from pipeline.util.dataset_names import METRIC_FIELDS
from pipeline.util.errors import InputError
from pipeline.util.names import find_name, known_name, plain_name
from pipeline.util.option_names import option

_NUMERIC_RESULTS = (*METRIC_FIELDS, "z", "count", MET, "trials")
_STOP_REASONS = ("trials", "precision", "max", "unfinished", *SIDES)


@dataclass(frozen=True, kw_only=True)
class Selection:
    """What `query` and `plot` are asked about. No experiments or metrics means all of them."""

    experiments: Sequence[str] = ()
    metrics: Sequence[str] = ()
    distribution: str | None = None
    filters: Sequence[Filter] = ()

    def __post_init__(self) -> None:
        if self.distribution is not None and self.metrics:
            raise InputError(
                f"{option('distribution')} shows an observable's values: "
                f"leave out {option('metric')}."
            )

    @property
    def names(self) -> list[str]:
        """Of the columns that it refers to."""
        return [test.name for test in self.filters]


def labelled_rows(tree: xr.DataTree, selection: Selection) -> Rows:
    """The rows whose labels pass. Filters on results wait until the intervals are settled."""
    if selection.distribution is None:
        rows = _of_experiments(run_rows(tree), selection.experiments)
        rows = _of_metrics(tree, rows, selection.metrics)
        refuse_metric_filters(names_in(tree, rows.dimensions, "metrics"), rows, selection.filters)
    else:
        rows = _distribution_rows(tree, selection, selection.distribution)
    rows = with_simulated(tree, rows, selection.names)
    return passing(rows, [test for test in selection.filters if not tests_result(rows, test)])


def with_simulated(tree: xr.DataTree, rows: Rows, names: Sequence[str]) -> Rows:
    """With a hidden column for each of `names` that is no column yet, but what cells simulated."""
    if not (lacking := [name for name in names if not find_name(name, rows.columns)]):
        return rows
    found = []
    for (experiment,), places in rows.groups(["experiment"]).items():
        cells, inverse = np.unique(rows.cells[places], return_inverse=True)
        found.append((places, inverse, simulated_fields(tree, experiment, cells)))
    offered = {name: 0 for *_, fields in found for name in fields if name not in rows.columns}
    columns = dict(rows.columns)
    for name in filter(None, (find_name(each, offered) for each in lacking)):
        columns[name] = np.full(len(rows), None)
        for places, inverse, fields in found:
            if name in fields:
                columns[name][places] = fields[name].at(inverse)
    return replace(rows, columns=columns, hidden=list(dict.fromkeys([*rows.hidden, *offered])))


def respelt(test: Filter, name: str, known: Collection[object]) -> Filter:
    """A filter on the field `shuffle` takes any spelling of one."""
    if name != "shuffle" or test.operand in known:
        return test
    simplest = simplest_shuffle(test.operand)
    return replace(test, operand=simplest) if simplest in known else test


def tests_result(rows: Rows, test: Filter) -> bool:
    name = column_name(rows, test.name)
    return name == "stop_reason" or _is_numeric_result(rows, name)


def _is_numeric_result(rows: Rows, name: str) -> bool:
    return name.removeprefix("result.") in _NUMERIC_RESULTS and not rows.has_dimension(name)


def passing(rows: Rows, filters: Sequence[Filter]) -> Rows:
    return rows.take(passes(rows, filters))


def passes(rows: Rows, filters: Sequence[Filter]) -> NDArray[np.bool_]:
    """Which rows pass every filter. A row whose experiment lacks the dimension does not."""
    passed = np.ones(len(rows), bool)
    for test in filters:
        name = column_name(rows, test.name)
        if _is_numeric_result(rows, name):
            column = rows[name]
            passed &= test.accepts_numbers(
                column.astype(float) if column.dtype == object else column
            )
        elif len(rows) or rows.has_dimension(name):
            passed &= _label_passes(rows, name, test)
    return passed


def column_name(rows: Rows, name: str) -> str:
    return known_name("dimension or field", name, dict.fromkeys([*rows.columns, *rows.hidden]))


def _label_passes(rows: Rows, name: str, test: Filter) -> NDArray[np.bool_]:
    column = rows[name].tolist()
    if rows.has_dimension(name):
        known = [label for own in rows.dimensions.values() for label in own.get(name, ())]
    else:
        known = list(_STOP_REASONS) if name == "stop_reason" else column
        test = respelt(test, name, known)
    return np.array(test.passes(column, known), dtype=bool)


def _of_experiments(rows: Rows, names: Sequence[str]) -> Rows:
    wanted = {known_name("experiment", name, list(rows.dimensions)) for name in names}
    return rows.of_experiments(wanted) if wanted else rows


def _of_metrics(tree: xr.DataTree, rows: Rows, names: Sequence[str]) -> Rows:
    known = names_in(tree, rows.dimensions, "metrics")
    wanted = {known_name("metric", name, known) for name in names}
    return rows.where("metric", wanted) if wanted else rows


def refuse_metric_filters(metrics: Collection[str], rows: Rows, filters: Sequence[Filter]) -> None:
    for test in filters:
        if test.name in metrics and test.name not in rows.columns:
            raise InputError(
                f"{test.name} is a metric, not a column. Write {option('metric', test.name)} "
                f"{option('where', f'estimate{test.operator}{test.operand}')}."
            )


def _distribution_rows(tree: xr.DataTree, selection: Selection, name: str) -> Rows:
    every = tree.attrs["experiments"]
    wanted = {known_name("experiment", each, every) for each in selection.experiments}
    experiments = [each for each in every if each in wanted or not wanted]
    observable = known_name("observable", name, names_in(tree, experiments, "observables"))
    cells = observing_cells(tree, experiments, observable)
    # Cells are chosen before their counts are read, so one cell of a huge run is cheap.
    cells = with_simulated(tree, cells, selection.names)
    swept = {plain_name(name) for own in (*cells.dimensions.values(), cells.hidden) for name in own}
    chosen = passing(cells, [test for test in selection.filters if plain_name(test.name) in swept])
    cells, chosen = cells.visible(), chosen.visible()
    # With no cell chosen, the filters will leave nothing of any one cell but its columns.
    return distribution_rows(tree, observable, chosen if len(chosen) else cells.take(slice(1)))
