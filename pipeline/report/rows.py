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

from pipeline.stats.agreement import agreement, unexplained
from pipeline.stats.metrics import IntervalMethod
from pipeline.store.samples import metric_samples

Column = NDArray[Any]

STORED_FIELDS = {
    "estimate": "",
    "low": "_low",
    "high": "_high",
    "stderr": "_stderr",
    "exact": "_exact",
}
"""The fields of a row that the dataset holds, each with the suffix of its variable."""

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
    confidence: float
    method: IntervalMethod
    family: int = 1
    """How many intervals hold all at once at that confidence."""
    gaps_found: int = 0
    """How many gaps there were before any rows were left out."""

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
    def label_names(self) -> list[str]:
        """The columns that say what a row is about."""
        return list(self.columns)[: list(self.columns).index("estimate")]

    def records(self) -> Iterator[dict[str, Any]]:
        """Each row as plain Python values, with its own experiment's dimensions only."""
        every = {name for names in self.dimensions.values() for name in names}
        foreign = {name: every - set(own) for name, own in self.dimensions.items()}
        for start in range(0, len(self), _RECORDS_AT_ONCE):
            part = slice(start, start + _RECORDS_AT_ONCE)
            columns = [_plain_values(column[part]) for column in self.columns.values()]
            for row in zip(*columns, strict=True):
                record = dict(zip(self.columns, row, strict=True))
                for name in foreign[record["experiment"]]:
                    del record[name]
                yield record


def run_rows(tree: xr.DataTree) -> Rows:
    """Every row of a run: by experiment, then cell, then metric. Excluded cells have none."""
    return join_rows([_experiment_rows(tree, name) for name in tree.attrs["experiments"]])


def join_rows(parts: Sequence[Rows]) -> Rows:
    """The rows of all `parts` in turn, with gaps judged across all of them."""
    dimensions = {name: own for part in parts for name, own in part.dimensions.items()}
    names = ["experiment", *(name for own in dimensions.values() for name in own)]
    names += [name for part in parts for name in part.columns]
    p_values = np.concatenate([part.p_values for part in parts])
    gaps = unexplained(p_values)
    return replace(
        parts[0],
        columns={name: _joined_column(parts, name) for name in dict.fromkeys(names)},
        dimensions=dimensions,
        cells=np.concatenate([part.cells for part in parts]),
        p_values=p_values,
        gaps=gaps,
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
    places = np.unravel_index(cells, dataset["trials"].shape) if dimensions else ()
    columns = {"experiment": labels_at([experiment], np.zeros_like(cells))}
    for (name, labels), place in zip(dimensions.items(), places, strict=True):
        columns[name] = labels_at(labels, place)
    columns |= results
    columns["trials"] = flat(dataset, "trials")[cells]
    columns["stop_reason"] = labels_at(list(map(sys.intern, flat(dataset, "stop_reason"))), cells)
    gaps = np.zeros(len(cells), bool)
    confidence, method = tree.attrs["confidence"], tree.attrs["interval"]
    return Rows(columns, {experiment: dimensions}, cells, p_values, gaps, confidence, method)


def labels_at(labels: Sequence[object], places: NDArray[np.intp]) -> Column:
    return np.array(labels, dtype=object)[places]


def flat(dataset: xr.Dataset, variable: str) -> Column:
    """A variable's value for each cell."""
    return np.asarray(dataset[variable].values).reshape(-1)


def names_in(tree: xr.DataTree, experiments: Iterable[str], kind: str) -> list[str]:
    """The `metrics` or the `observables` of some experiments, each once."""
    return list(dict.fromkeys(name for each in experiments for name in tree[each].attrs[kind]))


def _experiment_rows(tree: xr.DataTree, experiment: str) -> Rows:
    dataset = tree[experiment].dataset
    metrics = list(dataset.attrs["metrics"])
    # The last line is for excluded cells, whose rule set is -1.
    rule_sets = dataset.attrs["rule_sets"]
    has_metric = [[name in rules["metrics"] for name in metrics] for rules in rule_sets]
    present = np.array([*has_metric, [False] * len(metrics)])[flat(dataset, "rule_set")]
    cells, metric_places = np.nonzero(present)

    def column(by_metric: Sequence[Column]) -> Column:
        return np.asarray(np.stack(by_metric, axis=1)[present] if metrics else [], dtype=float)

    # First, so that the counts have been let go before the columns take their room.
    agreements = [_metric_agreement(dataset, name) for name in metrics]
    results = {"metric": labels_at(metrics, metric_places)}
    for field, suffix in STORED_FIELDS.items():
        results[field] = column([flat(dataset, name + suffix) for name in metrics])
    results["z"] = column([z for z, _ in agreements])
    return cell_rows(tree, experiment, cells, results, column([p for _, p in agreements]))


def _metric_agreement(dataset: xr.Dataset, name: str) -> tuple[Column, Column]:
    exact = flat(dataset, f"{name}_exact")
    z, p_values = np.full((2, exact.size), np.nan)
    comparable = np.flatnonzero(~np.isnan(exact) & (flat(dataset, "trials") > 0))
    for sample in metric_samples(dataset, name, comparable):
        found = agreement(
            sample.metric, sample.observable, sample.counts, exact[sample.cells], sample.law
        )
        z[sample.cells], p_values[sample.cells] = found.z, found.p_value
    return z, p_values


def _joined_column(parts: Sequence[Rows], name: str) -> Column:
    pieces = [
        part[name] if name in part.columns else np.full(len(part), None)
        for part in parts
        if len(part) or name in part.columns
    ]
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def _plain_values(column: Column) -> list[Any]:
    if column.dtype.kind == "f" and not np.isfinite(column).all():
        unknown = ~np.isfinite(column)
        column = column.astype(object)
        column[unknown] = None
    plain: list[Any] = column.tolist()
    return plain
