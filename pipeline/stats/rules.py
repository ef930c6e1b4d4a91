"""A cell's observables and metrics as data, so that reading a run never needs its game."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self, TypeVar

from pipeline.stats.metrics.base import KINDS, Metric
from pipeline.stats.observables import Observable
from pipeline.stats.tallies import TallyLayout
from pipeline.util.errors import StoreError
from pipeline.util.names import shortened

OPEN_RANGE_NOTE = (
    "the range is open, so no interval can allow for a rare, huge value that is yet to be seen."
)

_ALWAYS_STORED = {
    *("low", "high", "cards"),
    *("observable", "note", "at_least", "at_most", "payout", "law"),
}
"""The fields that a stored observable or metric has even at their defaults."""

_Rule = TypeVar("_Rule", bound=Observable | Metric)


@dataclass(frozen=True)
class RuleSet:
    """How a cell's tally is laid out, and how it becomes metrics."""

    observables: Mapping[str, Observable]
    metrics: Mapping[str, Metric]

    @cached_property
    def layout(self) -> TallyLayout:
        conditions, products = {}, set()
        for metric in self.metrics.values():
            if metric.given:
                conditions[metric.histogram] = metric.observable, metric.given
            products.update(metric.products)
        return TallyLayout(self.observables, dict(sorted(conditions.items())), sorted(products))

    def notes_on(self, name: str) -> list[str]:
        """Return the caveats of the metric of that name, if there is one."""
        if (metric := self.metrics.get(name)) is None:
            return []
        notes = metric.note, OPEN_RANGE_NOTE * metric.is_unbounded(self.observables)
        return [note for note in notes if note]

    def to_json(self) -> dict[str, Any]:
        return {
            "observables": {name: _stored(each) for name, each in self.observables.items()},
            "metrics": {
                name: {"kind": each.kind, **_stored(each)} for name, each in self.metrics.items()
            },
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            {name: _restored(Observable, each) for name, each in data["observables"].items()},
            {
                name: _restored(KINDS.get(each["kind"]), each)
                for name, each in data["metrics"].items()
            },
        )


def _stored(rule: Observable | Metric) -> dict[str, Any]:
    return {
        field.name: value
        for field in fields(rule)
        if (value := getattr(rule, field.name)) != field.default or field.name in _ALWAYS_STORED
    }


def _restored(kind: type[_Rule] | None, data: Mapping[str, Any]) -> _Rule:
    values = {name: value for name, value in data.items() if name != "kind"}
    if kind is None or values.keys() - {field.name for field in fields(kind)}:
        rule = shortened(str(data))
        raise StoreError(f"This release does not know the run's rule {rule}. Upgrade the package.")
    return kind(**values)
