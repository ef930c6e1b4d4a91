"""Reads `trials`: a count, or a precision target."""

from pipeline.config.reading.nodes import Map, Node, shown
from pipeline.config.reading.problems import gathering, mistake
from pipeline.config.reading.values import (
    read_count_within,
    read_number,
    read_plain_name,
    read_record,
)
from pipeline.stats.trials import Trials
from pipeline.util.limits import MAX_TRIALS

TARGETS = ("half_width", "relative")
TRIALS_KEYS = (*TARGETS, "max", "metric")
_EXAMPLE = "{half_width: 1e-4, max: 1e9}"


def read_trials(node: Node) -> Trials:
    """`metric` is not checked here: which metrics there are depends on the cell."""
    if not isinstance(node, Map):
        return Trials(read_count_within(node, "trials", 0, MAX_TRIALS))
    with gathering() as problems:
        given = read_record(node, "trials key", TRIALS_KEYS, problems)
        if not problems:
            with problems:
                _check_keys(node, set(given))
        targets = {}
        for name in given.keys() & TARGETS:
            with problems:
                targets[name] = _read_target(given[name], name)
        with problems:
            metric = read_plain_name(given["metric"], "metric") if "metric" in given else None
        maximum = read_count_within(given["max"], "max", 1, MAX_TRIALS) if "max" in given else 0
    return Trials(maximum, targets.get("half_width"), targets.get("relative"), metric)


def _check_keys(node: Node, keys: set[str]) -> None:
    if len(keys.intersection(TARGETS)) != 1:
        raise mistake(
            node.place,
            f"trials {shown(node)} needs exactly one of half_width and relative, as in "
            f"{_EXAMPLE}. For a fixed number, write `trials: 1e6`.",
        )
    if "max" not in keys:
        raise mistake(
            node.place, f"trials {shown(node)} needs max, the most to run, as in {_EXAMPLE}."
        )


def _read_target(node: Node, name: str) -> float:
    target = read_number(node, name)
    if target <= 0:
        raise mistake(node.place, f"{name} must be above 0, not {shown(node)}.")
    if name == "relative" and target >= 1:
        raise mistake(node.place, f"relative must be below 1, as in 0.01 or 1%, not {shown(node)}.")
    return float(target)
