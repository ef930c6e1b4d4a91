"""Writes an experiment back as JSON data, in one spelling for all the ways of typing it."""

from collections.abc import Sequence
from typing import Any

from pipeline.config.dimensions import Dimension
from pipeline.config.exclusions import Rule
from pipeline.config.model import Label
from pipeline.config.nodes import Items, Node, Scalar, atom_text
from pipeline.config.numbers import Number
from pipeline.config.ranges import range_text
from pipeline.config.templates import Template


def resolved_experiment(template: Template, rules: Sequence[Rule]) -> dict[str, Any]:
    """Call it once the cells are built: only then is it known what each value was read as."""
    dimensions = template.dimensions
    resolved = {name: _spelt(node) for name, node in template.settings.items()}
    if "shuffle" in resolved and not isinstance(resolved["shuffle"], list):
        resolved["shuffle"] = [resolved["shuffle"]]
    if dimensions:
        resolved["sweep"] = {name: _values(dimension) for name, dimension in dimensions.items()}
    if rules:
        resolved["exclude"] = [
            {name: [dimensions[name].labels[i] for i in places] for name, places in rule.items()}
            for rule in rules
        ]
    return resolved


def _spelt(node: Node | Number) -> Any:
    if isinstance(node, int | float):
        return node
    if isinstance(node, Scalar):
        return node.spelling
    if isinstance(node, Items):
        return [_spelt(item) for item in node.items]
    entries = {atom_text(key.spelling): _spelt(value) for key, value in node.entries}
    return dict(sorted(entries.items()))


def _values(dimension: Dimension) -> Any:
    values = [_spelt(value) for value in dimension.values]
    if all(map(_labels_itself, values, dimension.labels)):
        return values if isinstance(values[0], bool) else range_text(values) or values
    return dict(zip(map(atom_text, dimension.labels), values, strict=True))


def _labels_itself(value: object, label: Label) -> bool:
    """Text never does, as text in a list could be taken for a number or a range."""
    is_same_kind = isinstance(value, bool) == isinstance(label, bool)
    return is_same_kind and not isinstance(label, str) and value == label
