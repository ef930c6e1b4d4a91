"""Matching the names that people type against the names that exist."""

import difflib
import unicodedata
from collections.abc import Iterable

_MOST_LISTED = 30
_LONGEST_QUOTED = 120


def plain_name(name: str) -> str:
    """The spelling that names are compared in: `High-Low` and `high low` are `high_low`."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "_".join(folded.replace("-", " ").split())


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """A message that suggests the nearest of the `known` names and lists them."""
    choices = list(known)
    name = shortened(name)
    message = f"unknown {kind} {name!r}."
    by_plain_name = {plain_name(choice): choice for choice in choices}
    for nearest in difflib.get_close_matches(plain_name(name), by_plain_name, n=1):
        message += f" Did you mean {by_plain_name[nearest]!r}?"
    if not choices:
        return f"{message} There are none."
    more = ", ..." if len(choices) > _MOST_LISTED else "."
    return f"{message} Choose from: {', '.join(choices[:_MOST_LISTED])}{more}"


def shortened(text: str) -> str:
    """As much of `text` as a message has room for."""
    return text if len(text) <= _LONGEST_QUOTED else f"{text[: _LONGEST_QUOTED - 3]}..."
