"""All that a dataset says besides its counts, as plain data, so that it needs no game's code."""

import json
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, NamedTuple, Self

import msgpack
import numpy as np
from numpy.typing import NDArray

from pipeline.config.model import Label
from pipeline.simulation.keys import GroupKeys
from pipeline.stats.observables import Observable
from pipeline.stats.rules import RuleSet
from pipeline.stats.search import Search
from pipeline.stats.trials import Threshold, Trials
from pipeline.store.cell_settings import Settings
from pipeline.store.packed_tallies import PackedTally

_FORMAT_2 = b"2"
"""Release 1.0 cannot unpack an outline that begins so. Its `gc` then leaves the journal alone."""


@dataclass(frozen=True, slots=True)
class Exact:
    """The known laws of a cell's observables, and known values of its other metrics.

    The law of an open range is its values, and then their chances.
    """

    laws: Mapping[str, NDArray[np.float64]]
    values: Mapping[str, float]

    def law_of(self, name: str, observable: Observable) -> tuple[Observable, NDArray[np.float64]]:
        """A known law, with its observable over the values that it gives chances for."""
        law = self.laws[name]
        if not observable.is_open:
            return observable, law
        values, chances = np.split(law, 2)
        return observable.over(values.astype(np.int64)), chances


class StoredCell(NamedTuple):
    key: str
    trials: Trials
    rules: RuleSet
    group: GroupKeys | None = None


@dataclass(frozen=True)
class ExperimentManifest:
    """From `places`, which are flat indices into the grid, the fields have an item for each cell.

    `group_indices` is empty unless cells are paired, and `deal_keys` if they are just the `keys`.
    With a `search`, the cells are those visited, and all others are skipped but the `excluded`.
    """

    name: str
    game: str
    shuffles: list[str]
    dimensions: Mapping[str, tuple[Label, ...]]
    rule_sets: list[RuleSet]
    exacts: list[Exact]
    places: list[int]
    keys: list[str]
    trials: list[Trials]
    rule_set_indices: list[int]
    exact_indices: list[int]
    settings: Settings
    group_indices: Sequence[int] = ()
    deal_keys: Sequence[str] = ()
    search: Search | None = None
    excluded: Sequence[int] = ()

    def cells(self) -> list[StoredCell]:
        rules = (self.rule_sets[index] for index in self.rule_set_indices)
        groups = map(self.groups().get, self.group_indices) if self.group_indices else repeat(None)
        return list(map(StoredCell, self.keys, self.trials, rules, groups))

    def groups(self) -> dict[int, GroupKeys]:
        members = defaultdict(list)
        for index, key in zip(self.group_indices, self.keys, strict=False):
            members[index].append(key)
        return {index: GroupKeys(keys) for index, keys in members.items()}

    def journal_keys(self) -> list[str]:
        return [*self.keys, *(key for group in self.groups().values() for key in group.pairs)]


@dataclass(frozen=True)
class Manifest:
    attributes: Mapping[str, Any]
    experiments: list[ExperimentManifest]

    def to_bytes(self) -> bytes:
        experiments = [
            {name: value for name, value in vars(each).items() if value not in ((), None)}
            for each in self.experiments
        ]
        targets = {}
        for each in experiments:
            each["settings"] = json.dumps(each["settings"])
            trials = each.pop("trials")
            each["most_trials"] = [cell.maximum for cell in trials]
            if any(cell.has_target for cell in trials):
                targets[each["name"]] = [
                    (t.half_width, t.relative, t.metric, *(t.threshold or ())) for t in trials
                ]
        # Targets go with the attributes, since release 1.0 refuses a new field of an experiment.
        # Those are JSON, since a config may hold integers that msgpack cannot.
        data = [json.dumps({**self.attributes, "targets": targets}), experiments]
        mark = _FORMAT_2 if self.attributes["format_version"] > 1 else b""
        return mark + zlib.compress(msgpack.packb(data, default=_plain), 1)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        text, experiments = msgpack.unpackb(zlib.decompress(content.removeprefix(_FORMAT_2)))
        attributes = json.loads(text)
        targets = attributes.pop("targets", {})
        for each in experiments:
            cells = zip(
                each.pop("most_trials"), targets.get(each["name"], repeat(())), strict=False
            )
            each["trials"] = [_trials(most, target) for most, target in cells]
            each["settings"] = json.loads(each.get("settings", "{}"))
            each["search"] = Search(**each["search"]) if "search" in each else None
            each["rule_sets"] = [RuleSet.from_json(data) for data in each["rule_sets"]]
            each["exacts"] = [
                Exact({name: np.frombuffer(law, "<f8") for name, law in laws.items()}, values)
                for laws, values in each["exacts"]
            ]
        return cls(attributes, [ExperimentManifest(**each) for each in experiments])


def _trials(most: int, target: Sequence[Any]) -> Trials:
    trials = Trials(most, *target[:3])
    return replace(trials, threshold=Threshold(*target[3:])) if target[3:] else trials


def _plain(value: RuleSet | Exact | Search) -> object:
    if isinstance(value, Search):
        return vars(value)
    if isinstance(value, RuleSet):
        return value.to_json()
    laws = {name: law.astype("<f8").tobytes() for name, law in value.laws.items()}
    return [laws, value.values]


@dataclass(frozen=True, slots=True)
class CellResult:
    trials: int
    stop_reason: str
    counts: PackedTally
    pairs: Mapping[str, PackedTally] | None = None
    """If it is paired, its joint tally with each cell of a higher key, by that key."""
