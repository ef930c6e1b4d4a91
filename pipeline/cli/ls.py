"""`pipeline ls`."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.options import Format, FormatOption, StoreOption
from pipeline.cli.output import note, print_records
from pipeline.names import plain_name, unknown_name

if TYPE_CHECKING:
    from pipeline.store.status import Status

_TABLE_COLUMNS = ("name", "id", "state", "trials", "date", "path")
_WIDE_TERMINAL = 130
_CSV_COLUMNS = ("name", "id", "state", "progress", "path", "trials", "date")


def ls(
    name: Annotated[
        str, typer.Argument(metavar="[NAME]", help="Part of a name, or a pattern with * and ?.")
    ] = "",
    game: Annotated[str | None, typer.Option(help="Only runs that play this game.")] = None,
    shuffle: Annotated[str | None, typer.Option(help="Only runs that use this shuffle.")] = None,
    store: StoreOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """List the runs in the store, newest first.

    Examples:

        pipeline ls
        pipeline ls 'high*' --shuffle riffle --format json
    """
    from pipeline.cli.run_records import run_record
    from pipeline.engine.watching import as_its_queue_sees_it
    from pipeline.store.store import Store

    opened = Store(store)
    pattern = plain_name(name) if set(name) & set("*?") else f"*{plain_name(name)}*"
    names = [each for each in opened.names() if fnmatchcase(plain_name(each), pattern)]
    runs = opened.runs(names)[::-1]
    if game:
        runs = _using(runs, "game", game, lambda run: run.games)
    if shuffle:
        runs = _using(runs, "shuffle", shuffle, lambda run: run.shuffles)
    records = [run_record(opened, as_its_queue_sees_it(run)) for run in runs]
    if format != Format.TABLE:
        print_records(records, format, _CSV_COLUMNS)
    elif records:
        for record in records:
            record["date"] = record["date"] and f"{record['date'][:16].replace('T', ' ')} UTC"
            record["path"] = record["path"].removeprefix(f"{Path.cwd()}{os.sep}")
            if record["state"] not in ("finished", "damaged"):
                record["state"] += f" {int(100 * record['progress'])}%"
        # Rather than have ids wrap, a narrow terminal goes without the paths.
        is_narrow = sys.stdout.isatty() and shutil.get_terminal_size().columns < _WIDE_TERMINAL
        print_records(records, format, _TABLE_COLUMNS[:-1] if is_narrow else _TABLE_COLUMNS)
        if is_narrow:
            note(f"Each dataset is {opened.files.locate('NAME/ID.zarr')}")
    if not records:
        note(f"There are no {'such ' if name or game or shuffle else ''}runs in {opened.url}.")


def _using(
    runs: list[Status], kind: str, name: str, used_by: Callable[[Status], list[str]]
) -> list[Status]:
    chosen = [run for run in runs if plain_name(name) in map(plain_name, used_by(run))]
    if runs and not chosen:
        known = sorted({each for run in runs for each in used_by(run)})
        note(f"Among these runs: {unknown_name(kind, name, known)}")
    return chosen
