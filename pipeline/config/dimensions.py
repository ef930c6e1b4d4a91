"""One entry of a sweep: a list, a range, or a mapping from labels to values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pipeline.config.labels import key_labels, label_fault, value_labels
from pipeline.config.model import Label
from pipeline.config.reading.nodes import Items, Map, Node, RangeNumber, Scalar, one_line, shown
from pipeline.config.reading.problems import Place, Problems, gathering, mistake, refuse_doubtful
from pipeline.config.reading.values import listed, refuse_number_or_list
from pipeline.util.limits import MAX_CELLS
from pipeline.util.names import plain_name, shortened
from pipeline.util.numbers import Number
from pipeline.util.ranges import Range, is_range, parse_range

_RANGE_KEYS = (("from", "to"), ("start", "stop"), ("start", "end"))
_LABELS_OR_ENDS = (("min", "max"), ("low", "high"), ("first", "last"), ("lo", "hi"))
_LIST_KEYS = ("values", "list", "choices", "grid")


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

    @property
    def only_range(self) -> Range | None:
        """If it is one range of evenly spaced numbers, which need not be looked at one by one."""
        (first, *others) = self.parts
        return first if isinstance(first, Range) and not (others or first.is_geometric) else None

    @cached_property
    def values(self) -> Sequence[Node | Number]:
        values: list[Node | Number] = []
        for part in self.parts:
            values += part.numbers() if isinstance(part, Range) else (part,)
        return values

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        if self.only_range:
            return self.only_range.numbers()
        return key_labels(self.keys) if self.keys else value_labels(self.values)

    def node(self, position: int) -> Node:
        value = self.values[position]
        return RangeNumber(self.place, value) if isinstance(value, int | float) else value

    def check_labels(self, problems: Problems) -> None:
        ends = self.labels[0], self.labels[-1]
        if self.only_range and isinstance(ends[0], int) and not any(map(label_fault, ends)):
            return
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
    if isinstance(node, Map):
        _check_mapping(name, node)
        keys = tuple(key for key, _ in node.entries)
        dimension = Dimension(name, node.place, tuple(value for _, value in node.entries), keys)
    else:
        refuse_number_or_list(node)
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


def _check_mapping(name: str, mapping: Map) -> None:
    """`{from: 1, to: 12}` would otherwise be two values, labelled "from" and "to"."""
    given = {plain_name(key.text): value for key, value in mapping.entries}
    numbers = {
        key: value.text
        for key, value in given.items()
        if isinstance(value, Scalar) and value.text.lstrip("-")[:1].isdigit()
    }
    for ends in (*_RANGE_KEYS, *_LABELS_OR_ENDS):
        if set(ends) <= numbers.keys() and (ends in _RANGE_KEYS or given.keys() <= {*ends, "step"}):
            step = f" step {numbers['step']}" if numbers.get("step", "1") != "1" else ""
            meant = shortened(f"{numbers[ends[0]]}..{numbers[ends[1]]}{step}")
            values = shortened(", ".join(numbers[end] for end in ends))
            refuse_doubtful(
                mapping.place,
                f"a mapping gives labels. For a range, write {name}: {meant}. For just these "
                f"values, write {name}: [{values}], or give them other labels.",
            )
    if (
        len(given) == 1
        and (key := next(iter(given))) in _LIST_KEYS
        and isinstance(given[key], Items)
    ):
        meant = shortened(one_line(given[key]))
        raise mistake(mapping.place, f"a mapping gives labels. For a list, write {name}: {meant}.")
