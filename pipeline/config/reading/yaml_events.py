"""YAML's parsing events, with messages for the slips that people make in its syntax."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from pipeline.config.reading.problems import LocatedError, Place, Problem, Problems, mistake
from pipeline.config.reading.slips import PYTHON_CALL, call_advice
from pipeline.util.names import shortened

Event = Any
"""One of `ruamel.yaml.events`, which are not annotated."""

_TAB_INDENT = re.compile(r" *\t[ \t]*[^\s#]")
_TIGHT_COMMAS = re.compile(r"(?:,\d[^,:\[\]{}#\n]*+(?!:))+")
_ENDS_A_GROUP = re.compile(r"(?:(?<![\d.])|(?<=\.\.))(?:[1-9]\d{0,2}|\d{3})$")
_STARTS_A_GROUP = re.compile(r"\d{3}(?!\d)")
_PADDED_GROUP = re.compile(r"0\d\d(?!\d)")
_DECIMAL_COMMAS = re.compile(
    r"\[ *(?:\d+, +)*+\d+,\d+(?:, +\d+(?:,\d+)?)+ *\]|\[ *(?:\d+, +)++\d+,\d+ *\]"
)
_HINTS = {
    "mapping values are not allowed": "Check the indentation, and quote text that holds ': '.",
    "could not find expected ':'": "Write `key: value`, with a space after the colon.",
    "expected <block end>": "Check the indentation, and that a quoted value ends at its quote.",
    "expected ',' or": "Close each bracket and brace, and put commas between the values.",
    "unexpected end of stream": "Close the quotation mark.",
    "unknown escape": "Put text that holds a backslash in single quotes.",
    "escape sequence": "Put text that holds a backslash in single quotes.",
    "character '`'": "Remove the Markdown fence lines, or put the value in quotes.",
    "cannot start any token": "Put the value in quotes.",
}


def parse_events(text: str, start: Place, problems: Problems) -> Iterator[Event]:
    """The events of `text`, whose first line is at `start`."""
    stream = _events(text, start)
    return stream if _is_json(text) else _join_thousands(stream, text, start, problems)


def place_of(start: Place, line: int) -> Place:
    """The place that many lines below `start`, if its source has lines."""
    return Place(start.source, start.line + line) if start.line else start


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _events(text: str, start: Place) -> Iterator[Event]:
    try:
        yield from YAML(typ="safe", pure=True).parse(text)
    except ReaderError as error:
        place = place_of(start, text.count("\n", 0, error.position))
        raise mistake(
            place, f"the control character {chr(error.character)!r} is not allowed. Remove it."
        ) from None
    except MarkedYAMLError as error:
        raise _syntax_error(error, text, start) from None
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:
        # The library lets these through for a bad \U escape or %YAML directive.
        raise mistake(start, f"this is not valid YAML: {shortened(str(error))}.") from None


class StrayTabError(LocatedError):
    """A tab that is no indentation. YAML allows it as a space, but the library does not."""


def _syntax_error(error: MarkedYAMLError, text: str, start: Place) -> LocatedError:
    mark, lines = error.problem_mark or error.context_mark, text.split("\n")
    if text[mark.index : mark.index + 1] == "\t":
        return _tab_error(lines, start, mark.line)
    cause = " ".join(str(error.problem or error.context).split())
    hint = next((hint for clue, hint in _HINTS.items() if clue in cause), "")
    line, opened = mark.line, error.context_mark
    if opened and opened.line != line and "block" not in str(error.context):
        # An unclosed bracket or quote is noticed far below the line that needs mending.
        cause, line = f"{cause} on line {line + 1}", opened.line
    source = shortened(lines[min(line, len(lines) - 1)].strip())
    if braced := re.search(r"\$\{([^{}]*)\}", source):
        hint = f"Inside brackets or braces, write {braced[0]} as ${braced[1]}."
    return mistake(place_of(start, line), f"{source!r} is not valid YAML: {cause}. {hint}".strip())


def _tab_error(lines: list[str], start: Place, found_at: int) -> LocatedError:
    indented = [number for number, line in enumerate(lines) if _TAB_INDENT.match(line)]
    message = "this line is indented with a tab, which YAML forbids. Use spaces."
    if indented:
        return LocatedError(*(Problem(place_of(start, number), message) for number in indented))
    return StrayTabError(Problem(place_of(start, found_at), "replace the tab with a space."))


def _join_thousands(
    stream: Iterable[Event], text: str, start: Place, problems: Problems
) -> Iterator[Event]:
    """Report `[1,000]`, which YAML reads as two values, and go on as if it were one.

    In a list, `[52,104]` is two, as in any YAML.
    """
    seen_to, joined_to, after_piece = 0, 0, False
    in_a_list = [False]
    for event in stream:
        place = place_of(start, event.start_mark.line)
        if isinstance(event, events.CollectionStartEvent):
            in_a_list.append(isinstance(event, events.SequenceStartEvent))
            decimals = _DECIMAL_COMMAS.match(text, event.start_mark.index)
            if decimals and not any(map(_PADDED_GROUP.match, decimals[0].split(","))):
                problems.add(place, _decimal_commas_message(decimals[0]))
        elif isinstance(event, events.CollectionEndEvent):
            in_a_list.pop()
        is_plain = isinstance(event, events.ScalarEvent) and not event.style
        is_piece = is_plain and bool(event.value) and event.start_mark.index < joined_to
        # In braces, each further piece is a key, and an empty value follows it.
        is_dropped, after_piece = (
            is_piece or (after_piece and is_plain and not event.value),
            is_piece,
        )
        if is_dropped:
            continue
        if is_plain and event.value and event.start_mark.index >= seen_to:
            rest = _TIGHT_COMMAS.match(text, event.end_mark.index)
            seen_to = rest.end() if rest else seen_to
            run = text[event.start_mark.index : seen_to].rstrip()
            pieces = run.split(",")
            is_padded = any(map(_PADDED_GROUP.match, pieces[1:]))
            if rest and (is_padded or (_are_groups(pieces) and not in_a_list[-1])):
                problems.add(place, _thousands_message(run))
                event.value, joined_to = run.replace(",", ""), seen_to
        call = PYTHON_CALL.match(text, event.start_mark.index) if is_plain and event.value else None
        if call and call.end() > event.end_mark.index:  # Its commas have cut it up.
            raise mistake(place, call_advice(call))
        yield event


def _are_groups(pieces: list[str]) -> bool:
    return all(
        _ENDS_A_GROUP.search(left[-8:]) and _STARTS_A_GROUP.match(right)
        for left, right in pairwise(pieces)
    )


def _decimal_commas_message(typed: str) -> str:
    decimals, whole = (shortened(re.sub(r"(?<=\d),(?=\d)", mark, typed)) for mark in (".", ", "))
    return (
        f"{shortened(typed)} could mean two things. Write {decimals} for decimals, or {whole} for "
        "whole numbers."
    )


def _thousands_message(run: str) -> str:
    one, several = (shortened(run.replace(",", mark)) for mark in ("_", ", "))
    return (
        f"inside brackets or braces a comma separates values, so {shortened(run)} is in doubt. "
        f"Write {one} for thousands, or put a space after each comma that separates: {several}."
    )
