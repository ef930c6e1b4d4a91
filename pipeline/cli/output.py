"""What commands print: data on stdout, notes and warnings on stderr."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from pipeline.cli.options import Format
from pipeline.reports.tables import MOST_ROWS, Table, records_table
from pipeline.reports.writers import Record, write_csv, write_json
from pipeline.util.text import printable

if TYPE_CHECKING:
    from xarray import DataTree

    from pipeline.analysis.asking import QueryResult
    from pipeline.analysis.query import Query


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
        print_tables([records_table(records, columns, most_rows(format))], format)


def most_rows(format: Format) -> int:
    """A table for a paper is never cut short."""
    return MOST_ROWS if format == Format.TABLE else sys.maxsize


def print_tables(tables: Iterable[Table], format: Format = Format.TABLE) -> None:
    for place, table in enumerate(tables):
        if place:
            print()
        if format == Format.TABLE:
            from pipeline.reports.terminal import print_table

            print_table(table, sys.stdout)
        else:
            from pipeline.reports.markup import latex_table, markdown_table

            print((latex_table if format == Format.LATEX else markdown_table)(table))


def print_results(tree: DataTree, format: Format) -> None:
    """Every row of a run, and its warnings."""
    from pipeline.analysis.asking import QueryResult
    from pipeline.analysis.query import Query
    from pipeline.analysis.rows import run_rows

    print_found(QueryResult(run_rows(tree), tree), Query(), format)


def print_found(found: QueryResult, query: Query, format: Format) -> None:
    from pipeline.analysis.arranging import arranged
    from pipeline.reports.query_tables import notes_of, tables_of, warnings_of

    if not format.is_data:
        print_tables(tables_of(found, query, query.limit or most_rows(format)), format)
    elif query.columns or query.pivot:
        layout = arranged(found.rows, query.columns, query.pivot)
        print_records(layout.records(), format, list(layout.sources))
    else:
        rows = found.rows.visible()
        print_records(rows.records(), format, list(rows.columns))
    for text in notes_of(found) if format.is_data else ():
        note(f"note: {text}")
    print_warnings(warnings_of(found))


def print_warnings(warnings: Iterable[str]) -> None:
    for text in warnings:
        note(f"warning: {text}")
