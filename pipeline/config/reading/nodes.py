"""Plain data that knows where it was written."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

from pipeline.config.reading.problems import LocatedError, Place, mistake
from pipeline.util.limits import MAX_NESTING
from pipeline.util.names import shortened

Atom = None | bool | int | float | str


class Scalar:
    """One value. `text` is as typed, so that `007` can still be a name and `1.000` be doubted."""

    __slots__ = ("__weakref__", "_meanings", "is_in_order", "place", "text", "value")
    size = 1
    depth = 0

    def __init__(self, place: Place, value: Atom, text: str | None = None) -> None:
        self.place = place
        self.value = value
        self.text = atom_text(value) if text is None else text
        self._meanings: tuple[Atom, ...] = ()
        self.is_in_order = False

    def read_as(self, meaning: Atom) -> None:
        """Record its plain spelling for the resolved config: `10M` is 10000000, for example."""
        if meaning not in self._meanings:
            self._meanings += (meaning,)

    @property
    def spelling(self) -> Atom:
        """Its plain spelling, or the text as typed if its uses read it in different ways."""
        if len(self._meanings) > 1:
            return self.text
        return self._meanings[0] if self._meanings else self.value


class Items:
    """A list. `size` counts every value within it, and `depth` its levels."""

    __slots__ = ("__weakref__", "depth", "items", "place", "size")

    def __init__(self, place: Place, items: Iterable[Node]) -> None:
        self.place = place
        self.items = tuple(items)
        self.size, self.depth = _measure(place, self.items)


class Map:
    """A mapping, in the order written. Keys are told apart by their text, as in JSON."""

    __slots__ = ("__weakref__", "depth", "entries", "place", "size")

    def __init__(self, place: Place, entries: Iterable[tuple[Scalar, Node]]) -> None:
        self.place = place
        self.entries = tuple(entries)
        self.size, self.depth = _measure(place, [value for _, value in self.entries])

    def read_in_order(self) -> tuple[tuple[Scalar, Node], ...]:
        """Its entries, whose order has a meaning, so that the resolved config must keep it."""
        # The keys bear the mark, since a mapping is copied when its variables are filled in.
        for key, _ in self.entries:
            key.is_in_order = True
        return self.entries


Node = Scalar | Items | Map
Entry = tuple[Scalar, Node]


def _measure(place: Place, children: Iterable[Node]) -> tuple[int, int]:
    size, depth = 1, 0
    for child in children:
        size += child.size
        depth = max(depth, child.depth)
    if depth >= MAX_NESTING:
        raise too_deep(place)
    return size, depth + 1


def too_deep(place: Place) -> LocatedError:
    return mistake(place, f"the nesting is past the limit of {MAX_NESTING} levels.")


def whole_characters(text: str, place: Place) -> str:
    """Join the surrogate pairs that JSON's escapes leave, and refuse half of a pair."""
    try:
        return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise mistake(place, "this text holds half of a Unicode character. Remove it.") from None


def atom_text(value: Atom) -> str:
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)


def is_blank(node: Node) -> bool:
    return isinstance(node, Scalar) and node.value is None


def scalars(node: Node) -> Iterator[Scalar]:
    """Every key and value within `node`."""
    if isinstance(node, Scalar):
        yield node
    elif isinstance(node, Items):
        for item in node.items:
            yield from scalars(item)
    else:
        for key, value in node.entries:
            yield key
            yield from scalars(value)


def plain(node: Node) -> Any:
    """The data without its places: dicts with text keys, lists and atoms."""
    if isinstance(node, Scalar):
        return node.value
    if isinstance(node, Items):
        return [plain(item) for item in node.items]
    return {key.text: plain(value) for key, value in node.entries}


def one_line(node: Node) -> str:
    """The data in YAML's bracketed style."""
    if isinstance(node, Scalar):
        return atom_text(node.value)
    if isinstance(node, Items):
        return f"[{', '.join(map(one_line, node.items))}]"
    pairs = (f"{key.text}: {one_line(value)}" for key, value in node.entries)
    return f"{{{', '.join(pairs)}}}"


def shown(node: Node) -> str:
    """The data as a message quotes it."""
    if not isinstance(node, Scalar):
        return shortened(one_line(node))
    if node.value is None:
        return "an empty value"
    return repr(shortened(node.text)) if isinstance(node.value, str) else shortened(node.text)
