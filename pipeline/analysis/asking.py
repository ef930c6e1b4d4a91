"""A query from start to end, of one run or of many: what the command and the function share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import xarray as xr

from pipeline.analysis.comparison import compared
from pipeline.analysis.comparison_pairs import Pairs, pairs_across, pairs_between
from pipeline.analysis.index import IndexedRun
from pipeline.analysis.intervals import family_and_level, with_intervals
from pipeline.analysis.pooling import Pooling
from pipeline.analysis.query import Query, answer, narrowed
from pipeline.analysis.rows import RUN, Rows
from pipeline.analysis.selection import passing, tests_result
from pipeline.analysis.sources import Run, each_sound, finished_runs, named_runs, opened
from pipeline.analysis.store_rows import store_rows
from pipeline.store.store import Store, StoreLocation, without_twins
from pipeline.util.errors import InputError
from pipeline.util.option_names import option


@dataclass(frozen=True)
class QueryResult:
    """Rows of `tree`, or else of several `runs`. `levels` are those of their intervals."""

    rows: Rows
    tree: xr.DataTree | None = None
    runs: Mapping[str, IndexedRun] = field(default_factory=dict)
    levels: Sequence[float] = ()
    notes: Sequence[str] = ()


def ask(
    run: Run | Sequence[Run] | None,
    query: Query,
    location: StoreLocation,
    *,
    every_run: bool = False,
    partial: bool = False,
) -> QueryResult:
    """A list of runs gives store-wide rows even if it has one, so that its columns do not vary."""
    is_list = isinstance(run, Sequence) and not isinstance(run, str)
    if every_run == (run is not None) or (is_list and not run):
        raise InputError(f"name one or more runs, or give {option('all', True)}; not both.")
    if every_run and partial:
        raise InputError(f"{option('partial', True)} is for runs that you name.")
    if run is None:
        store = Store(location)
        if not (runs := finished_runs(store, without_twins(store.runs()))):
            raise InputError(f"there is no finished run in {store.url}.")
        return _ask_many(runs, query)
    if isinstance(run, Sequence) and not isinstance(run, str):
        return _ask_many(named_runs(run, location, partial=partial), query)
    if query.pool:
        return ask([run], query, location, partial=partial)
    tree = opened(run, location, partial=partial)
    rows = answer(tree, query)
    return QueryResult(rows, tree, levels=[rows.confidence])


def ask_to_compare(
    runs: tuple[Run, Run | None],
    query: Query,
    location: StoreLocation,
    *,
    across: str | None,
    baseline: str | None,
) -> tuple[Pairs, Rows]:
    """The pairs of rows of two runs, or of one along a dimension, and their differences."""
    run, other = runs
    if (other is None) == (across is None):
        raise InputError(f"give either a second run or {option('across', 'DIMENSION')}.")
    if baseline is not None and across is None:
        raise InputError(
            f"{option('baseline')} goes with {option('across')}. "
            "Of two runs, the first is the baseline."
        )
    tree = opened(run, location, partial=False)
    if other is not None:
        pairs = pairs_between(tree, opened(other, location, partial=False), query)
    else:
        pairs = pairs_across(tree, query, str(across), baseline)
    return pairs, compared(pairs, query.confidence or tree.attrs["confidence"]).visible()


def _ask_many(runs: Sequence[IndexedRun], query: Query) -> QueryResult:
    rows, filters = store_rows(runs, query)
    by_label = {run.label: run for run in runs}
    used = [by_label[label] for label in dict.fromkeys(rows[RUN].tolist())]
    if query.changes_intervals:
        # The index outlives damage to a dataset, which shows only once its counts are needed.
        sound = set(each_sound(used, lambda run: run.open() and run.label))
        rows, used = rows.where(RUN, sound), [run for run in used if run.label in sound]
    if not len(rows):
        return QueryResult(narrowed(rows, replace(query, filters=(), threshold=None)))
    rows = passing(rows, [test for test in filters if not tests_result(rows, test)])
    levels, notes = sorted({run.confidence for run in used}), []
    if query.changes_intervals:
        pooling = Pooling(rows, lambda label: by_label[label].open()) if query.pool else None
        rows = pooling.representatives() if pooling else rows
        levels = [query.confidence or levels[-1]]
        family, level = family_and_level(rows, levels[0], simultaneous=query.simultaneous)
        rows = _at_level(rows, by_label, level, query)
        if pooling:
            rows = pooling.pooled(rows, level, query.method or rows.method)
            notes = list(pooling.notes())
        rows = replace(rows, confidence=levels[0], family=family)
    return QueryResult(
        narrowed(rows, replace(query, filters=filters)), None, by_label, levels, notes
    )


def _at_level(rows: Rows, runs: Mapping[str, IndexedRun], level: float, query: Query) -> Rows:
    bounds = {name: rows[name].copy() for name in ("low", "high")}
    for (label,), places in rows.groups([RUN]).items():
        run = runs[label]
        if (level, method := query.method or run.method) != (run.confidence, run.method):
            own = replace(rows.take(places), confidence=run.confidence, method=run.method)
            own = with_intervals(
                run.open(), own, confidence=level, method=method, simultaneous=False
            )
            for name, column in bounds.items():
                column[places] = own[name]
    return replace(rows, columns={**rows.columns, **bounds})
