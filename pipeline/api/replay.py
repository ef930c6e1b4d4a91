"""Replaying one trial of a config."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from pipeline.api.common import public
from pipeline.api.configs import ConfigSource, Overrides, read_config
from pipeline.util.errors import InputError
from pipeline.util.limits import MAX_TRIALS
from pipeline.util.option_names import option
from pipeline.util.text import label_text, labels_text

if TYPE_CHECKING:
    from pipeline.api.reading import Where
    from pipeline.config.model import Config, Experiment

_log = logging.getLogger(__name__)


@public
def show(
    config: ConfigSource,
    *,
    trial: float | str = 0,
    experiment: str | None = None,
    where: Where = None,
    overrides: Overrides = None,
) -> str:
    """Replay one trial card by card: the very one that a run counts.

    Args:
        config, overrides: As for `pipeline.run`.
        trial: Which trial, counting from 0.
        experiment, where: Choose the cell, as for `pipeline.query`. Of several, the first.

    Returns:
        The trial's story. Its first line names the cell, and its last gives what was counted.

    Raises:
        SimulationError: The game fails. For a compiled game, the traceback tells the trial so far.

    Example:
        >>> story = pipeline.show("fair.yaml", where={"deck_size": 24, "riffles": 7}, trial=3)
        >>> story.splitlines()[0]
        'riffles, deck_size=24, riffles=7, trial 3'
    """
    number, loaded = _trial_number(str(trial)), read_config(config, overrides)
    chosen, place = _first_cell(loaded, experiment, where)
    cell = chosen.cell_at(place)
    if number >= cell.trials.maximum:
        _log.info(f"A run counts this trial only if trials is at least {number + 1:,}.")
    heading = label_text(chosen.name), labels_text(chosen.labels(cell)), f"trial {number:,}"
    title = ", ".join(filter(None, heading))

    from pipeline.engine.child_process import replay
    from pipeline.simulation.faults import TrialError

    try:
        return "\n".join([title, *replay(cell.simulation, number, loaded.plugins)])
    except TrialError as error:
        error.add_note("\n".join([title, *error.story]))
        raise


def _trial_number(text: str) -> int:
    from pipeline.util.numbers import parse_exact

    try:
        number = parse_exact(text)
    except ValueError as error:
        raise InputError(f"in {option('trial')}: {error}") from None
    if number.denominator != 1 or not 0 <= number < MAX_TRIALS:
        raise InputError(
            f"{option('trial')} is a whole number from 0 to {MAX_TRIALS - 1:,}, not {text!r}."
        )
    return int(number)


def _first_cell(config: Config, experiment: str | None, where: Where) -> tuple[Experiment, int]:
    """Return the experiment and place of the first cell that fits, with a note if others do."""
    from pipeline.analysis.cells import find_cells
    from pipeline.analysis.filters import parse_filters

    (chosen, place), *others = find_cells(config, experiment, parse_filters(where))
    choices = []
    if any(each is not chosen for each, _ in others):
        choices.append(option("experiment"))
    if any(each is chosen for each, _ in others):
        choices.append(f"{option('where')} on {', '.join(chosen.dimensions)}")
    if choices:
        _log.info(
            f"{len(others) + 1:,} cells fit, and this is the first. "
            f"Choose with {' and '.join(choices)}."
        )
    return chosen, place
