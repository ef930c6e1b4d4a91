"""Writes an experiment back as JSON data, in one spelling for all the ways of typing it."""

from collections.abc import Sequence
from typing import Any

from pipeline.config.dimensions import Dimension
from pipeline.config.exclusions import Rule
from pipeline.config.model import Label
from pipeline.config.reading.nodes import Items, Node, Scalar, atom_text
from pipeline.config.templates import Template
from pipeline.config.variables import reference
from pipeline.util.numbers import Number
from pipeline.util.ranges import range_text


def resolved_experiment(
    template: Template, rules: Sequence[Rule], paired: Sequence[str]
) -> dict[str, Any]:
    """Call it once the cells are built: only then is it known what each value was read as."""
    dimensions = template.dimensions
    resolved = {name: _spelt(node) for name, node in template.settings.items()}
    if "shuffle" in resolved and not isinstance(resolved["shuffle"], list):
        resolved["shuffle"] = [resolved["shuffle"]]
    if dimensions:
        resolved["sweep"] = {name: _values(each) for name, each in dimensions.items()}
    if rules:
        resolved["exclude"] = [
            {name: [dimensions[name].labels[i] for i in places] for name, places in rule.items()}
            for rule in rules
        ]
    if paired:
        resolved["paired"] = list(paired)
    return resolved


def _spelt(node: Node | Number) -> Any:
    """Mappings are sorted, except where their order has a meaning, as that of a deck's cards."""
    if isinstance(node, int | float):
        return node
    if isinstance(node, Scalar):
        return node.spelling
    if isinstance(node, Items):
        return [_spelt(item) for item in node.items]
    entries = {atom_text(key.spelling): _spelt(value) for key, value in node.entries}
    keep_order = any(key.is_in_order or reference(key) for key, _ in node.entries)
    return entries if keep_order else dict(sorted(entries.items()))


def _values(dimension: Dimension) -> Any:
    if dimension.only_range and (text := range_text(dimension.only_range.numbers())):
        return text
    values = [_spelt(value) for value in dimension.values]
    if all(map(_labels_itself, values, dimension.labels)):
        return values if isinstance(values[0], bool) else range_text(values) or values
    return dict(zip(map(atom_text, dimension.labels), values, strict=True))


def _labels_itself(value: object, label: Label) -> bool:
    """Whether a plain list gives this label. Never for text, which could read as a number."""
    is_same_kind = isinstance(value, bool) == isinstance(label, bool)
    return is_same_kind and not isinstance(label, str) and value == label
