"""`pipeline compare`."""

from typing import Annotated

import typer

from pipeline.cli.options import (
    ExperimentOption,
    Format,
    FormatOption,
    MetricOption,
    RunArgument,
    StoreOption,
)
from pipeline.cli.output import most_rows, note, print_records, print_tables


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
    from pipeline.analysis.asking import ask_to_compare
    from pipeline.analysis.query import read_query
    from pipeline.reports.comparison_tables import comparison_notes, comparison_tables

    question = read_query(experiment=experiment, metric=metric, where=where, confidence=confidence)
    pairs, rows = ask_to_compare((run, other), question, store, across=across, baseline=baseline)
    if format.is_data:
        print_records(rows.records(), format, list(rows.columns))
    else:
        print_tables(comparison_tables(pairs, rows, most_rows(format)), format)
    for text in comparison_notes(pairs, rows):
        note(f"note: {text}")
