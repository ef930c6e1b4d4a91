"""All that a dataset says besides its counts, as plain data, so that it needs no game's code."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import msgpack
import numpy as np
from numpy.typing import NDArray

from pipeline.config.model import Label
from pipeline.stats.metrics import Metric, metric_from_json, metric_to_json
from pipeline.stats.observables import Observable


@dataclass(frozen=True, slots=True)
class RuleSet:
    """How a cell's tally is laid out, and how it becomes metrics."""

    observables: Mapping[str, Observable]
    metrics: Mapping[str, Metric]

    def to_json(self) -> dict[str, Any]:
        return {
            "observables": {name: asdict(each) for name, each in self.observables.items()},
            "metrics": {name: metric_to_json(each) for name, each in self.metrics.items()},
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            {name: Observable(**each) for name, each in data["observables"].items()},
            {name: metric_from_json(each) for name, each in data["metrics"].items()},
        )


@dataclass(frozen=True, slots=True)
class Exact:
    """The known laws of a cell's observables, and known values of its other metrics."""

    laws: Mapping[str, NDArray[np.float64]]
    values: Mapping[str, float]


@dataclass(frozen=True)
class ExperimentOutline:
    """The last five fields have an item for each cell; `places` are flat indices into the grid."""

    name: str
    game: str
    shuffles: list[str]
    dimensions: Mapping[str, tuple[Label, ...]]
    rule_sets: list[RuleSet]
    exacts: list[Exact]
    places: list[int]
    keys: list[str]
    most_trials: list[int]
    rule_set_indices: list[int]
    exact_indices: list[int]


@dataclass(frozen=True)
class Outline:
    attributes: Mapping[str, Any]
    experiments: list[ExperimentOutline]

    def to_bytes(self) -> bytes:
        # JSON for the attributes, since a config may hold integers that msgpack cannot.
        data = [json.dumps(self.attributes), [vars(each) for each in self.experiments]]
        return zlib.compress(msgpack.packb(data, default=_plain), 1)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        attributes, experiments = msgpack.unpackb(zlib.decompress(content))
        for each in experiments:
            each["rule_sets"] = [RuleSet.from_json(data) for data in each["rule_sets"]]
            each["exacts"] = [
                Exact({name: np.frombuffer(law, "<f8") for name, law in laws.items()}, values)
                for laws, values in each["exacts"]
            ]
        return cls(json.loads(attributes), [ExperimentOutline(**each) for each in experiments])


def _plain(value: RuleSet | Exact) -> object:
    if isinstance(value, RuleSet):
        return value.to_json()
    laws = {name: law.astype("<f8").tobytes() for name, law in value.laws.items()}
    return [laws, value.values]


@dataclass(frozen=True, slots=True)
class CellResult:
    """`counts` is a packed tally, or empty if there were no trials."""

    trials: int
    stop_reason: str
    counts: bytes
