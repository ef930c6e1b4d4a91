"""From a config to the plain data that describes its run."""

import hashlib
import json
import platform
from collections.abc import Callable, Hashable
from importlib import metadata
from typing import Any

import numpy as np

from pipeline import exact, stats
from pipeline.components.game import Game
from pipeline.components.simulation import Simulation
from pipeline.config.model import Config, Experiment
from pipeline.engine.ledger import describe_cell
from pipeline.errors import SimulationError
from pipeline.kernels.blocks import STREAM_REVISION
from pipeline.store.format import FORMAT_VERSION
from pipeline.store.outline import Exact, ExperimentOutline, Outline, RuleSet
from pipeline.version import __version__

_LIBRARIES = ("numpy", "numba", "scipy", "dask", "distributed", "xarray", "zarr")


def run_digest(config: Config) -> str:
    """The start of a run's id. Runs with the same digest hold the same results."""
    revisions = [FORMAT_VERSION, stats.REVISION, exact.REVISION]
    digest = hashlib.sha256(json.dumps([config.resolved, revisions]).encode())
    for experiment in config.experiments:
        digest.update("".join(cell.simulation.key for cell in experiment.cells).encode())
    return digest.hexdigest()[:12]


def revisions_of(config: Config) -> dict[str, Any]:
    kinds = [kind for experiment in config.experiments for kind in _kinds(experiment)]
    return {
        "games": {kind.name: kind.revision for kind in kinds if issubclass(kind, Game)},
        "shuffles": {kind.name: kind.revision for kind in kinds if not issubclass(kind, Game)},
        "streams": STREAM_REVISION,
        "statistics": stats.REVISION,
        "exact": exact.REVISION,
    }


def provenance(config: Config) -> dict[str, Any]:
    """All that is needed to make the config again, with nothing but this package."""
    return {
        "config": config.text,
        "overrides": list(config.overrides),
        "config_resolved": config.resolved,
        "plugins": [source.to_json() for source in config.plugins],
        "revisions": revisions_of(config),
        "library_versions": {
            "pipeline": __version__,
            "python": platform.python_version(),
            **{name: metadata.version(name) for name in _LIBRARIES},
        },
    }


def outline_of(config: Config) -> Outline:
    attributes = {
        "format_version": FORMAT_VERSION,
        "name": config.name,
        "description": config.description,
        "experiments": [experiment.name for experiment in config.experiments],
        "confidence": config.confidence,
        "interval": config.interval,
        **provenance(config),
    }
    return Outline(attributes, [_experiment_outline(each) for each in config.experiments])


def _kinds(experiment: Experiment) -> list[Any]:
    cells = experiment.cells
    return list({type(each): 0 for cell in cells for each in cell.simulation.components})


def _experiment_outline(experiment: Experiment) -> ExperimentOutline:
    cells = experiment.cells
    rule_sets, rule_set_indices = _distinct(
        experiment,
        lambda each: (tuple(each.observables.items()), tuple(each.metrics.items())),
        lambda each: RuleSet(each.observables, each.metrics),
    )
    exacts, exact_indices = _distinct(
        experiment, lambda each: (repr(each.game), repr(each.shuffle), each.deck_size), _exact
    )
    shape = tuple(map(len, experiment.dimensions.values()))
    indices = np.array([cell.index for cell in cells], np.intp).T
    return ExperimentOutline(
        name=experiment.name,
        game=cells[0].simulation.game.name,
        shuffles=[kind.name for kind in _kinds(experiment) if not issubclass(kind, Game)],
        dimensions=experiment.dimensions,
        rule_sets=rule_sets,
        exacts=exacts,
        places=np.ravel_multi_index(tuple(indices), shape).tolist() if shape else [0],
        keys=[cell.simulation.key for cell in cells],
        most_trials=[cell.trials.maximum for cell in cells],
        rule_set_indices=rule_set_indices,
        exact_indices=exact_indices,
    )


def _distinct(
    experiment: Experiment,
    identify: Callable[[Simulation], Hashable],
    make: Callable[[Simulation], Any],
) -> tuple[list[Any], list[int]]:
    """What `make` gives for each distinct kind of cell, and which of those each cell has."""
    seen: dict[Hashable, int] = {}
    made: list[Any] = []
    indices = []
    for cell in experiment.cells:
        indices.append(seen.setdefault(identify(cell.simulation), len(seen)))
        if len(seen) > len(made):
            try:
                made.append(make(cell.simulation))
            except Exception as error:  # A plug-in's code may raise anything.
                where = describe_cell(experiment, cell)
                raise SimulationError(f"The exact values of {where} failed: {error!r}") from error
    return made, indices


def _exact(simulation: Simulation) -> Exact:
    game, setting = simulation.game, (simulation.deck_size, simulation.shuffle)
    laws = {name: np.asarray(law, np.float64) for name, law in game.exact_laws(*setting).items()}
    values = {name: float(value) for name, value in game.exact_values(*setting).items()}
    if unknown := (laws.keys() - simulation.observables) | (values.keys() - simulation.metrics):
        raise ValueError(f"the game declares no {', '.join(sorted(unknown))}")
    for name, law in laws.items():
        observable = simulation.observables[name]
        if law.size != observable.bins or not abs(law.sum() / (observable.cards or 1) - 1) < 1e-6:
            raise ValueError(f"the law of {name} must be {observable.width} chances that sum to 1")
    return Exact(laws, values)
