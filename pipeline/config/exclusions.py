"""Reads `exclude`: rules that each name labels, and leave out the cells that have them all."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from pipeline.config.dimensions import Dimension, read_parts
from pipeline.config.labels import as_label
from pipeline.config.model import Label
from pipeline.config.nodes import Items, Node, Scalar, atom_text, one_line, shown
from pipeline.config.problems import Problems, mistake
from pipeline.config.ranges import Range
from pipeline.config.values import listed, read_table
from pipeline.names import find_name, unknown_name

Rule = Mapping[str, tuple[int, ...]]
"""For some of the dimensions, the positions that are meant."""

_EXAMPLE = "{deck_size: 24, house: casino}"


class RuleReader:
    """A rule about a dimension in `changed`, which an option replaced, may now match nothing."""

    def __init__(self, dimensions: Mapping[str, Dimension], changed: Collection[str]) -> None:
        self._dimensions = dimensions
        self._changed = changed
        self._positions: dict[str, dict[Label, int]] = {}

    def rules(self, node: Node, problems: Problems) -> list[Rule]:
        rules = []
        for item in listed(node):
            with problems:
                rules.append(self._rule(item, problems))
        return [rule for rule in rules if all(rule.values())]

    def _rule(self, node: Node, problems: Problems) -> Rule:
        table = read_table(node, "an exclusion", _EXAMPLE)
        if not table.entries:
            raise mistake(node.place, f"an exclusion must name labels, as in {_EXAMPLE}.")
        rule: dict[str, tuple[int, ...]] = {}
        for key, value in table.entries:
            name = find_name(key.text.removeprefix("$"), [*self._dimensions, *self._changed])
            if name is None:
                problems.add(key.place, unknown_name("dimension", key.text, self._dimensions))
            elif name in rule:
                problems.add(key.place, f"the key {shown(key)} is repeated. Give it a list.")
            rule[name or key.text] = ()
            if name and name in self._dimensions:
                with problems:
                    rule[name] = self._matching(name, value)
        return dict(sorted(rule.items()))

    def _matching(self, name: str, node: Node) -> tuple[int, ...]:
        if name not in self._positions:
            self._positions[name] = {
                each: i for i, each in enumerate(self._dimensions[name].labels)
            }
        positions = self._positions[name]
        is_one_label = isinstance(node, Items) and one_line(node) in positions
        found: set[int] = set()
        for item in [node] if is_one_label else list(listed(node)) or [node]:
            labels = _labels_meant(item, positions)
            if not labels and name not in self._changed:
                typed = item.text if isinstance(item, Scalar) else one_line(item)
                known = map(atom_text, list(positions)[:1000])
                raise mistake(item.place, unknown_name(f"{name} label", typed, known))
            found.update(positions[label] for label in labels)
        return tuple(sorted(found))


def included_cells(dimensions: Mapping[str, Dimension], rules: Sequence[Rule]) -> NDArray[np.bool_]:
    """The sweep's grid, true where no rule matches."""
    included = np.ones([dimension.size for dimension in dimensions.values()], dtype=bool)
    for rule in rules:
        sides = [rule.get(name) or np.arange(each.size) for name, each in dimensions.items()]
        included[np.ix_(*sides)] = False
    return included


def _labels_meant(node: Node, labels: Mapping[Label, int]) -> list[Label]:
    if isinstance(node, Scalar) and node.text in labels:
        return [node.text]
    if isinstance(node, Scalar):
        for part in read_parts(node):
            if isinstance(part, Range):
                return [number for number in part.numbers() if number in labels]
    label = as_label(node)
    if label in labels:
        return [label]
    texts = [each for each in labels if isinstance(each, str)]
    return [found] if (found := find_name(atom_text(label), texts)) else []
