"""Reads `metrics`: an experiment's own rules over its game's observables."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from pipeline.config.reading.nodes import Items, Map, Node, Scalar, is_blank, shown
from pipeline.config.reading.problems import Place, gathering, mistake
from pipeline.config.reading.values import (
    read_count,
    read_map,
    read_number,
    read_plain_name,
    read_record,
    read_scalar,
    read_text,
)
from pipeline.plugins.contract import check_name
from pipeline.plugins.sources import PluginError
from pipeline.stats.metrics import Mean, Metric, Probability, Quantile, StandardDeviation
from pipeline.stats.rules import RuleSet
from pipeline.util.names import find_name
from pipeline.util.numbers import parse_count
from pipeline.util.ranges import parse_bounds

METRIC_KINDS: dict[type[Metric], tuple[str, ...]] = {
    Probability: ("equals", "at_least", "at_most"),
    Mean: ("values", "scale"),
    StandardDeviation: ("values", "scale"),
    Quantile: ("at",),
}
"""The kinds that a config may add, each with its own keys. All take `given` and `note`."""

_EXAMPLE = "{probability: won, equals: 0}"
_LOOKS_NUMERIC = re.compile(r"\s*[-+\N{MINUS SIGN}]?\.?\d")


class AddedMetric(NamedTuple):
    name: str
    metric: Metric
    place: Place

    def problem_in(self, rules: RuleSet) -> str | None:
        """Why it cannot join a game that has these rules."""
        if self.name in rules.metrics:
            return f"the game already has a metric {self.name!r}. Give this one another name."
        problem = self.metric.problem_among(rules.observables)
        if not problem and self.metric.histogram not in rules.layout.histograms:
            problem = (
                f"needs {self.metric.observable} to be counted given {self.metric.given}, and only "
                "a metric of the game's own can ask for that"
            )
        return problem and f"the metric {self.name!r} {problem}."


def read_metrics(node: Node) -> tuple[AddedMetric, ...]:
    """Whether they fit the game is not checked here: its observables depend on the cell."""
    added: dict[str, AddedMetric] = {}
    with gathering() as problems:
        for key, value in read_map(node, "metrics", f"{{lose: {_EXAMPLE}}}").read_in_order():
            with problems:
                name = read_plain_name(key, "a metric's name")
                try:
                    check_name(name, "a metric's name")
                except PluginError as error:
                    raise mistake(key.place, str(error)) from None
                if name in added:
                    raise mistake(key.place, f"there are two metrics called {name!r}. Rename one.")
                added[name] = AddedMetric(name, _read_metric(name, value), key.place)
    return tuple(added.values())


def _read_metric(name: str, node: Node) -> Metric:
    mapping = read_map(node, f"the metric {name!r}", _EXAMPLE)
    keys = [key.text for key, _ in mapping.entries]
    kinds = [kind for kind in METRIC_KINDS if find_name(kind.kind, keys)]
    if len(kinds) != 1:
        choices = ", ".join(kind.kind for kind in METRIC_KINDS)
        advice = " Only a game can declare a ratio." if find_name("ratio", keys) else ""
        raise mistake(
            node.place,
            f"the metric {name!r} needs exactly one of {choices}, as in {_EXAMPLE}; not "
            f"{shown(node)}.{advice}",
        )
    (kind,) = kinds
    with gathering() as problems:
        known = (kind.kind, *METRIC_KINDS[kind], "given", "note")
        given = read_record(mapping, f"key of a {kind.kind}", known, problems)
    observable = read_plain_name(given.pop(kind.kind), kind.kind)
    if kind is Quantile and "at" not in given:
        raise mistake(node.place, f"the quantile {name!r} needs at, such as at: 0.5 for a median.")
    try:
        return kind(observable, **{key: _READERS[key](each, key) for key, each in given.items()})
    except ValueError as error:
        raise mistake(node.place, f"in the metric {name!r}, {error}.") from None


def _read_value(node: Node, what: str) -> int | str:
    """One of an observable's values: a whole number, or its label."""
    is_label = isinstance(node, Scalar) and isinstance(node.value, str)
    if is_label and not _LOOKS_NUMERIC.match(read_scalar(node, what).text):
        return read_text(node, what)
    return read_count(node, what)


def _read_pay_table(node: Node, what: str) -> list[float] | dict[str, float]:
    if isinstance(node, Items):
        return [read_number(item, "a pay") for item in node.items]
    pays = {}
    mapping = node if isinstance(node, Map) else read_map(node, what, "{0: 2, 1..2: 0, else: -1}")
    for key, pay in mapping.read_in_order():
        if is_blank(pay) and key.text.isdigit():
            raise mistake(key.place, f"{shown(key)} has no pay. Write thousands as 1000 or 1_000.")
        if (values := _read_values(key)) in pays:
            raise mistake(key.place, f"there are two pays for {values}. Keep one.")
        pays[values] = read_number(pay, "a pay")
    return pays


def _read_values(key: Scalar) -> str:
    """A key of a pay table, as `Mean` takes it."""
    text = "else" if find_name(key.text, ["else"]) else key.text
    if _LOOKS_NUMERIC.match(text.removeprefix("..")):
        try:
            if bounds := parse_bounds(text):
                text = "..".join("" if end is None else str(end) for end in bounds)
            else:
                text = str(parse_count(text))
        except ValueError as error:
            raise mistake(
                key.place, f"a key of a pay table is like 3, 1..2 or else: {error}"
            ) from None
    key.read_as(text)
    return text


_READERS: dict[str, Callable[[Node, str], Any]] = {
    **dict.fromkeys(METRIC_KINDS[Probability], _read_value),
    **dict.fromkeys(("scale", "at"), read_number),
    "values": _read_pay_table,
    "given": read_plain_name,
    "note": read_text,
}
