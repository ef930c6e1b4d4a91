"""`pipeline report`."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.opening import open_with_notes
from pipeline.cli.options import RunArgument, StoreOption
from pipeline.cli.output import print_warnings
from pipeline.errors import InputError


def report(
    run: RunArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="An .html file. Default: NAME.html."),
    ] = None,
    store: StoreOption = None,
) -> None:
    """Write one HTML page that works offline: plots, tables, agreement and provenance.

    Examples:

        pipeline report high-low
        pipeline report high-low -o fairness.html
    """
    if output is not None and output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"a report is an HTML page, so {output} should end in .html.")
    tree = open_with_notes(run, store)

    from pipeline.report.page import report_page
    from pipeline.report.rows import run_rows
    from pipeline.report.saving import save

    rows = run_rows(tree)
    path = output or Path(f"{tree.attrs['name']}.html")
    save(path, report_page(tree, rows).encode())
    print(path)
    print_warnings(tree, rows)
