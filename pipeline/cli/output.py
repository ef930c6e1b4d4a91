"""What commands print: data on stdout, notes and warnings on stderr."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from pipeline.cli.options import Format
from pipeline.report.tables import MOST_ROWS, Table, records_table
from pipeline.report.writers import Record, write_csv, write_json
from pipeline.text import printable

if TYPE_CHECKING:
    from xarray import DataTree

    from pipeline.report.rows import Rows


def note(text: str) -> None:
    """Tell the user something that is not data."""
    sys.stdout.flush()
    print(printable(text), file=sys.stderr)


def print_records(records: Iterable[Record], format: Format, columns: Sequence[str]) -> None:
    """A table or CSV of `columns`, or JSON of the whole records."""
    if format == Format.JSON:
        write_json(records, sys.stdout)
    elif format == Format.CSV:
        write_csv(records, columns, sys.stdout)
    else:
        print_tables([records_table(records, columns)])


def print_tables(tables: Iterable[Table]) -> None:
    from pipeline.report.terminal import print_table

    for place, table in enumerate(tables):
        if place:
            print()
        print_table(table, sys.stdout)


def print_results(tree: DataTree, format: Format) -> None:
    """Every row of a run, and its warnings."""
    from pipeline.report.rows import run_rows

    print_rows(tree, run_rows(tree), format)


def print_rows(
    tree: DataTree,
    rows: Rows,
    format: Format,
    *,
    most_rows: int = MOST_ROWS,
    keep_order: bool = False,
) -> None:
    """Some rows of a run, and their warnings. The last two options shape tables only."""
    from pipeline.report.caveats import metric_notes
    from pipeline.report.result_tables import result_tables

    if format == Format.TABLE:
        print_tables(result_tables(tree, rows, most_rows=most_rows, keep_order=keep_order))
    else:
        print_records(rows.records(), format, list(rows.columns))
        for text in metric_notes(tree, rows):
            note(f"note: {text}")
    print_warnings(tree, rows)


def print_warnings(tree: DataTree, rows: Rows) -> None:
    from pipeline.report.caveats import warnings

    for text in warnings(tree, rows):
        note(f"warning: {text}")
