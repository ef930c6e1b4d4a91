"""The chance of a hand that holds so many cards of some kinds, ranks or suits."""

import functools
import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BeforeValidator, Field

from pipeline.components.base import InOrder, KeyedOffDefault
from pipeline.components.cards import RANKS_BY_NAME, SUITS, SUITS_BY_LETTER, Deck, card_named
from pipeline.components.game import Game
from pipeline.components.shuffle import Steps
from pipeline.components.trial import Trial, compiled
from pipeline.shuffles.distributions import is_uniform
from pipeline.stats.metrics import Mean, Metric, Probability
from pipeline.stats.observables import Observable
from pipeline.util.limits import MAX_DECK_SIZE
from pipeline.util.names import find_name, unknown_name
from pipeline.util.ranges import parse_bounds

MOST_NAMES = 30
MAX_EXACT_STEPS = 150_000

_RANK_WORDS = {"ACE": 1, "JACK": 11, "QUEEN": 12, "KING": 13}
_SUIT_WORDS = {name.upper().removesuffix("S"): suit for suit, name in enumerate(SUITS)}


def _read_terms(written: Any) -> Any:
    if isinstance(written, Mapping):
        return tuple((str(name), *_read_counts(name, counts)) for name, counts in written.items())
    if isinstance(written, tuple) and all(isinstance(term, tuple) for term in written):
        return written
    raise ValueError("it maps cards to how many are held, as in {land: 2..4, A: 1}")


def _read_counts(name: str, written: object) -> tuple[int, int]:
    text = str(written)
    least, most = parse_bounds(text if ".." in text else f"{text}..{text}") or (None, None)
    ends = [end for end in (least, most) if end is not None]
    if not ends or not all(0 <= end < 10**9 for end in ends):
        raise ValueError(f"{name} needs a count, such as 2, 1..3 or 1.. for at least one")
    least, most = least or 0, MAX_DECK_SIZE if most is None else most
    if least > most:
        raise ValueError(f"no count of {name} lies in {written}")
    return least, most


Terms = Annotated[
    tuple[tuple[str, int, int], ...],
    InOrder,
    BeforeValidator(_read_terms, json_schema_input_type=dict[str, int | str]),
    Field(max_length=MOST_NAMES),
]
"""Names of cards, each with the least and the most of them that a hand may hold."""


class Hand(Game):
    """Cards are dealt from the top, and win if they hold what is wanted."""

    name = "hand"

    cards: int = Field(ge=1, le=MAX_DECK_SIZE, description="How many are dealt.")
    want: Terms = Field(
        min_length=1, description="Kinds, ranks or suits with their counts, as in {land: 2..4}."
    )
    given: Annotated[Terms, KeyedOffDefault] = Field(
        default=(), description="Like want, but hands that fail it are left out."
    )

    def check(self, deck_size: int, shuffle: Steps, *, deck: Deck | None = None) -> None:
        super().check(deck_size, shuffle)
        if self.cards > deck_size:
            raise ValueError(f"a hand of {self.cards} cannot be dealt from {deck_size} cards")
        if deck:
            self.members(deck)

    def observables(self, deck_size: int) -> Mapping[str, Observable]:
        flag = Observable(0, 1)
        return {"count": Observable(0, self.cards), "wanted": flag, "as_given": flag}

    def metrics(self, deck_size: int) -> Mapping[str, Metric]:
        given = "as_given" if self.given else None
        return {
            "win": Probability("wanted", equals=1, given=given),
            "count": Mean("count", given=given),
            **({"as_given": Probability("as_given", equals=1)} if given else {}),
        }

    @property
    def bounds(self) -> list[tuple[int, int, int]]:
        """For each term, its least and most cards, and 1 if the term is from `given`."""
        both = enumerate((self.want, self.given))
        return [(least, most, side) for side, terms in both for _, least, most in terms]

    def members(self, deck: Deck) -> NDArray[np.int64]:
        """Return `array[card, term]`, which is 1 where the card counts for the term."""
        return _members(deck, tuple(name for name, _, _ in (*self.want, *self.given)))

    @compiled
    def play_one(self, trial: Trial) -> Mapping[str, int]:
        members, bounds, shoe = self.members(trial.deck), self.bounds, trial.shoe()
        held = np.zeros(len(bounds), np.int64)
        for _ in range(self.cards):
            card = shoe.deal()
            for term in range(len(held)):
                held[term] += members[card, term]
        wanted = as_given = True
        for term in range(len(held)):
            least, most, is_given = bounds[term][0], bounds[term][1], bounds[term][2]
            fits = bool(least <= held[term] <= most)
            wanted = wanted & (fits | (is_given == 1))
            as_given = as_given & (fits | (is_given == 0))
            trial.say(self._verdict(term, held[term], fits=fits))
        return {"count": held[0], "wanted": wanted, "as_given": as_given}

    def exact_laws(
        self, deck_size: int, shuffle: Steps, *, deck: Deck | None = None
    ) -> Mapping[str, ArrayLike]:
        ways = deck and is_uniform(shuffle) and _count_hands(self.members(deck), self.cards)
        if not ways:
            return {}
        least, most, is_given = np.array(self.bounds).T
        held, total = np.array(list(ways)), sum(ways.values())
        fits = (least <= held) & (held <= most)
        chances = np.array([n / total for n in ways.values()])
        wanted, as_given = (fits[:, is_given == side].all(axis=1) for side in (0, 1))
        values = {"count": held[:, 0], "wanted": wanted, "as_given": as_given}
        ranges = self.observables(deck_size)
        distributions = {
            name: np.bincount(own, chances, ranges[name].width) for name, own in values.items()
        }
        if self.given and (met := chances * as_given).any():
            for name in ("count", "wanted"):
                conditional = np.bincount(values[name], met / met.sum(), ranges[name].width)
                distributions[f"{name}_given_as_given"] = conditional
        return distributions

    def _verdict(self, term: int, held: int, *, fits: bool) -> str:
        name, side = (*self.want, *self.given)[term][0], ("wanted", "given")[term >= len(self.want)]
        return f"{name}: {held}, {'as' if fits else 'not as'} {side}."


@functools.lru_cache(64)
def _members(deck: Deck, names: tuple[str, ...]) -> NDArray[np.int64]:
    return np.column_stack([_cards_called(deck, name) for name in names]).astype(np.int64)


def _cards_called(deck: Deck, name: str) -> NDArray[np.bool_]:
    """Mark the cards that a name stands for. A kind in the deck wins over a rank or a suit."""
    face, word = card_named(name), name.upper()
    rank = RANKS_BY_NAME.get(word) or _RANK_WORDS.get(word.removesuffix("S"))
    rank = int(word) if re.fullmatch(r"[1-9][0-9]{0,8}", word) else rank
    suit = SUITS_BY_LETTER.get(word, _SUIT_WORDS.get(word.removesuffix("S")))
    if kind := find_name(face.name if face else name, deck.kind_names):
        cards = deck.kinds == deck.kind_names.index(kind)
    else:
        cards = deck.ranks == rank if rank else deck.suits == suit
    if not cards.any():
        problem = unknown_name("kind of card in this deck", name, deck.kind_names)
        raise ValueError(f"{problem} A rank such as A or a suit such as hearts will do too")
    return np.asarray(cards)


def _count_hands(members: NDArray[np.int64], cards: int) -> dict[tuple[int, ...], int] | None:
    """Count the hands by how many cards of each term they hold; None past `MAX_EXACT_STEPS`.

    Cards that count for the same terms are alike, so a hand takes some from each such group.
    """
    groups = Counter(map(tuple, members.tolist()))
    ways: dict[tuple[int, ...], int] = {(0,) * (1 + members.shape[1]): 1}
    left, steps = len(members), 0
    for sets, size in sorted(groups.items(), key=lambda group: group[1]):
        left -= size
        choices = [math.comb(size, n) for n in range(min(size, cards) + 1)]
        after = Counter[tuple[int, ...]]()
        for (dealt, *held), count in ways.items():
            takes = range(max(cards - dealt - left, 0), min(size, cards - dealt) + 1)
            if (steps := steps + len(takes)) > MAX_EXACT_STEPS:
                return None
            for taken in takes:
                now = (own + taken * is_in for own, is_in in zip(held, sets, strict=True))
                after[dealt + taken, *now] += count * choices[taken]
        ways = after
    return {key[1:]: count for key, count in ways.items()}
