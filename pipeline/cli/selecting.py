"""The options with which `query` and `plot` choose part of a run."""

from typing import Annotated

import typer

ExperimentOption = Annotated[
    list[str] | None,
    typer.Option("--experiment", metavar="NAME", help="Only this experiment. May be repeated."),
]
MetricOption = Annotated[
    list[str] | None,
    typer.Option("--metric", metavar="NAME", help="Only this metric. May be repeated."),
]
WhereOption = Annotated[
    list[str] | None,
    typer.Option(
        "--where",
        metavar="FILTER",
        help="Such as riffles=7, riffles=5..8, house=casino,perfect or 'high<0.51'. "
        "If repeated, all must hold.",
    ),
]
DistributionOption = Annotated[
    str | None,
    typer.Option(
        "--distribution",
        metavar="OBSERVABLE",
        help="The chance of each of its values, instead of metrics.",
    ),
]
