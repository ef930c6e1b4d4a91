"""Puts a sweep's values in place of `$name` and `$name.key`."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from operator import itemgetter

from pipeline.config.dimensions import Dimension
from pipeline.config.reading.nodes import Items, Map, Node, Scalar, scalars, shown
from pipeline.config.reading.problems import gathering, mistake
from pipeline.util.limits import MAX_EXPANSION
from pipeline.util.names import find_name, shortened, unknown_name

Choice = Mapping[str, int]
"""A cell, as the position that it takes along each dimension."""


def reference(node: Scalar) -> list[str] | None:
    """Return the name and keys of `$name.key` or `${name.key}`, or None for any other value."""
    if not (isinstance(node.value, str) and node.value.startswith("$")):
        return None
    path = node.value[1:]
    return (path[1:-1] if path.startswith("{") and path.endswith("}") else path).split(".")


def references(nodes: Iterable[Node]) -> Iterator[tuple[Scalar, str]]:
    """Yield each variable within `nodes`, with its name as typed."""
    every = (scalar for node in nodes for scalar in scalars(node))
    return ((scalar, path[0]) for scalar in every if (path := reference(scalar)))


def used_variables(nodes: Iterable[Node], sweep: Mapping[str, Node]) -> set[str]:
    """Return the names in `sweep` that `nodes` use, directly or through the values of others."""
    used: set[str] = set()
    while found := {find_name(typed, sweep) for typed in {t for _, t in references(nodes)}}:
        new = {name for name in found if name} - used
        used |= new
        nodes = [sweep[name] for name in new]
    return used


def check_defined(nodes: Iterable[Node], known: Collection[str]) -> None:
    with gathering() as problems:
        for scalar, typed in references(nodes):
            if not find_name(typed, known):
                problems.add(scalar.place, _undefined(typed, known))


class Variables:
    """Fills in an experiment's templates. Cells get the same node wherever they do not differ."""

    def __init__(self, dimensions: Mapping[str, Dimension]) -> None:
        self._dimensions = dimensions
        self._needs: dict[Node, tuple[str, ...]] = {}
        self.paths: dict[Scalar, list[str]] = {}
        """For each variable seen so far, its dimension's name and the keys that it picks."""
        self._needs_by_name: dict[str, set[str]] = {}
        self._resolving: list[str] = []
        self._filled: dict[tuple[Node, object], Node] = {}

    def needs(self, node: Node) -> tuple[str, ...]:
        """Return the dimensions that `node` depends on, also through other variables' values."""
        if node not in self._needs:
            if isinstance(node, Scalar):
                names = self._scalar_needs(node)
            else:
                names = set().union(*map(self.needs, _children(node)))
            self._needs[node] = tuple(sorted(names))
        return self._needs[node]

    def fill(self, node: Node, choice: Choice) -> Node:
        """Return `node` with each variable replaced by its value in that cell."""
        names = self.needs(node)
        if not names:
            return node
        if len(names) == len(self._dimensions):
            return self._fill(node, choice)  # no other cell will ask for this one
        key = (node, itemgetter(*names)(choice))
        if key not in self._filled:
            self._filled[key] = self._fill(node, choice)
        return self._filled[key]

    def _scalar_needs(self, node: Scalar) -> set[str]:
        path = reference(node)
        if path is None:
            return set()
        name = find_name(path[0], self._dimensions)
        if name is None:
            raise mistake(node.place, _undefined(path[0], self._dimensions))
        self.paths[node] = [name, *path[1:]]
        if name in self._resolving:
            circle = " -> ".join(f"${each}" for each in (*self._resolving, name))
            raise mistake(node.place, f"a variable cannot stand for itself: {circle}.")
        if name not in self._needs_by_name:
            self._resolving.append(name)
            try:
                self._needs_by_name[name] = {name}.union(
                    *map(self.needs, self._dimensions[name].nodes)
                )
            finally:
                self._resolving.pop()
        return self._needs_by_name[name]

    def _fill(self, node: Node, choice: Choice) -> Node:
        if isinstance(node, Scalar):
            return self._value(node, choice)
        filled: Node
        if isinstance(node, Items):
            filled = Items(node.place, [self.fill(item, choice) for item in node.items])
        else:
            entries = [(self._key(k, choice), self.fill(v, choice)) for k, v in node.entries]
            filled = Map(node.place, entries)
        if filled.size - node.size > MAX_EXPANSION:
            raise mistake(
                node.place, f"variables expand past the limit of {MAX_EXPANSION:,} values."
            )
        return filled

    def _key(self, key: Scalar, choice: Choice) -> Scalar:
        filled = self.fill(key, choice)
        if not isinstance(filled, Scalar):
            raise mistake(key.place, f"{key.text} is a key, so it cannot be {shown(filled)}.")
        return filled

    def _value(self, node: Scalar, choice: Choice) -> Node:
        name, *keys = self.paths[node]
        value = self._dimensions[name].node(choice[name])
        if value in self._needs:  # the numbers of a range are made on demand, and hold no variable
            value = self.fill(value, choice)
        for key in keys:
            value = _pick(value, key, node)
        return value


def _undefined(typed: str, known: Collection[str]) -> str:
    names = [f"${name}" for name in known]
    problem = f"the variable ${shortened(typed)} is undefined."
    if names:
        problem = unknown_name("variable", f"${typed}", names).replace("unknown", "undefined", 1)
    return f"{problem} Define it under sweep, as in `sweep: {{{shortened(typed)}: [1, 2]}}`."


def _children(node: Items | Map) -> tuple[Node, ...]:
    if isinstance(node, Items):
        return node.items
    return tuple(part for entry in node.entries for part in entry)


def _pick(value: Node, key: str, variable: Scalar) -> Node:
    if not isinstance(value, Map):
        raise mistake(
            value.place,
            f"{variable.text} needs a mapping with the key {key!r}, not {shown(value)}.",
        )
    entries = {name.text: entry for name, entry in value.entries}
    found = find_name(key, entries)
    if found is None:
        raise mistake(
            value.place, f"{variable.text} asks for an {unknown_name('key', key, entries)}"
        )
    return entries[found]
