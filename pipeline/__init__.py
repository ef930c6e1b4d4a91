"""Monte Carlo sweeps of card and dice games.

The names here are the whole public interface. The modules below are private, and may change.
"""

import importlib
from typing import TYPE_CHECKING

from pipeline.api import open_run, run
from pipeline.errors import (
    ClusterError,
    ConfigError,
    InputError,
    PipelineError,
    SimulationError,
    StoreError,
)
from pipeline.version import __version__

if TYPE_CHECKING:
    from pipeline.components.batch import Batch
    from pipeline.components.decks import Decks
    from pipeline.components.game import Game
    from pipeline.components.randomness import Random
    from pipeline.components.shuffle import Shuffle
    from pipeline.components.trial import Trial
    from pipeline.stats.metrics import Mean, Probability
    from pipeline.stats.observables import Observable

__all__ = [
    "Batch",
    "ClusterError",
    "ConfigError",
    "Decks",
    "Game",
    "InputError",
    "Mean",
    "Observable",
    "PipelineError",
    "Probability",
    "Random",
    "Shuffle",
    "SimulationError",
    "StoreError",
    "Trial",
    "__version__",
    "open_run",
    "run",
]

_FOR_PLUGINS = {
    "Batch": "components.batch",
    "Decks": "components.decks",
    "Game": "components.game",
    "Mean": "stats.metrics",
    "Observable": "stats.observables",
    "Probability": "stats.metrics",
    "Random": "components.randomness",
    "Shuffle": "components.shuffle",
    "Trial": "components.trial",
}

if not TYPE_CHECKING:  # Or a type checker would accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name not in _FOR_PLUGINS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_FOR_PLUGINS[name]}"), name)


def __dir__() -> list[str]:
    return __all__
