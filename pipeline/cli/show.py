"""`pipeline show`."""

from __future__ import annotations

from itertools import compress
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.loading import plugins_kept_off_stdout, read_config
from pipeline.cli.options import ConfigArgument, SetOption
from pipeline.cli.output import note
from pipeline.errors import InputError
from pipeline.limits import MAX_TRIALS
from pipeline.names import known_name
from pipeline.text import label_text, printable

if TYPE_CHECKING:
    from pipeline.config.model import Cell, Config, Experiment
    from pipeline.report.filters import Filter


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
    from pipeline.report.filters import parse_filter

    number, filters = _trial_number(trial), [parse_filter(text) for text in where or ()]
    experiments = _experiments(read_config(config, overrides), experiment)
    (chosen, cell), *others = _cells(experiments, filters)
    if others:
        choices = _choices(chosen, others)
        note(f"{len(others) + 1:,} cells fit, and this is the first. Choose with {choices}.")
    if number >= cell.trials.maximum:
        note(f"A run counts this trial only if trials is at least {number + 1:,}.")
    labels = [f"{name}={label_text(label)}" for name, label in chosen.labels(cell).items()]
    with plugins_kept_off_stdout():
        lines = cell.simulation.replay(number)
    print(", ".join([label_text(chosen.name), *labels, f"trial {number:,}"]))
    print(printable("\n".join(lines)))


def _trial_number(text: str) -> int:
    from pipeline.config.numbers import parse_exact

    try:
        number = parse_exact(text)
    except ValueError as error:
        raise InputError(f"in --trial: {error}") from None
    if number.denominator != 1 or not 0 <= number < MAX_TRIALS:
        raise InputError(f"--trial is a whole number from 0 to {MAX_TRIALS - 1:,}, not {text!r}.")
    return int(number)


def _experiments(config: Config, name: str | None) -> list[Experiment]:
    by_name = {experiment.name: experiment for experiment in config.experiments}
    return (
        list(by_name.values())
        if name is None
        else [by_name[known_name("experiment", name, by_name)]]
    )


def _cells(experiments: list[Experiment], filters: list[Filter]) -> list[tuple[Experiment, Cell]]:
    """The cells that pass every filter. An experiment that lacks a filter's dimension has none."""
    cells = [(experiment, cell) for experiment in experiments for cell in experiment.cells]
    dimensions = {name: None for experiment in experiments for name in experiment.dimensions}
    for test in filters:
        name = known_name("dimension", test.name, dimensions)
        labels = [label for each in experiments for label in each.dimensions.get(name, ())]
        # By text, since Python holds True equal to 1.
        accepted = {repr(label) for label in compress(labels, test.accepts(labels))}
        cells = [pair for pair in cells if repr(pair[0].labels(pair[1]).get(name)) in accepted]
    if not cells:
        wanted = " and ".join(map(str, filters))
        raise InputError(f"no cell has {wanted}, or all that do are excluded.")
    return cells


def _choices(chosen: Experiment, others: list[tuple[Experiment, Cell]]) -> str:
    options = ["--experiment"] * any(experiment is not chosen for experiment, _ in others)
    if any(experiment is chosen for experiment, _ in others):
        options.append(f"--where on {', '.join(chosen.dimensions)}")
    return " and ".join(options)
