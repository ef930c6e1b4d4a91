"""Monte Carlo sweeps of card and dice games.

The names here are the whole public interface. The modules below are private, and may change.
"""

import importlib
from typing import TYPE_CHECKING

from pipeline.api.reading import compare, for_netcdf, list_runs, open_run, plot, query, sql
from pipeline.api.running import cancel, plan, run, status, submit
from pipeline.util.errors import (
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
    from pipeline.components.cards import Deck
    from pipeline.components.decks import Decks
    from pipeline.components.game import Game
    from pipeline.components.randomness import Random
    from pipeline.components.shuffle import Shuffle
    from pipeline.components.trial import Trial, compiled
    from pipeline.stats.metrics import (
        Distance,
        Mean,
        Probability,
        Quantile,
        Ratio,
        StandardDeviation,
    )
    from pipeline.stats.observables import Observable

__all__ = [
    "Batch",
    "ClusterError",
    "ConfigError",
    "Deck",
    "Decks",
    "Distance",
    "Game",
    "InputError",
    "Mean",
    "Observable",
    "PipelineError",
    "Probability",
    "Quantile",
    "Random",
    "Ratio",
    "Shuffle",
    "SimulationError",
    "StandardDeviation",
    "StoreError",
    "Trial",
    "__version__",
    "cancel",
    "compare",
    "compiled",
    "for_netcdf",
    "list_runs",
    "open_run",
    "plan",
    "plot",
    "query",
    "run",
    "sql",
    "status",
    "submit",
]

_FOR_PLUGINS = {
    "Batch": "components.batch",
    "Deck": "components.cards",
    "Decks": "components.decks",
    "Game": "components.game",
    "Observable": "stats.observables",
    "Random": "components.randomness",
    "Shuffle": "components.shuffle",
    "Trial": "components.trial",
    "compiled": "components.trial",
    **dict.fromkeys(
        ("Distance", "Mean", "Probability", "Quantile", "Ratio", "StandardDeviation"),
        "stats.metrics",
    ),
}

if not TYPE_CHECKING:  # Or a type checker would accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name not in _FOR_PLUGINS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_FOR_PLUGINS[name]}"), name)


def __dir__() -> list[str]:
    return __all__
