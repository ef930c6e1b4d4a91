"""Rows laid out as asked: some of their columns, or one label spread across the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pipeline.analysis.filters import label_number
from pipeline.analysis.frames import (
    assigned,
    blanked,
    field,
    frame,
    group_numbers,
    label_names,
    result_names,
)
from pipeline.util.errors import InputError
from pipeline.util.option_names import option
from pipeline.util.text import label_text, labels_text

_MOST_PIVOT_COLUMNS = 1000


class LayoutColumn(NamedTuple):
    """Shows the column `field` of the rows at these positions. At -1 it is blank."""

    field: str
    positions: NDArray[np.intp]


@dataclass(frozen=True)
class Layout:
    """Columns by their headers. They point into `rows`, since rounding needs the whole row."""

    rows: pd.DataFrame
    columns: dict[str, LayoutColumn]

    def frame(self) -> pd.DataFrame:
        values = {}
        for header, (name, positions) in self.columns.items():
            column, is_blank = self.rows[name].to_numpy()[positions], positions < 0
            values[header] = blanked(column, is_blank) if is_blank.any() else column
        return frame(values)


def plain_layout(rows: pd.DataFrame, names: Sequence[str]) -> Layout:
    every = np.arange(len(rows))
    return Layout(rows, {name: LayoutColumn(name, every) for name in names})


def pivot_layout(
    rows: pd.DataFrame, across: str, names: Sequence[str], key_names: Sequence[str]
) -> Layout:
    """Return a column for each value of `across`, and for each result among `names`.

    With no result among `names`, the columns show the estimate. The labels among `names` make
    the lines, or else those of `key_names` do.
    """
    results = [name for name in names if name in result_names(rows)]
    if across in result_names(rows):
        raise InputError(f"{option('pivot')} takes a dimension or another label, not {across}.")
    rows = assigned(rows, {across: field(rows, across).to_numpy()}).dropna(subset=across)
    keys = [name for name in names if name not in results]
    keys = keys or [name for name in key_names if rows.empty or rows[name].notna().any()]
    keys = [name for name in keys if name != across]
    results = results or ["estimate" if rows["trials"].any() else "exact"]
    places = pd.DataFrame(
        {"line": group_numbers(rows, keys), "column": _column_numbers(rows, across)}
    ).reset_index(names="position")
    _refuse_collisions(rows, places)
    grid = places.pivot(index="line", columns="column", values="position").fillna(-1)
    firsts = places.drop_duplicates("line")["position"].to_numpy()
    columns = {name: LayoutColumn(name, firsts) for name in keys}
    for positions in grid.to_numpy(np.intp).T:
        header = labels_text({across: rows[across].iloc[positions.max()]})
        for name in results:
            columns[f"{header} {name}" if results[1:] else header] = LayoutColumn(name, positions)
    return Layout(rows, columns)


def ranks(column: pd.Series) -> pd.Series:
    """Return numbers that sort as the column does: numbers before text, and NaN if missing."""
    if column.dtype != object:
        return column
    codes, labels = pd.factorize(column)
    order = sorted(range(len(labels)), key=lambda code: _label_order(labels[code]))
    return pd.Series(np.append(np.argsort(order), np.nan)[codes], column.index)


def _label_order(label: object) -> tuple[bool, Fraction, str, str]:
    number, text = label_number(label), label_text(label)
    return number is None, number or Fraction(0), text.casefold(), text


def _column_numbers(rows: pd.DataFrame, across: str) -> NDArray[np.number]:
    """Return the order of the new columns: numbers by size, and names as they come."""
    codes, labels = pd.factorize(rows[across])
    if len(labels) > _MOST_PIVOT_COLUMNS:
        raise InputError(
            f"{across} has {len(labels):,} values here, past the limit of "
            f"{_MOST_PIVOT_COLUMNS:,} columns. Choose fewer with {option('where')}."
        )
    has_names = any(isinstance(label, str) for label in labels)
    return codes if has_names else ranks(rows[across]).to_numpy()


def _refuse_collisions(rows: pd.DataFrame, places: pd.DataFrame) -> None:
    spots = group_numbers(places, ["line", "column"])
    if pd.Index(spots).has_duplicates:
        clashing = rows[spots == np.bincount(spots).argmax()]
        differing = [n for n in label_names(rows) if clashing[n].nunique(dropna=False) > 1]
        raise InputError(
            f"several rows would stand in one place, as they differ in {', '.join(differing)}. "
            f"Choose among them with {option('where')}, or add that to {option('columns')}."
        )
