"""Reads `deck`: packs, which may be stripped or have jokers, or any cards by name."""

import re
import unicodedata
from collections.abc import Iterator

from pipeline.components.cards import RANKS, RANKS_BY_NAME, Deck, Face, card_named, new_pack
from pipeline.config.dimensions import read_parts
from pipeline.config.fields import FieldReader
from pipeline.config.reading.nodes import Map, Node, RangeNumber, Scalar, is_blank, shown
from pipeline.config.reading.problems import mistake
from pipeline.config.reading.values import read_count_within, read_text
from pipeline.config.safe_names import is_visible
from pipeline.config.sections import DeckSection
from pipeline.util.limits import MAX_DECK_SIZE, MAX_NAME_BYTES
from pipeline.util.names import find_name, shortened
from pipeline.util.ranges import Range

BY_SIZE = "by_size"
"""As a `deck`, asks for the faces that `deck_size` gives, even where those are no pack's."""

_JOKER = Face("joker")


def is_by_size(node: Node | None) -> bool:
    return isinstance(node, Scalar) and find_name(node.text, [BY_SIZE]) is not None


def read_deck(node: Node, fields: FieldReader | None = None) -> Deck:
    """Return the deck that a mapping describes. Pass `fields` to keep the spellings in it."""
    fields = fields or FieldReader()
    if is_blank(node):
        raise mistake(node.place, f"deck has no value. Write one like {DeckSection.example}.")
    deck = fields.section(DeckSection, node)
    if deck.ranks and deck.cards:
        raise mistake(node.place, "a deck takes ranks or cards, not both.")
    if deck.cards:
        runs = list(_cards(deck.cards, fields))
    else:
        ranks = _ranks(deck.ranks, fields) if deck.ranks else range(1, len(RANKS) + 1)
        runs = [(face, 1) for face in new_pack(ranks)]
    runs.append((_JOKER, deck.jokers))
    size = deck.packs * sum(count for _, count in runs)
    if not 2 <= size <= MAX_DECK_SIZE:
        raise mistake(
            node.place, f"a deck has 2 to {MAX_DECK_SIZE:,} cards, and this has {size:,}."
        )
    return Deck.of([face for face, count in runs for _ in range(count)] * deck.packs)


def _ranks(node: Node, fields: FieldReader) -> list[int]:
    ranks: list[int] = []
    for item in _items(node):
        rank = RANKS_BY_NAME.get(fields.read(read_text, item, "a rank").strip().upper())
        if rank is None:
            raise mistake(item.place, f"{shown(item)} is not a rank: {', '.join(RANKS)}.")
        if rank in ranks:
            raise mistake(
                item.place, f"the rank {shown(item)} is repeated. For copies, give packs."
            )
        ranks.append(rank)
    return ranks


def _cards(node: Node, fields: FieldReader) -> Iterator[tuple[Face, int]]:
    """Yield each face, from the top, with how many such cards lie together."""
    if isinstance(node, Map):
        for key, count in fields.spellings.in_order(node):
            face, name = _face(key, fields), shortened(key.text)
            yield face, fields.read(read_count_within, count, name, 0, MAX_DECK_SIZE)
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
            yield _face(item, fields), 1


def _items(node: Node) -> Iterator[Node]:
    """Yield a list's items, with its ranges written out."""
    for part in read_parts(node):
        if not isinstance(part, Range):
            yield part
        elif part.size > MAX_DECK_SIZE:
            raise mistake(
                node.place, f"{shown(node)} is past the limit of {MAX_DECK_SIZE:,} cards."
            )
        else:
            yield from (RangeNumber(node.place, number) for number in part.numbers())


def _face(node: Node, fields: FieldReader) -> Face:
    name = unicodedata.normalize("NFC", fields.read(read_text, node, "a card")).strip()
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
