"""SQL over a whole store, by DuckDB. It is handed tables, and can reach no file and no network."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from pipeline.analysis.sql_tables import COUNTS, RESULTS, SETTINGS, table_file
from pipeline.runs.listing import run_record
from pipeline.runs.status import with_queue_state
from pipeline.store.store import Store, without_twins
from pipeline.util.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

_RUNS = {
    **dict.fromkeys(("run", "name", "id", "state"), "VARCHAR"),
    "progress": "DOUBLE",
    **dict.fromkeys(("trials", "trials_wanted"), "HUGEINT"),
    **dict.fromkeys(("cells", "cells_done", "workers"), "BIGINT"),
    **dict.fromkeys(("trials_per_second", "seconds_left"), "DOUBLE"),
    **dict.fromkeys(("failures", "waiting"), "VARCHAR[]"),
    "date": "TIMESTAMP",
    "path": "VARCHAR",
    **dict.fromkeys(("games", "shuffles"), "VARCHAR[]"),
    "description": "VARCHAR",
}
_TABLES = {"results": RESULTS, "counts": COUNTS}
_BATCH = 10_000
_SECONDS_BETWEEN_LOOKS = 0.1
_Answer = TypeVar("_Answer")


class SqlResult:
    """A query's result. DuckDB works in another thread, so that this one hears Ctrl-C."""

    def __init__(self, database: duckdb.DuckDBPyConnection, query: str) -> None:
        self._database = database
        self._awaited(lambda: database.execute(query))
        self.names = [name for name, *_ in database.description or ()]

    def rows(self) -> Iterator[tuple[Any, ...]]:
        while self.names and (rows := self._awaited(lambda: self._database.fetchmany(_BATCH))):
            yield from rows

    def frame(self) -> DataFrame:
        return self._awaited(self._database.df)

    def _awaited(self, work: Callable[[], _Answer]) -> _Answer:
        with ThreadPoolExecutor(1) as thread:
            answer = thread.submit(work)
            try:
                while not wait([answer], _SECONDS_BETWEEN_LOOKS).done:
                    pass
            finally:
                while not answer.done():  # An interrupt is lost if the work has not yet begun.
                    self._database.interrupt()
                    wait([answer], _SECONDS_BETWEEN_LOOKS)
        return answer.result()


@contextlib.contextmanager
def sql_result(query: str, store: Store) -> Iterator[SqlResult]:
    """The query's result, to be fetched within the block."""
    if not isinstance(query, str) or not query.strip():
        raise InputError(f"give a query, such as 'SELECT * FROM runs'.\n{_columns()}")
    statuses = without_twins(store.runs())
    records = [{"run": run.label, **run_record(store, with_queue_state(run))} for run in statuses]
    with duckdb.connect(config=SETTINGS) as database:
        database.execute(
            "CREATE TABLE runs AS SELECT unnest(from_json(?::JSON, ?), max_depth := 2)",
            [json.dumps(records), json.dumps([_RUNS])],
        )
        # Only what the query names is made, since counts can take long. SHOW TABLES names none.
        named = [name for name in ("runs", *_TABLES) if name in query.lower()] or _TABLES
        for table in _TABLES.keys() & named:
            path = str(table_file(table, store, statuses)).replace("'", "''")
            database.execute(
                f"ATTACH '{path}' AS cached_{table} (READ_ONLY); "
                f"CREATE VIEW {table} AS SELECT {', '.join(_TABLES[table])} "
                f"FROM cached_{table}.rows JOIN cached_{table}.cells USING (cell)"
            )
        database.execute(
            "SET enable_progress_bar = false; SET enable_external_access = false; "
            "SET lock_configuration = true"
        )
        try:
            yield SqlResult(database, query)
        except duckdb.Error as error:
            raise InputError(f"{str(error).strip()}\n\n{_columns()}") from None


def _columns() -> str:
    lines = (f"  {name}: {', '.join(own)}" for name, own in {"runs": _RUNS, **_TABLES}.items())
    return "\n".join(["The tables are:", *lines])
