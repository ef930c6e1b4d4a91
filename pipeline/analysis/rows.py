"""A run as tidy rows: one for each cell and metric."""

from __future__ import annotations

import sys
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from pipeline import released
from pipeline.analysis.simulated import MAIN_FIELDS
from pipeline.stats.agreement import unexplained
from pipeline.stats.estimates import IntervalMethod
from pipeline.store.samples import cells_with_targets, flat, metric_samples, rule_sets
from pipeline.util.dataset_names import (
    METRIC_FIELDS,
    RULE_SET,
    STOP_REASON,
    TRIALS,
    metric_variable,
)

Column = NDArray[Any]

RUN = "run"
"""The column, in rows of several runs, that names each one's."""
MET = "met"
"""The column that says how many trials met a row's condition."""
_RECORDS_AT_ONCE = 4096


@dataclass(frozen=True)
class Rows:
    """Rows kept as columns, since a run may have hundreds of thousands.

    A dimension's column holds Python labels, and None where the row's experiment lacks it.
    """

    columns: Mapping[str, Column]
    """What is printed, in order: `experiment`, the dimensions, then the results."""
    dimensions: Mapping[str, Mapping[str, Sequence[Any]]]
    """Each experiment's dimensions, with all their labels in the sweep's order."""
    cells: NDArray[np.intp]
    """Each row's cell, as a flat index into its experiment's grid."""
    p_values: NDArray[np.float64]
    """The chance of a gap from the exact value as large as each row's."""
    gaps: NDArray[np.bool_]
    """Whether chance cannot explain that gap, given how many rows there were to find one in."""
    stopped: NDArray[np.bool_]
    """Whether each row's cell has a precision target."""
    confidence: float
    method: IntervalMethod
    family: int = 1
    """How many intervals hold all at once at that confidence."""
    gaps_found: int = 0
    """How many gaps there were before any rows were left out."""
    unplayed: int = 0
    """How many rows could not pass a filter on estimates, as they have no trials."""
    hidden: Sequence[str] = ()
    """Fields of what cells simulated that are not printed. The last columns are any asked for."""

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def take(self, index: NDArray[Any] | slice) -> Rows:
        """The rows at a mask, a slice or an array of places."""
        return replace(
            self,
            columns={name: column[index] for name, column in self.columns.items()},
            cells=self.cells[index],
            p_values=self.p_values[index],
            gaps=self.gaps[index],
            stopped=self.stopped[index],
        )

    def where(self, name: str, labels: Collection[object]) -> Rows:
        return self.take(np.array([label in labels for label in self[name].tolist()], dtype=bool))

    def of_experiments(self, names: Collection[str]) -> Rows:
        """The rows of these experiments, without the columns of other experiments' dimensions."""
        dimensions = {name: own for name, own in self.dimensions.items() if name in names}
        rows = replace(self.where("experiment", names), dimensions=dimensions)
        kept = [
            name for name in rows.columns if rows.has_dimension(name) == self.has_dimension(name)
        ]
        return replace(rows, columns={name: rows[name] for name in kept})

    def groups(self, names: Sequence[str]) -> dict[tuple[Any, ...], NDArray[np.intp]]:
        """The places of the rows that agree in these columns, in order of first appearance."""
        keys = zip(*(self[name].tolist() for name in names), strict=True) if names else repeat(())
        places: dict[tuple[Any, ...], array[int]] = defaultdict(lambda: array("q"))
        for place, key in zip(range(len(self)), keys, strict=False):
            places[key].append(place)
        return {key: np.array(index, np.intp) for key, index in places.items()}

    def split(self, name: str) -> Iterator[tuple[Any, Rows]]:
        """Each value of a column, with its rows."""
        for (value,), places in self.groups([name]).items():
            # A slice shares the columns' memory, which a list of places would copy.
            is_unbroken = places[-1] - places[0] == len(places) - 1
            yield value, self.take(slice(places[0], places[-1] + 1) if is_unbroken else places)

    def has_dimension(self, name: str) -> bool:
        return any(name in own for own in self.dimensions.values())

    @property
    def dimension_names(self) -> list[str]:
        return list(filter(self.has_dimension, self.columns))

    def field(self, name: str) -> Column | None:
        """A result that only some runs have, even if a dimension has taken its name."""
        return self.columns.get(
            f"result.{name}", None if self.has_dimension(name) else self.columns.get(name)
        )

    @property
    def label_names(self) -> list[str]:
        """The columns that say what a row is about."""
        return list(self.columns)[: list(self.columns).index("estimate")]

    @property
    def is_store_wide(self) -> bool:
        """Whether they say what run they are from, and what their cells simulated."""
        return next(iter(self.columns)) == RUN

    @property
    def key_names(self) -> list[str]:
        """The labels that tell rows apart, without those that follow from the others."""
        following = MAIN_FIELDS if self.is_store_wide else ()
        return [n for n in self.label_names if n not in following or self.has_dimension(n)]

    def visible(self) -> Rows:
        columns = {name: own for name, own in self.columns.items() if name not in self.hidden}
        return replace(self, columns=columns, hidden=())

    def records(self) -> Iterator[dict[str, Any]]:
        """Each row as plain Python values, with its own experiment's dimensions only."""
        every = {name for names in self.dimensions.values() for name in names}
        every -= set(MAIN_FIELDS if self.is_store_wide else ())
        foreign = {name: every - set(own) for name, own in self.dimensions.items()}
        for start in range(0, len(self), _RECORDS_AT_ONCE):
            part = slice(start, start + _RECORDS_AT_ONCE)
            columns = [plain_values(column[part]) for column in self.columns.values()]
            for row in zip(*columns, strict=True):
                record = dict(zip(self.columns, row, strict=True))
                for name in foreign.get(record["experiment"], ()):
                    record.pop(name, None)
                yield record


def run_rows(tree: xr.DataTree) -> Rows:
    """Every row of a run: by experiment, then cell, then metric. Excluded cells have none."""
    return join_rows([_experiment_rows(tree, name) for name in tree.attrs["experiments"]])


def join_rows(parts: Sequence[Rows]) -> Rows:
    """The rows of all `parts` in turn, with gaps judged across all of them."""
    dimensions = {name: own for part in parts for name, own in part.dimensions.items()}
    names = ["experiment", *(name for own in dimensions.values() for name in own)]
    for part in parts:
        # A column that only some parts have goes before the next that is known.
        for place, name in reversed(list(enumerate(own := list(part.columns)))):
            if name not in names:
                follows = place + 1 < len(own)
                names.insert(names.index(own[place + 1]) if follows else len(names), name)
    p_values = np.concatenate([part.p_values for part in parts])
    gaps = unexplained(p_values)
    return replace(
        parts[0],
        columns={name: _joined_column(parts, name) for name in dict.fromkeys(names)},
        dimensions=dimensions,
        cells=np.concatenate([part.cells for part in parts]),
        p_values=p_values,
        gaps=gaps,
        stopped=np.concatenate([part.stopped for part in parts]),
        gaps_found=int(gaps.sum()),
    )


def cell_rows(
    tree: xr.DataTree,
    experiment: str,
    cells: NDArray[np.intp],
    results: Mapping[str, Column],
    p_values: NDArray[np.float64],
) -> Rows:
    """Rows of `results`, between their cells' labels and their cells' trials."""
    dataset = tree[experiment].dataset
    dimensions = {name: dataset[name].values.tolist() for name in dataset.attrs["dimensions"]}
    places = np.unravel_index(cells, dataset[TRIALS].shape) if dimensions else ()
    columns = {"experiment": labels_at([experiment], np.zeros_like(cells))}
    for (name, labels), place in zip(dimensions.items(), places, strict=True):
        columns[name] = labels_at(labels, place)
    # A field that is newer than a sweep variable of its name gives way to it, in the whole run.
    new = results.keys() - released.ROW_FIELDS
    taken = new and new & set(names_in(tree, tree.attrs["experiments"], "dimensions"))
    columns |= {f"result.{name}" if name in taken else name: results[name] for name in results}
    columns["trials"] = flat(dataset, TRIALS)[cells]
    columns["stop_reason"] = labels_at(list(map(sys.intern, flat(dataset, STOP_REASON))), cells)
    gaps, stopped = np.zeros(len(cells), bool), cells_with_targets(dataset)[cells]
    confidence, method = tree.attrs["confidence"], tree.attrs["interval"]
    return Rows(
        columns, {experiment: dimensions}, cells, p_values, gaps, stopped, confidence, method
    )


def is_given(column: Column) -> NDArray[np.bool_]:
    """Where it holds anything but None."""
    return np.asarray(np.not_equal(column, np.array(None)))


def blank_where(is_blank: NDArray[np.bool_], column: Column) -> Column:
    """With NaN there in a column of floats, and None in any other."""
    return np.where(is_blank, np.array(np.nan if column.dtype.kind == "f" else None), column)


def labels_at(labels: Sequence[object], places: NDArray[np.intp]) -> Column:
    return np.array(labels, dtype=object)[places]


def names_in(tree: xr.DataTree, experiments: Iterable[str], kind: str) -> list[str]:
    """The `metrics`, `observables` or `dimensions` of some experiments, each once."""
    return list(dict.fromkeys(name for each in experiments for name in tree[each].attrs[kind]))


def _experiment_rows(tree: xr.DataTree, experiment: str) -> Rows:
    dataset = tree[experiment].dataset
    metrics, every = list(dataset.attrs["metrics"]), rule_sets(dataset)
    # The last line is for excluded cells, whose rule set is -1.
    has_metric = [[name in rules.metrics for name in metrics] for rules in every]
    present = np.array([*has_metric, [False] * len(metrics)])[flat(dataset, RULE_SET)]
    cells, metric_places = np.nonzero(present)

    def column(by_metric: Sequence[Column]) -> Column:
        return np.asarray(np.stack(by_metric, axis=1)[present] if metrics else [], dtype=float)

    # First, so that the counts have been let go before the columns take their room.
    agreements = [_metric_agreement(dataset, name) for name in metrics]
    results = {"metric": labels_at(metrics, metric_places)}
    for field in METRIC_FIELDS:
        results[field] = column([flat(dataset, metric_variable(name, field)) for name in metrics])
    results["z"] = column([z for z, _ in agreements])
    if conditional := {name for rules in every for name, own in rules.metrics.items() if own.given}:
        met = np.full(present.shape, None)
        for name in conditional:
            met[:, metrics.index(name)] = _trials_met(dataset, name)
        results[MET] = met[present]
    return cell_rows(tree, experiment, cells, results, column([p for _, p in agreements]))


def _metric_agreement(dataset: xr.Dataset, name: str) -> tuple[Column, Column]:
    exact = flat(dataset, metric_variable(name, "exact"))
    z, p_values = np.full((2, exact.size), np.nan)
    comparable = np.flatnonzero(~np.isnan(exact) & (flat(dataset, TRIALS) > 0))
    for sample in metric_samples(dataset, name, comparable):
        found = sample.metric.agreement(
            sample.observable, sample.counts, exact[sample.cells], sample.law
        )
        z[sample.cells], p_values[sample.cells] = found.z, found.p_value
    return z, p_values


def _trials_met(dataset: xr.Dataset, name: str) -> Column:
    """For each cell in which the metric has a condition, how many trials met it."""
    met = np.full(dataset[TRIALS].size, None)
    for sample in metric_samples(dataset, name):
        if sample.metric.given:
            met[sample.cells] = sample.counts.sum(axis=1).tolist()
    return met


def _joined_column(parts: Sequence[Rows], name: str) -> Column:
    pieces = [
        part[name] if name in part.columns else np.full(len(part), None)
        for part in parts
        if len(part) or name in part.columns
    ]
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def plain_values(column: Column) -> list[Any]:
    if column.dtype.kind == "f" and not np.isfinite(column).all():
        unknown = ~np.isfinite(column)
        column = column.astype(object)
        column[unknown] = None
    plain: list[Any] = column.tolist()
    return plain
