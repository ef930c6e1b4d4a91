"""One entry of a sweep: a list, a range, or a mapping from labels to values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pipeline.config.labels import key_labels, label_fault, value_labels
from pipeline.config.model import Label
from pipeline.config.nodes import Node, Scalar, Table, shown
from pipeline.config.numbers import Number
from pipeline.config.problems import Place, Problems, gathering, mistake
from pipeline.config.ranges import Range, is_range, parse_range
from pipeline.config.values import listed
from pipeline.limits import MAX_CELLS
from pipeline.names import plain_name, shortened

_RANGE_KEYS = ({"from", "to"}, {"start", "stop"}, {"start", "end"})


@dataclass(frozen=True, eq=False)
class Dimension:
    """Ranges stay unexpanded until `values` is used, so that a sweep can be sized first."""

    name: str
    place: Place
    parts: tuple[Node | Range, ...]
    keys: tuple[Scalar, ...] = ()

    @cached_property
    def size(self) -> int:
        return sum(part.size if isinstance(part, Range) else 1 for part in self.parts)

    @property
    def nodes(self) -> list[Node]:
        """The values that were written out one by one."""
        return [part for part in self.parts if not isinstance(part, Range)]

    @cached_property
    def values(self) -> Sequence[Node | Number]:
        values: list[Node | Number] = []
        for part in self.parts:
            values += part.numbers() if isinstance(part, Range) else (part,)
        return values

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        return key_labels(self.keys) if self.keys else value_labels(self.values)

    def node(self, position: int) -> Node:
        value = self.values[position]
        return Scalar(self.place, value) if isinstance(value, int | float) else value

    def check_labels(self, problems: Problems) -> None:
        seen: set[Label] = set()
        reported: set[str] = set()
        for position, label in enumerate(self.labels):
            fault = "is repeated" if label in seen else label_fault(label)
            seen.add(label)
            if fault and fault not in reported:
                reported.add(fault)
                node = self.keys[position] if self.keys else self.node(position)
                fix = (
                    "Keep one" if fault == "is repeated" else "Write {label: value, ...} to name it"
                )
                problems.add(
                    node.place, f"in the sweep of {self.name}, {shown(node)} {fault}. {fix}."
                )


def read_dimension(name: str, node: Node) -> Dimension:
    if isinstance(node, Table):
        _refuse_range_as_mapping(name, node)
        keys = tuple(key for key, _ in node.entries)
        dimension = Dimension(name, node.place, tuple(value for _, value in node.entries), keys)
    else:
        dimension = Dimension(name, node.place, read_parts(node))
    if not dimension.size:
        raise mistake(
            node.place, f"the sweep of {name} is empty. Give it values, such as [1, 2] or 1..12."
        )
    return dimension


def read_parts(node: Node) -> tuple[Node | Range, ...]:
    """A value, a range, or a list of values and ranges."""
    parts = []
    with gathering() as problems:
        for item in listed(node):
            with problems:
                parts.append(_read_part(item))
        if sum(part.size if isinstance(part, Range) else 1 for part in parts) > MAX_CELLS:
            raise mistake(node.place, f"{shown(node)} is past the limit of {MAX_CELLS:,} cells.")
    return tuple(parts)


def _read_part(node: Node) -> Node | Range:
    if not (isinstance(node, Scalar) and is_range(node.text)):
        return node
    try:
        return parse_range(node.text)
    except ValueError as error:
        raise mistake(node.place, str(error)) from None


def _refuse_range_as_mapping(name: str, table: Table) -> None:
    """`{from: 1, to: 12}` would otherwise be two values, labelled "from" and "to"."""
    numbers = {
        plain_name(key.text): value.text
        for key, value in table.entries
        if isinstance(value, Scalar) and value.text[:1].isdigit()
    }
    if ends := next((keys for keys in _RANGE_KEYS if keys <= numbers.keys()), None):
        span = "..".join(text for key, text in numbers.items() if key in ends)
        step = f" step {numbers['step']}" if "step" in numbers else ""
        raise mistake(
            table.place,
            f"a mapping gives labels. For a range, write {name}: {shortened(span + step)}.",
        )
