"""Reads YAML 1.2, and so JSON, into located data."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ruamel.yaml import events

from pipeline.config.reading.nodes import (
    Atom,
    Items,
    Map,
    Node,
    Scalar,
    check_nesting,
    is_blank,
    shown,
)
from pipeline.config.reading.problems import Place, Problems, mistake
from pipeline.config.reading.slips import refuse_number_or_list
from pipeline.config.reading.text import plain_spaces, read_text_file, whole_characters
from pipeline.config.reading.yaml_events import Event, StrayTabError, parse_events, place_of
from pipeline.util.limits import MAX_EXPANSION
from pipeline.util.names import plain_name
from pipeline.util.numbers import parse_number

_WORDS: dict[str, Atom] = {"": None, "~": None, "null": None, "true": True, "false": False}
_DECIMAL = re.compile(r"[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?", re.ASCII)
_OTHER_BASE = re.compile(r"0x[0-9a-fA-F]{1,32}|0o[0-7]{1,43}")
_CORE_TAG = re.compile(r"tag:yaml\.org,2002:(str|int|float|bool|null|seq|map|merge)")


def read_yaml_file(path: Path, problems: Problems) -> Node:
    """The file's one document.

    Slips that leave the rest readable, such as a repeated key, go to `problems`; others raise.
    """
    return read_yaml(read_text_file(path), Place(str(path), 1), problems)


def read_yaml(text: str, start: Place, problems: Problems) -> Node:
    """As `read_yaml_file`, for text whose first line is at `start`."""
    text = plain_spaces(text)
    try:
        return _Composer(text, start, problems).document()
    except StrayTabError:
        return _Composer(text.replace("\t", " "), start, problems).document()


class _Composer:
    """Builds nodes from events. The library's own builder keeps no spelling and has no limits."""

    def __init__(self, text: str, start: Place, problems: Problems) -> None:
        self._events = parse_events(text, start, problems)
        self._start = start
        self._problems = problems
        self._anchors: dict[str, Node] = {}
        self._expansion = 0

    def document(self) -> Node:
        starts = (event for event in self._events if isinstance(event, events.DocumentStartEvent))
        roots = (self._node(next(self._events), 0) for _ in starts)
        documents = (root for root in roots if not is_blank(root))
        first = next(documents, Scalar(self._start, None))
        if second := next(documents, None):
            raise mistake(second.place, "a second document starts here. Remove the `---` above it.")
        return first

    def _node(self, event: Event, depth: int) -> Node:
        place = place_of(self._start, event.start_mark.line)
        if isinstance(event, events.AliasEvent):
            return self._alias(event.anchor, place)
        if event.tag and not _CORE_TAG.fullmatch(event.tag):
            self._problems.add(
                place, f"the tag {event.tag} has no meaning here. Remove or quote it."
            )
        node: Node
        if isinstance(event, events.ScalarEvent):
            node = _scalar(event, place)
        else:
            check_nesting(place, depth + 1)
            children = list(self._children(depth + 1))
            is_list = isinstance(event, events.SequenceStartEvent)
            for child in children if is_list else ():
                with self._problems:
                    refuse_number_or_list(child)
            node = Items(place, children) if is_list else self._map(place, children)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _children(self, depth: int) -> Iterator[Node]:
        while not isinstance(event := next(self._events), events.CollectionEndEvent):
            yield self._node(event, depth)

    def _alias(self, name: str, place: Place) -> Node:
        if name not in self._anchors:
            raise mistake(place, f"the alias *{name} needs a finished anchor &{name} above it.")
        self._expansion += self._anchors[name].size
        if self._expansion > MAX_EXPANSION:
            raise mistake(place, f"aliases expand past the limit of {MAX_EXPANSION:,} values.")
        return self._anchors[name]

    def _map(self, place: Place, children: list[Node]) -> Map:
        entries: dict[str, tuple[Scalar, Node]] = {}
        merged: list[tuple[Scalar, Node]] = []
        # A key can be left over only after thousands commas, which have been reported.
        for key, value in zip(children[::2], children[1::2], strict=False):
            if not isinstance(key, Scalar):
                self._problems.add(key.place, f"{shown(key)} cannot be a key. Use a name.")
            elif key.text == "<<":
                merged += self._merged_entries(key, value)
            elif key.text in entries:
                first = entries[key.text][0].place
                self._problems.add(key.place, repeated_key(key, first))
            elif isinstance(value, Scalar) and value.value is None:
                # An empty value is marked where the next token starts, often on a later line.
                entries[key.text] = key, Scalar(key.place, None, value.text)
            else:
                entries[key.text] = key, value
        return Map(place, _merge(merged, list(entries.values())))

    def _merged_entries(self, key: Scalar, value: Node) -> Iterator[tuple[Scalar, Node]]:
        for source in value.items if isinstance(value, Items) else [value]:
            if isinstance(source, Map):
                yield from source.entries
            else:
                self._problems.add(key.place, f"`<<` merges mappings, not {shown(source)}.")


def repeated_key(key: Scalar, first: Place) -> str:
    earlier = f" from line {first.line}" if first.line else ""
    return f"the key {shown(key)} is repeated{earlier}. Keep one of the two."


def _merge(
    merged: list[tuple[Scalar, Node]], own: list[tuple[Scalar, Node]]
) -> list[tuple[Scalar, Node]]:
    """A mapping's own keys win over merged ones in any spelling, and earlier merges over later."""
    if not merged:
        return own
    winners: dict[str, tuple[Scalar, Node]] = {}
    for entry in merged:
        winners.setdefault(_merge_name(entry[0]), entry)
    added = []
    inherited = set(winners)
    for entry in own:
        if (name := _merge_name(entry[0])) in inherited:
            winners[name] = entry
            inherited.remove(name)
        else:
            added.append(entry)
    return [*winners.values(), *added]


def _merge_name(key: Scalar) -> str:
    return plain_name(key.text) if key.text[:1].isalpha() else key.text


def _scalar(event: Event, place: Place) -> Scalar:
    text = whole_characters(event.value, place)
    is_text = event.tag.endswith(":str") if event.tag else bool(event.style)
    return Scalar(place, text if is_text else _plain_value(text), text)


def _plain_value(text: str) -> Atom:
    """YAML 1.2's core schema, except that whole numbers are ints and none is infinite."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _OTHER_BASE.fullmatch(text):
        return int(text, 0)
    if _DECIMAL.fullmatch(text):
        with suppress(ValueError):
            return parse_number(text)
    return text
