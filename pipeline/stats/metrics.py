"""Metrics: rules, stored as data, that turn an observable's histogram into one number."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Literal

IntervalMethod = Literal["wilson", "exact"]


@dataclass(frozen=True)
class Metric:
    """A rule over one observable. `note` is a caveat to show wherever the metric is shown."""

    observable: str
    _: KW_ONLY
    note: str = ""


@dataclass(frozen=True)
class Mean(Metric):
    """The observable's mean."""


@dataclass(frozen=True, kw_only=True)
class Probability(Metric):
    """The chance that the observable lies between the bounds, both included."""

    at_least: int | None = None
    at_most: int | None = None


@dataclass(frozen=True, kw_only=True)
class Profit(Probability):
    """The mean gain per unit staked, when that event pays `payout` and any other loses."""

    payout: float


@dataclass(frozen=True, kw_only=True)
class FairOdds(Probability):
    """The payout at which a bet on that event breaks even."""


@dataclass(frozen=True, kw_only=True)
class Distance(Metric):
    """The total variation distance from `law`, which gives a chance for each value in range."""

    law: tuple[float, ...]


_KINDS: dict[str, type[Metric]] = {
    "mean": Mean,
    "probability": Probability,
    "profit": Profit,
    "fair_odds": FairOdds,
    "distance": Distance,
}
_KIND_NAMES = {kind: name for name, kind in _KINDS.items()}


def metric_to_json(metric: Metric) -> dict[str, Any]:
    values = {field.name: getattr(metric, field.name) for field in fields(metric)}
    return {"kind": _KIND_NAMES[type(metric)], **values}


def metric_from_json(rule: dict[str, Any]) -> Metric:
    values = {name: value for name, value in rule.items() if name != "kind"}
    if "law" in values:
        values["law"] = tuple(values["law"])
    return _KINDS[rule["kind"]](**values)
