"""Rows of many runs. Cells are chosen in the index, so only the rows that pass take any room."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.analysis.distributions import distribution_rows, observing_cells
from pipeline.analysis.filters import Filter
from pipeline.analysis.index import NUMBERS, IndexedExperiment, IndexedRun
from pipeline.analysis.query import Query
from pipeline.analysis.rows import MET, RUN, Column, Rows, join_rows
from pipeline.analysis.selection import refuse_metric_filters, respelt
from pipeline.analysis.simulated import MAIN_FIELDS
from pipeline.analysis.stored_sweeps import Coded
from pipeline.stats.estimates import DEFAULT_METHOD
from pipeline.util.names import find_name, known_name

CELL_KEY, SETTING, CODE = _OWN_COLUMNS = ("#key", "#setting", "#code")
"""Hidden, for pooling: the deal key, all that was simulated but the seed, and by what code."""


class _Part(NamedTuple):
    """An experiment of a run, with which of its cells still pass."""

    run: IndexedRun
    experiment: IndexedExperiment
    passed: NDArray[np.bool_]

    def column(self, name: str) -> Coded | None:
        own = self.experiment
        if name in (RUN, "experiment"):
            return Coded([self.run.label if name == RUN else own.name], np.zeros_like(own.trials))
        return own.labels.get(name) or own.simulated.get(name)


def store_rows(runs: Sequence[IndexedRun], query: Query) -> tuple[Rows, list[Filter]]:
    """The rows whose cells pass, and the filters that are still to be applied."""
    parts = _parts(runs, query)
    fields = {RUN: 0, "experiment": 0} | dict.fromkeys(MAIN_FIELDS, 0)
    for part in parts:
        fields |= dict.fromkeys([*part.experiment.labels, *part.experiment.simulated], 0)
    metrics = {name: 0 for part in parts for name in part.experiment.notes}
    wanted = {known_name("metric", name, metrics) for name in query.metrics}
    later = []
    for test in query.filters:
        if name := find_name(test.name, fields):
            _narrow(parts, name, test)
        else:
            later.append(test)
    is_settled = not (query.changes_intervals or query.threshold or query.distribution)
    early = [test for test in later if is_settled and test.name in NUMBERS]
    chosen = [(part, _rows_of(part, wanted, early, query)) for part in parts if part.passed.any()]
    chosen = [(part, rows) for part, rows in chosen if len(rows)]
    asked = filter(None, (find_name(name, fields) for name in query.names))
    rows = _joined(chosen, list(asked), list(fields), pool=query.pool)
    refuse_metric_filters(metrics, rows, later)
    if query.distribution is not None:
        rows = _distributions(runs, rows, _observable(parts, query.distribution))
    return rows, later


def _parts(runs: Sequence[IndexedRun], query: Query) -> list[_Part]:
    parts = [
        _Part(run, each, np.ones(len(each.places), np.bool_))
        for run in runs
        for each in run.experiments
    ]
    names = {part.experiment.name: 0 for part in parts}
    if wanted := {known_name("experiment", name, names) for name in query.experiments}:
        parts = [part for part in parts if part.experiment.name in wanted]
    if query.distribution is not None:
        observable = _observable(parts, query.distribution)
        parts = [part for part in parts if observable in part.experiment.observables]
    return parts


def _observable(parts: Sequence[_Part], typed: str) -> str:
    known = {name: 0 for part in parts for name in part.experiment.observables}
    return known_name("observable", typed, known)


def _narrow(parts: Sequence[_Part], name: str, test: Filter) -> None:
    columns = [part.column(name) for part in parts]
    known = [value for column in columns if column for value in column.values]
    verdicts = iter(respelt(test, name, known).passes(known, known))
    for part, column in zip(parts, columns, strict=True):
        passed = column and np.fromiter(verdicts, bool, len(column.values))[column.codes]
        np.logical_and(part.passed, False if passed is None else passed, out=part.passed)


def _rows_of(
    part: _Part, metrics: set[str], filters: Sequence[Filter], query: Query
) -> NDArray[np.intp]:
    """The rows that pass; for a distribution, one of each cell."""
    own = part.experiment
    passed = part.passed[own.cell_of]
    if query.distribution is not None:
        passed &= np.diff(own.cell_of, prepend=-1) > 0
    if metrics:
        passed &= np.array([name in metrics for name in own.metric.values])[own.metric.codes]
    for test in filters:
        # Rows with no trials stay until the filters are applied again, to be counted.
        is_unplayed = own.trials[own.cell_of] == 0
        passed &= test.accepts_numbers(own.numbers[NUMBERS.index(test.name)]) | is_unplayed
    return np.flatnonzero(passed)


def _joined(
    chosen: Sequence[tuple[_Part, NDArray[np.intp]]],
    asked: Sequence[str],
    fields: Sequence[str],
    *,
    pool: bool,
) -> Rows:
    dimensions: dict[str, dict[str, dict[Any, None]]] = {}
    for part, _ in chosen:
        own = dimensions.setdefault(part.experiment.name, {})
        for name, labels in part.experiment.labels.items():
            own.setdefault(name, {}).update(dict.fromkeys(labels.values))
    swept = {name: 0 for own in dimensions.values() for name in own}
    labels_shown = list(dict.fromkeys([RUN, "experiment", *MAIN_FIELDS, *swept]))
    extra = [name for name in dict.fromkeys(asked) if name not in labels_shown]
    has_met = any(part.experiment.met is not None for part, _ in chosen)
    met = [f"result.{MET}" if MET in swept else MET] if has_met else []
    kinds: dict[str, Any] = {
        **dict.fromkeys([*labels_shown, "metric"], object),
        **dict.fromkeys(NUMBERS, float),
        **dict.fromkeys(met, object),
        "trials": np.int64,
        **dict.fromkeys(["stop_reason", *extra, *_OWN_COLUMNS * pool], object),
    }
    size, start = sum(len(rows) for _, rows in chosen), 0
    columns = {name: np.empty(size, kind) for name, kind in kinds.items()}
    places, p_values, gaps, stopped = (
        np.empty(size, kind) for kind in (np.intp, float, bool, bool)
    )
    for part, rows in chosen:
        experiment, span = part.experiment, slice(start, start := start + len(rows))
        cells = experiment.cell_of[rows]
        for name in (*labels_shown, *extra):
            if column := part.column(name):
                columns[name][span] = column.at(cells)
        for name, values in _results(experiment, rows, cells, met, pool=pool):
            columns[name][span] = values
        places[span], stopped[span] = experiment.places[cells], experiment.is_stopped[cells]
        p_values[span], gaps[span] = experiment.p_values[rows], experiment.gaps[rows]
    first = chosen[0][0].run if chosen else None
    methods = {part.run.method for part, _ in chosen}
    return Rows(
        columns,
        {name: {key: list(each) for key, each in own.items()} for name, own in dimensions.items()},
        places,
        p_values,
        gaps,
        stopped,
        confidence=first.confidence if first else 0.95,
        method=methods.pop() if len(methods) == 1 else DEFAULT_METHOD,
        gaps_found=int(gaps.sum()),
        hidden=[*(name for name in fields if name not in labels_shown), *_OWN_COLUMNS * pool],
    )


def _results(
    own: IndexedExperiment, rows: Column, cells: Column, met: Sequence[str], *, pool: bool
) -> Iterator[tuple[str, Any]]:
    yield "metric", own.metric.at(rows)
    yield from zip(NUMBERS, own.numbers[:, rows], strict=True)
    yield "trials", own.trials[cells]
    yield "stop_reason", own.stop_reason.at(cells)
    if own.met is not None:
        yield met[0], [None if each < 0 else each for each in own.met[rows].tolist()]
    if pool:
        fields = {name: each.at(cells) for name, each in own.simulated.items() if name != "seed"}
        yield CELL_KEY, own.keys[cells].tolist()
        yield (
            SETTING,
            [
                _setting(dict(zip(fields, each, strict=True)))
                for each in zip(*fields.values(), strict=True)
            ],
        )
        yield CODE, own.code


def _setting(fields: Mapping[str, object]) -> str:
    return repr(sorted((name, value) for name, value in fields.items() if value is not None))


def _distributions(runs: Sequence[IndexedRun], cells: Rows, observable: str) -> Rows:
    """`cells` has a row for each cell, and gives each of its values its labels."""
    by_label, parts = {run.label: run for run in runs}, []
    labels = cells.label_names[:-1]
    for label, own in cells.split(RUN):
        tree = by_label[label].open()
        for experiment, wanted in own.split("experiment"):
            observing = observing_cells(tree, [experiment], observable)
            observing = observing.take(np.isin(observing.cells, wanted.cells))
            if not len(observing):
                continue
            values = distribution_rows(tree, observable, observing)
            results = list(values.columns)[1 + len(values.dimensions[experiment]) :]
            spread = wanted.take(wanted.cells.searchsorted(values.cells))
            columns = {name: spread[name] for name in labels}
            columns |= {name: values[name] for name in results}
            columns |= {name: spread[name] for name in cells.hidden if name in cells.columns}
            parts.append(replace(values, columns=columns, dimensions={}))
    if not parts:
        return cells.take(slice(0))
    rows = join_rows(parts)
    columns = {name: rows[name] for name in (*labels, *rows.columns)}
    return replace(rows, columns=columns, dimensions=cells.dimensions, hidden=cells.hidden)
