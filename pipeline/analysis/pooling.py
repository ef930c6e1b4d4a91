"""One row for cells that differ only in their seeds, from their added counts."""

import functools
import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from pipeline.analysis.distributions import (
    interval_columns,
    trials_counted,
    value_agreement,
    value_chances,
)
from pipeline.analysis.late_stops import stored_divisors
from pipeline.analysis.rows import MET, RUN, Column, Rows, is_given
from pipeline.analysis.store_rows import CELL_KEY, CODE, SETTING
from pipeline.stats.agreement import unexplained
from pipeline.stats.estimates import Floats, IntervalMethod, stricter_levels
from pipeline.stats.metrics import Metric
from pipeline.stats.tallies import CellCounts
from pipeline.store.samples import cell_counts, flat, rule_sets
from pipeline.util.dataset_names import RULE_SET, SEARCH
from pipeline.util.text import counted


@dataclass(frozen=True)
class PooledRows:
    """The rows that become one. `counted` are those that add: of one cell key, only the longest."""

    members: list[int]
    counted: list[int]


class Pooling:
    def __init__(self, rows: Rows, open_run: Callable[[str], xr.DataTree]) -> None:
        self._rows = rows
        self._rules: list[Metric | None] = [None] * len(rows)
        self._counts: list[CellCounts | None] = [None] * len(rows)
        self._is_searched = np.zeros(len(rows), np.bool_)
        self._divisors = np.ones(len(rows))
        for (run,), places in rows.groups([RUN]).items():
            tree = open_run(run)
            for (experiment,), own in rows.take(places).groups(["experiment"]).items():
                self._read(tree[experiment].dataset, places[own])
        self._subjects = list(self._rows_subjects())
        self.pools = [self._pool(members) for members in self._alike().values()]

    def representatives(self) -> Rows:
        """For each pool, its row with the most trials."""
        return self._rows.take(np.array([pool.counted[0] for pool in self.pools], np.intp))

    def pooled(self, rows: Rows, level: float, method: IntervalMethod) -> Rows:
        """The representatives, with the labels and results of their whole pools."""
        columns = {name: column.copy() for name, column in rows.columns.items()}
        every, added = self._rows, []
        for place, pool in enumerate(self.pools):
            for name in (*every.label_names, *every.hidden, "stop_reason"):
                if name in columns and len(pool.members) > 1:
                    columns[name][place] = _agreed(name, every[name][pool.members])
            is_a_value = "metric" not in columns and not self._is_searched[pool.members[0]]
            added += [place] * (len(pool.counted) > 1 or is_a_value)
        stopped = np.array([every.stopped[pool.counted].any() for pool in self.pools], np.bool_)
        rows = replace(rows, columns=columns, stopped=stopped, p_values=rows.p_values.copy())
        add = self._add_metrics if "metric" in columns else self._add_values
        if added:
            divisors = np.array([self._divisors[pool.counted].max() for pool in self.pools])
            add(rows, np.array(added), stricter_levels(level, divisors), method)
        gaps = np.array([every.gaps[pool.members].any() for pool in self.pools], np.bool_)
        gaps |= unexplained(rows.p_values)
        return replace(rows, gaps=gaps, gaps_found=int(gaps.sum()))

    def notes(self) -> Iterator[str]:
        """What was pooled, and what could not be."""
        joined = [pool for pool in self.pools if len(pool.members) > 1]
        members = sum(len(pool.members) for pool in joined)
        if joined:
            yield f"Pooled {counted(members, 'row')} into {len(joined):,}."
        else:
            yield "Nothing was pooled: no two of these cells differ in their seeds alone."
        if repeats := members - sum(len(pool.counted) for pool in joined):
            yield f"{repeats:,} of them had only trials that another has too, which count once."
        if searched := int(self._is_searched.sum()):
            yield f"Not pooled: {counted(searched, 'row')} of a search, which stops by the result."
        firsts = (pool.members[0] for pool in self.pools if not self._is_searched[pool.members[0]])
        kinds = Counter(self._subjects[first] for first in firsts)
        if apart := sum(count for count in kinds.values() if count > 1):
            yield (
                f"Not pooled: {counted(apart, 'row')} that look alike, but come from other "
                "plug-in code, another revision of a game or shuffle, or another metric rule."
            )

    def _read(self, dataset: xr.Dataset, places: Column) -> None:
        self._is_searched[places] = SEARCH in dataset.attrs
        self._divisors[places] = stored_divisors(dataset)[self._rows.cells[places]]
        if "metric" in self._rows.columns:
            cells, rules = self._rows.cells[places], rule_sets(dataset)
            counts, indices = cell_counts(dataset, np.unique(cells)), flat(dataset, RULE_SET)
            for place, cell in zip(places.tolist(), cells.tolist(), strict=True):
                self._rules[place] = rules[indices[cell]].metrics[self._rows["metric"][place]]
                self._counts[place] = counts.get(cell)

    def _rows_subjects(self) -> Iterator[tuple[Any, ...]]:
        rows = self._rows
        names = ["metric"] if "metric" in rows.columns else ["card", "value"]
        yield from zip(*(rows[n] for n in (SETTING, *names) if n in rows.columns), strict=True)

    def _alike(self) -> dict[object, list[int]]:
        groups: dict[object, list[int]] = defaultdict(list)
        for place, subject in enumerate(self._subjects):
            alike = subject, self._rows[CODE][place], self._rules[place]
            groups[place if self._is_searched[place] else alike].append(place)
        return groups

    def _pool(self, members: list[int]) -> PooledRows:
        trials, keys = self._rows["trials"], self._rows[CELL_KEY]
        longest: dict[bytes, int] = {}
        for place in sorted(members, key=lambda place: -trials[place]):
            longest.setdefault(keys[place], place)
        first, *others = longest.values()
        return PooledRows(members, [first, *(place for place in others if trials[place])])

    def _add_metrics(
        self, rows: Rows, places: Column, levels: Floats, method: IntervalMethod
    ) -> None:
        alike: dict[tuple[Any, ...], dict[int, Column]] = defaultdict(dict)
        for place in places.tolist():
            own = self.pools[place].counted
            cells = [cell for each in own if (cell := self._counts[each])]
            rows["trials"][place] = trials = sum(cell.trials for cell in cells)
            tally = functools.reduce(operator.add, (cell.tally for cell in cells))
            if metric := self._rules[own[0]]:
                observable, evidence = metric.evidence(CellCounts(cells[0].layout, tally, trials))
                alike[metric, observable][place] = evidence
        for (metric, observable), by_place in alike.items():
            own, counts = list(by_place), np.array(list(by_place.values()))
            found = metric.estimate(
                observable, counts, confidence=levels[own], method=method, stopped=rows.stopped[own]
            )
            gap = metric.agreement(observable, counts, rows["exact"][own], None)
            _set(rows, own, {**interval_columns(found), "z": gap.z}, gap.p_value)
            if metric.given and (met := rows.field(MET)) is not None:
                met[own] = counts.sum(axis=1).tolist()

    def _add_values(
        self, rows: Rows, places: Column, levels: Floats, method: IntervalMethod
    ) -> None:
        counts = np.array([self._rows["count"][self.pools[at].counted].sum() for at in places])
        # In an open range a cell has no row for a value that it never had, but its trials count.
        wholes = self._whole_trials()
        firsts = (self.pools[at].members[0] for at in places)
        trials, met = np.array([wholes[self._cell_kind(first)] for first in firsts]).T
        conditional = rows.field(MET)
        is_conditional = conditional is not None and is_given(conditional[places])
        stopped = rows.stopped[places] | is_conditional
        found = value_chances(counts, met, stopped, confidence=levels[places], method=method)
        gap = value_agreement(counts, met, rows["exact"][places])
        results = {**interval_columns(found), "z": gap.z, "count": counts, "trials": trials}
        _set(rows, places, results, gap.p_value)
        if conditional is not None:
            conditional[places[is_conditional]] = met[is_conditional].tolist()

    def _cell_kind(self, place: int) -> tuple[str, str]:
        return self._rows[SETTING][place], self._rows[CODE][place]

    def _whole_trials(self) -> dict[tuple[str, str], Column]:
        """For each kind of cell, all its trials, and those that met the observable's condition."""
        longest: dict[tuple[str, str], dict[bytes, tuple[int, int]]] = defaultdict(dict)
        both = zip(self._rows["trials"].tolist(), trials_counted(self._rows).tolist(), strict=True)
        for place, trials in enumerate(both):
            if not self._is_searched[place]:
                own, key = longest[self._cell_kind(place)], self._rows[CELL_KEY][place]
                own[key] = max(own.get(key, trials), trials)
        return {kind: np.sum(list(own.values()), axis=0) for kind, own in longest.items()}


def _agreed(name: str, values: Column) -> object:
    distinct = list(dict.fromkeys(values.tolist()))
    if name in (RUN, "experiment", "stop_reason"):
        return ", ".join(distinct)
    return distinct[0] if len(distinct) == 1 else None


def _set(
    rows: Rows, places: Sequence[int] | Column, results: dict[str, Column], p_values: Column
) -> None:
    for name, values in results.items():
        rows[name][places] = values
    rows.p_values[places] = p_values
