"""The labels along a dimension: all numbers, all flags or all text."""

import re
import unicodedata
from collections.abc import Sequence

from pipeline.config.model import Label
from pipeline.config.reading.nodes import Node, Scalar, atom_text, one_line
from pipeline.config.safe_names import is_visible
from pipeline.util.limits import MAX_LABEL_LENGTH
from pipeline.util.numbers import Number, parse_number

_FLAGS = {"true": True, "false": False}
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?")
_INT64 = range(-(2**63), 2**63)


def value_labels(values: Sequence[Node | Number]) -> tuple[Label, ...]:
    """Labels for a list, where each value stands for itself: `1e4` and `"10k"` are both 10000."""
    labels = [value if isinstance(value, int | float) else as_label(value) for value in values]
    return _of_one_type(labels) or tuple(map(_as_text, values))


def key_labels(keys: Sequence[Scalar]) -> tuple[Label, ...]:
    """Labels for a mapping. JSON has only text for keys, so the text alone decides their type."""
    if all(_PLAIN_NUMBER.fullmatch(key.text) or key.text.lower() in _FLAGS for key in keys):
        labels = _of_one_type([as_label(key) for key in keys])
        if labels and len(set(labels)) == len(keys):
            return labels
    return tuple(unicodedata.normalize("NFC", key.text) for key in keys)


def as_label(node: Node) -> Label:
    """A number or a flag if `node` reads as one, else its text."""
    if not isinstance(node, Scalar):
        return _as_text(node)
    if isinstance(node.value, int):
        return node.value
    try:
        return parse_number(node.text)
    except ValueError:
        return _FLAGS.get(node.text.lower(), _as_text(node))


def label_fault(label: Label) -> str | None:
    if not isinstance(label, str):
        is_too_large = isinstance(label, int) and label not in _INT64
        return f"is past the limit of {_INT64[-1]:,}" if is_too_large else None
    if not label.strip():
        return "is empty"
    if len(label) > MAX_LABEL_LENGTH:
        return f"is past the limit of {MAX_LABEL_LENGTH:,} characters"
    return None if label.isprintable() or all(map(is_visible, label)) else "has a control character"


def _of_one_type(labels: list[Label]) -> tuple[Label, ...] | None:
    types = set(map(type, labels))
    if types in ({bool}, {int}, {float}):
        return tuple(labels)
    return tuple(map(float, labels)) if types == {int, float} else None


def _as_text(value: Node | Number) -> str:
    text = atom_text(value) if isinstance(value, int | float) else one_line(value)
    return unicodedata.normalize("NFC", text)
