"""The options that the commands which read a run share."""

from typing import Annotated

import typer

from pipeline.errors import InputError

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


def confidence_level(text: str | None) -> float | None:
    from pipeline.config.numbers import parse_exact

    if text is None:
        return None
    try:
        level = float(parse_exact(text))
    except ValueError as error:
        raise InputError(f"--confidence: {error}") from None
    if not 0 < level < 1:
        raise InputError(f"--confidence lies between 0 and 1, such as 0.99 or 99%, not at {text}.")
    return level
