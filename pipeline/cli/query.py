"""`pipeline query`."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated, Any

import typer

from pipeline.cli.opening import open_with_notes
from pipeline.cli.options import Format, FormatOption, RunArgument, StoreOption
from pipeline.cli.output import note, print_rows
from pipeline.cli.selecting import (
    DistributionOption,
    ExperimentOption,
    MetricOption,
    WhereOption,
    confidence_level,
)
from pipeline.errors import InputError
from pipeline.report.tables import MOST_ROWS
from pipeline.text import printable


class Interval(StrEnum):
    WILSON = "wilson"
    EXACT = "exact"


def query(
    run: RunArgument,
    experiment: ExperimentOption = None,
    metric: MetricOption = None,
    where: WhereOption = None,
    distribution: DistributionOption = None,
    smallest: Annotated[
        str | None,
        typer.Option(
            metavar="DIMENSION",
            help="For each group of the other dimensions, the row with the smallest value of "
            "this one that passes the filters, or a row that says never.",
        ),
    ] = None,
    largest: Annotated[
        str | None, typer.Option(metavar="DIMENSION", help="Likewise, the largest value.")
    ] = None,
    sort: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="Sort by it; -COLUMN for largest first. May be repeated."
        ),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="The first N rows.")] = None,
    confidence: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="Such as 0.99 or 99%. Default: the run's.")
    ] = None,
    interval: Annotated[
        Interval | None,
        typer.Option(
            case_sensitive=False,
            help="The method for probabilities; exact is Clopper-Pearson. Default: the run's.",
        ),
    ] = None,
    simultaneous: Annotated[
        bool, typer.Option("--simultaneous", help="Intervals that hold for all rows at once.")
    ] = False,
    partial: Annotated[
        bool, typer.Option("--partial", help="The estimates so far of the run last started.")
    ] = False,
    config: Annotated[
        bool,
        typer.Option(
            "--config", help="Print the run's config instead; as resolved with --format json."
        ),
    ] = False,
    format: FormatOption = Format.TABLE,
    store: StoreOption = None,
) -> None:
    """Print rows of a stored run: estimates, intervals and exact values.

    Examples:

        pipeline query high-low --where riffles=5..8 --confidence 99%
        pipeline query high-low --metric win --where 'high<0.55' --smallest riffles
        pipeline query high-low --distribution passes --where riffles=7 --format csv
    """
    if config:
        _print_config(open_with_notes(run, store, partial=partial).attrs, format)
        return
    if smallest is not None and largest is not None:
        raise InputError("give --smallest or --largest, not both.")

    from pipeline.report.filters import parse_filter
    from pipeline.report.query import Query, Threshold, answer

    dimension = smallest if largest is None else largest
    question = Query(
        experiments=experiment or (),
        metrics=metric or (),
        distribution=distribution,
        filters=[parse_filter(text) for text in where or ()],
        confidence=confidence_level(confidence),
        method=None if interval is None else interval.value,
        simultaneous=simultaneous,
        threshold=None if dimension is None else Threshold(dimension, largest is not None),
        sort=[key.strip() for keys in sort or () for key in keys.split(",")],
        limit=limit,
    )
    tree = open_with_notes(run, store, partial=partial)
    rows = answer(tree, question)
    print_rows(tree, rows, format, most_rows=limit or MOST_ROWS, keep_order=bool(sort))
    if not len(rows):
        note("No row passes the filters.")


def _print_config(attributes: Mapping[Any, Any], format: Format) -> None:
    if format == Format.CSV:
        raise InputError("a config has no CSV form. Leave out --format, or use --format json.")
    resolved = json.dumps(attributes["config_resolved"], indent=2)
    overrides = attributes["overrides"]
    text = resolved if format == Format.JSON or overrides else attributes["config"]
    print((printable(text) if sys.stdout.isatty() else text).removesuffix("\n"))
    if overrides:
        note(f"This is the config as resolved, since it ran with --set {' --set '.join(overrides)}")
