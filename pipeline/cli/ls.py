"""`pipeline ls`."""

import os
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import Format, FormatOption, StoreOption
from pipeline.cli.output import note, print_records

_TABLE_COLUMNS = ("name", "id", "state", "trials", "date", "path")
_WIDE_TERMINAL = 130
_CSV_COLUMNS = ("name", "id", "state", "progress", "path", "trials", "date")


def ls(
    name: Annotated[
        str, typer.Argument(metavar="[NAME]", help="Part of a name, or a pattern with * and ?.")
    ] = "",
    game: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only runs that play this game.")
    ] = None,
    shuffle: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only runs that use this shuffle.")
    ] = None,
    store: StoreOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """List the runs in the store, newest first.

    Examples:

        pipeline ls
        pipeline ls 'high*' --shuffle riffle --format json
    """
    from pipeline.runs.listing import list_runs, run_record
    from pipeline.store.store import Store

    opened = Store(store)
    records = [run_record(opened, run) for run in list_runs(opened, name, game, shuffle)]
    if format.is_data:
        print_records(records, format, _CSV_COLUMNS)
    elif records:
        for record in records:
            record["date"] = record["date"] and f"{record['date'][:16].replace('T', ' ')} UTC"
            record["path"] = (record["path"] or "").removeprefix(f"{Path.cwd()}{os.sep}")
            if record["state"] not in ("finished", "damaged"):
                record["state"] += f" {int(100 * record['progress'])}%"
        # Rather than have ids wrap, a narrow terminal goes without the paths.
        is_narrow = sys.stdout.isatty() and shutil.get_terminal_size().columns < _WIDE_TERMINAL
        print_records(records, format, _TABLE_COLUMNS[:-1] if is_narrow else _TABLE_COLUMNS)
        if is_narrow:
            note(f"Each dataset is {opened.files.locate('NAME/ID.zarr')}")
    if not records:
        note(f"There are no {'such ' if name or game or shuffle else ''}runs in {opened.url}.")
