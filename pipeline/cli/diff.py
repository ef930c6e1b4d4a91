"""`pipeline diff`."""

from typing import Annotated

import typer

from pipeline.cli.options import Format, FormatOption, RunArgument, StoreOption
from pipeline.cli.output import note, print_records
from pipeline.util.text import printable


def diff(
    run: RunArgument,
    other: Annotated[str, typer.Argument(metavar="OTHER", help="A second run.")],
    store: StoreOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Say what differs in two runs' resolved configs, plug-ins and versions.

    For what differs in their results, use `compare`.

    Examples:

        pipeline diff before after
        pipeline diff high-low@3f2a high-low@91c0 --format json
    """
    from pipeline.analysis.run_differences import differing_fields, plugin_changes
    from pipeline.runs.open import fetch_finished

    first, second = (fetch_finished(each, store).attributes for each in (run, other))
    records = list(differing_fields(first, second))
    if records or format.is_data:
        print_records(records, format, ("field", "first", "second"))
    if format == Format.TABLE and (changes := list(plugin_changes(first, second))):
        print(printable("\n".join(["", *changes])))
    if not records:
        note("Their configs, plug-ins and versions are the same.")
