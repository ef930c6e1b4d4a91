"""Reads `deck`: packs, which may be stripped or have jokers, or any cards by name."""

import re
import unicodedata
from collections.abc import Iterator

from pipeline.components.cards import RANKS, RANKS_BY_NAME, Deck, Face, card_named, new_pack
from pipeline.config.dimensions import read_parts
from pipeline.config.reading.nodes import Map, Node, Scalar, shown
from pipeline.config.reading.problems import gathering, mistake
from pipeline.config.reading.values import read_count_within, read_record, read_text
from pipeline.config.safe_names import is_visible
from pipeline.util.limits import MAX_DECK_SIZE, MAX_NAME_BYTES
from pipeline.util.names import find_name, shortened
from pipeline.util.ranges import Range

DECK_KEYS = ("packs", "ranks", "jokers", "cards")

BY_SIZE = "by_size"
"""As a `deck`, asks for the faces that `deck_size` gives, even where those are no pack's."""

_EXAMPLE = "{packs: 6} or {cards: [AH, KS]}"
_JOKER = Face("joker")


def is_by_size(node: Node | None) -> bool:
    if not (isinstance(node, Scalar) and find_name(node.text, [BY_SIZE])):
        return False
    node.read_as(BY_SIZE)
    return True


def read_deck(node: Node) -> Deck:
    if not isinstance(node, Map):
        raise mistake(node.place, f"deck must be a mapping, such as {_EXAMPLE}, not {shown(node)}.")
    with gathering() as problems:
        given = read_record(node, "deck key", DECK_KEYS, problems)
        if given.keys() >= {"ranks", "cards"}:
            raise mistake(node.place, "a deck takes ranks or cards, not both.")
        counts = {"packs": 1, "jokers": 0}
        for name in counts.keys() & given.keys():
            with problems:
                counts[name] = read_count_within(given[name], name, counts[name], MAX_DECK_SIZE)
        if "cards" in given:
            runs = list(_cards(given["cards"]))
        else:
            ranks = _ranks(given["ranks"]) if "ranks" in given else range(1, len(RANKS) + 1)
            runs = [(face, 1) for face in new_pack(ranks)]
    runs.append((_JOKER, counts["jokers"]))
    size = counts["packs"] * sum(count for _, count in runs)
    if not 2 <= size <= MAX_DECK_SIZE:
        raise mistake(
            node.place, f"a deck has 2 to {MAX_DECK_SIZE:,} cards, and this has {size:,}."
        )
    return Deck.of([face for face, count in runs for _ in range(count)] * counts["packs"])


def _ranks(node: Node) -> list[int]:
    ranks: list[int] = []
    for item in _items(node):
        rank = RANKS_BY_NAME.get(read_text(item, "a rank").strip().upper())
        if rank is None:
            raise mistake(item.place, f"{shown(item)} is not a rank: {', '.join(RANKS)}.")
        if rank in ranks:
            raise mistake(
                item.place, f"the rank {shown(item)} is repeated. For copies, give packs."
            )
        ranks.append(rank)
    return ranks


def _cards(node: Node) -> Iterator[tuple[Face, int]]:
    """Each face with how many such cards lie together, from the top."""
    if isinstance(node, Map):
        for key, count in node.read_in_order():
            yield _face(key), read_count_within(count, shortened(key.text), 0, MAX_DECK_SIZE)
    elif isinstance(node, Scalar) and isinstance(node.value, int):
        raise mistake(
            node.place, f"cards lists the cards. For so many, write `deck_size: {node.text}`."
        )
    else:
        for item in _items(node):
            words = item.text.split() if isinstance(item, Scalar) else []
            if len(words) > 1 and all(map(card_named, words)):
                raise mistake(
                    item.place, f"put commas between cards: [{shortened(', '.join(words))}]."
                )
            yield _face(item), 1


def _items(node: Node) -> Iterator[Node]:
    """A list's items, with its ranges written out."""
    for part in read_parts(node):
        if not isinstance(part, Range):
            yield part
        elif part.size > MAX_DECK_SIZE:
            raise mistake(
                node.place, f"{shown(node)} is past the limit of {MAX_DECK_SIZE:,} cards."
            )
        else:
            yield from (Scalar(node.place, number) for number in part.numbers())


def _face(node: Node) -> Face:
    name = unicodedata.normalize("NFC", read_text(node, "a card")).strip()
    if not name or len(name.encode()) > MAX_NAME_BYTES or not all(map(is_visible, name)):
        raise mistake(
            node.place, f"a card's name is 1 to {MAX_NAME_BYTES} bytes of printable text."
        )
    if name.lower() == _JOKER.name:
        return _JOKER
    is_number = re.fullmatch(r"[1-9][0-9]{0,8}", name)
    return card_named(name) or Face(
        name, int(name) if is_number else RANKS_BY_NAME[name] if name in RANKS else 0
    )
