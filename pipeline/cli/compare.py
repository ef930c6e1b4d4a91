"""`pipeline compare`."""

from typing import Annotated

import typer

from pipeline.cli.opening import open_with_notes
from pipeline.cli.options import Format, FormatOption, RunArgument, StoreOption
from pipeline.cli.output import note, print_records, print_tables
from pipeline.cli.selecting import ExperimentOption, MetricOption, confidence_level
from pipeline.errors import InputError
from pipeline.text import counted


def compare(
    run: RunArgument,
    other: Annotated[
        str | None,
        typer.Argument(metavar="OTHER", help="A second run. Differences are OTHER less RUN."),
    ] = None,
    across: Annotated[
        str | None,
        typer.Option(metavar="DIMENSION", help="Compare all pairs of its values within RUN."),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="VALUE", help="With --across, compare each value with this one only."),
    ] = None,
    experiment: ExperimentOption = None,
    metric: MetricOption = None,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILTER",
            help="Choose cells, as in riffles=5..8 or house=casino,perfect. May be repeated.",
        ),
    ] = None,
    confidence: Annotated[
        str | None,
        typer.Option(
            metavar="LEVEL", help="That all the intervals hold, such as 99%. Default: RUN's level."
        ),
    ] = None,
    format: FormatOption = Format.TABLE,
    store: StoreOption = None,
) -> None:
    """Say which differences are real, between two runs or across one dimension of a run.

    The intervals hold all at once, so fewer comparisons give narrower ones.
    Each verdict is higher, lower, unclear or same.

    Examples:

        pipeline compare houses --across house
        pipeline compare houses --across house --baseline perfect --metric win
        pipeline compare before after --where riffles=7
    """
    if (other is None) == (across is None):
        raise InputError("give either a second run or --across DIMENSION.")
    if baseline is not None and across is None:
        raise InputError("--baseline goes with --across. Of two runs, the first is the baseline.")

    from pipeline.report.caveats import metric_notes
    from pipeline.report.comparison import compared
    from pipeline.report.comparison_pairs import pairs_across, pairs_between
    from pipeline.report.comparison_tables import comparison_tables
    from pipeline.report.filters import parse_filter
    from pipeline.report.selection import Selection

    level = confidence_level(confidence)
    filters = [parse_filter(text) for text in where or ()]
    selection = Selection(experiments=experiment or (), metrics=metric or (), filters=filters)
    tree = open_with_notes(run, store)
    if other is not None:
        pairs = pairs_between(tree, open_with_notes(other, store), selection)
    elif across is not None:
        pairs = pairs_across(tree, selection, across, baseline)
    rows = compared(pairs, level or tree.attrs["confidence"])
    if format == Format.TABLE:
        print_tables(comparison_tables(pairs, rows))
    else:
        print_records(rows.records(), format, list(rows.columns))
    for text in metric_notes(pairs.tree, rows):
        note(f"note: {text}")
    if pairs.unpaired:
        note(f"note: left out {counted(pairs.unpaired, 'row')} that only one of the runs has.")
