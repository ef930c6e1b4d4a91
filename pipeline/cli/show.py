"""`pipeline show`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.inputs import plugins_kept_off_stdout, read_config
from pipeline.cli.options import ConfigArgument, SetOption
from pipeline.cli.output import note
from pipeline.util.errors import InputError
from pipeline.util.limits import MAX_TRIALS
from pipeline.util.text import label_text, labels_text, printable

if TYPE_CHECKING:
    from pipeline.config.model import Experiment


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
    from pipeline.analysis.cells import find_cells
    from pipeline.analysis.filters import parse_filter
    from pipeline.simulation.faults import TrialError

    number, filters = _trial_number(trial), [parse_filter(text) for text in where or ()]
    (chosen, place), *others = find_cells(read_config(config, overrides), experiment, filters)
    cell = chosen.cell_at(place)
    if others:
        choices = _choices(chosen, others)
        note(f"{len(others) + 1:,} cells fit, and this is the first. Choose with {choices}.")
    if number >= cell.trials.maximum:
        note(f"A run counts this trial only if trials is at least {number + 1:,}.")
    heading = label_text(chosen.name), labels_text(chosen.labels(cell)), f"trial {number:,}"
    title = ", ".join(filter(None, heading))
    try:
        with plugins_kept_off_stdout():
            lines = cell.simulation.replay(number)
    except TrialError as error:
        print(printable("\n".join([title, *error.story])))
        raise
    print(printable("\n".join([title, *lines])))


def _trial_number(text: str) -> int:
    from pipeline.util.numbers import parse_exact

    try:
        number = parse_exact(text)
    except ValueError as error:
        raise InputError(f"in --trial: {error}") from None
    if number.denominator != 1 or not 0 <= number < MAX_TRIALS:
        raise InputError(f"--trial is a whole number from 0 to {MAX_TRIALS - 1:,}, not {text!r}.")
    return int(number)


def _choices(chosen: Experiment, others: list[tuple[Experiment, int]]) -> str:
    options = ["--experiment"] * any(experiment is not chosen for experiment, _ in others)
    if any(experiment is chosen for experiment, _ in others):
        options.append(f"--where on {', '.join(chosen.dimensions)}")
    return " and ".join(options)
