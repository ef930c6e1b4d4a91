"""Reads `paired`, and gathers the cells along those dimensions into groups."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pipeline.config.model import Cell
from pipeline.config.reading.problems import mistake
from pipeline.config.reading.values import listed, read_scalar
from pipeline.config.templates import Template
from pipeline.config.variables import Variables
from pipeline.simulation.groups import PairedGroup
from pipeline.simulation.keys import fingerprint
from pipeline.simulation.simulation import Simulation
from pipeline.util.limits import MAX_PAIRED_CELLS
from pipeline.util.names import find_name, unknown_name


def read_paired(template: Template) -> list[str]:
    """The paired dimensions, in the sweep's order."""
    node, variables = template.written.own.get("paired"), Variables(template.dimensions)
    paired = set()
    for item in listed(node) if node else ():
        typed = read_scalar(item, "each of paired").text.removeprefix("$")
        if (name := find_name(typed, template.dimensions)) is None:
            if find_name(typed, template.dropped):
                continue
            raise mistake(item.place, unknown_name("dimension", typed, template.dimensions))
        for key, setting in template.settings.items():
            if key not in ("game", "metrics") and name in variables.needs(setting):
                raise mistake(
                    item.place,
                    f"{name} cannot be paired, as it changes {key}. Cells can play the same deals "
                    "only if they differ in nothing but the game's parameters.",
                )
        paired.add(name)
    return [name for name in template.dimensions if name in paired]


def in_groups(template: Template, paired: Sequence[str], cells: list[Cell]) -> list[Cell]:
    """The cells with their paired keys and their groups. As they were, if nothing is paired."""
    if not paired:
        return cells
    axes = [axis for axis, name in enumerate(template.dimensions) if name not in paired]
    groups = defaultdict(list)
    for cell in cells:
        groups[tuple(cell.index[axis] for axis in axes)].append(cell)
    parameters = tuple(sorted(set().union(*map(_differing, groups.values()))))
    if not parameters:
        return cells
    place, game = template.written.own["paired"].place, cells[0].simulation.setting.game
    if not cells[0].simulation.runner.can_be_paired:
        raise mistake(
            place,
            f"cells of {game.name} cannot be paired: only in a game whose play_one is @compiled "
            "does each trial have deals of its own. Remove paired.",
        )
    grouped = {}
    for members in groups.values():
        simulations = [
            Simulation(replace(cell.simulation.setting, paired=parameters), cell.simulation.seed)
            for cell in members
        ]
        group = PairedGroup(simulations)
        if len(group.cells) > MAX_PAIRED_CELLS:
            raise mistake(
                place,
                f"this pairs {len(group.cells):,} cells, past the limit of {MAX_PAIRED_CELLS} in a "
                "group, since each two are counted together. Sweep fewer values.",
            )
        for cell, simulation in zip(members, simulations, strict=True):
            grouped[cell.index] = replace(cell, simulation=simulation, group=group)
    return [grouped[cell.index] for cell in cells]


def _differing(cells: list[Cell]) -> set[str]:
    """The parameters that these cells' games differ in, of those that change what is counted."""
    games = [cell.simulation.setting.game for cell in cells]
    kind = type(games[0])
    return {
        name
        for name in kind.model_fields.keys() - kind.metric_parameters
        if len({fingerprint(getattr(game, name)) for game in games}) > 1
    }
