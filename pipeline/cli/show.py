"""`pipeline show`."""

from typing import Annotated

import typer

from pipeline.api import replay
from pipeline.cli.log import working
from pipeline.cli.options import ConfigArgument, SetOption
from pipeline.util.errors import SimulationError
from pipeline.util.text import printable


def show(
    config: ConfigArgument,
    trial: Annotated[
        str, typer.Option("--trial", metavar="N", help="Which trial, counting from 0.")
    ] = "0",
    experiment: Annotated[
        str | None, typer.Option("--experiment", metavar="NAME", help="Only this experiment.")
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option("--where", metavar="FILTER", help="Such as riffles=7. May be repeated."),
    ] = None,
    overrides: SetOption = None,
) -> None:
    """Replay one trial card by card: the very one that a run counts.

    If several cells fit, the first is shown.

    Examples:

        pipeline show configs/high-low.yaml --where riffles=7

        pipeline show configs/high-low.yaml --where riffles=7 --trial 1e9 --set seed=2
    """
    try:
        with working():
            story = replay.show(
                config, trial=trial, experiment=experiment, where=where, overrides=overrides
            )
    except SimulationError as error:
        for story in getattr(error, "__notes__", ()):  # The trial, up to where it failed.
            print(printable(story))
        raise
    print(printable(story))
