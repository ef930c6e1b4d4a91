"""Rows laid out as asked: some of their columns, with one dimension spread across the page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.analysis.query import ranks_of
from pipeline.analysis.rows import Column, Rows, blank_where, is_given, plain_values
from pipeline.analysis.selection import column_name
from pipeline.util.errors import InputError
from pipeline.util.option_names import option
from pipeline.util.text import labels_text

_MOST_PIVOT_COLUMNS = 1000


class Source(NamedTuple):
    """A printed column shows `field` of these rows. At -1 it is blank."""

    field: str
    places: NDArray[np.intp]


@dataclass(frozen=True)
class Arranged:
    rows: Rows
    sources: dict[str, Source]
    """By header."""

    def column(self, header: str) -> Column:
        field, places = self.sources[header]
        column = self.rows[field][places]
        return column if (places >= 0).all() else blank_where(places < 0, column)

    def records(self) -> Iterator[dict[str, Any]]:
        columns = [plain_values(self.column(header)) for header in self.sources]
        return (dict(zip(self.sources, row, strict=True)) for row in zip(*columns, strict=True))


def arranged(rows: Rows, columns: Sequence[str], pivot: str | None) -> Arranged:
    names = [column_name(rows, name) for name in columns]
    if pivot is None:
        every = np.arange(len(rows))
        return Arranged(rows, {n: Source(n, every) for n in names or rows.visible().columns})
    across, labels = column_name(rows, pivot), {*rows.label_names, *rows.hidden}
    if across not in labels:
        raise InputError(f"{option('pivot')} takes a dimension or another label, not {across}.")
    rows = rows.take(is_given(rows[across]))
    keys = [name for name in names if name in labels] or _varying_keys(rows)
    keys = [name for name in keys if name != across]
    results = [name for name in names if name not in labels]
    results = results or ["estimate" if any(rows["trials"].tolist()) else "exact"]
    lines, spread = rows.groups(keys), rows.groups([across])
    if len(spread) > _MOST_PIVOT_COLUMNS:
        raise InputError(
            f"{across} has {len(spread):,} values here, past the limit of "
            f"{_MOST_PIVOT_COLUMNS:,} columns. Choose fewer with {option('where')}."
        )
    line_of = np.zeros(len(rows), np.intp)
    for line, places in enumerate(lines.values()):
        line_of[places] = line
    firsts = np.array([places[0] for places in lines.values()], np.intp)
    sources = {name: Source(name, firsts) for name in keys}
    for (label,), places in _in_order(rows, across, spread):
        _refuse_collisions(rows, places, line_of[places])
        by_line = np.full(len(lines), -1)
        by_line[line_of[places]] = places
        for field in results:
            header = labels_text({across: label}) + (f" {field}" if len(results) > 1 else "")
            sources[header] = Source(field, by_line)
    return Arranged(rows, sources)


def _varying_keys(rows: Rows) -> list[str]:
    return [name for name in rows.key_names if set(rows[name].tolist()) != {None}]


def _in_order(
    rows: Rows, name: str, groups: dict[tuple[Any, ...], NDArray[np.intp]]
) -> list[tuple[tuple[Any, ...], NDArray[np.intp]]]:
    """Numbers by size, and names as they come."""
    if any(isinstance(label, str) for (label,) in groups):
        return list(groups.items())
    ranks = ranks_of(rows[name])
    return sorted(groups.items(), key=lambda group: ranks[group[1][0]])


def _refuse_collisions(rows: Rows, places: NDArray[np.intp], lines: NDArray[np.intp]) -> None:
    if len(set(lines.tolist())) < len(lines):
        clashing = rows.take(places[lines == np.bincount(lines).argmax()])
        differing = [n for n in rows.label_names if len(set(clashing[n].tolist())) > 1]
        raise InputError(
            f"several rows would stand in one place, as they differ in {', '.join(differing)}. "
            f"Choose among them with {option('where')}, or add that to {option('columns')}."
        )
