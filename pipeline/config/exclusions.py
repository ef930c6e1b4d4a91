"""Reads `exclude`: rules that each name labels, and leave out the cells that have them all."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from pipeline.config.dimensions import Dimension, as_label, read_parts
from pipeline.config.model import Label
from pipeline.config.reading.nodes import Items, Node, Scalar, atom_text, one_line, shown
from pipeline.config.reading.problems import Problems, mistake
from pipeline.config.reading.values import listed, read_map
from pipeline.config.variables import reference
from pipeline.util.names import find_name, unknown_name
from pipeline.util.numbers import as_number
from pipeline.util.ranges import Range

Rule = Mapping[str, tuple[int, ...]]
"""For some of the dimensions, the positions that are meant."""

_EXAMPLE = "{deck_size: 24, house: casino}"


class RuleReader:
    """Reads `exclude`. A rule may match nothing in a dimension that `--set` has `changed`."""

    def __init__(self, dimensions: Mapping[str, Dimension], changed: Collection[str]) -> None:
        self._dimensions = dimensions
        self._changed = changed
        self._positions: dict[str, dict[Label, int]] = {}

    def rules(self, node: Node, problems: Problems) -> list[Rule]:
        rules = []
        for item in listed(node):
            with problems:
                rules += self._rules(item, problems)
        return [rule for rule in rules if all(rule.values())]

    def _rules(self, node: Node, problems: Problems) -> list[Rule]:
        """Return one rule, or for `{player: $opponent}` a rule for each label that both have."""
        mapping = read_map(node, "an exclusion", _EXAMPLE)
        if not mapping.entries:
            raise mistake(node.place, f"an exclusion must name labels, as in {_EXAMPLE}.")
        rule: dict[str, tuple[int, ...]] = {}
        alike = []
        for key, value in mapping.entries:
            name = find_name(key.text.removeprefix("$"), [*self._dimensions, *self._changed])
            if name is None:
                problems.add(key.place, unknown_name("dimension", key.text, self._dimensions))
            elif name in rule:
                problems.add(key.place, f"the key {shown(key)} is repeated. Give it a list.")
            rule[name or key.text] = ()
            if name and name in self._dimensions:
                with problems:
                    if other := self._other_dimension(name, value):
                        alike.append((name, other))
                        del rule[name]
                    else:
                        rule[name] = self._matching(name, value)
        rules = [rule]
        for name, other in alike:
            rules = [each for rule in rules for each in self._where_equal(rule, name, other)]
        return [dict(sorted(each.items())) for each in rules]

    def _other_dimension(self, name: str, node: Node) -> str | None:
        """Return the dimension that `$other` names, unless that very text is one of the labels."""
        if not isinstance(node, Scalar) or not (path := reference(node)):
            return None
        if _labels_meant(node, self._positions_of(name)):
            return None
        others = [each for each in (*self._dimensions, *self._changed) if each != name]
        if (other := find_name(".".join(path), others)) is None and name not in self._changed:
            raise mistake(node.place, unknown_name("other dimension", ".".join(path), others))
        return other if other in self._dimensions else None

    def _where_equal(
        self, rule: dict[str, tuple[int, ...]], name: str, other: str
    ) -> Iterator[dict[str, tuple[int, ...]]]:
        theirs = {_comparable(label): place for label, place in self._positions_of(other).items()}
        for label, own in self._positions_of(name).items():
            if (place := theirs.get(_comparable(label))) is not None:
                places = {name: own, other: place}
                if all(each in rule.get(key, [each]) for key, each in places.items()):
                    yield rule | {key: (each,) for key, each in places.items()}

    def _positions_of(self, name: str) -> dict[Label, int]:
        if name not in self._positions:
            labels = self._dimensions[name].labels
            self._positions[name] = {label: place for place, label in enumerate(labels)}
        return self._positions[name]

    def _matching(self, name: str, node: Node) -> tuple[int, ...]:
        positions = self._positions_of(name)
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
    """Return the sweep's grid, true where no rule matches."""
    included = np.ones([dimension.size for dimension in dimensions.values()], dtype=bool)
    for rule in rules:
        sides = [rule.get(name) or np.arange(each.size) for name, each in dimensions.items()]
        included[np.ix_(*sides)] = False
    return included


def _comparable(label: Label) -> str:
    """Return the same text for 7, 7.0 and "7", since two dimensions may hold a label either way."""
    return atom_text(as_number(label) if isinstance(label, float) else label)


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
