"""`pipeline sql`."""

from decimal import Decimal
from typing import Annotated

import typer

from pipeline.cli.options import Format, FormatOption, StoreOption
from pipeline.cli.output import print_records


def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="In DuckDB's SQL.")],
    store: StoreOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Ask the whole store in SQL, over the tables runs, results and counts. It changes nothing.

    Examples:

        pipeline sql 'DESCRIBE results'
        pipeline sql "SELECT shuffle, estimate FROM results WHERE metric = 'win' AND deck_size = 52"
    """
    from pipeline.analysis.sql import sql_result
    from pipeline.store.store import Store

    with sql_result(query, Store(store)) as result:
        names = _distinct(result.names)
        records = (dict(zip(names, map(_plain, row), strict=True)) for row in result.rows())
        print_records(records, format, names)


def _distinct(names: list[str]) -> list[str]:
    """A join can give two columns one name."""
    found: list[str] = []
    for name in names:
        numbered = (f"{name}_{number}" if number else name for number in range(len(names) + 1))
        found.append(next(each for each in numbered if each not in found))
    return found


def _plain(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else value
